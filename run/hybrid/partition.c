#include "hybrid/partition.h"

#include "devs/archive.h"
#include "devs/arrivals.h"
#include "devs/probes.h"
#include "devs/simulation.h"
#include "devs/trace.h"
#include "devs/whereabouts.h"
#include "hybrid/member.h"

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
    for (size_t i = 0; i < self->instruments.gauges.count; i++) {
        qd_gauge *gauge = &self->instruments.gauges.items[i];
        read_gauge(self, gauge, t);
        row[gauge->column] = gauge->value;
    }
    qd_end_visit(self->simulation, visit);
    for (uint32_t i = 0; i < self->instruments.stations.count; i++) {
        const qd_cluster *cluster = self->instruments.stations.items[i].cluster;
        if (!qd_gateway_sample(qd_gateway_of(self->simulation, cluster), t, row))
            return false;
    }
    return true;
}

static qd_status follow_row(qd_partition *base, qd_row_time time, qd_error *error) {
    const partition *self = (const partition *)base;
    return self->census ? qd_census_sample(self->census, time, error) : QD_OK;
}

/* Transitions count as steps. Events are those of the systems or, without any, the cycles. */
static void count(const qd_partition *base, qd_summary *summary) {
    const partition *self = (const partition *)base;
    qd_counts counts = qd_simulation_counts(self->simulation);
    summary->steps += counts.internal + counts.external;
    summary->evaluations += counts.internal + counts.external;
    if (self->simulation)
        qd_count_systems(self->simulation, summary);
    if (self->census)
        qd_census_count(self->census, summary);
    if (!qd_has_systems(qd_whole_of(self->model)))
        summary->events += counts.cycles;
    if (!summary->method[0])
        (void)snprintf(summary->method, sizeof summary->method, "%s", self->method->name);
}

/* The order that one agenda would give: by the cycles since this instant began, then by number. */
static uint64_t precedence_of(const partition *self, const qd_transition *transition) {
    return (uint64_t)qd_cycle_of_instant(self->partition.coordinator) << 32 |
           qd_number_in_whole(self->model, transition->atomic.number);
}

static void report_jumps(void *data, const qd_transition *transition) {
    partition *self = data;
    const qd_recorder *recorder = &self->partition.recorder;
    if (transition->atomic.number >= self->model->component_count)
        return;
    self->partition.reorder_buffer.precedence = precedence_of(self, transition);
    QD_EACH (index, &self->jumping, transition->atomic.number) {
        qd_gauge *gauge = &self->instruments.gauges.items[*index];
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
        for (uint32_t i = 0; i < self->instruments.gauges.count; i++) {
            if (self->instruments.gauges.items[i].probe &&
                !self->instruments.gauges.items[i].probe->continuous) {
                qd_rows_add(&self->jumping, self->instruments.gauges.items[i].number, i);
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
    for (size_t i = 0; i < self->instruments.stations.count; i++) {
        qd_station *at = &self->instruments.stations.items[i];
        if (qd_gateway_record(qd_gateway_of(self->simulation, at->cluster), &at->columns,
                              &self->partition.recorder) != QD_OK)
            return qd_simulation_status(self->simulation, error);
    }
    qd_visit visit = qd_begin_visit(self->simulation, self->simulation->coordinator.now);
    for (uint32_t i = 0; i < self->instruments.gauges.count; i++)
        read_gauge(self, &self->instruments.gauges.items[i], self->simulation->coordinator.now);
    qd_end_visit(self->simulation, visit);
    const qd_settings *settings = &self->timeline->settings;
    if (settings->trace && !self->has_been_traced)
        QD_TRY(qd_trace_as_it_runs(self->simulation, settings->trace_file, settings->trace, error));
    self->has_been_traced = true;
    if (self->partition.recorder.jump)
        QD_TRY(watch_jumps(self, error));
    if (self->census)
        QD_TRY(qd_census_start(self->census, self->simulation, &self->partition.recorder, error));
    self->simulation->is_inside = true;
    return QD_OK;
}

static void archive_partition(qd_partition *base, qd_archive *archive) {
    partition *self = (partition *)base;
    const qd_model *model = qd_whole_of(self->model);
    for (size_t i = 0; base == self->timeline->partitions[0] && i < model->parameters.count; i++)
        qd_archive_expect(archive, &model->parameters.items[i].value, sizeof(double),
                          "it is of a run with other parameters");
    qd_archive_simulation(archive, self->simulation);
    double duration = self->timeline->grid.duration;
    if (archive->is_restoring && !archive->has_failed && self->simulation->horizon < duration)
        qd_prolong_systems(self->simulation, duration, self->partition.reached, archive);
    qd_error error;
    if (archive->is_restoring && !archive->has_failed && start_recording(self, &error) != QD_OK)
        qd_archive_fail(archive, error.status, error.message);
    for (uint32_t i = 0; i < self->instruments.gauges.count; i++)
        QD_ARCHIVE(archive, self->instruments.gauges.items[i].value);
    if (self->census && !archive->has_failed)
        qd_census_archive(self->census, archive);
}

static qd_status start_simulation(partition *self, bool is_to_be_restored, qd_error *error) {
    self->simulation = qd_simulation_allocate(self->model, &self->timeline->settings, NULL, error);
    if (!self->simulation)
        return error->status;
    self->partition.coordinator = &self->simulation->coordinator;
    self->simulation->survey = self->timeline->terms.survey;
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

static void receive(qd_partition *base, const qd_bytes *messages) {
    qd_receive_messages(((partition *)base)->simulation, messages);
}

static void destroy(qd_partition *base) {
    partition *self = (partition *)base;
    qd_simulation_free(self->simulation);
    qd_census_free(self->census);
    qd_instruments_free(&self->instruments);
}

const qd_partition_type qd_devs_partition_type = {.start = start,
                                                  .destroy = destroy,
                                                  .sample = sample,
                                                  .follow_row = follow_row,
                                                  .count = count,
                                                  .archive = archive_partition,
                                                  .receive = receive};
