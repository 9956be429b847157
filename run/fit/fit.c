/* A fit in outline: the search, the refinement of its best end, and what the data say of that. */
#include "base/settings.h"
#include "base/workers.h"
#include "fit/starts.h"
#include "system/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_STARTS = 6
};

/* Of the runs near the optimum, whose differences give the standard errors. */
static const double fine_accuracy = 1e-6;

typedef struct outcome {
    qd_fit_result result;
    qd_arena arena;
} outcome;

/* Takes the calls of keep_going from all threads in turn. */
typedef struct watch {
    pthread_mutex_t lock;
    const qd_settings *settings;
    bool is_interrupted;
} watch;

typedef struct job {
    qd_fit_result *result;
    qd_arena *arena;
    qd_fit_problem problem;
    qd_evaluator evaluator;
    qd_fit_point *ends, best;
    double *residuals;
    qd_normal_matrix normal;
    qd_fitted *fitted;
} job;

static bool keep_going(void *context, double time) {
    watch *self = context;
    pthread_mutex_lock(&self->lock);
    bool goes_on =
        !self->is_interrupted && self->settings->keep_going(self->settings->context, time);
    self->is_interrupted = !goes_on;
    pthread_mutex_unlock(&self->lock);
    return goes_on;
}

static const char *keep_text(const job *self, const char *text) {
    return qd_arena_text(self->arena, text, strlen(text));
}

/* The cost up to which an end of the search is as good as `cost`, within so many variances of a
 * residual and the errors of the search's runs. */
static double as_good_as(const job *self, double cost, double variances) {
    const double search_error = 1e-5;
    return cost * (1 + variances / (double)self->problem.measurements.count) +
           pow(search_error * self->problem.scale, 2);
}

/* Of equals it takes the first, which tends to be the one near the model's own values. */
static void choose_best(job *self) {
    double least = INFINITY;
    for (size_t i = 0; i < self->result->starts; i++)
        least = fmin(least, self->ends[i].cost);
    for (size_t i = self->result->starts; i-- > 0;)
        if (self->ends[i].cost <= as_good_as(self, least, 0.1)) {
            self->best = self->ends[i];
            self->result->starts_at_best++;
        }
}

static const char *unit_of(const qd_system *system, const char *name) {
    qd_elements found;
    return qd_find_elements(system, name, &found) ? system->variables[found.variable].unit : "";
}

/* The covariance is s^2 (J'J)^-1, where s^2 = chi^2 / (measurements - rank). */
static qd_fitted describe_unknown(const job *self, size_t index) {
    const qd_fit_unknown *unknown = &self->problem.options.unknowns[index];
    size_t freedom = self->result->degrees_of_freedom;
    double at = self->best.at[index];
    double variance = freedom > 0 ? self->best.cost / (double)freedom : NAN;
    double spread = qd_is_in_null_space(&self->normal, index)
                        ? INFINITY
                        : sqrt(variance * qd_normal_inverse(&self->normal, index, index));
    qd_fitted fitted = {keep_text(self, unknown->name),
                        keep_text(self, unit_of(self->problem.system, unknown->name)),
                        qd_unknown_value(unknown, at),
                        spread * qd_unknown_slope(unknown, at),
                        .rival = NAN,
                        .is_logarithmic = qd_is_logarithmic(unknown),
                        .is_at_bound = at == 0 || at == 1};
    /* Two standard errors to either side cover the span, or the magnitude is in doubt. */
    fitted.is_determined =
        !(4 * spread > 1 || (fitted.is_logarithmic && fitted.error > fitted.value));
    return fitted;
}

static void correlate(const job *self, double *correlations) {
    const qd_normal_matrix *normal = &self->normal;
    for (size_t i = 0; i < normal->size; i++)
        for (size_t k = 0; k < normal->size; k++)
            *correlations++ =
                isinf(self->fitted[i].error) || isinf(self->fitted[k].error)
                    ? NAN
                    : qd_normal_inverse(normal, i, k) /
                          sqrt(qd_normal_inverse(normal, i, i) * qd_normal_inverse(normal, k, k));
}

