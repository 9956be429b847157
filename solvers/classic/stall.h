/* Two things keep a solver's steps tiny for ever without making them fail: a derivative that jumps
 * without an event and pushes back from both sides, and the edge of a domain, where a step succeeds
 * if round-off swallows it. */
#ifndef QD_SOLVERS_STALL_H
#define QD_SOLVERS_STALL_H

#include "classic/stepper.h"

typedef struct qd_stall {
    double *rates, *moved, *far[2], *near[2];
    double last_test;
    unsigned findings; /* tests in a row that found the states at a jump or an edge */
} qd_stall;

enum {
    QD_STEPS_BETWEEN_STALL_TESTS = 512
};

/* Everything lives in the plant's arena: check that afterwards. */
void qd_stall_init(qd_stall *stall, const qd_stepper *stepper);

/* Looks at the start of the last step, and stops the run once there is no doubt. */
void qd_stall_test(qd_stall *stall, const qd_stepper *stepper);

#endif
