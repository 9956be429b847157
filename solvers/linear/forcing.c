#include "linear/forcing.h"

#include "math/span_control.h"
#include "system/cost.h"

typedef struct expansion {
    qd_evaluator *evaluator;
    qd_frame frame;
    qd_taylor *segments, *result;
    qd_slot state;
    double now, tolerance, excess;
} expansion;

/* An affine derivative has no series kernel. */
static void expand_affine(const expansion *it, double span) {
    const qd_system *system = it->evaluator->system;
    const qd_shape *shape = qd_shape_of(system, it->state);
    const qd_kernel *kernel = &it->evaluator->kernels[system->nodes[it->state].shape];
    const qd_slot *operands = qd_operands_of(system, it->state);
    double *slopes = it->evaluator->partials, later = 0;
    for (uint32_t k = 0; k < shape->continuous_end; k++)
        it->frame.values[operands[k]] = it->segments[operands[k]].c[0];
    kernel->value(kernel, &it->frame, operands, it->now, it->result->c);
    if (shape->reads_time) {
        double end = it->now + span;
        kernel->value(kernel, &it->frame, operands, end, &later);
        it->result->c[1] = (later - it->result->c[0]) / (end - it->now);
    }
    if (shape->continuous_end > shape->leaves_end)
        kernel->gradient(kernel, &it->frame, operands, it->now, slopes);
    for (uint32_t k = shape->leaves_end; k < shape->continuous_end; k++) {
        const qd_taylor *operand = &it->segments[operands[k]];
        if (slopes[k] == 0)
            continue;
        for (int degree = 1; degree < QD_TAYLOR_TERMS; degree++)
            it->result->c[degree] += slopes[k] * operand->c[degree];
        it->result->remainder += fabs(slopes[k]) * operand->remainder;
    }
}

/* What does not read the time stands still, and its value costs far less than a series. */
static void hold_constants(const expansion *it) {
    const qd_system *system = it->evaluator->system;
    qd_closure closure = qd_closure_of(it->evaluator, it->state);
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        it->frame.values[closure.leaves[i]] = 0;
    for (const uint32_t *node = closure.nodes; node < closure.nodes + closure.node_count; node++) {
        if (qd_facts_of(system, *node).reads_time)
            continue;
        qd_evaluate_closure(it->evaluator, &it->frame,
                            &(qd_closure){.nodes = node, .node_count = 1}, it->now);
        qd_slot first = system->nodes[*node].target;
        for (qd_slot slot = first; slot < first + qd_shape_of(system, *node)->results; slot++)
            it->segments[slot] = (qd_taylor){.c = {it->frame.values[slot]}, .origin = it->now};
    }
}

static double excess_over(void *context, double span) {
    expansion *it = context;
    const qd_shape *shape = qd_shape_of(it->evaluator->system, it->state);
    qd_closure closure = qd_closure_of(it->evaluator, it->state);
    for (const uint32_t *node = closure.nodes; node < closure.nodes + closure.node_count; node++)
        if (qd_facts_of(it->evaluator->system, *node).reads_time)
            qd_expand_closure(it->evaluator, &it->frame, it->segments, QD_EXACT,
                              &(qd_closure){.nodes = node, .node_count = 1}, it->now, span);
    qd_count_expense(&it->frame, qd_cost_of(shape).series);
    *it->result = (qd_taylor){.origin = it->now};
    if (shape->form == QD_AFFINE)
        expand_affine(it, span);
    else
        qd_expand_alone(it->evaluator, &it->frame, QD_EXACT, it->state, it->now, span, it->result);
    double round_off = QD_COMPUTED_ERROR * fabs(it->result->c[0]);
    return it->excess = it->result->remainder / (it->tolerance + round_off + DBL_MIN);
}

bool qd_renew_forcing(qd_forcing *forcing, qd_instance *instance, qd_taylor *segments,
                      qd_slot state, double tolerance, double now) {
    const int order = QD_TAYLOR_TERMS + 1; /* the tolerance too falls as the span grows */
    const double room_to_double = 1.0 / (1 << order);
    expansion it = {&instance->evaluator,
                    instance->frame,
                    segments,
                    &forcing->segment,
                    state,
                    now,
                    tolerance,
                    0};
    it.frame.segments = segments;
    hold_constants(&it);
    double span =
        qd_fit_span(excess_over, &it, forcing->span, qd_shortest_span(instance, now), order);
    forcing->expiry = now + span;
    forcing->span = it.excess < room_to_double ? qd_min(2 * span, instance->duration) : span;
    return it.excess <= 1;
}
