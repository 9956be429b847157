/* A set of small numbers from which the least is taken first: a bit for each, and above those a bit
 * for each word that has one set. */
#ifndef QD_BASE_ORDERED_SET_H
#define QD_BASE_ORDERED_SET_H

#include "base/arena.h"

#include <stdint.h>

typedef struct qd_ordered_set {
    uint64_t *words, *summaries;
    uint32_t count;
    uint32_t first_summary; /* none before it has a bit set */
} qd_ordered_set;

/* An empty set for the numbers below `limit`. Check arena->exhausted afterwards. */
static inline qd_ordered_set qd_ordered_set_make(uint32_t limit, qd_arena *arena) {
    return (qd_ordered_set){.words = QD_NEW(arena, uint64_t, limit / 64 + 1),
                            .summaries = QD_NEW(arena, uint64_t, limit / 64 / 64 + 1)};
}

static inline bool qd_ordered_set_has(const qd_ordered_set *set, uint32_t number) {
    return set->words[number / 64] >> number % 64 & 1;
}

/* `number` must not be in the set. */
static inline void qd_ordered_set_add(qd_ordered_set *set, uint32_t number) {
    uint32_t word = number / 64, summary = word / 64;
    set->words[word] |= UINT64_C(1) << number % 64;
    set->summaries[summary] |= UINT64_C(1) << word % 64;
    if (set->count++ == 0 || summary < set->first_summary)
        set->first_summary = summary;
}

/* The least number of a set that is not empty. */
static inline uint32_t qd_ordered_set_least(qd_ordered_set *set) {
    while (set->summaries[set->first_summary] == 0)
        set->first_summary++;
    uint32_t word =
        set->first_summary * 64 + (uint32_t)__builtin_ctzll(set->summaries[set->first_summary]);
    return word * 64 + (uint32_t)__builtin_ctzll(set->words[word]);
}

static inline uint32_t qd_ordered_set_take(qd_ordered_set *set) {
    uint32_t least = qd_ordered_set_least(set), word = least / 64;
    set->words[word] &= set->words[word] - 1;
    set->summaries[word / 64] &= ~((uint64_t)(set->words[word] == 0) << word % 64);
    set->count--;
    return least;
}

#endif
