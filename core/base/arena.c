#include "base/arena.h"

#include "base/pages.h"

#include <stdint.h>
#include <string.h>

enum {
    CACHE_LINE = 64,
    SHARED_BLOCK = 8192 - 2 * CACHE_LINE, /* two pages with its headers: cheap to clear */
    LARGEST_SHARER = SHARED_BLOCK / 4     /* so that at most a quarter of one goes unused */
};

struct qd_arena_block {
    struct qd_arena_block *older;
    size_t size;
};

static size_t padding(const char *address, size_t alignment) {
    return -(uintptr_t)address & (alignment - 1);
}

static char *add_block(qd_arena *arena, size_t bytes) {
    size_t size = sizeof(struct qd_arena_block) + CACHE_LINE + bytes;
    struct qd_arena_block *block =
        arena->recycler ? qd_recycler_new(arena->recycler, 1, size) : qd_pages_new(size);
    if (!block) {
        arena->exhausted = true;
        return NULL;
    }
    *block = (struct qd_arena_block){arena->blocks, size};
    arena->blocks = block;
    char *start = (char *)(block + 1);
    return start + padding(start, CACHE_LINE);
}

void *qd_arena_array(qd_arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        arena->exhausted = true;
        return NULL;
    }
    if (bytes > LARGEST_SHARER)
        return add_block(arena, bytes);

    /* No type needs more alignment than the lowest set bit of its size. */
    size_t bits = size | CACHE_LINE;
    size_t skip = padding(arena->next, bits & -bits);
    if (!arena->next || skip + bytes > arena->room) {
        char *start = add_block(arena, SHARED_BLOCK);
        if (!start)
            return NULL;
        arena->next = start;
        arena->room = SHARED_BLOCK;
        skip = 0;
    }
    char *items = arena->next + skip;
    arena->next = items + bytes;
    arena->room -= skip + bytes;
    return items;
}

void *qd_arena_copy(qd_arena *arena, const void *items, size_t count, size_t size) {
    void *copy = qd_arena_array(arena, count, size);
    if (copy && count > 0)
        memcpy(copy, items, count * size);
    return copy;
}

char *qd_arena_text(qd_arena *arena, const char *text, size_t length) {
    char *copy = qd_arena_array(arena, length + 1, 1);
    if (copy && length > 0)
        memcpy(copy, text, length);
    return copy;
}

const char *qd_arena_string(qd_arena *arena, const char *text) {
    return text ? qd_arena_text(arena, text, strlen(text)) : NULL;
}

static void free_blocks_after(const qd_arena *arena, const struct qd_arena_block *kept) {
    struct qd_arena_block *block = arena->blocks;
    while (block != kept) {
        struct qd_arena_block *older = block->older;
        if (arena->recycler)
            qd_recycle(arena->recycler, block);
        else
            qd_pages_free(block, block->size);
        block = older;
    }
}

void qd_arena_rewind(qd_arena *arena, const qd_arena *mark) {
    size_t used = arena->blocks == mark->blocks ? mark->room - arena->room : mark->room;
    if (used > 0)
        memset(mark->next, 0, used);
    free_blocks_after(arena, mark->blocks);
    arena->blocks = mark->blocks;
    arena->next = mark->next;
    arena->room = mark->room;
}

void qd_arena_free(qd_arena *arena) {
    free_blocks_after(arena, NULL);
    *arena = (qd_arena){.recycler = arena->recycler};
}
