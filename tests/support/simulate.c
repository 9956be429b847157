#include "support/simulate.h"

#include <criterion/criterion.h>
#include <stdlib.h>

qd_system *read_model(const char *text) {
    qd_error error;
    qd_system *system = qd_modelica_read("test.mo", text, NULL, &error);
    cr_assert_not_null(system, "%s", error.message);
    return system;
}

qd_settings settings_for(const char *method, double rtol, double stop, const char *record) {
    qd_settings settings = qd_default_settings(NULL);
    settings.method = method;
    settings.rtol = rtol;
    settings.stop = stop;
    settings.interval = stop / 10;
    settings.record = record;
    return settings;
}

static qd_status keep_layout(void *self, const qd_layout *layout, qd_error *error) {
    (void)error;
    ((outcome *)self)->column_count = layout->column_count;
    return QD_OK;
}

static qd_status keep_row(void *self, double time, const double *values, qd_error *error) {
    (void)error;
    outcome *run = self;
    bool has_room = QD_PUSH(&run->times, time);
    for (size_t column = 0; column < run->column_count; column++)
        has_room &= QD_PUSH(&run->values, values[column]);
    return has_room ? QD_OK : QD_NO_MEMORY;
}

static qd_status keep_jump(void *self, const qd_jump *jump, qd_error *error) {
    (void)error;
    return QD_PUSH(&((outcome *)self)->jumps, *jump) ? QD_OK : QD_NO_MEMORY;
}

qd_recorder recorder_into(outcome *run) {
    return (qd_recorder){.self = run, .begin = keep_layout, .row = keep_row, .jump = keep_jump};
}

outcome simulate(const qd_system *system, qd_settings settings) {
    outcome run = {0};
    qd_recorder recorder = recorder_into(&run);
    run.status = qd_run(system, &settings, &recorder, &run.summary, &run.error);
    return run;
}

outcome simulate_fully(const qd_system *system, qd_settings settings) {
    outcome run = simulate(system, settings);
    cr_assert_eq(run.status, QD_OK, "%s: %s", settings.method, run.error.message);
    return run;
}

double value_at(const outcome *run, size_t row, size_t column) {
    cr_assert(row < run->times.count && column < run->column_count);
    return run->values.items[row * run->column_count + column];
}

double last_value(const outcome *run, size_t column) {
    return value_at(run, run->times.count - 1, column);
}

void forget(outcome *run) {
    free(run->times.items);
    free(run->values.items);
    free(run->jumps.items);
}
