#include "system/subsystems.h"

#include "base/hash.h"
#include "base/ordered_set.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

typedef struct table {
    const void *items;
    size_t bytes;
} table;

typedef struct qd_cutter {
    const qd_system *whole;
    const qd_system_partitioning *partitioning;
    qd_slot *slot_in_partition;
    uint32_t
        *columns; /* by variable's slot: 1 + the column that feeds it, or 0. NULL if none does */
    qd_arena *arena;
    QD_VECTOR(table) tables; /* of all subsystems so far */
    qd_hash_index index;

    /* The subsystem being cut. */
    uint32_t partition;
    qd_system *system;
    qd_ordered_set slots, ties;
    qd_slot *gathered; /* its slots, as they are numbered in the whole */
    uint32_t slot_count, tie_count;
    size_t operand_count;
    qd_arena scratch;
} cutter;

/* ---- What a subsystem needs ---- */

static void need_slot(cutter *c, qd_slot slot) {
    if (qd_ordered_set_has(&c->slots, slot))
        return;
    c->gathered[c->slot_count++] = slot;
    qd_ordered_set_add(&c->slots, slot);
}

static bool is_received(const cutter *c, uint32_t tie) {
    const qd_system *whole = c->whole;
    uint32_t delay = tie - (whole->node_count + whole->memory_count + whole->clock_count);
    return delay < whole->delay_count && c->partitioning->delay_homes[delay] != QD_NONE &&
           c->partitioning->delay_homes[delay] != c->partition;
}

static void need_parameters(cutter *c, uint32_t tie) {
    const qd_system *whole = c->whole;
    uint32_t clocks = whole->node_count + whole->memory_count, delays = clocks + whole->clock_count;
    if (tie < whole->node_count) {
        const qd_shape *shape = qd_shape_of(whole, tie);
        for (uint32_t k = shape->discrete_end; k < shape->operand_count; k++)
            need_slot(c, qd_operands_of(whole, tie)[k]);
        c->operand_count += shape->operand_count;
    } else if (tie >= delays && tie - delays < whole->delay_count) {
        if (!is_received(c, tie))
            need_slot(c, whole->delays[tie - delays].source);
        need_slot(c, whole->delays[tie - delays].lag);
        need_slot(c, whole->delays[tie - delays].longest);
    } else if (tie >= clocks && tie < delays) {
        need_slot(c, whole->clocks[tie - clocks].first);
        need_slot(c, whole->clocks[tie - clocks].period);
    }
}

static void need_tie(cutter *c, uint32_t number) {
    const qd_system *whole = c->whole;
    if (qd_ordered_set_has(&c->ties, number))
        return;
    qd_ordered_set_add(&c->ties, number);
    c->tie_count++;
    qd_tie tie = qd_tie_at(whole, number);
    for (uint32_t k = 0; k < tie.results; k++)
        need_slot(c, tie.target + k);
    for (uint32_t k = 0; k < tie.read_count && !is_received(c, number); k++)
        need_slot(c, qd_tie_read(&tie, k));
    need_parameters(c, number);
}

/* Parameters that no node reads may still be recorded. Each takes an equal share of them. */
static void need_unread(cutter *c) {
    qd_slot first = c->whole->discrete_end, end = c->whole->slot_count;
    uint64_t share = (end - first) / c->partitioning->count + 1;
    for (uint64_t slot = first + c->partition * share, k = 0; k < share && slot < end; slot++, k++)
        if (c->partitioning->partition_of[slot] == QD_NONE)
            need_slot(c, (qd_slot)slot);
}

/* Its own components, and the sources that they read. */
static void find_needs(cutter *c) {
    c->operand_count = c->slot_count = c->tie_count = 0;
    QD_EACH (slot, &c->partitioning->slots, c->partition)
        need_slot(c, *slot);
    QD_EACH (check, &c->partitioning->checks, c->partition)
        need_tie(c, *check);
    for (uint32_t i = 0; i < c->slot_count; i++)
        if (c->gathered[i] < c->whole->discrete_end)
            QD_EACH (tie, &c->partitioning->writers, c->gathered[i])
                need_tie(c, *tie);
    need_unread(c);
}

/* ---- Its tables ---- */

static bool is_same_table(const void *items, uint32_t item, const void *key) {
    const table *known = (const table *)items + item, *wanted = key;
    assert(wanted->items);
    return known->bytes == wanted->bytes && memcmp(known->items, wanted->items, known->bytes) == 0;
}

/* A lasting copy of a table, or the equal one of an earlier subsystem. */
static const void *keep(cutter *c, const void *items, size_t count, size_t size) {
    table wanted = {items, count * size};
    uint32_t fresh = (uint32_t)c->tables.count, number = QD_NONE;
    if (!c->arena->exhausted && QD_RESERVE(&c->tables, (size_t)fresh + 1))
        number = qd_hash_enter(&c->index, qd_hash_bytes(items, wanted.bytes), fresh, is_same_table,
                               c->tables.items, &wanted);
    if (number == fresh)
        c->tables.items[c->tables.count++] =
            (table){qd_arena_copy(c->arena, items, count, size), wanted.bytes};
    c->arena->exhausted |= number == QD_NONE;
    return c->arena->exhausted ? NULL : c->tables.items[number].items;
}

