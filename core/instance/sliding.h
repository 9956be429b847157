/* The detector of a surface that the solution may slide along (qd_shape.is_surface). It takes the
 * value QD_SLIDING when a crossing comes straight back. The model's own equations then keep z at 0,
 * and make z jump when a side lets go. */
#ifndef QD_INSTANCE_SLIDING_H
#define QD_INSTANCE_SLIDING_H

#include "instance/zero_crossing.h"

static inline bool qd_is_sliding(const qd_instance *instance, const qd_zero_crossing *crossing) {
    return crossing->is_surface &&
           instance->frame.values[instance->system->nodes[crossing->node].target] == QD_SLIDING;
}

/* Whether the crossing that is due begins a slide. Call it before that crossing is noted. */
bool qd_begin_slide(qd_instance *instance, qd_zero_crossing *crossing, double resolution,
                    double now);

/* For a surface whose function an event has moved to `z`: whether the slide decides its value, and
 * then that value. */
bool qd_judge_slide(qd_instance *instance, qd_zero_crossing *crossing, double now, double z,
                    double *value);

/* For a condition that is being judged. Stops the run if the slides have no one mean. */
void qd_check_weights(qd_instance *instance, uint32_t node, double now, double z);

/* For a condition that shares a state with a slide that has just begun. Warns if it has gone back
 * and forth with that, and stays on its edge: the analysis has then not seen that the two are one
 * surface. */
void qd_check_coincidence(qd_instance *instance, qd_zero_crossing *other, double now);

/* Whether a condition is that of a switch which has no voltage in either position if an ideal one
 * is closed beside it. */
bool qd_weighs_impulses(const qd_instance *instance, uint32_t node);

#endif
