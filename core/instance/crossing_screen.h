/* Rules out crossings of many conditions at once, for a step that advances all states together.
 * A condition that is *screened* surely keeps its value until the step ends. Its zero-crossing
 * detector is left asleep, and needs no segments of its states.
 *
 * The candidates are the conditions that are affine in a few states. */
#ifndef QD_INSTANCE_CROSSING_SCREEN_H
#define QD_INSTANCE_CROSSING_SCREEN_H

#include "instance/zero_crossing.h"

typedef struct qd_crossing_screen qd_crossing_screen;

/* A step, by state: its values at both ends, and how far it may stray from the line between. */
typedef struct qd_chords {
    double begin, end;
    const double *before, *after, *deviations;
} qd_chords;

/* NULL if there are too few candidates among the instance's detectors to repay it. Check the
 * instance's arena afterwards. */
qd_crossing_screen *qd_crossing_screen_make(qd_instance *instance, qd_zero_crossing *detectors);

/* Whether a condition is a candidate, were there enough of them. */
bool qd_may_be_screened(qd_instance *instance, uint32_t node);

/* How many candidates a screen would have; 0 if there would be none. */
uint32_t qd_count_screenable(qd_instance *instance);

/* The states that the candidates read lie in this range. */
qd_slot_range qd_crossing_screen_states(const qd_crossing_screen *screen);

/* Screens the candidates for a step, in place of the last. Returns the states that the others read,
 * which need segments, in a list with repetitions that holds until the next call. */
qd_subset qd_crossing_screen_step(qd_crossing_screen *screen, const qd_chords *chords);

/* Screens none any more. Returns their states likewise. */
qd_subset qd_crossing_screen_lift(qd_crossing_screen *screen);

/* An event has concerned a detector. If that was screened, the owner of its states is activated,
 * and the screen is outdated until the owner has screened its step again. */
void qd_crossing_screen_forget(qd_crossing_screen *screen, uint32_t member);
bool qd_crossing_screen_is_outdated(const qd_crossing_screen *screen);

#endif
