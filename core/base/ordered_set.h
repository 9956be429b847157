/* A set of small numbers that is emptied in ascending sweeps: a bit for each number, and above
 * those two levels with a bit for each word that may have one set. */
#ifndef QD_BASE_ORDERED_SET_H
#define QD_BASE_ORDERED_SET_H

#include "base/arena.h"

#include <stdint.h>

#define QD_END_OF_SET UINT32_MAX

typedef struct qd_ordered_set {
    uint64_t *words, *summaries, *tops;
    uint32_t top_count;
} qd_ordered_set;

/* An empty set for the numbers below `limit`. Check arena->exhausted afterwards. */
qd_ordered_set qd_ordered_set_make(uint32_t limit, qd_arena *arena);

static inline bool qd_ordered_set_has(const qd_ordered_set *set, uint32_t number) {
    return set->words[number / 64] >> number % 64 & 1;
}

static inline void qd_ordered_set_add(qd_ordered_set *set, uint32_t number) {
    uint32_t word = number / 64;
    uint64_t bits = set->words[word];
    set->words[word] = bits | UINT64_C(1) << number % 64;
    if (bits == 0) {
        set->summaries[word / 64] |= UINT64_C(1) << word % 64;
        set->tops[word / 64 / 64] |= UINT64_C(1) << word / 64 % 64;
    }
}

static inline void qd_ordered_set_remove(qd_ordered_set *set, uint32_t number) {
    set->words[number / 64] &= ~(UINT64_C(1) << number % 64);
}

/* The least number from the start of a word on, or QD_END_OF_SET. */
uint32_t qd_ordered_set_search(qd_ordered_set *set, uint32_t word);

static inline uint32_t qd_ordered_set_least(qd_ordered_set *set) {
    return qd_ordered_set_search(set, 0);
}

/* The same, which it removes. */
static inline uint32_t qd_ordered_set_take(qd_ordered_set *set) {
    uint32_t least = qd_ordered_set_least(set);
    if (least != QD_END_OF_SET)
        qd_ordered_set_remove(set, least);
    return least;
}

/* The least that is above `number`, or QD_END_OF_SET. */
static inline uint32_t qd_ordered_set_next(qd_ordered_set *set, uint32_t number) {
    uint64_t above = set->words[number / 64] >> number % 64 >> 1;
    return above ? number + 1 + (uint32_t)__builtin_ctzll(above)
                 : qd_ordered_set_search(set, number / 64 + 1);
}

#endif
