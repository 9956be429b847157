/* The pseudo-inverse of J'J, for a Jacobian J that comes from differences of runs. */
#ifndef QD_RUN_FIT_NORMAL_MATRIX_H
#define QD_RUN_FIT_NORMAL_MATRIX_H

#include "base/arena.h"

#include <gsl/gsl_matrix.h>

/* With D the norms of J's columns, J'J = D V diag(values) V' D. */
typedef struct qd_normal_matrix {
    size_t size, rank;
    double *norms, *values; /* the latter fall */
    double *vectors;        /* V, row after row */
    double *scratch;
} qd_normal_matrix;

/* Check arena->exhausted afterwards. */
qd_normal_matrix qd_normal_matrix_make(size_t size, qd_arena *arena);

/* A column whose norm is below `noise` counts as zeros. */
void qd_normal_matrix_set(qd_normal_matrix *matrix, const gsl_matrix *jacobian, double noise);

double qd_normal_inverse(const qd_normal_matrix *matrix, size_t row, size_t column);

/* Whether this unknown takes part in a change that leaves the residuals as they are. */
bool qd_is_in_null_space(const qd_normal_matrix *matrix, size_t unknown);

#endif
