#include "hybrid/watchers.h"

#include "hybrid/crossing.h"
#include "hybrid/logic.h"
#include "hybrid/zeno.h"
#include "math/polynomial.h"

#include <math.h>
#include <stdio.h>

enum {
    MAX_POSTPONEMENTS = 4,
    SPAN_GROWTH = 4
};

typedef enum watch_kind {
    ALARM,  /* affine in time alone */
    AFFINE, /* its path is exact */
    CURVED, /* its path is an enclosure, and is renewed before that can hide a crossing */
} watch_kind;

typedef struct watcher {
    double due;
    double residual; /* |z| at the last crossing: a z this small has not moved */
    float speed;     /* |dz/dt| at the coming crossing */
    float gain;      /* of an AFFINE one: its slopes' magnitudes, added up; negative if unknown */
    float span;      /* of a CURVED one: what its next path should try to cover */
    float scale;     /* of a CURVED one: the largest |z| seen */
    uint32_t node;
    int8_t direction; /* of the crossing that is due; 0 if only the path runs out then */
    uint8_t kind, postponements;
    bool has_been_inside; /* clear of the edge by which it entered */
    qd_crossings crossings;
} watcher;

struct qd_watchers {
    qd_population population;
    qd_plant *plant;
    watcher *members;
    uint32_t *member_of; /* by action */
    qd_rows by_leaf;
    qd_rows alarms; /* one row */
    double *slopes;
    double next_alarm, last_bend;
};

/* What the leaves of a condition promise. */
typedef struct outlook {
    double span;   /* before one of their paths runs out */
    double spread; /* the widest of theirs */
} outlook;

static qd_range range_of(const qd_plant *plant, uint32_t node) {
    return qd_condition_range(qd_shape_of(plant->system, node)->role,
                              plant->frame.values[plant->system->nodes[node].target]);
}

static double gain_of(qd_watchers *watchers, const watcher *w, double now) {
    qd_plant *plant = watchers->plant;
    qd_closure closure = qd_closure_of(&plant->evaluator, w->node);
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        plant->frame.values[closure.leaves[i]] = qd_path_at(&plant->paths[closure.leaves[i]], now);
    qd_evaluate_gradient(&plant->evaluator, &plant->frame, w->node, now, watchers->slopes);
    double gain = 0;
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        gain += fabs(watchers->slopes[i]);
    return gain;
}

/* The finest difference in z that the tolerances resolve. */
static double resolution_of(qd_watchers *watchers, const watcher *w, double now) {
    qd_plant *plant = watchers->plant;
    if (w->kind == ALARM)
        return 0;
    double gain = w->kind == AFFINE && w->gain >= 0 ? w->gain : gain_of(watchers, w, now);
    qd_closure closure = qd_closure_of(&plant->evaluator, w->node);
    double quantum = 0;
    for (uint32_t i = 0; i < closure.leaf_count; i++) {
        qd_slot leaf = closure.leaves[i];
        quantum = qd_max(quantum, qd_plant_quantum(plant, leaf, plant->paths[leaf].c[0]));
    }
    return gain * quantum;
}

static void stop_at_zeno_point(qd_plant *plant, const watcher *w, double now) {
    qd_plant_stop(plant, now, w->node,
                  "events pile up without end (Zeno behaviour or chattering): %s keeps changing, "
                  "closer together than can be resolved. Give the model a mode for resting or "
                  "sliding there, or some hysteresis",
                  qd_plant_node_name(plant, w->node).text);
}

/* Expands z over `span`. Returns false, having stopped the run, if it has no value. */
static bool expand(qd_plant *plant, const watcher *w, double t, double span, qd_path *z) {
    *z = (qd_path){0};
    qd_expand(&plant->evaluator, &plant->frame, plant->paths, QD_EXACT, w->node, t, span, z);
    if (!isnan(z->c[0]))
        return true;
    qd_plant_stop(plant, plant->coordinator->now, w->node,
                  "%s is not a number; check its arguments' domains",
                  qd_plant_node_name(plant, w->node).text);
    return false;
}

static void set_due(qd_watchers *watchers, watcher *w, double due, int direction) {
    w->direction = (int8_t)direction;
    if (due != w->due)
        qd_schedule(&watchers->population, (uint32_t)(w - watchers->members), due);
    w->due = due;
}

static void expect_exit(qd_watchers *watchers, watcher *w, const qd_path *z, qd_exit exit) {
    if (exit.direction) {
        qd_path there = *z;
        qd_path_advance(&there, QD_PATH_DEGREE, z->origin + exit.after);
        w->speed = (float)fabs(there.c[1]);
    }
    set_due(watchers, w, z->origin + exit.after, exit.direction);
}

