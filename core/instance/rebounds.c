#include "instance/rebounds.h"

#include <math.h>

enum {
    DEEP = 300,         /* resolutions past a threshold: ten times the band of the hysteresis */
    LANDING_DEPTH = 20, /* resolutions: within that band, and clear of the states' errors */
};

/* Of an exact flight, against the size of z and the time: the next, even at a restitution of 1e-3,
 * is still well above round-off. */
#define LEAST_HEIGHT 0x1p-28
#define LEAST_FLIGHT 0x1p-24

/* A condition that has always rebounded must not sink in for want of resolution. Mostly that shows
 * in its speed just after the crossing. A solver's errors may delay it, until the depth tells. */
static void check_rebound(qd_state_events *state_events, qd_zero_crossing *crossing, double speed,
                          double now) {
    qd_crossings *crossings = &crossing->crossings;
    double resolution = qd_zero_crossing_resolution(state_events->instance, crossing, now);
    if (crossings->last == now) {
        bool goes_on = speed >= 0 && crossing->forecast.time > now + qd_time_blur(now);
        bool is_let_through = crossings->bounces && state_events->last_reset != now;
        crossings->rebounds = goes_on && is_let_through ? 0 : crossings->rebounds;
        if (!goes_on || is_let_through)
            return;
    } else {
        double z = qd_zero_crossing_value(state_events->instance, crossing, now);
        if (!crossings->bounces || state_events->last_switch >= crossings->last ||
            qd_min(z - crossing->range.low, crossing->range.high - z) < DEEP * resolution)
            return;
        speed = crossings->impact;
    }
    if (qd_crossings_sink(crossings, now, speed, resolution))
        qd_instance_stop_zeno(state_events->instance, now, crossing->node);
}

/* A bouncing state that has a mode for resting enters it once a rebound fails to get clear. So
 * when the rebounds are about to vanish in its error, the last flight ends that much late. */
static void plan_landing(qd_state_events *state_events, qd_zero_crossing *crossing, double now) {
    qd_instance *instance = state_events->instance;
    /* A parabola of that length, which ends at that speed, is a quarter of their product high. */
    double flight = crossing->forecast.time - crossing->crossings.last,
           height = crossing->speed * flight / 4;
    double depth = qd_landing_depth(&crossing->crossings, flight, height);
    double resolution =
        qd_zero_crossing_resolution(instance, crossing, now) * qd_instance_refinement(instance);
    if (!(depth > 0 && depth < LANDING_DEPTH * resolution))
        return;
    bool may_go_on = depth > LEAST_HEIGHT * fabs(crossing->offset) && flight > LEAST_FLIGHT * now &&
                     crossing->crossings.crowded < CROWDED_TO_REFINE / 2;
    if ((may_go_on && qd_follows_model_exactly(&state_events->hysteresis, crossing, now)) ||
        !qd_zero_crossing_has_modes(instance, crossing, state_events->hysteresis.leaves))
        return;
    crossing->grace = (float)(flight * sqrt(1 + depth / height));
    crossing->range = (qd_range){crossing->range.low - depth, crossing->range.high + depth};
    qd_zero_crossing_look_ahead(instance, crossing, now);
}

static void await_rest(qd_instance *instance, qd_zero_crossing *crossing, double now) {
    double deadline = crossing->crossings.last + crossing->grace;
    if (now < deadline) {
        if (crossing->forecast.time > deadline)
            crossing->forecast = (qd_forecast){.time = deadline};
        return;
    }
    double sinking = qd_zero_crossing_value(instance, crossing, now + crossing->grace) -
                     qd_zero_crossing_value(instance, crossing, now);
    /* It has not come to rest if it goes on at a hundredth of its last impact. */
    if ((isinf(crossing->range.high) ? sinking : -sinking) >
        0.01 * crossing->crossings.impact * crossing->grace)
        qd_instance_stop_zeno(instance, now, crossing->node);
    crossing->grace = 0;
}

void qd_follow_rebounds(qd_state_events *state_events, qd_zero_crossing *crossing, double speed,
                        double now) {
    if (crossing->crossings.has_rebounded) {
        if (crossing->grace == 0 && crossing->forecast.direction)
            plan_landing(state_events, crossing, now);
    } else if (crossing->grace > 0) {
        await_rest(state_events->instance, crossing, now);
    } else if (qd_crossings_converge(&crossing->crossings)) {
        check_rebound(state_events, crossing, speed, now);
    }
}
