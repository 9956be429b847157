#include "parallel/remote.h"

#include "base/rows.h"
#include "identity.h"
#include "parallel/team.h"

#include <stdlib.h>

/* What a rank keeps of a partition that is another's, or that it answers for. */
typedef struct stand_in {
    qd_coordinator *coordinator; /* only to say whether it has halted, and why */
    qd_summary *counts;
    uint64_t told_rows;
    size_t told_reports;
} stand_in;

typedef struct qd_remote {
    stand_in *stand_ins; /* by partition */
    qd_rows columns;     /* by partition */
    qd_archive *states;  /* by rank, while a checkpoint is saved */
} qd_remote;

static const qd_ranks *ranks_of(const qd_timeline *timeline) {
    return timeline->settings.ranks;
}

/* ---- Setting up ---- */

void qd_assign_ranks(qd_timeline *timeline, unsigned ranks) {
    for (uint32_t i = 0; timeline->team && i < timeline->partition_count; i++) {
        qd_partition *partition = timeline->partitions[i];
        partition->rank = qd_rank_of_partition(i, (uint32_t)timeline->partition_count,
                                               timeline->network.count, ranks);
        partition->is_remote = partition->rank != ranks_of(timeline)->rank;
    }
}

qd_status qd_stand_in_for_remote(qd_timeline *timeline, const uint32_t *owners) {
    qd_arena *arena = &timeline->arena;
    uint32_t count = (uint32_t)timeline->partition_count;
    qd_remote *self = timeline->remote = QD_NEW(arena, qd_remote, 1);
    if (!self)
        return qd_out_of_memory(&timeline->error);
    self->stand_ins = QD_NEW(arena, stand_in, count);
    self->states = QD_NEW(arena, qd_archive, ranks_of(timeline)->count);
    bool leads = ranks_of(timeline)->rank == 0;
    for (qd_rows_begin(&self->columns, count, arena); qd_rows_pass(&self->columns, arena);)
        for (uint32_t column = 0; column < timeline->layout.column_count; column++)
            if (timeline->partitions[owners[column]]->is_remote == leads)
                qd_rows_add(&self->columns, owners[column], column);
    for (uint32_t i = 0; i < count && !arena->exhausted && leads; i++) {
        if (!timeline->partitions[i]->is_remote)
            continue;
        self->stand_ins[i] =
            (stand_in){QD_NEW(arena, qd_coordinator, 1), .counts = QD_NEW(arena, qd_summary, 1)};
        timeline->partitions[i]->coordinator = self->stand_ins[i].coordinator;
    }
    return arena->exhausted ? qd_out_of_memory(&timeline->error) : QD_OK;
}

static void expect_same_job(const qd_timeline *timeline, qd_archive *archive) {
    qd_expect_same_run(timeline, archive);
    qd_archive_expect(archive, &timeline->settings.stop, sizeof(double),
                      "it is of a run with another stop time");
}

/* Rank 0 has read the same checkpoint, and so knows of all that it holds. */
static void answer_muster(qd_timeline *timeline, qd_status status) {
    qd_archive *message = qd_team_write(timeline->team, 0);
    timeline->error.status = status;
    QD_ARCHIVE(message, timeline->error);
    if (status == QD_OK)
        expect_same_job(timeline, message);
    qd_team_send(timeline->team, 0);
    qd_team_flush(timeline->team);
    for (size_t i = 0;
         status == QD_OK && timeline->settings.resume && i < timeline->partition_count; i++) {
        timeline->remote->stand_ins[i].told_rows = timeline->partitions[i]->next_row;
        timeline->remote->stand_ins[i].told_reports =
            timeline->partitions[i]->reorder_buffer.reports.count;
    }
}

qd_status qd_muster_ranks(qd_timeline *timeline, qd_status status) {
    if (!timeline->team)
        return status;
    if (ranks_of(timeline)->rank > 0) {
        answer_muster(timeline, status);
        return status;
    }
    for (unsigned rank = 1; rank < ranks_of(timeline)->count; rank++) {
        qd_archive message = qd_team_receive(timeline->team, rank);
        qd_error outcome;
        QD_ARCHIVE(&message, outcome);
        if (status != QD_OK)
            continue;
        if (outcome.status != QD_OK) {
            timeline->error = outcome;
            status = outcome.status;
            continue;
        }
        expect_same_job(timeline, &message);
        if (message.has_failed)
            status = qd_fail(&timeline->error, QD_REFUSED,
                             "rank %u was given a different job from rank 0: %s", rank,
                             message.error.message);
    }
    return status;
}

