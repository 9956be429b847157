#include "classic/ode.h"

#include "instance/domain.h"
#include "math/polynomial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Round-off alone fails error tests that ask for more. */
static const double least_rtol = 4e-15;

static int compare_slots(const void *a, const void *b) {
    qd_slot left = *(const qd_slot *)a, right = *(const qd_slot *)b;
    return (left > right) - (left < right);
}

uint32_t qd_find_slot(const qd_slot *slots, uint32_t count, qd_slot slot) {
    const qd_slot *found = bsearch(&slot, slots, count, sizeof slot, compare_slots);
    return found ? (uint32_t)(found - slots) : QD_NONE;
}

qd_closure qd_keep_closure(qd_instance *instance, const uint32_t *nodes, uint32_t count) {
    const qd_system *system = instance->system;
    size_t total = 0;
    for (uint32_t i = 0; i < count; i++)
        total += qd_shape_of(system, nodes[i])->continuous_end;
    qd_slot *slots = qd_recycler_new(instance->arena.recycler, total + 1, sizeof *slots),
            *next = slots;
    if (!slots) {
        instance->arena.exhausted = true;
        return (qd_closure){0};
    }
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t k = 0; k < qd_shape_of(system, nodes[i])->continuous_end; k++)
            *next++ = qd_operands_of(system, nodes[i])[k];
    qd_closure kept = qd_closure_of_slots(&instance->evaluator, slots, total);
    qd_recycle(instance->arena.recycler, slots);
    kept.nodes = qd_arena_copy(&instance->arena, kept.nodes, kept.node_count, sizeof *kept.nodes);
    kept.leaves =
        qd_arena_copy(&instance->arena, kept.leaves, kept.leaf_count, sizeof *kept.leaves);
    return instance->arena.exhausted ? (qd_closure){0} : kept;
}

static qd_form wildest(const qd_system *system, const uint32_t *nodes, uint32_t count,
                       qd_form form) {
    for (uint32_t i = 0; i < count; i++)
        if (qd_shape_of(system, nodes[i])->form > form)
            form = qd_shape_of(system, nodes[i])->form;
    return form;
}

static void find_inputs(qd_ode *ode) {
    const qd_closure *closure = &ode->closure;
    uint32_t count = 0;
    for (uint32_t i = 0; i < closure->leaf_count; i++)
        count += qd_ode_index(ode, closure->leaves[i]) == QD_NONE;
    ode->inputs = QD_NEW(&ode->instance->arena, qd_slot, count);
    ode->input_segments = QD_NEW(&ode->instance->arena, qd_taylor, count);
    if (ode->instance->arena.exhausted)
        return;
    for (uint32_t i = 0; i < closure->leaf_count; i++)
        if (qd_ode_index(ode, closure->leaves[i]) == QD_NONE)
            ode->inputs[ode->input_count++] = closure->leaves[i];
    qsort(ode->inputs, count, sizeof *ode->inputs, compare_slots);
}

/* Error norms divide by the tolerance and square the result. */
static double least_atol(const qd_ode *ode, uint32_t index) {
    return qd_max(1e-100 * qd_min(ode->instance->nominals[ode->states[index]], 1), 1e-300);
}

void qd_ode_reset_tolerance(qd_ode *ode, uint32_t index) {
    qd_tolerance tolerance = ode->instance->tolerances[ode->states[index]];
    ode->rtols[index] = qd_max(ode->scale * tolerance.relative, least_rtol);
    ode->atols[index] = qd_max(ode->scale * tolerance.absolute, least_atol(ode, index));
}

void qd_ode_fix_tolerance(qd_ode *ode, uint32_t index, double tolerance) {
    ode->rtols[index] = least_rtol;
    ode->atols[index] = qd_max(tolerance, least_atol(ode, index));
}

