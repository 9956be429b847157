#include "base/ordered_set.h"

/* Each level has room for a search that starts past the last word. */
qd_ordered_set qd_ordered_set_make(uint32_t limit, qd_arena *arena) {
    uint32_t words = limit / 64 + 1, summaries = words / 64 + 1, tops = summaries / 64 + 1;
    return (qd_ordered_set){.words = QD_NEW(arena, uint64_t, words),
                            .summaries = QD_NEW(arena, uint64_t, summaries),
                            .tops = QD_NEW(arena, uint64_t, tops),
                            .top_count = tops};
}

static uint32_t lowest_bit(uint64_t bits) {
    return (uint32_t)__builtin_ctzll(bits);
}

/* Marks are cleared only here, as they turn out to be stale. */
static inline uint32_t search_summary(qd_ordered_set *set, uint32_t summary, uint32_t first_bit) {
    for (uint64_t marks = set->summaries[summary] & UINT64_MAX << first_bit; marks;
         marks &= marks - 1) {
        uint32_t word = summary * 64 + lowest_bit(marks);
        if (set->words[word])
            return word * 64 + lowest_bit(set->words[word]);
        set->summaries[summary] ^= marks & -marks;
    }
    return QD_END_OF_SET;
}

__attribute__((noinline)) static uint32_t search_tops(qd_ordered_set *set, uint32_t first) {
    uint64_t wanted = UINT64_MAX << first % 64;
    for (uint32_t top = first / 64; top < set->top_count; top++, wanted = UINT64_MAX) {
        for (uint64_t marks = set->tops[top] & wanted; marks; marks &= marks - 1) {
            uint32_t found = search_summary(set, top * 64 + lowest_bit(marks), 0);
            if (found != QD_END_OF_SET)
                return found;
            set->tops[top] ^= marks & -marks;
        }
    }
    return QD_END_OF_SET;
}

uint32_t qd_ordered_set_search(qd_ordered_set *set, uint32_t word) {
    uint32_t found = search_summary(set, word / 64, word % 64);
    if (found != QD_END_OF_SET || (set->top_count == 1 && set->tops[0] <= 1))
        return found;
    return search_tops(set, word / 64 + 1);
}
