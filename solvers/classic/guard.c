#include "classic/guard.h"

#include "math/polynomial.h"

#include <math.h>

enum {
    MOST_TRIES = 400 /* of spans within one step */
};

/* A derivative that is a polynomial over each such part of a step holds no pulse that the solver's
 * samples miss. */
static const double finest_part = 1.0 / 8;
/* The widest pulse that falls between the samples, as a part of a step. */
static const double widest_gap = 0.2;

void qd_guard_init(qd_guard *guard, const qd_trace *trace) {
    const qd_ode *ode = trace->stepper->ode;
    *guard = (qd_guard){.ode = ode, .trace = trace};
    if (ode->form < QD_GENERAL)
        return;
    qd_plant *plant = ode->plant;
    uint32_t *nodes = QD_NEW(&plant->arena, uint32_t, ode->size), count = 0;
    size_t slots = 0;
    for (uint32_t i = 0; nodes && i < ode->size; i++) {
        if (qd_form_of(&plant->evaluator, ode->states[i]) == QD_GENERAL) {
            nodes[count++] = ode->states[i];
            slots += 1 + qd_shape_of(plant->system, ode->states[i])->continuous_end;
        }
    }
    guard->suspects = QD_NEW(&plant->arena, uint32_t, count);
    guard->slots = QD_NEW(&plant->arena, qd_slot, slots);
    qd_screen_init(&guard->screen, trace->stepper, nodes, count);
}

/* The spread of a derivative whose algebraic operands have been expanded. */
static double spread_of(const qd_guard *guard, uint32_t node, double t, double span) {
    qd_plant *plant = guard->ode->plant;
    const qd_shape *shape = qd_shape_of(plant->system, node);
    if (shape->form != QD_AFFINE) {
        qd_path path;
        qd_expand_alone(&plant->evaluator, &plant->frame, QD_EXACT, node, t, span, &path);
        return isnan(path.c[0] + path.spread) ? INFINITY : path.spread;
    }
    const qd_kernel *kernel = &plant->program->kernels[plant->system->nodes[node].shape];
    const qd_slot *operands = qd_operands_of(plant->system, node);
    double *slopes = plant->evaluator.slopes, spread = 0;
    kernel->gradient(kernel, &plant->frame, operands, t, slopes);
    for (uint32_t k = shape->leaves_end; k < shape->continuous_end; k++)
        spread += slopes[k] == 0 ? 0 : fabs(slopes[k]) * plant->paths[operands[k]].spread;
    return isnan(spread) ? INFINITY : spread;
}

static double spread_alone(const qd_guard *guard, uint32_t node, double t, double span) {
    qd_plant *plant = guard->ode->plant;
    qd_closure closure = qd_closure_of(&plant->evaluator, node);
    qd_expand_closure(&plant->evaluator, &plant->frame, plant->paths, QD_EXACT, &closure, t, span);
    return spread_of(guard, node, t, span);
}

/* The error that one step may leave in a state. */
static double tolerance_of(const qd_guard *guard, uint32_t node, double end) {
    const qd_ode *ode = guard->ode;
    const qd_path *path = &ode->plant->paths[node];
    double value = qd_max(fabs(path->c[0]), fabs(qd_path_at(path, end)));
    return ode->leniency * qd_ode_tolerance(ode, qd_ode_index(ode, node), value);
}

static void load_leaves(qd_plant *plant, uint32_t node, double t) {
    qd_closure closure = qd_closure_of(&plant->evaluator, node);
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        plant->frame.values[closure.leaves[i]] = qd_path_at(&plant->paths[closure.leaves[i]], t);
}

/* How fast a state forgets a push: a stiff one is moved by a pulse's height, not by its area. */
static double damping_of(const qd_guard *guard, uint32_t node, double t) {
    qd_plant *plant = guard->ode->plant;
    load_leaves(plant, node, t);
    double slope = qd_slope_in(&plant->evaluator, &plant->frame, node, node, t);
    return isfinite(slope) ? qd_max(-slope, 0) : 0;
}

/* By Gauss's rule, which is exact for the degree of an enclosure's polynomial. */
static double integral_of(qd_plant *plant, uint32_t node, double t, double span) {
    const double offset = 0.7745966692414834, weights[] = {5.0 / 18, 8.0 / 18, 5.0 / 18};
    double mean = 0;
    for (int k = 0; k < 3; k++) {
        double time = t + span * (1 + (k - 1) * offset) / 2;
        load_leaves(plant, node, time);
        mean += weights[k] * qd_evaluate(&plant->evaluator, &plant->frame, node, time);
    }
    return span * mean;
}

