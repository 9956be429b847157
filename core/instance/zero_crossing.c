#include "instance/zero_crossing.h"

#include "instance/affine_forms.h"
#include "instance/dependents.h"
#include "instance/domain.h"
#include "math/span_control.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum {
    LEAST_USE_OF_SPAN = 16, /* a segment must be certain for this share of its span */
    BLURS_TO_GET_CLEAR =
        10000, /* 1e-10 of the time: beyond what QD_ACCUMULATED_TIME_ERROR grants */
};

/* Of the time that is safe to sleep. A straight z would else wake the zero-crossing detector only
 * as it crosses, too late to join an event that comes earlier by round-off. */
#define WAKE_SHARE 0.999

static const qd_forecast no_forecast = {.time = INFINITY};

/* What the leaves of a condition promise. */
typedef struct outlook {
    double span;      /* before one of their segments runs out */
    double remainder; /* the widest of theirs */
} outlook;

qd_zero_crossing qd_zero_crossing_make(qd_instance *instance, uint32_t node) {
    qd_evaluator *evaluator = &instance->evaluator;
    double value = instance->frame.values[instance->system->nodes[node].target];
    qd_zero_crossing crossing = {
        .range = qd_condition_range(qd_shape_of(instance->system, node)->role, value),
        .kind = QD_WATCH_CURVED,
        .is_asserted =
            qd_is_only_asserted(instance->iteration, instance->system->nodes[node].target),
        .is_stale = true,
        .is_surface = qd_shape_of(instance->system, node)->is_surface,
        .node = node};
    qd_facts facts = qd_facts_of(instance->system, node);
    if (facts.form != QD_AFFINE) {
        crossing.first_span = FLT_MAX;
        return crossing;
    }
    crossing.kind = QD_WATCH_AFFINE;
    if (facts.reads_aggregate || facts.reads_relay)
        return crossing;
    qd_closure closure = qd_closure_of(evaluator, node);
    if (closure.leaf_count == 1) {
        crossing.leaf = closure.leaves[0];
        crossing.kind = facts.reads_time ? QD_WATCH_AFFINE : QD_WATCH_LEVEL;
    }
    return crossing;
}

QD_INLINE qd_closure load_leaves(qd_instance *instance, const qd_zero_crossing *crossing,
                                 double now) {
    qd_closure closure = qd_closure_of(&instance->evaluator, crossing->node);
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        instance->frame.values[closure.leaves[i]] =
            qd_taylor_at(&instance->segments[closure.leaves[i]], now);
    return closure;
}

double qd_zero_crossing_evaluate(qd_instance *instance, const qd_zero_crossing *crossing,
                                 double now) {
    qd_closure closure = load_leaves(instance, crossing, now);
    if (closure.node_count > 0)
        qd_evaluate_closure(&instance->evaluator, &instance->frame, &closure, now);
    return qd_evaluate_alone(&instance->evaluator, &instance->frame, crossing->node, now);
}

bool qd_zero_crossing_has_modes(qd_instance *instance, const qd_zero_crossing *crossing,
                                qd_slot *room) {
    qd_evaluator *evaluator = &instance->evaluator;
    qd_closure closure = qd_closure_of(evaluator, crossing->node);
    uint32_t count = closure.leaf_count;
    memcpy(room, closure.leaves, count * sizeof *room);
    for (uint32_t i = 0; i < count; i++) {
        if (room[i] >= instance->system->state_count)
            continue;
        if (qd_facts_of(evaluator->system, room[i]).reads_discrete)
            return true;
        /* Looking beneath a leaf spoils the closure. */
        for (uint32_t k = 0; k < (closure = qd_closure_of(evaluator, room[i])).leaf_count; k++)
            if (closure.leaves[k] < instance->system->state_count &&
                qd_facts_of(evaluator->system, closure.leaves[k]).reads_discrete)
                return true;
    }
    return false;
}

