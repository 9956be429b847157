#include "native/emit.h"

#include <stdio.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

void qd_emitter_free(qd_emitter *out) {
    qd_graph_free(&out->graph);
    free(out->text.items);
    free(out->functions.items);
    free(out->index.cells);
}

void qd_put_bytes(qd_emitter *out, const char *bytes, size_t count) {
    out->graph.exhausted |= !QD_RESERVE(&out->text, out->text.count + count + 1);
    if (out->graph.exhausted)
        return;
    memcpy(out->text.items + out->text.count, bytes, count);
    out->text.count += count;
    out->text.items[out->text.count] = '\0';
}

void qd_put(qd_emitter *out, const char *format, ...) {
    char piece[512];
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(piece, sizeof piece, format, arguments);
    va_end(arguments);
    qd_put_bytes(out, piece, length < sizeof piece ? length : 0);
}

void qd_put_text(qd_emitter *out, const char *text) {
    qd_put_bytes(out, text, strlen(text));
}

void qd_begin_function(qd_emitter *out, qd_function_kind kind, const qd_routine *routine) {
    out->current = (qd_emitted_function){
        .number = (uint32_t)out->functions.count,
        .kind = kind,
        .start = out->text.count,
        .readers = routine ? routine->readers : 0,
        .is_urgent = routine && qd_is_urgent(routine),
    };
    qd_put_text(out, "\n"); /* so that there is a text */
}

static bool is_same_function(const void *emitter, uint32_t function, const void *key) {
    const qd_emitter *out = emitter;
    const qd_emitted_function *known = &out->functions.items[function], *fresh = key;
    return known->kind == fresh->kind && known->length == fresh->length &&
           !memcmp(out->text.items + known->start, out->text.items + fresh->start, fresh->length);
}

uint32_t qd_end_function(qd_emitter *out) {
    qd_emitted_function *fresh = &out->current;
    out->graph.exhausted |= !QD_RESERVE(&out->functions, out->functions.count + 1);
    if (out->graph.exhausted)
        return 0;
    fresh->length = out->text.count - fresh->start;
    uint64_t hash = XXH3_64bits(out->text.items + fresh->start, fresh->length);
    uint32_t number = qd_hash_enter(&out->index, hash, fresh->number, is_same_function, out, fresh);
    out->graph.exhausted |= number == UINT32_MAX;
    if (number == fresh->number) {
        out->functions.items[out->functions.count++] = *fresh;
    } else if (!out->graph.exhausted) {
        out->functions.items[number].readers |= fresh->readers;
        out->functions.items[number].is_urgent |= fresh->is_urgent;
        out->text.count = fresh->start;
    }
    return number;
}
