/* Numbers each distinct sequence of words, from 0 up: the key of every table in the analysis. */
#ifndef QD_MODELICA_ANALYSIS_WORDS_H
#define QD_MODELICA_ANALYSIS_WORDS_H

#include "base/hash.h"
#include "base/vector.h"

/* All zeros is empty. */
typedef struct qd_words {
    QD_VECTOR(uint32_t) words; /* the known sequences, and then the one being spelt */
    QD_VECTOR(size_t) ends;
    qd_hash_index index;
    bool exhausted;
} qd_words;

static inline void qd_spell(qd_words *words, uint32_t word) {
    words->exhausted |= !QD_PUSH(&words->words, word);
}

/* The number of the sequence spelt since the last call; UINT32_MAX if memory is or was out. */
uint32_t qd_words_number(qd_words *words);
void qd_words_free(qd_words *words);

#endif
