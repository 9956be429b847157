/* What state_events.c, rebounds.c and judgement.c share. */
#ifndef QD_INSTANCE_STATE_EVENTS_STATE_H
#define QD_INSTANCE_STATE_EVENTS_STATE_H

#include "instance/crossing_screen.h"
#include "instance/hysteresis.h"
#include "instance/tally.h"

enum {
    /* Crowded crossings in a row, after which each remedy is tried. All refinements together must
     * leave most of QD_MOST_CROWDED for them to take effect. */
    CROWDED_TO_RESTART = 8,
    CROWDED_TO_REFINE = 64
};

typedef struct qd_state_events qd_state_events;

/* A zero-crossing detector comes due earlier than its crossing by the round-off of that time. It
 * then waits for the event that it is simultaneous with (simultaneity.h). */
struct qd_state_events {
    qd_population population;
    qd_instance *instance;
    qd_zero_crossing *members;
    qd_rows by_leaf;
    qd_tallies *tallies;             /* may be NULL */
    qd_crossing_screen *screen;      /* likewise */
    const qd_zero_crossing *crowded; /* the one for whose sake the quanta are finer */
    qd_hysteresis hysteresis;
    uint32_t form_count; /* in instance->affine_forms */

    QD_SAVED({
        double event_time; /* that those wait for */
        /* When the last crossings were made, and how long before its own time the earliest was. */
        double last_crossing, earliness;
        double last_throw, throws; /* when a switch was last thrown, and how many were then */
        double last_reset,
            last_switch; /* when an event last made a state jump, or changed a mode */
    });
};

#endif
