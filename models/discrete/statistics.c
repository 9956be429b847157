/* Moments, extremes and quantiles of observations, or of a level over time. */
#include "discrete/histogram.h"
#include "part.h"

#include <math.h>
#include <qdevs/discrete.h>
#include <stdlib.h>
#include <string.h>

enum {
    JOB,
    VALUE
};

typedef struct moments {
    double weight, mean;
    double squares; /* of the distances from the mean, weighted and added up */
    double min, max;
} moments;

typedef struct progress {
    moments closed; /* all but the present level */
    double level, since;
    uint64_t count;
} progress;

typedef struct collector {
    qd_statistics options;
    progress progress;
    qd_histogram histogram;
} collector;

/* West's update, which loses no digits to a large mean. */
static moments including(moments m, qd_bin sample) {
    if (sample.weight == 0)
        return m;
    m.min = m.weight > 0 ? fmin(m.min, sample.value) : sample.value;
    m.max = m.weight > 0 ? fmax(m.max, sample.value) : sample.value;
    double distance = sample.value - m.mean;
    m.weight += sample.weight;
    m.mean += distance * (sample.weight / m.weight);
    m.squares += sample.weight * distance * (sample.value - m.mean);
    return m;
}

static qd_bin present_level(const collector *self, double now) {
    double lasted = now - fmax(self->progress.since, self->options.warm_up);
    return (qd_bin){self->progress.level, self->options.over_time ? fmax(lasted, 0) : 0};
}

static moments moments_at(const collector *self, double now) {
    return including(self->progress.closed, present_level(self, now));
}

static void observe(collector *self, qd_context *context, double value) {
    double now = qd_now(context);
    bool counts = now >= self->options.warm_up;
    qd_bin sample = self->options.over_time ? present_level(self, now) : (qd_bin){value, counts};
    self->progress = (progress){including(self->progress.closed, sample), value, now,
                                self->progress.count + counts};
    if (!isfinite(value))
        qd_stop(context, QD_STOPPED, "it was sent %g", value);
    else if (sample.weight > 0 && !qd_histogram_add(&self->histogram, sample))
        qd_stop(context, QD_NO_MEMORY, "out of memory");
}

static void start(void *state, qd_context *context) {
    ((collector *)state)->progress.since = qd_now(context);
}

static void external(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    for (const qd_message *message = bag.messages; message < bag.messages + bag.count; message++)
        observe(state, context,
                message->port == JOB ? qd_now(context) - QD_VALUE(qd_job, *message).born
                                     : QD_VALUE(double, *message));
}

/* Of observations it is the estimate from a sample, with n - 1. */
static double deviation(const collector *self, double now) {
    moments m = moments_at(self, now);
    double freedom = self->options.over_time ? m.weight : m.weight - 1;
    return freedom > 0 ? sqrt(m.squares / freedom) : 0;
}

static double quantile(const collector *self, double now, int index) {
    moments m = moments_at(self, now);
    /* 0.07 * 100 is a little above 7, and must not ask for an eighth observation. */
    double weight = self->options.quantiles[index] * m.weight * (1 - 0x1p-50);
    double value = qd_histogram_reach(&self->histogram, present_level(self, now), weight);
    return fmax(m.min, fmin(value, m.max));
}

QD_READER(read_count, collector, self->progress.count)
QD_READER(read_mean, collector, moments_at(self, now).mean)
QD_READER(read_deviation, collector, deviation(self, now))
QD_READER(read_min, collector, moments_at(self, now).min)
QD_READER(read_max, collector, moments_at(self, now).max)
QD_READER(read_quantile0, collector, quantile(self, now, 0))
QD_READER(read_quantile1, collector, quantile(self, now, 1))
QD_READER(read_quantile2, collector, quantile(self, now, 2))
QD_READER(read_quantile3, collector, quantile(self, now, 3))

static void destroy(void *state) {
    free(((collector *)state)->histogram.bins.items);
}

static void archive_collector(void *state, qd_archive *archive) {
    collector *self = state;
    qd_archive_bytes(archive, &self->progress, sizeof self->progress);
    qd_histogram_archive(&self->histogram, archive);
}

qd_id qd_add_statistics(qd_model *model, qd_id parent, const char *name, qd_statistics statistics) {
    enum {
        FIRST_QUANTILE = 5
    };
    if (!(statistics.warm_up >= 0))
        return qd_refuse_part(model, name, "the warm-up must not be negative");
    if (statistics.quantiles[0] == 0)
        statistics = (qd_statistics){statistics.over_time, statistics.warm_up, {0.5, 0.95}};

    /* As continuous probes they are read for each row, and not at each observation. */
    qd_atomic_probe probes[] = {{"count", read_count, .type = QD_INTEGER, .continuous = true},
                                {"mean", read_mean, .continuous = true},
                                {"deviation", read_deviation, .continuous = true},
                                {"min", read_min, .continuous = true},
                                {"max", read_max, .continuous = true},
                                {NULL, read_quantile0, .continuous = true},
                                {NULL, read_quantile1, .continuous = true},
                                {NULL, read_quantile2, .continuous = true},
                                {NULL, read_quantile3, .continuous = true},
                                {0}};
    char labels[QD_MAX_QUANTILES][24];
    for (int i = 0; i < QD_MAX_QUANTILES && statistics.quantiles[i] != 0; i++) {
        double share = statistics.quantiles[i];
        if (!(share > 0 && share < 1))
            return qd_refuse_part(model, name, "the quantile %g is not between 0 and 1", share);
        (void)snprintf(labels[i], sizeof labels[i], "p%g", 100 * share);
        char *point = strpbrk(labels[i], ".,");
        if (point)
            *point = '_';
        probes[FIRST_QUANTILE + i].name = labels[i];
    }
    qd_atomic_type type = {.state_size = sizeof(collector),
                           .inputs = QD_PORTS(QD_PORT("in", qd_job), QD_PORT("in", double)),
                           .probes = probes,
                           .start = start,
                           .external = external,
                           .destroy = destroy,
                           .archive = archive_collector,
                           .self_contained = true};
    return qd_add_atomic(model, parent, name, &type, &(collector){.options = statistics});
}
