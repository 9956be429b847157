/* Finds the known name that a misspelt one is most likely meant to be. */
#ifndef QD_BASE_SPELLING_H
#define QD_BASE_SPELLING_H

#include <stddef.h>

typedef struct qd_spelling {
    const char *wrong;
    const char *nearest; /* NULL until one is near enough */
    size_t distance;     /* that the next must beat */
} qd_spelling;

typedef struct qd_hint {
    char text[160];
} qd_hint;

qd_spelling qd_spelling_of(const char *wrong);
void qd_consider_spelling(qd_spelling *spelling, const char *known);

/* "; did you mean NAME?", or nothing. */
qd_hint qd_spelling_hint(const qd_spelling *spelling);

#endif
