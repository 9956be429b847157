/* Looking at a simulation from outside. */
#ifndef QD_DEVS_OBSERVERS_H
#define QD_DEVS_OBSERVERS_H

#include "devs/state.h"

/* Unlike qd_observe(), it does not make systems send from outputs that nothing hears. */
qd_status qd_add_observer(qd_simulation *simulation, const qd_observer *observer, qd_error *error);

void qd_notify_sent(qd_context *context, uint32_t port, const void *value);
void qd_notify_outputs(qd_context *context, qd_bag bag);
void qd_notify_transition(qd_context *context, unsigned causes);
void qd_notify_spawned(const qd_simulation *simulation, qd_id atomic);
void qd_notify_removed(const qd_simulation *simulation, qd_id atomic);

#endif
