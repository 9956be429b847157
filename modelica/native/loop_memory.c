#include "native/loop_memory.h"

#include <stdlib.h>

static size_t setting_bytes(const qd_loop *loop) {
    return sizeof(qd_loop_setting) + loop->matrix_operand_count * sizeof(double) +
           qd_matrix_bytes(&loop->sparsity);
}

static size_t number_count(const qd_loop *loop) {
    return (size_t)loop->shape.operand_count + loop->shape.results;
}

static size_t record_bytes(const qd_loop *loop) {
    return sizeof(qd_loop_record) + number_count(loop) * sizeof(double) + setting_bytes(loop);
}

size_t qd_loop_memory_bytes(const qd_loop *loop) {
    return sizeof(qd_loop_memory) + record_bytes(loop);
}

static qd_loop_record *first_record(qd_loop_memory *memory) {
    return (qd_loop_record *)(void *)memory->first_record;
}

static void release_factors(const qd_loop_record *record, const qd_loop *loop) {
    for (qd_loop_setting *setting = record->settings; setting; setting = setting->older)
        qd_matrix_release(qd_matrix_of(loop, setting));
}

void qd_loop_memory_release(qd_loop_memory *memory, const qd_loop *loop) {
    release_factors(first_record(memory), loop);
    for (size_t i = 0; i < memory->records.count; i++)
        release_factors(memory->records.items[i], loop);
    free(memory->records.items);
    free(memory->index.cells);
    qd_arena_free(&memory->arena);
    memset(memory, 0, qd_loop_memory_bytes(loop));
}

/* ---- Records ---- */

static void open_record(qd_loop_record *record, const qd_loop *loop, qd_slot target) {
    record->target = target;
    record->settings = (qd_loop_setting *)(void *)(record->numbers + number_count(loop));
    record->setting_count = 1;
}

static bool has_target(const void *records, uint32_t item, const void *target) {
    return ((qd_loop_record *const *)records)[item]->target == *(const qd_slot *)target;
}

/* NULL if memory is out. The index may then name a record that is missing, and is used no more. */
static qd_loop_record *find_or_add(qd_loop_memory *memory, const qd_loop *loop, qd_slot target) {
    uint32_t fresh = (uint32_t)memory->records.count;
    if (memory->arena.exhausted || !QD_RESERVE(&memory->records, (size_t)fresh + 1))
        return NULL;
    uint32_t found = qd_hash_enter(&memory->index, qd_hash_mix(0, target), fresh, has_target,
                                   (const void *)memory->records.items, &target);
    if (found != fresh)
        return found == UINT32_MAX ? NULL : memory->records.items[found];
    qd_loop_record *record =
        (void *)QD_NEW(&memory->arena, double, record_bytes(loop) / sizeof(double));
    if (record) {
        open_record(record, loop, target);
        memory->records.items[memory->records.count++] = record;
    }
    return record;
}

qd_loop_record *qd_loop_record_of(qd_loop_memory *memory, const qd_loop *loop, qd_slot target) {
    qd_loop_record *first = first_record(memory);
    if (!first->settings)
        open_record(first, loop, target);
    qd_loop_record *own = first->target == target ? first : find_or_add(memory, loop, target);
    return own ? own : first;
}

/* ---- Settings ---- */

static bool fits(const qd_loop_setting *setting, const qd_loop *loop, const double *operands) {
    for (uint32_t k = 0; k < loop->matrix_operand_count; k++)
        if (qd_bits_of(setting->key[k]) != qd_bits_of(operands[loop->matrix_operands[k]]))
            return false;
    return true;
}

/* Every position of four switches, or the round of a converter, in which each of its switches opens
 * and closes with a few trials. It bounds the memory to so many times that of one matrix. */
static unsigned most_settings(const qd_loop *loop) {
    return 16 + (loop->shape.results <= QD_MAX_DENSE_SIZE ? 4 * loop->shape.results : 0);
}

/* The link to a new setting after the one at `last`, or else `last` itself. */
static qd_loop_setting **make_room(qd_loop_memory *memory, const qd_loop *loop,
                                   qd_loop_record *record, qd_loop_setting **last) {
    if (!(*last)->is_known || record->setting_count == most_settings(loop))
        return last;
    (*last)->older = (void *)QD_NEW(&memory->arena, double, setting_bytes(loop) / sizeof(double));
    if (!(*last)->older)
        return last;
    record->setting_count++;
    return &(*last)->older;
}

qd_loop_setting *qd_loop_setting_for(qd_loop_memory *memory, const qd_loop *loop,
                                     qd_loop_record *record, const double *operands) {
    qd_loop_setting **link = &record->settings;
    bool is_found = false;
    while (!(is_found = fits(*link, loop, operands)) && (*link)->older)
        link = &(*link)->older;
    if (!is_found) {
        link = make_room(memory, loop, record, link);
        (*link)->is_known = false;
        for (uint32_t k = 0; k < loop->matrix_operand_count; k++)
            (*link)->key[k] = operands[loop->matrix_operands[k]];
    }
    qd_loop_setting *setting = *link;
    *link = setting->older;
    setting->older = record->settings;
    return record->settings = setting;
}
