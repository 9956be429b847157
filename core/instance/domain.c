#include "instance/domain.h"

#include "base/settings.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A leaf, or the time. */
typedef struct argument {
    double *value;
    double outside, inside, reach, round_off;
} argument;

typedef struct search {
    qd_instance *instance;
    uint32_t node;
    qd_closure closure;
    double t;
    argument *arguments;
    uint32_t count;
} search;

static double value_of(const search *s) {
    qd_instance *instance = s->instance;
    qd_evaluate_closure(&instance->evaluator, &instance->frame, &s->closure, s->t);
    if (qd_shape_of(instance->system, s->node)->role != QD_ALGEBRAIC)
        return qd_evaluate_alone(&instance->evaluator, &instance->frame, s->node, s->t);
    qd_evaluate_closure(&instance->evaluator, &instance->frame,
                        &(qd_closure){.nodes = &s->node, .node_count = 1}, s->t);
    return instance->frame.values[instance->system->nodes[s->node].target];
}

static double round_off_of(const qd_instance *instance, qd_slot leaf, double value) {
    return QD_COMPUTED_ERROR * qd_max(fabs(value), instance->nominals[leaf]);
}

/* The error of a leaf near zero dates from when it was larger. */
double qd_domain_reach(const qd_instance *instance, qd_slot leaf, double value, double quanta) {
    qd_tolerance tolerance = instance->tolerances[leaf];
    double earlier = qd_min(QD_RTOL_OVER_ATOL * tolerance.absolute / tolerance.relative,
                            instance->nominals[leaf]);
    return quanta * qd_max(qd_quantum(tolerance, qd_max(fabs(value), earlier)),
                           round_off_of(instance, leaf, value));
}

/* A box about the point outside. Its sides are a share of each argument's reach, which falls by
 * `taper` of itself from the first argument to the last. */
typedef struct box {
    double share, taper;
} box;

/* Moves each argument to a side of the box: down if `mask` has a bit of its number, else up. */
static bool try_corner(const search *s, box within, uint32_t mask, double direction) {
    for (uint32_t i = 0; i < s->count; i++) {
        argument *it = &s->arguments[i];
        double side = within.share * (1 - within.taper * i / s->count) * it->reach;
        *it->value = it->inside = it->outside + (i & mask ? -direction : direction) * side;
    }
    return isfinite(value_of(s));
}

/* Of the 2^n corners of a box, 2 + 2 log n give any two arguments all four pairs of directions.
 * Those of the whole box of errors may all lie beyond some other edge, as for a body between two
 * contacts. Smaller boxes keep clear of that, and their taper moves a whole row of bodies together
 * or apart. */
static bool find_corner(const search *s) {
    static const box boxes[] = {{1, 0}, {0x1p-3, 1}, {0x1p-8, 1}, {0x1p-13, 1}, {0x1p-24, 1}};
    size_t count = s->count > 1 ? sizeof boxes / sizeof *boxes : 1;
    for (const box *each = boxes; each < boxes + count; each++)
        for (uint32_t mask = 0; mask < s->count; mask = mask ? 2 * mask : 1)
            if (try_corner(s, *each, mask, 1) || try_corner(s, *each, mask, -1))
                return true;
    return false;
}

/* Numbers the doubles in their order. It is its own inverse. */
static int64_t reorder(int64_t bits) {
    return bits < 0 ? INT64_MIN - bits : bits;
}

/* The double with as many others between it and `a` as between it and `b`. Bisection by it ends on
 * neighbours within 64 rounds, even at zero. */
static double median(double a, double b) {
    int64_t ends[2];
    memcpy(ends, (double[]){a, b}, sizeof ends);
    int64_t low = reorder(ends[0]), high = reorder(ends[1]);
    int64_t middle = reorder(low / 2 + high / 2 + (low % 2 + high % 2) / 2);
    memcpy(&a, &middle, sizeof a);
    return a;
}

static void bisect(const search *s, argument *it) {
    for (double outside = it->outside;;) {
        double middle = *it->value = median(it->inside, outside);
        if (middle == it->inside || middle == outside)
            break;
        *(isfinite(value_of(s)) ? &it->inside : &outside) = middle;
    }
    *it->value = it->inside;
}

/* Takes arguments back from the corner as far as the domain allows. Most are not to blame, so they
 * are tried in groups, which are halved until they pass. */
static void return_to_edge(const search *s) {
    for (uint32_t first = 0, size = s->count; first < s->count;) {
        argument *begin = s->arguments + first, *end = begin + size;
        for (argument *it = begin; it < end; it++)
            *it->value = it->outside;
        bool passes = isfinite(value_of(s));
        if (!passes && size > 1) {
            for (argument *it = begin; it < end; it++)
                *it->value = it->inside;
            size /= 2;
            continue;
        }
        if (!passes)
            bisect(s, begin);
        first += size;
        size = 2 * size < s->count - first ? 2 * size : s->count - first;
    }
}

