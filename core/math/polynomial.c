/* Roots are isolated between turning points and refined by bracketed Newton steps, since closed
 * forms above the second degree lose roots to cancellation. */
#include "math/polynomial.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

enum {
    MAX_ITERATIONS = 200
};

static void differentiate(const double *c, int degree, double *slope) {
    for (int k = 1; k <= degree; k++)
        slope[k - 1] = k * c[k];
}

/* The root between `low` and `high`, over which the polynomial is monotone. */
static double refine(const double *c, const double *slope, int degree, double low, double high) {
    bool positive_below = qd_polynomial_at(c, degree, low) > 0;
    double t = low, stride = INFINITY;
    for (int i = 0; i < MAX_ITERATIONS; i++) {
        double value = qd_polynomial_at(c, degree, t);
        *((value > 0) == positive_below ? &low : &high) = t;
        double next = t - value / qd_polynomial_at(slope, degree - 1, t);
        if (value == 0 || fabs(next - t) <= 2 * DBL_EPSILON * t)
            return t;
        if (!(next > low && next < high && fabs(next - t) < 0.5 * stride))
            next = low > 0 ? sqrt(low) * sqrt(high) : high / 8;
        if (!(next > low && next < high))
            return high;
        stride = fabs(next - t);
        t = next;
    }
    return t;
}

static bool keeps_its_sign(const double *c, int degree, double span) {
    double magnitude[QD_PATH_TERMS] = {0};
    for (int k = 0; k <= degree; k++)
        magnitude[k] = c[0] < 0 ? -c[k] : c[k];
    return qd_polynomial_floor(magnitude, degree, span) > 0;
}

/* Up to `wanted` of the points in (0, span] where the sign changes, in order. */
static int find_roots(const double *c, int degree, double span, double *roots, int wanted) {
    if (degree == 0 || keeps_its_sign(c, degree, span))
        return 0;
    if (degree == 1) {
        roots[0] = -c[0] / c[1];
        return roots[0] > 0 && roots[0] <= span;
    }
    double slope[QD_PATH_TERMS] = {0}, ends[QD_PATH_TERMS];
    differentiate(c, degree, slope);
    int turns = find_roots(slope, degree - 1, span, ends, degree - 1);
    ends[turns] = span;

    int count = 0;
    double low = 0, before = c[0];
    for (int i = 0; i <= turns && count < wanted; i++) {
        double after = qd_polynomial_at(c, degree, ends[i]);
        bool touches = after == 0 && i == turns;
        if (before != 0 && (touches || (after != 0 && (before > 0) != (after > 0))))
            roots[count++] = refine(c, slope, degree, low, ends[i]);
        if (after != 0) {
            low = ends[i];
            before = after;
        }
    }
    return count;
}

double qd_polynomial_first_fall(const double *c, int degree, double span) {
    while (degree > 0 && c[degree] == 0)
        degree--;
    for (; degree > 0 && c[0] == 0; degree--)
        c++;
    if (c[0] < 0)
        return 0;
    double root = 0;
    return find_roots(c, degree, span, &root, 1) ? root : INFINITY;
}
