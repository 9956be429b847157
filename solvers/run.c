/* A run from start to stop: cycles up to each row's time, then the row. */
#include "hybrid/probe.h"
#include "hybrid/selection.h"
#include "hybrid/settings.h"
#include "methods.h"

#include <stdio.h>
#include <time.h>

/* Derivative evaluations and cycles between two calls of keep_going, roughly. */
enum {
    WORK_BETWEEN_CALLS = 100000,
    MOST_CYCLES_BETWEEN_CALLS = 4096
};

typedef struct run {
    qd_settings settings;
    qd_recorder recorder;
    qd_summary summary;
    qd_layout layout;
    qd_grid grid;
    qd_arena arena;
    qd_coordinator coordinator;
    qd_plant plant;
    qd_probe *probe;
    double *row;
    double reached, last_row; /* since the start */
    uint64_t cycle_limit, work_done;
} run;

static double cpu_seconds(void) {
    struct timespec time = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static qd_status start_probe(run *self, const qd_system *system) {
    qd_tap *taps = QD_NEW(&self->arena, qd_tap, self->layout.column_count);
    self->row = QD_NEW(&self->arena, double, self->layout.column_count);
    if (self->arena.exhausted)
        return qd_out_of_memory(&self->coordinator.error);
    uint32_t column = 0;
    for (size_t i = 0; i < self->layout.selection_count; i++) {
        const qd_selection *selection = &self->layout.selections[i];
        const qd_binding *bindings = system->bindings[selection->variable - system->variables];
        for (uint32_t k = 0; k < selection->count; k++, column++)
            taps[column] =
                (qd_tap){bindings[qd_selected_element(selection, k)], column};
    }
    return qd_probe_start(&self->plant, taps, column, &self->recorder, &self->probe);
}

static qd_status set_up(run *self, const qd_system *system) {
    qd_error *error = &self->coordinator.error;
    const qd_method *method = NULL;
    QD_TRY(qd_settings_complete(&self->settings, error));
    QD_TRY(qd_method_find(self->settings.method, &method, error));
    self->grid = qd_grid_make(&self->settings);
    self->layout = (qd_layout){.model = system->name,
                               .hash = system->hash,
                               .settings = &self->settings,
                               .row_count = self->grid.row_count};
    QD_TRY(qd_select(system->variables, system->variable_count, self->settings.record, &self->arena,
                     &self->layout, error));
    QD_TRY(qd_method_start(method, &self->plant, system, &self->settings, &self->coordinator,
                           &self->summary));
    QD_TRY(start_probe(self, system));
    return self->recorder.begin ? self->recorder.begin(self->recorder.self, &self->layout, error)
                                : QD_OK;
}

static void count_work(run *self) {
    self->summary.steps = self->summary.evaluations = 0;
    for (const qd_integrator *it = self->plant.integrators; it; it = it->next) {
        self->summary.steps += it->steps;
        self->summary.evaluations += it->evaluations;
    }
}

/* A cycle may be one state's step or a million states', so their number follows their cost. */
static void ask_to_go_on(run *self) {
    count_work(self);
    uint64_t work = self->summary.evaluations + self->coordinator.cycles +
                    self->summary.rows * (self->layout.column_count + 1);
    if (work - self->work_done < WORK_BETWEEN_CALLS) {
        self->cycle_limit += self->cycle_limit < MOST_CYCLES_BETWEEN_CALLS;
        return;
    }
    self->cycle_limit -= self->cycle_limit / 2;
    self->work_done = work;
    const qd_settings *settings = &self->settings;
    if (settings->keep_going &&
        !settings->keep_going(settings->context, settings->start + self->reached))
        qd_coordinator_fail(&self->coordinator, QD_INTERRUPTED, "interrupted at t = %.12g",
                            settings->start + self->reached);
}

/* Runs the cycles up to and at `time`, and tells whether the run goes on. */
static bool advance(run *self, double time) {
    for (bool is_behind = true; is_behind && !self->coordinator.halted;) {
        is_behind = qd_coordinator_run(&self->coordinator, time, self->cycle_limit);
        self->reached = is_behind || self->coordinator.halted ? self->coordinator.now : time;
        ask_to_go_on(self);
    }
    return !self->coordinator.halted;
}

static void write_row(run *self, qd_row_time time) {
    self->last_row = time.since_start;
    if (!qd_probe_sample(self->probe, time.since_start, self->row))
        return;
    qd_error error;
    qd_status status = self->recorder.row ? self->recorder.row(self->recorder.self, time.absolute,
                                                               self->row, &error)
                                          : QD_OK;
    if (status == QD_OK)
        self->summary.rows++;
    else
        qd_coordinator_fail(&self->coordinator, status, "%s", error.message);
}

static void simulate(run *self) {
    for (uint64_t row = 0; row < self->grid.row_count; row++) {
        qd_row_time time = qd_grid_time(&self->grid, row);
        if (!advance(self, time.since_start))
            break;
        write_row(self, time);
    }
    bool reaches_stop = advance(self, self->grid.duration);
    qd_status status = self->coordinator.error.status;
    bool has_valid_state = status == QD_OK || status == QD_STOPPED || status == QD_INTERRUPTED;
    double end = reaches_stop ? self->settings.stop : self->settings.start + self->reached;
    if (!reaches_stop && has_valid_state && self->reached > self->last_row)
        write_row(self, (qd_row_time){self->reached, end});
    self->summary.end_time = end;
}

static void summarize(run *self) {
    qd_summary *summary = &self->summary;
    count_work(self);
    summary->events = self->plant.events;
    summary->complete = self->coordinator.error.status == QD_OK;
    (void)snprintf(summary->farewell, sizeof summary->farewell, "%s",
                   self->plant.farewell ? self->plant.farewell : "");
    (void)snprintf(summary->warning, sizeof summary->warning, "%s",
                   self->plant.warning ? self->plant.warning : "");
}

/* A failure to keep the results matters more than why the run ended. */
static void finish_recording(run *self) {
    qd_error error, *outcome = &self->coordinator.error;
    bool has_lost_data = outcome->status == QD_IO_FAILED || outcome->status == QD_NO_MEMORY;
    if (self->recorder.end &&
        self->recorder.end(self->recorder.self, &self->summary, &error) != QD_OK && !has_lost_data)
        *outcome = error;
}

qd_status qd_run(const qd_system *system, const qd_settings *settings, const qd_recorder *recorder,
                 qd_summary *summary, qd_error *error) {
    if (!system)
        return qd_fail(error, QD_REFUSED, "qd_run needs a system");
    run self = {.settings = settings ? *settings : qd_default_settings(system),
                .recorder = recorder ? *recorder : (qd_recorder){0},
                .last_row = -1,
                .cycle_limit = 1};
    double began = cpu_seconds();
    qd_status status = set_up(&self, system);
    self.summary.setup_seconds = cpu_seconds() - began;
    if (status == QD_OK) {
        simulate(&self);
        summarize(&self);
        self.summary.simulate_seconds = cpu_seconds() - began - self.summary.setup_seconds;
        finish_recording(&self);
        status = self.coordinator.error.status;
    }
    if (summary)
        *summary = self.summary;
    if (status != QD_OK)
        qd_fail(error, status, "%s", self.coordinator.error.message);
    qd_coordinator_free(&self.coordinator);
    qd_plant_free(&self.plant);
    qd_arena_free(&self.arena);
    return status;
}
