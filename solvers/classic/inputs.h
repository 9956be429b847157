/* A step takes the leaves that others own to follow the paths that they have at its start. */
#ifndef QD_SOLVERS_INPUTS_H
#define QD_SOLVERS_INPUTS_H

#include "classic/stepper.h"

typedef struct qd_inputs {
    const qd_stepper *stepper;
    double *used_rates, *new_rates;
} qd_inputs;

/* Everything lives in the plant's arena: check that afterwards. */
void qd_inputs_init(qd_inputs *inputs, const qd_stepper *stepper);

/* Takes the plant's paths for the next step, and returns how far that may go. */
double qd_inputs_take(const qd_inputs *inputs, double now);

/* Whether a leaf's new path makes the rest of the step untrue. */
bool qd_inputs_spoil_step(const qd_inputs *inputs, qd_slot leaf, double now);

#endif