/* A derivative whose enclosure over a whole step is too wide. */
typedef struct suspect {
    const qd_guard *guard;
    uint32_t node;
    double begin, end, tolerance;
} suspect;

static bool is_smooth_over(const suspect *s, double t, double span) {
    return spread_alone(s->guard, s->node, t, span) * widest_gap * (s->end - s->begin) <=
           s->tolerance;
}

static bool is_smooth_in_parts(const suspect *s) {
    double length = s->end - s->begin, done = 0, part = 0.5;
    while (done < 1 && part >= finest_part) {
        if (is_smooth_over(s, s->begin + done * length, part * length))
            done += part;
        else
            part /= 2;
    }
    return done >= 1;
}

/* Where no enclosure exists, however short, the solver's own error test is all there is. */
static bool is_boundless(const suspect *s, double shortest) {
    double length = s->end - s->begin, span = qd_max(0x1p-30 * length, shortest);
    return span < length / 1024 &&
           isinf(spread_alone(s->guard, s->node, s->begin + 0.3 * length, span)) &&
           isinf(spread_alone(s->guard, s->node, s->begin + 0.7 * length, span));
}

/* How far the state's path agrees with the integral of its derivative. */
static double agrees_until(const suspect *s, double shortest) {
    qd_plant *plant = s->guard->ode->plant;
    const qd_path *path = &plant->paths[s->node];
    double length = s->end - s->begin, t = s->begin, span = finest_part * length;
    double value = qd_path_at(path, t);
    for (int tries = 0; t < s->end && tries < MOST_TRIES; tries++) {
        double next = qd_min(t + span, s->end);
        double doubt = spread_alone(s->guard, s->node, t, next - t) * (next - t);
        if (doubt > s->tolerance * qd_max(span / (widest_gap * length), 0.1) && span > shortest) {
            span /= 4;
            continue;
        }
        value += integral_of(plant, s->node, t, next - t);
        if (!(fabs(value - qd_path_at(path, next)) <= s->tolerance / widest_gap))
            break;
        t = next;
        span *= 2;
    }
    return t;
}

/* Returns `end`, an earlier end to try, or `begin`. The clock's shortest steps may cross a jump as
 * best they can, but not a pole. */
static double examine(const qd_guard *guard, uint32_t node, double begin, double end) {
    double length = end - begin, shortest = 4 * qd_shortest_span(guard->ode->plant, end);
    suspect s = {guard, node, begin, end, tolerance_of(guard, node, end)};
    s.tolerance *= 1 + widest_gap * length * damping_of(guard, node, begin);
    if (is_smooth_in_parts(&s) || is_boundless(&s, shortest))
        return end;
    double agreed = agrees_until(&s, shortest);
    if (agreed == end)
        return end;
    if (length < 512 * shortest)
        return isinf(spread_alone(guard, node, begin, length)) ? begin : end;
    return begin + qd_min(qd_max(agreed - begin, length / 8), 0.8 * length);
}

/* Gives the plant the paths over the whole step that the suspects read. */
static void expand_operands(const qd_guard *guard, uint32_t count, double begin, double length) {
    qd_plant *plant = guard->ode->plant;
    qd_slot *next = guard->slots;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t node = *next++ = guard->suspects[i];
        for (uint32_t k = 0; k < qd_shape_of(plant->system, node)->continuous_end; k++)
            *next++ = qd_operands_of(plant->system, node)[k];
    }
    qd_closure closure =
        qd_closure_of_slots(&plant->evaluator, guard->slots, (size_t)(next - guard->slots));
    qd_trace_sketch(guard->trace, closure.leaves, closure.leaf_count);
    qd_expand_closure(&plant->evaluator, &plant->frame, plant->paths, QD_EXACT, &closure, begin,
                      length);
}

double qd_guard_check(qd_guard *guard, bool is_first) {
    double begin = guard->trace->stepper->begin, end = guard->trace->stepper->end,
           length = end - begin;
    uint32_t count = qd_screen_step(&guard->screen, is_first, guard->suspects), loose = 0;
    if (count > 0)
        expand_operands(guard, count, begin, length);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t node = guard->suspects[i];
        if (spread_of(guard, node, begin, length) * widest_gap * length >
            tolerance_of(guard, node, end))
            guard->suspects[loose++] = node;
    }
    double stands = end;
    for (uint32_t i = 0; i < loose && stands == end; i++)
        stands = examine(guard, guard->suspects[i], begin, end);
    return stands;
}
