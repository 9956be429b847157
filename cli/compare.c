#include "commands.h"
#include "job.h"
#include "names.h"
#include "picture.h"
#include "progress.h"
#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ITEMS = 64
};

typedef struct request {
    char methods_text[1024], tolerances_text[1024];
    const char *methods[MOST_ITEMS];
    double tolerances[MOST_ITEMS];
    qd_compare_options options;
} request;

/* The items point into `copy`. */
static qd_status split(const char *list, char (*copy)[1024], const char **items, size_t *count,
                       qd_error *error) {
    bool fits = (size_t)snprintf(*copy, sizeof *copy, "%s", list ? list : "") < sizeof *copy;
    char *rest = *copy;
    for (char *item; fits && (item = strtok_r(rest, ", ", &rest));)
        if ((fits = *count < MOST_ITEMS))
            items[(*count)++] = item;
    return fits ? QD_OK : fail(error, QD_REFUSED, "a list may have up to %d items", MOST_ITEMS);
}

static qd_status read_request(const options *given, const job *loaded, request *asked,
                              qd_error *error) {
    qd_compare_options *chosen = &asked->options;
    const char *tolerances[MOST_ITEMS] = {0};
    TRY(split(given->methods, &asked->methods_text, asked->methods, &chosen->method_count, error));
    TRY(split(given->tolerances, &asked->tolerances_text, tolerances, &chosen->tolerance_count,
              error));
    for (size_t i = 0; i < chosen->tolerance_count; i++)
        if (!read_real(tolerances[i], &asked->tolerances[i]) || asked->tolerances[i] <= 0)
            return fail(error, QD_REFUSED, "--tols takes numbers above 0, not '%s'", tolerances[i]);
    chosen->methods = chosen->method_count > 0 ? asked->methods : NULL;
    chosen->tolerances = chosen->tolerance_count > 0 ? asked->tolerances : NULL;
    chosen->budget = isnan(given->budget) ? 0 : given->budget;
    chosen->keeps_stop = !isnan(given->stop) || given->times;
    chosen->reference = loaded->reference;
    return QD_OK;
}

static const char *worst_of(const qd_comparison *comparison, const qd_trial *trial) {
    const qd_reference *reference = &comparison->reference;
    return !trial->failure && reference->column_count > 0 ? reference->names[trial->worst_column]
                                                          : NULL;
}

static void print_trial(const qd_comparison *comparison, const qd_trial *trial) {
    bool repeats = trial > comparison->trials && strcmp(trial[-1].method, trial->method) == 0;
    printf("%-12s %-7g ", repeats ? "" : trial->method, trial->rtol);
    if (trial->failure) {
        printf("%.*s\n", (int)strcspn(trial->failure, "\n"), trial->failure);
        return;
    }
    const char *worst = worst_of(comparison, trial);
    printf("%c%.1e  %c%.1e  %-12s %8" PRIu64, trial->within_trust ? '<' : ' ', trial->error,
           trial->mean_error <= comparison->reference.mean_trust ? '<' : ' ', trial->mean_error,
           worst ? worst : "", trial->events);
    if (isnan(trial->event_error))
        printf(" %9s", "-");
    else
        printf(" %9.1e", trial->event_error);
    printf(" %10" PRIu64 " %12" PRIu64 " %10.3f\n", trial->steps, trial->evaluations,
           1e3 * trial->seconds);
}

static void print_table(const qd_comparison *comparison) {
    printf("%s\n\n%-12s %-7s  %-7s   %-7s  %-12s %8s %9s %10s %12s %10s\n",
           comparison->reference.note, "method", "rtol", "error", "mean", "worst", "events",
           "shift (s)", "steps", "evaluations", "CPU (ms)");
    for (size_t i = 0; i < comparison->trial_count; i++)
        print_trial(comparison, &comparison->trials[i]);
    const char *none = comparison->reference.method
                           ? "No method reached a useful accuracy."
                           : "No run comes within 1 % of your data. Where the methods agree, the "
                             "error is the model's or the data's.";
    printf("\n%s\n", comparison->advice_count > 0 ? "The fastest way to" : none);
    for (size_t i = 0; i < comparison->advice_count; i++) {
        const qd_advice *advice = &comparison->advice[i];
        printf("  %s error of %.0e:  --method %s --rtol %g  (%.3g ms)\n",
               comparison->advice_by_mean ? "a mean" : "an", advice->accuracy,
               advice->trial->method, advice->trial->rtol, 1e3 * advice->trial->seconds);
    }
}

