#include "hybrid/split.h"

#include "base/archive.h"
#include "base/disjoint_sets.h"
#include "base/hash.h"
#include "base/rows.h"
#include "hybrid/nominals.h"

#include <stdlib.h>
#include <string.h>

/* A part of this many slots stays in cache, and outweighs the cost of its own plant. */
enum {
    PART_SIZE = 512
};

typedef struct qd_subsystem {
    qd_system system;
    const qd_split *split;
} subsystem;

typedef struct table {
    const void *items;
    size_t bytes;
} table;

/* What each part gets of the whole. */
typedef struct shares {
    qd_rows slots, nodes, memories, clocks;
    qd_slot *gathered; /* the slots of the part being made */
    qd_arena draft;    /* its tables */
    QD_VECTOR(table) tables;
    qd_hash_index index; /* of those */
} shares;

/* A slot of the piece that a node belongs to. An assertion's target is a message. */
static qd_slot anchor_of(const qd_system *system, uint32_t node) {
    const qd_shape *shape = qd_shape_of(system, node);
    if (shape->role < QD_ASSERT)
        return system->nodes[node].target;
    return shape->discrete_end > 0 ? qd_operands_of(system, node)[0] : 0;
}

static void find_pieces(const qd_system *system, qd_slot *parents) {
    for (qd_slot slot = 0; slot < system->discrete_end; slot++)
        parents[slot] = slot;
    for (uint32_t node = 0; node < system->node_count; node++) {
        const qd_shape *shape = qd_shape_of(system, node);
        qd_slot anchor = anchor_of(system, node);
        for (uint32_t k = 0; k < shape->discrete_end; k++)
            qd_join_sets(parents, anchor, qd_operands_of(system, node)[k]);
        for (uint32_t k = 1; k < shape->results; k++)
            qd_join_sets(parents, anchor, anchor + k);
    }
    for (uint32_t i = 0; i < system->memory_count; i++)
        qd_join_sets(parents, system->memories[i].current, system->memories[i].previous);
}

static void gather_pieces(qd_split *split, qd_slot *parents, uint32_t *sizes) {
    qd_slot count = split->whole->discrete_end;
    for (qd_slot slot = 0; slot < count; slot++)
        sizes[qd_set_of(parents, slot)]++;
    uint32_t part = 0, filled = 0;
    for (qd_slot slot = 0; slot < count; slot++) {
        qd_slot root = qd_set_of(parents, slot);
        if (root == slot && filled >= PART_SIZE && slot < split->whole->state_count) {
            part++;
            filled = 0;
        }
        filled += sizes[slot];
        split->part_of[slot] = root == slot ? part : split->part_of[root];
    }
    split->count = part + 1;
}

/* Code that we cannot see into may share what it likes, and terminate() ends everything at once. */
static bool may_split(const qd_system *system) {
    for (uint32_t i = 0; i < system->shape_count; i++)
        if (system->shapes[i].form == QD_OPAQUE || system->shapes[i].role == QD_TERMINATE)
            return false;
    return system->discrete_end > PART_SIZE && system->leaves_end == system->state_count;
}

static void share_out(const qd_split *split, shares *to, qd_arena *arena) {
    const qd_system *whole = split->whole;
    const uint32_t *part_of = split->part_of;
    for (qd_rows_begin(&to->slots, split->count, arena); qd_rows_pass(&to->slots, arena);)
        for (qd_slot slot = 0; slot < whole->discrete_end; slot++)
            qd_rows_add(&to->slots, part_of[slot], slot);
    for (qd_rows_begin(&to->nodes, split->count, arena); qd_rows_pass(&to->nodes, arena);)
        for (uint32_t node = 0; node < whole->node_count; node++)
            qd_rows_add(&to->nodes, part_of[anchor_of(whole, node)], node);
    for (qd_rows_begin(&to->memories, split->count, arena); qd_rows_pass(&to->memories, arena);)
        for (uint32_t i = 0; i < whole->memory_count; i++)
            qd_rows_add(&to->memories, part_of[whole->memories[i].current], i);
    for (qd_rows_begin(&to->clocks, split->count, arena); qd_rows_pass(&to->clocks, arena);)
        for (uint32_t i = 0; i < whole->clock_count; i++)
            qd_rows_add(&to->clocks, part_of[whole->clocks[i].tick], i);
    to->gathered = QD_NEW(arena, qd_slot, whole->slot_count);
}

