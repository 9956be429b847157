#include "system/finish.h"

#include "system/evaluator.h"
#include "system/feedback.h"
#include "system/sharing.h"

/* ---- Nodes ---- */

static const uint32_t *list_producers(const qd_system *system, qd_arena *arena) {
    uint32_t *producers = QD_NEW(arena, uint32_t, system->continuous_end - system->leaves_end);
    for (uint32_t node = system->state_count; producers && node < system->first_action; node++)
        for (uint32_t k = 0; k < qd_shape_of(system, node)->results; k++)
            producers[system->nodes[node].target + k - system->leaves_end] = node;
    return producers;
}

static qd_facts gather_facts(const qd_system *system, uint32_t node) {
    const qd_dependencies *graph = system->graph;
    const qd_shape *shape = qd_shape_of(system, node);
    qd_facts facts = {.form = shape->form & 7,
                      .form_above_aggregates = shape->form & 7,
                      .reads_time = shape->reads_time,
                      .reads_discrete = shape->discrete_end > shape->continuous_end,
                      .reads_leaf = shape->leaves_end > 0,
                      .is_linear = shape->is_linear};
    for (uint32_t k = shape->leaves_end; k < shape->continuous_end; k++) {
        qd_slot operand = qd_operands_of(system, node)[k];
        assert(shape->role != QD_ALGEBRAIC || qd_producer_of(system, operand) < node);
        qd_facts beneath = qd_facts_of(system, qd_producer_of(system, operand));
        if (beneath.form > facts.form)
            facts.form = beneath.form;
        if (beneath.form_above_aggregates > facts.form_above_aggregates &&
            !graph->is_aggregate[operand])
            facts.form_above_aggregates = beneath.form_above_aggregates;
        facts.reads_time |= beneath.reads_time;
        facts.reads_discrete |= beneath.reads_discrete;
        facts.reads_leaf |= beneath.reads_leaf;
        facts.is_linear &= beneath.is_linear;
        facts.reads_aggregate |= beneath.reads_aggregate || graph->is_aggregate[operand];
        facts.reads_relay |=
            !graph->is_aggregate[operand] && (beneath.reads_relay || graph->is_shared[operand]);
    }
    facts.is_linear |= !facts.reads_leaf;
    return facts;
}

static void find_facts(const qd_system *system, qd_dependencies *graph, qd_arena *arena) {
    qd_facts *facts = QD_NEW(arena, qd_facts, system->node_count);
    graph->facts = facts;
    if (arena->exhausted)
        return;
    for (uint32_t node = system->state_count; node < system->node_count; node++)
        facts[node] = gather_facts(system, node);
    for (uint32_t node = 0; node < system->state_count; node++)
        facts[node] = gather_facts(system, node);
}

static bool is_crossing(const qd_system *system, uint32_t node) {
    return qd_is_condition(qd_shape_of(system, node)->role) && !qd_is_on_time_alone(system, node);
}

static void list_crossings(const qd_system *system, qd_dependencies *graph, qd_arena *arena) {
    uint32_t *crossings = QD_NEW(arena, uint32_t, qd_count_conditions(system));
    for (uint32_t node = system->first_action; !arena->exhausted && node < system->node_count;
         node++)
        if (is_crossing(system, node))
            crossings[graph->crossing_count++] = node;
    graph->crossings = crossings;
}

/* ---- Readers in an event ---- */

/* A pulse marks an edge, and a memory that catches up with its variable makes none. */
static bool ends_an_edge(const qd_system *system, uint32_t node, qd_slot operand) {
    const qd_shape *shape = qd_shape_of(system, node);
    const qd_slot *previous = system->graph->previous;
    if (shape->role != QD_PULSE || previous[operand])
        return false;
    for (uint32_t k = shape->continuous_end; k < shape->discrete_end; k++)
        if (operand > 0 && previous[qd_operands_of(system, node)[k]] == operand)
            return true;
    return false;
}

/* Integrators know best what a leaf's jump means for derivatives, so those are left out. */
static void add_event_reader(const qd_system *system, uint32_t node, qd_rows *readers) {
    const qd_shape *shape = qd_shape_of(system, node);
    const qd_slot *operands = qd_operands_of(system, node);
    uint32_t first = shape->role == QD_DERIVATIVE ? shape->leaves_end : 0;
    if (shape->guarded)
        qd_rows_add(readers, operands[shape->continuous_end], node);
    else
        for (uint32_t k = first; k < shape->discrete_end; k++)
            if (!ends_an_edge(system, node, operands[k]))
                qd_rows_add(readers, operands[k], node);
}

