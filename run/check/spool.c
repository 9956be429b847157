#include "check/spool.h"

#include "system/selection.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The file is written and read in blocks that stay in the processor's cache, and is not needed for
 * the result of a usual model. */
enum {
    BLOCK_BYTES = 1 << 20,
    BYTES_IN_MEMORY = 1 << 23,
    BYTES_WITHOUT_FILE = 1 << 30, /* where there is no room for one */
    BYTES_FOR_JUMPS = 1 << 12     /* at first */
};

/* On the spool, each record's content follows this. Both are whole doubles long. */
typedef struct header {
    uint32_t kind, size;
} header;

void qd_totals_add(qd_spool_totals *extent, const qd_record *record) {
    extent->rows += record->kind == QD_ROW;
    extent->jumps += record->kind == QD_JUMP;
    extent->bytes += sizeof(header) + record->size;
}

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static qd_status fail_with_errno(qd_error *error) {
    return qd_fail(error, QD_IO_FAILED,
                   "cannot keep the rows for the check of accuracy in %s: %s. Set TMPDIR to a "
                   "folder with room, or record less",
                   temporary_folder(), strerror(errno));
}

/* The file has no name, so nothing stays of it however the process ends. */
static qd_status open_file(qd_spool *spool, qd_error *error) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/qdevs-XXXXXX", temporary_folder());
    spool->file = mkostemp(path, O_CLOEXEC);
    if (spool->file < 0)
        return fail_with_errno(error);
    spool->has_file = true;
    (void)unlink(path);
    return QD_OK;
}

static qd_status spill(qd_spool *spool, qd_error *error) {
    if (!spool->has_file)
        QD_TRY(open_file(spool, error));
    for (size_t done = 0; done < spool->tail.count;) {
        ssize_t written = pwrite(spool->file, spool->tail.items + done, spool->tail.count - done,
                                 (off_t)(spool->spilled + done));
        if (written < 0 && errno != EINTR)
            return fail_with_errno(error);
        done += written > 0 ? (size_t)written : 0;
    }
    spool->spilled += spool->tail.count;
    spool->tail.count = 0;
    return QD_OK;
}

qd_status qd_spool_expect(qd_spool *spool, const qd_layout *layout, qd_error *error) {
    double row_bytes = sizeof(header) + ((double)layout->column_count + 1) * sizeof(double);
    double bytes = fmin((double)layout->row_count * row_bytes + BYTES_FOR_JUMPS, BYTES_IN_MEMORY);
    return QD_RESERVE(&spool->tail, (size_t)bytes) ? QD_OK : qd_out_of_memory(error);
}

qd_status qd_spool_add(qd_spool *spool, qd_record_pieces pieces, qd_record *added,
                       qd_error *error) {
    qd_bytes *tail = &spool->tail;
    size_t usual = spool->has_file ? BLOCK_BYTES : BYTES_IN_MEMORY;
    if (tail->count >= (spool->lacks_room ? BYTES_WITHOUT_FILE : usual)) {
        qd_status status = spill(spool, error);
        if (status != QD_OK && spool->lacks_room)
            return status;
        spool->lacks_room = status != QD_OK;
    }
    size_t size = pieces.head_size + pieces.count * sizeof(double);
    size_t end = tail->count + sizeof(header) + size;
    if (size > UINT32_MAX || !QD_RESERVE(tail, end))
        return qd_out_of_memory(error);
    char *content =
        mempcpy(tail->items + tail->count, &(header){pieces.kind, (uint32_t)size}, sizeof(header));
    memcpy(content, pieces.head, pieces.head_size);
    if (pieces.count > 0)
        memcpy(content + pieces.head_size, pieces.values, size - pieces.head_size);
    tail->count = end;
    *added = (qd_record){pieces.kind, size, content};
    return QD_OK;
}

void qd_spool_truncate(qd_spool *spool, uint64_t size) {
    assert(size <= qd_spool_size(spool));
    spool->spilled = size < spool->spilled ? size : spool->spilled;
    spool->tail.count = (size_t)(size - spool->spilled);
}

void qd_spool_free(qd_spool *spool) {
    if (spool->has_file)
        (void)close(spool->file);
    free(spool->tail.items);
    *spool = (qd_spool){0};
}

