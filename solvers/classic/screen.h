/* Finds the few derivatives that may hide a pulse within a step, at a small part of the cost of
 * enclosing them all: it reads their gauges at evenly spaced samples of the dense output. */
#ifndef QD_SOLVERS_SCREEN_H
#define QD_SOLVERS_SCREEN_H

#include "classic/gauges.h"
#include "classic/stepper.h"

typedef struct qd_screen {
    const qd_stepper *stepper;
    const uint32_t *derivatives;
    uint32_t count;
    qd_closure closure; /* of those */
    unsigned samples;   /* a step, beside the one at its start */
    qd_gauges gauges;
    double *states;

    /* By continuous slot, each for its node and those beneath. */
    uint8_t *unrest;
    uint8_t *lasting_unrest; /* of code that has no gauge */
    bool *is_curved;         /* as qd_kernel.gauges_curve */
    unsigned fewest_samples;
} qd_screen;

/* Everything lives in the instance's arena: check that afterwards. */
void qd_screen_init(qd_screen *screen, const qd_stepper *stepper, const uint32_t *derivatives,
                    uint32_t count);

/* Lists the suspects of the stepper's last step, which has been interpolated, and returns how many.
 * `is_first` unless the step goes on from the last one that was screened. */
uint32_t qd_screen_step(qd_screen *screen, bool is_first, uint32_t *suspects);

#endif