double qd_zero_crossing_measure(qd_instance *instance, qd_zero_crossing *crossing, double now) {
    const double *partials =
        qd_leaf_partials(&instance->evaluator, &instance->frame, crossing->node, now);
    qd_closure closure = qd_closure_of(&instance->evaluator, crossing->node);
    double gain = 0, size = 0, resolution = 0;
    for (uint32_t i = 0; i < closure.leaf_count; i++) {
        double slope = fabs(partials[i]), value = instance->frame.values[closure.leaves[i]];
        gain += slope;
        size += slope * fabs(value);
        resolution += slope * qd_instance_quantum(instance, closure.leaves[i], value);
    }
    if (crossing->has_form)
        qd_fit_affine_form(&instance->affine_forms[crossing->form], instance, crossing->node,
                           partials, now);
    crossing->gain = crossing->kind == QD_WATCH_AFFINE ? gain : 0;
    crossing->offset = isfinite(size) ? size : 0;
    return resolution;
}

double qd_zero_crossing_linearize(qd_instance *instance, qd_zero_crossing *crossing, double now) {
    load_leaves(instance, crossing, now);
    return qd_zero_crossing_measure(instance, crossing, now);
}

__attribute__((noinline)) static void refresh(qd_instance *instance, qd_zero_crossing *crossing,
                                              double now) {
    crossing->is_stale = false;
    crossing->span = 0;
    if (crossing->kind == QD_WATCH_AFFINE)
        qd_zero_crossing_linearize(instance, crossing, now);
    if (crossing->kind == QD_WATCH_LEVEL) {
        instance->frame.values[crossing->leaf] = 0;
        crossing->offset = qd_evaluate(&instance->evaluator, &instance->frame, crossing->node, now);
        crossing->gain =
            qd_leaf_partials(&instance->evaluator, &instance->frame, crossing->node, now)[0];
    }
}

/* Returns false, having stopped the run, if z has no value. */
QD_INLINE bool has_value(qd_instance *instance, const qd_zero_crossing *crossing,
                         const qd_taylor *z) {
    if (!isnan(z->c[0]))
        return true;
    qd_instance_stop_undefined(instance, instance->coordinator->now, crossing->node,
                               qd_instance_node_name(instance, crossing->node));
    return false;
}

static inline void enclose(void *context, uint32_t node, double t, double span, qd_taylor *z) {
    qd_instance *instance = context;
    *z = (qd_taylor){0};
    qd_expand(&instance->evaluator, &instance->frame, instance->segments, QD_EXACT, node, t, span,
              z);
}

QD_INLINE bool expand(qd_instance *instance, const qd_zero_crossing *crossing, double t,
                      double span, qd_taylor *z) {
    enclose(instance, crossing->node, t, span, z);
    if (!(z->c[0] + z->remainder < INFINITY))
        qd_expand_on_edge(instance, enclose, instance, crossing->node, t, span, z);
    return has_value(instance, crossing, z);
}

QD_INLINE bool expand_level(qd_instance *instance, const qd_zero_crossing *crossing, double now,
                            qd_taylor *z) {
    assert(crossing->kind == QD_WATCH_LEVEL && !crossing->is_stale);
    const qd_taylor *segment = &instance->segments[crossing->leaf];
    QD_UNROLL
    for (int k = 0; k < QD_TAYLOR_TERMS; k++)
        z->c[k] = crossing->gain * segment->c[k];
    if (segment->origin != now)
        qd_polynomial_shift(z->c, QD_TAYLOR_DEGREE, now - segment->origin, z->c);
    z->c[0] += crossing->offset;
    z->origin = now;
    return has_value(instance, crossing, z);
}

QD_INLINE void forecast_exit(qd_zero_crossing *crossing, const qd_taylor *z, qd_exit exit) {
    double slope = 0;
    for (int k = QD_TAYLOR_DEGREE; k > 0 && exit.direction; k--)
        slope = slope * exit.after + k * z->c[k];
    crossing->speed = fabs(slope);
    crossing->forecast =
        (qd_forecast){.time = z->origin + exit.after, .direction = (int8_t)exit.direction};
}

QD_INLINE outlook look_out(const qd_instance *instance, const qd_closure *closure, double now) {
    double end = instance->duration, remainder = 0;
    for (uint32_t i = 0; i < closure->leaf_count; i++) {
        end = qd_min(end, instance->expiries[closure->leaves[i]]);
        remainder = qd_max(remainder, instance->segments[closure->leaves[i]].remainder);
    }
    return (outlook){qd_max(qd_watched_span(now, end), qd_shortest_span(instance, now)), remainder};
}