/* ---- Orders, and answers to them ---- */

static void archive_order(qd_timeline *timeline, qd_order *order, qd_archive *archive) {
    QD_ARCHIVE_ITEMS(archive, order, 1);
    QD_ARCHIVE_SAVED(archive, timeline);
}

void qd_give_order(qd_timeline *timeline, const qd_order *order) {
    if (!timeline->team)
        return;
    qd_order copy = *order;
    archive_order(timeline, &copy, qd_team_write(timeline->team, 0));
    qd_team_broadcast(timeline->team);
}

static void archive_columns(qd_timeline *timeline, uint32_t partition, uint64_t row,
                            qd_archive *archive) {
    double *values = qd_timeline_row(timeline, row);
    const qd_rows *columns = &timeline->remote->columns;
    const uint32_t *next = columns->items + columns->starts[partition];
    for (const uint32_t *end = columns->items + columns->starts[partition + 1]; next < end;) {
        const uint32_t *first = next++;
        while (next < end && *next == next[-1] + 1)
            next++;
        qd_archive_bytes(archive, values + *first, (size_t)(next - first) * sizeof *values);
    }
}

/* Writes an answer for one partition, or reads it. */
static void archive_news(qd_timeline *timeline, uint32_t index, const qd_order *order,
                         qd_archive *archive) {
    qd_partition *partition = timeline->partitions[index];
    stand_in *known = &timeline->remote->stand_ins[index];
    QD_ARCHIVE_SAVED(archive, partition);
    QD_ARCHIVE(archive, partition->coordinator->halted);
    if (partition->coordinator->halted)
        QD_ARCHIVE(archive, partition->coordinator->error);
    QD_ARCHIVE(archive, known->told_rows);
    for (; known->told_rows < partition->next_row; known->told_rows++)
        archive_columns(timeline, index, known->told_rows, archive);
    if (order->has_row)
        archive_columns(timeline, index, timeline->next_row, archive);
    qd_reorder_buffer_pass_on(&partition->reorder_buffer, known->told_reports, archive);
    known->told_reports = partition->reorder_buffer.reports.count;
}

void qd_answer_order(qd_timeline *timeline, const qd_order *order, bool has_values) {
    qd_archive *message = qd_team_write(timeline->team, 0);
    QD_ARCHIVE(message, has_values);
    for (uint32_t i = 0; i < timeline->partition_count; i++)
        if (!timeline->partitions[i]->is_remote)
            archive_news(timeline, i, order, message);
    qd_team_send(timeline->team, 0);
    qd_team_flush(timeline->team);
}

bool qd_gather_answers(qd_timeline *timeline, const qd_order *order) {
    bool have_values = true;
    for (unsigned rank = 1; timeline->team && rank < ranks_of(timeline)->count; rank++) {
        qd_archive message = qd_team_receive(timeline->team, rank);
        bool has_values = false;
        QD_ARCHIVE(&message, has_values);
        have_values &= has_values;
        for (uint32_t i = 0; i < timeline->partition_count; i++)
            if (timeline->partitions[i]->rank == rank)
                archive_news(timeline, i, order, &message);
        if (message.has_failed)
            qd_team_abort(timeline->team);
    }
    return have_values;
}

/* ---- Checkpoints ---- */

static void send_survey(const qd_timeline *timeline, qd_archive *message) {
    if (timeline->terms.survey)
        qd_survey_archive(timeline->terms.survey, message);
}

static void merge_survey(const qd_timeline *timeline, qd_archive *message) {
    qd_survey *survey = timeline->terms.survey;
    if (!survey)
        return;
    qd_survey *other = qd_survey_new(survey->term_sizes.count);
    if (other)
        qd_survey_archive(other, message);
    if (!other || message->has_failed || !qd_survey_merge(survey, other))
        qd_team_abort(timeline->team);
    qd_survey_free(other);
}

