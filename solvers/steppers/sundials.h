/* What the steppers from SUNDIALS share, and what differs between its versions 6 and 7. */
#ifndef QD_SOLVERS_SUNDIALS_H
#define QD_SOLVERS_SUNDIALS_H

#include "classic/stepper.h"

#include <nvector/nvector_serial.h>

/* The first member of such a stepper's state. */
typedef struct qd_sundials {
    qd_stepper stepper;
    SUNContext context;
    N_Vector view; /* has no array of its own */
    void *memory;  /* the integrator's */
} qd_sundials;

/* Makes the context, which prints nothing, and the view. False if memory is out. */
bool qd_sundials_init(qd_sundials *sundials);
void qd_sundials_free(qd_sundials *sundials);

/* An array of the stepper's as a vector, until the next call. */
N_Vector qd_sundials_view(const qd_sundials *sundials, double *array);

/* Callbacks whose user data is the qd_sundials. Rates that are not finite make it step shorter. */
int qd_sundials_rates(double t, N_Vector y, N_Vector rates, void *sundials);
int qd_sundials_weights(N_Vector y, N_Vector weights, void *sundials);

/* QD_OK if the integrator `is_ready`; otherwise fails the run for want of memory. */
qd_status qd_sundials_outcome(const qd_sundials *sundials, bool is_ready);

/* Asks the integrator for one step towards `limit`, first starting it afresh if it `restarts`:
 * with a step of `first_step`, or of its own choice if that is 0. False if it fails. */
typedef bool qd_sundials_attempt(qd_sundials *sundials, double limit, bool restarts,
                                 double first_step);

/* A stepper's step: where the integrator gives up, it starts afresh with ever shorter steps. */
bool qd_sundials_step(qd_sundials *sundials, qd_sundials_attempt *attempt, double limit,
                      bool restarts);

#endif