static qd_slot own_slot(const cutter *c, qd_slot slot) {
    assert(c->gathered[c->slot_in_partition[slot]] == slot);
    return c->slot_in_partition[slot];
}

static void take_slots(cutter *c) {
    const qd_system *whole = c->whole;
    qd_system *system = c->system;
    for (qd_slot slot = 0; (slot = qd_ordered_set_take(&c->slots)) != QD_END_OF_SET;) {
        qd_slot own = c->slot_in_partition[slot] = system->slot_count++;
        c->partitioning->partition_of[slot] = c->partition;
        c->gathered[own] = slot;
        system->state_count += slot < whole->state_count;
        system->leaves_end += slot < whole->leaves_end;
        system->continuous_end += slot < whole->continuous_end;
        system->discrete_end += slot < whole->discrete_end;
        system->impulse_gain = slot == whole->impulse_gain ? own : system->impulse_gain;
        system->initial = slot == whole->initial ? own : system->initial;
        system->terminal = slot == whole->terminal ? own : system->terminal;
    }
}

/* Takes the next tie if its number is below `end`. */
static bool take_tie(cutter *c, uint32_t end, uint32_t *number) {
    if (c->scratch.exhausted || qd_ordered_set_least(&c->ties) >= end)
        return false;
    *number = qd_ordered_set_take(&c->ties);
    return true;
}

static void take_nodes(cutter *c) {
    const qd_system *whole = c->whole;
    qd_system *system = c->system;
    qd_node *nodes = QD_NEW(&c->scratch, qd_node, c->tie_count);
    uint32_t *places = QD_NEW(&c->scratch, uint32_t, c->tie_count);
    qd_slot *operands = QD_NEW(&c->scratch, qd_slot, c->operand_count);
    uint32_t operand_count = 0;
    for (uint32_t node = 0; take_tie(c, whole->node_count, &node);) {
        const qd_shape *shape = qd_shape_of(whole, node);
        qd_node own = {whole->nodes[node].shape, whole->nodes[node].target, operand_count};
        if (shape->role < QD_ASSERT)
            own.target = own_slot(c, own.target);
        for (uint32_t k = 0; k < shape->operand_count; k++)
            operands[operand_count++] = own_slot(c, qd_operands_of(whole, node)[k]);
        system->first_action += node < whole->first_action;
        places[system->node_count] = whole->node_places[node];
        nodes[system->node_count++] = own;
    }
    c->arena->exhausted |= c->scratch.exhausted;
    system->nodes = keep(c, nodes, system->node_count, sizeof *nodes);
    system->node_places = keep(c, places, system->node_count, sizeof *places);
    system->operands = keep(c, operands, operand_count, sizeof *operands);
}

static void take_other_ties(cutter *c) {
    const qd_system *whole = c->whole;
    qd_system *system = c->system;
    qd_memory *memories = QD_NEW(&c->scratch, qd_memory, c->tie_count);
    qd_clock *clocks = QD_NEW(&c->scratch, qd_clock, c->tie_count);
    qd_delay *delays = QD_NEW(&c->scratch, qd_delay, c->tie_count);
    uint32_t *origins = QD_NEW(&c->scratch, uint32_t, c->tie_count);
    uint32_t first = whole->node_count, tie = 0;
    while (take_tie(c, first + whole->memory_count, &tie)) {
        qd_memory it = whole->memories[tie - first];
        memories[system->memory_count++] =
            (qd_memory){own_slot(c, it.current), own_slot(c, it.previous)};
    }
    for (first += whole->memory_count; take_tie(c, first + whole->clock_count, &tie);) {
        qd_clock it = whole->clocks[tie - first];
        it.first = own_slot(c, it.first);
        clocks[system->clock_count++] =
            (qd_clock){own_slot(c, it.tick), it.first, own_slot(c, it.period), it.place};
    }
    for (first += whole->clock_count; take_tie(c, first + whole->delay_count, &tie);) {
        qd_delay it = whole->delays[tie - first];
        it.is_received = is_received(c, tie);
        it.source = own_slot(c, it.is_received ? it.lag : it.source);
        it.lag = own_slot(c, it.lag);
        it.longest = own_slot(c, it.longest);
        it.delayed = own_slot(c, it.delayed);
        origins[system->delay_count] = tie - first;
        delays[system->delay_count++] = it;
    }
    c->arena->exhausted |= c->scratch.exhausted;
    system->memories = keep(c, memories, system->memory_count, sizeof *memories);
    system->clocks = keep(c, clocks, system->clock_count, sizeof *clocks);
    system->delays = keep(c, delays, system->delay_count, sizeof *delays);
    system->delay_origins = keep(c, origins, system->delay_count, sizeof *origins);
}

