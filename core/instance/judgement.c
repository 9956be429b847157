#include "instance/judgement.h"

#include "instance/dependents.h"
#include "instance/sliding.h"
#include "instance/state_events_state.h"

#include <assert.h>
#include <math.h>

/* What the crossing that has just been made has left of z, even if the event has rescaled that. */
static double residual_of(qd_instance *instance, const qd_zero_crossing *crossing, double now) {
    qd_evaluator *evaluator = &instance->evaluator;
    const double *partials = qd_leaf_partials(evaluator, &instance->frame, crossing->node, now);
    double gain = 0;
    for (uint32_t i = 0, count = qd_closure_of(evaluator, crossing->node).leaf_count; i < count;
         i++)
        gain += fabs(partials[i]);
    return crossing->residual * (crossing->gain != 0 ? qd_max(gain / fabs(crossing->gain), 1) : 1);
}

/* How far z moves within a time. */
static double motion_of(qd_instance *instance, const qd_zero_crossing *crossing, double now,
                        double time) {
    qd_taylor z = {0};
    qd_expand(&instance->evaluator, &instance->frame, instance->segments, QD_EXACT, crossing->node,
              now, qd_max(time, qd_shortest_span(instance, now)), &z);
    return isfinite(z.c[1]) ? time * fabs(z.c[1]) : 0;
}

/* That within the error of the event's time. */
static double blur_of(const qd_state_events *state_events, const qd_zero_crossing *crossing,
                      double now) {
    qd_instance *instance = state_events->instance;
    return motion_of(instance, crossing, now,
                     qd_time_blur(fabs(instance->frame.start) + now) +
                         (state_events->last_crossing == now ? 2 * state_events->earliness : 0));
}

enum {
    USUAL_THROWS = 16 /* of switches at one time */
};

static bool is_undecided(const qd_state_events *state_events, double now) {
    return state_events->last_throw == now && state_events->throws >= USUAL_THROWS;
}

/* Switches that keep throwing each other are on their edges together, and see the errors of the
 * states differently in each setting. So ever more of those is allowed for, up to a resolution and
 * the largest error of a crossing's time. */
static double indecision_of(const qd_state_events *state_events, qd_zero_crossing *crossing,
                            double now) {
    const double least_share = 0x1p-30;
    if (!is_undecided(state_events, now))
        return 0;
    qd_instance *instance = state_events->instance;
    return qd_min(least_share * exp2(state_events->throws - USUAL_THROWS), 1) *
           (qd_zero_crossing_measure(instance, crossing, now) * qd_instance_refinement(instance) +
            motion_of(instance, crossing, now, QD_LARGEST_TIME_ERROR * now));
}

/* The event that a crossing causes must not undo it by round-off. Nor may round-off throw a switch
 * of a mixed system: one that stands on its edge is left to its detector, which sees which way it
 * moves. That goes for an exact zero too once the switches keep turning, as they do where one brake
 * slips while another holds their shaft. */
static bool has_stayed_on_edge(const qd_state_events *state_events, qd_zero_crossing *crossing,
                               double now, double z) {
    qd_instance *instance = state_events->instance;
    double outside = qd_distance_outside(crossing->range, z);
    bool is_switch = qd_shape_of(instance->system, crossing->node)->is_mixed &&
                     (outside > 0 || qd_weighs_impulses(instance, crossing->node) ||
                      is_undecided(state_events, now));
    bool has_crossed =
        crossing->crossings.has_crossed &&
        now - crossing->crossings.last <= qd_time_blur(fabs(instance->frame.start) + now);
    if (outside < 0 || !(has_crossed || is_switch))
        return false;
    double allowed = has_crossed ? residual_of(instance, crossing, now) : 0;
    allowed += QD_COMPUTED_ERROR *
               qd_size_of_terms(&instance->evaluator, &instance->frame, crossing->node, now);
    if (is_switch && outside > allowed)
        allowed +=
            blur_of(state_events, crossing, now) + indecision_of(state_events, crossing, now);
    if (!(outside <= allowed))
        return false;
    crossing->residual = qd_max(QD_RESIDUAL_MARGIN * outside, crossing->residual);
    return true;
}

double qd_state_events_judge(qd_state_events *state_events, uint32_t node, double now, double z,
                             bool is_placed) {
    assert(qd_is_condition(qd_shape_of(state_events->instance->system, node)->role));
    qd_instance *instance = state_events->instance;
    uint32_t member = instance->member_of[node - instance->system->first_action];
    qd_zero_crossing *crossing = &state_events->members[member];

    qd_activate(&state_events->population, member);
    if (state_events->screen)
        qd_crossing_screen_forget(state_events->screen, member);
    crossing->is_stale = true;
    crossing->has_been_inside = false;
    if (is_placed && crossing->resets < UINT16_MAX)
        crossing->resets++;

    double value = 0;
    qd_check_weights(instance, node, now, z);
    if (crossing->is_surface && qd_judge_slide(instance, crossing, now, z, &value))
        return value;
    if (crossing->is_in_hysteresis && !is_placed && qd_hysteresis_contains(instance, crossing, z))
        return instance->frame.values[instance->system->nodes[node].target];
    if (!(is_placed && z == floor(z)) && has_stayed_on_edge(state_events, crossing, now, z))
        return instance->frame.values[instance->system->nodes[node].target];
    qd_role role = qd_shape_of(instance->system, node)->role;
    value = qd_condition_value(role, z);
    if (qd_shape_of(instance->system, node)->is_mixed &&
        qd_distance_outside(crossing->range, z) > 0) {
        state_events->throws = state_events->last_throw == now ? state_events->throws + 1 : 1;
        state_events->last_throw = now;
    }
    crossing->range = qd_condition_range(role, value);
    crossing->is_in_hysteresis = false;
    return value;
}
