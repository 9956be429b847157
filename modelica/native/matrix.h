/* Square matrices with a fixed pattern and their LU factors: dense when small, by KLU otherwise. */
#ifndef QD_MODELICA_NATIVE_MATRIX_H
#define QD_MODELICA_NATIVE_MATRIX_H

#include "native/sparsity.h"

#include <stdint.h>

/* Bit for bit. Unlike memcmp(), it costs little for the few numbers of most loops. */
static inline bool qd_are_identical(const double *a, const double *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (__builtin_memcmp(&a[i], &b[i], sizeof *a) != 0)
            return false;
    return true;
}

/* Finds the ordering of a pattern that is filled in. False if memory is out. */
bool qd_order_sparsity(qd_sparsity *sparsity);
void qd_free_ordering(qd_sparsity *sparsity);

/* It takes qd_matrix_bytes(), and all zeros holds nothing. */
typedef struct qd_matrix {
    const qd_sparsity *sparsity;
    bool is_factored;
    unsigned char pivots[QD_MAX_DENSE_SIZE];
    uint64_t known_columns; /* of the inverse */
    klu_numeric *sparse;
    struct qd_limit_factors *limits[2]; /* of the matrix, and once needed of its transpose */
    double
        entries[]; /* in the sparsity's order; then work space, the dense factors and the inverse */
} qd_matrix;

size_t qd_matrix_bytes(const qd_sparsity *sparsity);
void qd_matrix_release(qd_matrix *matrix);

/* Takes entries and factors them, unless they are the last ones. The factors depend on them alone.
 * False if the matrix is singular or not finite, or memory is out. */
bool qd_matrix_factor(qd_matrix *matrix, const qd_sparsity *sparsity, const double *entries);

/* The rest needs factors. These two replace a vector v by A^-1 v, or by A^-T v. */
void qd_matrix_solve(qd_matrix *matrix, double *vector);
void qd_matrix_solve_transposed(qd_matrix *matrix, double *vector);

/* As qd_matrix_solve(), but as qd_limit_solve() for one that may be singular. */
bool qd_matrix_solve_in_limit(qd_matrix *matrix, double *vector, const double *noise);

/* |A^-1| times some sizes. For a large matrix that is an estimate, from a few choices of signs. */
void qd_matrix_bound_response(qd_matrix *matrix, const double *sizes, double *response);

/* The logarithm of the determinant's magnitude, to base 2. Not for one that may be singular. */
double qd_log_determinant(qd_matrix *matrix);

/* 1 or -1, up to a sign that is the same for all matrices of the pattern. */
int qd_determinant_sign(qd_matrix *matrix);

/* The size of one equation's terms: the sum over j of |A[row][j] sizes[j]|. */
static inline double qd_row_size(const qd_matrix *matrix, size_t row, const double *sizes) {
    const qd_sparsity *sparsity = matrix->sparsity;
    double sum = 0;
    for (int at = sparsity->starts[row]; at < sparsity->starts[row + 1]; at++)
        sum += __builtin_fabs(matrix->entries[at] * sizes[sparsity->columns[at]]);
    return sum;
}

#endif
