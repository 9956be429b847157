/* Sets of numbers that can be joined. Each number starts as its own parent, and a set is known by
 * its lowest member. */
#ifndef QD_BASE_DISJOINT_SETS_H
#define QD_BASE_DISJOINT_SETS_H

#include <stdint.h>

static inline uint32_t qd_set_of(uint32_t *parents, uint32_t member) {
    while (parents[member] != member)
        member = parents[member] = parents[parents[member]];
    return member;
}

static inline void qd_join_sets(uint32_t *parents, uint32_t a, uint32_t b) {
    a = qd_set_of(parents, a);
    b = qd_set_of(parents, b);
    parents[a > b ? a : b] = a > b ? b : a;
}

#endif
