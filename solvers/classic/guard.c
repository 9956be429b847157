#include "classic/guard.h"

#include "instance/domain.h"
#include "instance/features.h"
#include "math/polynomial.h"

#include <math.h>
#include <string.h>

enum {
    MOST_TRIES = 400, /* of spans within one step */
    SHORT_STEP = 512  /* in the shortest of those: a step that a cut would leave too short */
};

enum {
    MAY_PULSE = 1,
    MAY_DIP = 2
};

/* A derivative that is a polynomial over each such share of a step holds no pulse that the solver's
 * samples miss. */
static const double finest_share = 1.0 / 8;
/* The widest pulse that falls between the samples, as a share of a step. */
static const double widest_gap = 0.2;

void qd_guard_init(qd_guard *guard, const qd_trace *trace) {
    const qd_ode *ode = trace->stepper->ode;
    *guard = (qd_guard){.ode = ode, .trace = trace};
    if (ode->form < QD_GENERAL)
        return;
    qd_instance *instance = ode->instance;
    uint32_t *nodes = QD_NEW(&instance->arena, uint32_t, ode->size), count = 0;
    size_t slots = 0;
    for (uint32_t i = 0; nodes && i < ode->size; i++) {
        if (qd_facts_of(instance->system, ode->states[i]).form == QD_GENERAL) {
            nodes[count++] = ode->states[i];
            slots += 1 + qd_shape_of(instance->system, ode->states[i])->continuous_end;
        }
    }
    guard->suspects = QD_NEW(&instance->arena, uint32_t, count);
    guard->doubts = QD_NEW(&instance->arena, uint8_t, count);
    guard->slots = QD_NEW(&instance->arena, qd_slot, slots);
    qd_screen_init(&guard->screen, trace->stepper, nodes, count);
}

/* Of a derivative whose algebraic operands have been expanded. An affine one has no series kernel,
 * and gets only its value and its remainder. */
static qd_taylor enclose(const qd_guard *guard, uint32_t node, double t, double span) {
    qd_instance *instance = guard->ode->instance;
    const qd_shape *shape = qd_shape_of(instance->system, node);
    qd_taylor rate = {.origin = t};
    if (shape->form != QD_AFFINE) {
        qd_expand_alone(&instance->evaluator, &instance->frame, QD_EXACT, node, t, span, &rate);
    } else {
        const qd_kernel *kernel = &instance->program->kernels[instance->system->nodes[node].shape];
        const qd_slot *operands = qd_operands_of(instance->system, node);
        double *slopes = instance->evaluator.partials;
        for (uint32_t k = 0; k < shape->continuous_end; k++)
            instance->frame.values[operands[k]] = qd_taylor_at(&instance->segments[operands[k]], t);
        kernel->value(kernel, &instance->frame, operands, t, rate.c);
        kernel->gradient(kernel, &instance->frame, operands, t, slopes);
        for (uint32_t k = shape->leaves_end; k < shape->continuous_end; k++)
            rate.remainder +=
                slopes[k] == 0 ? 0 : fabs(slopes[k]) * instance->segments[operands[k]].remainder;
    }
    rate.remainder =
        isnan(rate.c[0] + rate.remainder) ? INFINITY : guard->trace->stepper->pace * rate.remainder;
    for (int k = 0; k < QD_TAYLOR_TERMS; k++)
        rate.c[k] *= guard->trace->stepper->pace;
    return rate;
}

static void expand(void *guard, uint32_t node, double t, double span, qd_taylor *rate) {
    qd_instance *instance = ((const qd_guard *)guard)->ode->instance;
    qd_closure closure = qd_closure_of(&instance->evaluator, node);
    qd_expand_closure(&instance->evaluator, &instance->frame, instance->segments, QD_EXACT,
                      &closure, t, span);
    *rate = enclose(guard, node, t, span);
}

static qd_derivative derivative_of(qd_guard *guard, uint32_t node) {
    qd_instance *instance = guard->ode->instance;
    return (qd_derivative){instance, node, &instance->segments[node], expand, guard};
}

static double plain_rate_at(qd_instance *instance, uint32_t node, double t) {
    qd_load_leaves(instance, node, t);
    return qd_evaluate(&instance->evaluator, &instance->frame, node, t);
}

static double remainder_alone(qd_guard *guard, uint32_t node, double t, double span) {
    qd_taylor rate;
    expand(guard, node, t, span, &rate);
    if (isinf(rate.remainder))
        qd_expand_on_edge(guard->ode->instance, expand, guard, node, t, span, &rate);
    return rate.remainder;
}

