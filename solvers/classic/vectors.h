/* The loops over all states in which classic solvers spend their time. */
#ifndef QD_SOLVERS_VECTORS_H
#define QD_SOLVERS_VECTORS_H

#include "base/vectorized.h"

#include <stdbool.h>
#include <stddef.h>

/* Loops of this fixed length become a few registers' worth of vector instructions. */
enum {
    QD_BLOCK = 32
};

/* base + factor * (the sum of weights[j] * columns[j]). A `base` of NULL stands for zeros. */
typedef struct qd_combination {
    const double *base;
    double factor;
    const double *weights;
    const double *const *columns;
    int count;
} qd_combination;

static inline double qd_combination_at(const qd_combination *sum, size_t i) {
    double total = sum->weights[0] * sum->columns[0][i];
    for (int j = 1; j < sum->count; j++)
        total += sum->weights[j] * sum->columns[j][i];
    return (sum->base ? sum->base[i] : 0) + sum->factor * total;
}

/* `result` may be the base or one of the columns. */
void qd_combine(const qd_combination *sum, size_t size, double *result);

/* The largest |errors[i]| / (atols[i] + rtols[i] * the larger of |a[i]| and |b[i]|), or NaN if
 * there is one among the errors. */
double qd_error_ratio(const double *errors, const double *a, const double *b, const double *rtols,
                      const double *atols, size_t size);

/* Raises each bound to the magnitude of its value, if that is greater. */
void qd_raise_to_magnitudes(double *bounds, const double *values, size_t size);

/* The sum of (values[i] * weights[i])^2. */
double qd_weighted_squares(const double *values, const double *weights, size_t size);

bool qd_are_many_finite(const double *values, size_t size);

static inline bool qd_all_finite(const double *values, size_t size) {
    if (size >= QD_BLOCK)
        return qd_are_many_finite(values, size);
    double zero = 0;
    for (size_t i = 0; i < size; i++)
        zero += 0 * values[i];
    return zero == 0;
}

#endif