/* How far outside its range round-off may leave z after a crossing. */
static double noise_of(const qd_zero_crossing *crossing, const qd_taylor *z) {
    if (crossing->kind == QD_WATCH_CURVED)
        return INFINITY;
    return 2 * crossing->residual +
           QD_ACCUMULATED_TIME_ERROR * (fabs(crossing->offset) + z->origin * fabs(z->c[1]));
}

/* The edge that z has left by without a crossing, or 0. It gets outside by round-off, or by a jump
 * or a pole that causes no event. Or it comes to rest on an edge that is not part of the range. */
static int edge_left_by(const qd_instance *instance, const qd_zero_crossing *crossing,
                        const qd_taylor *z) {
    double outside = qd_distance_outside(crossing->range, z->c[0]);
    int edge = z->c[0] <= crossing->range.low ? -1 : 1;
    if (outside > 0)
        return crossing->has_been_inside || outside > noise_of(crossing, z) ? edge : 0;
    for (int k = 1; k < QD_TAYLOR_TERMS; k++)
        if (z->c[k] != 0)
            return 0;
    bool is_open =
        (qd_shape_of(instance->system, crossing->node)->role == QD_POSITIVE) == (edge < 0);
    return crossing->has_been_inside && is_open ? edge : 0;
}

/* Code that we cannot see into may give a mere sign, which is clear of the edge at once. */
QD_INLINE bool has_jumped_clear(const qd_instance *instance, const qd_zero_crossing *crossing,
                                const qd_taylor *z) {
    return crossing->was_late &&
           -qd_distance_outside(crossing->range, z->c[0]) >= crossing->scale &&
           qd_facts_of(instance->system, crossing->node).form == QD_OPAQUE;
}

QD_INLINE bool has_slipped_out(qd_instance *instance, qd_zero_crossing *crossing,
                               const qd_taylor *z) {
    if (z->c[0] > crossing->range.low && z->c[0] < crossing->range.high) {
        double age = z->origin - crossing->crossings.last;
        crossing->has_been_inside |= age >= BLURS_TO_GET_CLEAR * qd_time_blur(z->origin) ||
                                     has_jumped_clear(instance, crossing, z);
        return false;
    }
    int edge = edge_left_by(instance, crossing, z);
    if (edge) {
        forecast_exit(crossing, z, (qd_exit){0, edge});
        crossing->forecast.is_late = true;
    }
    return edge != 0;
}

/* A crossing leaves z past its edge by round-off. A slow rebound would take long to undo that, and
 * so not count as one. */
static void return_to_edge(const qd_zero_crossing *crossing, qd_taylor *z) {
    double edge = z->c[0] - crossing->range.low < crossing->range.high - z->c[0]
                      ? crossing->range.low
                      : crossing->range.high;
    if (fabs(z->c[0] - edge) <= crossing->residual)
        z->c[0] = edge;
}

/* While z is far from its edges, changes within its leaves' remainder cannot take it there, so the
 * zero-crossing detector sleeps until it comes near. Returns whether it does. */
QD_INLINE bool sleeps(qd_zero_crossing *crossing, const qd_taylor *z, outlook ahead,
                      bool has_woken) {
    double hull[QD_TAYLOR_TERMS],
        margin = has_woken ? INFINITY : fabs(crossing->gain) * ahead.remainder;
    qd_polynomial_hull(z->c, ahead.span, hull);
    double clearance = qd_clearance(hull, crossing->range);
    crossing->scale = qd_max(qd_min(hull[0] - crossing->range.low, crossing->range.high - hull[0]),
                             crossing->scale);
    if (clearance > margin)
        return true;
    qd_range inner = {crossing->range.low + margin, crossing->range.high - margin};
    if (hull[0] > inner.low && hull[0] < inner.high) {
        crossing->forecast.time = z->origin + WAKE_SHARE * ahead.span * qd_safe_share(hull, inner);
        return true;
    }
    if (clearance > 0)
        return false;
    /* A crossing much further off than any so far is likely to be overtaken by news. */
    bool starts_inside = hull[0] > crossing->range.low && hull[0] < crossing->range.high;
    double safe =
        starts_inside && margin < INFINITY ? ahead.span * qd_safe_share(hull, crossing->range) : 0;
    if (safe > 2 * crossing->crossings.longest && crossing->crossings.has_crossed)
        crossing->forecast.time = z->origin + WAKE_SHARE * safe;
    else
        forecast_exit(crossing, z, qd_first_exit(z, crossing->range, ahead.span));
    return false;
}

