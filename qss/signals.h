/* Members that are quantized but not integrated. */
#ifndef QD_QSS_SIGNALS_H
#define QD_QSS_SIGNALS_H

#include "states.h"

/* Makes states->shared. Check the instance's arena afterwards. */
void qd_signals_share(qd_states *states, qd_instance *instance);

/* The signal itself as it was last seen, with its band as the remainder. */
qd_taylor qd_signal_series(const qd_integrator *integrator, qd_slot slot);

/* Requantizes a signal if it needs it, and tells whether it did. */
bool qd_signal_step(qd_states *states, qd_slot slot, double now);
void qd_signal_reset(qd_states *states, qd_slot slot, double now);
void qd_signal_schedule(qd_states *states, qd_slot slot, double now);

#endif
