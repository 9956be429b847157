/* The recorded run of a DEVS model: one island on a timeline. */
#include "catalog.h"
#include "devs/archive.h"
#include "gateway.h"
#include "hybrid/probe.h"
#include "hybrid/selection.h"
#include "hybrid/timeline.h"
#include "methods.h"

#include <qdevs/hybrid.h>

/* A column that an atomic's probe fills, or a constant one. */
typedef struct gauge {
    const qd_atomic_probe *probe;
    uint32_t number, column;
    double value; /* as last read; a removed atomic's column keeps it */
} gauge;

/* A system, and its columns. */
typedef struct station {
    qd_gateway *gateway;
    const qd_recorder *recorder;
    qd_probe *probe; /* NULL until the system has a plant */
    qd_tap *taps;
    uint32_t tap_count;
} station;

typedef struct run {
    qd_island island;
    qd_timeline timeline;
    qd_arena arena;
    const qd_model *model;
    const qd_method *method;
    const qd_catalog *catalog;
    const qd_variable *variables;
    qd_simulation *simulation;
    gauge *gauges;
    uint32_t gauge_count;
    qd_rows jumping; /* by atomic: its gauges that change only in transitions */
    station *stations;
    uint32_t *station_of; /* by group */
    uint32_t station_count;
} run;

static void read_gauge(const run *self, gauge *meter, double now) {
    const qd_atomic *atomic = &self->simulation->atomics[meter->number];
    if (meter->probe && atomic->kind != QD_NO_KIND)
        meter->value = meter->probe->read(atomic->state, now);
}

static bool sample(qd_island *island, double t, double *row) {
    run *self = (run *)island;
    for (gauge *meter = self->gauges; meter < self->gauges + self->gauge_count; meter++) {
        read_gauge(self, meter, t);
        row[meter->column] = meter->value;
    }
    for (uint32_t i = 0; i < self->station_count; i++)
        if (!self->stations[i].probe || !qd_probe_sample(self->stations[i].probe, t, row))
            return false;
    return true;
}

static void name_method(const run *self, qd_summary *summary) {
    const qd_model *model = self->model;
    if (self->method->qss.order > 0 || model->has_systems || !model->has_integrators) {
        (void)snprintf(summary->method, sizeof summary->method, "%s", self->method->name);
        return;
    }
    (void)snprintf(summary->method, sizeof summary->method, "legqss%d",
                   qd_auto_quantizer(self->timeline.settings.rtol).order);
    (void)snprintf(summary->reason, sizeof summary->reason, "integrator blocks always quantize");
}

/* Transitions count as steps. Events are those of the systems or, without any, the cycles. */
static void count(const qd_island *island, qd_summary *summary) {
    const run *self = (const run *)island;
    qd_counts counts = qd_simulation_counts(self->simulation);
    summary->steps += counts.internal + counts.external;
    summary->evaluations += counts.internal + counts.external;
    for (uint32_t i = 0; i < self->station_count; i++)
        if (qd_has_plant(self->stations[i].gateway))
            qd_plant_count(&self->stations[i].gateway->plant, summary);
    if (self->station_count == 0) {
        summary->events += counts.cycles;
        name_method(self, summary);
    }
}

static void report_jumps(void *data, const qd_transition *transition) {
    run *self = data;
    const qd_recorder *recorder = &self->island.recorder;
    if (transition->atomic.number >= self->model->component_count)
        return;
    QD_EACH (index, &self->jumping, transition->atomic.number) {
        gauge *meter = &self->gauges[*index];
        double before = meter->value;
        read_gauge(self, meter, transition->time);
        qd_jump jump = {self->timeline.settings.start + transition->time, meter->column, before,
                        meter->value};
        qd_error error;
        if (islessgreater(before, meter->value) &&
            recorder->jump(recorder->self, &jump, &error) != QD_OK)
            qd_coordinator_fail(self->island.coordinator, error.status, "%s", error.message);
    }
}