static void list_event_readers(const qd_system *system, qd_dependencies *graph, qd_arena *arena) {
    qd_slot *previous = QD_NEW(arena, qd_slot, system->discrete_end);
    for (uint32_t i = 0; previous && i < system->memory_count; i++)
        if (system->memories[i].current >= system->continuous_end)
            previous[system->memories[i].current] = system->memories[i].previous;
    graph->previous = previous;
    qd_rows *readers = &graph->readers;
    for (qd_rows_begin(readers, system->discrete_end, arena); qd_rows_pass(readers, arena);)
        for (uint32_t node = 0; node < system->node_count; node++)
            add_event_reader(system, node, readers);
}

/* ---- Readers between events ---- */

static void add_reader(qd_rows *rows, qd_closure closure, uint32_t reader, qd_slot except) {
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        if (closure.leaves[i] != except)
            qd_rows_add(rows, closure.leaves[i], reader);
}

static void add_term_reader(qd_evaluator *evaluator, uint32_t term, qd_rows *rows) {
    qd_closure closure = qd_closure_of_term(evaluator, term);
    add_reader(rows, closure, term, QD_NONE);
    for (uint32_t i = 0; i < closure.node_count; i++)
        qd_rows_add(rows, evaluator->system->nodes[closure.nodes[i]].target, term);
}

static void list_closure_readers(qd_evaluator *evaluator, qd_dependencies *graph, qd_arena *arena) {
    const qd_system *system = evaluator->system;
    qd_rows *rows = &graph->derivative_readers;
    for (qd_rows_begin(rows, system->continuous_end, arena); qd_rows_pass(rows, arena);)
        for (qd_slot state = 0; state < system->state_count; state++)
            add_reader(rows, qd_closure_of(evaluator, state), state, state);
    rows = &graph->crossing_readers;
    for (qd_rows_begin(rows, system->continuous_end, arena); qd_rows_pass(rows, arena);)
        for (uint32_t i = 0; i < graph->crossing_count; i++)
            add_reader(rows, qd_closure_of(evaluator, graph->crossings[i]), i, QD_NONE);
    if (graph->shared_count == 0)
        return;
    rows = &graph->term_readers;
    for (qd_rows_begin(rows, system->continuous_end, arena); qd_rows_pass(rows, arena);)
        for (uint32_t term = 0; term < graph->term_count; term++)
            add_term_reader(evaluator, term, rows);
}

bool qd_system_finish(qd_system *system, qd_arena *arena) {
    qd_dependencies *graph = QD_NEW(arena, qd_dependencies, 1);
    if (arena->exhausted) /* be it while the system was made */
        return false;
    system->graph = graph;
    graph->producers = list_producers(system, arena);
    graph->feedback = qd_find_feedback(system, arena);
    if (!arena->exhausted)
        qd_choose_shared_nodes(system, graph, arena);
    find_facts(system, graph, arena);
    list_crossings(system, graph, arena);
    list_event_readers(system, graph, arena);
    qd_index_names(system, arena);

    qd_arena scratch = {0};
    qd_evaluator evaluator;
    qd_evaluator_init(&evaluator, system, NULL, &scratch);
    evaluator.cuts = graph->is_shared;
    arena->exhausted |= scratch.exhausted;
    if (!arena->exhausted)
        list_closure_readers(&evaluator, graph, arena);
    qd_arena_free(&scratch);
    return !arena->exhausted;
}

static bool has_same_tables(const qd_system *a, const qd_system *b) {
    return a->state_count == b->state_count && a->leaves_end == b->leaves_end &&
           a->continuous_end == b->continuous_end && a->discrete_end == b->discrete_end &&
           a->first_action == b->first_action && a->node_count == b->node_count &&
           a->memory_count == b->memory_count && a->delay_count == b->delay_count &&
           a->shapes == b->shapes && a->nodes == b->nodes && a->operands == b->operands &&
           a->memories == b->memories && a->delays == b->delays;
}

bool qd_system_finish_like(qd_system *system, const qd_system *other, qd_arena *arena) {
    if (!other || !has_same_tables(system, other))
        return qd_system_finish(system, arena);
    system->graph = other->graph;
    return true;
}