/* How long the enclosure of z is certain to stay inside the range. From the edge itself nothing is
 * certain; there the polynomial must outweigh the remainder. */
static double certain_span(const qd_taylor *z, qd_range range, double span) {
    qd_range inner = {range.low + z->remainder, range.high - z->remainder};
    if (z->c[0] > inner.low && z->c[0] < inner.high)
        return qd_min(qd_first_exit(z, inner, span).after, span);
    double end = qd_polynomial_at(z->c, QD_TAYLOR_DEGREE, span);
    bool leaves_edge = qd_min(end - range.low, range.high - end) > LEAST_USE_OF_SPAN * z->remainder;
    return leaves_edge && qd_first_exit(z, range, span).direction == 0 ? span : 0;
}

/* Whether a switch's z is zero but for round-off, all through the span. That is so for as long as
 * it is bridged by another, and no span would tell on which side it is. */
static bool is_idle_switch(qd_instance *instance, const qd_zero_crossing *crossing,
                           const qd_taylor *z, double span) {
    const double round_off = 0x1p-40; /* of its terms; the spans grow with its sixth root */
    if (!qd_shape_of(instance->system, crossing->node)->is_mixed)
        return false;
    load_leaves(instance, crossing, z->origin + span);
    double terms =
        qd_size_of_terms(&instance->evaluator, &instance->frame, crossing->node, z->origin + span);
    return qd_polynomial_bound(z->c, QD_TAYLOR_DEGREE, span) + z->remainder <= round_off * terms;
}

/* Tries to forecast from a segment over `span`. Near a crossing the spans shrink, and the remainder
 * with them, until the polynomial is the function to round-off. */
static bool try_span(qd_instance *instance, qd_zero_crossing *crossing, const qd_taylor *z,
                     double span) {
    double now = z->origin, shortest = qd_shortest_span(instance, now);
    qd_range range = crossing->range;
    double size = qd_max(fabs(z->c[0]), fabs(qd_polynomial_at(z->c, QD_TAYLOR_DEGREE, span)));
    crossing->scale = qd_max(qd_min(fabs(z->c[0]), DBL_MAX), crossing->scale);
    /* Where z is zero to all orders, only its size at other times says what is negligible. */
    double noise =
        DBL_EPSILON * (size > 0 ? size + now * fabs(z->c[1])
                                : (crossing->scale > 0 ? crossing->scale : instance->atol));
    bool is_exact =
        z->remainder <= noise && (size == 0 || LEAST_USE_OF_SPAN * z->remainder <= size);
    bool may_be_noise =
        is_exact ? z->c[0] == 0 && z->c[1] == 0 : size <= LEAST_USE_OF_SPAN * z->remainder;
    if (may_be_noise && is_idle_switch(instance, crossing, z, span)) {
        crossing->forecast = (qd_forecast){.time = now + span};
        crossing->span = (float)(2 * span);
        crossing->has_been_inside = false;
        return true;
    }
    if (is_exact || span <= shortest) {
        qd_exit exit = is_exact ? qd_first_exit(z, range, span) : (qd_exit){0};
        forecast_exit(crossing, z, exit.direction ? exit : (qd_exit){span, 0});
        crossing->span = (float)(QD_SPAN_FACTOR * span);
        /* What is stepped over is judged by the side on which it leaves z. */
        crossing->has_been_inside |= !is_exact && z->c[0] > range.low && z->c[0] < range.high;
        return true;
    }
    /* A loose enclosure may be hiding the end of a function's domain. */
    double certain = z->remainder * LEAST_USE_OF_SPAN * 2 <= qd_max(crossing->scale, size)
                         ? certain_span(z, range, span)
                         : 0;
    if (certain < span / LEAST_USE_OF_SPAN)
        return false;
    double rest = certain < span ? qd_min(qd_first_exit(z, range, span).after, span) - certain : 0;
    crossing->span = (float)(QD_SPAN_FACTOR * (certain < span ? rest : span));
    crossing->forecast = (qd_forecast){.time = now + qd_max(certain, shortest)};
    return true;
}

