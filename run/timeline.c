#include "timeline.h"

#include "checkpoint_file.h"

#include <qdevs/ranks.h>

static void read_lead(void *lead, qd_archive *archive) {
    qd_archive_bytes(archive, lead, sizeof(qd_checkpoint_lead));
}

qd_status qd_timeline_init(qd_timeline *timeline, const qd_settings *settings, qd_run_terms terms,
                           const qd_recorder *recorder, const qd_layout *layout) {
    *timeline = (qd_timeline){.settings = *settings,
                              .terms = terms,
                              .recorder = recorder ? *recorder : (qd_recorder){0},
                              .layout = *layout,
                              .last_row = -1};
    timeline->began = qd_read_stopwatch(&timeline->stopwatch, NULL);
    qd_checkpoint_lead lead = {0};
    if (settings->resume)
        QD_TRY(qd_read_checkpoint(settings, terms.checkpoint, read_lead, &lead, &timeline->error));
    if (settings->interval == 0)
        timeline->settings.interval = lead.interval;
    QD_TRY(qd_settings_complete(&timeline->settings, &timeline->error));
    timeline->grid = qd_grid_make(&timeline->settings);
    timeline->first_duration = settings->resume ? lead.first_duration : timeline->grid.duration;
    timeline->layout.settings = &timeline->settings;
    timeline->layout.row_count = timeline->grid.row_count;
    return QD_OK;
}

qd_cut_terms qd_cut_terms_of(const qd_settings *settings, double duration, double most_windows) {
    return (qd_cut_terms){settings->processes,
                          settings->processes > 0 ? 0 : duration / most_windows};
}

qd_standing qd_standing_of(const qd_settings *settings) {
    const qd_ranks *ranks = settings->ranks;
    return ranks && ranks->count > 1 ? (qd_standing){ranks->rank, ranks->count}
                                     : (qd_standing){0, 1};
}

void qd_archive_state_of(qd_partition *partition, qd_archive *archive) {
    size_t size = 0, at = archive->written.count;
    QD_ARCHIVE(archive, size);
    if (partition->is_remote) {
        qd_archive_take(archive, size);
        return;
    }
    partition->type->archive(partition, archive);
    if (archive->is_restoring || archive->has_failed)
        return;
    size = archive->written.count - at - sizeof size;
    memcpy(archive->written.items + at, &size, sizeof size);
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
    qd_network_free(&timeline->network);
    qd_arena_free(&timeline->arena);
    return status;
}
