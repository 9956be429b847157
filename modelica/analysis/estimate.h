/* Numbers for the choices that the analysis makes before any run: each parameter's value as the
 * model was loaded, and for each variable a point near its start. The point is generic, so what
 * vanishes or cancels there does so everywhere. */
#ifndef QD_MODELICA_ANALYSIS_ESTIMATE_H
#define QD_MODELICA_ANALYSIS_ESTIMATE_H

#include "analysis/model.h"

/* It lives in the model's scratch arena, and serves the quantities that there were at first. */
typedef struct qd_estimator {
    qd_dae *model;
    double *values;
    uint8_t *stages;
    uint32_t count;
    uint32_t stand_ins;
} qd_estimator;

qd_status qd_estimator_init(qd_estimator *estimator, qd_dae *model);

/* Gives a variable another value. */
void qd_assume(qd_estimator *estimator, uint32_t quantity, double value);

/* NaN if the formula calls code, or has no value there. Check the model afterwards. */
double qd_estimate(qd_estimator *estimator, qd_formula formula);
double qd_estimate_quantity(qd_estimator *estimator, uint32_t quantity);

/* For a formula that has been estimated: whether that is its value throughout every run that does
 * not set a parameter. */
bool qd_is_known_at_load(const qd_estimator *estimator, qd_formula formula);
bool qd_is_quantity_known(const qd_estimator *estimator, uint32_t quantity);

/* Forbids a run to set the parameters that such a formula follows from. */
void qd_make_structural(qd_estimator *estimator, qd_formula formula);

/* A generic number for a partial derivative that has none, which is small so that others are
 * preferred as pivots. */
double qd_stand_in(qd_estimator *estimator);

#endif
