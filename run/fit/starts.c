#include "fit/starts.h"

#include "base/workers.h"

#include <math.h>
#include <qdevs/instance.h>
#include <stdlib.h>

enum {
    /* A descent takes some fifty runs, so choosing its start among this many costs little. */
    SAMPLES_A_START = 12
};

typedef struct sample {
    size_t number;
    double cost;
} sample;

typedef struct search {
    const qd_fit_problem *problem;
    qd_evaluator *evaluators; /* by worker */
    double *residuals;        /* likewise */
    sample *samples;
    qd_fit_point *ends;
} search;

/* Roberts's sequence (2018): coordinate k of point n is the fraction of 1/2 + n / g^k, where
 * g^(size + 1) = g + 1. Any number of its points cover the cube evenly. */
static void place_sample(size_t number, size_t size, double *at) {
    double root = 2, step = 1;
    for (int i = 0; i < 40; i++)
        root = pow(1 + root, 1 / ((double)size + 1));
    for (size_t k = 0; k < size; k++) {
        step /= root;
        at[k] = fmod(0.5 + (double)number * step, 1);
    }
}

/* An unknown that the model gives no value within its bounds starts in the middle. */
static void place_first(const qd_fit_problem *problem, double *at) {
    qd_system_instance *instance =
        qd_instantiate(problem->system, &problem->experiments.items->settings, NULL);
    for (size_t i = 0; i < problem->options.unknown_count; i++) {
        const qd_fit_unknown *unknown = &problem->options.unknowns[i];
        qd_handle handle;
        double value = NAN;
        if (instance && qd_find_variable(problem->system, unknown->name, &handle, NULL) == QD_OK) {
            handle.count = 1;
            qd_get_values(instance, handle, &value, NULL);
        }
        bool is_within = value >= unknown->low && value <= unknown->high;
        at[i] = is_within ? qd_unknown_coordinate(unknown, value) : 0.5;
    }
    qd_system_instance_free(instance);
}

static void try_sample(void *context, size_t number, unsigned worker) {
    const search *self = context;
    double at[QD_MAX_UNKNOWNS];
    place_sample(number, self->problem->options.unknown_count, at);
    double *residuals = self->residuals + worker * self->problem->measurements.count;
    self->samples[number] = (sample){number, qd_fit_cost(&self->evaluators[worker], at, residuals)};
}

static int cheapest_first(const void *left, const void *right) {
    const sample *a = left, *b = right;
    if (a->cost != b->cost)
        return a->cost < b->cost ? -1 : 1;
    return a->number < b->number ? -1 : 1;
}

static void descend(void *context, size_t start, unsigned worker) {
    const search *self = context;
    qd_fit_point *point = &self->ends[start];
    if (start > 0)
        place_sample(self->samples[start - 1].number, self->problem->options.unknown_count,
                     point->at);
    qd_descend(&self->evaluators[worker], point);
}

static void explore(search *self, unsigned threads, size_t count) {
    size_t sample_count = SAMPLES_A_START * (count - 1);
    place_first(self->problem, self->ends->at);
    qd_workers *workers = qd_workers_start(threads);
    qd_workers_run(workers, sample_count, try_sample, self);
    qsort(self->samples, sample_count, sizeof *self->samples, cheapest_first);
    qd_workers_run(workers, count, descend, self);
    qd_workers_stop(workers);
}

static void collect(qd_evaluator *total, qd_evaluator *part) {
    total->runs += part->runs;
    total->failed_runs += part->failed_runs;
    if (part->is_fatal) {
        total->is_fatal = true;
        total->failure = part->failure;
    }
    qd_evaluator_free(part);
}

/* The message is that of the first start, whichever thread has failed last. */
static qd_status explain_failure(qd_evaluator *total, const search *self, qd_error *error) {
    qd_residuals(total, self->ends->at, self->residuals);
    const qd_error *failure = &total->failure;
    if (failure->status != QD_STOPPED)
        return qd_fail(error, failure->status, "%s", failure->message);
    return qd_fail(error, QD_STOPPED, "the model runs from none of the starts; from the first: %s",
                   failure->message);
}

qd_status qd_descend_from_starts(qd_evaluator *total, qd_fit_point *ends, size_t count,
                                 qd_error *error) {
    const qd_fit_problem *problem = total->problem;
    unsigned threads = total->threads < count ? total->threads : (unsigned)count;
    qd_arena arena = {0};
    search self = {problem, QD_NEW(&arena, qd_evaluator, threads),
                   QD_NEW(&arena, double, threads * problem->measurements.count),
                   QD_NEW(&arena, sample, SAMPLES_A_START * count), ends};
    bool has_room = !arena.exhausted;
    for (unsigned i = 0; i < threads && has_room; i++) {
        self.evaluators[i] = (qd_evaluator){problem, total->accuracy, .threads = 1};
        has_room = qd_prepare_descents(&self.evaluators[i]);
    }
    if (has_room)
        explore(&self, threads, count);
    for (unsigned i = 0; i < threads && self.evaluators; i++)
        collect(total, &self.evaluators[i]);
    qd_status status = has_room ? QD_OK : qd_out_of_memory(error);
    if (has_room) {
        bool has_any = false;
        for (size_t i = 0; i < count; i++)
            has_any |= isfinite(ends[i].cost);
        if (total->is_fatal || !has_any)
            status = explain_failure(total, &self, error);
    }
    qd_arena_free(&arena);
    return status;
}
