/* Dense output: the solution inside a step, in the one form that every stepper gives it. */
#ifndef QD_SOLVERS_DENSE_H
#define QD_SOLVERS_DENSE_H

#include "base/archive.h"
#include "classic/vectors.h"
#include "math/taylor.h"

enum {
    QD_DENSE_TERMS = 13,
    QD_DENSE_COLUMNS = 16,
    QD_MOST_CURVES = 8 /* states, whose curves cost about as much as the weights at one time do */
};

/* A polynomial in the fraction s of a step that has passed, from the constant term up. */
typedef struct qd_dense_output {
    double c[QD_DENSE_TERMS];
} qd_dense_output;

/* y(s) = base + factor * (weights[0](s) * columns[0] + the sum of weights[j](s) * (columns[j] -
 * columns[0])), where every weight starts from zero. Taking differences keeps round-off out of
 * states that are constant or linear. A stepper may give the curves in the place of all that, with
 * a count of 0. */
typedef struct qd_dense {
    const double *base;
    double factor;
    const double *columns[QD_DENSE_COLUMNS];
    const qd_dense_output *weights;
    const qd_dense_output *curves; /* by state, if they have been summed; else NULL */

    QD_SAVED({ int count, degree; });
} qd_dense;

/* Sums the curves of all states, at most QD_MOST_CURVES, for the functions below to use. */
void qd_dense_sum_curves(qd_dense *dense, size_t size, qd_dense_output *curves);

/* One of those at s, by Estrin's scheme, in which the products do not wait for each other. */
QD_INLINE double qd_summed_curve_at(const qd_dense *dense, size_t index, double s) {
    const double *c = dense->curves[index].c;
    double square = s * s, fourth = square * square, quarters[3];
    _Static_assert(QD_DENSE_TERMS == 1 + 3 * 4, "the quarters hold all terms but the first");
    for (size_t k = 0; k < 3; k++)
        quarters[k] =
            (c[4 * k + 1] + c[4 * k + 2] * s) + square * (c[4 * k + 3] + c[4 * k + 4] * s);
    return c[0] + s * ((quarters[0] + fourth * quarters[1]) + (fourth * fourth) * quarters[2]);
}

/* y(s) as a combination, which refers to `weights`, an array of QD_DENSE_COLUMNS. */
qd_combination qd_dense_at(const qd_dense *dense, double s, double *weights);

/* y(s) for a stretch of the states. */
void qd_dense_values(const qd_dense *dense, double s, qd_stretch states, double *y);

/* The curve of one state. Terms above the degree are zero. */
void qd_dense_curve(const qd_dense *dense, size_t index, qd_dense_output *curve);

/* For each of `count` states from `first` on, a bound of how far its curve is from the line between
 * its ends. `room` is for as many numbers; both arrays are by state. */
void qd_dense_deviations(const qd_dense *dense, size_t first, size_t count, double *deviations,
                         double *room);

/* A stretch of a step, from s = from on. */
typedef struct qd_window {
    double from, width;
    double rates[QD_TAYLOR_TERMS]; /* the powers of one over the time that it takes */
} qd_window;

static inline qd_window qd_window_of(double from, double to, double span) {
    /* Capped so that the highest power does not overflow. */
    double rate = 1 / (span > 1e-60 ? span : 1e-60), square = rate * rate;
    return (qd_window){
        from, to - from, {1, rate, square, square * rate, square * square, square * square * rate}};
}

/* Fits a segment's coefficients to a curve in a window, with the curve's values and slopes at both
 * ends. Returns a bound of the difference in between. */
double qd_fit_segment(const qd_dense_output *curve, int degree, const qd_window *window,
                      qd_taylor *segment);

/* The product of (s - nodes[j]) over all j but `skipped`, which may be -1. */
qd_dense_output qd_curve_with_roots(const double *nodes, int count, int skipped);

/* The curve that is 1 at nodes[one] and 0 at the others. */
qd_dense_output qd_lagrange_curve(const double *nodes, int count, int one);

static inline double qd_curve_at(const qd_dense_output *curve, int degree, double s) {
    return qd_polynomial_at(curve->c, degree, s);
}

#endif
