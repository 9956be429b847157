#include "hybrid/watcher.h"

#include "math/polynomial.h"

#include <math.h>

enum {
    SPAN_GROWTH = 4,
    LEAST_USE_OF_SPAN = 16, /* a path must be certain for this share of its span */
    BLURS_TO_GET_CLEAR = 10000,
};

static const qd_forecast nothing = {.time = INFINITY};

/* What the leaves of a condition promise. */
typedef struct outlook {
    double span;   /* before one of their paths runs out */
    double spread; /* the widest of theirs */
} outlook;

static qd_closure load_leaves(qd_plant *plant, const qd_watcher *w, double now) {
    qd_closure closure = qd_closure_of(&plant->evaluator, w->node);
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        plant->frame.values[closure.leaves[i]] = qd_path_at(&plant->paths[closure.leaves[i]], now);
    return closure;
}

double qd_watcher_value(qd_plant *plant, const qd_watcher *watcher, double now) {
    qd_closure closure = load_leaves(plant, watcher, now);
    qd_evaluate_closure(&plant->evaluator, &plant->frame, &closure, now);
    return qd_evaluate_alone(&plant->evaluator, &plant->frame, watcher->node, now);
}

static double gain_of(qd_plant *plant, const qd_watcher *w, double now) {
    uint32_t count = load_leaves(plant, w, now).leaf_count;
    const double *slopes = qd_leaf_slopes(&plant->evaluator, &plant->frame, w->node, now);
    double gain = 0;
    for (uint32_t i = 0; i < count; i++)
        gain += fabs(slopes[i]);
    return gain;
}

double qd_watcher_resolution(qd_plant *plant, const qd_watcher *watcher, double now) {
    if (watcher->kind == QD_WATCH_ALARM)
        return 0;
    double gain = watcher->gain >= 0 ? watcher->gain : gain_of(plant, watcher, now), quantum = 0;
    qd_closure closure = qd_closure_of(&plant->evaluator, watcher->node);
    for (uint32_t i = 0; i < closure.leaf_count; i++) {
        qd_slot leaf = closure.leaves[i];
        quantum = qd_max(quantum, qd_plant_quantum(plant, leaf, plant->paths[leaf].c[0]));
    }
    return gain * quantum;
}

/* Expands z over `span`. Returns false, having stopped the run, if it has no value. */
static bool expand(qd_plant *plant, const qd_watcher *w, double t, double span, qd_path *z) {
    *z = (qd_path){0};
    qd_expand(&plant->evaluator, &plant->frame, plant->paths, QD_EXACT, w->node, t, span, z);
    if (!isnan(z->c[0]))
        return true;
    qd_plant_stop(plant, plant->coordinator->now, w->node,
                  "%s is not a number; check its arguments' domains",
                  qd_plant_node_name(plant, w->node).text);
    return false;
}

static qd_forecast forecast_of(const qd_path *z, qd_exit exit) {
    double speed = 0;
    for (int k = QD_PATH_DEGREE; k > 0 && exit.direction; k--)
        speed = speed * exit.after + k * z->c[k];
    return (qd_forecast){z->origin + exit.after, (float)fabs(speed), (int8_t)exit.direction};
}

/* Solved from the start of the run, so that `time > 0.3` changes at 0.3 to the last bit. */
static qd_forecast forecast_alarm(qd_plant *plant, const qd_watcher *w, double now) {
    qd_path z;
    if (!expand(plant, w, 0, plant->duration, &z) || z.c[1] == 0)
        return nothing;
    qd_range range = qd_watcher_range(plant, w);
    double time = ((z.c[1] > 0 ? range.high : range.low) - z.c[0]) / z.c[1];
    if (!(time <= plant->duration))
        return nothing;
    return (qd_forecast){.time = qd_max(time, now), .direction = z.c[1] > 0 ? 1 : -1};
}

static outlook look_out(const qd_plant *plant, const qd_closure *closure, double now) {
    double end = plant->duration, spread = 0;
    for (uint32_t i = 0; i < closure->leaf_count; i++) {
        end = qd_min(end, plant->expiries[closure->leaves[i]]);
        spread = qd_max(spread, plant->paths[closure->leaves[i]].spread);
    }
    return (outlook){qd_max(end - now, qd_shortest_span(plant, now)), spread};
}

