/* Reading HDF5 result files: whole, killed, or still being written. */
#ifndef QDEVS_RESULT_H
#define QDEVS_RESULT_H

#include <qdevs/run.h>

typedef struct qd_result qd_result;

/* Valid until the result is closed. */
typedef struct qd_contents {
    const char *path;
    qd_layout layout; /* the variables that the file holds, and the run's settings */
    qd_summary summary;
    bool exact;         /* it holds the states' polynomial segments */
    bool is_sweep;      /* it has many runs, and no event log */
    uint64_t run_count; /* 1 unless it is a sweep's */
    bool omits_jumps;   /* its event log was turned off */
} qd_contents;

/* Returns NULL on failure, such as for a damaged file or one of a newer format. */
QD_API qd_result *qd_result_open(const char *path, qd_error *error);
QD_API const qd_contents *qd_result_contents(const qd_result *result);
QD_API void qd_result_close(qd_result *result);

/* Reads "time", a variable or an element such as "A[1,2]", row after row. `values` has room for
 * layout.row_count times the number of elements. Of a sweep it reads run 0. */
QD_API qd_status qd_result_read(const qd_result *result, const char *name, double *values,
                                qd_error *error);

/* As qd_table_read_measurements(), by the names and the units of a result. */
QD_API qd_table *qd_result_read_measurements(const qd_result *result, const char *path,
                                             qd_error *error);

/* All zeros is the default: everything, as it is stored. */
typedef struct qd_replay {
    const char *record; /* as in qd_settings */
    double start, stop; /* the times wanted, unless both are 0 */
    uint64_t run;       /* of a sweep */

    /* Between rows, if not 0. A state with segments and a discrete variable are as the run had
     * them. Anything else is linear between its stored rows and jumps. */
    double interval;

    /* Set by the replay: a variable that had to be taken as linear, or NULL. */
    const qd_variable *interpolated;
} qd_replay;

/* Passes rows, jumps, segments and samples to `recorder` in order of time, as the run did, in
 * memory that does not grow with its length. With a qd_writer's recorder this is an export. After a
 * failure end() is not called, so that it replaces nothing. `replay` may be NULL. */
QD_API qd_status qd_result_replay(const qd_result *result, qd_replay *replay,
                                  const qd_recorder *recorder, qd_error *error);

/* Writes a sweep as CSV: for each run, what was varied, how it ended, and the last values of the
 * variables in `record`. */
QD_API qd_status qd_result_export_runs(const qd_result *result, const char *record,
                                       const char *path, qd_error *error);

#endif
