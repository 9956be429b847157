/* LU factors of a matrix of up to QD_MAX_DENSE_SIZE rows. They are stored in full, but a word for
 * each row tells its nonzeros, and only those cost time. */
#ifndef QD_MODELICA_NATIVE_DENSE_LU_H
#define QD_MODELICA_NATIVE_DENSE_LU_H

#include "native/sparsity.h"

#include <stdint.h>

/* The rows stay in their places, and the pivots give their order. */
typedef struct qd_dense_lu {
    unsigned char *pivots;
    uint64_t *nonzeros; /* by row */
    double *rows;       /* of L below the diagonal, and of U from there on */
} qd_dense_lu;

/* Sets sparsity->places. */
void qd_order_dense_columns(qd_sparsity *sparsity);

/* False if the matrix is singular. */
bool qd_factor_dense(qd_dense_lu lu, const qd_sparsity *sparsity, const double *entries);

/* These replace a vector v by A^-1 v, or by A^-T v. */
void qd_substitute_dense(qd_dense_lu lu, const qd_sparsity *sparsity, double *vector);
void qd_substitute_dense_transposed(qd_dense_lu lu, const qd_sparsity *sparsity, double *vector);

#endif
