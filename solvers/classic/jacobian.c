#include "classic/jacobian.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum {
    MAX_ENTRIES = 1 << 25, /* which take over a gigabyte with their factors */
};

static const qd_kernel *kernel_of(const qd_jacobian *jacobian, uint32_t node) {
    const qd_instance *instance = jacobian->ode->instance;
    return &instance->program->kernels[instance->system->nodes[node].shape];
}

static uint32_t row_count_of(const qd_jacobian *jacobian, uint32_t node) {
    return qd_shape_of(jacobian->ode->instance->system, node)->results;
}

static uint32_t column_of(const qd_jacobian *jacobian, qd_slot slot) {
    const qd_ode *ode = jacobian->ode;
    if (slot < ode->instance->system->leaves_end)
        return qd_ode_index(ode, slot);
    assert(jacobian->border_rows[slot] >= ode->size);
    return jacobian->border_rows[slot];
}

/* ---- The pattern ---- */

/* A loop's algebraic operands join it, so that its rows are its own partial derivatives. */
static void mark_loop(const qd_system *system, uint32_t node, bool *in_border) {
    const qd_shape *shape = qd_shape_of(system, node);
    memset(in_border + system->nodes[node].target, true, shape->results);
    for (uint32_t k = shape->leaves_end; k < shape->continuous_end; k++)
        in_border[qd_operands_of(system, node)[k]] = true;
}

/* The rows of a loop that may be singular would make the whole matrix so. A loop that reads such a
 * one then lacks its columns. */
static bool goes_by_chain_rule(const qd_system *system, uint32_t node, const bool *in_border) {
    const qd_shape *shape = qd_shape_of(system, node);
    bool does = shape->may_be_singular;
    for (uint32_t k = shape->leaves_end; shape->is_loop && k < shape->continuous_end; k++)
        does |= !in_border[qd_operands_of(system, node)[k]];
    return does;
}

static void add_border(qd_jacobian *jacobian, qd_arena *arena) {
    const qd_instance *instance = jacobian->ode->instance;
    const qd_system *system = instance->system;
    const qd_closure *closure = &jacobian->ode->closure;
    bool *in_border =
        qd_arena_copy(arena, system->graph->is_shared, system->continuous_end, sizeof(bool));
    jacobian->border_rows = QD_NEW(arena, uint32_t, system->continuous_end);
    jacobian->evaluator = QD_NEW(arena, qd_evaluator, 1);
    if (arena->exhausted)
        return;
    qd_evaluator_init(jacobian->evaluator, system, instance->program->kernels, arena);
    jacobian->evaluator->cuts = in_border;
    for (uint32_t i = 0; i < closure->node_count; i++)
        if (kernel_of(jacobian, closure->nodes[i])->loop)
            mark_loop(system, closure->nodes[i], in_border);
    for (const uint32_t *node = closure->nodes; node < closure->nodes + closure->node_count; node++)
        if (goes_by_chain_rule(system, *node, in_border))
            memset(in_border + system->nodes[*node].target, false, row_count_of(jacobian, *node));
    for (uint32_t i = 0; i < closure->node_count; i++) {
        uint32_t node = closure->nodes[i];
        if (!in_border[system->nodes[node].target])
            continue;
        jacobian->nodes[jacobian->node_count++] = node;
        for (uint32_t k = 0; k < row_count_of(jacobian, node); k++)
            jacobian->border_rows[system->nodes[node].target + k] = jacobian->size++;
    }
}

static size_t partial_count_of(const qd_jacobian *jacobian, uint32_t node) {
    const qd_loop_partials *loop = kernel_of(jacobian, node)->loop;
    return loop ? loop->starts[row_count_of(jacobian, node)]
                : qd_closure_of(jacobian->evaluator, node).leaf_count;
}

typedef struct layout {
    qd_jacobian *jacobian;
    uint32_t row_count, entry_count, *destination;
    uint32_t *latest; /* by column: 1 + its last entry so far, as a row may read a slot twice */
} layout;

