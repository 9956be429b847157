/* What is to be fitted: the experiments, and their measurements in one list. */
#ifndef QD_RUN_FIT_PROBLEM_H
#define QD_RUN_FIT_PROBLEM_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <qdevs/fit.h>

/* One column of one experiment. Its measurements are neighbours in the list. */
typedef struct qd_measured_series {
    const char *name;
    const qd_variable *variable;
    uint32_t element;
    size_t column; /* in the rows of a run */
    size_t first, count;
} qd_measured_series;

typedef struct qd_fit_experiment {
    const char *label;
    qd_settings settings; /* with a row at each time of measurement, and without the unknowns */
    size_t column_count;
    qd_measured_series *series;
    size_t series_count;
} qd_fit_experiment;

typedef struct qd_measurement {
    size_t row; /* of its experiment's run */
    double value, sigma;
    double largest; /* magnitude of its variable, in any experiment */
} qd_measurement;

typedef struct qd_fit_problem {
    const qd_system *system;
    qd_fit_options options;
    qd_arena arena;
    QD_VECTOR(qd_fit_experiment) experiments;
    QD_VECTOR(qd_measurement) measurements;
    /* The norm of the residuals if each were as large as the range of its series. The errors of
     * runs are shares of that. */
    double scale;
} qd_fit_problem;

/* The problem is to be freed after a failure too. */
qd_status qd_fit_problem_init(qd_fit_problem *problem, const qd_system *system,
                              const qd_settings *settings, const qd_fit_options *options,
                              qd_error *error);
void qd_fit_problem_free(qd_fit_problem *problem);

#endif
