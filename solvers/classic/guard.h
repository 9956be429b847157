/* Keeps a solver from stepping over a narrow pulse in a derivative, which none of its samples need
 * hit. Enclosures show that a derivative is smooth over a step. Where they do not, it is integrated
 * as finely as they ask for, and the step has to agree. Polynomial derivatives need no guard. */
#ifndef QD_SOLVERS_GUARD_H
#define QD_SOLVERS_GUARD_H

#include "classic/ode.h"

typedef struct qd_guard {
    const qd_ode *ode;
    uint32_t *nodes; /* the derivatives that it guards */
    uint32_t count;
    qd_closure closure; /* of those */
    uint32_t *suspects;
} qd_guard;

/* Everything lives in the plant's arena: check that afterwards. */
void qd_guard_init(qd_guard *guard, const qd_ode *ode);

/* Returns `end` if the step stands, an earlier end to try, or `begin` if there is no way on. The
 * plant must have the paths of the guarded states and of the closure's leaves for it. */
double qd_guard_check(qd_guard *guard, double begin, double end);

#endif
