/* Memory that is freed all at once. All zeros is an empty arena. */
#ifndef QD_BASE_ARENA_H
#define QD_BASE_ARENA_H

#include "base/recycler.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct qd_arena {
    struct qd_arena_block *blocks;
    char *next;
    size_t room;
    qd_recycler *recycler; /* of its blocks, or NULL */
    bool exhausted;        /* an allocation has failed: one check serves a whole series of them */
} qd_arena;

/* Zeroed, or NULL if memory is out. Arrays of cache-line-sized items start on a cache line. */
void *qd_arena_array(qd_arena *arena, size_t count, size_t size);
#define QD_NEW(arena, type, count) ((type *)qd_arena_array(arena, count, sizeof(type)))

void *qd_arena_copy(qd_arena *arena, const void *items, size_t count, size_t size);
char *qd_arena_text(qd_arena *arena, const char *text, size_t length);
const char *qd_arena_string(qd_arena *arena, const char *text); /* NULL for NULL */
/* Frees what has been allocated since `mark` was copied from the arena. */
void qd_arena_rewind(qd_arena *arena, const qd_arena *mark);

void qd_arena_free(qd_arena *arena);

#endif
