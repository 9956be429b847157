#include "syntax/reader.h"

#include <stdio.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* The value follows, and then the key. */
struct qd_entry {
    UT_hash_handle hh;
};

void qd_reader_free(qd_reader *reader) {
    qd_map_clear(&reader->names);
    qd_map_clear(&reader->keywords);
    qd_map_clear(&reader->elements);
    qd_arena_free(&reader->arena);
}

void qd_reject(qd_reader *reader, qd_place place, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    qd_vrefuse_at(reader->sources, place, reader->error, format, arguments);
    va_end(arguments);
    longjmp(reader->escape, 1);
}

void qd_require(qd_reader *reader, qd_status status) {
    if (status != QD_OK)
        longjmp(reader->escape, 1);
}

void qd_leave_without_memory(qd_reader *reader) {
    qd_out_of_memory(reader->error);
    longjmp(reader->escape, 1);
}

void *qd_allocate(qd_reader *reader, qd_arena *arena, size_t count, size_t size) {
    void *items = qd_arena_array(arena, count, size);
    qd_require_memory(reader, items);
    return items;
}

char *qd_format(qd_reader *reader, qd_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = qd_allocate(reader, arena, size, 1);
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void *qd_map_find(const qd_map *table, const void *key, size_t length) {
    struct qd_entry *entry = NULL;
    HASH_FIND(hh, table->entries, key, (unsigned)length, entry);
    return entry ? entry + 1 : NULL;
}

void *qd_map_add(qd_reader *reader, qd_map *table, const void *key, size_t length, size_t size) {
    size_t words = (sizeof(struct qd_entry) + size + length) / sizeof(double) + 1;
    struct qd_entry *entry = qd_allocate(reader, &reader->arena, words, sizeof(double));
    const char *copy = memcpy((char *)(entry + 1) + size, key, length);
    HASH_ADD_KEYPTR(hh, table->entries, copy, (unsigned)length, entry);
    qd_require_memory(reader, entry->hh.tbl);
    return entry + 1;
}

void qd_map_clear(qd_map *table) {
    HASH_CLEAR(hh, table->entries);
}

const char *qd_keep_name(qd_reader *reader, const char *text, size_t length) {
    /* With an empty value, the copy of the key stands in its place, and a zero ends it. */
    const char *name = qd_map_find(&reader->names, text, length);
    return name ? name : qd_map_add(reader, &reader->names, text, length, 0);
}
