/* From declarations to slots, shapes and nodes. */
#include "callbacks/callback_system.h"
#include "system/finish.h"
#include "system/sampling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The order of the nodes. */
typedef enum stage {
    DERIVATIVES,
    ALGEBRAICS,
    CONDITIONS,
    GUARDS,
    HANDLERS,
} stage;

typedef struct assembler {
    qd_callback_system *made;
    qd_system *system;
    const qd_builder *builder;
    qd_arena *arena;
    qd_node *nodes;
    qd_slot *operands;
    uint32_t operand_count;
    uint32_t *position_of; /* by slot: 1 + its position among the present node's operands, or 0 */
    uint32_t *positions;   /* of the present node's arguments */
    qd_hash_index index;   /* of the callbacks */
} assembler;

static qd_slot slot_of(const assembler *a, uint32_t symbol) {
    return a->builder->symbols.items[symbol].slot;
}

static void number_slots(const qd_builder *builder, qd_system *system) {
    qd_slot *const ends[QD_SYMBOL_KINDS] = {&system->state_count, &system->leaves_end,
                                            &system->continuous_end, &system->discrete_end,
                                            &system->slot_count};
    qd_slot next = 0;
    for (qd_symbol_kind kind = 0; kind < QD_SYMBOL_KINDS; kind++) {
        for (uint32_t symbol = 0; symbol < builder->symbols.count; symbol++)
            if (qd_array_of(builder, symbol)->kind == kind)
                builder->symbols.items[symbol].slot = next++;
        *ends[kind] = next;
    }
    builder->symbols.items[QD_TIME.number].slot = QD_NONE;
}

static stage stage_of(const qd_rule *rule) {
    if (rule->role <= QD_POSITIVE)
        return (stage)rule->role;
    return rule->guard ? HANDLERS : GUARDS;
}

static void add_operand(const assembler *a, qd_shape *shape, qd_slot slot) {
    if (a->position_of[slot])
        return;
    a->operands[a->operand_count + shape->operand_count] = slot;
    a->position_of[slot] = ++shape->operand_count;
}

/* Adds the arguments whose slots are below `end` and are not operands yet. */
static uint32_t add_operands(const assembler *a, qd_shape *shape, const qd_rule *rule,
                             qd_slot end) {
    for (uint32_t k = 0; k < rule->argument_count; k++) {
        uint32_t symbol = a->builder->arguments.items[rule->first_argument + k];
        shape->reads_time |= symbol == QD_TIME.number;
        shape->reads_self |= rule->role == QD_DERIVATIVE && symbol == rule->target;
        if (slot_of(a, symbol) < end)
            add_operand(a, shape, slot_of(a, symbol));
    }
    return shape->operand_count;
}

/* Writes the rule's operands after those so far, and the positions of its arguments among them. */
static qd_shape lay_out(const assembler *a, const qd_rule *rule) {
    qd_shape shape = {.role = rule->role,
                      .form = rule->is_own ? QD_AFFINE : QD_OPAQUE,
                      .results = 1,
                      .guarded = rule->guard != 0,
                      .calls_out = !rule->is_own};
    add_operands(a, &shape, rule, 0);
    if (shape.reads_self)
        add_operand(a, &shape, slot_of(a, rule->target));
    shape.leaves_end = add_operands(a, &shape, rule, a->system->leaves_end);
    shape.continuous_end = add_operands(a, &shape, rule, a->system->continuous_end);
    if (shape.guarded)
        add_operand(a, &shape, slot_of(a, rule->guard));
    shape.discrete_end = add_operands(a, &shape, rule, a->system->discrete_end);
    add_operands(a, &shape, rule, a->system->slot_count);
    for (uint32_t k = 0; k < rule->argument_count; k++) {
        qd_slot slot = slot_of(a, a->builder->arguments.items[rule->first_argument + k]);
        a->positions[k] = slot == QD_NONE ? QD_NONE : a->position_of[slot] - 1;
    }
    for (uint32_t k = 0; k < shape.operand_count; k++)
        a->position_of[a->operands[a->operand_count + k]] = 0;
    return shape;
}

