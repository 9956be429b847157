#ifndef QD_IO_SWEEP_ENSEMBLE_H
#define QD_IO_SWEEP_ENSEMBLE_H

#include "base/hash.h"
#include "h5/table.h"

#include <qdevs/ensemble.h>
#include <qdevs/result.h>
#include <string.h>
#include <time.h>

enum {
    QD_REASON_BYTES = 256
};

/* The numbers of a record, and the datasets of the file after `run`, come in this order: these,
 * the varied values, the misfit if there is a reference, each variable's last values, each
 * variable's rows, and the checksums. */
enum {
    QD_CASE_SEED,
    QD_CASE_STATUS, /* the exit code that `qdevs run` would have had */
    QD_CASE_END,
    QD_CASE_STEPS,
    QD_CASE_EVENTS,
    QD_CASE_FACTS,
};

typedef struct qd_case_record {
    char reason[QD_REASON_BYTES]; /* of its failure, or else of its warning */
    double seconds;
    double numbers[];
} qd_case_record;

/* A measured value, and where a record's rows have their own. */
typedef struct qd_target {
    size_t place;
    double value, weight;
} qd_target;

/* Of one column's last values so far. */
typedef struct qd_tally {
    double count, mean, squares, least, greatest;
} qd_tally;

void qd_tally_add(qd_tally *tally, double value);
double qd_tally_deviation(const qd_tally *tally); /* NaN for fewer than two values */

/* The runs that failed, or those that finished with a warning, and their reasons. */
typedef struct qd_remarks {
    qd_h5_table table;
    qd_h5_field fields[2];
} qd_remarks;

struct qd_ensemble {
    qd_cases cases;
    qd_arena arena;
    qd_layout layout;
    qd_settings settings;
    double *times;
    uint64_t inputs_hash;
    qd_target *targets;
    size_t target_count;
    size_t record_size;

    qd_temp_file temp_file;
    qd_h5 h5;
    qd_h5_table runs;
    qd_remarks failures, warnings;
    hid_t reason_type;
    time_t flushed_at;
    bool has_rows; /* some case in the file has */
    qd_ensemble_summary summary;
    qd_tally tallies[QD_MAX_STATISTICS];
};

/* How many numbers of a record come before the last values. */
static inline size_t qd_case_scalars(const qd_ensemble *ensemble) {
    return QD_CASE_FACTS + ensemble->cases.name_count + (ensemble->cases.reference != NULL);
}

/* Matches the reference with the layout and the times, and measures a record's rows against it. */
qd_status qd_ensemble_aim(qd_ensemble *ensemble, qd_error *error);
double qd_ensemble_misfit(const qd_ensemble *ensemble, const double *rows);

/* Reads all that the runs of a sweep hold besides their rows, and refuses it if it is damaged. */
qd_status qd_check_runs(const qd_result *result, qd_error *error);

static inline uint64_t qd_hash_numbers(uint64_t hash, const double *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &numbers[i], sizeof bits);
        hash = qd_hash_mix(qd_hash_mix(hash + 1, bits), 0);
    }
    return hash;
}

/* The summary starts with the runs that an opened file holds, takes in each record before that is
 * appended, and is finished once the file is flushed. */
void qd_ensemble_start_summary(qd_ensemble *ensemble);
void qd_ensemble_tally(qd_ensemble *ensemble, uint64_t run, const qd_case_record *record);
void qd_ensemble_summarize(qd_ensemble *ensemble, qd_ensemble_summary *summary);

#endif
