/* Runs Modelica text and keeps all that it records. */
#ifndef QD_TESTS_SIMULATE_H
#define QD_TESTS_SIMULATE_H

#include "base/vector.h"

#include <qdevs/modelica.h>
#include <qdevs/run.h>

typedef struct outcome {
    qd_status status;
    qd_error error;
    qd_summary summary;
    size_t column_count;
    QD_VECTOR(double) times, values;
    QD_VECTOR(qd_jump) jumps;
} outcome;

/* Fails the test if the text is refused. */
qd_system *read_model(const char *text);

/* The defaults but for these, with ten intervals. */
qd_settings settings_for(const char *method, double rtol, double stop, const char *record);

qd_recorder recorder_into(outcome *run);
outcome simulate(const qd_system *system, qd_settings settings);

/* The same, failing the test if the run does not finish. */
outcome simulate_fully(const qd_system *system, qd_settings settings);

double value_at(const outcome *run, size_t row, size_t column);
double last_value(const outcome *run, size_t column);
void forget(outcome *run);

#endif
