/* A result in a few numbers: of a run over a window of time, and of a sweep over its seeds. */
#ifndef QDEVS_STATISTICS_H
#define QDEVS_STATISTICS_H

#include <qdevs/result.h>

enum {
    QD_MAX_HARMONICS = 1000
};

/* All zeros is the default: every variable over the whole run, without harmonics. */
typedef struct qd_window {
    const char *record; /* as in qd_settings */
    double start, stop; /* unless both are 0 */
    uint64_t run;       /* of a sweep */
    /* In cycles for each unit of time. If it is not 0, the window is cut to its last whole periods.
     */
    double fundamental;
    size_t harmonic_count; /* 0: ten */
} qd_window;

/* Harmonic k, from 1, is amplitude * cos(2 pi k fundamental * time + phase). */
typedef struct qd_harmonic {
    double amplitude, phase;
} qd_harmonic;

typedef struct qd_column_summary {
    const char *name, *unit;
    double mean, rms;
    double least, least_at, greatest, greatest_at;
    const qd_harmonic *harmonics;
    double distortion; /* the RMS of all but the mean and the fundamental, over the fundamental's */
    bool is_exact;     /* otherwise it was taken as linear between rows and jumps */
} qd_column_summary;

typedef struct qd_window_summary {
    double start, stop;
    const qd_column_summary *columns;
    size_t column_count, harmonic_count;
} qd_window_summary;

/* Integrates over the segments, in memory that does not grow with the run. `window` may be NULL.
 * Returns NULL on failure. The summary does not refer to the result. */
QD_API qd_window_summary *qd_summarize(const qd_result *result, const qd_window *window,
                                       qd_error *error);
QD_API void qd_window_summary_free(qd_window_summary *summary);

/* Of one column's last value, over the seeds that finished. What they are too few for is NaN. */
typedef struct qd_interval_estimate {
    const char *name;
    double mean, deviation;
    double low, high; /* Student's 95 % confidence interval of the mean */
} qd_interval_estimate;

/* The runs of a sweep that differ only in their seeds. It lasts until the visitor returns. */
typedef struct qd_replications {
    uint64_t first_run, run_count, finished;
    const qd_assignment *varied;
    size_t varied_count;
    const qd_interval_estimate *estimates;
    size_t estimate_count;
} qd_replications;

/* Returns whether to go on. */
typedef bool qd_replications_visitor(void *context, const qd_replications *replications);

/* Visits them in order, with an estimate for each of the first `most_columns` of `record`. */
QD_API qd_status qd_visit_replications(const qd_result *sweep, const char *record,
                                       size_t most_columns, qd_replications_visitor *visit,
                                       void *context, qd_error *error);

#endif
