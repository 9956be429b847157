/* The HDF5 file of an ensemble: starting it, or taking it up again, and adding cases. */
#include "h5/layout.h"
#include "h5/result.h"
#include "sweep/ensemble.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    RUN_BLOCK_BYTES = 8 << 20, /* large, since most datasets get only a few bytes of each run */
    REMARK_BLOCK_ROWS = 64,
    FINGERPRINT_BYTES = sizeof "0123456789abcdef",
};

qd_status qd_ensemble_fingerprint(const qd_ensemble *ensemble, const qd_writer_options *options,
                                  uint64_t *fingerprint, qd_error *error) {
    const qd_settings *settings = &ensemble->settings;
    const qd_cases *cases = &ensemble->cases;
    const char *const texts[] = {QD_VERSION, ensemble->layout.model, ensemble->layout.hash,
                                 settings->method, settings->record};
    const double numbers[] = {settings->rtol,  settings->atol, settings->accuracy,
                              settings->start, settings->stop, settings->processes};
    uint64_t hash = qd_hash_mix(ensemble->inputs_hash, settings->edition);
    hash = qd_hash_mix(hash, ensemble->record_size);
    hash = qd_hash_numbers(hash, numbers, QD_COUNT(numbers));
    hash = qd_hash_numbers(hash, ensemble->times, ensemble->layout.row_count);
    for (size_t i = 0; i < QD_COUNT(texts); i++)
        hash = qd_hash_text(qd_hash_mix(hash, i), texts[i] ? texts[i] : "");
    for (size_t i = 0; options && i < options->assignment_count; i++) {
        const qd_assignment *given = &options->assignments[i];
        hash = qd_hash_numbers(qd_hash_text(hash, given->name), &given->value, 1);
    }
    for (size_t i = 0; i < cases->name_count; i++)
        hash = qd_hash_text(hash, cases->names[i]);
    double *values = calloc(cases->name_count + 1, sizeof *values);
    if (!values)
        return qd_out_of_memory(error);
    for (uint64_t i = 0; i < cases->count; i++) {
        values[cases->name_count] = (double)cases->describe(cases->context, i, values);
        hash = qd_hash_numbers(hash, values, cases->name_count + 1);
    }
    free(values);
    *fingerprint = hash;
    return QD_OK;
}

/* A file that cannot be opened is not worth continuing, and one with damaged runs is refused. */
static qd_status is_unfinished(const char *path, const char *fingerprint, bool *answer,
                               qd_error *error) {
    qd_error fault = {0};
    qd_result *result = qd_result_open(path, &fault);
    *answer = result && !result->contents.summary.complete &&
              strcmp(qd_h5_get_text(result->file, "cases_hash", &result->arena), fingerprint) == 0;
    bool exhausted = result ? result->arena.exhausted : fault.status == QD_NO_MEMORY;
    qd_status status = *answer ? qd_check_runs(result, &fault) : QD_OK;
    qd_result_close(result);
    if (exhausted || status == QD_NO_MEMORY)
        return qd_out_of_memory(error);
    return status == QD_OK ? QD_OK
                           : qd_fail(error, status, "%s; remove it to start again", fault.message);
}

static qd_status open_temp_file(qd_ensemble *self, const char *path, const char *fingerprint,
                                bool *resumes, qd_error *error) {
    char partial[PATH_MAX];
    (void)snprintf(partial, sizeof partial, "%s.partial", path);
    QD_TRY(is_unfinished(partial, fingerprint, resumes, error));
    if (*resumes)
        return qd_temp_file_reopen(&self->temp_file, path, error);
    QD_TRY(is_unfinished(path, fingerprint, resumes, error));
    QD_TRY(qd_temp_file_open(&self->temp_file, path, error));
    if (!*resumes)
        return QD_OK;
    int cause = rename(path, partial) == 0 ? 0 : errno;
    if (cause != 0)
        return qd_temp_file_conclude(&self->temp_file, cause, error);
    qd_temp_file_leave(&self->temp_file);
    return qd_temp_file_reopen(&self->temp_file, path, error);
}

/* Where each kind of dataset starts among the fields of the runs. */
typedef struct sections {
    qd_h5_field *facts, *varied, *misfit, *last, *rows, *checksums;
} sections;

static sections sections_of(const qd_ensemble *self, qd_h5_field *fields) {
    sections at = {.facts = fields + 1};
    at.varied = at.facts + QD_CASE_FACTS;
    at.misfit = at.varied + self->cases.name_count;
    at.last = at.facts + qd_case_scalars(self);
    at.rows = at.last + self->layout.selection_count;
    at.checksums = at.rows + self->layout.selection_count;
    return at;
}

/* A start value is varied under the name of its variable, which may be taken. */
static const char *varied_name(qd_ensemble *self, const char *name) {
    bool taken = false;
    for (size_t i = 0; i < self->layout.selection_count; i++)
        taken |= strcmp(self->layout.selections[i].variable->name, name) == 0;
    return qd_h5_dataset_name(&self->h5, name, taken ? "-start" : "");
}

