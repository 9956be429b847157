#include "checkpoint.h"

#include "parallel/remote.h"

#include <stdlib.h>

static void archive_header(qd_timeline *timeline, qd_archive *archive) {
    qd_checkpoint_lead lead = {timeline->settings.interval, timeline->first_duration};
    QD_ARCHIVE(archive, lead);
    qd_expect_same_run(timeline, archive);
    QD_ARCHIVE(archive, timeline->bookmark);
}

double qd_checkpoint_stop(const qd_timeline *timeline, qd_archive *archive) {
    double stop = timeline->settings.stop;
    QD_ARCHIVE(archive, stop);
    if (stop > timeline->settings.stop)
        qd_archive_fail(archive, QD_REFUSED, "it is of a run with a later stop time");
    return stop;
}

/* Returns how many rows of the saved run's grid are also this run's. */
static uint64_t archive_extent(const qd_timeline *timeline, qd_archive *archive) {
    double stop = qd_checkpoint_stop(timeline, archive);
    uint64_t rows = timeline->grid.row_count;
    QD_ARCHIVE(archive, rows);
    return stop < timeline->settings.stop && !timeline->settings.times ? rows - 1 : rows;
}

void qd_archive_partitions(void *context, qd_archive *archive) {
    qd_timeline *timeline = context;
    uint64_t shared_rows = archive_extent(timeline, archive), rows_begun = 0;
    QD_ARCHIVE_SAVED(archive, timeline);
    if (!archive->is_restoring)
        qd_fetch_states(timeline, archive);
    for (size_t i = 0; i < timeline->partition_count && !archive->has_failed; i++) {
        qd_partition *partition = timeline->partitions[i];
        QD_ARCHIVE_SAVED(archive, partition);
        if (partition->is_remote && !archive->is_restoring)
            qd_save_remote_state(timeline, partition, archive);
        else
            qd_archive_state_of(partition, archive);
        qd_reorder_buffer_archive(&partition->reorder_buffer, archive);
        rows_begun = partition->next_row > rows_begun ? partition->next_row : rows_begun;
        if (archive->is_restoring) {
            partition->has_arrived = false;
            partition->next_row =
                partition->next_row < shared_rows ? partition->next_row : shared_rows;
        }
    }
    for (uint64_t row = timeline->next_row; row < rows_begun; row++)
        QD_ARCHIVE_ITEMS(archive, qd_timeline_row(timeline, row), timeline->layout.column_count);
}

qd_status qd_checkpoint_save(qd_timeline *timeline, qd_archive_function *body, void *context) {
    const qd_recorder *recorder = &timeline->recorder;
    qd_error *error = &timeline->error;
    if (recorder->bookmark)
        QD_TRY(recorder->bookmark(recorder->self, &timeline->bookmark, error));
    qd_archive archive = qd_archive_to_save(QD_CHECKPOINT_FORMAT);
    archive_header(timeline, &archive);
    body(context, &archive);
    qd_status status = QD_OK;
    if (qd_archive_end(&archive))
        status = recorder->checkpoint(recorder->self, archive.written.items, archive.written.count,
                                      error);
    else
        status = qd_fail(error, archive.error.status == QD_NO_MEMORY ? QD_NO_MEMORY : QD_STOPPED,
                         "cannot save a checkpoint: %s", archive.error.message);
    free(archive.written.items);
    return status;
}

typedef struct restoration {
    qd_timeline *timeline;
    qd_archive_function *body;
    void *context;
} restoration;

static void read_run(void *context, qd_archive *archive) {
    const restoration *self = context;
    archive_header(self->timeline, archive);
    self->body(self->context, archive);
    qd_archive_end(archive);
}

qd_status qd_checkpoint_restore(qd_timeline *timeline, qd_archive_function *body, void *context) {
    timeline->layout.bookmark = &timeline->bookmark;
    return qd_read_checkpoint(&timeline->settings, timeline->terms.checkpoint, read_run,
                              &(restoration){timeline, body, context}, &timeline->error);
}
