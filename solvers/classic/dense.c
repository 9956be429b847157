#include "classic/dense.h"

#include "math/polynomial.h"

#include <math.h>
#include <string.h>

/* Curves are handled in a few fixed degrees, for which the loops unroll. Their other terms are 0.
 */
enum {
    MIDDLE_DEGREE = 8,
    HIGHEST_DEGREE = QD_DENSE_TERMS - 1
};

#define QD_UNROLL_CURVE _Pragma("GCC unroll 13")

QD_INLINE void weigh_columns(const qd_dense *dense, int degree, double s, double *weights) {
    double first = qd_polynomial_at(dense->weights[0].c, degree, s);
    for (int j = 1; j < dense->count; j++)
        first -= weights[j] = qd_polynomial_at(dense->weights[j].c, degree, s);
    weights[0] = first;
}

qd_combination qd_dense_at(const qd_dense *dense, double s, double *weights) {
    if (dense->degree <= QD_TAYLOR_DEGREE)
        weigh_columns(dense, QD_TAYLOR_DEGREE, s, weights);
    else if (dense->degree <= MIDDLE_DEGREE)
        weigh_columns(dense, MIDDLE_DEGREE, s, weights);
    else
        weigh_columns(dense, HIGHEST_DEGREE, s, weights);
    return (qd_combination){dense->base, dense->factor, weights, dense->columns, dense->count};
}

QD_INLINE void sum_curve(const qd_dense *dense, size_t index, int degree, qd_dense_output *curve) {
    double first = dense->columns[0][index];
    qd_lanes sums[HIGHEST_DEGREE / QD_LANES] = {0};
    for (int k = 0; k < degree / QD_LANES; k++)
        sums[k] = first * ((const qd_lanes *)(dense->weights[0].c + 1))[k];
    for (int j = 1; j < dense->count; j++) {
        double difference = dense->columns[j][index] - first;
        for (int k = 0; k < degree / QD_LANES; k++)
            sums[k] += difference * ((const qd_lanes *)(dense->weights[j].c + 1))[k];
    }
    curve->c[0] = dense->base[index];
    for (int k = 0; k < HIGHEST_DEGREE / QD_LANES; k++)
        ((qd_lanes *)(curve->c + 1))[k] = dense->factor * sums[k];
}

QD_VECTORIZED static void sum_curves(const qd_dense *dense, qd_stretch states,
                                     qd_dense_output *curves) {
    for (size_t i = states.first; i < states.end; i++, curves++)
        if (dense->degree <= MIDDLE_DEGREE)
            sum_curve(dense, i, MIDDLE_DEGREE, curves);
        else
            sum_curve(dense, i, HIGHEST_DEGREE, curves);
}

void qd_dense_sum_curves(qd_dense *dense, size_t size, qd_dense_output *curves) {
    sum_curves(dense, (qd_stretch){0, size}, curves);
    dense->curves = curves;
}

void qd_dense_curve(const qd_dense *dense, size_t index, qd_dense_output *curve) {
    if (dense->curves)
        *curve = dense->curves[index];
    else
        sum_curves(dense, (qd_stretch){index, index + 1}, curve);
}

void qd_dense_values(const qd_dense *dense, double s, qd_stretch states, double *y) {
    if (dense->curves) {
        for (size_t i = states.first; i < states.end; i++)
            y[i] = qd_summed_curve_at(dense, i, s);
        return;
    }
    double weights[QD_DENSE_COLUMNS];
    qd_combination sum = qd_dense_at(dense, s, weights);
    qd_combine_stretch(&sum, states, y);
}

/* What each term adds to Bernstein coefficient k of a curve, less to that of its chord. The former
 * is C(k, i) / C(degree, i). */
static qd_dense_output control_point(int degree, int k) {
    qd_dense_output shares = {0};
    double of_chord = (double)k / degree, above = k, below = degree;
    for (int i = 2; i <= degree; i++) {
        above *= i > k ? 0 : k - i + 1;
        below *= degree - i + 1;
        shares.c[i] = above / below - of_chord;
    }
    return shares;
}

static double control_point_of(const qd_dense_output *curve, const qd_dense_output *shares,
                               int degree) {
    double sum = 0;
    for (int i = 2; i <= degree; i++)
        sum += shares->c[i] * curve->c[i];
    return sum;
}

