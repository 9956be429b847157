#include "instance/sliding.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* In resolutions: a z that is this near 0 has only drifted, as in the band of the hysteresis. */
static const double most_drift = 32;

static void note_beginning(qd_instance *instance, const qd_zero_crossing *crossing, double now) {
    qd_sliding *all = &instance->sliding;
    if (all->count++ > 0)
        return;
    instance->first_slide = crossing->node;
    all->from = instance->frame.start + now;
    all->until = INFINITY;
    qd_instance_describe_node(instance, crossing->node, all->surface, sizeof all->surface);
}

/* To begin is never wrong: on the surface, a side that does not push lets go at once. It is only
 * needless after a crossing that has gone on, or one that corrects the side of a release. */
bool qd_begin_slide(qd_instance *instance, qd_zero_crossing *crossing, double resolution,
                    double now) {
    double interval = now - crossing->crossings.last;
    bool begins = crossing->has_just_crossed &&
                  (interval <= qd_time_blur(now) || crossing->speed * interval < resolution);
    crossing->has_just_crossed = !begins;
    if (begins)
        note_beginning(instance, crossing, now);
    return begins;
}

static void note_end(qd_instance *instance, const qd_zero_crossing *crossing, double now) {
    qd_sliding *all = &instance->sliding;
    bool is_first = instance->first_slide == crossing->node && isinf(all->until);
    if (now - crossing->crossings.last <= qd_time_blur(now) && all->count > (is_first ? 0 : 1))
        all->count--;
    if (is_first)
        all->until = instance->frame.start + now;
}

bool qd_judge_slide(qd_instance *instance, qd_zero_crossing *crossing, double now, double z,
                    double *value) {
    *value = instance->frame.values[instance->system->nodes[crossing->node].target];
    bool is_released = crossing->is_released;
    crossing->is_released = false;
    if (*value != QD_SLIDING && !is_released)
        return false;
    double round_off = QD_COMPUTED_ERROR * qd_size_of_terms(&instance->evaluator, &instance->frame,
                                                            crossing->node, now);
    if (fabs(z) <= most_drift * qd_zero_crossing_measure(instance, crossing, now) + round_off) {
        crossing->residual = QD_RESIDUAL_MARGIN * fabs(z);
        return true;
    }
    if (*value == QD_SLIDING) {
        note_end(instance, crossing, now);
        crossing->is_released = true;
        crossing->crossings.last = now;
    }
    *value = z > 0;
    crossing->range = qd_condition_range(QD_POSITIVE, *value);
    return true;
}

bool qd_weighs_impulses(const qd_instance *instance, uint32_t node) {
    const qd_shape *shape = qd_shape_of(instance->system, node);
    for (uint32_t k = shape->continuous_end; k < shape->discrete_end; k++)
        if (qd_operands_of(instance->system, node)[k] == instance->system->impulse_gain)
            return true;
    return false;
}

/* Dependent surfaces leave their weights open. If the equations are linear in those, any choice
 * gives the same motion. If not, the weights would also count sides that no state can be on. It
 * shows as a finite z that only an infinitesimal keeps from being undetermined. */
void qd_check_weights(qd_instance *instance, uint32_t node, double now, double z) {
    if (instance->sliding.count < 2 || qd_weighs_impulses(instance, node) ||
        !qd_shape_of(instance->system, node)->is_mixed || qd_is_infinite(z))
        return;
    qd_closure closure = qd_closure_of(&instance->evaluator, node);
    bool has_several = false;
    for (uint32_t i = 0; i < closure.node_count; i++)
        has_several |= qd_shape_of(instance->system, closure.nodes[i])->may_be_singular;
    if (has_several &&
        qd_is_infinite(qd_size_of_terms(&instance->evaluator, &instance->frame, node, now)))
        qd_instance_stop(instance, now, node,
                         "the solution would slide along surfaces that depend on each other, as "
                         "those of a > b, b > c and a > c do, and whose conditions are combined. "
                         "Give one of them some hysteresis, or smooth it");
}

void qd_check_coincidence(qd_instance *instance, qd_zero_crossing *other, double now) {
    if (instance->warning || other->is_surface || other->is_asserted ||
        !other->crossings.has_rebounded || other->crossings.last != now ||
        qd_shape_of(instance->system, other->node)->is_mixed ||
        fabs(qd_zero_crossing_value(instance, other, now)) >
            most_drift * qd_zero_crossing_linearize(instance, other, now))
        return;
    qd_error text;
    qd_fail(&text, QD_OK,
            "at t = %.6g, the solution slides along %s (%s) too, which has no mean there and keeps "
            "one value. Write it as the relation that switches is written",
            instance->frame.start + now, qd_instance_node_name(instance, other->node).text,
            qd_place_of(instance->system, other->node));
    instance->warning = qd_arena_text(&instance->arena, text.message, strlen(text.message));
}
