#include "steppers/kinks.h"

#include "math/polynomial.h"
#include "system/system.h"

#include <math.h>

enum {
    DEGREE = QD_SOLUTION_DEGREE - 1,
    MOST_STRIDES = 16
};

#define EACH_TERM _Pragma("GCC unroll 12")

typedef struct point {
    double value, slope;
} point;

/* By Estrin's scheme, with the slope of each pair of terms and of each four. */
QD_INLINE point evaluate(const double *c, double s) {
    _Static_assert(DEGREE == 11, "there are three fours");
    double square = s * s, fourth = square * square, values[3], slopes[3];
    EACH_TERM
    for (int k = 0; k < DEGREE; k += 4) {
        double a = c[k], b = c[k + 1], d = c[k + 2], e = c[k + 3],
               next = k + 4 < DEGREE ? c[k + 4] : 0;
        values[k / 4] = (a + b * s) + square * (d + e * s);
        slopes[k / 4] =
            ((k + 1) * b + (k + 2) * d * s) + square * ((k + 3) * e + (k + 4) * next * s);
    }
    return (point){values[0] + fourth * (values[1] + fourth * values[2]),
                   slopes[0] + fourth * (slopes[1] + fourth * slopes[2])};
}

/* The lower bounds on [0, 1] are by Horner's scheme in intervals. With m one of -p'' / 2, p stays
 * positive from s for as long as p(s) + p'(s) u - m u^2 does. Such strides pass no root, and close
 * in on a simple one as fast as Newton's. */
static double stride_to_root(const double *c) {
    double bend = 0, s = 0;
    EACH_TERM
    for (int k = DEGREE; k >= 2; k--)
        bend = qd_max(bend - 0.5 * k * (k - 1) * c[k], 0);
    point at = {c[0], c[1]};
    for (int i = 0; i < MOST_STRIDES && at.value > 0; i++) {
        double root = sqrt(at.slope * at.slope + 4 * bend * at.value);
        double stride =
            at.slope > 0 ? (at.slope + root) / (2 * bend) : 2 * at.value / (root - at.slope);
        s += stride;
        if (!(s < 1))
            return 1;
        if (at.slope < 0 && stride < 0x1p-12 * s)
            break;
        at = evaluate(c, s);
    }
    return s;
}

double qd_first_kink(const double *c) {
    double lower[DEGREE + 1], least = 0;
    EACH_TERM
    for (int k = DEGREE; k >= 0; k--) {
        lower[k] = k >= DEGREE - 1 ? c[k] - fabs(c[k]) : c[k];
        least = lower[k] + qd_min(0, least);
    }
    if (!(least < 0))
        return 1;
    while (lower[0] == 0) { /* a root at the start is divided out */
        for (int k = 0; k < DEGREE; k++)
            lower[k] = lower[k + 1];
        lower[DEGREE] = 0;
    }
    double s = stride_to_root(lower);
    if (s == 1)
        return 1;
    /* If the series' own root is near, this passes that too, by what the last term leaves open. */
    point at = evaluate(c, s);
    double square = s * s, fourth = square * square;
    double rest = -(at.value + fabs(c[DEGREE]) * (s * square * fourth * fourth)) / at.slope;
    return at.slope < 0 && rest < 0x1p-8 * s ? s + rest : s;
}
