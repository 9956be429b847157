#include "hybrid/partition.h"

#include "devs/archive.h"
#include "devs/probes.h"
#include "devs/simulation.h"
#include "devs/trace.h"
#include "devs/whereabouts.h"
#include "hybrid/member.h"
#include "instance/lifecycle.h"

#include <stdlib.h>

typedef qd_devs_partition partition;

static void read_gauge(const partition *self, qd_gauge *gauge, double now) {
    qd_enter(&self->simulation->context, gauge->number);
    const qd_atomic *atomic = self->simulation->context.atomic;
    if (gauge->probe && atomic->kind != QD_NO_KIND)
        gauge->value = qd_probe_read(gauge->probe, atomic->state, now);
}

static bool sample(qd_partition *base, double t, double *row) {
    partition *self = (partition *)base;
    qd_visit visit = qd_begin_visit(self->simulation, t);
    for (size_t i = 0; i < self->gauges.count; i++) {
        qd_gauge *gauge = &self->gauges.items[i];
        read_gauge(self, gauge, t);
        row[gauge->column] = gauge->value;
    }
    qd_end_visit(self->simulation, visit);
    for (uint32_t i = 0; i < self->stations.count; i++)
        if (!self->stations.items[i].gateway->probe ||
            !qd_probe_sample(self->stations.items[i].gateway->probe, t, row))
            return false;
    return true;
}

/* Transitions count as steps. Events are those of the systems or, without any, the cycles. */
static void count(const qd_partition *base, qd_summary *summary) {
    const partition *self = (const partition *)base;
    qd_counts counts = qd_simulation_counts(self->simulation);
    summary->steps += counts.internal + counts.external;
    summary->evaluations += counts.internal + counts.external;
    for (uint32_t i = 0; self->simulation && i < self->stations.count; i++)
        qd_gateway_count(self->stations.items[i].gateway, summary);
    if (!qd_has_systems(qd_whole_of(self->model)))
        summary->events += counts.cycles;
    if (!summary->method[0])
        (void)snprintf(summary->method, sizeof summary->method, "%s", self->method->name);
}

/* The order that one agenda would give: by the cycles since this instant began, then by number. */
static uint64_t precedence_of(partition *self, const qd_transition *transition) {
    uint64_t cycle = self->partition.coordinator->cycles;
    if (transition->time != self->instant || self->first_cycle == 0) {
        self->instant = transition->time;
        self->first_cycle = cycle;
    }
    return (cycle - self->first_cycle) << 32 |
           qd_number_in_whole(self->model, transition->atomic.number);
}

static void report_jumps(void *data, const qd_transition *transition) {
    partition *self = data;
    const qd_recorder *recorder = &self->partition.recorder;
    if (transition->atomic.number >= self->model->component_count)
        return;
    self->partition.reorder_buffer.precedence = precedence_of(self, transition);
    QD_EACH (index, &self->jumping, transition->atomic.number) {
        qd_gauge *gauge = &self->gauges.items[*index];
        double before = gauge->value;
        read_gauge(self, gauge, transition->time);
        qd_jump jump = {self->timeline->settings.start + transition->time, gauge->column, before,
                        gauge->value};
        qd_error error;
        if (islessgreater(before, gauge->value) &&
            recorder->jump(recorder->self, &jump, &error) != QD_OK)
            qd_coordinator_fail(self->partition.coordinator, error.status, "%s", error.message);
    }
}

static qd_status watch_jumps(partition *self, qd_error *error) {
    qd_arena *arena = &self->simulation->arena;
    bool has_any = false;
    for (qd_rows_begin(&self->jumping, self->model->component_count, arena);
         qd_rows_pass(&self->jumping, arena);) {
        for (uint32_t i = 0; i < self->gauges.count; i++) {
            if (self->gauges.items[i].probe && !self->gauges.items[i].probe->continuous) {
                qd_rows_add(&self->jumping, self->gauges.items[i].number, i);
                has_any = true;
            }
        }
    }
    if (arena->exhausted)
        return qd_out_of_memory(error);
    qd_observer observer = {self, .transition = report_jumps};
    return has_any ? qd_observe(self->simulation, &observer, error) : QD_OK;
}

