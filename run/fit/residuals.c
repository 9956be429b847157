#include "fit/residuals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double log_span(const qd_fit_unknown *unknown) {
    return log(unknown->high) - log(unknown->low);
}

double qd_unknown_value(const qd_fit_unknown *unknown, double coordinate) {
    if (coordinate <= 0 || coordinate >= 1)
        return coordinate <= 0 ? unknown->low : unknown->high;
    return qd_is_logarithmic(unknown) ? exp(log(unknown->low) + coordinate * log_span(unknown))
                                      : unknown->low + coordinate * (unknown->high - unknown->low);
}

double qd_unknown_slope(const qd_fit_unknown *unknown, double coordinate) {
    return qd_is_logarithmic(unknown) ? qd_unknown_value(unknown, coordinate) * log_span(unknown)
                                      : unknown->high - unknown->low;
}

double qd_unknown_coordinate(const qd_fit_unknown *unknown, double value) {
    return qd_is_logarithmic(unknown) ? (log(value) - log(unknown->low)) / log_span(unknown)
                                      : (value - unknown->low) / (unknown->high - unknown->low);
}

static qd_status keep_row(void *context, double time, const double *values, qd_error *error) {
    qd_evaluator *self = context;
    if (!QD_PUSH(&self->times, time) ||
        !QD_RESERVE(&self->rows, self->rows.count + self->column_count))
        return qd_out_of_memory(error);
    memcpy(self->rows.items + self->rows.count, values, self->column_count * sizeof *values);
    self->rows.count += self->column_count;
    return QD_OK;
}

static qd_status run(qd_evaluator *self, qd_settings settings, const double *point) {
    const qd_fit_options *options = &self->problem->options;
    size_t count = settings.assignment_count;
    if (!QD_RESERVE(&self->assignments, count + options->unknown_count))
        return qd_out_of_memory(&self->failure);
    qd_assignment *all = self->assignments.items;
    memcpy(all, settings.assignments, count * sizeof *all);
    for (size_t i = 0; i < options->unknown_count; i++)
        all[count++] = (qd_assignment){options->unknowns[i].name,
                                       qd_unknown_value(&options->unknowns[i], point[i])};
    settings.assignments = all;
    settings.assignment_count = count;
    settings.accuracy = self->accuracy;
    settings.threads = self->threads;
    if (settings.keep_going && !settings.keep_going(settings.context, settings.start))
        return qd_fail(&self->failure, QD_INTERRUPTED, "interrupted");
    self->times.count = self->rows.count = 0;
    self->runs++;
    qd_error error = {0};
    qd_status status = qd_run(self->problem->system, &settings,
                              &(qd_recorder){self, .row = keep_row}, &self->summary, &error);
    return status == QD_OK ? QD_OK : qd_fail(&self->failure, status, "%s", error.message);
}

bool qd_run_experiment(qd_evaluator *evaluator, const qd_fit_experiment *experiment,
                       qd_settings settings, const double *point) {
    if (evaluator->is_fatal)
        return false;
    evaluator->column_count = experiment->column_count;
    qd_status status = run(evaluator, settings, point);
    evaluator->is_fatal = status != QD_OK && status != QD_REFUSED && status != QD_STOPPED;
    evaluator->failed_runs += status != QD_OK;
    return status == QD_OK;
}

static bool subtract(qd_evaluator *self, const qd_fit_experiment *experiment,
                     const qd_measured_series *series, double *residuals) {
    for (size_t i = series->first; i < series->first + series->count; i++) {
        const qd_measurement *measured = &self->problem->measurements.items[i];
        double time = experiment->settings.times[measured->row];
        bool is_reached = measured->row < self->times.count && self->summary.end_time >= time;
        double value = is_reached
                           ? self->rows.items[measured->row * self->column_count + series->column]
                           : NAN;
        residuals[i] = (value - measured->value) / measured->sigma;
        if (!(fabs(residuals[i]) < QD_FAILED_RESIDUAL)) {
            qd_fail(&self->failure, QD_STOPPED, "%s has no finite value at time %.12g%s",
                    series->name, time, is_reached ? "" : ", as the run ends before that");
            self->failed_runs++;
            return false;
        }
    }
    return true;
}

bool qd_residuals(qd_evaluator *evaluator, const double *point, double *residuals) {
    const qd_fit_problem *problem = evaluator->problem;
    for (size_t i = 0; i < problem->experiments.count; i++) {
        const qd_fit_experiment *experiment = &problem->experiments.items[i];
        if (!qd_run_experiment(evaluator, experiment, experiment->settings, point))
            return false;
        for (size_t k = 0; k < experiment->series_count; k++)
            if (!subtract(evaluator, experiment, &experiment->series[k], residuals))
                return false;
    }
    return true;
}

void qd_evaluator_free(qd_evaluator *evaluator) {
    free(evaluator->assignments.items);
    free(evaluator->times.items);
    free(evaluator->rows.items);
    gsl_multifit_nlinear_free(evaluator->solver);
}
