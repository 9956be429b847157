/* All that a run has told its recorder, kept to be read again in order. It is in memory while it is
 * small, and then in a temporary file. */
#ifndef QD_RUN_CHECK_SPOOL_H
#define QD_RUN_CHECK_SPOOL_H

#include "base/archive.h"
#include "base/file.h"

#include <qdevs/run.h>

typedef enum qd_record_kind {
    QD_ROW, /* a double for the time, and then one a column */
    QD_JUMP,
    QD_SEGMENT,
    QD_SAMPLE, /* a qd_sample_head, and then a double a column */
    QD_RECORD_KINDS
} qd_record_kind;

typedef struct qd_record {
    uint64_t kind, size;
    const void *content; /* aligned for a double, and valid until the next record is read */
} qd_record;

typedef struct qd_sample_head {
    double time;
    uint64_t individual;
    uint32_t prototype, kind;
} qd_sample_head;

static inline qd_sample_head qd_head_of(const qd_sample *sample) {
    return (qd_sample_head){sample->time, sample->individual, sample->prototype, sample->kind};
}

/* Valid as long as the record. */
qd_sample qd_sample_in(const qd_record *record);

/* How much some records amount to. */
typedef struct qd_spool_totals {
    uint64_t rows, jumps;
    uint64_t bytes; /* on a spool */
} qd_spool_totals;

void qd_totals_add(qd_spool_totals *extent, const qd_record *record);

/* All zeros is an empty one. */
typedef struct qd_spool {
    qd_bytes tail;    /* what follows the file's contents */
    uint64_t spilled; /* the bytes in the file */
    int file;
    bool has_file, lacks_room;
} qd_spool;

/* Makes room for the rows of a run at once, as far as they would stay in memory. */
qd_status qd_spool_expect(qd_spool *spool, const qd_layout *layout, qd_error *error);

/* The content of a record, in two pieces. The first starts with its time. */
typedef struct qd_record_pieces {
    qd_record_kind kind;
    const void *head;
    size_t head_size;
    const double *values; /* may be NULL */
    size_t count;
} qd_record_pieces;

/* `added` is valid until the next one. */
qd_status qd_spool_add(qd_spool *spool, qd_record_pieces pieces, qd_record *added, qd_error *error);

static inline uint64_t qd_spool_size(const qd_spool *spool) {
    return spool->spilled + spool->tail.count;
}

/* Drops what was added since it had that size. */
void qd_spool_truncate(qd_spool *spool, uint64_t size);

/* To restore, it must be empty. */
void qd_spool_archive(qd_spool *spool, qd_archive *archive);

void qd_spool_free(qd_spool *spool);

/* Set `spool`, and leave the rest zero. */
typedef struct qd_spool_reader {
    const qd_spool *spool;
    uint64_t position;
    qd_bytes buffer; /* of the file, from `buffered_from` on */
    uint64_t buffered_from;
    qd_error failure;
} qd_spool_reader;

/* Returns false at the end, or after a failure. */
bool qd_spool_read(qd_spool_reader *reader, qd_record *record);

static inline void qd_spool_rewind(qd_spool_reader *reader) {
    reader->position = reader->buffered_from = reader->buffer.count = 0;
}

/* Frees the reader. Returns its failure, if any, and else `status`. */
qd_status qd_spool_close(qd_spool_reader *reader, qd_status status, qd_error *error);

static inline double qd_record_time(const qd_record *record) {
    return *(const double *)record->content;
}

/* Passes it to a recorder, if that takes it. */
qd_status qd_record_pass(const qd_record *record, const qd_recorder *recorder, qd_error *error);

#endif
