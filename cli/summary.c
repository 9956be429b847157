#include "commands.h"
#include "intervals.h"
#include "report.h"

#include <math.h>

static json_t *column_json(const qd_column_summary *column, size_t harmonic_count) {
    json_t *object = json_object();
    put_text(object, "unit", column->unit);
    put_number(object, "mean", column->mean);
    put_number(object, "rms", column->rms);
    put_number(object, "least", column->least);
    put_number(object, "least_at", column->least_at);
    put_number(object, "greatest", column->greatest);
    put_number(object, "greatest_at", column->greatest_at);
    json_object_set_new(object, "exact", json_boolean(column->is_exact));
    if (harmonic_count == 0)
        return object;
    json_t *harmonics = json_array();
    for (size_t k = 0; k < harmonic_count; k++) {
        json_t *item = json_object();
        put_number(item, "amplitude", column->harmonics[k].amplitude);
        put_number(item, "phase", column->harmonics[k].phase);
        json_array_append_new(harmonics, item);
    }
    json_object_set_new(object, "harmonics", harmonics);
    put_number(object, "distortion", column->distortion);
    return object;
}

static json_t *window_json(const qd_window_summary *summary) {
    json_t *variables = json_object();
    for (size_t i = 0; i < summary->column_count; i++)
        json_object_set_new(variables, summary->columns[i].name,
                            column_json(&summary->columns[i], summary->harmonic_count));
    return json_pack("{sf sf so}", "start", summary->start, "stop", summary->stop, "variables",
                     variables);
}

static void print_harmonics(const qd_column_summary *column, size_t count, double fundamental) {
    printf("\n  harmonics of %s", column->name);
    if (isfinite(column->distortion))
        printf(", with a total distortion of %.4g %%", 100 * column->distortion);
    printf("\n  %5s %12s %12s %12s\n", "order", "frequency", "amplitude", "phase (deg)");
    for (size_t k = 0; k < count; k++)
        printf("  %5zu %12.6g %12.6g %12.2f\n", k + 1, (double)(k + 1) * fundamental,
               column->harmonics[k].amplitude, column->harmonics[k].phase * 180 / M_PI);
}

static void print_window(const qd_window_summary *summary, const char *model, double fundamental) {
    const qd_column_summary *first = summary->columns, *end = first + summary->column_count;
    printf("%s from t = %.12g to %.12g\n  %-14s %12s %12s %12s %10s %12s %10s  %s\n", model,
           summary->start, summary->stop, "", "mean", "RMS", "least", "at", "greatest", "at",
           "unit");
    for (const qd_column_summary *column = first; column < end; column++)
        printf("  %-14s %12.6g %12.6g %12.6g %10.5g %12.6g %10.5g  %s\n", column->name,
               column->mean, column->rms, column->least, column->least_at, column->greatest,
               column->greatest_at, column->unit);
    for (const qd_column_summary *column = first; column < end && summary->harmonic_count; column++)
        print_harmonics(column, summary->harmonic_count, fundamental);
}

static qd_status summarize_window(const options *given, const qd_result *result, qd_error *error) {
    if (given->harmonics > 0 && given->fundamental == 0)
        return fail(error, QD_REFUSED, "--harmonics needs --fundamental FREQUENCY");
    qd_window window = {given->record, .run = given->run == NO_RUN ? 0 : given->run,
                        .fundamental = given->fundamental, .harmonic_count = given->harmonics};
    times_wanted(given, &window.start, &window.stop);
    if (window.start >= window.stop)
        return fail(error, QD_REFUSED, "--start must come before --stop");
    qd_window_summary *summary = qd_summarize(result, &window, error);
    if (!summary)
        return error->status;
    const qd_contents *contents = qd_result_contents(result);
    if (given->json)
        print_json(window_json(summary));
    else
        print_window(summary, contents->layout.model, given->fundamental);
    size_t exact = 0;
    while (exact < summary->column_count && summary->columns[exact].is_exact)
        exact++;
    if (exact < summary->column_count)
        note_interpolation(summary->columns[exact].name, contents);
    qd_window_summary_free(summary);
    return QD_OK;
}

static qd_status summarize_seeds(const options *given, const qd_result *result, qd_error *error) {
    if (!isnan(given->start) || !isnan(given->stop) || given->fundamental > 0)
        return fail(error, QD_REFUSED, "a window of time needs one run of a sweep: add --run N");
    json_t *object = given->json ? json_object() : NULL;
    qd_status status = report_intervals(
        result, (interval_request){given->record, SIZE_MAX, SIZE_MAX, object}, error);
    if (object && status == QD_OK)
        print_json(object);
    else
        json_decref(object);
    return status;
}

static qd_status summarize(const options *given, const qd_result *result, qd_error *error) {
    const qd_contents *contents = qd_result_contents(result);
    if (given->files.count > 1)
        return fail(error, QD_REFUSED, "summary takes one result");
    TRY(contents->is_sweep && given->run == NO_RUN ? summarize_seeds(given, result, error)
                                                   : summarize_window(given, result, error));
    if (!contents->summary.complete)
        complain("note: %s is from a run that did not finish", contents->path);
    return QD_OK;
}

int summary_command(const options *given) {
    qd_error error;
    qd_result *result = qd_result_open(given->files.items[0], &error);
    qd_status status = result ? summarize(given, result, &error) : error.status;
    qd_result_close(result);
    return conclude(status, &error);
}
