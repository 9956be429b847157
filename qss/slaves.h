/* Very stiff affine modes that little depends on, such as the current in an open switch. The
 * integral of such a mode's derivative runs a whole quantum away at each step of a neighbour,
 * although the true state has hardly moved, and so would cost a step each time and shake its
 * conditions.
 *
 * A *slaved* mode publishes its moving equilibrium in place of that integral. The integral's
 * distance from q is kept as a *debt*, which is repaid as x always is, so no slow drift is lost.
 * But the debt may grow for as long as no reader can feel it. */
#ifndef QD_QSS_SLAVES_H
#define QD_QSS_SLAVES_H

#include "band.h"
#include "states.h"

typedef struct qd_slave {
    qd_path integral; /* what x would be */
    double slope;     /* of its derivative in itself */
    double limit;     /* on the integral's distance from q */
} qd_slave;

/* A direction in which one state moves, or two together. */
typedef struct qd_direction {
    qd_slot states[2];
    double weights[2];
    unsigned count;
} qd_direction;

/* The debt that the readers of a mode with this band cannot feel. */
double qd_slave_limit(qd_states *states, const qd_direction *direction, double slope, double band,
                      double now);

static inline bool qd_is_worth_slaving(double limit, double band) {
    const double least_bands = 30;
    return limit >= least_bands * band;
}

/* Integrates `rate` from the present on, and writes the equilibrium to `path`. Returns how long
 * both hold, up to `span`; or a negative number, with nothing changed, if the equilibrium has
 * jumped out of q's band and there is a transient to go through. */
QD_INLINE double qd_slave_renew(qd_slave *slave, int n, const qd_path *quantized,
                                const qd_path *rate, double span, double shortest, qd_path *path) {
    qd_path *integral = &slave->integral;
    double now = rate->origin, inverse = -1 / slave->slope, band = quantized->spread;
    double q[QD_PATH_TERMS] = {0}, lag[QD_PATH_TERMS], debt[QD_PATH_TERMS];
    qd_polynomial_shift(quantized->c, n - 1, now - quantized->origin, q);
    if (!(fabs((rate->c[0] - q[1]) * inverse) <= band && rate->spread == 0))
        return -1;
    integral->c[0] = qd_polynomial_at(integral->c, n + 1, now - integral->origin);
    qd_polynomial_integrate(rate->c, n, integral->c);
    integral->origin = path->origin = now;
    debt[0] = integral->c[0] - q[0];
    QD_UNROLL
    for (int k = 0; k <= n; k++) {
        debt[k + 1] = integral->c[k + 1] - q[k + 1];
        lag[k] = (k + 1) * debt[k + 1] * inverse;
        path->c[k] = q[k] + lag[k];
    }
    path->c[n + 1] = 0;
    double wait = qd_polynomial_bound(debt, n + 1, span) <= slave->limit
                      ? span
                      : qd_band_exit(debt, n + 1, slave->limit, span, shortest);
    return qd_polynomial_bound(lag, n, span) <= band ? wait
                                                     : qd_band_exit(lag, n, band, wait, shortest);
}

/* Slaves a state that has just settled, if its readers allow it. */
void qd_slave_enter(qd_states *states, qd_slot state, double slope, double now);
void qd_slave_step(qd_states *states, qd_slot state, double now);

#endif
