#include "line.h"

#include "base/vector.h"
#include "part.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An entry is a ticket and then its item. */
typedef struct ticket {
    double key;
    uint64_t arrival;
} ticket;

static size_t entry_size(const qd_line *line) {
    return sizeof(ticket) + line->item_size;
}

static ticket *entry(const qd_line *line, size_t place) {
    return (void *)(line->entries + place * entry_size(line));
}

static bool precedes(const ticket *a, const ticket *b) {
    return a->key < b->key || (a->key == b->key && a->arrival < b->arrival);
}

void qd_line_join(qd_line *line, qd_context *context, double key, const void *item) {
    if (line->count == line->capacity &&
        !qd_vector_grow(NULL, &line->entries, &line->capacity, line->count + 1, entry_size(line))) {
        qd_stop(context, QD_NO_MEMORY, "out of memory");
        return;
    }
    ticket newcomer = {key, line->arrivals++};
    size_t hole = line->count++;
    for (; hole > 0 && precedes(&newcomer, entry(line, (hole - 1) / 2)); hole = (hole - 1) / 2)
        memcpy(entry(line, hole), entry(line, (hole - 1) / 2), entry_size(line));
    *entry(line, hole) = newcomer;
    memcpy(entry(line, hole) + 1, item, line->item_size);
}

double qd_line_key(const qd_line *line) {
    return line->count > 0 ? entry(line, 0)->key : INFINITY;
}

void qd_line_postpone(qd_line *line, double wait) {
    for (size_t i = 0; i < line->count; i++)
        entry(line, i)->key = qd_time_after(entry(line, i)->key, wait);
}

const void *qd_line_first(const qd_line *line) {
    return entry(line, 0) + 1;
}

void qd_line_leave(qd_line *line) {
    const ticket *last = entry(line, --line->count);
    size_t hole = 0;
    for (size_t child = 1; child < line->count; hole = child, child = 2 * child + 1) {
        child += child + 1 < line->count && precedes(entry(line, child + 1), entry(line, child));
        if (precedes(last, entry(line, child)))
            break;
        memcpy(entry(line, hole), entry(line, child), entry_size(line));
    }
    if (line->count > 0)
        memcpy(entry(line, hole), last, entry_size(line));
}

void qd_line_archive(qd_line *line, qd_archive *archive) {
    qd_archive_bytes(archive, &line->arrivals, sizeof line->arrivals);
    qd_archive_array(archive, &line->entries, &line->count, entry_size(line));
    if (qd_is_restoring(archive))
        line->capacity = line->count;
}

void qd_line_free(qd_line *line) {
    free(line->entries);
}
