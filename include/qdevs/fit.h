/* Fitting parameters to measurements, by bounded least squares. docs/fitting.md has the method. */
#ifndef QDEVS_FIT_H
#define QDEVS_FIT_H

#include <qdevs/run.h>

enum {
    QD_MAX_UNKNOWNS = 100,
    QD_MAX_STARTS = 10000,
};

/* A parameter or a start value that is sought between two bounds. */
typedef struct qd_fit_unknown {
    const char *name;
    double low, high;
} qd_fit_unknown;

/* A table's rows may come in any order, and a NaN is no measurement. A column that names an input
 * drives it, unless there is a table of inputs. One that names a parameter sets it, and the rows
 * with the same such values make an experiment. */
typedef struct qd_fit_data {
    const char *name; /* for messages and plots; may be NULL */
    const qd_table *measurements;
    const double *sigmas;             /* a standard deviation for each of their values, or NULL */
    const qd_table *inputs;           /* in the place of the settings', or NULL */
    const qd_assignment *assignments; /* after the settings' */
    size_t assignment_count;
} qd_fit_data;

/* The standard deviation of a column's values: absolute + relative * |measured value|. */
typedef struct qd_fit_sigma {
    const char *name;
    double absolute, relative;
} qd_fit_sigma;

/* All but the unknowns and the data may be zeros. Only the ratios of sigmas matter. Either all
 * measurements have one or none has, and each column then counts by its largest magnitude. */
typedef struct qd_fit_options {
    const qd_fit_unknown *unknowns;
    size_t unknown_count;
    const qd_fit_data *data;
    size_t data_count;
    const qd_fit_sigma *sigmas;
    size_t sigma_count;
    size_t starts;   /* 0: six */
    bool keeps_stop; /* measurements after settings.stop are left out */
} qd_fit_options;

typedef struct qd_fitted {
    const char *name, *unit;
    double value;
    double error; /* standard; infinite if any value would do, NaN if no measurement is to spare */
    double rival; /* its value in another fit that is as good, or NaN if none was found */
    bool is_logarithmic, is_at_bound;
    bool is_determined; /* by the data */
} qd_fitted;

/* One variable in one experiment. */
typedef struct qd_fit_series {
    const char *name, *unit;
    const char *experiment; /* what tells it from the others; empty if it is the only one */
    size_t count;
    const double *times, *measured, *fitted, *sigmas;
    size_t curve_count; /* the best fit on the settings' grid */
    const double *curve_times, *curve;
} qd_fit_series;

typedef struct qd_fit_result {
    const qd_fitted *best; /* in the order of the unknowns */
    size_t unknown_count;
    const double *correlations; /* row after row; NaN for an unknown whose error is infinite */
    const qd_fit_series *series;
    size_t series_count, experiment_count, measurement_count, degrees_of_freedom;
    double chi_square; /* the sum of the squares of (measured - fitted) / sigma */
    double misfit;     /* as in a sweep: their root mean square, each over its column's largest */
    size_t starts, starts_at_best;
    uint64_t runs, failed_runs;
    bool has_converged;
    const char *time_unit; /* these two as in the settings */
    double first_date;
    const char *warning; /* of the runs at the best fit; empty if there is none */
} qd_fit_result;

/* Ignores the settings' record and times, and calls keep_going on any thread, one call at a time.
 * `settings` may be NULL. Returns NULL on failure. The result refers to none of the arguments, and
 * is the same at any number of threads. */
QD_API qd_fit_result *qd_fit(const qd_system *system, const qd_settings *settings,
                             const qd_fit_options *options, qd_error *error);
QD_API void qd_fit_free(qd_fit_result *result);

#endif
