/* A sweep as the command runs it, and then reports it. */
#ifndef QD_CLI_SWEEP_H
#define QD_CLI_SWEEP_H

#include "factors.h"
#include "job.h"
#include "names.h"
#include "ranks.h"

typedef struct sweep {
    const options *given;
    file_name output;
    ranks ranks;
    factor_list factors;
    qd_table *table; /* of --cases */
    job job;
    qd_sweep *plan;
    qd_cases cases;
    size_t thread_count;
    qd_ensemble *ensemble;
    uint64_t resumed; /* the cases that the file held already */
    pool pool;
    bool is_open, is_written;
    qd_ensemble_summary summary;
    double started;
} sweep;

/* Prints the summary and any failure, draws the plot, and returns the exit code. */
int report_sweep(const sweep *self, qd_status status, const qd_error *error);

#endif
