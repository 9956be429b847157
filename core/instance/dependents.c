#include "instance/dependents.h"

#include "instance/iteration_state.h"

enum {
    READ_BY_ANY = READ_BY_PARTIAL_FUNCTION | READ_BY_ASSERTION | READ_BY_OTHERS
};

static uint16_t kind_of_reader(const qd_iteration *iteration, uint32_t node) {
    const qd_shape *shape = qd_shape_of(iteration->system, node);
    if (shape->role == QD_ASSIGN && !shape->guarded)
        return iteration->slot_marks[iteration->system->nodes[node].target] & READ_BY_ANY;
    if (shape->role == QD_ASSERT || shape->role == QD_WARN || shape->role == QD_QUOTE)
        return READ_BY_ASSERTION;
    return shape->role <= QD_FLOOR && shape->is_partial ? READ_BY_PARTIAL_FUNCTION : READ_BY_OTHERS;
}

/* Returns whether any mark is new. */
static bool mark_operands(qd_iteration *iteration, uint32_t node) {
    const qd_shape *shape = qd_shape_of(iteration->system, node);
    uint16_t kind = kind_of_reader(iteration, node);
    bool is_new = false;
    for (uint32_t k = shape->continuous_end; k < shape->discrete_end; k++) {
        uint16_t *marks = &iteration->slot_marks[qd_operands_of(iteration->system, node)[k]];
        is_new |= (*marks & kind) != kind;
        *marks |= kind;
    }
    return is_new;
}

/* Actions mostly come after those that they read, so a few sweeps from the last one suffice. */
void qd_mark_dependents(qd_iteration *iteration) {
    const qd_system *system = iteration->system;
    for (uint32_t node = 0; node < system->first_action; node++)
        mark_operands(iteration, node);
    for (bool is_new = true; is_new;) {
        is_new = false;
        for (uint32_t node = system->node_count; node-- > system->first_action;)
            is_new |= mark_operands(iteration, node);
    }
}

bool qd_selects_partial_function(const qd_iteration *iteration, qd_slot condition) {
    return iteration->slot_marks[condition] & READ_BY_PARTIAL_FUNCTION;
}

bool qd_is_only_asserted(const qd_iteration *iteration, qd_slot condition) {
    return (iteration->slot_marks[condition] & READ_BY_ANY) == READ_BY_ASSERTION &&
           !iteration->previous[condition];
}

bool qd_reads_change(const qd_iteration *iteration, uint32_t node) {
    const qd_shape *shape = qd_shape_of(iteration->system, node);
    for (uint32_t k = shape->continuous_end; k < shape->discrete_end; k++)
        if (iteration->slot_marks[qd_operands_of(iteration->system, node)[k]] & CHANGED)
            return true;
    return false;
}

bool qd_closure_reads_change(const qd_iteration *iteration, qd_evaluator *evaluator,
                             uint32_t node) {
    if (!qd_facts_of(iteration->system, node).reads_discrete)
        return false;
    qd_closure closure = qd_closure_of(evaluator, node);
    bool reads = qd_reads_change(iteration, node);
    for (uint32_t k = 0; k < closure.node_count && !reads; k++)
        reads = qd_reads_change(iteration, closure.nodes[k]);
    return reads;
}

static void list_readers(qd_iteration *iteration, qd_slot slot, list *found) {
    QD_EACH (reader, &iteration->readers, slot)
        if (mark(&iteration->node_marks[*reader], IS_DEPENDENT))
            append(found, *reader);
    if (iteration->previous[slot])
        list_readers(iteration, iteration->previous[slot], found);
}

uint32_t qd_list_dependents(qd_iteration *iteration, qd_slot slot, uint32_t *nodes) {
    const qd_system *system = iteration->system;
    list found;
    found.items = found.end = nodes;
    list_readers(iteration, slot, &found);
    for (const uint32_t *node = nodes; node < found.end; node++) {
        const qd_shape *shape = qd_shape_of(system, *node);
        if (shape->role == QD_DERIVATIVE || shape->role >= QD_PROJECT)
            continue;
        for (uint32_t k = 0; k < (shape->role == QD_ALGEBRAIC ? shape->results : 1); k++)
            list_readers(iteration, system->nodes[*node].target + k, &found);
    }
    for (const uint32_t *node = nodes; node < found.end; node++)
        unmark(&iteration->node_marks[*node], IS_DEPENDENT);
    return length_of(&found);
}
