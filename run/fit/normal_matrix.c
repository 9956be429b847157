#include "fit/normal_matrix.h"

#include <gsl/gsl_blas.h>
#include <gsl/gsl_eigen.h>
#include <math.h>

/* Differences give a column to 1e-5 or so, and a singular value below ten times that is none. */
static const double least_eigenvalue = 1e-8;
/* The square of a share in the null space that is more than such errors leave there. */
static const double least_share = 1e-4;

qd_normal_matrix qd_normal_matrix_make(size_t size, qd_arena *arena) {
    return (qd_normal_matrix){size, .norms = QD_NEW(arena, double, size),
                              .values = QD_NEW(arena, double, size),
                              .vectors = QD_NEW(arena, double, size *size),
                              .scratch = QD_NEW(arena, double, size *(size + 4))};
}

static void multiply_scaled(qd_normal_matrix *self, const gsl_matrix *jacobian, double noise,
                            gsl_matrix *product) {
    for (size_t i = 0; i < self->size; i++) {
        gsl_vector_const_view column = gsl_matrix_const_column(jacobian, i);
        double norm = gsl_blas_dnrm2(&column.vector);
        self->norms[i] = norm > noise ? norm : INFINITY;
    }
    gsl_blas_dgemm(CblasTrans, CblasNoTrans, 1, jacobian, jacobian, 0, product);
    for (size_t i = 0; i < self->size; i++)
        for (size_t k = 0; k < self->size; k++)
            *gsl_matrix_ptr(product, i, k) /= self->norms[i] * self->norms[k];
}

void qd_normal_matrix_set(qd_normal_matrix *matrix, const gsl_matrix *jacobian, double noise) {
    size_t size = matrix->size;
    gsl_matrix_view product = gsl_matrix_view_array(matrix->scratch, size, size);
    gsl_matrix_view vectors = gsl_matrix_view_array(matrix->vectors, size, size);
    gsl_vector_view values = gsl_vector_view_array(matrix->values, size);
    multiply_scaled(matrix, jacobian, noise, &product.matrix);
    double *work = matrix->scratch + size * size; /* GSL would abort if it had none to allocate */
    gsl_eigen_symmv_workspace workspace = {size, work, work + size, work + 2 * size,
                                           work + 3 * size};
    gsl_eigen_symmv(&product.matrix, &values.vector, &vectors.matrix, &workspace);
    gsl_eigen_symmv_sort(&values.vector, &vectors.matrix, GSL_EIGEN_SORT_VAL_DESC);
    matrix->rank = 0;
    while (matrix->rank < size && matrix->values[matrix->rank] > least_eigenvalue)
        matrix->rank++;
}

double qd_normal_inverse(const qd_normal_matrix *matrix, size_t row, size_t column) {
    const double *left = matrix->vectors + row * matrix->size;
    const double *right = matrix->vectors + column * matrix->size;
    double sum = 0;
    for (size_t k = 0; k < matrix->rank; k++)
        sum += left[k] * right[k] / matrix->values[k];
    return sum / (matrix->norms[row] * matrix->norms[column]);
}

bool qd_is_in_null_space(const qd_normal_matrix *matrix, size_t unknown) {
    const double *row = matrix->vectors + unknown * matrix->size;
    double share = 0;
    for (size_t k = matrix->rank; k < matrix->size; k++)
        share += row[k] * row[k];
    return share > least_share;
}
