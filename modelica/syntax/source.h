/* The texts that a model is made from, and messages that point into them. */
#ifndef QD_MODELICA_SYNTAX_SOURCE_H
#define QD_MODELICA_SYNTAX_SOURCE_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <stdint.h>

/* A byte of one of the texts, counted as if they stood end to end. */
typedef uint32_t qd_place;

typedef struct qd_source {
    const char *name;
    const char *text; /* ends with a zero; has no byte-order mark, and LF for every line end */
    qd_place first;
    uint32_t length, first_line;
} qd_source;

/* All zeros is empty. */
typedef struct qd_sources {
    qd_arena arena;
    QD_VECTOR(qd_source) files;
    QD_VECTOR(qd_place) lines; /* where each line of each text starts */
} qd_sources;

typedef struct qd_position {
    const char *file;
    uint32_t line, column; /* from 1 */
} qd_position;

/* Both add to the end of sources->files, and keep copies. */
qd_status qd_sources_add(qd_sources *sources, const char *name, const char *text, size_t length,
                         qd_error *error);
qd_status qd_sources_read(qd_sources *sources, const char *path, qd_error *error);
void qd_sources_free(qd_sources *sources);

const qd_source *qd_source_of(const qd_sources *sources, qd_place place);
/* The index in sources->lines: a small key for what is kept once a line. */
uint32_t qd_line_index(const qd_sources *sources, qd_place place);
qd_position qd_position_of(const qd_sources *sources, qd_place place);

/* Fails with QD_REFUSED and "file:line:column: error: ...", the source line and a caret. */
QD_PRINTF(4, 5)
qd_status qd_refuse_at(const qd_sources *sources, qd_place place, qd_error *error,
                       const char *format, ...);
QD_PRINTF(4, 0)
qd_status qd_vrefuse_at(const qd_sources *sources, qd_place place, qd_error *error,
                        const char *format, va_list arguments);

#endif