/* The slot in `part`, which takes a copy if it is a parameter that it does not have yet. */
static qd_slot adopt(qd_split *split, shares *from, uint32_t part, qd_slot slot) {
    qd_system *system = &split->parts[part].system;
    qd_slot own = split->slot_in_part[slot];
    if (own >= system->slot_count || from->gathered[own] != slot) {
        split->part_of[slot] = part;
        split->slot_in_part[slot] = system->slot_count;
        from->gathered[system->slot_count++] = slot;
    }
    return split->slot_in_part[slot];
}

static void take_slots(qd_split *split, shares *from, uint32_t part) {
    const qd_system *whole = split->whole;
    qd_system *system = &split->parts[part].system;
    QD_EACH (slot, &from->slots, part) {
        qd_slot own = adopt(split, from, part, *slot);
        system->state_count += *slot < whole->state_count;
        system->continuous_end += *slot < whole->continuous_end;
        system->discrete_end += *slot < whole->discrete_end;
        system->initial = *slot == whole->initial ? own : system->initial;
        system->terminal = *slot == whole->terminal ? own : system->terminal;
    }
    system->leaves_end = system->state_count;
}

/* Returns how many operands they have. */
static uint32_t take_nodes(qd_split *split, shares *from, uint32_t part, qd_arena *arena) {
    const qd_system *whole = split->whole;
    qd_system *system = &split->parts[part].system;
    uint32_t operand_count = 0;
    QD_EACH (node, &from->nodes, part)
        operand_count += qd_shape_of(whole, *node)->operand_count;
    qd_node *nodes = QD_NEW(arena, qd_node, qd_row_length(&from->nodes, part));
    qd_slot *operands = QD_NEW(arena, qd_slot, operand_count);
    uint32_t *places = QD_NEW(arena, uint32_t, qd_row_length(&from->nodes, part));
    if (arena->exhausted)
        return 0;
    operand_count = 0;
    QD_EACH (node, &from->nodes, part) {
        const qd_shape *shape = qd_shape_of(whole, *node);
        qd_node own = {whole->nodes[*node].shape, whole->nodes[*node].target, operand_count};
        if (shape->role < QD_ASSERT)
            own.target = split->slot_in_part[own.target];
        for (uint32_t k = 0; k < shape->operand_count; k++)
            operands[operand_count++] = adopt(split, from, part, qd_operands_of(whole, *node)[k]);
        system->first_action += *node < whole->first_action;
        places[system->node_count] = whole->node_places[*node];
        nodes[system->node_count++] = own;
    }
    system->nodes = nodes;
    system->operands = operands;
    system->node_places = places;
    return operand_count;
}

static void take_memories_and_clocks(qd_split *split, shares *from, uint32_t part,
                                     qd_arena *arena) {
    qd_system *system = &split->parts[part].system;
    qd_memory *memories = QD_NEW(arena, qd_memory, qd_row_length(&from->memories, part));
    qd_clock *clocks = QD_NEW(arena, qd_clock, qd_row_length(&from->clocks, part));
    if (arena->exhausted)
        return;
    QD_EACH (index, &from->memories, part) {
        qd_memory memory = split->whole->memories[*index];
        memories[system->memory_count++] =
            (qd_memory){split->slot_in_part[memory.current], split->slot_in_part[memory.previous]};
    }
    QD_EACH (index, &from->clocks, part) {
        qd_clock clock = split->whole->clocks[*index];
        clock.tick = split->slot_in_part[clock.tick];
        clock.first = adopt(split, from, part, clock.first);
        clock.period = adopt(split, from, part, clock.period);
        clocks[system->clock_count++] = clock;
    }
    system->memories = memories;
    system->clocks = clocks;
}

