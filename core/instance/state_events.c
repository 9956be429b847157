#include "instance/state_events.h"

#include "instance/affine_forms.h"
#include "instance/dependents.h"
#include "instance/rebounds.h"
#include "instance/sliding.h"
#include "instance/state_events_state.h"
#include "instance/time_events.h"
#include "math/polynomial.h"

#include <assert.h>
#include <math.h>

enum {
    MAX_POSTPONEMENTS = 4,      /* by 15 units in the last place, within QD_COMPUTED_TIME_ERROR */
    ERRORS_APART = 8,           /* two crossings, so that they are surely not simultaneous */
    MOST_SAMPLED_LEAVES = 1000, /* beneath a sum; for more, following its tube costs less */
};

/* How far z has come past the edge that it is to cross. */
static double overshoot_of(qd_instance *instance, const qd_zero_crossing *crossing, double t) {
    double z = qd_zero_crossing_value(instance, crossing, t);
    return crossing->forecast.direction > 0 ? z - crossing->range.high : crossing->range.low - z;
}

/* A crossing waits the few ulps that z may need to be on its new side in floating point too, so
 * that `if x > 0 then sqrt(x)` is safe. */
static double time_past_edge(qd_instance *instance, const qd_zero_crossing *crossing, double time) {
    for (int i = 0; i < MAX_POSTPONEMENTS && time != crossing->crossings.last &&
                    overshoot_of(instance, crossing, time) < 0;
         i++)
        time += time * DBL_EPSILON * (1 << i);
    return time;
}

/* The round-off in the time of a crossing: that of the time itself, that which each reset has
 * added, and that of z over its slope. */
static double time_error(const qd_zero_crossing *crossing) {
    double time = crossing->forecast.time;
    double of_resets = qd_min(2 * DBL_EPSILON * crossing->resets, QD_ACCUMULATED_TIME_ERROR);
    /* Evaluating z takes a few roundings of its terms. */
    double of_z = 4 * DBL_EPSILON * (1 + crossing->resets) * fabs(crossing->offset) /
                  (crossing->speed + DBL_MIN);
    return time * (QD_COMPUTED_TIME_ERROR + of_resets) + qd_min(of_z, time * QD_LARGEST_TIME_ERROR);
}

static double time_of_event(const qd_state_events *state_events, const qd_zero_crossing *crossing) {
    return crossing->forecast.is_at_time_event ? crossing->forecast.time : state_events->event_time;
}

static void join_event(qd_state_events *state_events, qd_zero_crossing *crossing, double error,
                       double now) {
    assert(crossing->forecast.direction != 0 && !crossing->forecast.is_waiting);
    qd_instance *instance = state_events->instance;
    double due = time_past_edge(instance, crossing, qd_max(crossing->forecast.time, now));
    double known = qd_instance_next_time_event(instance);
    bool is_known =
        known <= due + error && known > now &&
        (known >= due || !qd_selects_partial_function(
                             instance->iteration, instance->system->nodes[crossing->node].target));
    crossing->forecast.is_at_time_event = is_known;
    if (is_known)
        crossing->forecast.time = known;
    else
        state_events->event_time = qd_max(due, state_events->event_time);
    crossing->forecast.is_waiting = true;
}

static void schedule(qd_state_events *state_events, uint32_t member, double now) {
    qd_zero_crossing *crossing = &state_events->members[member];
    double due = crossing->forecast.time;
    if (crossing->forecast.direction && !crossing->forecast.is_alone &&
        !crossing->forecast.is_waiting) {
        double error = time_error(crossing);
        due -= error;
        if (due <= now)
            join_event(state_events, crossing, error, now);
    }
    qd_schedule(&state_events->population, member,
                crossing->forecast.is_waiting ? time_of_event(state_events, crossing) : due);
}

static double value_after_crossing(const qd_instance *instance, const qd_zero_crossing *crossing) {
    return instance->frame.values[instance->system->nodes[crossing->node].target] +
           crossing->forecast.direction;
}

static bool is_idle_crossing(const qd_instance *instance, const qd_zero_crossing *crossing) {
    return qd_iteration_ignores(instance->iteration, instance->system->nodes[crossing->node].target,
                                value_after_crossing(instance, crossing));
}