static void plan_runs(qd_ensemble *self, qd_h5_scale *time) {
    static const char *const facts[] = {"run-seed", "run-status", "run-end", "run-steps",
                                        "run-events"};
    const qd_layout *layout = &self->layout;
    size_t count = 2 + qd_case_scalars(self) + 2 * layout->selection_count;
    qd_h5_field *fields = qd_h5_allocate(&self->h5, count, sizeof *fields);
    self->runs =
        (qd_h5_table){&self->h5,          self->h5.file,     fields,
                      fields ? count : 0, self->cases.count, .block_bytes = RUN_BLOCK_BYTES};
    if (!fields)
        return;
    sections at = sections_of(self, fields);
    fields[0].name = "run";
    for (size_t i = 0; i < QD_CASE_FACTS; i++)
        at.facts[i].name = facts[i];
    at.facts[QD_CASE_END].unit = "s";
    for (size_t i = 0; i < self->cases.name_count; i++)
        at.varied[i].name = varied_name(self, self->cases.names[i]);
    if (self->cases.reference)
        at.misfit->name = "run-misfit";
    for (size_t i = 0; i < layout->selection_count; i++) {
        at.rows[i] = (qd_h5_field){.rank = 1, .extents = {layout->row_count}, .scales = {time}};
        qd_h5_plan_variable(&self->h5, &layout->selections[i], &at.rows[i]);
        qd_h5_plan_variable(&self->h5, &layout->selections[i], &at.last[i]);
        at.last[i].variable = NULL; /* lest a reader take it for one */
        at.last[i].name =
            qd_h5_dataset_name(&self->h5, layout->selections[i].variable->name, QD_H5_LAST);
    }
    /* Variables of any type need NaN for what a case did not reach. */
    for (qd_h5_field *field = fields; field < at.checksums; field++)
        field->type = field >= at.varied || field == at.facts + QD_CASE_END ? H5T_NATIVE_DOUBLE
                                                                            : H5T_NATIVE_INT64;
    *at.checksums = (qd_h5_field){.name = QD_H5_CHECKSUMS, .type = H5T_NATIVE_INT64};
    qd_h5_add_places(&self->h5, "checksum-of", (uint32_t)layout->selection_count + 1, at.checksums);
}

static void plan_remarks(qd_ensemble *self, qd_remarks *remarks, const char *group) {
    remarks->fields[0] = (qd_h5_field){.name = "run", .type = H5T_NATIVE_INT64};
    remarks->fields[1] =
        (qd_h5_field){.name = "reason", .type = self->reason_type, .is_verbatim = true};
    remarks->table = (qd_h5_table){&self->h5, qd_h5_group(&self->h5, group), remarks->fields, 2,
                                   .expected_rows = REMARK_BLOCK_ROWS};
}

static void plan_tables(qd_ensemble *self, qd_h5_scale *time) {
    plan_runs(self, time);
    plan_remarks(self, &self->failures, "failed-runs");
    plan_remarks(self, &self->warnings, "warned-runs");
}

static const char *list_coordinates(qd_ensemble *self, const sections *at) {
    size_t room = sizeof "run-seed";
    for (const qd_h5_field *field = at->varied; field < at->misfit; field++)
        room += strlen(field->name) + 1;
    char *list = qd_h5_allocate(&self->h5, room, 1), *end = list;
    for (const qd_h5_field *field = at->varied; list && field < at->misfit; field++)
        end = stpcpy(stpcpy(end, field->name), " ");
    if (list)
        (void)stpcpy(end, "run-seed");
    return list;
}

static void name_coordinates(qd_ensemble *self) {
    qd_h5 *h5 = &self->h5;
    sections at = sections_of(self, self->runs.fields);
    const char *coordinates = list_coordinates(self, &at);
    qd_h5_set_text(h5, h5->file, "varied", coordinates);
    for (qd_h5_field *field = at.rows; field < at.checksums; field++)
        field->coordinates = coordinates;
}

static void start_file(qd_ensemble *self, const qd_writer_options *options,
                       const char *fingerprint) {
    qd_h5 *h5 = &self->h5;
    qd_h5_create(h5, &self->temp_file);
    qd_h5_describe_run(h5, &self->layout, options);
    qd_h5_set_count(h5, h5->file, "cases", self->cases.count);
    qd_h5_set_text(h5, h5->file, "cases_hash", fingerprint);
    plan_tables(
        self, qd_h5_time_scale(h5, self->times, self->layout.row_count, self->settings.time_unit));
    if (h5->cause == 0)
        name_coordinates(self);
    qd_h5_table_create(&self->runs);
    qd_h5_table_create(&self->failures.table);
    qd_h5_table_create(&self->warnings.table);
    qd_h5_finish_scales(h5);
}

