#include "base/settings.h"
#include "compare/reference.h"
#include "methods.h"
#include "system/selection.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const default_methods[] = {"auto",    "qss3",      "liqss2",    "legqss3",
                                              "legqss4", "cvode-bdf", "gsl-rk8pd", "dop853"};
static const size_t classic_default_methods = 3; /* they come last */
static const double default_tolerances[] = {1e-3, 1e-5, 1e-7, 1e-9};
static const double accuracies[] = {1e-2, 1e-3, 1e-4, 1e-6, 1e-8};

/* CPU seconds for all trials of a method, at a pace of 1. */
static const double method_budget = 2.5;
/* A run shorter than this is timed again. */
static const double noisy_seconds = 0.02;
/* Times closer than this are a tie, which the earlier method and the looser tolerance win. */
static const double clear_gain = 0.95;

typedef struct outcome {
    qd_comparison result;
    qd_arena arena;
    qd_truth truth;
    qd_advice advice[QD_COUNT(accuracies)];
} outcome;

typedef struct job {
    outcome *outcome;
    qd_compare_options options;
    qd_study study;
    qd_column_error *columns;
    qd_error *error;
} job;

static int loosest_first(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left < right) - (left > right);
}

static qd_status complete_options(job *self, const qd_system *system) {
    qd_compare_options *options = &self->options;
    if (options->method_count == 0) {
        options->methods = default_methods;
        options->method_count = QD_COUNT(default_methods) -
                                (qd_suits_classic_solvers(system) ? 0 : classic_default_methods);
    }
    if (options->tolerance_count == 0) {
        options->tolerances = default_tolerances;
        options->tolerance_count = QD_COUNT(default_tolerances);
    }
    if (!(options->budget >= 0))
        return qd_fail(self->error, QD_REFUSED, "the budget cannot be %g s", options->budget);
    for (size_t i = 0; i < options->method_count; i++)
        QD_TRY(qd_method_find(options->methods[i], &(const qd_method *){0}, self->error));
    for (size_t i = 0; i < options->tolerance_count; i++) {
        qd_settings settings = qd_default_settings(NULL);
        settings.rtol = options->tolerances[i];
        QD_TRY(qd_settings_complete(&settings, self->error));
    }
    double *sorted = qd_arena_copy(&self->outcome->arena, options->tolerances,
                                   options->tolerance_count, sizeof(double));
    if (!sorted)
        return qd_out_of_memory(self->error);
    qsort(sorted, options->tolerance_count, sizeof(double), loosest_first);
    options->tolerances = sorted;
    return QD_OK;
}

static const char *keep_text(qd_arena *arena, const char *text) {
    return qd_arena_text(arena, text, strlen(text));
}

static void name_columns(qd_reference *reference, const qd_layout *layout, qd_arena *arena) {
    const char **names = QD_NEW(arena, const char *, layout->column_count);
    const char **units = QD_NEW(arena, const char *, layout->column_count);
    reference->names = names;
    reference->units = units;
    for (size_t i = 0; i < layout->selection_count && !arena->exhausted; i++) {
        const qd_selection *selection = &layout->selections[i];
        const char *unit = keep_text(arena, selection->variable->unit);
        for (uint32_t k = 0; k < selection->count; k++) {
            qd_name name;
            qd_element_name(selection->variable, qd_selected_element(selection, k), name.text,
                            sizeof name.text);
            *names++ = keep_text(arena, name.text);
            *units++ = unit;
        }
    }
}

static qd_status find_reference(job *self) {
    outcome *result = self->outcome;
    qd_truth *truth = &result->truth;
    truth->pace = fmax(self->options.budget / method_budget, 1);
    if (self->options.reference)
        QD_TRY(qd_truth_from_table(truth, &self->study, self->options.reference, self->error));
    else
        QD_TRY(qd_truth_compute(truth, &self->study, truth->pace, self->columns, self->error));
    qd_reference *reference = &result->result.reference;
    *reference = truth->description;
    reference->note = truth->note;
    reference->row_count = truth->recording.row_count;
    reference->column_count = self->study.layout.column_count;
    reference->times = truth->recording.times;
    reference->values = truth->recording.values;
    reference->time_unit = keep_text(&result->arena, qd_time_unit(&self->study.settings));
    name_columns(reference, &self->study.layout, &result->arena);
    return QD_OK;
}

static void judge(const job *self, qd_recording *run, qd_trial *trial) {
    outcome *result = self->outcome;
    const qd_recording *truth = &result->truth.recording;
    const qd_reference *reference = &result->result.reference;
    qd_distance distance = qd_measure(&self->study, truth, run, self->columns);
    trial->within_trust = distance.largest < reference->trust;
    trial->error = fmax(distance.largest, reference->trust);
    trial->mean_error = fmax(distance.mean, reference->mean_trust);
    trial->worst_column = distance.worst_column;
    trial->event_error = qd_measure_jumps(truth, run);
    double *errors = QD_NEW(&result->arena, double, truth->row_count);
    if (errors)
        qd_measure_rows(&self->study, truth, run, self->columns, errors);
    trial->errors = errors;
}