/* As good within two standard deviations, yet farther off than the standard errors explain. */
static bool is_rival(const job *self, const qd_fit_point *end) {
    const double least_distance = 1e-2; /* the search comes no nearer for certain */
    bool differs = false;
    for (size_t i = 0; i < self->result->unknown_count; i++) {
        double slope = qd_unknown_slope(&self->problem.options.unknowns[i], self->best.at[i]);
        differs |= fabs(end->at[i] - self->best.at[i]) >
                   fmax(4 * self->fitted[i].error / slope, least_distance);
    }
    return differs && end->cost <= as_good_as(self, self->best.cost, 4);
}

static void find_rival(const job *self) {
    const qd_fit_point *rival = NULL;
    for (const qd_fit_point *end = self->ends; end < self->ends + self->result->starts; end++)
        if (is_rival(self, end) && (!rival || end->cost < rival->cost))
            rival = end;
    for (size_t i = 0; rival && i < self->result->unknown_count; i++)
        self->fitted[i].rival = qd_unknown_value(&self->problem.options.unknowns[i], rival->at[i]);
}

static qd_status describe_optimum(job *self, qd_error *error) {
    qd_fit_result *result = self->result;
    size_t size = result->unknown_count, count = result->measurement_count;
    double *correlations = QD_NEW(self->arena, double, size *size), squares = 0;
    result->best = self->fitted = QD_NEW(self->arena, qd_fitted, size);
    if (self->arena->exhausted)
        return qd_out_of_memory(error);
    result->correlations = correlations;
    result->chi_square = self->best.cost;
    result->has_converged = self->best.has_converged;
    result->degrees_of_freedom = count - self->normal.rank;
    for (size_t i = 0; i < count; i++) {
        const qd_measurement *measured = &self->problem.measurements.items[i];
        squares += pow(self->residuals[i] * measured->sigma / measured->largest, 2);
    }
    result->misfit = sqrt(squares / (double)count);
    for (size_t i = 0; i < size; i++)
        self->fitted[i] = describe_unknown(self, i);
    correlate(self, correlations);
    find_rival(self);
    return QD_OK;
}

/* The evaluator holds the experiment's run on the grid. */
static qd_fit_series describe_series(const job *self, const qd_fit_experiment *experiment,
                                     const qd_measured_series *series) {
    const qd_evaluator *run = &self->evaluator;
    size_t count = series->count, rows = run->times.count;
    double *times = QD_NEW(self->arena, double, 4 * count + rows);
    if (!times)
        return (qd_fit_series){0};
    double *values = times + count, *fitted = values + count, *sigmas = fitted + count;
    double *curve = sigmas + count;
    for (size_t i = 0; i < count; i++) {
        const qd_measurement *measured = &self->problem.measurements.items[series->first + i];
        times[i] = experiment->settings.times[measured->row];
        values[i] = measured->value;
        sigmas[i] = measured->sigma;
        fitted[i] = values[i] + sigmas[i] * self->residuals[series->first + i];
    }
    for (size_t row = 0; row < rows; row++)
        curve[row] = run->rows.items[row * run->column_count + series->column];
    return (qd_fit_series){
        keep_text(self, series->name),
        keep_text(self, series->variable->unit),
        keep_text(self, self->result->experiment_count > 1 ? experiment->label : ""),
        count,
        times,
        values,
        fitted,
        sigmas,
        rows,
        qd_arena_copy(self->arena, run->times.items, rows, sizeof(double)),
        curve};
}