static uint32_t entry_in_last_row(layout *to, uint32_t column) {
    if (to->latest[column] <= to->jacobian->starts[to->row_count - 1]) {
        to->jacobian->columns[to->entry_count++] = column;
        to->latest[column] = to->entry_count;
    }
    return to->latest[column] - 1;
}

static void begin_row(layout *to) {
    to->jacobian->starts[to->row_count++] = to->entry_count;
    entry_in_last_row(to, to->row_count - 1);
}

static void add_partial(layout *to, qd_slot slot) {
    uint32_t column = column_of(to->jacobian, slot);
    *to->destination++ = column == QD_NONE ? QD_NONE : entry_in_last_row(to, column);
}

static void lay_out_node(layout *to, uint32_t node) {
    const qd_jacobian *jacobian = to->jacobian;
    const qd_loop_partials *loop = kernel_of(jacobian, node)->loop;
    if (!loop) {
        qd_closure closure = qd_closure_of(jacobian->evaluator, node);
        begin_row(to);
        for (uint32_t i = 0; i < closure.leaf_count; i++)
            add_partial(to, closure.leaves[i]);
        return;
    }
    const qd_slot *operands = qd_operands_of(jacobian->ode->instance->system, node);
    for (uint32_t k = 0; k < row_count_of(jacobian, node); k++) {
        begin_row(to);
        for (unsigned at = loop->starts[k]; at < loop->starts[k + 1]; at++)
            add_partial(to, operands[loop->positions[at]]);
    }
}

static qd_status lay_out(qd_jacobian *jacobian, size_t partial_count, size_t most_of_a_node) {
    qd_instance *instance = jacobian->ode->instance;
    qd_arena *arena = &instance->arena;
    jacobian->starts = QD_NEW(arena, uint32_t, jacobian->size + 1);
    jacobian->columns = QD_NEW(arena, uint32_t, partial_count + jacobian->size);
    jacobian->entries = QD_NEW(arena, double, partial_count + jacobian->size);
    jacobian->destinations = QD_NEW(arena, uint32_t, partial_count);
    jacobian->partials = QD_NEW(arena, double, most_of_a_node);
    jacobian->leeways = QD_NEW(arena, double, jacobian->size);
    layout to = {.jacobian = jacobian,
                 .destination = jacobian->destinations,
                 .latest = QD_NEW(arena, uint32_t, jacobian->size)};
    QD_TRY(qd_instance_check_memory(instance));
    for (uint32_t i = 0; i < jacobian->node_count; i++)
        lay_out_node(&to, jacobian->nodes[i]);
    assert(to.row_count == jacobian->size);
    jacobian->starts[jacobian->size] = to.entry_count;
    return QD_OK;
}

qd_status qd_jacobian_init(qd_jacobian *jacobian, const qd_ode *ode, bool may_have_border) {
    qd_instance *instance = ode->instance;
    *jacobian = (qd_jacobian){
        .ode = ode,
        .evaluator = &instance->evaluator,
        .size = ode->size,
        .nodes = QD_NEW(&instance->arena, uint32_t, (size_t)ode->size + ode->closure.node_count),
        .node_count = ode->size};
    QD_TRY(qd_instance_check_memory(instance));
    memcpy(jacobian->nodes, ode->states, ode->size * sizeof *ode->states);
    if (may_have_border && ode->closure.node_count > 0)
        add_border(jacobian, &instance->arena);
    QD_TRY(qd_instance_check_memory(instance));
    size_t total = 0, most = 0;
    for (uint32_t i = 0; i < jacobian->node_count && total <= MAX_ENTRIES; i++) {
        size_t count = partial_count_of(jacobian, jacobian->nodes[i]);
        total += count;
        most = count > most ? count : most;
    }
    if (total <= MAX_ENTRIES)
        return lay_out(jacobian, total, most);
    qd_coordinator_fail(instance->coordinator, QD_REFUSED,
                        "the Jacobian of these %u states has more entries than the limit of "
                        "%d; choose a method that needs none, such as cvode-adams",
                        ode->size, MAX_ENTRIES);
    return QD_REFUSED;
}

