/* One atomic for each condition of an instance that is no time condition. It follows the segments
 * of the leaves that the condition reads, whichever method makes them, and starts an event where
 * the condition changes. */
#ifndef QD_INSTANCE_STATE_EVENTS_H
#define QD_INSTANCE_STATE_EVENTS_H

#include "instance/crossing_screen.h"

typedef struct qd_state_events qd_state_events;

/* After the time conditions. */
qd_status qd_state_events_start(qd_instance *instance);

/* A leaf has a new segment. */
void qd_state_events_alert(qd_state_events *state_events, qd_slot leaf);

/* It is about to have one. */
void qd_state_events_prefetch(const qd_state_events *state_events, qd_slot leaf);

/* The instance's one screen, or NULL. It is made on the first call: check the arena afterwards. */
qd_crossing_screen *qd_state_events_screen(qd_state_events *state_events);

/* Whether the leaf is watched only for candidates of that screen. */
bool qd_state_events_may_screen(const qd_state_events *state_events, qd_slot leaf);

/* Whether a condition reads the leaf together with others, or with time. */
bool qd_state_events_compare(const qd_state_events *state_events, qd_slot leaf);

/* Whether an event has made a leaf jump, and whether it has changed a derivative's mode. */
void qd_state_events_note_event(qd_state_events *state_events, double now, bool resets,
                                bool switches);

#endif
