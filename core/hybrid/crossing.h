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

/* A bound from below on how far the path stays inside the range over `span`. */
static inline double qd_clearance(const qd_path *path, qd_range range, double span) {
    double fall = 0, rise = 0;
    QD_UNROLL
    for (int k = QD_PATH_DEGREE; k > 0; k--) {
        fall = qd_min(0, (fall + path->c[k]) * span);
        rise = qd_max(0, (rise + path->c[k]) * span);
    }
    return qd_min(path->c[0] + fall - range.low, range.high - path->c[0] - rise);
}

#endif