/* A polynomial lies within the hull of its Bernstein coefficients. The first and last are zero. */
void qd_dense_deviations(const qd_dense *dense, size_t first, size_t count, double *deviations,
                         double *room) {
    double weights[QD_DENSE_COLUMNS];
    qd_combination point = {NULL, dense->factor, weights, dense->columns, dense->count};
    memset(deviations + first, 0, count * sizeof *deviations);
    for (int k = 1; k < dense->degree; k++) {
        qd_dense_output shares = control_point(dense->degree, k);
        for (int j = 0; j < dense->count; j++) {
            double weight = weights[j] =
                control_point_of(&dense->weights[j], &shares, dense->degree);
            weights[0] -= j > 0 ? weight : 0;
        }
        if (dense->count > 0)
            qd_combine_stretch(&point, (qd_stretch){first, first + count}, room);
        else
            for (size_t i = first; i < first + count; i++)
                room[i] = control_point_of(&dense->curves[i], &shares, dense->degree);
        qd_raise_to_magnitudes(deviations + first, room + first, count);
    }
}

/* Makes `c` a polynomial in u, which goes from 0 to 1 across the window. */
QD_INLINE void zoom(double *c, int degree, const qd_window *window) {
    if (window->from != 0) {
        QD_UNROLL_CURVE
        for (int low = 0; low < degree; low++) {
            QD_UNROLL_CURVE
            for (int k = degree - 1; k >= low; k--)
                c[k] += c[k + 1] * window->from;
        }
    }
    double powers[QD_DENSE_TERMS] = {1, window->width};
    QD_UNROLL_CURVE
    for (int k = 1; k <= degree; k++)
        c[k] *= powers[k] = powers[k / 2] * powers[k - k / 2];
}

/* The segment is the remainder after division by u^2 (u - 1)^2 (u^2 - u + a), where a makes that
 * divisor the smallest on [0, 1] of all with double roots at both ends. */
QD_INLINE double fit(const qd_dense_output *curve, int degree, const qd_window *window,
                     qd_taylor *segment) {
    const double a = 0.2236, divisor[] = {0, 0, a, -1 - 2 * a, 3 + a, -3}, divisor_bound = 1.66e-3;
    double c[QD_DENSE_TERMS], quotient_bound = 0;
    QD_UNROLL_CURVE
    for (int k = 0; k <= degree; k++)
        c[k] = curve->c[k];
    if (window->width < 1)
        zoom(c, degree, window);
    QD_UNROLL_CURVE
    for (int top = degree; top > QD_TAYLOR_DEGREE; top--) {
        for (int k = 2; k < QD_TAYLOR_TERMS; k++)
            c[top - QD_TAYLOR_TERMS + k] -= c[top] * divisor[k];
        quotient_bound += fabs(c[top]);
    }
    for (int k = 0; k < QD_TAYLOR_TERMS; k++)
        segment->c[k] = c[k] * window->rates[k];
    return divisor_bound * quotient_bound;
}

double qd_fit_segment(const qd_dense_output *curve, int degree, const qd_window *window,
                      qd_taylor *segment) {
    if (degree <= QD_TAYLOR_DEGREE)
        return fit(curve, QD_TAYLOR_DEGREE, window, segment);
    if (degree <= MIDDLE_DEGREE)
        return fit(curve, MIDDLE_DEGREE, window, segment);
    return fit(curve, HIGHEST_DEGREE, window, segment);
}

qd_dense_output qd_curve_with_roots(const double *nodes, int count, int skipped) {
    qd_dense_output curve = {{1}};
    for (int j = 0; j < count; j++) {
        if (j == skipped)
            continue;
        for (int k = count; k > 0; k--)
            curve.c[k] = curve.c[k - 1] - nodes[j] * curve.c[k];
        curve.c[0] *= -nodes[j];
    }
    return curve;
}

qd_dense_output qd_lagrange_curve(const double *nodes, int count, int one) {
    qd_dense_output curve = qd_curve_with_roots(nodes, count, one);
    double height = 1;
    for (int j = 0; j < count; j++)
        height *= j == one ? 1 : nodes[one] - nodes[j];
    for (int k = 0; k < count; k++)
        curve.c[k] /= height;
    return curve;
}