static void place_column(run *self, qd_provenance from, uint32_t element, uint32_t column) {
    const qd_model *model = self->model;
    const qd_component *component = from.group ? qd_component_of(model, from.group) : NULL;
    if (component) {
        station *at = &self->stations[self->station_of[from.group - model->groups.items]];
        if (at->taps)
            at->taps[at->tap_count] =
                (qd_tap){component->system->bindings[from.index][element], column};
        at->tap_count++;
        return;
    }
    gauge meter = {.column = column};
    if (from.group) {
        meter.probe = &model->kinds.items[from.group->kind].type.probes[from.index];
        meter.number = from.group->first + element;
    } else {
        meter.value = model->parameters.items[from.index].value;
    }
    if (self->gauges)
        self->gauges[self->gauge_count] = meter;
    self->gauge_count++;
}

/* Counts the gauges and taps or, once they have room, lists them. */
static void share_columns(run *self) {
    const qd_layout *layout = &self->timeline.layout;
    uint32_t column = 0;
    for (size_t i = 0; i < layout->selection_count; i++) {
        const qd_selection *selection = &layout->selections[i];
        qd_provenance from = self->catalog->provenances[selection->variable - self->variables];
        for (uint32_t k = 0; k < selection->count; k++)
            place_column(self, from, qd_selected_element(selection, k), column++);
    }
}

static bool find_stations(run *self) {
    const qd_model *model = self->model;
    self->station_of = QD_NEW(&self->arena, uint32_t, model->groups.count);
    self->stations = QD_NEW(&self->arena, station, model->groups.count);
    for (size_t i = 0; !self->arena.exhausted && i < model->groups.count; i++) {
        if (!qd_component_of(model, &model->groups.items[i]))
            continue;
        qd_gateway *gateway = self->simulation->atomics[model->groups.items[i].first].state;
        self->station_of[i] = self->station_count;
        self->stations[self->station_count++] =
            (station){.gateway = gateway, .recorder = &self->island.recorder};
    }
    return !self->arena.exhausted;
}

static bool lay_out_columns(run *self) {
    if (!find_stations(self))
        return false;
    share_columns(self);
    self->gauges = QD_NEW(&self->arena, gauge, self->gauge_count);
    self->gauge_count = 0;
    for (station *at = self->stations; at < self->stations + self->station_count; at++) {
        at->taps = QD_NEW(&self->arena, qd_tap, at->tap_count);
        at->tap_count = 0;
    }
    if (!self->arena.exhausted)
        share_columns(self);
    return !self->arena.exhausted;
}

static qd_status watch_jumps(run *self, qd_error *error) {
    bool has_any = false;
    for (qd_rows_begin(&self->jumping, self->model->component_count, &self->arena);
         qd_rows_pass(&self->jumping, &self->arena);) {
        for (uint32_t i = 0; i < self->gauge_count; i++) {
            if (self->gauges[i].probe && !self->gauges[i].probe->continuous) {
                qd_rows_add(&self->jumping, self->gauges[i].number, i);
                has_any = true;
            }
        }
    }
    if (self->arena.exhausted)
        return qd_out_of_memory(error);
    qd_observer observer = {self, .transition = report_jumps};
    return has_any ? qd_observe(self->simulation, &observer, error) : QD_OK;
}

static qd_status start_probe(void *listener) {
    station *at = listener;
    qd_probe *probe = NULL;
    QD_TRY(qd_probe_start(&at->gateway->plant, at->taps, at->tap_count, at->recorder, &probe));
    at->probe = probe;
    return QD_OK;
}

static qd_status start_recording(run *self, qd_error *error) {
    for (station *at = self->stations; at < self->stations + self->station_count; at++) {
        at->gateway->announce = start_probe;
        at->gateway->listener = at;
        if (qd_has_plant(at->gateway) && start_probe(at) != QD_OK)
            return qd_simulation_status(self->simulation, error);
    }
    for (uint32_t i = 0; i < self->gauge_count; i++)
        read_gauge(self, &self->gauges[i], self->simulation->coordinator.now);
    if (self->island.recorder.jump)
        QD_TRY(watch_jumps(self, error));
    self->simulation->is_inside = true;
    return QD_OK;
}