static bool fill_buffer(qd_spool_reader *reader, size_t size) {
    uint64_t left = reader->spool->spilled - reader->position;
    size = size > BLOCK_BYTES ? size : left < BLOCK_BYTES ? (size_t)left : BLOCK_BYTES;
    qd_bytes *buffer = &reader->buffer;
    if (!QD_RESERVE(buffer, size))
        return qd_out_of_memory(&reader->failure) == QD_OK;
    reader->buffered_from = reader->position;
    for (buffer->count = 0; buffer->count < size;) {
        errno = EIO;
        ssize_t count = pread(reader->spool->file, buffer->items + buffer->count,
                              size - buffer->count, (off_t)(reader->position + buffer->count));
        if (count <= 0 && errno != EINTR)
            return fail_with_errno(&reader->failure) == QD_OK;
        buffer->count += count > 0 ? (size_t)count : 0;
    }
    return true;
}

/* The next bytes, or NULL after a failure. No record is partly in the file. */
static const char *take(qd_spool_reader *reader, size_t size, bool is_in_file) {
    const qd_spool *spool = reader->spool;
    if (is_in_file && reader->position + size > reader->buffered_from + reader->buffer.count &&
        !fill_buffer(reader, size))
        return NULL;
    const char *bytes = is_in_file
                            ? reader->buffer.items + (reader->position - reader->buffered_from)
                            : spool->tail.items + (reader->position - spool->spilled);
    reader->position += size;
    return bytes;
}

bool qd_spool_read(qd_spool_reader *reader, qd_record *record) {
    if (reader->position >= qd_spool_size(reader->spool))
        return false;
    bool is_in_file = reader->position < reader->spool->spilled;
    const char *bytes = take(reader, sizeof(header), is_in_file);
    if (!bytes)
        return false;
    header head;
    memcpy(&head, bytes, sizeof head);
    *record = (qd_record){head.kind, head.size, take(reader, head.size, is_in_file)};
    return record->content != NULL;
}

qd_status qd_spool_close(qd_spool_reader *reader, qd_status status, qd_error *error) {
    free(reader->buffer.items);
    if (reader->failure.status == QD_OK)
        return status;
    return qd_fail(error, reader->failure.status, "%s", reader->failure.message);
}

static void save(const qd_spool *spool, qd_archive *archive) {
    qd_spool_reader reader = {.spool = spool};
    for (qd_record record; qd_spool_read(&reader, &record);) {
        header head = {(uint32_t)record.kind, (uint32_t)record.size};
        QD_ARCHIVE(archive, head);
        qd_archive_copy(archive, &record.content, head.size, NULL);
    }
    qd_error error;
    if (qd_spool_close(&reader, QD_OK, &error) != QD_OK)
        qd_archive_fail(archive, error.status, error.message);
}

static void restore(qd_spool *spool, uint64_t size, qd_archive *archive) {
    while (qd_spool_size(spool) < size && !archive->has_failed) {
        header head = {0};
        QD_ARCHIVE(archive, head);
        qd_record_pieces pieces = {(qd_record_kind)head.kind, qd_archive_take(archive, head.size),
                                   .head_size = head.size};
        qd_error error;
        if (pieces.head && qd_spool_add(spool, pieces, &(qd_record){0}, &error) != QD_OK)
            qd_archive_fail(archive, error.status, error.message);
    }
}

void qd_spool_archive(qd_spool *spool, qd_archive *archive) {
    uint64_t size = qd_spool_size(spool);
    QD_ARCHIVE(archive, size);
    if (archive->is_restoring)
        restore(spool, size, archive);
    else
        save(spool, archive);
}

qd_sample qd_sample_in(const qd_record *record) {
    const qd_sample_head *head = record->content;
    return (qd_sample){head->time,
                       head->individual,
                       head->prototype,
                       (qd_sample_kind)head->kind,
                       (const double *)(head + 1),
                       (record->size - sizeof *head) / sizeof(double)};
}

qd_status qd_record_pass(const qd_record *record, const qd_recorder *recorder, qd_error *error) {
    const double *numbers = record->content;
    if (record->kind == QD_ROW && recorder->row)
        return recorder->row(recorder->self, numbers[0], numbers + 1, error);
    if (record->kind == QD_JUMP && recorder->jump)
        return recorder->jump(recorder->self, record->content, error);
    if (record->kind == QD_SEGMENT && recorder->segment)
        return recorder->segment(recorder->self, record->content, error);
    if (record->kind != QD_SAMPLE)
        return QD_OK;
    qd_sample sample = qd_sample_in(record);
    return qd_pass_sample(&sample, recorder, error);
}
