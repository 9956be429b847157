/* The table holds columns of
 *
 *     Y[j](t) = the integral of exp(A (t - s)) s^j over 0 <= s <= t.
 *
 * They come from their series at a time that is short beside the norm of A, and are then doubled
 * (Skaflestad and Wright, Applied Numerical Mathematics 59, 2009):
 *
 *     Y[j](2 t) = (I + D) Y[j] + the sum over i <= j of binomial(j, i) t^(j - i) Y[i],
 *     D(2 t)    = 2 D + D D,    where D = exp(A t) - I.
 *
 * In exp(A t) itself, a slow mode of a stiff matrix would be lost in the round-off of 1. */
#include "linear/propagator.h"

#include "base/vectorized.h"

#include <math.h>
#include <string.h>

enum {
    /* With a norm of A t below 2^-4, the first term that is left out is 4e-18 of the first. */
    SCALING_BITS = 4,
    SERIES_TERMS = 9
};

static int doublings_for(uint32_t size, const double *matrix, double step) {
    double norm = 0;
    for (size_t i = 0; i < size; i++) {
        double sum = 0;
        for (size_t j = 0; j < size; j++)
            sum += fabs(matrix[i * size + j]);
        norm = qd_max(sum, norm);
    }
    int doublings = norm > 0 ? ilogb(norm) + ilogb(step) + 2 + SCALING_BITS : 0;
    return doublings > 0 ? doublings : 0;
}

/* Replaces one row of a power of A t by that of the next power. */
static void raise_row(uint32_t size, const double *matrix, double t, double *row) {
    double next[QD_MOST_PROPAGATED] = {0};
    for (size_t k = 0; k < size; k++)
        for (size_t j = 0; j < size && row[k] != 0; j++)
            next[j] += row[k] * (t * matrix[k * size + j]);
    memcpy(row, next, size * sizeof *row);
}

/* Each row of `both` is one of D, followed by one of the table.
 * Y[j] is the sum over q of A^q t^(q + j + 1) j! / (q + j + 1)!. */
QD_INLINE void sum_series(const qd_linear_form *form, const double *matrix, double t,
                          qd_samples *both) {
    size_t size = form->size, width = size + qd_coefficient_count(form);
    memset(both, 0, size * width * sizeof *both);
    for (size_t i = 0; i < size; i++) {
        qd_samples *row = both + i * width, of_power = (qd_samples){0} + 1;
        double power[QD_MOST_PROPAGATED] = {0};
        power[i] = 1;
        for (int q = 0; q < SERIES_TERMS; q++) {
            of_power *= QD_SAMPLE_TIMES * (1.0 / (q + 1));
            qd_samples weight = of_power * t;
            for (size_t k = 0; k < size; k++)
                row[size + k] += weight * power[k];
            for (size_t j = 1; j <= QD_TAYLOR_DEGREE && form->forced_count > 0; j++) {
                weight *= QD_SAMPLE_TIMES * (t * (double)j / ((double)j + q + 1));
                for (size_t f = 0; f < form->forced_count; f++)
                    row[2 * size + f * QD_TAYLOR_DEGREE + j - 1] += weight * power[form->forced[f]];
            }
            raise_row(form->size, matrix, t, power);
            for (size_t k = 0; k < size; k++)
                row[k] += of_power * power[k];
        }
    }
}

/* Adds the terms with i < j to the doubled Y[j] of one entry, by Pascal's triangle. */
QD_INLINE void add_lower_degrees(const qd_samples *constant, const qd_samples *higher, double t,
                                 qd_samples *doubled) {
    qd_samples sums[QD_TAYLOR_TERMS] = {*constant};
    memcpy(sums + 1, higher, QD_TAYLOR_DEGREE * sizeof *higher);
    for (int low = 1; low <= QD_TAYLOR_DEGREE; low++)
        for (int j = QD_TAYLOR_DEGREE; j >= low; j--)
            sums[j] += sums[j - 1] * (QD_SAMPLE_TIMES * t);
    for (int j = 0; j < QD_TAYLOR_DEGREE; j++)
        doubled[j] += sums[j + 1] - higher[j];
}

QD_INLINE void double_time(const qd_linear_form *form, const qd_samples *both, double t,
                           qd_samples *doubled) {
    size_t size = form->size, width = size + qd_coefficient_count(form);
    for (size_t i = 0; i < size; i++) {
        const qd_samples *row = both + i * width;
        qd_samples *result = doubled + i * width;
        for (size_t j = 0; j < width; j++) {
            qd_samples sum = {0};
            for (size_t k = 0; k < size; k++)
                sum += row[k] * both[k * width + j];
            result[j] = sum + 2 * row[j];
        }
        for (size_t f = 0, at = 2 * size; f < form->forced_count; f++, at += QD_TAYLOR_DEGREE)
            add_lower_degrees(&row[size + form->forced[f]], row + at, t, result + at);
    }
}

/* Only a static function's variants stay out of the library's exports. */
QD_VECTORIZED static double find_propagator(const qd_linear_form *form, const double *matrix,
                                            double step, qd_samples *table, qd_samples *room) {
    size_t size = form->size, count = qd_coefficient_count(form), width = size + count;
    int doublings = doublings_for(form->size, matrix, step);
    qd_samples *both = room, *doubled = room + size * width;
    sum_series(form, matrix, ldexp(step, -doublings), both);
    for (int left = doublings; left > 0; left--) {
        double_time(form, both, ldexp(step, -left), doubled);
        qd_samples *spent = both;
        both = doubled;
        doubled = spent;
    }
    for (size_t i = 0; i < size; i++)
        memcpy(table + i * count, both + i * width + size, count * sizeof *table);
    return (double)(size * size * width) * (doublings + SERIES_TERMS / 2.0);
}

double qd_find_propagator(const qd_linear_form *form, const double *matrix, double step,
                          qd_samples *table, qd_samples *room) {
    return find_propagator(form, matrix, step, table, room);
}
