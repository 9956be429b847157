/* The loops over all states in which classic solvers spend their time. */
#ifndef QD_SOLVERS_VECTORS_H
#define QD_SOLVERS_VECTORS_H

#include "base/vectorized.h"
#include "math/polynomial.h"

#include <stdbool.h>
#include <stddef.h>

/* Loops of this fixed length become a few registers' worth of vector instructions. */
enum {
    QD_BLOCK = 32
};

/* Neighbouring states of a small system, in one register. It may overlay any array of doubles. */
enum {
    QD_LANES = 4
};
typedef double qd_lanes
    __attribute__((vector_size(QD_LANES * sizeof(double)), aligned(sizeof(double)), may_alias));

/* The states from `first` up to, but without, `end`. */
typedef struct qd_stretch {
    size_t first, end;
} qd_stretch;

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
void qd_combine_stretch(const qd_combination *sum, qd_stretch stretch, double *result);

static inline void qd_combine(const qd_combination *sum, size_t size, double *result) {
    qd_combine_stretch(sum, (qd_stretch){0, size}, result);
}

double qd_error_ratio_of_many(const double *errors, const double *a, const double *b,
                              const double *rtols, const double *atols, size_t size);

static inline double qd_over_tolerance(double error, double a, double b, double rtol, double atol) {
    return __builtin_fabs(error) / (atol + rtol * qd_max(__builtin_fabs(a), __builtin_fabs(b)));
}

/* The largest |errors[i]| / (atols[i] + rtols[i] * the larger of |a[i]| and |b[i]|), or NaN if
 * there is one among the errors. */
static inline double qd_error_ratio(const double *errors, const double *a, const double *b,
                                    const double *rtols, const double *atols, size_t size) {
    if (size > QD_LANES)
        return qd_error_ratio_of_many(errors, a, b, rtols, atols, size);
    double highest = 0, sum = 0;
    for (size_t i = 0; i < size; i++) {
        double ratio = qd_over_tolerance(errors[i], a[i], b[i], rtols[i], atols[i]);
        highest = qd_max(ratio, highest);
        sum += ratio;
    }
    return __builtin_isnan(sum) ? sum : highest;
}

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
