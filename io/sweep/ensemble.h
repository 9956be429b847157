#ifndef QD_IO_SWEEP_ENSEMBLE_H
#define QD_IO_SWEEP_ENSEMBLE_H

#include "base/hash.h"
#include "h5/table.h"

#include <qdevs/ensemble.h>
#include <string.h>
#include <time.h>

enum {
    QD_REASON_BYTES = 256
};

/* The numbers of a record, and the datasets of the file after `run`, come in this order: these,
 * the varied values, each variable's last values, and each variable's rows. */
enum {
    QD_CASE_SEED,
    QD_CASE_STATUS, /* the exit code that `qdevs run` would have had */
    QD_CASE_END,
    QD_CASE_STEPS,
    QD_CASE_EVENTS,
    QD_CASE_FACTS,
};

typedef struct qd_case_record {
    char reason[QD_REASON_BYTES];
    double seconds;
    double numbers[];
} qd_case_record;

struct qd_ensemble {
    qd_cases cases;
    qd_arena arena;
    qd_layout layout;
    qd_settings settings;
    double *times;
    uint64_t inputs_hash;
    size_t record_size;

    qd_draft draft;
    qd_h5 h5;
    qd_h5_table runs, failures;
    qd_h5_field failure_fields[2];
    hid_t reason_type;
    time_t flushed_at;
    double seconds;
};

static inline uint64_t qd_hash_numbers(uint64_t hash, const double *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &numbers[i], sizeof bits);
        hash = qd_hash_mix(qd_hash_mix(hash + 1, bits), 0);
    }
    return hash;
}

static inline uint64_t qd_hash_words(uint64_t hash, const char *text) {
    for (; text && *text; text++)
        hash = qd_hash_mix(hash, (unsigned char)*text);
    return qd_hash_mix(hash + 1, 0);
}

/* Reads the statistics back from the flushed file, so that they cover a resumed sweep's past. */
void qd_ensemble_summarize(qd_ensemble *ensemble, qd_ensemble_summary *summary);

#endif
