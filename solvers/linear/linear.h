/* Advances a system that is linear between events and falls into small blocks of coupled states,
 * such as leaky neurons with their synapses. Each block is an atomic with its own steps. */
#ifndef QD_SOLVERS_LINEAR_H
#define QD_SOLVERS_LINEAR_H

#include "instance/instance.h"

/* Gives the instance an integrator for all its states, or NULL if the system is not of that kind.
 * It needs a supervisor, which it wakes with instance->is_crowded where it cannot go on. */
qd_status qd_linear_make(qd_instance *instance, qd_subset all, qd_integrator **integrator);

/* What it shares with exponential.h: reading states, which are kept in their segments alone; */
void qd_linear_read(qd_integrator *integrator, double t, const qd_slot *states, uint32_t count,
                    double *values);

/* holding some at `values`, in their order, and waking the supervisor; */
void qd_linear_give_up(qd_instance *instance, qd_subset subset, const double *values, double now);

/* and whether a derivative reads a leaf that is no state. */
bool qd_reads_input(qd_instance *instance, qd_slot state);

#endif