static void check_neighbours(const qd_state_events *state_events, const qd_zero_crossing *surface,
                             double now) {
    qd_instance *instance = state_events->instance;
    qd_closure closure = qd_closure_of(&instance->evaluator, surface->node);
    if (closure.leaf_count == 0)
        return;
    qd_slot leaf = closure.leaves[0];
    QD_EACH (other, &state_events->by_leaf, leaf)
        qd_check_coincidence(instance, &state_events->members[*other], now);
}

static bool is_costly(const qd_instance *instance, uint32_t node) {
    return qd_shape_of(instance->system, node)->calls_out ||
           instance->program->kernels[instance->system->nodes[node].shape].predict;
}

/* A library's model has hundreds of bounds and assertions, and each would expand the nonlinear
 * loops and the calls beneath it anew. Such a one is only evaluated at the end of each span, for as
 * long as it holds there. Returns whether it does. */
static bool is_sampled(qd_instance *instance, qd_zero_crossing *crossing, double now) {
    if (!crossing->is_asserted || crossing->kind != QD_WATCH_CURVED || crossing->is_in_hysteresis ||
        crossing->crossings.rebounds > 0 ||
        (qd_facts_of(instance->system, crossing->node).reads_aggregate &&
         instance->system->leaves_end > MOST_SAMPLED_LEAVES))
        return false;
    qd_closure closure = qd_closure_of(&instance->evaluator, crossing->node);
    bool costs = is_costly(instance, crossing->node);
    for (uint32_t i = 0; i < closure.node_count && !costs; i++)
        costs = is_costly(instance, closure.nodes[i]);
    double end = qd_min(now + instance->frame.longest_sampled_span, instance->duration);
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        end = qd_min(end, instance->expiries[closure.leaves[i]]);
    if (!costs || !(end > now))
        return false;
    double z = qd_zero_crossing_evaluate(instance, crossing, end);
    if (!(z > crossing->range.low && z < crossing->range.high))
        return false;
    crossing->has_been_inside = true;
    crossing->forecast = (qd_forecast){.time = end < instance->duration ? end : INFINITY};
    return true;
}

static void plan(qd_state_events *state_events, uint32_t member, double now) {
    qd_zero_crossing *crossing = &state_events->members[member];
    if (crossing->is_screened) {
        qd_schedule(&state_events->population, member, INFINITY);
        return;
    }
    if (qd_is_sliding(state_events->instance, crossing)) {
        if (crossing->crossings.last == now)
            check_neighbours(state_events, crossing, now);
        crossing->forecast = (qd_forecast){.time = INFINITY};
        crossing->is_calm = false;
        qd_schedule(&state_events->population, member, INFINITY);
        return;
    }
    crossing->is_released = false;
    bool was_idle = crossing->forecast.time == INFINITY;
    bool is_imminent = state_events->population.causes[member] & QD_IMMINENT;
    /* Not as it comes due: a root that has just been judged may seem to lie ahead, by round-off. */
    if (crossing->is_in_hysteresis && state_events->population.causes[member] != QD_IMMINENT)
        qd_hysteresis_review(state_events->instance, crossing, now);
    double speed = is_sampled(state_events->instance, crossing, now) ||
                           (state_events->tallies &&
                            qd_tally_forecasts(state_events->tallies, member, crossing))
                       ? -1
                       : qd_zero_crossing_look_ahead(state_events->instance, crossing, now);
    if (crossing->crossings.rebounds > 0)
        qd_follow_rebounds(state_events, crossing, speed, now);
    crossing->is_calm = crossing->kind == QD_WATCH_LEVEL && crossing->forecast.time == INFINITY &&
                        crossing->has_been_inside && crossing->crossings.rebounds == 0 &&
                        !crossing->is_in_hysteresis;
    crossing->forecast.is_alone =
        crossing->forecast.direction && is_idle_crossing(state_events->instance, crossing);
    if (!was_idle || crossing->forecast.time < INFINITY || is_imminent)
        schedule(state_events, member, now);
}

/* Crossings may crowd merely because of errors within the tolerances. Before that counts as
 * chatter, the states involved start afresh from their true values, then with finer quanta, and a
 * supervisor may try other methods. */