/* Solved from the start of the run, so that `time > 0.3` changes at 0.3 to the last bit. */
static void plan_alarm(qd_watchers *watchers, watcher *w, double now) {
    qd_plant *plant = watchers->plant;
    qd_path z;
    if (!expand(plant, w, 0, plant->duration, &z))
        return;
    qd_range range = range_of(plant, w->node);
    double edge = z.c[1] > 0 ? range.high : range.low;
    double due = z.c[1] != 0 && isfinite(edge) ? qd_max((edge - z.c[0]) / z.c[1], now) : INFINITY;
    set_due(watchers, w, due <= plant->duration ? due : INFINITY, z.c[1] > 0 ? 1 : -1);
    watchers->next_alarm = qd_min(watchers->next_alarm, w->due);
}

static outlook look_out(const qd_plant *plant, const qd_closure *closure, double now) {
    double end = plant->duration, spread = 0;
    for (uint32_t i = 0; i < closure->leaf_count; i++) {
        end = qd_min(end, plant->expiries[closure->leaves[i]]);
        spread = qd_max(spread, plant->paths[closure->leaves[i]].spread);
    }
    return (outlook){qd_max(end - now, DBL_MIN), spread};
}

/* A z that is already outside has got there by round-off or by a jump without an event. */
static bool has_slipped_out(qd_watchers *watchers, watcher *w, const qd_path *z, qd_range range) {
    bool is_inside = z->c[0] >= range.low && z->c[0] <= range.high;
    bool is_clear = z->origin - w->crossings.last > 1e4 * qd_time_blur(z->origin);
    if (is_inside || !w->has_been_inside) {
        w->has_been_inside |= is_inside && is_clear;
        return false;
    }
    expect_exit(watchers, w, z, (qd_exit){0, z->c[0] < range.low ? -1 : 1});
    return true;
}

static void check_rebound(qd_watchers *watchers, const watcher *w, const qd_path *z, double now) {
    bool moves = z->c[1] != 0 || z->c[2] != 0;
    if (w->crossings.last == now && !w->crossings.has_rebounded && watchers->last_bend != now &&
        moves && w->due > now + qd_time_blur(now) &&
        qd_crossings_sink(&w->crossings, now, fabs(z->c[1]), resolution_of(watchers, w, now)))
        stop_at_zeno_point(watchers->plant, w, now);
}

/* Far from its edge, a condition need not hear of changes that stay within its leaves' spread. */
static bool plan_affine(qd_watchers *watchers, watcher *w, outlook ahead, double now) {
    qd_plant *plant = watchers->plant;
    qd_path z;
    if (!expand(plant, w, now, ahead.span, &z))
        return false;
    qd_range range = range_of(plant, w->node);
    if (has_slipped_out(watchers, w, &z, range))
        return true;
    double clearance = qd_clearance(&z, plant->request.path_degree, range, ahead.span);
    if (clearance > 0) {
        if (w->gain < 0)
            w->gain = (float)gain_of(watchers, w, now);
        set_due(watchers, w, INFINITY, 0);
        return !(clearance > w->gain * ahead.spread);
    }
    expect_exit(watchers, w, &z, qd_first_exit(&z, plant->request.path_degree, range, ahead.span));
    check_rebound(watchers, w, &z, now);
    return true;
}

/* How long the enclosure of z is certain to stay inside the range. From the edge itself nothing is
 * certain; there the polynomial must outweigh the spread. */
static double certain_span(const qd_path *z, int degree, qd_range range, double span) {
    qd_range inner = {range.low + z->spread, range.high - z->spread};
    if (z->c[0] > inner.low && z->c[0] < inner.high)
        return qd_min(qd_first_exit(z, degree, inner, span).after, span);
    double end = qd_polynomial_at(z->c, degree, span);
    bool leaves_edge = qd_min(end - range.low, range.high - end) > 16 * z->spread;
    return leaves_edge && qd_first_exit(z, degree, range, span).direction == 0 ? span : 0;
}

/* Tries to plan from a path over `span`. Near a crossing the spans shrink, and the spread with
 * them, until the polynomial is the function to round-off. */
