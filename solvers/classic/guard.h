/* Keeps a solver from stepping over a narrow pulse in a derivative, which none of its samples need
 * hit. A step stands as far as enclosures show each derivative to be, within the tolerance, a few
 * polynomials long. Affine and polynomial derivatives need no guard. */
#ifndef QD_SOLVERS_GUARD_H
#define QD_SOLVERS_GUARD_H

#include "classic/ode.h"

typedef struct qd_guard {
    const qd_ode *ode;
    uint32_t *nodes; /* the derivatives that it guards */
    uint32_t count;
    qd_closure closure; /* of those */
    uint32_t *suspects;

    double longest_step; /* that is likely to stand */
    uint32_t culprit;    /* the derivative that last shortened it */
} qd_guard;

/* Everything lives in the plant's arena: check that afterwards. */
void qd_guard_init(qd_guard *guard, const qd_ode *ode);

/* How far the stretch [from, to] of a step of length `step` stands: `to` if all is well. The plant
 * must have the paths of the closure's leaves for it. */
double qd_guard_check(qd_guard *guard, double from, double to, double step);

#endif
