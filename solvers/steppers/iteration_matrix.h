/* The matrix I - gamma J of an implicit method, and its sparse LU factors. KLU chooses the
 * pivots. While they last, a matrix that is one block is factored by fixed_lu.h instead. */
#ifndef QD_SOLVERS_ITERATION_MATRIX_H
#define QD_SOLVERS_ITERATION_MATRIX_H

#include "classic/jacobian.h"
#include "steppers/fixed_lu.h"

#include <klu.h>

/* All zeros holds nothing. */
typedef struct qd_iteration_matrix {
    qd_jacobian jacobian;
    double *entries;  /* in the Jacobian's pattern */
    double *bordered; /* scratch: a vector with its border */
    klu_common settings;
    klu_symbolic *ordering;
    klu_numeric *factors;
    double soundness; /* of the pivots when they were chosen: the inverse of their growth */

    bool may_fix;       /* the pattern suits fixed factors */
    qd_fixed_lu *fixed; /* if not NULL, these hold, and KLU's only tell that there are factors */
    int *fixed_pivots;  /* KLU's order of rows when they were planned */
    qd_arena arena;     /* of those two */
} qd_iteration_matrix;

/* Fails the run if it cannot. Free it even so. */
qd_status qd_iteration_matrix_init(qd_iteration_matrix *matrix, qd_ode *ode);
void qd_iteration_matrix_free(qd_iteration_matrix *matrix);

/* With the Jacobian as it was last evaluated. False if the matrix is singular or memory is out. */
bool qd_iteration_matrix_factor(qd_iteration_matrix *matrix, double gamma);

/* Replaces a number for each state, v, by (I - gamma J)^-1 v. */
void qd_iteration_matrix_solve(qd_iteration_matrix *matrix, double *vector);

#endif
