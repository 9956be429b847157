/* Follows a condition that rebounds from its edge, until it comes to rest or sinks in. */
#ifndef QD_INSTANCE_REBOUNDS_H
#define QD_INSTANCE_REBOUNDS_H

#include "instance/state_events_state.h"

/* After the detector has looked ahead, which gave `speed`. It may change the forecast, or stop the
 * run. */
void qd_follow_rebounds(qd_state_events *state_events, qd_zero_crossing *crossing, double speed,
                        double now);

#endif
