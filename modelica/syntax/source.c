#include "syntax/source.h"

#include "base/file.h"
#include "base/journal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_MEBIBYTES = 64, /* of all texts together */
    MAX_BYTES = MAX_MEBIBYTES << 20,
    EXCERPT_REACH = 80, /* bytes of a long line that are shown on each side of the caret */
};

static qd_place next_place(const qd_sources *sources) {
    if (sources->files.count == 0)
        return 0;
    const qd_source *last = &sources->files.items[sources->files.count - 1];
    return last->first + last->length + 1;
}

static uint32_t copy_with_plain_line_ends(char *copy, const char *text, size_t length) {
    const char *end = text + length;
    char *to = copy;
    for (const char *stop; (stop = memchr(text, '\r', (size_t)(end - text)));) {
        to = mempcpy(to, text, (size_t)(stop - text));
        *to++ = '\n';
        text = stop + 1 + (stop + 1 < end && stop[1] == '\n');
    }
    return (uint32_t)((char *)mempcpy(to, text, (size_t)(end - text)) - copy);
}

static bool note_lines(qd_sources *sources, const qd_source *file) {
    for (uint32_t start = 0;;) {
        if (!QD_PUSH(&sources->lines, file->first + start))
            return false;
        const char *end = memchr(file->text + start, '\n', file->length - start);
        if (!end)
            return true;
        start = (uint32_t)(end + 1 - file->text);
    }
}

qd_status qd_sources_add(qd_sources *sources, const char *name, const char *text, size_t length,
                         qd_error *error) {
    qd_source file = {.first = next_place(sources), .first_line = (uint32_t)sources->lines.count};
    if (file.first + length > MAX_BYTES)
        return qd_fail(error, QD_REFUSED, "%s: the model's text exceeds the limit of %d MiB", name,
                       MAX_MEBIBYTES);
    size_t mark = length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    char *copy = QD_NEW(&sources->arena, char, length + 1);
    file.name = qd_arena_text(&sources->arena, name, strlen(name));
    if (!copy || !file.name)
        return qd_out_of_memory(error);
    file.text = copy;
    file.length = copy_with_plain_line_ends(copy, text + mark, length - mark);
    if (!note_lines(sources, &file) || !QD_PUSH(&sources->files, file))
        return qd_out_of_memory(error);
    return QD_OK;
}

qd_status qd_sources_read(qd_sources *sources, const char *path, qd_error *error) {
    qd_bytes text = {0};
    qd_status status = qd_read_file(path, MAX_BYTES, &text, error);
    if (status == QD_OK)
        status = qd_sources_add(sources, path, text.items, text.count, error);
    free(text.items);
    if (status == QD_OK)
        qd_journal_add_source(path);
    return status;
}

void qd_sources_free(qd_sources *sources) {
    qd_arena_free(&sources->arena);
    free(sources->files.items);
    free(sources->lines.items);
    *sources = (qd_sources){0};
}

uint32_t qd_line_index(const qd_sources *sources, qd_place place) {
    size_t low = 0, high = sources->lines.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (sources->lines.items[middle] <= place)
            low = middle;
        else
            high = middle;
    }
    return (uint32_t)low;
}

const qd_source *qd_source_of(const qd_sources *sources, qd_place place) {
    size_t low = 0, high = sources->files.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (sources->files.items[middle].first <= place)
            low = middle;
        else
            high = middle;
    }
    return &sources->files.items[low];
}

static bool continues_character(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

qd_position qd_position_of(const qd_sources *sources, qd_place place) {
    const qd_source *file = qd_source_of(sources, place);
    uint32_t line = qd_line_index(sources, place);
    qd_position position = {file->name, line - file->first_line + 1, 1};
    for (qd_place at = sources->lines.items[line]; at < place; at++)
        position.column += !continues_character(file->text[at - file->first]);
    return position;
}

typedef struct excerpt {
    char line[2 * EXCERPT_REACH + 1];
    int caret;
} excerpt;

/* Control characters become blanks, so that the caret lines up and the terminal is safe. */
static excerpt excerpt_at(const qd_sources *sources, qd_place place) {
    const qd_source *file = qd_source_of(sources, place);
    uint32_t at = place - file->first;
    uint32_t from = sources->lines.items[qd_line_index(sources, place)] - file->first;
    if (at - from > EXCERPT_REACH)
        from = at - EXCERPT_REACH;
    excerpt shown = {0};
    for (uint32_t i = from; i < file->length && i < from + 2 * EXCERPT_REACH; i++) {
        char byte = file->text[i];
        if (byte == '\n')
            break;
        shown.line[i - from] = (char)((unsigned char)byte < ' ' ? ' ' : byte);
        shown.caret += i < at && !continues_character(byte);
    }
    return shown;
}

qd_status qd_vrefuse_at(const qd_sources *sources, qd_place place, qd_error *error,
                        const char *format, va_list arguments) {
    qd_error cause;
    qd_vfail(&cause, QD_REFUSED, format, arguments);
    qd_position position = qd_position_of(sources, place);
    excerpt shown = excerpt_at(sources, place);
    return qd_fail(error, QD_REFUSED, "%s:%u:%u: error: %s\n  %s\n  %*s^", position.file,
                   position.line, position.column, cause.message, shown.line, shown.caret, "");
}

qd_status qd_refuse_at(const qd_sources *sources, qd_place place, qd_error *error,
                       const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    qd_vrefuse_at(sources, place, error, format, arguments);
    va_end(arguments);
    return QD_REFUSED;
}
