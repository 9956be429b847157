/* Many runs of one model in one HDF5 file, as a sweep makes them. The caller decides where and when
 * each case runs; a case leaves a record, plain bytes that may travel to another process. */
#ifndef QDEVS_ENSEMBLE_H
#define QDEVS_ENSEMBLE_H

#include <qdevs/writer.h>

typedef struct qd_ensemble qd_ensemble;

/* What it points to must outlive the ensemble. The functions may be called on any thread. */
typedef struct qd_cases {
    uint64_t count;
    const char *const *names; /* of what is varied */
    size_t name_count;
    void *context;
    /* Writes a value for each name, and returns the seed, which is below 2^53. */
    uint64_t (*describe)(void *context, uint64_t index, double *values);
    qd_status (*run)(void *context, const double *values, uint64_t seed,
                     const qd_recorder *recorder, qd_summary *summary, qd_error *error);
    /* Measurements, or NULL. Each case gets a misfit, over the rows and columns that it shares.
     * A NaN is no measurement. */
    const qd_table *reference;
} qd_cases;

/* Sets up a case, without simulating it, to learn what the runs record. NULL on failure. */
QD_API qd_ensemble *qd_ensemble_new(const qd_cases *cases, qd_error *error);
QD_API void qd_ensemble_free(qd_ensemble *ensemble);

/* In bytes, and a multiple of sizeof(double), to which a record must be aligned. */
QD_API size_t qd_ensemble_record_size(const qd_ensemble *ensemble);

/* What the records hold, for a caller that keeps them in memory. */
typedef struct qd_records {
    const qd_layout *layout; /* of every case */
    const double *times;     /* of its rows */

    /* Where things are in a record, in bytes. All but the first are doubles. */
    size_t reason;                           /* the text of its failure, or else of its warning */
    size_t seed, status, end, steps, events; /* as in a sweep's file */
    size_t values;                           /* one for each name */
    size_t misfit;                           /* if there is a reference */
    size_t last;                             /* the last value of each column */
    size_t rows; /* selection after selection, each row after row; NaN after the end of the run */
} qd_records;

QD_API qd_records qd_ensemble_records(const qd_ensemble *ensemble);

/* Safe on several threads at once. A case that stops early or is refused is recorded with its
 * reason, and gives QD_OK; any other failure, and an interruption, leave no record. */
QD_API qd_status qd_ensemble_run(const qd_ensemble *ensemble, uint64_t index, void *record,
                                 qd_error *error);

/* A hash of all that decides the records: the model, the settings, the inputs, the cases and the
 * assignments of `options`, which may be NULL. Processes that share a file must agree on it. */
QD_API qd_status qd_ensemble_fingerprint(const qd_ensemble *ensemble,
                                         const qd_writer_options *options, uint64_t *fingerprint,
                                         qd_error *error);

/* ---- The file, from one thread at a time ---- */

/* Starts the file, or continues one that the same cases left unfinished. Sets how many cases it
 * holds already. `options` may be NULL. */
QD_API qd_status qd_ensemble_open(qd_ensemble *ensemble, const char *path,
                                  const qd_writer_options *options, uint64_t *done,
                                  qd_error *error);

/* Takes the records in the order of the cases. With NULL it only writes out what has waited long.
 */
QD_API qd_status qd_ensemble_append(qd_ensemble *ensemble, const void *record, qd_error *error);

/* Of one column's last value, over the cases that finished. */
typedef struct qd_statistic {
    char name[128];
    double mean, deviation, least, greatest;
} qd_statistic;

enum {
    QD_MAX_STATISTICS = 12
};

typedef struct qd_ensemble_summary {
    uint64_t done, failed, first_failed;
    char first_reason[256];
    double seconds; /* of CPU time in the cases appended since the file was opened */
    qd_statistic statistics[QD_MAX_STATISTICS]; /* of the first columns */
    size_t statistic_count;
    uint64_t best;                 /* the case with the least misfit */
    double misfit;                 /* NaN if no case has one */
    uint64_t warned, first_warned; /* of the cases that finished */
    char first_warning[256];
} qd_ensemble_summary;

/* Puts the file in place, marked complete if it holds every case. If no case has come as far as
 * its first row, it fails and leaves an earlier file as it is. */
QD_API qd_status qd_ensemble_close(qd_ensemble *ensemble, qd_ensemble_summary *summary,
                                   qd_error *error);

#endif
