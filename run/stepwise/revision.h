/* Changes to a public instance that its own interface does not offer, but FMI does. */
#ifndef QD_RUN_STEPWISE_REVISION_H
#define QD_RUN_STEPWISE_REVISION_H

#include "stepwise/instance.h"

/* Before it has advanced. */
qd_status qd_set_span(qd_system_instance *self, double start, double stop, qd_error *error);

/* Moves the stop time to beyond `time`, unless it is there. */
qd_status qd_prolong_past(qd_system_instance *self, double time, qd_error *error);

/* Whether parameters can change once it has advanced: all that a run keeps is then in its slots. */
bool qd_is_tunable(const qd_system *system);

/* Gives a parameter the value that it is to have from the next qd_retune() on. */
void qd_tune(qd_system_instance *self, uint32_t variable, uint32_t element, double value);

/* Computes the parameters anew, and goes on from the present values with an event. */
qd_status qd_retune(qd_system_instance *self, qd_error *error);

#endif