static void forecast_curved(qd_instance *instance, qd_zero_crossing *crossing, outlook ahead,
                            double now, qd_taylor *z) {
    double shortest = qd_shortest_span(instance, now);
    /* The spans that have led up to an event say nothing of those after it. */
    bool is_first = crossing->span == 0 || crossing->crossings.last == now;
    double wanted = qd_min(is_first ? crossing->first_span : crossing->span, ahead.span);
    double span = qd_max(wanted, shortest);
    while (expand(instance, crossing, now, span, z) && !has_slipped_out(instance, crossing, z) &&
           !try_span(instance, crossing, z, span))
        span = qd_max(span / QD_SPAN_FACTOR, shortest);
    if (is_first && span < ahead.span)
        crossing->first_span = (float)qd_max(2 * span, wanted / QD_SPAN_FACTOR);
    /* A leaf's next segment renews this one anyway. */
    if (crossing->forecast.direction == 0 && crossing->forecast.time >= now + ahead.span)
        crossing->forecast = no_forecast;
}

static double speed_after_crossing(qd_instance *instance, qd_zero_crossing *crossing,
                                   const qd_taylor *z) {
    double flight = crossing->crossings.longest,
           reach = (fabs(z->c[1]) + fabs(z->c[2]) * flight) * flight;
    return reach > qd_zero_crossing_resolution(instance, crossing, z->origin) ? fabs(z->c[1]) : -1;
}

QD_INLINE double follow_leaves(qd_instance *instance, qd_zero_crossing *crossing, bool is_level,
                               double now) {
    bool has_woken = crossing->forecast.time == now;
    const qd_affine_form *form =
        !is_level && crossing->has_form ? &instance->affine_forms[crossing->form] : NULL;
    qd_closure closure = is_level ? (qd_closure){.leaves = &crossing->leaf, .leaf_count = 1}
                         : form
                             ? (qd_closure){.leaves = form->leaves, .leaf_count = form->leaf_count}
                             : qd_closure_of(&instance->evaluator, crossing->node);
    outlook ahead = look_out(instance, &closure, now);
    qd_taylor z;
    crossing->forecast = no_forecast;
    if (!is_level && crossing->kind == QD_WATCH_CURVED) {
        forecast_curved(instance, crossing, ahead, now, &z);
    } else if (is_level ? expand_level(instance, crossing, now, &z)
                        : (form && qd_affine_form_is_clear(form, instance, crossing->range, now,
                                                           ahead.span, &z)) ||
                              expand(instance, crossing, now, ahead.span, &z)) {
        if (crossing->crossings.last == now && !crossing->was_late)
            return_to_edge(crossing, &z);
        if (!has_slipped_out(instance, crossing, &z) && sleeps(crossing, &z, ahead, has_woken))
            return -1;
    }
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        instance->audiences[closure.leaves[i]] |= QD_WATCHED_CLOSELY;
    return crossing->crossings.last == now && crossing->crossings.rebounds > 0
               ? speed_after_crossing(instance, crossing, &z)
               : -1;
}

__attribute__((noinline)) static double follow_level(qd_instance *instance,
                                                     qd_zero_crossing *crossing, double now) {
    return follow_leaves(instance, crossing, true, now);
}

__attribute__((noinline)) static double follow_closure(qd_instance *instance,
                                                       qd_zero_crossing *crossing, double now) {
    return follow_leaves(instance, crossing, false, now);
}

double qd_zero_crossing_look_ahead(qd_instance *instance, qd_zero_crossing *crossing, double now) {
    if (crossing->is_stale)
        refresh(instance, crossing, now);
    return crossing->kind == QD_WATCH_LEVEL ? follow_level(instance, crossing, now)
                                            : follow_closure(instance, crossing, now);
}