static qd_status share_program(const qd_system *system, qd_request request,
                               const qd_program **program, qd_error *error) {
    (void)request, (void)error;
    *program = ((const subsystem *)system)->split->program;
    return QD_OK;
}

static qd_status copy_values(const qd_system *system, const qd_program *program,
                             const qd_settings *settings, const qd_frame *frame, double *nominals,
                             qd_error *error) {
    (void)program, (void)settings, (void)error;
    const qd_split *split = ((const subsystem *)system)->split;
    for (qd_slot slot = 0; slot < system->slot_count; slot++)
        frame->values[slot] = split->values[system->origins[slot]];
    for (qd_slot leaf = 0; leaf < system->leaves_end; leaf++)
        nominals[leaf] = split->nominals[system->origins[leaf]];
    return QD_OK;
}

static bool is_same_table(const void *items, uint32_t item, const void *key) {
    const table *known = (const table *)items + item, *wanted = key;
    return known->bytes == wanted->bytes && memcmp(known->items, wanted->items, known->bytes) == 0;
}

/* A lasting copy of a table, or the equal one of an earlier part. */
static const void *keep(shares *from, const void *items, size_t count, size_t size,
                        qd_arena *arena) {
    table wanted = {items, count * size};
    uint32_t fresh = (uint32_t)from->tables.count, number = QD_NONE;
    if (!arena->exhausted && QD_RESERVE(&from->tables, (size_t)fresh + 1))
        number = qd_hash_enter(&from->index, qd_hash_bytes(items, wanted.bytes), fresh,
                               is_same_table, from->tables.items, &wanted);
    if (number == fresh)
        from->tables.items[from->tables.count++] =
            (table){qd_arena_copy(arena, items, count, size), wanted.bytes};
    arena->exhausted |= number == QD_NONE;
    return arena->exhausted ? NULL : from->tables.items[number].items;
}

static void keep_tables(shares *from, qd_system *system, size_t operand_count, qd_arena *arena) {
    system->nodes = keep(from, system->nodes, system->node_count, sizeof(qd_node), arena);
    system->operands = keep(from, system->operands, operand_count, sizeof(qd_slot), arena);
    system->node_places =
        keep(from, system->node_places, system->node_count, sizeof(uint32_t), arena);
    system->memories = keep(from, system->memories, system->memory_count, sizeof(qd_memory), arena);
    system->clocks = keep(from, system->clocks, system->clock_count, sizeof(qd_clock), arena);
    system->origins = qd_arena_copy(arena, from->gathered, system->slot_count, sizeof(qd_slot));
}

/* Parameters that nothing reads may still be recorded. Each part takes its share of them. */
static void take_unread(qd_split *split, shares *from, uint32_t part) {
    const qd_system *whole = split->whole;
    for (qd_slot slot = whole->discrete_end + part; slot < whole->slot_count; slot += split->count)
        if (split->part_of[slot] == QD_NONE)
            adopt(split, from, part, slot);
}

static void mark_unread(qd_split *split) {
    const qd_system *whole = split->whole;
    for (qd_slot slot = whole->discrete_end; slot < whole->slot_count; slot++)
        split->part_of[slot] = QD_NONE;
    for (uint32_t node = 0; node < whole->node_count; node++) {
        const qd_shape *shape = qd_shape_of(whole, node);
        for (uint32_t k = shape->discrete_end; k < shape->operand_count; k++)
            if (qd_operands_of(whole, node)[k] >= whole->discrete_end)
                split->part_of[qd_operands_of(whole, node)[k]] = 0;
    }
}

