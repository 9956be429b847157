/* Runs the experiments at a point of the unit cube, whose edges are the spans of the unknowns. */
#ifndef QD_RUN_FIT_RESIDUALS_H
#define QD_RUN_FIT_RESIDUALS_H

#include "fit/problem.h"

#include <gsl/gsl_multifit_nlinear.h>

/* Worse than any residual that counts, while sums of the squares of such stay finite. */
#define QD_FAILED_RESIDUAL 1e60

/* A span of a decade or more is one of magnitudes. */
static inline bool qd_is_logarithmic(const qd_fit_unknown *unknown) {
    return unknown->low > 0 && unknown->high >= 10 * unknown->low;
}

/* From a coordinate of the cube to the unknown's value, its derivative, and the way back. */
double qd_unknown_value(const qd_fit_unknown *unknown, double coordinate);
double qd_unknown_slope(const qd_fit_unknown *unknown, double coordinate);
double qd_unknown_coordinate(const qd_fit_unknown *unknown, double value);

/* What one thread needs for that. All but the first three members start as zeros. */
typedef struct qd_evaluator {
    const qd_fit_problem *problem;
    double accuracy; /* as in qd_settings */
    unsigned threads;

    uint64_t runs, failed_runs;
    qd_summary summary;
    qd_error failure; /* the last */
    bool is_fatal;    /* no other point would fare better, as after an interruption */

    QD_VECTOR(qd_assignment) assignments;
    QD_VECTOR(double) times, rows; /* of the last run */
    size_t column_count;
    gsl_multifit_nlinear_workspace *solver; /* see qd_prepare_descents() */
} qd_evaluator;

/* Runs one experiment with these settings in the place of its own. False if the run fails. */
bool qd_run_experiment(qd_evaluator *evaluator, const qd_fit_experiment *experiment,
                       qd_settings settings, const double *point);

/* Writes (simulated - measured) / sigma for each measurement. False if a run fails. */
bool qd_residuals(qd_evaluator *evaluator, const double *point, double *residuals);

void qd_evaluator_free(qd_evaluator *evaluator);

#endif
