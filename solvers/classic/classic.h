/* A classic solver as one atomic, which advances all of an instance's states or a part of them. */
#ifndef QD_SOLVERS_CLASSIC_CLASSIC_H
#define QD_SOLVERS_CLASSIC_CLASSIC_H

#include "instance/instance.h"

typedef struct qd_stepper_type qd_stepper_type;

extern const qd_stepper_type qd_cvode_bdf, qd_cvode_adams, qd_arkode_erk;
extern const qd_stepper_type qd_gsl_rkf45, qd_gsl_rk8pd, qd_gsl_msbdf, qd_gsl_bsimp;
extern const qd_stepper_type qd_tsit5, qd_dopri5, qd_dop853, qd_taylor_series, qd_rodas5p;

/* Whether qd_taylor_series has the code for a part of so many states. It is dop853 otherwise. */
static inline bool qd_has_solution_code(const qd_instance *instance, uint32_t state_count) {
    return instance->program->solution.expand && qd_instance_sweeps(instance, state_count);
}

/* Enlists the atomic with the instance, for a part that is not empty. The instance's program must
 * have been requested with `rates` and a segment degree of 5. Its tolerances are those asked for,
 * times `scale`. A refusal's message is in the coordinator's error. */
qd_status qd_classic_make(qd_instance *instance, const qd_stepper_type *type, qd_subset subset,
                          double scale, qd_integrator **integrator);

/* The share, from 0 to 1, of its recent steps that stability kept short, as opposed to accuracy.
 * Only our own explicit steppers keep count. */
double qd_classic_stiffness(const qd_integrator *integrator);

/* Whether the last step was one by a series that needed no guard. */
bool qd_classic_is_smooth(const qd_integrator *integrator);

/* What the factors of an implicit method's matrix cost to make and to use, as in cost.h. */
void qd_classic_matrix_costs(const qd_integrator *integrator, double *factoring, double *solving);

#endif
