/* Where the path of a condition's function leaves the range in which the condition keeps its
 * value. */
#ifndef QD_HYBRID_CROSSING_H
#define QD_HYBRID_CROSSING_H

#include "hybrid/system.h"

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
qd_exit qd_first_exit(const qd_path *path, int degree, qd_range range, double span);

/* A bound from below on how far the path stays inside the range over `span`. */
double qd_clearance(const qd_path *path, int degree, qd_range range, double span);

#endif
