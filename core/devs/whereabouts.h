/* Lets a program tell which atomic a thread is in, as it must to report a crash. Only the program
 * keeps that: settings.announce is given the thread's context, whose phase is idle between atomics.
 */
#ifndef QD_DEVS_WHEREABOUTS_H
#define QD_DEVS_WHEREABOUTS_H

#include "devs/state.h"

/* Returns the context that was announced before, which is to be announced again afterwards. */
static inline const qd_context *qd_announce(const qd_simulation *simulation,
                                            const qd_context *context) {
    return simulation->settings.announce ? simulation->settings.announce(context) : NULL;
}

/* What the simulation's context was before some calls of atomics that are no part of a cycle. */
typedef struct qd_visit {
    const qd_context *announced;
    uint32_t number;
    qd_phase phase;
} qd_visit;

/* In between, the caller enters each atomic that it calls. */
qd_visit qd_begin_visit(qd_simulation *simulation, double now);
void qd_end_visit(qd_simulation *simulation, qd_visit visit);

#endif
