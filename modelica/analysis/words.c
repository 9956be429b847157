#include "analysis/words.h"

#include <stdlib.h>
#include <string.h>

static size_t start_of(const qd_words *words, size_t sequence) {
    return sequence ? words->ends.items[sequence - 1] : 0;
}

static bool is_being_spelt(const void *items, uint32_t item, const void *key) {
    (void)key;
    const qd_words *words = items;
    size_t known = start_of(words, item), spelt = start_of(words, words->ends.count);
    size_t length = words->words.count - spelt;
    return words->ends.items[item] - known == length &&
           memcmp(words->words.items + known, words->words.items + spelt,
                  length * sizeof(uint32_t)) == 0;
}

uint32_t qd_words_number(qd_words *words) {
    uint32_t fresh = (uint32_t)words->ends.count, number = UINT32_MAX;
    size_t start = start_of(words, fresh);
    if (!words->exhausted && fresh > 0 && is_being_spelt(words, words->last, NULL)) {
        words->words.count = start;
        return words->last;
    }
    uint64_t hash = 0;
    for (size_t i = start; i < words->words.count; i++)
        hash = qd_hash_mix(hash, words->words.items[i] + UINT64_C(1));
    if (!words->exhausted && QD_RESERVE(&words->ends, (size_t)fresh + 1))
        number = qd_hash_enter(&words->index, hash, fresh, is_being_spelt, words, NULL);
    if (number == fresh)
        words->ends.items[words->ends.count++] = words->words.count;
    else
        words->words.count = start;
    words->exhausted = number == UINT32_MAX;
    return words->last = number;
}

void qd_words_free(qd_words *words) {
    free(words->words.items);
    free(words->ends.items);
    free(words->index.cells);
    *words = (qd_words){0};
}
