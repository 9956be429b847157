#include "reorder_buffer.h"

#include "base/error.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

typedef struct qd_report {
    double time;
    uint64_t precedence;
    uint32_t rank; /* breaks ties, since qsort is not stable */
    bool is_jump;
    union {
        qd_jump jump;
        qd_segment segment;
    };
} report;

static qd_status hold_jump(void *self, const qd_jump *jump, qd_error *error) {
    qd_reorder_buffer *reorder_buffer = self;
    report held = {jump->time, reorder_buffer->precedence, .is_jump = true, .jump = *jump};
    return QD_PUSH(&reorder_buffer->reports, held) ? QD_OK : qd_out_of_memory(error);
}

static qd_status hold_segment(void *self, const qd_segment *segment, qd_error *error) {
    qd_reorder_buffer *reorder_buffer = self;
    report held = {.time = segment->time, .segment = *segment};
    return QD_PUSH(&reorder_buffer->reports, held) ? QD_OK : qd_out_of_memory(error);
}

qd_recorder qd_reorder_buffer_recorder(qd_reorder_buffer *reorder_buffer,
                                       const qd_recorder *final) {
    return (qd_recorder){.self = reorder_buffer,
                         .jump = final->jump ? hold_jump : NULL,
                         .segment = final->segment ? hold_segment : NULL};
}

size_t qd_reorder_buffer_drop(qd_reorder_buffer *reorder_buffer, size_t count, double time) {
    report *reports = reorder_buffer->reports.items;
    size_t dropped = 0;
    while (dropped < count && reports[dropped].time < time)
        dropped++;
    reorder_buffer->reports.count -= dropped;
    if (dropped > 0)
        memmove(reports, reports + dropped, reorder_buffer->reports.count * sizeof *reports);
    return dropped;
}

bool qd_reorder_buffer_move(qd_reorder_buffer *from, double time, qd_reorder_buffer *to) {
    report *reports = from->reports.items;
    size_t count = 0;
    for (; count < from->reports.count && reports[count].time < time; count++) {
        reports[count].rank = (uint32_t)to->reports.count;
        if (!QD_PUSH(&to->reports, reports[count]))
            return false;
    }
    qd_reorder_buffer_drop(from, count, time);
    return true;
}

void qd_reorder_buffer_pass_on(qd_reorder_buffer *reorder_buffer, size_t first,
                               qd_archive *archive) {
    first = archive->is_restoring ? reorder_buffer->reports.count : first;
    size_t count = reorder_buffer->reports.count - first;
    QD_ARCHIVE(archive, count);
    if (!QD_RESERVE(&reorder_buffer->reports, first + count)) {
        qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
    } else if (count > 0) {
        reorder_buffer->reports.count = first + count;
        qd_archive_bytes(archive, reorder_buffer->reports.items + first, count * sizeof(report));
    }
}

static int by_time(const void *left, const void *right) {
    const report *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    if (a->precedence != b->precedence)
        return a->precedence < b->precedence ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

qd_status qd_reorder_buffer_flush(qd_reorder_buffer *reorder_buffer, const qd_recorder *final,
                                  qd_error *error) {
    size_t count = reorder_buffer->reports.count;
    reorder_buffer->reports.count = 0;
    if (count > 0)
        qsort(reorder_buffer->reports.items, count, sizeof(report), by_time);
    for (size_t i = 0; i < count; i++) {
        const report *held = &reorder_buffer->reports.items[i];
        if (!held->is_jump)
            QD_TRY(final->segment(final->self, &held->segment, error));
        else if (final->jump) /* a checkpoint's may have been held for another recorder */
            QD_TRY(final->jump(final->self, &held->jump, error));
    }
    return QD_OK;
}

void qd_reorder_buffer_archive(qd_reorder_buffer *reorder_buffer, qd_archive *archive) {
    assert(!archive->is_restoring || !reorder_buffer->reports.items);
    QD_ARCHIVE_VECTOR(archive, &reorder_buffer->reports);
}

void qd_reorder_buffer_free(qd_reorder_buffer *reorder_buffer) {
    free(reorder_buffer->reports.items);
}