/* They are flushed first, so some may belong to cases that are to be run again. */
static void resume_remarks(qd_ensemble *self, qd_h5_table *remarks) {
    qd_h5_table_reopen(remarks);
    for (double run = 0; remarks->written > 0 && self->h5.cause == 0; remarks->written--) {
        qd_h5_read_back(&self->h5, remarks->fields, 0, remarks->written - 1, 1, &run);
        if (run < (double)self->runs.written)
            break;
    }
    qd_h5_table_trim(remarks);
}

static void resume_file(qd_ensemble *self) {
    qd_h5_reopen(&self->h5, &self->temp_file);
    plan_tables(self, NULL);
    qd_h5_table_reopen(&self->runs);
    qd_h5_table_trim(&self->runs);
    resume_remarks(self, &self->failures.table);
    resume_remarks(self, &self->warnings.table);
}

qd_status qd_ensemble_open(qd_ensemble *ensemble, const char *path,
                           const qd_writer_options *options, uint64_t *done, qd_error *error) {
    qd_writer_options chosen = options ? *options : (qd_writer_options){0};
    if (!qd_has_extension(path, ".h5"))
        return qd_fail(error, QD_REFUSED, "%s: the name of a sweep's result ends in .h5", path);
    uint64_t hash = 0;
    QD_TRY(qd_ensemble_fingerprint(ensemble, options, &hash, error));
    char fingerprint[FINGERPRINT_BYTES];
    (void)snprintf(fingerprint, sizeof fingerprint, "%016" PRIx64, hash);
    bool resumes = false;
    qd_h5_silence();
    QD_TRY(open_temp_file(ensemble, path, fingerprint, &resumes, error));
    hid_t text = ensemble->reason_type = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, QD_REASON_BYTES);
    H5Tset_cset(text, H5T_CSET_UTF8);
    if (resumes)
        resume_file(ensemble);
    else
        start_file(ensemble, &chosen, fingerprint);
    ensemble->flushed_at = qd_whole_seconds();
    qd_ensemble_start_summary(ensemble);
    *done = ensemble->runs.written;
    ensemble->has_rows = *done > 0;
    int cause = qd_h5_flush(&ensemble->h5);
    if (cause != 0 && !resumes)
        qd_temp_file_discard(&ensemble->temp_file);
    return cause == 0 ? QD_OK : qd_temp_file_failure(&ensemble->temp_file, cause, error);
}

static void flush_remarks(qd_ensemble *self) {
    qd_h5_table_flush(&self->failures.table);
    qd_h5_table_flush(&self->warnings.table);
}

static void flush(qd_ensemble *self) {
    flush_remarks(self);
    qd_h5_table_flush(&self->runs);
    self->flushed_at = qd_whole_seconds();
}

qd_status qd_ensemble_append(qd_ensemble *ensemble, const void *record, qd_error *error) {
    const qd_case_record *added = record;
    qd_h5_table *runs = &ensemble->runs;
    if (added) {
        double run = (double)(runs->written + runs->pending);
        qd_ensemble_tally(ensemble, runs->written + runs->pending, added);
        ensemble->has_rows |= !isnan(added->numbers[QD_CASE_END]);
        if (added->numbers[QD_CASE_STATUS] != 0)
            qd_h5_table_append(&ensemble->failures.table, run, added->reason);
        else if (*added->reason)
            qd_h5_table_append(&ensemble->warnings.table, run, added->reason);
        if (runs->pending + 1 == runs->block_rows)
            flush_remarks(ensemble);
        qd_h5_table_append(runs, run, added->numbers);
    }
    if (qd_flush_is_due(ensemble->flushed_at))
        flush(ensemble);
    int cause = ensemble->h5.cause;
    return cause == 0 ? QD_OK : qd_temp_file_failure(&ensemble->temp_file, cause, error);
}

static qd_status yield_to_earlier_file(qd_ensemble *self, const qd_ensemble_summary *summary,
                                       qd_error *error) {
    qd_temp_file_discard(&self->temp_file);
    if (summary->failed == 0)
        return qd_fail(error, QD_INTERRUPTED, "no case was done, so %s is left as it was",
                       self->temp_file.path);
    return qd_fail(error, QD_REFUSED, "%s\nno case came as far as a row, so %s is left as it was",
                   summary->first_reason, self->temp_file.path);
}

qd_status qd_ensemble_close(qd_ensemble *ensemble, qd_ensemble_summary *summary, qd_error *error) {
    qd_h5 *h5 = &ensemble->h5;
    qd_h5_silence();
    flush(ensemble);
    qd_ensemble_summary unwanted;
    summary = summary ? summary : &unwanted;
    qd_ensemble_summarize(ensemble, summary);
    qd_h5_set_count(h5, h5->file, "complete", ensemble->runs.written == ensemble->cases.count);
    int cause = qd_h5_close(h5);
    if (cause == 0 && !ensemble->has_rows && access(ensemble->temp_file.path, F_OK) == 0)
        return yield_to_earlier_file(ensemble, summary, error);
    return cause == 0 ? qd_temp_file_publish(&ensemble->temp_file, error)
                      : qd_temp_file_failure(&ensemble->temp_file, cause, error);
}
