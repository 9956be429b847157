#include "system/evaluator.h"

#include "system/cost.h"

#include <math.h>
#include <string.h>

/* A node whose operands are being searched. Chains are too long for recursion. */
struct qd_visit {
    uint32_t node, operand;
};

void qd_evaluator_init(qd_evaluator *evaluator, const qd_system *system, const qd_kernel *kernels,
                       qd_arena *arena) {
    assert(system->graph);
    size_t algebraic_nodes = system->first_action - system->state_count, most_partials = 0;
    for (uint32_t i = 0; kernels && i < system->shape_count; i++) {
        size_t partials = system->shapes[i].continuous_end;
        most_partials = partials > most_partials ? partials : most_partials;
    }
    *evaluator = (qd_evaluator){
        .system = system,
        .kernels = kernels,
        .visits = QD_NEW(arena, uint32_t, system->continuous_end),
        .stack = QD_NEW(arena, struct qd_visit, algebraic_nodes),
        .nodes = QD_NEW(arena, uint32_t, algebraic_nodes),
        .leaves = QD_NEW(arena, qd_slot, system->continuous_end),
        .adjoints = QD_NEW(arena, double, system->continuous_end),
        .leaf_partials = QD_NEW(arena, double, system->continuous_end),
        .partials = QD_NEW(arena, double, most_partials),
    };
}

/* Notes a leaf, or returns the node that gives an algebraic slot, unless either was seen before. */
static uint32_t discover(qd_evaluator *evaluator, qd_closure *closure, qd_slot slot) {
    const qd_system *system = evaluator->system;
    if (slot >= system->continuous_end)
        return QD_NONE;
    bool is_leaf = slot < system->leaves_end || (evaluator->cuts && evaluator->cuts[slot]);
    uint32_t node = is_leaf ? QD_NONE : qd_producer_of(system, slot);
    uint32_t *visit = &evaluator->visits[is_leaf ? slot : system->nodes[node].target];
    if (*visit == evaluator->search)
        return QD_NONE;
    *visit = evaluator->search;
    if (is_leaf)
        evaluator->leaves[closure->leaf_count++] = slot;
    return node;
}

static void descend(qd_evaluator *evaluator, qd_closure *closure, uint32_t root) {
    const qd_system *system = evaluator->system;
    uint32_t depth = 0;
    evaluator->stack[depth++] = (struct qd_visit){root, 0};
    while (depth > 0) {
        struct qd_visit *top = &evaluator->stack[depth - 1];
        if (top->operand == qd_shape_of(system, top->node)->continuous_end) {
            evaluator->nodes[closure->node_count++] = top->node;
            depth--;
            continue;
        }
        qd_slot operand = qd_operands_of(system, top->node)[top->operand++];
        uint32_t node = discover(evaluator, closure, operand);
        if (node != QD_NONE)
            evaluator->stack[depth++] = (struct qd_visit){node, 0};
    }
}

static qd_closure begin_search(qd_evaluator *evaluator) {
    if (++evaluator->search == 0) {
        memset(evaluator->visits, 0, evaluator->system->continuous_end * sizeof(uint32_t));
        evaluator->search = 1;
    }
    evaluator->last.is_known = false;
    return (qd_closure){.nodes = evaluator->nodes, .leaves = evaluator->leaves};
}

static inline void search_from(qd_evaluator *evaluator, qd_closure *closure, const qd_slot *slots,
                               size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint32_t node = discover(evaluator, closure, slots[i]);
        if (node != QD_NONE)
            descend(evaluator, closure, node);
    }
}

qd_closure qd_closure_of_slots(qd_evaluator *evaluator, const qd_slot *slots, size_t count) {
    qd_closure closure = begin_search(evaluator);
    search_from(evaluator, &closure, slots, count);
    return closure;
}

qd_closure qd_closure_of_nodes(qd_evaluator *evaluator, const uint32_t *nodes, size_t count) {
    qd_closure closure = begin_search(evaluator);
    for (size_t i = 0; i < count; i++)
        search_from(evaluator, &closure, qd_operands_of(evaluator->system, nodes[i]),
                    qd_shape_of(evaluator->system, nodes[i])->continuous_end);
    return closure;
}