static void make_part(qd_split *split, shares *from, uint32_t part, qd_arena *arena) {
    static const qd_system_maker maker = {.program = share_program, .initialize = copy_values};
    const qd_system *whole = split->whole;
    split->parts[part] = (subsystem){
        .system = {.maker = &maker,
                   .name = whole->name,
                   .shape_count = whole->shape_count,
                   .shapes = whole->shapes,
                   .initial = QD_NONE,
                   .terminal = QD_NONE,
                   .messages = whole->messages,
                   .places = whole->places,
                   .whole = whole},
        .split = split,
    };
    qd_system *system = &split->parts[part].system;
    take_slots(split, from, part);
    uint32_t operand_count = take_nodes(split, from, part, &from->draft);
    take_memories_and_clocks(split, from, part, &from->draft);
    take_unread(split, from, part);
    arena->exhausted |= from->draft.exhausted;
    keep_tables(from, system, operand_count, arena);
    qd_arena_free(&from->draft);
}

static void find_parts(qd_split *split, qd_arena *brief) {
    const qd_system *whole = split->whole;
    qd_arena scratch = {0};
    qd_slot *parents = QD_NEW(&scratch, qd_slot, whole->discrete_end);
    uint32_t *sizes = QD_NEW(&scratch, uint32_t, whole->discrete_end);
    split->part_of = QD_NEW(brief, uint32_t, whole->slot_count);
    brief->exhausted |= scratch.exhausted;
    if (!brief->exhausted) {
        find_pieces(whole, parents);
        gather_pieces(split, parents, sizes);
    }
    qd_arena_free(&scratch);
}

static void make_parts(qd_split *split, qd_arena *arena, qd_arena *brief) {
    shares from = {0};
    split->parts = QD_NEW(arena, subsystem, split->count);
    split->slot_in_part = QD_NEW(brief, qd_slot, split->whole->slot_count);
    share_out(split, &from, brief);
    mark_unread(split);
    for (uint32_t part = 0; part < split->count && !arena->exhausted && !brief->exhausted; part++)
        make_part(split, &from, part, arena);
    free(from.tables.items);
    free(from.index.cells);
}

void qd_split_system(qd_split *split, const qd_system *whole, qd_arena *arena, qd_arena *brief) {
    *split = (qd_split){.whole = whole, .count = 1};
    if (may_split(whole))
        find_parts(split, brief);
    if (split->count > 1)
        make_parts(split, arena, brief);
    arena->exhausted |= brief->exhausted;
}

qd_status qd_split_initialize(qd_split *split, const qd_settings *settings, qd_request request,
                              qd_arena *arena, qd_error *error) {
    const qd_system *whole = split->whole;
    const qd_program *program = NULL;
    QD_TRY(whole->maker->program(whole, request, &program, error));
    split->program = program;
    split->values = QD_NEW(arena, double, whole->slot_count);
    split->nominals = QD_NEW(arena, double, whole->leaves_end);
    qd_frame frame = {.values = split->values,
                      .start = settings->start,
                      .scratch = qd_new_scratch(whole, program, arena),
                      .seed = settings->seed};
    if (arena->exhausted)
        return qd_out_of_memory(error);
    qd_status status =
        whole->maker->initialize(whole, program, settings, &frame, split->nominals, error);
    qd_arena scratch = {0};
    qd_evaluator evaluator;
    qd_evaluator_init(&evaluator, whole, program->kernels, &scratch);
    if (status == QD_OK && scratch.exhausted)
        status = qd_out_of_memory(error);
    if (status == QD_OK)
        qd_infer_nominals(&evaluator, &frame, settings, split->nominals);
    qd_arena_free(&scratch);
    split->first_values = qd_hash_bytes(split->values, whole->slot_count * sizeof(double));
    if (program->release)
        program->release(program, &frame);
    return status;
}

const qd_system *qd_split_part(const qd_split *split, uint32_t part) {
    return split->count > 1 ? &split->parts[part].system : split->whole;
}
