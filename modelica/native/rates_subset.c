#include "native/rates_subset.h"

#include <stdlib.h>
#include <string.h>

typedef struct placed_node {
    qd_batch_place place;
    uint32_t node; /* of the subsystem */
} placed_node;

qd_batch_place *qd_place_in_batches(const qd_rates *rates, const qd_system *whole,
                                    qd_arena *arena) {
    qd_batch_place *places = QD_NEW(arena, qd_batch_place, whole->continuous_end);
    for (uint32_t b = 0; places && b < rates->batches.count; b++) {
        const qd_batch *batch = &rates->batches.items[b];
        size_t width = batch->shape->operand_count + 1;
        for (uint32_t i = 0; i < batch->count; i++)
            places[batch->is_strided ? batch->slots[0] + i : batch->slots[i * width]] =
                (qd_batch_place){b + 1, i};
    }
    return places;
}

static int by_place(const void *first, const void *second) {
    const qd_batch_place *a = first, *b = second;
    if (a->batch != b->batch)
        return a->batch < b->batch ? -1 : 1;
    return (a->member > b->member) - (a->member < b->member);
}

/* Lists those that the rates need, and returns how many they are. */
static uint32_t list_nodes(const qd_batch_place *places, const qd_system *subsystem,
                           qd_slot *origins, placed_node *nodes) {
    const qd_slot_range *range = subsystem->origins;
    for (qd_slot slot = 0; slot < subsystem->continuous_end; range++)
        for (uint32_t k = 0; k < range->count && slot < subsystem->continuous_end; k++)
            origins[slot++] = range->first + k;
    uint32_t count = 0;
    for (uint32_t node = 0; node < subsystem->first_action; node++) {
        nodes[count] = (placed_node){places[origins[subsystem->nodes[node].target]], node};
        count += nodes[count].place.batch > 0;
    }
    return count;
}

/* The batch that starts with the first of the nodes before `end`. */
static qd_batch narrow_batch(const qd_rates *rates, const qd_system *subsystem,
                             const placed_node *first, const placed_node *end, qd_arena *arena) {
    qd_batch batch = rates->batches.items[first->place.batch - 1];
    batch.state_count = subsystem->state_count;
    for (batch.count = 1; first + batch.count < end; batch.count++) {
        qd_batch_place next = first[batch.count].place;
        if (next.batch != first->place.batch ||
            (batch.is_strided && next.member != first->place.member + batch.count))
            break;
    }
    size_t operands = batch.shape->operand_count, listed = batch.is_strided ? 1 : batch.count;
    qd_slot *slots = QD_NEW(arena, qd_slot, listed * (operands + 1));
    batch.slots = slots;
    for (size_t i = 0; slots && i < listed; i++, slots += operands + 1) {
        slots[0] = subsystem->nodes[first[i].node].target;
        memcpy(slots + 1, qd_operands_of(subsystem, first[i].node), operands * sizeof *slots);
    }
    return batch;
}

/* Puts the nodes in the order of evaluation. */
static qd_rates gather_batches(const qd_rates *rates, const qd_system *system, placed_node *nodes,
                               uint32_t count, qd_arena *scratch, qd_arena *arena) {
    qd_batch *batches = QD_NEW(scratch, qd_batch, count);
    qd_rates gathered = {.straight = QD_NONE};
    arena->exhausted |= scratch->exhausted;
    if (arena->exhausted)
        return gathered;
    qsort(nodes, count, sizeof *nodes, by_place);
    for (uint32_t i = 0; i < count; i += batches[gathered.batches.count++].count)
        batches[gathered.batches.count] =
            narrow_batch(rates, system, nodes + i, nodes + count, arena);
    gathered.batches.items = qd_arena_copy(arena, batches, gathered.batches.count, sizeof *batches);
    return gathered;
}

qd_rates qd_narrow_rates(const qd_rates *rates, const qd_batch_place *places,
                         const qd_system *subsystem, qd_arena *arena) {
    qd_arena scratch = {0};
    qd_slot *origins = QD_NEW(&scratch, qd_slot, subsystem->continuous_end);
    placed_node *nodes = QD_NEW(&scratch, placed_node, subsystem->first_action);
    uint32_t count = scratch.exhausted ? 0 : list_nodes(places, subsystem, origins, nodes);
    qd_rates narrowed = gather_batches(rates, subsystem, nodes, count, &scratch, arena);
    qd_arena_free(&scratch);
    return narrowed;
}

qd_rates qd_confine_rates(const qd_rates *rates, const qd_batch_place *places,
                          const qd_system *system, const uint32_t *nodes, uint32_t count,
                          qd_arena *arena) {
    qd_arena scratch = {0};
    placed_node *placed = QD_NEW(&scratch, placed_node, count);
    for (uint32_t i = 0; placed && i < count; i++)
        placed[i] = (placed_node){places[system->nodes[nodes[i]].target], nodes[i]};
    qd_rates confined = gather_batches(rates, system, placed, count, &scratch, arena);
    qd_arena_free(&scratch);
    return confined;
}