/* Fills in a trial whose method and tolerances are set, or only lowers its time if it has one. */
static qd_status run_trial(const job *self, qd_trial *trial, double budget, bool *is_out_of_time) {
    qd_recording run = {.method = trial->method, .rtol = trial->rtol, .atol = trial->atol};
    qd_status status = qd_study_run(&self->study, &run, budget, self->error);
    if (status == QD_OK && trial->errors) {
        trial->seconds = fmin(trial->seconds, run.summary.simulate_seconds);
    } else if (status == QD_OK) {
        trial->events = run.summary.events;
        trial->steps = run.summary.steps;
        trial->evaluations = run.summary.evaluations;
        trial->seconds = run.summary.simulate_seconds;
        *is_out_of_time = run.ran_out_of_time;
        if (run.outcome.status == QD_OK)
            judge(self, &run, trial);
        else
            trial->failure = keep_text(&self->outcome->arena, run.outcome.message);
    }
    qd_recording_free(&run);
    return self->outcome->arena.exhausted ? qd_out_of_memory(self->error) : status;
}

static qd_status try_method(const job *self, const char *name, qd_trial *trials) {
    const qd_compare_options *options = &self->options;
    const qd_method *method = NULL;
    QD_TRY(qd_method_find(name, &method, self->error));
    double left = self->outcome->truth.pace * method_budget;
    bool is_out_of_time = false;
    for (size_t i = 0; i < options->tolerance_count; i++) {
        double rtol = options->tolerances[i], budget = options->budget > 0 ? options->budget : left;
        qd_trial *trial = &trials[i];
        *trial = (qd_trial){
            .method = method->name,
            .rtol = rtol,
            .atol = self->study.has_own_atol ? self->study.settings.atol : qd_default_atol(rtol),
            .error = NAN,
            .mean_error = NAN,
            .event_error = NAN,
        };
        if (method->stepper && !qd_suits_classic_solvers(self->study.system))
            trial->failure = "not tried: the model has no system of equations";
        else if (is_out_of_time || budget <= 0)
            trial->failure = "not tried: the method is out of time";
        if (!trial->failure)
            QD_TRY(run_trial(self, trial, budget, &is_out_of_time));
        self->outcome->result.trial_count++;
        if (!trial->failure && trial->seconds < noisy_seconds)
            QD_TRY(run_trial(self, trial, INFINITY, &is_out_of_time));
        left -= trial->seconds;
    }
    return QD_OK;
}

/* Next to a jump, the slightest shift in time is an error as large as the jump. */
static void advise(outcome *self) {
    qd_comparison *result = &self->result;
    result->advice = self->advice;
    result->advice_by_mean = self->truth.recording.jumps.count > 0;
    for (size_t i = 0; i < QD_COUNT(accuracies); i++) {
        const qd_trial *best = NULL;
        for (const qd_trial *t = result->trials; t < result->trials + result->trial_count; t++)
            if ((result->advice_by_mean ? t->mean_error : t->error) <= accuracies[i] &&
                (!best || t->seconds < clear_gain * best->seconds))
                best = t;
        if (best)
            self->advice[result->advice_count++] = (qd_advice){accuracies[i], best};
    }
}

static qd_status conduct(job *self, const qd_system *system, qd_settings settings) {
    outcome *result = self->outcome;
    const qd_compare_options *options = &self->options;
    QD_TRY(complete_options(self, system));
    settings.rtol = options->tolerances[0];
    settings.threads = 1;
    if (options->reference)
        QD_TRY(qd_settings_for_table(&settings, system, options, &result->arena, self->error));
    QD_TRY(qd_study_init(&self->study, system, &settings, self->error));
    size_t count = options->method_count * options->tolerance_count;
    qd_trial *trials = QD_NEW(&result->arena, qd_trial, count);
    self->columns = QD_NEW(&self->study.arena, qd_column_error, self->study.layout.column_count);
    if (!trials || !self->columns)
        return qd_out_of_memory(self->error);
    QD_TRY(find_reference(self));
    result->result.trials = trials;
    qd_status status = QD_OK;
    for (size_t i = 0; i < options->method_count && status == QD_OK; i++)
        status = try_method(self, options->methods[i], trials + i * options->tolerance_count);
    advise(result);
    result->result.is_interrupted = status == QD_INTERRUPTED;
    return status == QD_INTERRUPTED && result->result.trial_count > 0 ? QD_OK : status;
}

qd_comparison *qd_compare(const qd_system *system, const qd_settings *settings,
                          const qd_compare_options *options, qd_error *error) {
    if (!system) {
        qd_fail(error, QD_REFUSED, "qd_compare needs a system");
        return NULL;
    }
    job self = {.outcome = calloc(1, sizeof(outcome)),
                .options = options ? *options : (qd_compare_options){0},
                .error = error};
    if (!self.outcome) {
        qd_out_of_memory(error);
        return NULL;
    }
    if (system->maker->optimize) /* or else the first methods would be timed on slower code */
        system->maker->optimize(system);
    qd_status status = conduct(&self, system, settings ? *settings : qd_default_settings(system));
    qd_arena_free(&self.study.arena);
    if (status == QD_OK)
        return &self.outcome->result;
    qd_comparison_free(&self.outcome->result);
    return NULL;
}

void qd_comparison_free(qd_comparison *comparison) {
    outcome *self = (outcome *)comparison;
    if (!self)
        return;
    qd_recording_free(&self->truth.recording);
    qd_arena_free(&self->arena);
    free(self);
}
