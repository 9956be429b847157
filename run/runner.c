#include "runner.h"

#include "checkpoint.h"
#include "parallel/briefing.h"
#include "parallel/team.h"
#include "system/selection.h"
#include "turns.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum {
    BUFFERED_NUMBERS = 1 << 22 /* 32 MB of rows, by which partitions may be ahead of each other */
};

static qd_status place_columns(qd_division *division) {
    qd_timeline *timeline = &division->timeline;
    const qd_layout *layout = &timeline->layout;
    uint32_t *owners =
        QD_NEW(&division->scratch, uint32_t, timeline->team ? layout->column_count : 0);
    uint32_t column = 0;
    for (size_t i = 0; i < layout->selection_count; i++) {
        const qd_selection *selection = &layout->selections[i];
        uint32_t variable = (uint32_t)(selection->variable - division->variables);
        for (uint32_t k = 0; k < selection->count; k++, column++) {
            uint32_t owner = division->place_column(division, variable,
                                                    qd_selected_element(selection, k), column);
            if (owner == QD_NONE || !owners)
                return qd_out_of_memory(&timeline->error);
            if (timeline->team)
                owners[column] = owner;
        }
    }
    return timeline->team ? qd_stand_in_for_remote(timeline, owners) : QD_OK;
}

static qd_status make_ring(qd_timeline *timeline) {
    size_t columns = timeline->layout.column_count;
    uint64_t size = timeline->partition_count > 1 ? BUFFERED_NUMBERS / (columns + 1) + 1 : 1;
    timeline->ring_size = size > timeline->grid.row_count ? timeline->grid.row_count + 1 : size;
    timeline->rows = QD_NEW(&timeline->arena, double, timeline->ring_size *columns);
    return timeline->rows ? QD_OK : qd_out_of_memory(&timeline->error);
}

static void start_partition(const qd_timeline *timeline, qd_partition *partition) {
    partition->recorder =
        timeline->partition_count == 1
            ? timeline->recorder
            : qd_reorder_buffer_recorder(&partition->reorder_buffer, &timeline->recorder);
    partition->type->start(partition, timeline->settings.resume != NULL);
}

static void start_later_partition(void *context, size_t task, unsigned worker) {
    (void)worker;
    const qd_timeline *timeline = context;
    qd_partition *partition = timeline->partitions[task];
    if (partition->is_remote || partition == timeline->first_own)
        return;
    assert(!partition->has_side_effects);
    start_partition(timeline, partition);
}

static qd_status status_of(const qd_partition *partition, qd_error *error) {
    const qd_error *failure = &partition->coordinator->error;
    return failure->status == QD_OK ? QD_OK
                                    : qd_fail(error, failure->status, "%s", failure->message);
}

static qd_status start_partitions(qd_timeline *timeline) {
    unsigned own = 0;
    for (size_t i = 0; i < timeline->partition_count; i++)
        if (!timeline->partitions[i]->is_remote && own++ == 0)
            timeline->first_own = timeline->partitions[i];
    if (own == 0)
        return QD_OK;
    start_partition(timeline, timeline->first_own);
    QD_TRY(status_of(timeline->first_own, &timeline->error));
    unsigned threads = own > 1 ? qd_thread_count(timeline->settings.threads) : 1;
    timeline->workers = qd_workers_start(threads < own ? threads : own);
    qd_workers_run(timeline->workers, timeline->partition_count, start_later_partition, timeline);
    for (size_t i = 0; i < timeline->partition_count; i++)
        if (!timeline->partitions[i]->is_remote)
            QD_TRY(status_of(timeline->partitions[i], &timeline->error));
    return QD_OK;
}

static qd_status set_up(qd_division *division) {
    qd_timeline *timeline = &division->timeline;
    QD_TRY(division->divide(division));
    assert(timeline->partition_count > 0);
    QD_TRY(place_columns(division));
    qd_arena_free(&division->scratch);
    QD_TRY(start_partitions(timeline));
    QD_TRY(make_ring(timeline));
    if (timeline->settings.resume) {
        QD_TRY(qd_checkpoint_restore(timeline, qd_archive_partitions, timeline));
        timeline->layout.row_count -= timeline->next_row;
        timeline->summary.resumed_at = timeline->settings.start + timeline->frontier;
    }
    return qd_prepare_turns(timeline);
}

/* Under auto each partition chooses for itself. The summary names the choice of the busiest. */
static void add_counts(qd_timeline *timeline) {
    qd_summary *summary = &timeline->summary;
    uint64_t most = 0;
    for (size_t i = 0; i < timeline->partition_count; i++) {
        qd_summary own = {0};
        if (timeline->partitions[i]->is_remote)
            qd_count_remote(timeline, i, &own);
        else
            timeline->partitions[i]->type->count(timeline->partitions[i], &own);
        if (own.evaluations > most && own.method[0]) {
            most = own.evaluations;
            summary->method[0] = '\0';
        }
        qd_summary_add(summary, &own);
    }
}

static void note_lack_of_check(qd_timeline *timeline) {
    qd_summary *summary = &timeline->summary;
    summary->accuracy = (qd_accuracy){.rtol = timeline->settings.rtol, .runs = 1};
    qd_mark_unchecked(&summary->accuracy, timeline->terms.unchecked);
    if (timeline->terms.survey)
        qd_survey_warn(timeline->terms.survey, summary);
}

static qd_status simulate(qd_timeline *timeline) {
    double ready = qd_read_stopwatch(&timeline->stopwatch, timeline->workers);
    qd_status status = qd_take_turns(timeline);
    qd_finish_ranks(timeline, true);
    add_counts(timeline);
    timeline->summary.setup_seconds = ready - timeline->began;
    timeline->summary.simulate_seconds =
        fmax(qd_read_stopwatch(&timeline->stopwatch, timeline->workers) - ready, 0);
    timeline->summary.complete = status == QD_OK;
    if (timeline->terms.unchecked)
        note_lack_of_check(timeline);
    return qd_timeline_end(timeline, status);
}

static qd_status lead(qd_division *division) {
    qd_timeline *timeline = &division->timeline;
    const qd_recorder *recorder = &timeline->recorder;
    if (timeline->team)
        QD_TRY(qd_brief_ranks(timeline));
    qd_status status = qd_muster_ranks(timeline, set_up(division));
    if (status == QD_OK && recorder->begin)
        status = recorder->begin(recorder->self, &timeline->layout, &timeline->error);
    if (status == QD_OK)
        return simulate(timeline);
    qd_finish_ranks(timeline, false);
    return status;
}

static void follow(qd_division *division, qd_status status) {
    qd_muster_ranks(&division->timeline, status == QD_OK ? set_up(division) : status);
    qd_follow_orders(&division->timeline);
}

qd_status qd_run_division(qd_division *division, const qd_settings *settings, qd_run_terms terms,
                          const qd_recorder *recorder, qd_summary *summary, qd_error *error) {
    qd_timeline *timeline = &division->timeline;
    qd_status status = qd_timeline_init(timeline, settings, terms, recorder, division->layout);
    qd_standing standing = qd_standing_of(settings);
    qd_team team = standing.ranks > 1 ? qd_team_make(settings->ranks) : (qd_team){0};
    timeline->team = standing.ranks > 1 ? &team : NULL;
    if (standing.rank > 0)
        follow(division, status);
    else if (status == QD_OK)
        status = lead(division);
    qd_team_free(&team);
    timeline->team = NULL;
    qd_arena_free(&division->scratch);
    return qd_timeline_close(timeline, status, summary, error);
}
