/* A classic solver as one atomic, which advances all of a plant's states or a part of them. */
#ifndef QD_SOLVERS_CLASSIC_H
#define QD_SOLVERS_CLASSIC_H

#include "hybrid/plant.h"

typedef struct qd_stepper_type qd_stepper_type;

extern const qd_stepper_type qd_cvode_bdf, qd_cvode_adams, qd_arkode_erk;
extern const qd_stepper_type qd_gsl_rkf45, qd_gsl_rk8pd, qd_gsl_msbdf, qd_gsl_bsimp;
extern const qd_stepper_type qd_tsit5, qd_dopri5, qd_dop853;

/* Enlists the atomic with the plant, for a part that is not empty. The plant's program must have
 * been requested with `rates` and a path degree of 5. Its tolerances are those asked for, times
 * `scale`. A refusal's message is in the coordinator's error. */
qd_status qd_classic_make(qd_plant *plant, const qd_stepper_type *type, qd_part part, double scale,
                          qd_integrator **integrator);

/* The share, from 0 to 1, of its recent steps that stability kept short, as opposed to accuracy.
 * Only tsit5, dopri5 and dop853 keep count. */
double qd_classic_stiffness(const qd_integrator *integrator);

#endif