/* The error that one step may leave in a state. */
static double tolerance_of(const qd_guard *guard, uint32_t node, double end) {
    const qd_ode *ode = guard->ode;
    const qd_taylor *segment = &ode->instance->segments[node];
    double value = qd_max(fabs(segment->c[0]), fabs(qd_taylor_at(segment, end)));
    return ode->leniency * qd_ode_tolerance(ode, qd_ode_index(ode, node), value);
}

static double rate_at(qd_instance *instance, uint32_t node, double t) {
    double rate = plain_rate_at(instance, node, t);
    return isfinite(rate) ? rate : qd_value_at_edge(instance, node, &t, QD_CLASSIC_REACH);
}

/* Minus the derivative's mean slope within `offset` of the state, if that is positive. */
static double secant_of(qd_instance *instance, uint32_t node, double t, double offset) {
    qd_taylor *segment = &instance->segments[node];
    double start = segment->c[0];
    segment->c[0] = start - offset;
    double below = rate_at(instance, node, t);
    segment->c[0] = start + offset;
    double above = rate_at(instance, node, t);
    segment->c[0] = start;
    double secant = (below - above) / (2 * offset);
    return secant > 0 && secant < INFINITY ? secant : 0;
}

/* By Gauss's rule, which is exact for the degree of an enclosure's polynomial. */
static double integral_of(qd_instance *instance, uint32_t node, double t, double span) {
    const double offset = 0.7745966692414834, weights[] = {5.0 / 18, 8.0 / 18, 5.0 / 18};
    double mean = 0;
    for (int k = 0; k < 3; k++)
        mean += weights[k] * rate_at(instance, node, t + span * (1 + (k - 1) * offset) / 2);
    return span * mean;
}

/* A derivative whose enclosure over a whole step is too wide. */
typedef struct suspect {
    qd_guard *guard;
    uint32_t node;
    double begin, end, tolerance;
} suspect;

/* How fast a state forgets a push: a stiff one is moved by a pulse's height, not by its area. On
 * the root of a square root the tangent is no guide, but a secant is if the state stays there. */
static double damping_of(const suspect *s) {
    qd_instance *instance = s->guard->ode->instance;
    qd_load_leaves(instance, s->node, s->begin);
    double slope =
        qd_partial_in(&instance->evaluator, &instance->frame, s->node, s->node, s->begin);
    double secant = qd_min(secant_of(instance, s->node, s->begin, s->tolerance),
                           secant_of(instance, s->node, s->end, s->tolerance));
    return s->guard->trace->stepper->pace * qd_max(isfinite(slope) ? -slope : 0, secant);
}

static bool is_smooth_over(const suspect *s, double t, double span) {
    return remainder_alone(s->guard, s->node, t, span) * widest_gap * (s->end - s->begin) <=
           s->tolerance;
}

static bool is_piecewise_smooth(const suspect *s) {
    double length = s->end - s->begin, done = 0, share = 0.5;
    while (done < 1 && share >= finest_share) {
        if (is_smooth_over(s, s->begin + done * length, share * length))
            done += share;
        else
            share /= 2;
    }
    return done >= 1;
}

/* Where no enclosure exists, however short, the solver's own error test is all there is. */
static bool is_boundless(const suspect *s, double shortest) {
    double length = s->end - s->begin, span = qd_max(0x1p-30 * length, shortest);
    for (int k = 0; k < 2; k++) {
        double t = s->begin + (k ? 0.7 : 0.3) * length;
        if (span >= length / 1024 || !isinf(remainder_alone(s->guard, s->node, t, span)) ||
            isnan(rate_at(s->guard->ode->instance, s->node, t)))
            return false;
    }
    return true;
}

/* From just outside a domain, whether the segment is soon further outside than its error allows. */
static bool strays_further(const suspect *s, double t, double span, double shortest) {
    while (span > shortest && !isnan(rate_at(s->guard->ode->instance, s->node, t + span)))
        span /= 4;
    return span > shortest;
}

