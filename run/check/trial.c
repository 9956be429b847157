#include "check/trial.h"

#include "check/isolation.h"
#include "system/selection.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct recording {
    qd_trial_run *trial;
    const qd_trial_listener *listener;
    const qd_layout *layout;
} recording;

qd_status qd_trial_init(qd_trial_run *trial, uint64_t number, qd_tolerance level, qd_survey *survey,
                        qd_error *error) {
    qd_trial_free(trial);
    *trial = (qd_trial_run){.number = number, level.relative, level.absolute, .survey = survey};
    if (!survey || !QD_RESERVE(&trial->spans, survey->term_sizes.count))
        return qd_out_of_memory(error);
    while (trial->spans.count < survey->term_sizes.count)
        trial->spans.items[trial->spans.count++] = (qd_span){INFINITY, -INFINITY};
    return QD_OK;
}

void qd_trial_free(qd_trial_run *trial) {
    qd_survey_free(trial->survey);
    qd_spool_free(&trial->spool);
    free(trial->spans.items);
    free(trial->checkpoint.items);
    memset(trial, 0, sizeof *trial);
}

void qd_trial_archive(qd_trial_run *trial, size_t column_count, qd_archive *archive) {
    QD_ARCHIVE_SAVED(archive, trial);
    if (trial->number == 0)
        return;
    if (archive->is_restoring && !(trial->survey = qd_survey_new(column_count))) {
        qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
        return;
    }
    qd_survey_archive(trial->survey, archive);
    qd_spool_archive(&trial->spool, archive);
    QD_ARCHIVE_VECTOR(archive, &trial->spans);
    QD_ARCHIVE_VECTOR(archive, &trial->checkpoint);
}

double qd_least_magnitude(const qd_trial_run *trial) {
    double least = 1;
    for (size_t c = 0; c < trial->spans.count; c++) {
        double magnitude = qd_max(-trial->spans.items[c].low, trial->spans.items[c].high);
        least = magnitude > 0 ? qd_min(magnitude, least) : least;
    }
    return least;
}

/* ---- Its recorder ---- */

static qd_status begin(void *context, const qd_layout *layout, qd_error *error) {
    (void)layout;
    const qd_trial_listener *listener = ((recording *)context)->listener;
    return listener->begin(listener->self, error);
}

static qd_status keep(const recording *self, qd_record_pieces pieces, qd_error *error) {
    qd_trial_run *trial = self->trial;
    qd_record record;
    QD_TRY(qd_spool_add(&trial->spool, pieces, &record, error));
    qd_status status = self->listener->record(self->listener->self, trial, &record, error);
    qd_totals_add(&trial->recorded, &record);
    return status;
}

static void widen(qd_span *spans, const double *values, size_t count) {
    for (size_t c = 0; c < count; c++)
        spans[c] = (qd_span){qd_min(values[c], spans[c].low), qd_max(values[c], spans[c].high)};
}

static qd_status keep_row(void *context, double time, const double *values, qd_error *error) {
    const recording *self = context;
    size_t count = self->layout->column_count;
    widen(self->trial->spans.items, values, count);
    return keep(self, (qd_record_pieces){QD_ROW, &time, sizeof time, values, count}, error);
}

static qd_status keep_jump(void *context, const qd_jump *jump, qd_error *error) {
    qd_jump copy = *jump;
    QD_CLEAR_PADDING(&copy, 1);
    return keep(context, (qd_record_pieces){QD_JUMP, &copy, .head_size = sizeof copy}, error);
}

static qd_status keep_segment(void *context, const qd_segment *segment, qd_error *error) {
    qd_segment copy = *segment;
    QD_CLEAR_PADDING(&copy, 1);
    return keep(context, (qd_record_pieces){QD_SEGMENT, &copy, .head_size = sizeof copy}, error);
}

static qd_status keep_sample(void *context, const qd_sample *sample, qd_error *error) {
    const recording *self = context;
    qd_sample_head head = qd_head_of(sample);
    widen(self->trial->spans.items + qd_first_column_of(self->layout, sample->prototype),
          sample->values, sample->count);
    return keep(self,
                (qd_record_pieces){QD_SAMPLE, &head, sizeof head, sample->values, sample->count},
                error);
}

static qd_status keep_checkpoint(void *context, const void *bytes, size_t size, qd_error *error) {
    const recording *self = context;
    qd_trial_run *trial = self->trial;
    if (!QD_RESERVE(&trial->checkpoint, size))
        return qd_out_of_memory(error);
    memcpy(trial->checkpoint.items, bytes, size);
    trial->checkpoint.count = size;
    trial->at_checkpoint = trial->recorded;
    return self->listener->checkpoint(self->listener->self, error);
}

qd_status qd_trial_advance(qd_trial_run *trial, const qd_subject *subject, qd_settings settings,
                           const qd_trial_listener *listener, uint64_t work_limit,
                           bool is_isolated) {
    assert(trial->number > 0 && !trial->is_over);
    trial->recorded = trial->at_checkpoint;
    qd_spool_truncate(&trial->spool, trial->recorded.bytes);
    settings.rtol = trial->rtol;
    settings.atol = trial->atol;
    settings.resume = trial->checkpoint.count > 0 ? settings.resume : NULL;
    qd_run_terms terms = {trial->survey, &trial->checkpoint, work_limit, .unchecked = NULL};
    qd_recorder recorder = {&(recording){trial, listener, &subject->layout},
                            begin,
                            keep_row,
                            keep_jump,
                            listener->wants_segments ? keep_segment : NULL,
                            .checkpoint = listener->checkpoint ? keep_checkpoint : NULL,
                            .sample = keep_sample};
    qd_error error = {0};
    qd_summary summary = {0};
    error.status = is_isolated
                       ? qd_run_isolated(subject, &settings, terms, &trial->survey, &recorder,
                                         &summary, &error)
                       : subject->run(subject, &settings, terms, &recorder, &summary, &error);
    qd_survey_take_rows(trial->survey, trial->spans.items);
    trial->outcome = error;
    trial->summary = summary;
    trial->is_over = error.status == QD_OK || error.status == QD_STOPPED;
    return error.status;
}