static bool try_span(qd_watchers *watchers, watcher *w, const qd_path *z, double span) {
    qd_plant *plant = watchers->plant;
    int degree = plant->request.path_degree;
    double now = z->origin, shortest = qd_shortest_span(plant, now);
    qd_range range = range_of(plant, w->node);
    w->scale = (float)qd_max(qd_min(fabs(z->c[0]), FLT_MAX), w->scale);
    double noise = DBL_EPSILON * (qd_max(w->scale, plant->atol) + now * fabs(z->c[1]));
    if (z->spread <= noise || span <= shortest) {
        qd_exit exit = qd_first_exit(z, degree, range, span);
        expect_exit(watchers, w, z, exit.direction ? exit : (qd_exit){span, 0});
        check_rebound(watchers, w, z, now);
        w->span = (float)(SPAN_GROWTH * span);
        return true;
    }
    double certain = z->spread < INFINITY ? certain_span(z, degree, range, span) : 0;
    if (certain < span / SPAN_GROWTH / SPAN_GROWTH)
        return false;
    double rest = qd_min(qd_first_exit(z, degree, range, span).after, span) - certain;
    w->span = (float)(SPAN_GROWTH * (rest > 0 ? rest : span));
    set_due(watchers, w, now + qd_max(certain, shortest), 0);
    return true;
}

static void plan_curved(qd_watchers *watchers, watcher *w, outlook ahead, double now) {
    qd_plant *plant = watchers->plant;
    double shortest = qd_shortest_span(plant, now);
    double span = qd_max(qd_min(w->span, ahead.span), shortest);
    qd_path z;
    while (expand(plant, w, now, span, &z) &&
           !has_slipped_out(watchers, w, &z, range_of(plant, w->node)) &&
           !try_span(watchers, w, &z, span))
        span = qd_max(span / SPAN_GROWTH, shortest);
    /* A leaf's next path renews this one anyway. */
    if (w->direction == 0 && w->due >= now + ahead.span)
        set_due(watchers, w, INFINITY, 0);
}

static void plan(qd_watchers *watchers, watcher *w, double now) {
    qd_plant *plant = watchers->plant;
    if (w->kind == ALARM) {
        plan_alarm(watchers, w, now);
        return;
    }
    qd_closure closure = qd_closure_of(&plant->evaluator, w->node);
    outlook ahead = look_out(plant, &closure, now);
    if (w->kind == CURVED)
        plan_curved(watchers, w, ahead, now);
    else if (!plan_affine(watchers, w, ahead, now))
        return;
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        plant->audiences[closure.leaves[i]] |= QD_WATCHED_CLOSELY;
}

/* An event waits the few ulps that z may need to be on its new side in floating point too, so that
 * `if x > 0 then sqrt(x)` is safe. */
static bool postpone(watcher *w, double z, qd_range range) {
    bool is_short = w->direction > 0 ? z < range.high : z > range.low;
    bool waits = w->kind != ALARM && is_short && w->postponements < MAX_POSTPONEMENTS;
    w->postponements = waits ? w->postponements + 1 : 0;
    return waits;
}

static void cross(qd_watchers *watchers, watcher *w, double now) {
    qd_plant *plant = watchers->plant;
    qd_closure closure = qd_closure_of(&plant->evaluator, w->node);
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        plant->frame.values[closure.leaves[i]] = qd_path_at(&plant->paths[closure.leaves[i]], now);
    double z = qd_evaluate(&plant->evaluator, &plant->frame, w->node, now);
    qd_range range = range_of(plant, w->node);
    bool has_just_crossed = w->crossings.has_crossed && w->crossings.last == now;
    if (!has_just_crossed && postpone(w, z, range))
        return;

    qd_slot target = plant->system->nodes[w->node].target;
    w->residual = fabs(z - (w->direction > 0 ? range.high : range.low));
    w->has_been_inside = false;
    if (qd_crossings_chatter(&w->crossings, now, w->speed, resolution_of(watchers, w, now)))
        stop_at_zeno_point(plant, w, now);
    else
        qd_logic_submit(plant->logic, target, plant->frame.values[target] + w->direction);
}

static void send_crossings(qd_population *population, const uint32_t *members, uint32_t count,
                           double now) {
    qd_watchers *watchers = (qd_watchers *)population;
    for (uint32_t i = 0; i < count; i++) {
        watcher *w = &watchers->members[members[i]];
        w->due = INFINITY;
        if (w->direction)
            cross(watchers, w, now);
    }
}

static void replan(qd_population *population, const uint32_t *members, uint32_t count, double now) {
    qd_watchers *watchers = (qd_watchers *)population;
    for (uint32_t i = 0; i < count && !population->coordinator->halted; i++) {
        watcher *w = &watchers->members[members[i]];
        if (w->postponements > 0 && population->causes[members[i]] == QD_IMMINENT)
            set_due(watchers, w,
                    now + ldexp(qd_max(now * DBL_EPSILON, DBL_MIN), w->postponements - 1),
                    w->direction);
        else
            plan(watchers, w, now);
    }
}

void qd_watchers_alert(qd_watchers *watchers, qd_slot leaf) {
    watchers->plant->audiences[leaf] &= (uint8_t)~QD_WATCHED_CLOSELY;
    QD_EACH (member, &watchers->by_leaf, leaf)
        qd_activate(&watchers->population, *member);
}