/* How far the state's segment agrees with the integral of its derivative. */
static double agrees_until(const suspect *s, double shortest) {
    qd_instance *instance = s->guard->ode->instance;
    qd_derivative derivative = derivative_of(s->guard, s->node);
    double length = s->end - s->begin, t = s->begin, span = finest_share * length;
    double value = qd_taylor_at(derivative.segment, t);
    for (int tries = 0; t < s->end && tries < MOST_TRIES; tries++) {
        double next = qd_min(t + span, s->end);
        double doubt = remainder_alone(s->guard, s->node, t, next - t) * (next - t);
        /* Along an edge that moves, or that time has passed, samples must do. */
        bool is_outside = isinf(doubt) && isnan(plain_rate_at(instance, s->node, t));
        if (is_outside ? span > finest_share * length
                       : doubt > s->tolerance * qd_max(span / (widest_gap * length), 0.1)) {
            if (span > shortest) {
                span /= 4;
                continue;
            }
            if (isinf(doubt) && qd_has_pole_at(&derivative, t))
                break;
        }
        if (is_outside && strays_further(s, t, next - t, shortest))
            break;
        value += s->guard->trace->stepper->pace * integral_of(instance, s->node, t, next - t);
        if (!(fabs(value - qd_taylor_at(derivative.segment, next)) <= s->tolerance / widest_gap))
            break;
        t = next;
        span *= 2;
    }
    return t;
}

static double shorter_end(double begin, double end, double sound_until) {
    double length = end - begin;
    return begin + qd_min(qd_max(sound_until - begin, length / 8), 0.8 * length);
}

/* Returns `end`, an earlier end to try, or `begin`. The clock's shortest steps may cross a jump as
 * best they can, but not a pole. */
static double examine(qd_guard *guard, uint32_t node, double begin, double end, double tolerance) {
    double length = end - begin, shortest = 4 * qd_shortest_span(guard->ode->instance, end);
    if (length < SHORT_STEP * shortest) {
        qd_derivative derivative = derivative_of(guard, node);
        return isinf(remainder_alone(guard, node, begin, length)) &&
                       qd_has_pole_at(&derivative, begin)
                   ? begin
                   : end;
    }
    suspect s = {guard, node, begin, end, tolerance};
    s.tolerance *= 1 + widest_gap * length * damping_of(&s);
    if (is_piecewise_smooth(&s) || is_boundless(&s, shortest))
        return end;
    double agreed = agrees_until(&s, shortest);
    return agreed == end ? end : shorter_end(begin, end, agreed);
}

static bool reads_itself(qd_instance *instance, uint32_t node) {
    qd_closure closure = qd_closure_of(&instance->evaluator, node);
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        if (closure.leaves[i] == node)
            return true;
    return false;
}

/* Whether the state is held on a root of infinite slope, whose secants flatten as they widen: by 8
 * from 4 to 256 tolerances for a square root. Its segment then crosses that root again and again,
 * and each crossing would be searched down to round-off. */
static bool is_on_steep_root(qd_instance *instance, uint32_t node, double t, double length,
                             double tolerance) {
    double near = secant_of(instance, node, t, 4 * tolerance);
    double far = near * length > 0.1 ? secant_of(instance, node, t, 256 * tolerance) : 0;
    return far > 0 && near > 2 * far;
}

/* Returns `end`, or an earlier end to try. */
static double look_for_feature(qd_guard *guard, uint32_t node, double begin, double end,
                               double tolerance) {
    qd_instance *instance = guard->ode->instance;
    if (end - begin < SHORT_STEP * 4 * qd_shortest_span(instance, end) ||
        guard->trace->stepper->pace < 1 || !reads_itself(instance, node))
        return end;
    qd_derivative derivative = derivative_of(guard, node);
    double found = qd_find_feature(&derivative, begin, end, tolerance);
    return found < end ? shorter_end(begin, end, found) : end;
}

static double resolve_doubts(qd_guard *guard, uint32_t node, unsigned doubts, double begin,
                             double end) {
    qd_instance *instance = guard->ode->instance;
    double tolerance = tolerance_of(guard, node, end), stands = end;
    if (is_on_steep_root(instance, node, begin, end - begin, tolerance) &&
        is_on_steep_root(instance, node, end, end - begin, tolerance)) {
        /* An explicit solver rings about it by some ten tolerances, which is no pulse. */
        tolerance *= 32;
        guard->has_steep_root = true;
    } else if (doubts & MAY_DIP) {
        stands = look_for_feature(guard, node, begin, end, tolerance);
    }
    return stands == end && (doubts & MAY_PULSE) ? examine(guard, node, begin, end, tolerance)
                                                 : stands;
}

