#include "instance/features.h"
#include "math/span_control.h"

#include <float.h>
#include <math.h>

enum {
    /* Tolerances across a feature from which on the error tests find it by its area. */
    RESOLVED_WIDTH = 100,
    /* Each kink takes about two spans for each of the clock's 52 bits. */
    MOST_SPANS = 1000,
    ROUND_OFF_UNITS = 16 /* that a few operations gather, with a margin */
};

/* Of the state's value: across a narrower feature, the relative tolerance would lose three digits.
 */
static const double narrow_share = 1e-3;

static double rate_at(const qd_derivative *it, double t) {
    qd_taylor rate = {0};
    it->expand(it->integrator, it->state, t, qd_shortest_span(it->instance, t), &rate);
    return rate.c[0];
}

/* Whether a move of the state alone makes it faster in that direction by a fifth. */
static bool speeds_up(const qd_derivative *it, double t, double rate, double move) {
    qd_taylor segment = *it->segment;
    qd_taylor_advance(it->segment, QD_TAYLOR_DEGREE, t);
    it->segment->c[0] += move;
    double moved = rate_at(it, t);
    *it->segment = segment;
    double gain = move > 0 ? moved - rate : rate - moved;
    return gain > 0 && gain >= 0.2 * qd_max(fabs(rate), fabs(moved));
}

static bool make_features(qd_instance *instance) {
    if (instance->features)
        return true;
    instance->features = QD_NEW(&instance->arena, qd_feature, instance->system->leaves_end);
    for (qd_slot leaf = 0; instance->features && leaf < instance->system->leaves_end; leaf++)
        instance->features[leaf].least = INFINITY;
    return qd_instance_check_memory(instance) == QD_OK;
}

void qd_load_leaves(qd_instance *instance, uint32_t node, double t) {
    qd_closure closure = qd_closure_of(&instance->evaluator, node);
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        instance->frame.values[closure.leaves[i]] =
            qd_taylor_at(&instance->segments[closure.leaves[i]], t);
}

/* The round-off that a state gathers from the terms of its derivative. The sum of balanced currents
 * is nothing else, and all that could be found in it would be round-off too. */
static double noise_of(qd_instance *instance, qd_slot state, double t) {
    qd_evaluator *evaluator = &instance->evaluator;
    qd_load_leaves(instance, state, t);
    double slope = qd_partial_in(evaluator, &instance->frame, state, state, t);
    double terms = qd_size_of_terms(evaluator, &instance->frame, state, t);
    return ROUND_OFF_UNITS * DBL_EPSILON * terms * qd_memory_of_state(instance, slope);
}

bool qd_note_feature(qd_instance *instance, qd_slot state, const qd_taylor *x, double span,
                     double tolerance) {
    /* With a coarser one, a step towards the feature could end beyond it. */
    double relative = instance->rtol > 0 ? qd_min(instance->rtol, 1e-3) : 1e-3;
    double width = span * qd_polynomial_bound(x->c + 1, QD_TAYLOR_DEGREE - 1, span);
    double round_off =
        DBL_EPSILON * fabs(x->c[0]) + width / span * qd_shortest_span(instance, x->origin);
    qd_feature feature = {x->c[0], relative, qd_max(relative * width, ROUND_OFF_UNITS * round_off)};
    /* A gain of less than four would not pay for the restart. */
    if (4 * feature.least < tolerance)
        feature.least = fmax(feature.least, noise_of(instance, state, x->origin));
    if (!(4 * feature.least < tolerance) || !make_features(instance))
        return false;
    instance->features[state] = feature;
    return true;
}

double qd_find_feature(const qd_derivative *it, double begin, double end, double tolerance) {
    double first = qd_taylor_at(it->segment, begin), last = qd_taylor_at(it->segment, end);
    if (fabs(last - first) < tolerance &&
        qd_max(fabs(first), fabs(last)) < noise_of(it->instance, it->state, begin))
        return end;
    /* Spans of a few ticks of the clock can still be halved. */
    double t = begin, span = (end - begin) / 2, shortest = 4 * qd_shortest_span(it->instance, end);
    for (int spans = 0; t < end && spans < MOST_SPANS; spans++) {
        double next = qd_min(t + qd_max(span, shortest), end);
        span = next - t;
        qd_taylor x = *it->segment, rate = {0};
        qd_taylor_advance(&x, QD_TAYLOR_DEGREE, t);
        it->expand(it->integrator, it->state, t, span, &rate);
        double speed = qd_polynomial_bound(x.c + 1, QD_TAYLOR_DEGREE - 1, span);
        bool is_divisible =
            span > 2 * shortest && speed * span > ROUND_OFF_UNITS * DBL_EPSILON * fabs(x.c[0]);
        if (is_divisible && isfinite(rate.c[0]) &&
            qd_may_dip(&rate, QD_TAYLOR_DEGREE, span, speed)) {
            span /= QD_SPAN_FACTOR;
            continue;
        }
        double narrow = qd_max(RESOLVED_WIDTH * tolerance, narrow_share * fabs(x.c[0]));
        double move = qd_taylor_at(&x, next) - x.c[0];
        if (speed * span < narrow && speeds_up(it, t, rate.c[0], move) &&
            qd_note_feature(it->instance, it->state, &x, span, tolerance))
            return t;
        t = next;
        span *= 2;
    }
    return end;
}

/* At a pole of order 1, |f| falls by 8 from a distance to 8 times that, and at one of order 1/2,
 * whose integral is finite, by less than 3. Round-off in the states may hide it from close by. */
bool qd_has_pole_at(const qd_derivative *it, double t) {
    const int distances = 7; /* out to 1e-9 of the time, the largest round-off of an event */
    double distance = ROUND_OFF_UNITS * qd_shortest_span(it->instance, t), nearer = 0;
    for (int k = 0, falls = 0; k < distances; k++) {
        double size = fabs(rate_at(it, t - distance));
        falls = nearer > 5 * size ? falls + 1 : 0;
        if (falls == 2)
            return true;
        nearer = size;
        distance *= 8;
    }
    return false;
}

bool qd_stop_at_final_pole(const qd_derivative *it, double end) {
    qd_instance *instance = it->instance;
    if (!qd_is_final(instance, end) || !qd_has_pole_at(it, instance->duration))
        return false;
    qd_instance_stop(instance, instance->duration, it->state, "%s has a pole at the stop time",
                     qd_instance_node_name(instance, it->state).text);
    return true;
}

void qd_features_archive(qd_instance *instance, qd_archive *archive) {
    bool has_features = instance->features != NULL;
    QD_ARCHIVE(archive, has_features);
    if (has_features && !make_features(instance))
        qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
    else if (has_features)
        QD_ARCHIVE_ITEMS(archive, instance->features, instance->system->leaves_end);
}