/* Systems inside a wrapped model are out of reach, and show only in the horizon. */
static void prolong(run *self, qd_archive *archive) {
    double duration = self->timeline.grid.duration;
    bool ends_earlier = self->simulation->horizon < duration;
    for (station *at = self->stations; at < self->stations + self->station_count; at++) {
        if (!qd_has_plant(at->gateway))
            continue;
        ends_earlier |= at->gateway->plant.duration < duration;
        qd_plant_prolong(&at->gateway->plant, duration, self->island.reached, archive);
    }
    if (ends_earlier && self->model->depth_of_wrapping > 0)
        qd_archive_fail(archive, QD_REFUSED,
                        "a model with both systems and qd_add_model() must keep its stop time");
}

static void archive_run(qd_island *island, qd_archive *archive) {
    run *self = (run *)island;
    const qd_model *model = self->model;
    for (size_t i = 0; i < model->parameters.count; i++)
        qd_archive_expect(archive, &model->parameters.items[i].value, sizeof(double),
                          "it is of a run with other parameters");
    qd_archive_simulation(archive, self->simulation);
    if (archive->is_restoring && !archive->has_failed)
        prolong(self, archive);
    qd_error error;
    if (archive->is_restoring && !archive->has_failed && start_recording(self, &error) != QD_OK)
        qd_archive_fail(archive, error.status, error.message);
    for (uint32_t i = 0; i < self->gauge_count; i++)
        QD_ARCHIVE(archive, self->gauges[i].value);
}

static qd_status set_up(run *self) {
    static const qd_island_type type = {.sample = sample, .count = count, .archive = archive_run};
    qd_timeline *timeline = &self->timeline;
    qd_error *error = &timeline->error;
    QD_TRY(qd_method_find(timeline->settings.method, &self->method, error));
    self->simulation = timeline->settings.resume
                           ? qd_simulation_allocate(self->model, &timeline->settings, NULL, error)
                           : qd_simulation_create(self->model, &timeline->settings, error);
    if (!self->simulation)
        return error->status;
    qd_island **islands = QD_NEW(&self->arena, qd_island *, 1);
    if (!islands || !lay_out_columns(self))
        return qd_out_of_memory(error);
    self->island = (qd_island){.type = &type, .coordinator = &self->simulation->coordinator};
    islands[0] = &self->island;
    qd_timeline_adopt(timeline, islands, 1);
    return timeline->settings.resume ? QD_OK : start_recording(self, error);
}

qd_status qd_run_catalog(const qd_model *model, const qd_catalog *catalog,
                         const qd_variable *variables, const qd_settings *settings,
                         const qd_recorder *recorder, qd_summary *summary, qd_error *error) {
    run self = {.model = model, .catalog = catalog, .variables = variables};
    qd_layout layout = {.model = model->groups.items[0].name, .hash = catalog->hash};
    qd_status status =
        qd_timeline_init(&self.timeline, settings, recorder, layout, variables, catalog->count);
    if (status == QD_OK)
        status = set_up(&self);
    if (status == QD_OK)
        status = qd_timeline_run(&self.timeline);
    qd_timeline_close(&self.timeline, status, summary, error);
    qd_simulation_free(self.simulation);
    qd_arena_free(&self.arena);
    return status;
}

qd_status qd_run_model(const qd_model *model, const qd_settings *settings,
                       const qd_recorder *recorder, qd_summary *summary, qd_error *error) {
    qd_arena arena = {0};
    qd_catalog catalog = {0};
    qd_status status = qd_catalog_make(&catalog, model, &arena, error);
    if (status == QD_OK)
        status = qd_run_catalog(model, &catalog, catalog.variables,
                                settings ? settings : &model->settings, recorder, summary, error);
    qd_arena_free(&arena);
    return status;
}