double qd_watchers_judge(qd_watchers *watchers, uint32_t node, double now, double z) {
    const qd_plant *plant = watchers->plant;
    uint32_t member = watchers->member_of[node - plant->system->first_action];
    watcher *w = &watchers->members[member];
    qd_activate(&watchers->population, member);
    w->gain = -1;
    w->has_been_inside = false;
    w->span = FLT_MAX;

    qd_range range = range_of(plant, node);
    bool is_fresh = w->crossings.has_crossed &&
                    now - w->crossings.last <= qd_time_blur(fabs(plant->frame.start) + now);
    if (is_fresh && z >= range.low - w->residual && z <= range.high + w->residual)
        return plant->frame.values[plant->system->nodes[node].target];
    return qd_condition_value(qd_shape_of(plant->system, node)->role, z);
}

void qd_watchers_note_bend(qd_watchers *watchers, double now) {
    watchers->last_bend = now;
}

double qd_watchers_next_alarm(qd_watchers *watchers) {
    double now = watchers->population.coordinator->now;
    if (watchers->next_alarm > now)
        return watchers->next_alarm;
    watchers->next_alarm = INFINITY;
    QD_EACH (member, &watchers->alarms, 0) {
        watcher *w = &watchers->members[*member];
        if (watchers->population.causes[*member])
            plan_alarm(watchers, w, now);
        if (w->due > now)
            watchers->next_alarm = qd_min(watchers->next_alarm, w->due);
    }
    return watchers->next_alarm;
}

static watch_kind kind_of(qd_evaluator *evaluator, uint32_t node) {
    if (qd_form_of(evaluator, node) != QD_AFFINE)
        return CURVED;
    return qd_closure_of(evaluator, node).leaf_count > 0 ? AFFINE : ALARM;
}

static void index_members(qd_watchers *watchers, uint32_t count) {
    qd_plant *plant = watchers->plant;
    qd_arena *arena = &plant->arena;
    for (qd_rows_begin(&watchers->by_leaf, plant->system->leaves_end, arena);
         qd_rows_pass(&watchers->by_leaf, arena);) {
        for (uint32_t member = 0; member < count; member++) {
            qd_closure closure = qd_closure_of(&plant->evaluator, watchers->members[member].node);
            for (uint32_t i = 0; i < closure.leaf_count; i++) {
                qd_rows_add(&watchers->by_leaf, closure.leaves[i], member);
                plant->audiences[closure.leaves[i]] |= QD_WATCHED;
            }
        }
    }
    for (qd_rows_begin(&watchers->alarms, 1, arena); qd_rows_pass(&watchers->alarms, arena);)
        for (uint32_t member = 0; member < count; member++)
            if (watchers->members[member].kind == ALARM)
                qd_rows_add(&watchers->alarms, 0, member);
}

static void describe(const qd_population *population, uint32_t member, char *name,
                     size_t capacity) {
    const qd_watchers *watchers = (const qd_watchers *)population;
    uint32_t node = watchers->members[member].node;
    (void)snprintf(name, capacity, "%s (%s)", qd_plant_node_name(watchers->plant, node).text,
                   qd_place_of(watchers->plant->system, node));
}

qd_status qd_watchers_start(qd_plant *plant) {
    static const qd_population_type type = {.stage = QD_WATCHER_STAGE,
                                            .output = send_crossings,
                                            .transition = replan,
                                            .describe = describe};
    const qd_system *system = plant->system;
    uint32_t actions = system->node_count - system->first_action, count = 0;
    qd_watchers *watchers = plant->watchers = QD_NEW(&plant->arena, qd_watchers, 1);
    watcher *members = QD_NEW(&plant->arena, watcher, actions);
    uint32_t *member_of = QD_NEW(&plant->arena, uint32_t, actions);
    double *slopes = QD_NEW(&plant->arena, double, system->leaves_end);
    QD_TRY(qd_plant_check_memory(plant));

    for (uint32_t node = system->first_action; node < system->node_count; node++) {
        if (!qd_is_condition(qd_shape_of(system, node)->role))
            continue;
        member_of[node - system->first_action] = count;
        members[count++] = (watcher){
            .node = node, .kind = kind_of(&plant->evaluator, node), .gain = -1, .span = FLT_MAX};
    }
    *watchers = (qd_watchers){.plant = plant,
                              .members = members,
                              .member_of = member_of,
                              .slopes = slopes,
                              .last_bend = -1};
    index_members(watchers, count);
    QD_TRY(qd_plant_populate(plant, &watchers->population, &type, count));
    for (uint32_t member = 0; member < count; member++)
        qd_schedule(&watchers->population, member, 0);
    return QD_OK;
}
