#include "timeline.h"

#include "checkpoint_file.h"

static void read_interval(void *interval, qd_archive *archive) {
    qd_archive_bytes(archive, interval, sizeof(double));
}

qd_status qd_timeline_init(qd_timeline *timeline, const qd_settings *settings, qd_run_terms terms,
                           const qd_recorder *recorder, const qd_layout *layout) {
    *timeline = (qd_timeline){.settings = *settings,
                              .terms = terms,
                              .recorder = recorder ? *recorder : (qd_recorder){0},
                              .layout = *layout,
                              .last_row = -1,
                              .began = qd_cpu_seconds(NULL)};
    if (settings->resume && settings->interval == 0)
        QD_TRY(qd_read_checkpoint(settings, terms.checkpoint, read_interval,
                                  &timeline->settings.interval, &timeline->error));
    QD_TRY(qd_settings_complete(&timeline->settings, &timeline->error));
    timeline->grid = qd_grid_make(&timeline->settings);
    timeline->layout.settings = &timeline->settings;
    timeline->layout.row_count = timeline->grid.row_count;
    return QD_OK;
}

/* A failure to keep the results matters more than why the run ended. */
qd_status qd_timeline_end(qd_timeline *timeline, qd_status status) {
    const qd_recorder *recorder = &timeline->recorder;
    qd_error error;
    bool has_lost_data = status == QD_IO_FAILED || status == QD_NO_MEMORY;
    if (!recorder->end || recorder->end(recorder->self, &timeline->summary, &error) == QD_OK ||
        has_lost_data)
        return status;
    timeline->error = error;
    return error.status;
}

qd_status qd_timeline_close(qd_timeline *timeline, qd_status status, qd_summary *summary,
                            qd_error *error) {
    if (summary)
        *summary = timeline->summary;
    if (status != QD_OK)
        qd_fail(error, status, "%s", timeline->error.message);
    for (size_t i = 0; i < timeline->partition_count; i++) {
        qd_reorder_buffer_free(&timeline->partitions[i]->reorder_buffer);
        timeline->partitions[i]->type->destroy(timeline->partitions[i]);
    }
    qd_workers_stop(timeline->workers);
    qd_arena_free(&timeline->arena);
    return status;
}
