/* Which method to trust with a system, and which is fastest.
 *
 * Errors are measured on the recorded columns at the rows of the output grid. The largest error of
 * a column is relative to its largest true magnitude, the mean error to its mean true magnitude. */
#ifndef QDEVS_COMPARE_H
#define QDEVS_COMPARE_H

#include <qdevs/run.h>

/* One method at one tolerance. */
typedef struct qd_trial {
    const char *method;
    double rtol, atol;
    const char *failure; /* why it has no result, in which case its errors are NaN; else NULL */

    double error, mean_error; /* the largest of any column, and the mean over the columns */
    bool within_trust;        /* `error` is the reference's own: the true one may be smaller */
    size_t worst_column;
    const double *errors; /* by row: the largest of any column. NULL after a failure. */

    uint64_t events;
    double event_error; /* the largest shift in time of a recorded jump; NaN if none compares */
    uint64_t steps, evaluations;
    double seconds; /* of CPU time in the simulation */
} qd_trial;

/* What the trials are measured against. */
typedef struct qd_reference {
    const char *method, *check_method; /* both NULL for the caller's own data */
    double rtol, check_rtol;
    double trust, mean_trust; /* how far the two agree: no error is reported below these */
    uint64_t events;
    const char *note; /* all of that in a sentence or two, for a person */

    size_t row_count, column_count;
    const double *times;
    const double *values; /* row after row */
    const char *const *names, *const *units;
    const char *time_unit;
} qd_reference;

/* The quickest way found to an error of at most `accuracy`. */
typedef struct qd_advice {
    double accuracy;
    const qd_trial *trial;
} qd_advice;

typedef struct qd_comparison {
    qd_reference reference;
    const qd_trial *trials; /* method after method, each from loose to tight */
    size_t trial_count;
    const qd_advice *advice; /* from loose to tight, for the accuracies that were reached */
    size_t advice_count;
    bool advice_by_mean; /* it goes by the mean error, as recorded variables jump */
    bool is_interrupted; /* so it has only the trials up to there */
} qd_comparison;

/* All zeros is the default. */
typedef struct qd_compare_options {
    const char *const *methods; /* by default, the likely winners of each family */
    size_t method_count;
    const double *tolerances; /* values of rtol; by default a ladder from 1e-3 down */
    size_t tolerance_count;
    const qd_table *reference; /* the caller's own data, whose columns are named like variables */
    double budget;             /* CPU seconds for one trial; by default they follow the model */
    bool keeps_stop; /* a stop time equal to the default does not give way to the data's end */
} qd_compare_options;

/* Ignores the settings' method, rtol and threads. An atol that they give holds for every trial;
 * otherwise it follows rtol as usual. `options` may be NULL. Returns NULL on failure, which
 * an interruption is only until the first trial has ended. The result does not refer to any of the
 * arguments. */
QD_API qd_comparison *qd_compare(const qd_system *system, const qd_settings *settings,
                                 const qd_compare_options *options, qd_error *error);
QD_API void qd_comparison_free(qd_comparison *comparison);

/* The estimated global error of a recorded variable, in its worst element and row. */
typedef struct qd_estimate {
    const qd_variable *variable;
    uint32_t element;
    double time;
    double absolute, relative; /* the latter to that element's largest magnitude */
} qd_estimate;

typedef struct qd_verification {
    double rtol, atol;            /* of the tighter run */
    uint64_t events;              /* that it found */
    const qd_estimate *estimates; /* the worst relative error first */
    size_t estimate_count;
    double holds_until; /* the time after which the tighter run is itself in doubt, or infinity */
} qd_verification;

/* Estimates the errors of qd_run() with these settings from a tighter run, which is checked.
 * Returns NULL on failure. The result refers to the system's variables. */
QD_API qd_verification *qd_verify(const qd_system *system, const qd_settings *settings,
                                  qd_error *error);
QD_API void qd_verification_free(qd_verification *verification);

#endif