static json_t *trial_json(const qd_comparison *comparison, const qd_trial *trial) {
    json_t *object = json_object();
    put_text(object, "method", trial->method);
    put_number(object, "rtol", trial->rtol);
    put_number(object, "atol", trial->atol);
    put_text(object, "failure", trial->failure);
    put_number(object, "error", trial->error);
    put_number(object, "mean_error", trial->mean_error);
    json_object_set_new(object, "within_trust", json_boolean(trial->within_trust));
    put_text(object, "worst", worst_of(comparison, trial));
    put_count(object, "events", trial->events);
    put_number(object, "event_error", trial->event_error);
    put_count(object, "steps", trial->steps);
    put_count(object, "evaluations", trial->evaluations);
    put_number(object, "seconds", trial->seconds);
    return object;
}

static json_t *reference_json(const qd_reference *reference) {
    json_t *object = json_object();
    put_text(object, "method", reference->method);
    put_number(object, "rtol", reference->rtol);
    put_text(object, "check_method", reference->check_method);
    put_number(object, "check_rtol", reference->check_rtol);
    put_number(object, "trust", reference->trust);
    put_number(object, "mean_trust", reference->mean_trust);
    put_count(object, "events", reference->events);
    put_text(object, "note", reference->note);
    return object;
}

static json_t *comparison_json(const qd_comparison *comparison, const char *model) {
    json_t *runs = json_array(), *advice = json_array();
    for (size_t i = 0; i < comparison->trial_count; i++)
        json_array_append_new(runs, trial_json(comparison, &comparison->trials[i]));
    for (size_t i = 0; i < comparison->advice_count; i++) {
        const qd_trial *trial = comparison->advice[i].trial;
        json_array_append_new(
            advice, json_pack("{sf ss sf sf}", "accuracy", comparison->advice[i].accuracy, "method",
                              trial->method, "rtol", trial->rtol, "seconds", trial->seconds));
    }
    return json_pack("{so so so so sb sb}", "model", json_text(model), "reference",
                     reference_json(&comparison->reference), "runs", runs, "advice", advice,
                     "advice_by_mean", comparison->advice_by_mean, "complete",
                     !comparison->is_interrupted);
}

static qd_status present(const options *given, const qd_comparison *comparison, const char *model,
                         qd_error *error) {
    if (given->json)
        print_json(comparison_json(comparison, model));
    else
        print_table(comparison);
    (void)fflush(stdout);
    if (comparison->is_interrupted)
        return fail(error, QD_INTERRUPTED, "interrupted after %zu runs%s", comparison->trial_count,
                    given->output || given->plot ? "; no file was written" : "");
    if (given->output)
        TRY(qd_write_comparison(comparison, given->output, given->command_line, error));
    if (given->plot)
        TRY(qd_plot_comparison(comparison, given->title ? given->title : model, given->plot,
                               error));
    return QD_OK;
}

static qd_status compare(const options *given, job *loaded, request *asked, qd_error *error) {
    TRY(check_picture(given, error));
    if (given->output)
        TRY(qd_comparison_check_path(given->output, error));
    TRY(protect_data(given, error));
    TRY(load_job(given, loaded, error));
    TRY(read_request(given, loaded, asked, error));
    note_inputs(loaded, NULL, 0);
    progress bar = start_progress();
    qd_settings settings = watched_settings(&loaded->settings, &bar);
    qd_comparison *comparison = qd_compare(loaded->system, &settings, &asked->options, error);
    end_progress(&bar);
    if (!comparison)
        return error->status;
    qd_status status = present(given, comparison, job_name(loaded), error);
    qd_comparison_free(comparison);
    return status;
}

int compare_command(const options *given) {
    job loaded = {0};
    request asked = {0};
    qd_error error;
    qd_status status = compare(given, &loaded, &asked, &error);
    free_job(&loaded);
    return conclude(status, &error);
}
