/* Decides a condition during an event, without letting round-off undo a crossing. */
#ifndef QD_INSTANCE_JUDGEMENT_H
#define QD_INSTANCE_JUDGEMENT_H

#include "instance/state_events.h"

/* The value of a condition whose function an event has moved to `z`. A z that the model has
 * placed by setting a leaf is taken at its word, if it is exactly on the edge. */
double qd_state_events_judge(qd_state_events *state_events, uint32_t node, double now, double z,
                             bool is_placed);

#endif
