/* The way from one start to the nearest minimum of the squared residuals in the unit cube. */
#ifndef QD_RUN_FIT_DESCENT_H
#define QD_RUN_FIT_DESCENT_H

#include "fit/normal_matrix.h"
#include "fit/residuals.h"

typedef struct qd_fit_point {
    double at[QD_MAX_UNKNOWNS];
    double sensitivities[QD_MAX_UNKNOWNS]; /* the norms of the Jacobian's columns; 0 if unknown */
    double cost;                           /* the sum of squares; infinite if a run fails */
    bool has_converged;
} qd_fit_point;

/* The sum of squares at a point. `residuals` has room for all. */
double qd_fit_cost(qd_evaluator *evaluator, const double *at, double *residuals);

/* Gives the evaluator its solver; false if memory is out. GSL aborts if an allocation fails, so the
 * room is tried first, and none of the fit's threads may run meanwhile. */
bool qd_prepare_descents(qd_evaluator *evaluator);

/* Moves the point, as far as tells one minimum from another. */
void qd_descend(qd_evaluator *evaluator, qd_fit_point *point);

/* Moves it on to a small share of the standard errors, and gives the residuals and J'J there. */
void qd_refine(qd_evaluator *evaluator, qd_fit_point *point, double *residuals,
               qd_normal_matrix *normal);

#endif
