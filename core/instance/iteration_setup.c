/* Works out, once a run, which changes concern which equations. */
#include "instance/iteration_setup.h"

#include "instance/dependents.h"
#include "instance/idle_whens.h"
#include "instance/iteration_state.h"
#include "instance/passes.h"

#include <stdio.h>

static void allocate(qd_iteration *iteration, qd_arena *arena) {
    const qd_system *system = iteration->system;
    qd_slot slots = system->discrete_end;
    uint32_t actions = system->node_count - system->first_action;
    iteration->agenda = qd_ordered_set_make(system->node_count, arena);
    iteration->slot_marks = QD_NEW(arena, uint16_t, slots);
    iteration->node_marks = QD_NEW(arena, uint16_t, system->node_count);
    iteration->submissions = QD_NEW(arena, double, slots);
    iteration->changes = iteration->changes_end = QD_NEW(arena, qd_change, slots);
    iteration->recipes = QD_NEW(arena, recipe, system->shape_count);
    const struct {
        list *list;
        uint32_t room;
    } rooms[] = {
        {&iteration->snapshots, system->memory_count},
        {&iteration->submitted, slots},
        {&iteration->projections, actions},
        {&iteration->ticks, slots - system->continuous_end},
        {&iteration->pulses, actions},
        {&iteration->spared, actions},
        {&iteration->fetched, system->leaves_end},
        {&iteration->changed_in_pass, system->memory_count},
        {&iteration->stale, system->first_action - system->state_count},
        {&iteration->discontinuous, system->state_count},
        {&iteration->jumped, system->leaves_end},
        {&iteration->unvisited, system->continuous_end - system->leaves_end + 1},
    };
    for (size_t i = 0; i < QD_COUNT(rooms); i++)
        rooms[i].list->items = rooms[i].list->end = QD_NEW(arena, uint32_t, rooms[i].room);
}

static void list_snapshots(qd_iteration *iteration) {
    const qd_system *system = iteration->system;
    for (uint32_t i = 0; i < system->memory_count; i++)
        if (system->memories[i].current < system->continuous_end)
            append(&iteration->snapshots, i);
}

static void mark_memories(qd_iteration *iteration) {
    for (qd_slot slot = 0; slot < iteration->system->discrete_end; slot++) {
        qd_slot previous = iteration->previous[slot];
        if (previous)
            mark(&iteration->slot_marks[slot], IS_REMEMBERED);
        if (previous && qd_row_length(&iteration->readers, previous) == 0 &&
            !iteration->previous[previous])
            mark(&iteration->slot_marks[slot], HAS_SILENT_MEMORY);
    }
}

static void write_recipes(qd_iteration *iteration) {
    const qd_system *system = iteration->system;
    for (uint32_t i = 0; i < system->shape_count; i++) {
        const qd_shape *shape = &system->shapes[i];
        const qd_kernel *kernel = &iteration->instance->evaluator.kernels[i];
        iteration->recipes[i] = (recipe){.value = kernel->value,
                                         .kernel = kernel,
                                         .role = shape->role,
                                         .guard = shape->guarded ? shape->continuous_end : QD_NONE,
                                         .reads_continuous = shape->continuous_end > 0,
                                         .is_mixed = shape->is_mixed};
    }
}

static void find_mixed_systems(qd_iteration *iteration) {
    const qd_system *system = iteration->system;
    uint32_t first = system->first_action;
    for (uint32_t node = first, start = first; node < system->node_count; node++) {
        if (!qd_shape_of(system, node)->is_mixed) {
            start = node + 1;
            continue;
        }
        if (!iteration->mixed_starts)
            iteration->mixed_starts =
                QD_NEW(&iteration->instance->arena, uint32_t, system->node_count - first);
        if (iteration->mixed_starts)
            iteration->mixed_starts[node - first] = start;
    }
}

/* The cases in which a node acts, a bit each, by a condition's value and that before. */
enum {
    ON_FALL = 1 << 1,
    ON_RISE = 1 << 2,
    WHEN_FALSE = 1 | ON_FALL,
    WHEN_TRUE = ON_RISE | 1 << 3
};

static unsigned cases_of(qd_iteration *iteration, uint32_t node, qd_slot condition) {
    const qd_shape *shape = qd_shape_of(iteration->system, node);
    const qd_slot *operands = qd_operands_of(iteration->system, node);
    qd_slot previous = iteration->previous[condition];
    if (shape->role != QD_PULSE || shape->form == QD_OPAQUE || shape->reads_time ||
        shape->operand_count != 2 || !previous ||
        (operands[0] != previous && operands[1] != previous))
        return WHEN_FALSE | WHEN_TRUE;
    double *values = iteration->values, kept[2] = {values[condition], values[previous]};
    unsigned cases = 0;
    for (unsigned bit = 0; bit < 4; bit++) {
        values[condition] = bit >> 1;
        values[previous] = bit & 1;
        if (qd_evaluate_alone(&iteration->instance->evaluator, &iteration->instance->frame, node,
                              0) != 0)
            cases |= 1U << bit;
    }
    values[condition] = kept[0];
    values[previous] = kept[1];
    return cases;
}