qd_closure qd_search_closure(qd_evaluator *evaluator, uint32_t node) {
    if (evaluator->last.is_known && evaluator->last.node == node &&
        evaluator->last.cuts == evaluator->cuts)
        return evaluator->last.closure;
    const qd_system *system = evaluator->system;
    evaluator->last.closure = qd_closure_of_slots(evaluator, qd_operands_of(system, node),
                                                  qd_shape_of(system, node)->continuous_end);
    evaluator->last.is_known = true;
    evaluator->last.node = node;
    evaluator->last.cuts = evaluator->cuts;
    return evaluator->last.closure;
}

qd_closure qd_closure_of_term(qd_evaluator *evaluator, uint32_t term) {
    const qd_dependencies *graph = evaluator->system->graph;
    const qd_shared_node *owner = &graph->shared[graph->term_owners[term]];
    if (!owner->is_sum)
        return qd_closure_of(evaluator, owner->node);
    return qd_closure_of_slots(evaluator, &graph->term_slots[term], 1);
}

static const qd_kernel *kernel_of(const qd_evaluator *evaluator, uint32_t node) {
    return &evaluator->kernels[evaluator->system->nodes[node].shape];
}

void qd_evaluate_closure(const qd_evaluator *evaluator, const qd_frame *frame,
                         const qd_closure *closure, double t) {
    const qd_system *system = evaluator->system;
    for (uint32_t i = 0; i < closure->node_count; i++) {
        uint32_t node = closure->nodes[i];
        const qd_kernel *kernel = kernel_of(evaluator, node);
        kernel->value(kernel, frame, qd_operands_of(system, node), t,
                      &frame->values[system->nodes[node].target]);
    }
}

/* One step of the chain rule, from a node's results back to its operands. */
static void pull_back(qd_evaluator *evaluator, const qd_frame *frame, uint32_t node, double t,
                      const double *weights) {
    const qd_shape *shape = qd_shape_of(evaluator->system, node);
    const qd_slot *operands = qd_operands_of(evaluator->system, node);
    if (shape->continuous_end == 0)
        return;
    const qd_kernel *kernel = kernel_of(evaluator, node);
    double weight = kernel->loop ? 1 : *weights;
    if (weight == 0) /* as a branch that is not taken has, which may have no derivative */
        return;
    if (kernel->loop)
        kernel->loop->pull_back(kernel, frame, operands, t, weights, evaluator->partials);
    else
        kernel->gradient(kernel, frame, operands, t, evaluator->partials);
    for (uint32_t k = 0; k < shape->continuous_end; k++)
        evaluator->adjoints[operands[k]] += weight * evaluator->partials[k];
}

/* Reverse-mode differentiation (Griewank and Walther, Evaluating Derivatives, chapter 3), from the
 * adjoints that have been seeded. It leaves them all zero again. */
static const double *pull_back_closure(qd_evaluator *evaluator, const qd_frame *frame,
                                       const qd_closure *closure, double t) {
    const qd_system *system = evaluator->system;
    for (uint32_t i = closure->node_count; i-- > 0;) {
        uint32_t node = closure->nodes[i];
        double *weights = &evaluator->adjoints[system->nodes[node].target];
        pull_back(evaluator, frame, node, t, weights);
        qd_count_expense(frame,
                         QD_PARTIALS_IN_VALUES * qd_cost_of(qd_shape_of(system, node)).value);
        memset(weights, 0, qd_shape_of(system, node)->results * sizeof *weights);
    }
    for (uint32_t i = 0; i < closure->leaf_count; i++) {
        evaluator->leaf_partials[i] = evaluator->adjoints[closure->leaves[i]];
        evaluator->adjoints[closure->leaves[i]] = 0;
    }
    return evaluator->leaf_partials;
}