/* Gives the instance the segments over the whole step that the suspects read. */
static void expand_operands(const qd_guard *guard, uint32_t count, double begin, double length) {
    qd_instance *instance = guard->ode->instance;
    qd_slot *next = guard->slots;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t node = *next++ = guard->suspects[i];
        for (uint32_t k = 0; k < qd_shape_of(instance->system, node)->continuous_end; k++)
            *next++ = qd_operands_of(instance->system, node)[k];
    }
    qd_closure closure =
        qd_closure_of_slots(&instance->evaluator, guard->slots, (size_t)(next - guard->slots));
    qd_trace_sketch(guard->trace, closure.leaves, closure.leaf_count);
    qd_expand_closure(&instance->evaluator, &instance->frame, instance->segments, QD_EXACT,
                      &closure, begin, length);
}

/* Each that is examined alone pays for all of such a node, as for the loop of a mechanism. */
static bool share_a_relay(const qd_guard *guard, uint32_t count) {
    uint32_t readers = 0;
    for (uint32_t i = 0; i < count; i++)
        readers += qd_facts_of(guard->ode->instance->system, guard->suspects[i]).reads_relay;
    return readers > 1;
}

static void look_for_final_pole(qd_guard *guard, double begin, double end) {
    uint32_t count = guard->screen.count, loose = 0;
    memcpy(guard->suspects, guard->screen.derivatives, count * sizeof *guard->suspects);
    double rest = guard->ode->instance->duration - begin;
    if (share_a_relay(guard, count)) {
        /* A pole at the end shows in any span that reaches it, and the shorter spares the rest. */
        begin += (1 - finest_share * finest_share) * rest;
        rest = guard->ode->instance->duration - begin;
    }
    expand_operands(guard, count, begin, rest);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t node = guard->suspects[i];
        if (enclose(guard, node, begin, rest).remainder * rest > tolerance_of(guard, node, end))
            guard->suspects[loose++] = node;
    }
    for (uint32_t i = 0; i < loose; i++) {
        qd_derivative derivative = derivative_of(guard, guard->suspects[i]);
        if (qd_stop_at_final_pole(&derivative, end))
            return;
    }
}

/* Which doubts a derivative's enclosure over part of a step leaves. */
static unsigned doubts_over(const qd_guard *guard, uint32_t node, double t, double span) {
    double end = guard->trace->stepper->end, length = end - guard->trace->stepper->begin;
    qd_taylor rate = enclose(guard, node, t, span);
    const qd_taylor *segment = &guard->ode->instance->segments[node];
    double speed = qd_polynomial_bound(segment->c + 1, QD_TAYLOR_DEGREE - 1, length);
    return (qd_may_dip(&rate, QD_TAYLOR_DEGREE, span, speed) ? MAY_DIP : 0) |
           (rate.remainder * widest_gap * length > tolerance_of(guard, node, end) ? MAY_PULSE : 0);
}

/* Encloses the suspects together over equal parts of the step, and keeps those that stay in doubt.
 * Returns their number. */
static uint32_t sift(qd_guard *guard, uint32_t count, int parts) {
    double begin = guard->trace->stepper->begin,
           span = (guard->trace->stepper->end - begin) / parts;
    memset(guard->doubts, 0, count * sizeof *guard->doubts);
    for (int part = 0; part < parts && count > 0; part++) {
        expand_operands(guard, count, begin + part * span, span);
        for (uint32_t i = 0; i < count; i++)
            guard->doubts[i] |=
                (uint8_t)doubts_over(guard, guard->suspects[i], begin + part * span, span);
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        guard->suspects[kept] = guard->suspects[i];
        guard->doubts[kept] = guard->doubts[i];
        kept += guard->doubts[i] != 0;
    }
    return kept;
}

double qd_guard_check(qd_guard *guard, bool is_first) {
    double begin = guard->trace->stepper->begin, end = guard->trace->stepper->end;
    guard->has_steep_root = false;
    uint32_t loose = sift(guard, qd_screen_step(&guard->screen, is_first, guard->suspects), 1);
    if (share_a_relay(guard, loose))
        loose = sift(guard, loose, (int)(1 / finest_share));
    double stands = end;
    for (uint32_t i = 0; i < loose && stands == end; i++)
        stands = resolve_doubts(guard, guard->suspects[i], guard->doubts[i], begin, end);
    if (stands == end && qd_is_final(guard->ode->instance, end))
        look_for_final_pole(guard, begin, end);
    return stands;
}
