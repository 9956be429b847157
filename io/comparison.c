/* A comparison as a file: one row for each trial. */
#include "csv_writer.h"
#include "h5/layout.h"

#include <math.h>
#include <qdevs/writer.h>
#include <stdlib.h>

static const char *const number_names[] = {"rtol",         "atol",   "error",       "mean_error",
                                           "within_trust", "events", "event_error", "steps",
                                           "evaluations",  "seconds"};
static const char *const text_names[] = {"method", "worst", "failure"};

typedef struct trial_row {
    double numbers[QD_COUNT(number_names)];
    const char *texts[QD_COUNT(text_names)];
} trial_row;

static trial_row row_of(const qd_comparison *comparison, size_t index) {
    const qd_trial *trial = &comparison->trials[index];
    bool measured = !trial->failure && comparison->reference.column_count > 0;
    return (trial_row){{trial->rtol, trial->atol, trial->error, trial->mean_error,
                        trial->within_trust, (double)trial->events, trial->event_error,
                        (double)trial->steps, (double)trial->evaluations, trial->seconds},
                       {trial->method,
                        measured ? comparison->reference.names[trial->worst_column] : "",
                        trial->failure ? trial->failure : ""}};
}

static void put_texts(qd_csv *csv, const char *const *texts, size_t count) {
    for (size_t i = 0; i < count; i++)
        qd_csv_text(csv, texts[i]);
}

static int write_csv(const qd_comparison *comparison, const qd_temp_file *temp_file) {
    qd_csv csv = {.temp_file = temp_file};
    put_texts(&csv, text_names, 1);
    put_texts(&csv, number_names, QD_COUNT(number_names));
    put_texts(&csv, text_names + 1, QD_COUNT(text_names) - 1);
    qd_csv_end_line(&csv);
    for (size_t i = 0; i < comparison->trial_count; i++) {
        trial_row row = row_of(comparison, i);
        put_texts(&csv, row.texts, 1);
        qd_csv_numbers(&csv, row.numbers, QD_COUNT(row.numbers));
        put_texts(&csv, row.texts + 1, QD_COUNT(row.texts) - 1);
        qd_csv_end_line(&csv);
    }
    int cause = qd_csv_flush(&csv);
    free(csv.pending.items);
    return cause;
}

static qd_h5_scale *write_trials(qd_h5 *h5, const qd_comparison *comparison) {
    size_t count = comparison->trial_count;
    double *numbers = qd_h5_allocate(h5, count, sizeof *numbers);
    uint32_t *places = qd_h5_allocate(h5, count, sizeof *places);
    const char **texts = qd_h5_allocate(h5, count, sizeof *texts);
    if (!numbers || !places || !texts)
        return NULL;
    for (uint32_t i = 0; i < count; i++)
        places[i] = i;
    hid_t root = h5->file,
          dataset = qd_h5_vector(h5, root, "trial", H5T_NATIVE_UINT32, places, count);
    qd_h5_scale *trial = qd_h5_make_scale(h5, dataset, "trial");
    for (size_t field = 0; field < QD_COUNT(text_names); field++) {
        for (size_t i = 0; i < count; i++)
            texts[i] = row_of(comparison, i).texts[field];
        qd_h5_attach(h5, qd_h5_texts(h5, root, text_names[field], texts, count), &trial, 1);
    }
    for (size_t field = 0; field < QD_COUNT(number_names); field++) {
        for (size_t i = 0; i < count; i++)
            numbers[i] = row_of(comparison, i).numbers[field];
        dataset = qd_h5_vector(h5, root, number_names[field], H5T_NATIVE_DOUBLE, numbers, count);
        qd_h5_attach(h5, dataset, &trial, 1);
    }
    return trial;
}

static void write_courses(qd_h5 *h5, const qd_comparison *comparison, qd_h5_scale *trial) {
    const qd_reference *reference = &comparison->reference;
    size_t length = reference->row_count, trials = comparison->trial_count;
    qd_h5_scale *time = qd_h5_time_scale(h5, reference->times, length, reference->time_unit);
    hid_t names = qd_h5_texts(h5, h5->file, "column", reference->names, reference->column_count);
    qd_h5_scale *column = qd_h5_make_scale(h5, names, "column");
    qd_h5_attach(h5,
                 qd_h5_matrix(h5, "reference", reference->values, length, reference->column_count),
                 (qd_h5_scale *[]){time, column}, 2);
    double *errors = qd_h5_allocate(h5, trials * length, sizeof *errors);
    for (size_t i = 0; errors && i < trials * length; i++) {
        const double *course = comparison->trials[i / length].errors;
        errors[i] = course ? course[i % length] : NAN;
    }
    qd_h5_attach(h5, qd_h5_matrix(h5, "error_by_time", errors, trials, length),
                 (qd_h5_scale *[]){trial, time}, 2);
}

static int write_hdf5(const qd_comparison *comparison, const qd_temp_file *temp_file,
                      const char *history) {
    const qd_reference *reference = &comparison->reference;
    qd_h5 h5 = {0};
    qd_h5_create(&h5, temp_file);
    qd_h5_set_text(&h5, h5.file, "history", history);
    qd_h5_set_text(&h5, h5.file, "reference_note", reference->note);
    qd_h5_set_real(&h5, h5.file, "trust", reference->trust);
    qd_h5_set_real(&h5, h5.file, "mean_trust", reference->mean_trust);
    qd_h5_set_count(&h5, h5.file, "reference_events", reference->events);
    qd_h5_set_count(&h5, h5.file, "trials", comparison->trial_count);
    write_courses(&h5, comparison, write_trials(&h5, comparison));
    qd_h5_finish_scales(&h5);
    return qd_h5_close(&h5);
}

qd_status qd_comparison_check_path(const char *path, qd_error *error) {
    if (!qd_has_extension(path, ".csv") && !qd_has_extension(path, ".h5"))
        return qd_fail(error, QD_REFUSED, "%s: the name of a comparison ends in .h5 or .csv", path);
    return qd_temp_file_try(path, error);
}

qd_status qd_write_comparison(const qd_comparison *comparison, const char *path,
                              const char *history, qd_error *error) {
    QD_TRY(qd_comparison_check_path(path, error));
    qd_temp_file temp_file;
    QD_TRY(qd_temp_file_open(&temp_file, path, error));
    int cause = qd_has_extension(path, ".csv") ? write_csv(comparison, &temp_file)
                                               : write_hdf5(comparison, &temp_file, history);
    return qd_temp_file_conclude(&temp_file, cause, error);
}