static void send_states(qd_timeline *timeline) {
    qd_team team = qd_team_make(ranks_of(timeline)); /* so that its memory is given back */
    qd_archive *message = qd_team_write(&team, 0);
    send_survey(timeline, message);
    size_t outcome_at = message->written.count;
    QD_ARCHIVE(message, (qd_error){0});
    if (message->has_failed)
        qd_team_abort(&team);
    for (size_t i = 0; i < timeline->partition_count; i++)
        if (!timeline->partitions[i]->is_remote)
            qd_archive_state_of(timeline->partitions[i], message);
    memcpy(message->written.items + outcome_at, &message->error, sizeof message->error);
    message->has_failed = false;
    qd_team_send(&team, 0);
    qd_team_flush(&team);
    qd_team_free(&team);
}

void qd_fetch_states(qd_timeline *timeline, qd_archive *archive) {
    qd_give_order(timeline, &(qd_order){.kind = QD_SAVE});
    for (unsigned rank = 1; timeline->team && rank < ranks_of(timeline)->count; rank++) {
        qd_archive *message = &timeline->remote->states[rank];
        *message = qd_team_receive(timeline->team, rank);
        merge_survey(timeline, message);
        qd_error outcome;
        QD_ARCHIVE(message, outcome);
        if (outcome.status != QD_OK)
            qd_archive_fail(archive, outcome.status, outcome.message);
    }
}

void qd_save_remote_state(qd_timeline *timeline, const qd_partition *partition,
                          qd_archive *archive) {
    qd_archive *message = &timeline->remote->states[partition->rank];
    size_t size = 0;
    QD_ARCHIVE(message, size);
    QD_ARCHIVE(archive, size);
    qd_archive_put(archive, qd_archive_take(message, size), size);
}

/* ---- The end ---- */

static void send_counts(qd_timeline *timeline) {
    qd_archive *message = qd_team_write(timeline->team, 0);
    send_survey(timeline, message);
    for (size_t i = 0; i < timeline->partition_count; i++) {
        if (timeline->partitions[i]->is_remote)
            continue;
        qd_summary counts = {0};
        timeline->partitions[i]->type->count(timeline->partitions[i], &counts);
        QD_ARCHIVE(message, counts);
    }
    qd_team_send(timeline->team, 0);
    qd_team_flush(timeline->team);
}

void qd_finish_ranks(qd_timeline *timeline, bool has_run) {
    qd_give_order(timeline, &(qd_order){.kind = has_run ? QD_FINISH : QD_CALL_OFF});
    for (unsigned rank = 1; has_run && timeline->team && rank < ranks_of(timeline)->count; rank++) {
        qd_archive message = qd_team_receive(timeline->team, rank);
        merge_survey(timeline, &message);
        for (size_t i = 0; i < timeline->partition_count; i++)
            if (timeline->partitions[i]->rank == rank)
                QD_ARCHIVE(&message, *timeline->remote->stand_ins[i].counts);
    }
}

void qd_count_remote(const qd_timeline *timeline, size_t partition, qd_summary *summary) {
    *summary = *timeline->remote->stand_ins[partition].counts;
}

/* A partition goes by how many of its reports wait, so it keeps them for as long as rank 0 does. */
static void drop_written_reports(qd_timeline *timeline) {
    for (size_t i = 0; i < timeline->partition_count; i++) {
        if (timeline->partitions[i]->is_remote)
            continue;
        stand_in *known = &timeline->remote->stand_ins[i];
        known->told_reports -=
            qd_reorder_buffer_drop(&timeline->partitions[i]->reorder_buffer, known->told_reports,
                                   timeline->settings.start + timeline->frontier);
    }
}

bool qd_await_order(qd_timeline *timeline, qd_order *order) {
    for (;;) {
        qd_archive message = qd_team_receive(timeline->team, 0);
        archive_order(timeline, order, &message);
        switch (order->kind) {
        case QD_SAVE: send_states(timeline); break;
        case QD_FINISH: send_counts(timeline); return false;
        case QD_CALL_OFF: return false;
        default: drop_written_reports(timeline); return true;
        }
    }
}