const double *qd_leaf_partials(qd_evaluator *evaluator, const qd_frame *frame, uint32_t node,
                               double t) {
    const qd_system *system = evaluator->system;
    const qd_shape *shape = qd_shape_of(system, node);
    if (shape->leaves_end == shape->continuous_end && !shape->is_loop) {
        const qd_kernel *kernel = kernel_of(evaluator, node);
        if (shape->leaves_end > 0)
            kernel->gradient(kernel, frame, qd_operands_of(system, node), t,
                             evaluator->leaf_partials);
        return evaluator->leaf_partials;
    }
    qd_closure closure = qd_closure_of(evaluator, node);
    qd_evaluate_closure(evaluator, frame, &closure, t);
    pull_back(evaluator, frame, node, t, &(double){1});
    return pull_back_closure(evaluator, frame, &closure, t);
}

const double *qd_slot_partials(qd_evaluator *evaluator, const qd_frame *frame, qd_slot slot,
                               double t) {
    qd_closure closure = qd_closure_of_slots(evaluator, &slot, 1);
    qd_evaluate_closure(evaluator, frame, &closure, t);
    evaluator->adjoints[slot] = 1;
    return pull_back_closure(evaluator, frame, &closure, t);
}

double qd_partial_in(qd_evaluator *evaluator, const qd_frame *frame, uint32_t node, qd_slot leaf,
                     double t) {
    const double *partials = qd_leaf_partials(evaluator, frame, node, t);
    qd_closure closure = qd_closure_of(evaluator, node);
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        if (closure.leaves[i] == leaf)
            return partials[i];
    return 0;
}

double qd_size_of_node(const qd_evaluator *evaluator, const qd_frame *frame, uint32_t node,
                       double t, const double *sizes) {
    const qd_slot *operands = qd_operands_of(evaluator->system, node);
    const qd_kernel *kernel = kernel_of(evaluator, node);
    uint32_t count = qd_shape_of(evaluator->system, node)->continuous_end;
    if (count > 0)
        kernel->gradient(kernel, frame, operands, t, evaluator->partials);
    double size = 0;
    for (uint32_t k = 0; k < count; k++)
        if (isfinite(evaluator->partials[k]))
            size += fabs(evaluator->partials[k]) * sizes[operands[k]];
    return size;
}

void qd_size_results(const qd_evaluator *evaluator, const qd_frame *frame, uint32_t node, double t,
                     double *sizes) {
    const qd_shape *shape = qd_shape_of(evaluator->system, node);
    const qd_slot *operands = qd_operands_of(evaluator->system, node);
    const qd_kernel *kernel = kernel_of(evaluator, node);
    qd_slot target = evaluator->system->nodes[node].target;
    kernel->value(kernel, frame, operands, t, &frame->values[target]);
    if (kernel->loop) {
        for (uint32_t k = 0; k < shape->continuous_end; k++)
            evaluator->partials[k] = sizes[operands[k]];
        kernel->loop->propagate(kernel, frame, operands, t, evaluator->partials, 1, &sizes[target]);
    } else {
        sizes[target] = qd_size_of_node(evaluator, frame, node, t, sizes);
    }
    for (qd_slot result = target; result < target + shape->results; result++) {
        double size = sizes[result] + fabs(frame->values[result]);
        sizes[result] = isfinite(size) ? size : 0;
    }
}

double qd_size_of_terms(qd_evaluator *evaluator, const qd_frame *frame, uint32_t node, double t) {
    qd_closure closure = qd_closure_of(evaluator, node);
    double *sizes = evaluator->leaf_partials;
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        sizes[closure.leaves[i]] = fabs(frame->values[closure.leaves[i]]);
    for (uint32_t i = 0; i < closure.node_count; i++)
        qd_size_results(evaluator, frame, closure.nodes[i], t, sizes);
    return qd_size_of_node(evaluator, frame, node, t, sizes);
}

void qd_expand_closure(const qd_evaluator *evaluator, const qd_frame *frame, qd_taylor *segments,
                       qd_series_kind kind, const qd_closure *closure, double t, double span) {
    for (uint32_t i = 0; i < closure->node_count; i++) {
        uint32_t node = closure->nodes[i];
        qd_count_expense(frame, qd_cost_of(qd_shape_of(evaluator->system, node)).series);
        qd_expand_alone(evaluator, frame, kind, node, t, span,
                        &segments[evaluator->system->nodes[node].target]);
    }
}
