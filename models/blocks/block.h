/* What the blocks share: their inputs, their output, and when a signal leaves a range. Inside a
 * block a signal is a path, whose spread is the trajectory's blur. */
#ifndef QD_MODELS_BLOCK_H
#define QD_MODELS_BLOCK_H

#include "hybrid/crossing.h"
#include "math/polynomial.h"
#include "part.h"

#include <math.h>
#include <qdevs/blocks.h>
#include <qdevs/ticks.h>

/* An input is two ports, so that it takes either type. All trajectory ports come first. */
#define QD_INPUT_PORTS(name) QD_PORT(name, qd_trajectory), QD_PORT(name, double)

typedef struct qd_tolerance {
    double relative, absolute;
} qd_tolerance;

qd_tolerance qd_run_tolerance(const qd_context *context);

static inline double qd_quantum(qd_tolerance tolerance, double value) {
    return qd_max(tolerance.absolute, tolerance.relative * fabs(value));
}

/* No block waits for less than this, unless it acts at once. */
static inline double qd_shortest_wait(double now) {
    return 0x1p-51 * now + 0x1p-100;
}

static inline void qd_receive(qd_path *input, qd_message message, bool is_trajectory, double now) {
    if (!is_trajectory) {
        *input = (qd_path){.c = {QD_VALUE(double, message)}, .origin = now};
        return;
    }
    const qd_trajectory *trajectory = message.value;
    QD_UNROLL
    for (int k = 0; k < QD_PATH_TERMS; k++)
        input->c[k] = trajectory->coefficients[k];
    input->origin = trajectory->origin;
    input->spread = trajectory->blur;
}

/* For a block whose ports are `count` trajectories and then the doubles of the same inputs. */
static inline void qd_receive_all(qd_path *inputs, uint32_t count, qd_bag bag, double now) {
    for (size_t i = 0; i < bag.count; i++) {
        uint32_t port = bag.messages[i].port;
        qd_receive(&inputs[port < count ? port : port - count], bag.messages[i], port < count, now);
    }
}

static inline void qd_send_path(qd_context *context, uint32_t port, const qd_path *path) {
    qd_trajectory trajectory = {.origin = path->origin, .expiry = INFINITY, .blur = path->spread};
    QD_UNROLL
    for (int k = 0; k < QD_PATH_TERMS; k++)
        trajectory.coefficients[k] = path->c[k];
    QD_SEND(context, port, trajectory);
}

static inline int qd_degree_of(const qd_path *path) {
    int degree = QD_PATH_DEGREE;
    while (degree > 0 && path->c[degree] == 0)
        degree--;
    return degree;
}

/* The path as it looks from `now`. */
static inline qd_path qd_path_from(const qd_path *path, double now) {
    qd_path seen = *path;
    if (seen.origin != now)
        qd_path_advance(&seen, QD_PATH_DEGREE, now);
    return seen;
}

/* How long after its origin the path leaves the range, as qd_first_exit() has it; maybe never. */
double qd_time_to_leave(const qd_path *path, qd_range range);

/* Replaces a path by a limit while it is beyond that, and returns how long the result holds. */
double qd_clamp_path(qd_path *path, qd_range limits);

/* Ticks at the multiples of a period, and the count of the first one in the run. */
qd_ticks qd_multiples(const qd_context *context, double period, uint64_t *first);

/* These make the model fail if the answer is no. */
bool qd_check_finite(qd_model *model, const char *name, const double *values, size_t count);
bool qd_check_period(qd_model *model, const char *name, double period);

#endif
