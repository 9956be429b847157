/* A hash index over items that the caller keeps in an array, at eight bytes a cell: for tables with
 * millions of small items. All zeros is empty; free `cells`. */
#ifndef QD_BASE_HASH_H
#define QD_BASE_HASH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct qd_hash_cell {
    uint32_t hash;
    uint32_t item; /* the item's number plus one; 0 in a vacant cell */
} qd_hash_cell;

typedef struct qd_hash_index {
    qd_hash_cell *cells;
    uint32_t count, capacity;
} qd_hash_index;

static inline uint64_t qd_hash_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    return hash ^ (hash >> 32);
}

static inline uint64_t qd_hash_text(uint64_t hash, const char *text) {
    for (; *text; text++)
        hash = qd_hash_mix(hash, (unsigned char)*text);
    return qd_hash_mix(hash, 0x100);
}

bool qd_hash_grow(qd_hash_index *index);
void qd_hash_clear(qd_hash_index *index);

/* Gives an item that was entered under `hash` another number. */
void qd_hash_renumber(qd_hash_index *index, uint64_t hash, uint32_t item, uint32_t number);

/* The number of the item that `matches` the key. If there is none, `fresh` is entered and returned,
 * and the caller stores the item there. UINT32_MAX if memory is out. */
static inline uint32_t qd_hash_enter(qd_hash_index *index, uint64_t hash, uint32_t fresh,
                                     bool (*matches)(const void *items, uint32_t item,
                                                     const void *key),
                                     const void *items, const void *key) {
    if (index->count >= index->capacity / 2 && !qd_hash_grow(index))
        return UINT32_MAX;
    for (uint32_t at = (uint32_t)hash;; at++) {
        qd_hash_cell *cell = &index->cells[at & (index->capacity - 1)];
        if (!cell->item) {
            *cell = (qd_hash_cell){(uint32_t)hash, fresh + 1};
            index->count++;
            return fresh;
        }
        if (cell->hash == (uint32_t)hash && matches(items, cell->item - 1, key))
            return cell->item - 1;
    }
}

#endif