void qd_ode_init(qd_ode *ode, qd_instance *instance, qd_subset subset, double scale,
                 uint64_t *evaluations) {
    qd_arena *arena = &instance->arena;
    *ode = (qd_ode){
        .instance = instance,
        .states = qd_arena_copy(arena, subset.states, subset.count, sizeof *subset.states),
        .size = subset.count,
        .is_whole = subset.count == instance->system->state_count,
        .closure = qd_keep_closure(instance, subset.states, subset.count),
        .rtols = QD_NEW(arena, double, subset.count),
        .atols = QD_NEW(arena, double, subset.count),
        .scale = scale,
        .leniency = 1,
        .fault_states = QD_NEW(arena, double, subset.count),
    };
    ode->evaluations = evaluations;
    if (arena->exhausted)
        return;
    ode->form = wildest(instance->system, subset.states, subset.count, QD_AFFINE);
    ode->form = wildest(instance->system, ode->closure.nodes, ode->closure.node_count, ode->form);
    for (uint32_t i = 0; i < subset.count; i++)
        qd_ode_reset_tolerance(ode, i);
    find_inputs(ode);
    if (ode->input_count == 0 && qd_instance_sweeps(instance, ode->size))
        ode->program = instance->program;
}

void qd_ode_load_inputs(const qd_ode *ode, double t) {
    for (uint32_t i = 0; i < ode->input_count; i++)
        ode->instance->frame.values[ode->inputs[i]] = qd_taylor_at(&ode->input_segments[i], t);
}

void qd_ode_load(const qd_ode *ode, double t, const double *y) {
    double *values = ode->instance->frame.values;
    qd_ode_load_inputs(ode, t);
    if (ode->is_whole && y != values)
        memcpy(values, y, ode->size * sizeof *y);
    for (uint32_t i = 0; !ode->is_whole && i < ode->size; i++)
        values[ode->states[i]] = y[i];
}

static void rates_node_by_node(const qd_ode *ode, double t, const double *y, double *rates) {
    const qd_instance *instance = ode->instance;
    qd_ode_load(ode, t, y);
    qd_evaluate_closure(&instance->evaluator, &instance->frame, &ode->closure, t);
    for (uint32_t i = 0; i < ode->size; i++)
        rates[i] = qd_evaluate_alone(&instance->evaluator, &instance->frame, ode->states[i], t);
}

QD_INLINE void plain_rates(const qd_ode *ode, double t, const double *y, double *rates) {
    *ode->evaluations += ode->size;
    if (!qd_instance_sweeps(ode->instance, ode->size)) {
        rates_node_by_node(ode, t, y, rates);
        return;
    }
    qd_ode_load_inputs(ode, t);
    ode->instance->program->rates(ode->instance->program, &ode->instance->frame, t, y, rates);
}

/* States that one derivative has moved to an edge stay there for the next. */
__attribute__((noinline)) static void continued_rates(const qd_ode *ode, double t, const double *y,
                                                      double *rates) {
    qd_instance *instance = ode->instance;
    plain_rates(ode, t, y, rates);
    if (qd_all_finite(rates, ode->size) || !qd_all_finite(y, ode->size))
        return;
    qd_ode_load(ode, t, y);
    for (uint32_t i = 0; i < ode->size; i++) {
        if (!isfinite(rates[i]))
            rates[i] = qd_evaluate(&instance->evaluator, &instance->frame, ode->states[i], t);
        if (!isfinite(rates[i]))
            rates[i] = qd_value_at_edge(instance, ode->states[i], &t, QD_CLASSIC_REACH);
        if (!isfinite(rates[i]))
            return;
    }
}

void qd_ode_general_rates(const qd_ode *ode, double t, const double *y, double *rates) {
    if (ode->has_edges)
        continued_rates(ode, t + ode->epoch, y, rates);
    else
        plain_rates(ode, t + ode->epoch, y, rates);
}

bool qd_ode_finite_rates(qd_ode *ode, double t, const double *y, double *rates) {
    qd_ode_rates(ode, t, y, rates);
    if (qd_all_finite(rates, ode->size))
        return true;
    if (!ode->has_edges && ode->form >= QD_GENERAL) {
        ode->has_edges = true;
        qd_ode_rates(ode, t, y, rates);
        if (qd_all_finite(rates, ode->size))
            return true;
    }
    if (qd_all_finite(y, ode->size)) {
        ode->has_fault = true;
        ode->fault_time = t + ode->epoch;
        memcpy(ode->fault_states, y, ode->size * sizeof *y);
    }
    return false;
}
