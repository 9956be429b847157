/* Numbers each distinct sequence of words, from 0 up: the key of every table in the analysis. */
#ifndef QD_MODELICA_ANALYSIS_WORDS_H
#define QD_MODELICA_ANALYSIS_WORDS_H

#include "base/hash.h"
#include "base/vector.h"

#include <string.h>

/* All zeros is empty. */
typedef struct qd_words {
    QD_VECTOR(uint32_t) words; /* the known sequences, and then the one being spelt */
    QD_VECTOR(size_t) ends;
    qd_hash_index index;
    uint32_t last; /* tried first, since the equations of a loop come one after another */
    bool exhausted;
} qd_words;

static inline void qd_spell(qd_words *words, uint32_t word) {
    words->exhausted |= !QD_PUSH(&words->words, word);
}

static inline void qd_spell_all(qd_words *words, const uint32_t *some, size_t count) {
    words->exhausted |= !QD_RESERVE(&words->words, words->words.count + count);
    if (words->exhausted || count == 0)
        return;
    memcpy(words->words.items + words->words.count, some, count * sizeof *some);
    words->words.count += count;
}

/* The number of the sequence spelt since the last call; UINT32_MAX if memory is or was out. */
uint32_t qd_words_number(qd_words *words);
void qd_words_free(qd_words *words);

#endif
