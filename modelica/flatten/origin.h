/* What a model was flattened from. The analysis uses up a flat model, and a copy would double the
 * memory of a large one, so whoever needs it later flattens it again. */
#ifndef QD_MODELICA_FLATTEN_ORIGIN_H
#define QD_MODELICA_FLATTEN_ORIGIN_H

#include "flatten/flat.h"

/* The arguments of qd_flatten(). */
typedef struct qd_text_origin {
    const char *path, *text;
    qd_modelica_options options;
} qd_text_origin;

/* A copy of `given`, which `flat` has come from. That of a model in one file holds the file's text,
 * so the file may go. NULL if the arena is exhausted. */
const qd_text_origin *qd_keep_origin(qd_text_origin given, const qd_flat *flat, qd_arena *arena);

/* A copy in any case. Check arena->exhausted afterwards. */
const qd_text_origin *qd_copy_origin(qd_text_origin given, qd_arena *arena);

/* How many of the sources, which come first, are the built-in ones. */
size_t qd_count_built_in(const qd_sources *sources);

#endif