static void mark_condition(qd_iteration *iteration, uint32_t node) {
    qd_slot condition = iteration->system->nodes[node].target;
    uint32_t reader_count = qd_row_length(&iteration->readers, condition);
    uint16_t *marks = &iteration->slot_marks[condition];
    unsigned cases = 0;
    QD_EACH (reader, &iteration->readers, condition)
        cases |= cases_of(iteration, *reader, condition);
    if (cases != 0 && !(cases & WHEN_FALSE))
        mark(marks, IDLE_IF_FALSE);
    if (cases != 0 && !(cases & WHEN_TRUE))
        mark(marks, IDLE_IF_TRUE);
    if (reader_count == 1 && (cases == ON_RISE || cases == ON_FALL) &&
        own_pulse_of(iteration, condition) > node)
        mark(marks, HAS_OWN_PULSE);
}

static void mark_conditions(qd_iteration *iteration) {
    const qd_system *system = iteration->system;
    for (uint32_t node = system->first_action; node < system->node_count; node++) {
        qd_role role = qd_shape_of(system, node)->role;
        if (role == QD_POSITIVE || role == QD_NON_NEGATIVE)
            mark_condition(iteration, node);
        if (qd_is_on_time_alone(system, node))
            mark(&iteration->node_marks[node], IS_TIME_CONDITION);
    }
}

/* The first event ends the initialization and checks every assertion. */
static void prepare_first_event(qd_iteration *iteration) {
    const qd_system *system = iteration->system;
    for (uint32_t i = 0; i < system->memory_count; i++) {
        qd_memory memory = system->memories[i];
        if (memory.current >= system->continuous_end)
            submit(iteration, memory.previous, iteration->values[memory.current]);
    }
    for (uint32_t node = system->first_action; node < system->node_count; node++)
        if (qd_shape_of(system, node)->role >= QD_ASSERT)
            qd_ordered_set_add(&iteration->agenda, node);
    if (system->initial != QD_NONE)
        submit(iteration, system->initial, 0);
    qd_schedule(&iteration->population, 0, iteration->instance->coordinator->now);
}

/* An instance that takes over with other parameters has its first event run what reads those. */
static void review_parameters(qd_iteration *iteration, const double *before, bool *is_new) {
    const qd_system *system = iteration->system;
    for (qd_slot slot = system->discrete_end; slot < system->slot_count; slot++)
        is_new[slot] = iteration->values[slot] != before[slot];
    for (uint32_t node = system->state_count; node < system->node_count; node++) {
        const qd_shape *shape = qd_shape_of(system, node);
        bool reads_new = false;
        for (uint32_t k = 0; k < shape->operand_count; k++)
            reads_new |= is_new[qd_operands_of(system, node)[k]];
        for (uint32_t k = 0; node < system->first_action && k < shape->results; k++)
            is_new[system->nodes[node].target + k] = reads_new;
        if (reads_new && node >= system->first_action)
            qd_ordered_set_add(&iteration->agenda, node);
    }
}

static void archive_list(list *it, qd_archive *archive) {
    uint32_t length = length_of(it);
    QD_ARCHIVE(archive, length);
    QD_ARCHIVE_ITEMS(archive, it->items, length);
    it->end = it->items + length;
}

static void archive_state(qd_population *population, qd_archive *archive) {
    qd_iteration *iteration = (qd_iteration *)population;
    QD_ARCHIVE(archive, iteration->has_begun);
    QD_ARCHIVE_ITEMS(archive, iteration->slot_marks, iteration->system->discrete_end);
    QD_ARCHIVE_ITEMS(archive, iteration->node_marks, iteration->system->node_count);
    archive_list(&iteration->submitted, archive);
    archive_list(&iteration->spared, archive);
    QD_ARCHIVE(archive, iteration->spared_at);
    /* Between cycles only the first event has actions waiting, and a new instance has those. */
    while (iteration->has_begun && qd_ordered_set_take(&iteration->agenda) != QD_END_OF_SET) {
    }
}

static void describe(const qd_population *population, uint32_t member, char *name,
                     size_t capacity) {
    (void)member;
    (void)snprintf(name, capacity, "the events of %s",
                   ((const qd_iteration *)population)->system->name);
}

qd_status qd_iteration_start(qd_instance *instance) {
    static const qd_population_type type = {.stage = QD_EVENT_STAGE,
                                            .transition = qd_iteration_run_event,
                                            .describe = describe,
                                            .archive = archive_state};
    qd_iteration *iteration = instance->iteration = QD_NEW(&instance->arena, qd_iteration, 1);
    if (!iteration)
        return qd_instance_check_memory(instance);
    *iteration = (qd_iteration){.instance = instance,
                                .system = instance->system,
                                .values = instance->frame.values,
                                .readers = instance->system->graph->readers,
                                .previous = instance->system->graph->previous};
    allocate(iteration, &instance->arena);
    find_mixed_systems(iteration);
    QD_TRY(qd_instance_check_memory(instance));
    list_snapshots(iteration);
    QD_TRY(qd_instance_populate(instance, &iteration->population, &type, 1));
    mark_memories(iteration);
    write_recipes(iteration);
    mark_conditions(iteration);
    qd_mark_dependents(iteration);
    qd_mark_idle_whens(iteration);
    prepare_first_event(iteration);
    const double *present = instance->primer.present;
    bool *is_new = present ? QD_NEW(&instance->arena, bool, instance->system->slot_count) : NULL;
    if (is_new)
        review_parameters(iteration, present, is_new);
    return qd_instance_check_memory(instance);
}
