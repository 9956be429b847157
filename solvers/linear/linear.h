/* Advances a system that is linear between events and falls into small blocks of coupled states,
 * such as leaky neurons with their synapses. Each block is an atomic with its own steps. */
#ifndef QD_SOLVERS_LINEAR_H
#define QD_SOLVERS_LINEAR_H

#include "instance/instance.h"

/* Gives the instance an integrator for all its states, or NULL if the system is not of that kind.
 * It needs a supervisor, which it wakes with instance->is_crowded where it cannot go on. */
qd_status qd_linear_make(qd_instance *instance, qd_subset all, qd_integrator **integrator);

#endif