static qd_status describe_experiments(job *self, qd_error *error) {
    qd_fit_result *result = self->result;
    const qd_fit_experiment *first = self->problem.experiments.items;
    const qd_fit_experiment *end = first + result->experiment_count;
    for (const qd_fit_experiment *each = first; each < end; each++)
        result->series_count += each->series_count;
    qd_fit_series *series = QD_NEW(self->arena, qd_fit_series, result->series_count);
    result->series = series;
    result->warning = "";
    for (const qd_fit_experiment *each = first; each < end && !self->arena->exhausted; each++) {
        qd_settings on_grid = each->settings;
        on_grid.times = NULL;
        on_grid.time_count = 0;
        qd_evaluator *run = &self->evaluator;
        if (!qd_run_experiment(run, each, on_grid, self->best.at))
            return qd_fail(error, run->failure.status, "%s", run->failure.message);
        if (*run->summary.warning)
            result->warning = keep_text(self, run->summary.warning);
        else if (!*result->warning)
            result->warning = keep_text(self, run->summary.note);
        for (size_t i = 0; i < each->series_count; i++)
            *series++ = describe_series(self, each, &each->series[i]);
    }
    return self->arena->exhausted ? qd_out_of_memory(error) : QD_OK;
}

static qd_status optimize(job *self, double accuracy, qd_error *error) {
    qd_evaluator *evaluator = &self->evaluator;
    qd_arena *arena = &self->problem.arena;
    self->ends = QD_NEW(arena, qd_fit_point, self->result->starts);
    self->residuals = QD_NEW(arena, double, self->result->measurement_count);
    self->normal = qd_normal_matrix_make(self->result->unknown_count, arena);
    if (arena->exhausted)
        return qd_out_of_memory(error);
    evaluator->accuracy = accuracy;
    QD_TRY(qd_descend_from_starts(evaluator, self->ends, self->result->starts, error));
    choose_best(self);
    if (!qd_prepare_descents(evaluator))
        return qd_out_of_memory(error);
    evaluator->accuracy = accuracy == 0 ? fine_accuracy : fmin(accuracy, fine_accuracy);
    qd_refine(evaluator, &self->best, self->residuals, &self->normal);
    evaluator->accuracy = accuracy;
    if (evaluator->is_fatal || isinf(self->best.cost))
        return qd_fail(error, evaluator->failure.status, "%s", evaluator->failure.message);
    return QD_OK;
}

static qd_status conduct(job *self, const qd_system *system, const qd_settings *settings,
                         const qd_fit_options *options, qd_error *error) {
    QD_TRY(qd_fit_problem_init(&self->problem, system, settings, options, error));
    *self->result = (qd_fit_result){.unknown_count = options->unknown_count,
                                    .experiment_count = self->problem.experiments.count,
                                    .measurement_count = self->problem.measurements.count,
                                    .starts = options->starts ? options->starts : DEFAULT_STARTS};
    self->result->time_unit = keep_text(self, qd_time_unit(settings));
    self->result->first_date = settings->first_date;
    self->evaluator.problem = &self->problem;
    self->evaluator.threads = system->run_lock ? 1 : qd_thread_count(settings->threads);
    QD_TRY(optimize(self, settings->accuracy, error));
    QD_TRY(describe_optimum(self, error));
    QD_TRY(describe_experiments(self, error));
    self->result->runs = self->evaluator.runs;
    self->result->failed_runs = self->evaluator.failed_runs;
    return QD_OK;
}

qd_fit_result *qd_fit(const qd_system *system, const qd_settings *settings,
                      const qd_fit_options *options, qd_error *error) {
    if (!system || !options) {
        qd_fail(error, QD_REFUSED, "qd_fit needs a system and options");
        return NULL;
    }
    outcome *made = calloc(1, sizeof *made);
    if (!made) {
        qd_out_of_memory(error);
        return NULL;
    }
    qd_settings watched = settings ? *settings : qd_default_settings(system);
    watch turns = {PTHREAD_MUTEX_INITIALIZER, .settings = settings};
    watched.keep_going = watched.keep_going ? keep_going : NULL;
    watched.context = &turns;
    job self = {&made->result, .arena = &made->arena};
    qd_status status = conduct(&self, system, &watched, options, error);
    qd_evaluator_free(&self.evaluator);
    qd_fit_problem_free(&self.problem);
    if (status == QD_OK)
        return &made->result;
    qd_fit_free(&made->result);
    return NULL;
}

void qd_fit_free(qd_fit_result *result) {
    outcome *self = (outcome *)result;
    if (self)
        qd_arena_free(&self->arena);
    free(self);
}