static void resist_crowding(qd_state_events *state_events, const qd_zero_crossing *crossing) {
    qd_instance *instance = state_events->instance;
    unsigned crowded = crossing->crossings.crowded;
    if (crowded == 0 && state_events->crowded == crossing) {
        qd_instance_refine(instance, false);
        state_events->crowded = NULL;
    }
    if (crowded < CROWDED_TO_RESTART)
        return;
    qd_closure closure = qd_closure_of(&instance->evaluator, crossing->node);
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        qd_iteration_submit_restart(instance->iteration, closure.leaves[i]);
    /* With positive feedback, as in a Schmitt trigger, the settings on both sides of an edge may
     * end there. The solution then jumps to the far limit. */
    if (qd_shape_of(instance->system, crossing->node)->is_mixed)
        qd_iteration_submit_trial(instance->iteration, crossing->node);
    if (crowded % CROWDED_TO_REFINE == 0) {
        qd_instance_refine(instance, true);
        state_events->crowded = crossing;
    }
}

static void note_earliness(qd_state_events *state_events, double earliness, double now) {
    if (state_events->last_crossing != now)
        state_events->earliness = 0;
    state_events->last_crossing = now;
    if (earliness > state_events->earliness)
        state_events->earliness = qd_min(earliness, QD_LARGEST_TIME_ERROR * now);
}

static void cross(qd_state_events *state_events, qd_zero_crossing *crossing, double resolution,
                  double now) {
    assert(crossing->forecast.direction != 0);
    qd_instance *instance = state_events->instance;
    qd_slot target = instance->system->nodes[crossing->node].target;
    double value = value_after_crossing(instance, crossing);
    if (crossing->is_surface && qd_begin_slide(instance, crossing, resolution, now)) {
        value = QD_SLIDING;
        crossing->crossings.rebounds = 0;
        crossing->crossings.has_just_flown = false;
    }
    crossing->grace = crossing->crossings.has_rebounded ? crossing->grace : 0;

    crossing->was_late = crossing->forecast.is_late;
    double overshoot = overshoot_of(instance, crossing, now);
    /* Opaque code may have jumped across, and that is no round-off. */
    bool may_have_jumped =
        crossing->was_late && qd_facts_of(instance->system, crossing->node).form == QD_OPAQUE;
    crossing->residual = may_have_jumped ? 0 : QD_RESIDUAL_MARGIN * fabs(overshoot);
    if (overshoot < 0)
        note_earliness(state_events, -overshoot / crossing->speed, now);
    /* What would else pile up may go on swinging within the hysteresis. So that counts as crowding,
     * which suspends it. */
    bool is_held = crossing->is_in_hysteresis || crossing->was_held;
    crossing->was_held = crossing->is_in_hysteresis;
    if (qd_crossings_chatter(&crossing->crossings, now, crossing->speed,
                             is_held ? INFINITY : resolution, qd_instance_refinement(instance),
                             is_held ? INFINITY : instance->duration - now))
        qd_instance_stop_zeno(instance, now, crossing->node);
    else
        qd_iteration_submit(instance->iteration, target, value);
    crossing->range =
        qd_condition_range(qd_shape_of(instance->system, crossing->node)->role, value);
    crossing->forecast = (qd_forecast){.time = INFINITY};
    crossing->has_been_inside = crossing->is_in_hysteresis = false;
}

/* A rebound that a jump of the states causes is the model's own doing, however small it is, and so
 * is the end of its flight. */
static bool is_bounce(const qd_state_events *state_events, const qd_zero_crossing *crossing,
                      double now) {
    if (crossing->crossings.has_rebounded && crossing->crossings.bounces)
        return true;
    return crossing->crossings.has_crossed && now - crossing->crossings.last <= qd_time_blur(now) &&
           now - state_events->last_reset <= qd_time_blur(now);
}

/* An assertion lets a simultaneous event act first: `assert(h >= 0)` holds for a tank whose outflow
 * stops at h = 0. */
static bool keeps_value(qd_state_events *state_events, qd_zero_crossing *crossing,
                        double resolution, double now) {
    const qd_instance *instance = state_events->instance;
    if (crossing->is_asserted && !crossing->is_in_hysteresis) {
        qd_hysteresis_widen(instance, crossing,
                            qd_max(ERRORS_APART * crossing->speed * time_error(crossing), DBL_MIN));
        return true;
    }
    return crossing->crossings.crowded < CROWDED_TO_RESTART &&
           !is_bounce(state_events, crossing, now) &&
           qd_hysteresis_holds(&state_events->hysteresis, crossing, resolution, now);
}