static qd_status start_recording(partition *self, qd_error *error) {
    for (size_t i = 0; i < self->stations.count; i++) {
        qd_station *at = &self->stations.items[i];
        if (qd_gateway_record(at->gateway, &at->columns, &self->partition.recorder) != QD_OK)
            return qd_simulation_status(self->simulation, error);
    }
    qd_visit visit = qd_begin_visit(self->simulation, self->simulation->coordinator.now);
    for (uint32_t i = 0; i < self->gauges.count; i++)
        read_gauge(self, &self->gauges.items[i], self->simulation->coordinator.now);
    qd_end_visit(self->simulation, visit);
    const qd_settings *settings = &self->timeline->settings;
    if (settings->trace && !self->has_been_traced)
        QD_TRY(qd_trace_as_it_runs(self->simulation, settings->trace_file, settings->trace, error));
    self->has_been_traced = true;
    if (self->partition.recorder.jump)
        QD_TRY(watch_jumps(self, error));
    self->simulation->is_inside = true;
    return QD_OK;
}

/* Systems inside a wrapped model are out of reach, and show only in the horizon. */
static void prolong(partition *self, qd_archive *archive) {
    double duration = self->timeline->grid.duration;
    if (self->simulation->horizon >= duration)
        return;
    if (qd_whole_of(self->model)->depth_of_wrapping > 0)
        qd_archive_fail(archive, QD_REFUSED,
                        "a model with both systems and qd_add_model() must keep its stop time");
    self->simulation->horizon = duration;
    for (size_t i = 0; i < self->stations.count; i++) {
        qd_gateway *gateway = self->stations.items[i].gateway;
        if (gateway->has_instance)
            qd_instance_prolong(&gateway->instance, duration, self->partition.reached, archive);
    }
}

static void archive_partition(qd_partition *base, qd_archive *archive) {
    partition *self = (partition *)base;
    const qd_model *model = qd_whole_of(self->model);
    for (size_t i = 0; base == self->timeline->partitions[0] && i < model->parameters.count; i++)
        qd_archive_expect(archive, &model->parameters.items[i].value, sizeof(double),
                          "it is of a run with other parameters");
    qd_archive_simulation(archive, self->simulation);
    if (archive->is_restoring && !archive->has_failed)
        prolong(self, archive);
    qd_error error;
    if (archive->is_restoring && !archive->has_failed && start_recording(self, &error) != QD_OK)
        qd_archive_fail(archive, error.status, error.message);
    for (uint32_t i = 0; i < self->gauges.count; i++)
        QD_ARCHIVE(archive, self->gauges.items[i].value);
    QD_ARCHIVE_SAVED(archive, self);
}

static qd_status start_simulation(partition *self, bool is_to_be_restored, qd_error *error) {
    self->simulation = qd_simulation_allocate(self->model, &self->timeline->settings, NULL, error);
    if (!self->simulation)
        return error->status;
    self->partition.coordinator = &self->simulation->coordinator;
    self->simulation->survey = self->timeline->terms.survey;
    for (uint32_t i = 0; i < self->stations.count; i++) {
        qd_station *at = &self->stations.items[i];
        at->gateway = qd_gateway_of(self->simulation, at->cluster);
    }
    if (!is_to_be_restored)
        qd_start_all(self->simulation);
    QD_TRY(qd_simulation_status(self->simulation, error));
    self->simulation->retains &= !self->simulation->is_plain; /* nobody changes it by hand */
    return is_to_be_restored ? QD_OK : start_recording(self, error);
}

static void start(qd_partition *base, bool is_to_be_restored) {
    partition *self = (partition *)base;
    qd_simulation_free(self->simulation);
    base->coordinator = &self->unstarted;
    qd_error error;
    if (start_simulation(self, is_to_be_restored, &error) != QD_OK)
        qd_coordinator_fail(base->coordinator, error.status, "%s", error.message);
}

static void destroy(qd_partition *base) {
    partition *self = (partition *)base;
    qd_simulation_free(self->simulation);
    for (size_t i = 0; i < self->stations.count; i++)
        free(self->stations.items[i].columns.items);
    free(self->stations.items);
    free(self->gauges.items);
}

const qd_partition_type qd_devs_partition_type = {.start = start,
                                                  .destroy = destroy,
                                                  .sample = sample,
                                                  .count = count,
                                                  .archive = archive_partition};