static bool is_same_callback(const void *callbacks, uint32_t index, const void *key) {
    const qd_callback *a = (const qd_callback *)callbacks + index, *b = key;
    return a->recipe.function == b->recipe.function && a->recipe.handler == b->recipe.handler &&
           a->recipe.field == b->recipe.field && a->recipe.read_count == b->recipe.read_count &&
           a->recipe.result == b->recipe.result && a->shape.role == b->shape.role &&
           a->shape.leaves_end == b->shape.leaves_end &&
           a->shape.continuous_end == b->shape.continuous_end &&
           a->shape.discrete_end == b->shape.discrete_end &&
           a->shape.reads_self == b->shape.reads_self && a->argument_count == b->argument_count &&
           memcmp(a->positions, b->positions, a->argument_count * sizeof *a->positions) == 0;
}

/* UINT32_MAX if memory is out. */
static uint32_t shape_for(assembler *a, qd_callback wanted) {
    uint64_t hash =
        qd_hash_mix((uintptr_t)wanted.recipe.function ^ (uintptr_t)wanted.recipe.handler,
                    (uintptr_t)wanted.recipe.field + wanted.recipe.result);
    for (uint32_t k = 0; k < wanted.argument_count; k++)
        hash = qd_hash_mix(hash, wanted.positions[k]);
    uint32_t fresh = (uint32_t)a->made->callbacks.count;
    uint32_t found =
        qd_hash_enter(&a->index, hash, fresh, is_same_callback, a->made->callbacks.items, &wanted);
    if (found != fresh)
        return found;
    wanted.positions =
        qd_arena_copy(a->arena, wanted.positions, wanted.argument_count, sizeof(uint32_t));
    return wanted.positions && QD_PUSH(&a->made->callbacks, wanted) ? fresh : UINT32_MAX;
}

static bool add_node(assembler *a, const qd_rule *rule) {
    qd_callback callback = {lay_out(a, rule), rule->recipe, a->builder->data, a->positions,
                            rule->argument_count};
    qd_node node = {.shape = shape_for(a, callback),
                    .target = rule->role == QD_TERMINATE ? rule->target : slot_of(a, rule->target),
                    .operands = a->operand_count};
    a->nodes[rule->role == QD_DERIVATIVE ? node.target : a->system->node_count] = node;
    a->system->node_count++;
    a->system->first_action += rule->role <= QD_ALGEBRAIC;
    a->operand_count += callback.shape.operand_count;
    return node.shape != UINT32_MAX;
}

static bool add_nodes(assembler *a) {
    const qd_builder *builder = a->builder;
    qd_arena temporary = {0};
    a->system->nodes = a->nodes = QD_NEW(a->arena, qd_node, builder->rules.count);
    a->system->operands = a->operands =
        QD_NEW(a->arena, qd_slot, builder->arguments.count + builder->rules.count);
    a->position_of = QD_NEW(&temporary, uint32_t, a->system->slot_count);
    a->positions = QD_NEW(&temporary, uint32_t, builder->arguments.count);
    bool added = !a->arena->exhausted && !temporary.exhausted;
    for (stage now = DERIVATIVES; now <= HANDLERS; now++)
        for (size_t i = 0; added && i < builder->rules.count; i++)
            if (stage_of(&builder->rules.items[i]) == now)
                added = add_node(a, &builder->rules.items[i]);
    qd_arena_free(&temporary);
    free(a->index.cells);
    return added;
}

static void list_shapes(const assembler *a) {
    qd_callback_system *made = a->made;
    qd_shape *shapes = QD_NEW(a->arena, qd_shape, made->callbacks.count);
    a->system->shapes = shapes;
    a->system->shape_count = (uint32_t)made->callbacks.count;
    for (size_t s = 0; shapes && s < made->callbacks.count; s++) {
        shapes[s] = made->callbacks.items[s].shape;
        size_t bytes = made->callbacks.items[s].argument_count * sizeof(double);
        made->samplers_at = bytes > made->samplers_at ? bytes : made->samplers_at;
    }
    /* No shape has more continuous operands than arguments. */
    made->scratch_bytes = 2 * made->samplers_at;
    for (size_t i = 0; i < a->builder->fields.count; i++) {
        qd_field *field = a->builder->fields.items[i];
        field->first = slot_of(a, field->first);
        field->work_at = made->scratch_bytes;
        made->scratch_bytes += qd_field_work_bytes(field);
    }
}

