/* The cases of a sweep: every combination of its factors, each worked out from its index alone. */
#ifndef QDEVS_SWEEP_H
#define QDEVS_SWEEP_H

#include <qdevs/ensemble.h>
#include <qdevs/load.h>

typedef struct qd_sweep qd_sweep;

enum {
    QD_MAX_VARIED = 256
};

typedef enum qd_factor_kind {
    QD_LIST,
    QD_RANGE, /* from, from + step and so on up to `to`, in exact decimals */
    QD_SPAN,  /* between `from` and `to`; all spans share the Latin hypercube samples */
} qd_factor_kind;

/* A parameter or a start value, and the values that it takes. */
typedef struct qd_factor {
    const char *name;
    qd_factor_kind kind;
    const double *values; /* of a list */
    size_t count;
    double from, step, to;
} qd_factor;

/* From the slowest to change: the table's rows, the lists and ranges, the samples, the seeds.
 * All zeros is a single case. */
typedef struct qd_sweep_options {
    const qd_table *cases; /* a case in each row, or NULL; its times are not read */
    const qd_factor *factors;
    size_t factor_count;
    uint64_t samples;
    uint64_t seeds; /* for each case, from the settings' seed up */

    /* Measurements, or NULL. The cases record at their times, and by default only their columns. */
    const qd_table *reference;
    bool keeps_stop;   /* the stop time does not give way to the last measurement's */
    bool keeps_record; /* nor do the recorded variables to those measured */
} qd_sweep_options;

/* For a system that `loader` has made. Both must outlive the sweep, as must what the settings and
 * the options point to. Each case runs on one thread, with the settings' keep_going(), and with its
 * own assignments in the place of theirs. Returns NULL on failure. */
QD_API qd_sweep *qd_sweep_new(const qd_loader *loader, const qd_system *system,
                              const qd_settings *settings, const qd_sweep_options *options,
                              qd_error *error);
QD_API void qd_sweep_free(qd_sweep *sweep);

/* To be passed to qd_ensemble_new(). The names are the table's, then the factors'. */
QD_API const qd_cases *qd_sweep_cases(const qd_sweep *sweep);

#endif