/* On the edge itself x^-0.3 is 1e97. That would swamp its integral within the round-off of the
 * event that ends it, so the arguments keep their own round-off away from a pole. */
static void keep_off_pole(const search *s) {
    for (argument *it = s->arguments; it < s->arguments + s->count; it++) {
        it->inside = *it->value;
        if (it->inside != it->outside)
            *it->value += copysign(it->round_off, it->inside - it->outside);
    }
    if (!isfinite(value_of(s)))
        for (argument *it = s->arguments; it < s->arguments + s->count; it++)
            *it->value = it->inside;
}

/* From a corner. A value that grows this much within the arguments' errors has a pole. */
static void move_to_edge(const search *s) {
    const double growth_at_pole = 1e3;
    double at_corner = value_of(s);
    return_to_edge(s);
    if (fabs(value_of(s)) > growth_at_pole * fabs(at_corner))
        keep_off_pole(s);
}

double qd_value_at_edge(qd_instance *instance, uint32_t node, double *t, double quanta) {
    bool reads_time = qd_facts_of(instance->system, node).reads_time;
    search s = {instance, node, qd_closure_of(&instance->evaluator, node), .t = *t};
    s.arguments = malloc((s.closure.leaf_count + 1) * sizeof *s.arguments);
    if (!s.arguments)
        return NAN;
    for (; s.count < s.closure.leaf_count; s.count++) {
        qd_slot leaf = s.closure.leaves[s.count];
        double *value = &instance->frame.values[leaf];
        s.arguments[s.count] =
            (argument){value, *value, .reach = qd_domain_reach(instance, leaf, *value, quanta),
                       round_off_of(instance, leaf, *value)};
    }
    if (reads_time) /* which the model sees with the start added */
        s.arguments[s.count++] =
            (argument){&s.t, *t,
                       .reach = QD_TIME_REACH * qd_shortest_span(instance, *t) +
                                QD_COMPUTED_ERROR * fabs(instance->frame.start),
                       qd_shortest_span(instance, *t)};
    bool is_near = find_corner(&s);
    if (is_near)
        move_to_edge(&s);
    for (uint32_t i = 0; i < s.count && !is_near; i++)
        *s.arguments[i].value = s.arguments[i].outside;
    free(s.arguments);
    *t = s.t;
    return is_near ? value_of(&s) : NAN;
}

/* Moves the leaves' values at `t` to the edge. NaN unless they are outside, and within reach. */
static double move_segments_to_edge(qd_instance *instance, uint32_t node, double t) {
    qd_closure closure = qd_closure_of(&instance->evaluator, node);
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        instance->frame.values[closure.leaves[i]] =
            qd_taylor_at(&instance->segments[closure.leaves[i]], t);
    if (!isnan(qd_evaluate(&instance->evaluator, &instance->frame, node, t)))
        return NAN;
    return qd_value_at_edge(instance, node, &t, QD_FULL_REACH);
}

static void hold_if_near(qd_instance *instance, qd_slot leaf, double t, double span,
                         double outside) {
    qd_taylor offset = instance->segments[leaf];
    double edge = instance->frame.values[leaf];
    if (edge == qd_taylor_at(&offset, outside))
        return;
    qd_taylor_advance(&offset, QD_TAYLOR_DEGREE, t);
    offset.c[0] -= edge;
    if (qd_polynomial_bound(offset.c, QD_TAYLOR_DEGREE, span) <=
        2 * qd_domain_reach(instance, leaf, edge, QD_FULL_REACH))
        instance->segments[leaf] = (qd_taylor){.c = {edge}, .origin = t};
}

void qd_expand_on_edge(qd_instance *instance, qd_expand_function *expand, void *context,
                       uint32_t node, double t, double span, qd_taylor *result) {
    bool starts_outside = isnan(result->c[0]);
    double outside = starts_outside ? t : t + span,
           value = move_segments_to_edge(instance, node, outside);
    qd_closure closure = qd_closure_of(&instance->evaluator, node);
    qd_taylor *saved = isnan(value) ? NULL : malloc((closure.leaf_count + 1) * sizeof *saved);
    if (!saved)
        return;
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        saved[i] = instance->segments[closure.leaves[i]];
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        hold_if_near(instance, closure.leaves[i], t, span, outside);
    expand(context, node, t, span, result);
    closure = qd_closure_of(&instance->evaluator, node);
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        instance->segments[closure.leaves[i]] = saved[i];
    free(saved);
    if (starts_outside && isnan(result->c[0]))
        *result = (qd_taylor){.c = {value}, .origin = t, .remainder = INFINITY};
}