/* ---- The entries ---- */

/* The partial derivatives of a node's rows, or NULL for a loop that is singular. */
static const double *partials_of(qd_jacobian *jacobian, uint32_t node, double t) {
    const qd_instance *instance = jacobian->ode->instance;
    const qd_kernel *kernel = kernel_of(jacobian, node);
    if (!kernel->loop)
        return qd_leaf_partials(jacobian->evaluator, &instance->frame, node, t);
    return kernel->loop->evaluate(kernel, &instance->frame, qd_operands_of(instance->system, node),
                                  t, jacobian->partials)
               ? jacobian->partials
               : NULL;
}

/* The equation of an assignment z = h is h - z = 0. A singular loop is taken to stand still. */
void qd_jacobian_evaluate(qd_jacobian *jacobian, double t, const double *y) {
    const qd_ode *ode = jacobian->ode;
    t += ode->epoch;
    qd_ode_load(ode, t, y);
    if (jacobian->size > ode->size)
        qd_evaluate_closure(jacobian->evaluator, &ode->instance->frame, &ode->closure, t);
    memset(jacobian->entries, 0, jacobian->starts[jacobian->size] * sizeof *jacobian->entries);
    const uint32_t *destinations = jacobian->destinations;
    for (uint32_t i = 0, row = 0; i < jacobian->node_count; i++) {
        uint32_t node = jacobian->nodes[i];
        size_t count = partial_count_of(jacobian, node);
        const double *partials = partials_of(jacobian, node, t);
        for (size_t k = 0; partials && k < count; k++)
            if (destinations[k] != QD_NONE && isfinite(partials[k]))
                jacobian->entries[destinations[k]] += partials[k];
        destinations += count;
        bool is_assigned = row >= ode->size && !(kernel_of(jacobian, node)->loop && partials);
        for (uint32_t end = row + row_count_of(jacobian, node); row < end; row++)
            if (is_assigned)
                jacobian->entries[jacobian->starts[row]] = -1;
    }
}

/* ---- Leeways ---- */

double qd_jacobian_leeway(const qd_jacobian *jacobian, uint32_t row) {
    double leeway = 0;
    for (uint32_t i = jacobian->starts[row]; i < jacobian->starts[row + 1]; i++)
        if (jacobian->entries[i] != 0)
            leeway += fabs(jacobian->entries[i]) * jacobian->leeways[jacobian->columns[i]];
    return leeway;
}

static void find_loop_leeways(qd_jacobian *jacobian, uint32_t node, double t, double *leeways) {
    const qd_instance *instance = jacobian->ode->instance;
    const qd_kernel *kernel = kernel_of(jacobian, node);
    const qd_slot *operands = qd_operands_of(instance->system, node);
    for (uint32_t k = 0; k < qd_shape_of(instance->system, node)->continuous_end; k++) {
        uint32_t column = column_of(jacobian, operands[k]);
        jacobian->partials[k] = column == QD_NONE ? 0 : jacobian->leeways[column];
    }
    kernel->loop->propagate(kernel, &instance->frame, operands, t, jacobian->partials, 0, leeways);
}

void qd_jacobian_find_leeways(qd_jacobian *jacobian, double t, const double *y) {
    const qd_ode *ode = jacobian->ode;
    qd_jacobian_evaluate(jacobian, t, y);
    for (uint32_t row = 0; row < jacobian->size; row++)
        jacobian->leeways[row] = row < ode->size ? qd_ode_tolerance(ode, row, y[row]) : 0;
    for (uint32_t i = ode->size, row = i; i < jacobian->node_count; i++) {
        uint32_t node = jacobian->nodes[i];
        if (kernel_of(jacobian, node)->loop)
            find_loop_leeways(jacobian, node, t + ode->epoch, jacobian->leeways + row);
        else
            jacobian->leeways[row] = qd_jacobian_leeway(jacobian, row);
        row += row_count_of(jacobian, node);
    }
}