static void send_crossings(qd_population *population, const uint32_t *members, uint32_t count,
                           double now) {
    qd_state_events *state_events = (qd_state_events *)population;

    for (uint32_t i = 0; i < count; i++) {
        qd_zero_crossing *crossing = &state_events->members[members[i]];
        if (crossing->forecast.is_alone
                ? crossing->forecast.direction == 0
                : !crossing->forecast.is_waiting || time_of_event(state_events, crossing) > now)
            continue;
        double resolution = qd_zero_crossing_resolution(state_events->instance, crossing, now);
        if (keeps_value(state_events, crossing, resolution, now))
            continue;
        cross(state_events, crossing, resolution, now);
        if (crossing->crossings.has_rebounded)
            crossing->crossings.bounces = now - state_events->last_reset <= qd_time_blur(now);
        resist_crowding(state_events, crossing);
    }
}

static void plan_all(qd_population *population, const uint32_t *members, uint32_t count,
                     double now) {
    qd_state_events *state_events = (qd_state_events *)population;
    for (uint32_t i = 0; i < count && !population->coordinator->halted; i++) {
        uint32_t member = members[i];
        if (population->causes[member] == QD_IMMINENT &&
            state_events->members[member].forecast.direction)
            schedule(state_events, member, now);
        else
            plan(state_events, member, now);
    }
}

/* Whether a level that expects nothing plainly has nothing to expect of its leaf's new segment
 * either. Most news is of that kind, and needs no transition. */
QD_INLINE bool stays_calm(qd_instance *instance, qd_zero_crossing *crossing, qd_slot leaf) {
    const qd_taylor *segment = &instance->segments[leaf];
    if (!crossing->is_calm)
        return crossing->is_screened;
    double span = qd_max(
        qd_watched_span(segment->origin, qd_min(instance->expiries[leaf], instance->duration)), 0);
    double gain = fabs(crossing->gain), margin = gain * segment->remainder;
    double room =
        -qd_distance_outside(crossing->range, crossing->gain * segment->c[0] + crossing->offset);
    double left =
        room - gain * span * qd_polynomial_bound(segment->c + 1, QD_TAYLOR_DEGREE - 1, span);
    crossing->scale = qd_max(room, crossing->scale);
    if (left > margin)
        return true;
    if (!(left > 0 && room <= margin))
        return false;
    instance->audiences[leaf] |= QD_WATCHED_CLOSELY;
    return true;
}

void qd_state_events_alert(qd_state_events *state_events, qd_slot leaf) {
    state_events->instance->audiences[leaf] &= (uint8_t)~QD_WATCHED_CLOSELY;
    QD_EACH (member, &state_events->by_leaf, leaf)
        if (!stays_calm(state_events->instance, &state_events->members[*member], leaf))
            qd_activate(&state_events->population, *member);
    if (state_events->tallies)
        qd_tubes_note(qd_tallies_tubes(state_events->tallies), leaf);
}

void qd_state_events_prefetch(const qd_state_events *state_events, qd_slot leaf) {
    QD_EACH (member, &state_events->by_leaf, leaf)
        __builtin_prefetch(&state_events->members[*member]);
}

qd_crossing_screen *qd_state_events_screen(qd_state_events *state_events) {
    if (!state_events->screen)
        state_events->screen =
            qd_crossing_screen_make(state_events->instance, state_events->members);
    return state_events->screen;
}

static bool is_beneath_tube(const qd_state_events *state_events, qd_slot leaf) {
    return state_events->tallies && qd_tubes_follow(qd_tallies_tubes(state_events->tallies), leaf);
}

bool qd_state_events_may_screen(const qd_state_events *state_events, qd_slot leaf) {
    QD_EACH (member, &state_events->by_leaf, leaf)
        if (!qd_may_be_screened(state_events->instance, state_events->members[*member].node))
            return false;
    return !is_beneath_tube(state_events, leaf);
}

bool qd_state_events_compare(const qd_state_events *state_events, qd_slot leaf) {
    QD_EACH (member, &state_events->by_leaf, leaf)
        if (state_events->members[*member].kind != QD_WATCH_LEVEL)
            return true;
    return is_beneath_tube(state_events, leaf);
}

void qd_state_events_note_event(qd_state_events *state_events, double now, bool resets,
                                bool switches) {
    state_events->last_reset = resets ? now : state_events->last_reset;
    state_events->last_switch = switches ? now : state_events->last_switch;
}

