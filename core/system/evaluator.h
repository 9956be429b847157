/* Evaluates a node together with the algebraic nodes that it reads, directly or not. */
#ifndef QD_SYSTEM_EVALUATOR_H
#define QD_SYSTEM_EVALUATOR_H

#include "system/graph.h"

/* What lies beneath some nodes or slots. Valid until the evaluator's next use. */
typedef struct qd_closure {
    const uint32_t *nodes; /* algebraic, in an order in which they can be evaluated */
    const qd_slot *leaves;
    uint32_t node_count, leaf_count;
} qd_closure;

typedef struct qd_evaluator {
    const qd_system *system;
    const qd_kernel *kernels;
    const bool *cuts; /* by slot, or NULL: algebraic variables that count as leaves */
    uint32_t *visits; /* by continuous slot: the last search that reached it */
    uint32_t search;
    struct qd_visit *stack;
    uint32_t *nodes;
    qd_slot *leaves;
    double *adjoints, *partials, *leaf_partials;

    /* The last search, if it was for a node. Its closure is often wanted several times in a row. */
    struct {
        bool is_known;
        uint32_t node;
        const bool *cuts;
        qd_closure closure;
    } last;
} qd_evaluator;

/* Check arena->exhausted afterwards. `kernels` may be NULL if only closures are wanted. */
void qd_evaluator_init(qd_evaluator *evaluator, const qd_system *system, const qd_kernel *kernels,
                       qd_arena *arena);

qd_closure qd_closure_of_slots(qd_evaluator *evaluator, const qd_slot *slots, size_t count);

qd_closure qd_closure_of_nodes(qd_evaluator *evaluator, const uint32_t *nodes, size_t count);

qd_closure qd_search_closure(qd_evaluator *evaluator, uint32_t node);

static inline qd_closure qd_closure_of(qd_evaluator *evaluator, uint32_t node) {
    const qd_shape *shape = qd_shape_of(evaluator->system, node);
    const qd_slot *operands = qd_operands_of(evaluator->system, node);
    for (uint32_t k = shape->leaves_end; k < shape->continuous_end; k++)
        if (!evaluator->cuts || !evaluator->cuts[operands[k]])
            return qd_search_closure(evaluator, node);
    return (qd_closure){.leaves = operands, .leaf_count = shape->continuous_end};
}

/* That of its slot, for a term of a sum; else that of its shared node. */
qd_closure qd_closure_of_term(qd_evaluator *evaluator, uint32_t term);

/* Brings a closure's algebraic variables up to date from the leaves in frame->values. */
void qd_evaluate_closure(const qd_evaluator *evaluator, const qd_frame *frame,
                         const qd_closure *closure, double t);

/* The value of a node with one result, from its operands in frame->values. */
static inline double qd_evaluate_alone(const qd_evaluator *evaluator, const qd_frame *frame,
                                       uint32_t node, double t) {
    const qd_kernel *kernel = &evaluator->kernels[evaluator->system->nodes[node].shape];
    double value = 0;
    kernel->value(kernel, frame, qd_operands_of(evaluator->system, node), t, &value);
    return value;
}

/* The same from the leaves in frame->values. */
static inline double qd_evaluate(qd_evaluator *evaluator, const qd_frame *frame, uint32_t node,
                                 double t) {
    qd_closure closure = qd_closure_of(evaluator, node);
    if (closure.node_count > 0)
        qd_evaluate_closure(evaluator, frame, &closure, t);
    return qd_evaluate_alone(evaluator, frame, node, t);
}

/* The partial derivatives of that value in the leaves of qd_closure_of(node), in their order. Valid
 * until the evaluator's next use. */
const double *qd_leaf_partials(qd_evaluator *evaluator, const qd_frame *frame, uint32_t node,
                               double t);

/* The same for a continuous slot, in the leaves of qd_closure_of_slots(). */
const double *qd_slot_partials(qd_evaluator *evaluator, const qd_frame *frame, qd_slot slot,
                               double t);

/* The *size* of y(x) is |y| plus the sum of |dy/dx| times the size of x, and that of a leaf is its
 * magnitude: Wilkinson's running bound on round-off, in units of the machine's precision. This
 * evaluates an algebraic node, and finds the sizes of its results from those of its operands. Both
 * are in `sizes`, by slot. */
void qd_size_results(const qd_evaluator *evaluator, const qd_frame *frame, uint32_t node, double t,
                     double *sizes);

/* The size of the terms of a node with one result, from its operands and their `sizes`. */
double qd_size_of_node(const qd_evaluator *evaluator, const qd_frame *frame, uint32_t node,
                       double t, const double *sizes);

/* The same from the leaves in frame->values. */
double qd_size_of_terms(qd_evaluator *evaluator, const qd_frame *frame, uint32_t node, double t);

/* One of a node's partial derivatives, which is zero if it does not read the leaf. */
double qd_partial_in(qd_evaluator *evaluator, const qd_frame *frame, uint32_t node, qd_slot leaf,
                     double t);

/* No segment is cut shorter than this: two units of round-off in the time, and near the start those
 * of a time that is negligible in the run. */
static inline double qd_least_span(double now, double duration) {
    return 0x1p-51 * (now + 0x1p-40 * (duration > 0 ? duration : 1));
}

typedef enum qd_series_kind {
    QD_QUANTIZED,
    QD_EXACT,
} qd_series_kind;

/* The segments of a node's results over [t, t + span], from its operands in frame->segments. */
static inline void qd_expand_alone(const qd_evaluator *evaluator, const qd_frame *frame,
                                   qd_series_kind kind, uint32_t node, double t, double span,
                                   qd_taylor *results) {
    const qd_kernel *kernel = &evaluator->kernels[evaluator->system->nodes[node].shape];
    qd_series_function *series = kind == QD_QUANTIZED ? kernel->quantized : kernel->exact;
    series(kernel, frame, qd_operands_of(evaluator->system, node), t, span, results);
}

/* Writes the segments of a closure's algebraic variables over [t, t + span] to `segments`, which
 * must be frame->segments. */
void qd_expand_closure(const qd_evaluator *evaluator, const qd_frame *frame, qd_taylor *segments,
                       qd_series_kind kind, const qd_closure *closure, double t, double span);

/* The segment of a node with one result, likewise. */
static inline void qd_expand(qd_evaluator *evaluator, const qd_frame *frame, qd_taylor *segments,
                             qd_series_kind kind, uint32_t node, double t, double span,
                             qd_taylor *result) {
    qd_closure closure = qd_closure_of(evaluator, node);
    if (closure.node_count > 0)
        qd_expand_closure(evaluator, frame, segments, kind, &closure, t, span);
    qd_expand_alone(evaluator, frame, kind, node, t, span, result);
}

#endif
