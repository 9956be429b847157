#include "compare/study.h"

#include "base/settings.h"
#include "base/workers.h"
#include "devs/model.h"
#include "system/selection.h"
#include "system/system.h"

#include <math.h>
#include <qdevs/hybrid.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_VALUES = 1 << 23, /* 64 MB a recording, of which a few are kept at once */
    FEWEST_ROWS = 20,      /* that still show a course */
    MOST_JUMPS = 1 << 21   /* about as much memory again */
};

typedef struct session {
    const qd_study *study;
    qd_recording *recording;
    double budget, began;
} session;

bool qd_suits_classic_solvers(const qd_system *system) {
    const qd_model *model = qd_system_model(system);
    return !model || qd_has_systems(model);
}

qd_status qd_study_init(qd_study *study, const qd_system *system, const qd_settings *settings,
                        qd_error *error) {
    *study =
        (qd_study){.system = system, .settings = *settings, .has_own_atol = settings->atol >= 0};
    qd_settings *own = &study->settings;
    QD_TRY(qd_settings_complete(own, error));
    QD_TRY(qd_select(system->variables, system->variable_count, own->record, &study->arena,
                     &study->layout, error));
    QD_TRY(qd_check_for_rows(&study->layout, error));
    if (study->layout.column_count == 0)
        return qd_fail(error, QD_REFUSED, "%s has no recorded variable to compare", system->name);
    double most_rows = fmax((double)MOST_VALUES / (double)study->layout.column_count, FEWEST_ROWS);
    own->interval *= ceil((double)qd_grid_make(own).row_count / most_rows);
    study->layout.row_count = qd_grid_make(own).row_count;
    return QD_OK;
}

bool qd_recording_allocate(qd_recording *recording, const qd_layout *layout) {
    size_t rows = layout->row_count + 1; /* an early end brings one of its own */
    recording->times = calloc(rows, sizeof(double));
    recording->values = calloc(rows, layout->column_count * sizeof(double));
    if (!recording->times || !recording->values)
        return false;
    /* Touched now, so that no run is charged for the pages. */
    for (size_t i = 0; i < rows * layout->column_count; i++)
        recording->values[i] = NAN;
    return true;
}

void qd_recording_free(qd_recording *recording) {
    free(recording->times);
    free(recording->values);
    free(recording->jumps.items);
    *recording = (qd_recording){0};
}

static qd_status start_clock(void *context, const qd_layout *layout, qd_error *error) {
    (void)layout, (void)error;
    ((session *)context)->began = qd_cpu_seconds(NULL);
    return QD_OK;
}

static qd_status keep_row(void *context, double time, const double *values, qd_error *error) {
    (void)error;
    const session *self = context;
    qd_recording *recording = self->recording;
    size_t columns = self->study->layout.column_count, row = recording->row_count++;
    recording->times[row] = time;
    memcpy(recording->values + row * columns, values, columns * sizeof *values);
    return QD_OK;
}

static qd_status keep_jump(void *context, const qd_jump *jump, qd_error *error) {
    qd_recording *recording = ((session *)context)->recording;
    if (recording->jumps.count >= MOST_JUMPS || QD_PUSH(&recording->jumps, *jump))
        return QD_OK;
    return qd_out_of_memory(error);
}

/* A run that is hopelessly slow need not use up its budget to show that. After a quarter of
 * it, one that would take thirty times as long is given up. */
static bool is_in_time(void *context, double time) {
    const session *self = context;
    const qd_settings *settings = &self->study->settings;
    if (settings->keep_going && !settings->keep_going(settings->context, time))
        return false;
    double used = (qd_cpu_seconds(NULL) - self->began) / self->budget;
    double done = (time - settings->start) / (settings->stop - settings->start);
    self->recording->ran_out_of_time = used > 1 || (used > 0.25 && used > 30 * done);
    return !self->recording->ran_out_of_time;
}

static int compare_jumps(const void *a, const void *b) {
    const qd_jump *left = a, *right = b;
    if (left->column != right->column)
        return left->column < right->column ? -1 : 1;
    return (left->time > right->time) - (left->time < right->time);
}

static void explain_timeout(const session *self) {
    const qd_settings *settings = &self->study->settings;
    qd_recording *recording = self->recording;
    double done =
        (recording->summary.end_time - settings->start) / (settings->stop - settings->start);
    qd_fail(&recording->outcome, QD_STOPPED, "out of time: %.2g %% of the run took %.2g s",
            fmin(100 * done, 99), recording->summary.simulate_seconds);
}

qd_status qd_study_run(const qd_study *study, qd_recording *recording, double budget,
                       qd_error *error) {
    if (!qd_recording_allocate(recording, &study->layout))
        return qd_out_of_memory(error);
    session self = {.study = study, .recording = recording, .budget = budget};
    qd_settings settings = study->settings;
    settings.method = recording->method;
    settings.rtol = recording->rtol;
    settings.atol = recording->atol;
    settings.accuracy = recording->accuracy > 0 ? recording->accuracy : -1;
    settings.keep_going = is_in_time;
    settings.context = &self;
    qd_recorder recorder = {
        .self = &self, .begin = start_clock, .row = keep_row, .jump = keep_jump};
    qd_status status =
        qd_run(study->system, &settings, &recorder, &recording->summary, &recording->outcome);
    if (recording->ran_out_of_time)
        explain_timeout(&self);
    else if (status != QD_OK && status != QD_REFUSED && status != QD_STOPPED)
        return qd_fail(error, status, "%s", recording->outcome.message);
    if (status == QD_OK && recording->jumps.count > 0)
        qsort(recording->jumps.items, recording->jumps.count, sizeof(qd_jump), compare_jumps);
    return QD_OK;
}
