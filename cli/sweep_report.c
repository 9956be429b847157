#include "intervals.h"
#include "picture.h"
#include "progress.h"
#include "report.h"
#include "sweep.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static json_t *best_json(const sweep *self) {
    double values[QD_MAX_VARIED];
    json_t *object = json_object(), *varied = json_object();
    put_count(object, "run", self->summary.best);
    put_number(object, "misfit", self->summary.misfit);
    put_count(object, "seed",
              self->cases.describe(self->cases.context, self->summary.best, values));
    for (size_t i = 0; i < self->cases.name_count; i++)
        put_number(varied, self->cases.names[i], values[i]);
    json_object_set_new(object, "values", varied);
    return object;
}

static void print_best(const sweep *self) {
    double values[QD_MAX_VARIED];
    uint64_t seed = self->cases.describe(self->cases.context, self->summary.best, values);
    printf("  best     run %" PRIu64 ", with a misfit of %.3g %%:", self->summary.best,
           100 * self->summary.misfit);
    for (size_t i = 0; i < self->cases.name_count; i++)
        printf(" --set %s=%.9g", self->cases.names[i], values[i]);
    if (self->given->seeds > 1)
        printf(" --seed %" PRIu64, seed);
    printf("\n");
}

static json_t *summary_json(const sweep *self) {
    const qd_ensemble_summary *summary = &self->summary;
    json_t *object = json_object(), *last = json_object();
    for (size_t i = 0; i < summary->statistic_count; i++) {
        const qd_statistic *found = &summary->statistics[i];
        json_t *item = json_object();
        put_number(item, "mean", found->mean);
        put_number(item, "deviation", found->deviation);
        put_number(item, "least", found->least);
        put_number(item, "greatest", found->greatest);
        json_object_set_new(last, found->name, item);
    }
    put_text(object, "model", job_name(&self->job));
    put_count(object, "cases", self->cases.count);
    put_count(object, "done", summary->done);
    put_count(object, "resumed", self->resumed);
    put_count(object, "failed", summary->failed);
    put_count(object, "warned", summary->warned);
    put_count(object, "threads", self->thread_count);
    put_count(object, "ranks", (uint64_t)self->ranks.count);
    put_text(object, "output", self->output.text);
    json_object_set_new(object, "last", last);
    if (!isnan(summary->misfit))
        json_object_set_new(object, "best", best_json(self));
    json_object_set_new(
        object, "seconds",
        json_pack("{sf sf}", "wall", wall_seconds() - self->started, "simulate", summary->seconds));
    return object;
}

static void print_summary(const sweep *self) {
    const qd_ensemble_summary *summary = &self->summary;
    bool has_ranks = self->ranks.count > 1;
    size_t workers = has_ranks ? (size_t)self->ranks.count : self->thread_count;
    printf("%s: %" PRIu64 " of %" PRIu64 " cases done, %" PRIu64 " of them failed\n",
           job_name(&self->job), summary->done, self->cases.count, summary->failed);
    printf("  time     %.3f s on %zu %s%s (CPU: %.3f s in the simulations)\n",
           wall_seconds() - self->started, workers, has_ranks ? "rank" : "thread",
           workers > 1 ? "s" : "", summary->seconds);
    printf("  result   %s\n", self->output.text);
    if (!isnan(summary->misfit))
        print_best(self);
}

static void print_statistics(const qd_ensemble_summary *summary) {
    if (summary->done > summary->failed && summary->statistic_count > 0)
        printf("  %-20s %12s %12s %12s %12s\n", "last value of", "mean", "deviation", "least",
               "greatest");
    for (size_t i = 0; i < summary->statistic_count && summary->done > summary->failed; i++) {
        const qd_statistic *found = &summary->statistics[i];
        printf("  %-20s %12.6g %12.6g %12.6g %12.6g\n", found->name, found->mean, found->deviation,
               found->least, found->greatest);
    }
}

/* Into `object`, unless that is NULL. */
static void report_seeds(const sweep *self, json_t *object) {
    const size_t most_lines = 60;
    qd_error error;
    qd_result *result = qd_result_open(self->output.text, &error);
    interval_request request = {NULL, QD_MAX_STATISTICS, most_lines, object};
    if (!result || report_intervals(result, request, &error) != QD_OK)
        complain("there are no confidence intervals: %s", error.message);
    qd_result_close(result);
}

int report_sweep(const sweep *self, qd_status status, const qd_error *error) {
    const qd_ensemble_summary *summary = &self->summary;
    if (!self->is_written)
        return conclude(status, error);
    json_t *object = self->given->json ? summary_json(self) : NULL;
    if (!object)
        print_summary(self);
    if (self->given->seeds > 1)
        report_seeds(self, object);
    else if (!object)
        print_statistics(summary);
    if (object)
        print_json(object);
    if (summary->warned > 0)
        complain("run %" PRIu64 " is the first of %" PRIu64 " with a warning: %s",
                 summary->first_warned, summary->warned, summary->first_warning);
    if (summary->failed > 0)
        complain("run %" PRIu64 " is the first of %" PRIu64 " that failed: %s",
                 summary->first_failed, summary->failed, summary->first_reason);
    int code = conclude(status, error);
    return draw_after(&self->job, self->output.text,
                      code == EXIT_SUCCESS && summary->failed > 0 ? EXIT_STOPPED : code);
}
