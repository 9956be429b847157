/* The one quantizer. At order n, q is a polynomial of degree n - 1 that stays within a quantum of
 * x. The families differ only in the profile that p = x - q is to follow over a step. */
#ifndef QD_QSS_QUANTIZER_H
#define QD_QSS_QUANTIZER_H

#include "math/polynomial.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    QD_MAX_ORDER = 4
};

/* The band is this much wider than the quantum, since p may start on the quantum. */
#define QD_BAND 1.01

typedef enum qd_family {
    QD_TEXTBOOK,  /* q starts as a copy of x */
    QD_LIQSS,     /* q is to meet x at the end of the step */
    QD_CHEBYSHEV, /* the longest step that stays within the quantum */
    QD_LEGENDRE,  /* p has no mean, so slow modes gather no error from it */
} qd_family;

/* Over a step h, p(t) = c * sum of sizes[k] * (-1)^(n - k) * (t / h)^k. */
typedef struct qd_profile {
    double sizes[QD_MAX_ORDER + 1];
    double weights[QD_MAX_ORDER + 1]; /* k! * sizes[k] */
    double inverse_lead, lag;         /* of the weights: 1 / w[n], and w[n - 1] / (n * w[n]) */
} qd_profile;

typedef struct qd_quantizer {
    qd_family family;
    qd_profile profile, damped;
    double least_rate; /* 1 / the longest step */
} qd_quantizer;

qd_quantizer qd_quantizer_make(qd_family family, int order, double longest_step);

/* How long a new q is expected to last. A firm plan ends then even if p is still small. */
typedef struct qd_plan {
    double span;
    bool is_firm;
} qd_plan;

/* The n-th root: exact at n = 1, 2 and 4, and otherwise up to 1 % too large. */
QD_INLINE double qd_root(double x, int n) {
    if (n == 1)
        return x;
    if (n == 2 || n == 4)
        return n == 2 ? sqrt(x) : sqrt(sqrt(x));
    /* Dividing the bits of a double divides its logarithm; a Newton step does the rest. */
    const uint64_t near_one = UINT64_C(0x3FEF0C0000000000);
    uint64_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    bits = bits / (uint64_t)n + (near_one - near_one / (uint64_t)n);
    double root = 0, power = 1;
    memcpy(&root, &bits, sizeof root);
    for (int k = 1; k < n; k++)
        power *= root;
    return ((n - 1) * root + x / power) * (1.0 / n);
}

/* With x' = a q + u, the q that moves with the equilibrium. Solved from the top down, since the
 * other way multiplies round-off by a at each order. */
QD_INLINE void qd_follow_equilibrium(int n, double a, const double *u, double *q) {
    double inverse = 1 / a, above = 0;
    QD_UNROLL
    for (int k = n - 1; k >= 0; k--)
        q[k] = above = ((k + 1) * above - u[k]) * inverse;
}

/* Chooses the rate w = 1 / h at which the profile is as large as a quantum allows, and the q that
 * makes p follow it. `r` is the n-th derivative that x would have if it were not quantized. */
QD_INLINE double qd_follow_profile(const qd_profile *profile, int n, double least_rate, double a,
                                   double r, const double *u, double x, double quantum, double *q) {
    /* The size is r / G(w), where G is close to, and above, its leading weight * (w - lag a)^n. */
    double w = qd_root(fabs(r) * profile->inverse_lead / quantum, n) + profile->lag * a;
    w = qd_max(w, least_rate);
    double g = profile->weights[0], power = 1, p[QD_MAX_ORDER] = {0};
    QD_UNROLL
    for (int k = 0; k < n; k++) {
        p[k] = ((n - k) % 2 ? -power : power) * profile->sizes[k];
        power *= w;
        g = profile->weights[k + 1] * power - a * g;
    }
    double size = qd_max(-quantum, qd_min(r / g, quantum));
    q[0] = x - size * p[0];
    QD_UNROLL
    for (int k = 1; k < n; k++)
        q[k] = (a * q[k - 1] + u[k - 1]) * (1.0 / k) - size * p[k];
    return w;
}

/* Replaces q. Both x and q are expanded around the present; `a` is the slope of x' in q. */
QD_INLINE qd_plan qd_quantize(const qd_quantizer *quantizer, int n, const double *x, double a,
                              double quantum, double *q) {
    /* A state that feeds its own growth must be renewed even while it is below its quantum. */
    double least_rate = qd_max(2 * a, quantizer->least_rate);
    if (quantizer->family == QD_TEXTBOOK) {
        QD_UNROLL
        for (int k = 0; k < n; k++)
            q[k] = x[k];
        double w = qd_max(qd_root(fabs(x[n]) / quantum, n) / 2, least_rate);
        return (qd_plan){1 / w, w == 2 * a};
    }

    double u[QD_MAX_ORDER], r = x[0], factorial = 1, reach = quantum;
    QD_UNROLL
    for (int k = 0; k < n; k++) {
        u[k] = (k + 1) * x[k + 1] - a * q[k];
        r = k == 0 ? a * (x[0] - q[0]) + x[1] : a * r + factorial * u[k];
        factorial *= k + 1;
        reach *= -a;
    }
    /* `reach` is the r up to which the equilibrium lies within a quantum of x. */
    bool is_damped = a < 0 && fabs(r) < 4 * reach;
    if (is_damped && fabs(r) <= reach) {
        qd_follow_equilibrium(n, a, u, q);
        q[0] = qd_max(x[0] - quantum, qd_min(q[0], x[0] + quantum));
        return (qd_plan){INFINITY, false};
    }
    const qd_profile *profile = is_damped ? &quantizer->damped : &quantizer->profile;
    double w = qd_follow_profile(profile, n, least_rate, a, r, u, x[0], quantum, q);
    return (qd_plan){1 / w, is_damped || quantizer->family == QD_LIQSS || w == 2 * a};
}

#endif
