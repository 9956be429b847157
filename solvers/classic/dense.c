#include "classic/dense.h"

#include "math/polynomial.h"

#include <math.h>

double qd_curve_at(const qd_curve *curve, int degree, double s) {
    return qd_polynomial_at(curve->c, degree, s);
}

qd_combination qd_dense_at(const qd_dense *dense, double s, double *weights) {
    weights[0] = qd_curve_at(&dense->weights[0], dense->degree, s);
    for (int j = 1; j < dense->count; j++) {
        weights[j] = qd_curve_at(&dense->weights[j], dense->degree, s);
        weights[0] -= weights[j];
    }
    return (qd_combination){dense->base, dense->factor, weights, dense->columns, dense->count};
}

QD_INLINE void sum_curves(const qd_dense *dense, size_t index, int degree, qd_curve *curve) {
    double first = dense->columns[0][index], c[QD_DENSE_TERMS];
    for (int k = 1; k <= degree; k++)
        c[k] = first * dense->weights[0].c[k];
    for (int j = 1; j < dense->count; j++) {
        double difference = dense->columns[j][index] - first;
        for (int k = 1; k <= degree; k++)
            c[k] += difference * dense->weights[j].c[k];
    }
    curve->c[0] = dense->base[index];
    for (int k = 1; k <= degree; k++)
        curve->c[k] = dense->factor * c[k];
}

void qd_dense_curve(const qd_dense *dense, size_t index, qd_curve *curve) {
    *curve = (qd_curve){0};
    if (dense->degree <= 4)
        sum_curves(dense, index, 4, curve);
    else if (dense->degree <= 8)
        sum_curves(dense, index, 8, curve);
    else
        sum_curves(dense, index, QD_DENSE_TERMS - 1, curve);
}

/* Makes `c` a polynomial in u, where s = from + u * (to - from). */
static void zoom(double *c, int degree, double from, double to) {
    for (int low = 0; low < degree && from != 0; low++)
        for (int k = degree - 1; k >= low; k--)
            c[k] += c[k + 1] * from;
    double power = 1;
    for (int k = 1; k <= degree; k++)
        c[k] *= power *= to - from;
}

/* The path is the remainder after division by u^2 (u - 1)^2 (u^2 - u + a), where a makes that
 * divisor the smallest on [0, 1] of all with double roots at both ends. */
double qd_fit_path(const qd_curve *curve, int degree, double from, double to, double span,
                   qd_path *path) {
    const double a = 0.2236, divisor[] = {0, 0, a, -1 - 2 * a, 3 + a, -3}, divisor_bound = 1.66e-3;
    qd_curve piece = *curve;
    if (to - from < 1)
        zoom(piece.c, degree, from, to);
    double quotient_bound = 0;
    for (int top = degree; top > QD_PATH_DEGREE; top--) {
        for (int k = 2; k < QD_PATH_TERMS; k++)
            piece.c[top - QD_PATH_TERMS + k] -= piece.c[top] * divisor[k];
        quotient_bound += fabs(piece.c[top]);
    }
    /* Term by term, since a high power of a short span overflows. */
    double rate = 1 / span;
    for (int k = 0; k < QD_PATH_TERMS; k++) {
        path->c[k] = piece.c[k];
        for (int power = 0; power < k; power++)
            path->c[k] *= rate;
    }
    return divisor_bound * quotient_bound;
}

qd_curve qd_curve_with_roots(const double *nodes, int count, int skipped) {
    qd_curve curve = {{1}};
    for (int j = 0; j < count; j++) {
        if (j == skipped)
            continue;
        for (int k = count; k > 0; k--)
            curve.c[k] = curve.c[k - 1] - nodes[j] * curve.c[k];
        curve.c[0] *= -nodes[j];
    }
    return curve;
}

qd_curve qd_lagrange_curve(const double *nodes, int count, int one) {
    qd_curve curve = qd_curve_with_roots(nodes, count, one);
    double height = 1;
    for (int j = 0; j < count; j++)
        height *= j == one ? 1 : nodes[one] - nodes[j];
    for (int k = 0; k < count; k++)
        curve.c[k] /= height;
    return curve;
}
