/* Streaming a run to a result file. docs/results.md specifies the formats. */
#ifndef QDEVS_WRITER_H
#define QDEVS_WRITER_H

#include <qdevs/compare.h>

typedef struct qd_writer qd_writer;

/* All zeros is the default. What it points to must outlive the writer. */
typedef struct qd_writer_options {
    bool exact;                       /* also store the states' polynomial segments; HDF5 only */
    const char *history;              /* how the run was made, such as its command line */
    const qd_assignment *assignments; /* those made when the model was loaded, for the record */
    size_t assignment_count;
    const char *checkpoint; /* a file for the run's checkpoints, each in the place of the last */
    const char *const *modifiers; /* as in qd_modelica_options, for the record */
    size_t modifier_count;
    bool omits_jumps; /* leave the event log of an HDF5 file empty, and mark it so */
} qd_writer_options;

/* A writer for one run, of HDF5, CSV or MAT as `path` ends in ".h5", ".csv" or ".mat". The run goes
 * to PATH.partial, which takes the place of PATH when the run ends, unless a write has failed or
 * the run has stopped before its first row. Returns NULL on failure. `options` may be NULL. */
QD_API qd_writer *qd_writer_new(const char *path, const qd_writer_options *options,
                                qd_error *error);

/* To be passed to qd_run(). */
QD_API const qd_recorder *qd_writer_recorder(const qd_writer *writer);

/* Rows reach the file when a later one finds them a second old. Calling this from keep_going()
 * does the same where rows are rare. A failure is reported with the next row, or at the end. */
QD_API void qd_writer_tick(qd_writer *writer);

/* Whether the run has ended and its file is in place. */
QD_API bool qd_writer_done(const qd_writer *writer);

/* Whether a resumed run has found its earlier rows, in PATH.partial or PATH, and adds to them. It
 * is refused if those hold something else; if neither exists, the file has only the later rows. */
QD_API bool qd_writer_continues(const qd_writer *writer);

/* If it adds to a CSV file, passes that file's rows so far to `recorder->row`. To be called from
 * the run's begin(), after the writer's own. HDF5 has qd_result_replay() for this. */
QD_API qd_status qd_writer_recall(const qd_writer *writer, const qd_recorder *recorder,
                                  qd_error *error);

QD_API void qd_writer_free(qd_writer *writer);

/* Refuses a path that no result can have: worth knowing before a long job. */
QD_API qd_status qd_writer_check_path(const char *path, qd_error *error);
QD_API qd_status qd_comparison_check_path(const char *path, qd_error *error);

/* The trials as CSV, or as HDF5 with the reference and the errors over time. `history` may be NULL.
 */
QD_API qd_status qd_write_comparison(const qd_comparison *comparison, const char *path,
                                     const char *history, qd_error *error);

#endif