static void list_variables(const assembler *a) {
    const qd_builder *builder = a->builder;
    qd_variable *variables = QD_NEW(a->arena, qd_variable, builder->arrays.count);
    const qd_binding **bindings = QD_NEW(a->arena, const qd_binding *, builder->arrays.count);
    qd_binding *by_symbol = QD_NEW(a->arena, qd_binding, builder->symbols.count);
    if (a->arena->exhausted)
        return;
    for (uint32_t symbol = 0; symbol < builder->symbols.count; symbol++)
        by_symbol[symbol].slot = slot_of(a, symbol) & INT32_MAX;
    for (size_t i = 0; i < builder->arrays.count; i++) {
        const qd_symbol_array *array = &builder->arrays.items[i];
        if (array->variable.name && array->kind != QD_SYMBOL_KINDS) {
            bindings[a->system->variable_count] = by_symbol + array->first;
            variables[a->system->variable_count++] = array->variable;
        }
    }
    a->system->variables = variables;
    a->system->bindings = bindings;
}

static void take_memories_and_clocks(const assembler *a) {
    const qd_builder *builder = a->builder;
    for (size_t i = 0; i < builder->memories.count; i++) {
        qd_memory *memory = &builder->memories.items[i];
        *memory = (qd_memory){slot_of(a, memory->current), slot_of(a, memory->previous)};
    }
    qd_clock *clocks = QD_NEW(a->arena, qd_clock, builder->clocks.count);
    for (size_t i = 0; clocks && i < builder->clocks.count; i++) {
        const qd_clock *clock = &builder->clocks.items[i];
        clocks[i] = (qd_clock){slot_of(a, clock->tick), slot_of(a, clock->first),
                               slot_of(a, clock->period), 0};
    }
    a->system->memories = builder->memories.items;
    a->system->memory_count = (uint32_t)builder->memories.count;
    a->system->clocks = clocks;
    a->system->clock_count = (uint32_t)builder->clocks.count;
}

static bool assemble(qd_callback_system *made) {
    const qd_builder *builder = made->builder;
    qd_system *system = &made->system;
    assembler a = {.made = made, .system = system, .builder = builder, .arena = &system->arena};
    number_slots(builder, system);
    if (!add_nodes(&a))
        return false;
    list_shapes(&a);
    list_variables(&a);
    take_memories_and_clocks(&a);
    made->programs = qd_program_list_new(system);
    system->node_places = QD_NEW(a.arena, uint32_t, system->node_count);
    return !a.arena->exhausted && qd_system_finish(system, a.arena);
}

static void check_derivatives(qd_builder *builder) {
    for (uint32_t symbol = 0; builder->error.status == QD_OK && symbol < builder->symbols.count;
         symbol++)
        if (qd_array_of(builder, symbol)->kind == QD_STATE_SYMBOL &&
            !builder->symbols.items[symbol].has_rule)
            qd_builder_refuse(builder, "the state %s has no derivative",
                              qd_symbol_name(builder, symbol).text);
}

qd_system *qd_builder_finish(qd_builder *builder, qd_error *error) {
    if (!builder) {
        qd_out_of_memory(error);
        return NULL;
    }
    check_derivatives(builder);
    qd_arena arena = {0};
    qd_callback_system *made = NULL;
    if (builder->error.status == QD_OK && !(made = QD_NEW(&arena, qd_callback_system, 1)))
        qd_builder_exhaust(builder);
    if (!made) {
        qd_fail(error, builder->error.status, "%s", builder->error.message);
        qd_builder_free(builder);
        return NULL;
    }
    *made = (qd_callback_system){.system = {.maker = &qd_callback_maker,
                                            .arena = arena,
                                            .name = builder->name,
                                            .hash = "",
                                            .has_side_effects = true,
                                            .initial = QD_NONE,
                                            .impulse_gain = QD_NONE,
                                            .terminal = QD_NONE,
                                            .messages = builder->messages.items,
                                            .places = &builder->name,
                                            .experiment = {NAN, NAN, NAN, NAN, NAN, .method = NULL},
                                            .longest_sampled_span = builder->longest_step},
                                 .builder = builder};
    if (assemble(made))
        return &made->system;
    qd_system_free(&made->system);
    qd_out_of_memory(error);
    return NULL;
}
