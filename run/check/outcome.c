/* What the caller gets of a check: checkpoints, the rows of the run that stands, and the summary.
 */
#include "check/check.h"
#include "checkpoint.h"
#include "system/selection.h"

/* ---- Checkpoints ---- */

/* A run that ended before its stop time would do so again. */
static void reopen(qd_trial_run *trial, double stop) {
    trial->is_over &= trial->outcome.status != QD_OK || trial->summary.end_time < stop;
}

static void archive_check(void *context, qd_archive *archive) {
    qd_check *self = context;
    double stop = qd_checkpoint_stop(&self->timeline, archive);
    QD_ARCHIVE_SAVED(archive, self);
    size_t columns = qd_count_all_columns(&self->timeline.layout);
    qd_delivery_archive(&self->delivery, archive);
    qd_trial_archive(&self->candidate, columns, archive);
    qd_trial_archive(&self->rival, columns, archive);
    qd_trial_archive(&self->real, columns, archive);
    if (stop < self->timeline.settings.stop) {
        reopen(&self->candidate, stop);
        reopen(&self->real, stop);
        qd_trial_free(&self->rival);
        self->stage = QD_FIRST_RUN;
        self->refits = 0;
        self->doubted_rtol = 0;
        self->verdict = (qd_verdict){0};
    }
}

qd_status qd_check_save(qd_check *self) {
    if (!self->timeline.recorder.checkpoint)
        return QD_OK;
    return qd_checkpoint_save(&self->timeline, archive_check, self);
}

qd_status qd_check_restore(qd_check *self) {
    qd_timeline *timeline = &self->timeline;
    QD_TRY(qd_checkpoint_restore(timeline, archive_check, self));
    self->delivery.rows_before = self->delivery.rows;
    timeline->layout.row_count -= self->delivery.rows;
    timeline->summary.resumed_at =
        self->delivery.rows > 0 ? self->delivery.reached : timeline->settings.start;
    return QD_OK;
}

/* A checkpoint from before a restart would not find its rows. */
qd_status qd_check_choose(qd_check *self, const qd_trial_run *trial) {
    bool has_restarted = false;
    QD_TRY(qd_delivery_choose(&self->delivery, trial, &has_restarted, &self->timeline.error));
    return has_restarted ? qd_check_save(self) : QD_OK;
}

/* ---- The outcome ---- */

/* No checkpoint follows a stop, since the run cannot go on from there. */
static qd_status deliver(qd_check *self, const qd_trial_run *result) {
    qd_error *error = &self->timeline.error;
    bool may_be_interrupted = !self->is_interrupted;
    QD_TRY(qd_check_choose(self, result));
    qd_status status = qd_delivery_catch_up(&self->delivery, result, result->at_checkpoint.bytes,
                                            may_be_interrupted, error);
    bool has_ended_early =
        result->is_over && result->summary.end_time < self->timeline.settings.stop;
    if ((status == QD_OK || status == QD_INTERRUPTED) && (!has_ended_early || self->is_interrupted))
        QD_TRY(qd_check_save(self));
    QD_TRY(status);
    return qd_delivery_catch_up(&self->delivery, result, UINT64_MAX, may_be_interrupted, error);
}

static void summarize(qd_check *self, const qd_trial_run *result, qd_status status) {
    qd_summary *summary = &self->timeline.summary;
    double resumed_at = summary->resumed_at;
    *summary = result->summary;
    summary->resumed_at = self->delivery.rows_before > 0 ? qd_max(resumed_at, summary->resumed_at)
                                                         : summary->resumed_at;
    summary->rows = self->delivery.rows - self->delivery.rows_before;
    summary->setup_seconds = self->setup_seconds;
    summary->simulate_seconds = self->simulate_seconds;
    summary->complete = status == QD_OK;
    if (self->delivery.rows < result->recorded.rows)
        summary->end_time = self->delivery.reached;
    qd_accuracy *accuracy = &summary->accuracy;
    *accuracy = (qd_accuracy){.runs = self->runs, .rtol = result->rtol};
    if (self->stage == QD_SETTLED && result->is_over && !self->unchecked[0]) {
        qd_report_verdict(&self->verdict, &self->timeline.layout, summary);
        if (self->verdict.agreement.holds)
            accuracy->holds_until = qd_min(qd_survey_warn_of_stuck_state(result->survey, summary),
                                           accuracy->holds_until);
    } else {
        qd_mark_unchecked(accuracy, self->unchecked[0] ? self->unchecked : "the run was cut short");
    }
    if (self->unchecked[0])
        qd_summary_warn(summary, "the accuracy could not be checked, since %s", self->unchecked);
    else if (self->delivery.is_spliced && result != &self->real)
        qd_summary_warn(summary, "the rows up to t = %.6g are from a run that proved too loose",
                        self->delivery.spliced_at);
}

qd_status qd_check_conclude(qd_check *self, qd_status status) {
    qd_timeline *timeline = &self->timeline;
    const qd_trial_run *result = self->real.number > 0 ? &self->real : &self->candidate;
    double began = qd_cpu_seconds(NULL);
    if (!self->failure && (status == QD_OK || status == QD_INTERRUPTED)) {
        qd_status delivery = deliver(self, result);
        if (delivery != QD_OK)
            status = delivery;
        else if (status == QD_INTERRUPTED && result->is_over)
            qd_fail(&timeline->error, status,
                    "interrupted at t = %.12g, while the accuracy was being checked",
                    result->summary.end_time);
        else
            status =
                qd_fail(&timeline->error, result->outcome.status, "%s", result->outcome.message);
    }
    self->simulate_seconds += qd_cpu_seconds(NULL) - began;
    summarize(self, result, status);
    return self->delivery.has_begun ? qd_timeline_end(timeline, status) : status;
}
