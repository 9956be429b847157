/* Advances a small system that is linear between events, however stiff, by the exponential of its
 * matrix: a switched circuit, with sources of any form in time. It is one atomic. */
#ifndef QD_SOLVERS_EXPONENTIAL_H
#define QD_SOLVERS_EXPONENTIAL_H

#include "instance/instance.h"

bool qd_exponential_applies(qd_instance *instance);

/* Gives the instance an integrator for all its states. It needs a supervisor, as qd_linear_make()
 * does. */
qd_status qd_exponential_make(qd_instance *instance, qd_subset all, qd_integrator **integrator);

#endif
