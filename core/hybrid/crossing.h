/* Where the path of a condition's function leaves the range in which the condition keeps its
 * value. */
#ifndef QD_HYBRID_CROSSING_H
#define QD_HYBRID_CROSSING_H

#include "hybrid/system.h"
#include "math/polynomial.h"

typedef struct qd_range {
    double low, high;
} qd_range;

typedef struct qd_exit {
    double after; /* the path's origin; infinite if there is no exit */
    int direction;
} qd_exit;

/* The value that a condition has where its function is `z`. */
double qd_condition_value(qd_role role, double z);

static inline qd_range qd_condition_range(qd_role role, double value) {
    if (role == QD_FLOOR)
        return (qd_range){value, value + 1};
    return value != 0 ? (qd_range){0, __builtin_inf()} : (qd_range){-__builtin_inf(), 0};
}

/* The first exit within `span`. A path that starts outside is taken to start on the edge, as it
 * does, round-off apart, just after it has entered. */
qd_exit qd_first_exit(const qd_path *path, qd_range range, double span);

/* A time up to which the path surely stays more than `margin` inside the range: infinite if it
 * does so for all of `span`. Much cheaper than the exit itself. */
static inline double qd_safe_time(const qd_path *path, qd_range range, double margin, double span) {
    double hull[QD_PATH_TERMS], least = path->c[0], most = least, rise = 0, fall = 0;
    qd_polynomial_hull(path->c, span, hull);
    QD_UNROLL
    for (int k = 1; k < QD_PATH_TERMS; k++) {
        least = qd_min(least, hull[k]);
        most = qd_max(most, hull[k]);
    }
    double low = range.low + margin, high = range.high - margin;
    if (least > low && most < high)
        return __builtin_inf();
    if (!(hull[0] > low && hull[0] < high))
        return 0;
    QD_UNROLL
    for (int k = 1; k < QD_PATH_TERMS; k++) {
        double slope = (hull[k] - hull[0]) * ((double)QD_PATH_DEGREE / k);
        rise = qd_max(rise, slope);
        fall = qd_max(fall, -slope);
    }
    return span * qd_min((high - hull[0]) / rise, (hull[0] - low) / fall);
}

#endif