static void watch_leaves(qd_state_events *state_events) {
    qd_instance *instance = state_events->instance;
    state_events->by_leaf = instance->system->graph->crossing_readers;
    for (qd_slot leaf = 0; leaf < instance->system->leaves_end; leaf++)
        if (qd_row_length(&state_events->by_leaf, leaf) > 0)
            instance->audiences[leaf] |= QD_WATCHED;
}

static void make_affine_forms(qd_state_events *state_events, uint32_t count) {
    qd_instance *instance = state_events->instance;
    for (qd_zero_crossing *it = state_events->members; it < state_events->members + count; it++) {
        it->has_form = it->kind == QD_WATCH_AFFINE && qd_has_affine_form(instance, it->node);
        if (it->has_form)
            it->form = state_events->form_count++;
    }
    instance->affine_forms = QD_NEW(&instance->arena, qd_affine_form, state_events->form_count);
}

static void prefetch(qd_population *population, const uint32_t *members, uint32_t count,
                     double now) {
    (void)now;
    const qd_state_events *state_events = (const qd_state_events *)population;
    for (uint32_t i = 0; i < count; i++)
        __builtin_prefetch(&state_events->members[members[i]].node);
    for (uint32_t i = 0; i < count; i++) {
        const qd_zero_crossing *crossing = &state_events->members[members[i]];
        __builtin_prefetch(&state_events->instance->system->nodes[crossing->node]);
        if (crossing->kind == QD_WATCH_LEVEL)
            __builtin_prefetch(&state_events->instance->segments[crossing->leaf]);
    }
}

static void archive_state(qd_population *population, qd_archive *archive) {
    qd_state_events *state_events = (qd_state_events *)population;
    ptrdiff_t crowded = state_events->crowded ? state_events->crowded - state_events->members : -1;
    QD_ARCHIVE(archive, crowded);
    state_events->crowded = crowded < 0 ? NULL : &state_events->members[crowded];
    QD_ARCHIVE_SAVED(archive, state_events);
    QD_ARCHIVE_ITEMS(archive, state_events->members, population->size);
    QD_ARCHIVE_ITEMS(archive, state_events->instance->affine_forms, state_events->form_count);
    if (state_events->tallies)
        qd_tallies_archive(state_events->tallies, archive);
}

static void prolong(qd_population *population, double now) {
    qd_state_events *state_events = (qd_state_events *)population;
    if (state_events->tallies)
        qd_tubes_prolong(qd_tallies_tubes(state_events->tallies));
    for (uint32_t member = 0; member < population->size; member++)
        if (!state_events->members[member].forecast.direction)
            qd_schedule(population, member, now);
}

static void describe(const qd_population *population, uint32_t member, char *name,
                     size_t capacity) {
    const qd_state_events *state_events = (const qd_state_events *)population;
    qd_instance_describe_node(state_events->instance, state_events->members[member].node, name,
                              capacity);
}

qd_status qd_state_events_start(qd_instance *instance) {
    assert(instance->iteration && instance->time_conditions);
    static const qd_population_type type = {.stage = QD_ZERO_CROSSING_STAGE,
                                            .output = send_crossings,
                                            .transition = plan_all,
                                            .describe = describe,
                                            .archive = archive_state,
                                            .prolong = prolong,
                                            .prefetch = prefetch};
    const qd_system *system = instance->system;
    uint32_t count = system->graph->crossing_count;
    qd_state_events *state_events = instance->state_events =
        QD_NEW(&instance->arena, qd_state_events, 1);
    qd_zero_crossing *members = QD_NEW(&instance->arena, qd_zero_crossing, count);
    QD_TRY(qd_instance_check_memory(instance));

    for (uint32_t member = 0; member < count; member++) {
        uint32_t node = system->graph->crossings[member];
        instance->member_of[node - system->first_action] = member;
        members[member] = qd_zero_crossing_make(instance, node);
    }
    *state_events = (qd_state_events){
        .instance = instance, .members = members, .last_reset = -1, .last_switch = -1};
    watch_leaves(state_events);
    make_affine_forms(state_events, count);
    if (count > 0)
        qd_hysteresis_init(&state_events->hysteresis, instance);
    state_events->tallies = qd_tallies_make(instance, &state_events->population);
    QD_TRY(qd_instance_populate(instance, &state_events->population, &type, count));
    for (uint32_t member = 0; member < count; member++)
        qd_schedule(&state_events->population, member, instance->coordinator->now);
    return QD_OK;
}
