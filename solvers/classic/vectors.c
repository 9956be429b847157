#include "classic/vectors.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#define QD_WHOLE_BLOCK _Pragma("GCC unroll 32")

QD_VECTORIZED static void combine_blocks(const qd_combination *sum, qd_stretch stretch,
                                         double *result) {
    static const double zeros[QD_BLOCK];
    const qd_combination own = *sum; /* which the stores cannot change */
    for (size_t first = stretch.first; first + QD_BLOCK <= stretch.end; first += QD_BLOCK) {
        double total[QD_BLOCK];
        QD_WHOLE_BLOCK
        for (size_t i = 0; i < QD_BLOCK; i++)
            total[i] = own.weights[0] * own.columns[0][first + i];
        for (int j = 1; j < own.count; j++) {
            if (own.weights[j] == 0)
                continue;
            QD_WHOLE_BLOCK
            for (size_t i = 0; i < QD_BLOCK; i++)
                total[i] += own.weights[j] * own.columns[j][first + i];
        }
        const double *base = own.base ? own.base + first : zeros;
        QD_WHOLE_BLOCK
        for (size_t i = 0; i < QD_BLOCK; i++)
            total[i] = base[i] + own.factor * total[i];
        QD_WHOLE_BLOCK
        for (size_t i = 0; i < QD_BLOCK; i++)
            result[first + i] = total[i];
    }
}

QD_VECTORIZED static void combine_lanes(const qd_combination *sum, qd_stretch stretch,
                                        double *result) {
    const qd_combination own = *sum;
    for (size_t i = stretch.first; i + QD_LANES <= stretch.end; i += QD_LANES) {
        qd_lanes total = own.weights[0] * *(const qd_lanes *)(own.columns[0] + i), base = {0};
        for (int j = 1; j < own.count; j++)
            total += own.weights[j] * *(const qd_lanes *)(own.columns[j] + i);
        if (own.base)
            base = *(const qd_lanes *)(own.base + i);
        *(qd_lanes *)(result + i) = base + own.factor * total;
    }
}

void qd_combine_stretch(const qd_combination *sum, qd_stretch stretch, double *result) {
    size_t rest = stretch.end - stretch.first;
    if (rest >= QD_BLOCK) {
        combine_blocks(sum, stretch, result);
        rest %= QD_BLOCK;
    }
    if (rest > QD_LANES) {
        combine_lanes(sum, (qd_stretch){stretch.end - rest, stretch.end}, result);
        rest %= QD_LANES;
    }
    for (size_t i = stretch.end - rest; i < stretch.end; i++)
        result[i] = qd_combination_at(sum, i);
}

/* Magnitudes are ordered as their bits are, with NaN above infinity, and a maximum of integers may
 * be taken in any order. */
QD_INLINE int64_t rank_of(double value) {
    int64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits & INT64_MAX;
}

QD_VECTORIZED static double error_ratio(const double *errors, const double *a, const double *b,
                                        const double *rtols, const double *atols, size_t size) {
    int64_t highest = 0;
    for (size_t i = 0; i < size; i++) {
        int64_t rank = rank_of(qd_over_tolerance(errors[i], a[i], b[i], rtols[i], atols[i]));
        highest = rank > highest ? rank : highest;
    }
    double ratio = 0;
    memcpy(&ratio, &highest, sizeof ratio);
    return ratio;
}

QD_VECTORIZED static void raise_to_magnitudes(double *restrict bounds, const double *values,
                                              size_t size) {
    for (size_t i = 0; i < size; i++)
        bounds[i] = qd_max(bounds[i], fabs(values[i]));
}

QD_VECTORIZED static double weighted_squares(const double *values, const double *weights,
                                             size_t size) {
    double total = 0;
    size_t first = 0;
    if (size >= QD_BLOCK) {
        double totals[QD_BLOCK] = {0};
        for (; first + QD_BLOCK <= size; first += QD_BLOCK) {
            for (size_t i = 0; i < QD_BLOCK; i++) {
                double term = values[first + i] * weights[first + i];
                totals[i] += term * term;
            }
        }
        for (size_t i = 0; i < QD_BLOCK; i++)
            total += totals[i];
    }
    for (size_t i = first; i < size; i++)
        total += (values[i] * weights[i]) * (values[i] * weights[i]);
    return total;
}

QD_VECTORIZED static bool all_finite(const double *values, size_t size) {
    int64_t excess = 0;
    for (size_t i = 0; i < size; i++)
        excess |= rank_of(INFINITY) - 1 - rank_of(values[i]);
    return excess >= 0;
}

/* GCC would export a cloned function from the library unless it is static. */

double qd_error_ratio_of_many(const double *errors, const double *a, const double *b,
                              const double *rtols, const double *atols, size_t size) {
    return error_ratio(errors, a, b, rtols, atols, size);
}

void qd_raise_to_magnitudes(double *bounds, const double *values, size_t size) {
    raise_to_magnitudes(bounds, values, size);
}

double qd_weighted_squares(const double *values, const double *weights, size_t size) {
    return weighted_squares(values, weights, size);
}

bool qd_are_many_finite(const double *values, size_t size) {
    return all_finite(values, size);
}