static void take_input_rates(cutter *c) {
    const qd_system *whole = c->whole;
    qd_system *system = c->system;
    qd_input_rate *rates =
        QD_NEW(&c->scratch, qd_input_rate, system->leaves_end - system->state_count);
    uint32_t end = qd_tie_count(whole);
    for (uint32_t tie = 0; take_tie(c, end, &tie);) {
        qd_input_rate it = whole->input_rates[tie - (end - whole->input_rate_count)];
        rates[system->input_rate_count++] =
            (qd_input_rate){own_slot(c, it.input), own_slot(c, it.rate)};
    }
    c->arena->exhausted |= c->scratch.exhausted;
    system->input_rates = keep(c, rates, system->input_rate_count, sizeof *rates);
}

static void list_origins(cutter *c) {
    qd_system *system = c->system;
    qd_slot_range *ranges = QD_NEW(&c->scratch, qd_slot_range, system->slot_count + 1);
    c->arena->exhausted |= c->scratch.exhausted;
    if (c->arena->exhausted)
        return;
    for (qd_slot slot = 0; slot < system->slot_count; slot++) {
        if (slot == 0 || c->gathered[slot] != c->gathered[slot - 1] + 1)
            ranges[system->origin_count++].first = c->gathered[slot];
        ranges[system->origin_count - 1].count++;
    }
    system->origins = qd_arena_copy(c->arena, ranges, system->origin_count, sizeof *ranges);
}

static void take_feeds(cutter *c) {
    qd_system *system = c->system;
    qd_feed *feeds = QD_NEW(&c->scratch, qd_feed, system->discrete_end);
    c->arena->exhausted |= c->scratch.exhausted;
    for (qd_slot slot = system->state_count; feeds && slot < system->discrete_end; slot++)
        if (c->columns[c->gathered[slot]] > 0)
            feeds[system->feeds.count++] = (qd_feed){slot, c->columns[c->gathered[slot]] - 1};
    system->feeds.items = keep(c, feeds, system->feeds.count, sizeof *feeds);
}

void qd_cut_subsystem(cutter *c, uint32_t partition, qd_system *system) {
    const qd_system *whole = c->whole;
    *system = (qd_system){.name = whole->name,
                          .shape_count = whole->shape_count,
                          .shapes = whole->shapes,
                          .initial = QD_NONE,
                          .impulse_gain = QD_NONE,
                          .terminal = QD_NONE,
                          .messages = whole->messages,
                          .places = whole->places,
                          .file = whole->file,
                          .longest_sampled_span = whole->longest_sampled_span,
                          .whole = whole};
    c->partition = partition;
    c->system = system;
    find_needs(c);
    take_slots(c);
    take_nodes(c);
    take_other_ties(c);
    take_input_rates(c);
    if (c->columns)
        take_feeds(c);
    list_origins(c);
    qd_arena_free(&c->scratch);
}

/* ---- The cutter ---- */

static void mark_unread(const qd_system *whole, uint32_t *partition_of) {
    for (qd_slot slot = whole->discrete_end; slot < whole->slot_count; slot++)
        partition_of[slot] = QD_NONE;
    for (uint32_t node = 0; node < whole->node_count; node++) {
        const qd_shape *shape = qd_shape_of(whole, node);
        for (uint32_t k = shape->discrete_end; k < shape->operand_count; k++)
            partition_of[qd_operands_of(whole, node)[k]] = 0;
    }
}

cutter *qd_cutter_new(const qd_system *whole, const qd_system_partitioning *partitioning,
                      qd_feeds feeds, qd_slot *slot_in_partition, qd_arena *arena,
                      qd_arena *scratch) {
    assert(partitioning->count > 1);
    cutter made = {.whole = whole,
                   .partitioning = partitioning,
                   .columns = feeds.count ? QD_NEW(scratch, uint32_t, whole->discrete_end) : NULL,
                   .arena = arena,
                   .slots = qd_ordered_set_make(whole->slot_count, scratch),
                   .ties = qd_ordered_set_make(qd_tie_count(whole), scratch),
                   .gathered = QD_NEW(scratch, qd_slot, whole->slot_count)};
    made.slot_in_partition = slot_in_partition;
    cutter *c = qd_arena_copy(scratch, &made, 1, sizeof made);
    if (scratch->exhausted)
        return NULL;
    for (uint32_t i = 0; i < feeds.count; i++)
        c->columns[feeds.items[i].slot] = feeds.items[i].column + 1;
    mark_unread(whole, partitioning->partition_of);
    return c;
}

void qd_cutter_free(cutter *c) {
    free(c->tables.items);
    free(c->index.cells);
}
