/* Making, advancing and freeing a run of a DEVS model. */
#ifndef QD_DEVS_SIMULATION_H
#define QD_DEVS_SIMULATION_H

#include "devs/context.h"

/* A simulation whose atomics have their initial states and have not started. `wrapper` is the
 * context of the atomic that holds it, if any. */
qd_simulation *qd_simulation_allocate(const qd_model *model, const qd_settings *settings,
                                      qd_context *wrapper, qd_error *error);
void qd_start_all(qd_simulation *simulation);

/* Refuses a time that the simulation cannot run until. */
qd_status qd_check_goal(const qd_simulation *simulation, double time, qd_error *error);

#endif