/* A z that is already outside has got there by round-off or by a jump without an event. */
static bool has_slipped_out(qd_watcher *w, const qd_path *z, qd_range range) {
    bool is_inside = z->c[0] >= range.low && z->c[0] <= range.high;
    bool is_clear = z->origin - w->crossings.last > BLURS_TO_GET_CLEAR * qd_time_blur(z->origin);
    if (is_inside || !w->has_been_inside) {
        w->has_been_inside |= is_inside && is_clear;
        return false;
    }
    w->forecast = forecast_of(z, (qd_exit){0, z->c[0] < range.low ? -1 : 1});
    return true;
}

/* Returns whether z is so far from its edges that changes within its leaves' spread cannot take it
 * there. */
static bool forecast_affine(qd_plant *plant, qd_watcher *w, outlook ahead, double now, qd_path *z) {
    qd_range range = qd_watcher_range(plant, w);
    if (!expand(plant, w, now, ahead.span, z) || has_slipped_out(w, z, range))
        return false;
    double clearance = qd_clearance(z, range, ahead.span);
    if (!(clearance > 0)) {
        w->forecast = forecast_of(z, qd_first_exit(z, range, ahead.span));
        return false;
    }
    if (w->gain < 0)
        w->gain = (float)gain_of(plant, w, now);
    return clearance > w->gain * ahead.spread;
}

/* How long the enclosure of z is certain to stay inside the range. From the edge itself nothing is
 * certain; there the polynomial must outweigh the spread. */
static double certain_span(const qd_path *z, qd_range range, double span) {
    qd_range inner = {range.low + z->spread, range.high - z->spread};
    if (z->c[0] > inner.low && z->c[0] < inner.high)
        return qd_min(qd_first_exit(z, inner, span).after, span);
    double end = qd_polynomial_at(z->c, QD_PATH_DEGREE, span);
    bool leaves_edge = qd_min(end - range.low, range.high - end) > LEAST_USE_OF_SPAN * z->spread;
    return leaves_edge && qd_first_exit(z, range, span).direction == 0 ? span : 0;
}

/* Tries to forecast from a path over `span`. Near a crossing the spans shrink, and the spread with
 * them, until the polynomial is the function to round-off. */
static bool try_span(const qd_plant *plant, qd_watcher *w, const qd_path *z, double span) {
    double now = z->origin, shortest = qd_shortest_span(plant, now);
    qd_range range = qd_watcher_range(plant, w);
    w->scale = (float)qd_max(qd_min(fabs(z->c[0]), FLT_MAX), w->scale);
    double noise = DBL_EPSILON * (qd_min(w->scale, 1) + plant->atol + now * fabs(z->c[1]));
    if (z->spread <= noise || span <= shortest) {
        qd_exit exit = qd_first_exit(z, range, span);
        w->forecast = forecast_of(z, exit.direction ? exit : (qd_exit){span, 0});
        w->span = (float)(SPAN_GROWTH * span);
        return true;
    }
    double certain = z->spread < INFINITY ? certain_span(z, range, span) : 0;
    if (certain < span / LEAST_USE_OF_SPAN)
        return false;
    double rest = certain < span ? qd_min(qd_first_exit(z, range, span).after, span) - certain : 0;
    w->span = (float)(SPAN_GROWTH * (certain < span ? rest : span));
    w->forecast = (qd_forecast){.time = now + qd_max(certain, shortest)};
    return true;
}

static void forecast_curved(qd_plant *plant, qd_watcher *w, outlook ahead, double now, qd_path *z) {
    double shortest = qd_shortest_span(plant, now);
    double span = qd_max(qd_min(w->span, ahead.span), shortest);
    while (expand(plant, w, now, span, z) && !has_slipped_out(w, z, qd_watcher_range(plant, w)) &&
           !try_span(plant, w, z, span))
        span = qd_max(span / SPAN_GROWTH, shortest);
    /* A leaf's next path renews this one anyway. */
    if (w->forecast.direction == 0 && w->forecast.time >= now + ahead.span)
        w->forecast = nothing;
}

double qd_watcher_look_ahead(qd_plant *plant, qd_watcher *watcher, double now) {
    if (watcher->kind == QD_WATCH_ALARM) {
        watcher->forecast = forecast_alarm(plant, watcher, now);
        return -1;
    }
    qd_closure closure = qd_closure_of(&plant->evaluator, watcher->node);
    outlook ahead = look_out(plant, &closure, now);
    qd_path z;
    watcher->forecast = nothing;
    if (watcher->kind == QD_WATCH_CURVED)
        forecast_curved(plant, watcher, ahead, now, &z);
    else if (forecast_affine(plant, watcher, ahead, now, &z))
        return -1;
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        plant->audiences[closure.leaves[i]] |= QD_WATCHED_CLOSELY;
    return z.c[1] != 0 || z.c[2] != 0 ? fabs(z.c[1]) : -1;
}
