/* What the explicit steppers share in testing for stiffness. */
#ifndef QD_SOLVERS_STIFFNESS_H
#define QD_SOLVERS_STIFFNESS_H

#include "classic/stepper.h"

enum {
    QD_STIFFNESS_PERIOD = 4 /* steps from one test to the next */
};

/* `rise` over `run` is the square of the fastest mode's rate at the step's end. A step
 * counts as stiff near the limit of stability, and the share is averaged over about eight. */
static inline void qd_note_stiffness(qd_stepper *stepper, double stable_length, double rise,
                                     double run) {
    double bound = 0.7 * stable_length / (stepper->end - stepper->begin);
    stepper->stiffness += ((rise > bound * bound * run) - stepper->stiffness) / 8;
}

#endif
