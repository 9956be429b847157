/* A sweep as a table with a row for each run. */
#ifndef QD_IO_SWEEP_RUN_TABLE_H
#define QD_IO_SWEEP_RUN_TABLE_H

#include "base/vector.h"
#include "h5/result.h"

typedef struct qd_run_column {
    hid_t dataset;
    uint32_t position; /* in one run's values */
    const char *heading;
} qd_run_column;

/* The columns are the run's number, what was varied, the seed, the status, the end time, any
 * misfit, and the last values. */
typedef struct qd_run_table {
    const qd_result *result;
    qd_arena arena;
    QD_VECTOR(qd_run_column) columns;
    QD_VECTOR(hid_t) datasets;
    size_t seed_column, first_value_column;
} qd_run_table;

/* With the last values of the first `most_values` columns of `record`. The table is to be closed
 * after a failure too. */
qd_status qd_run_table_open(qd_run_table *table, const qd_result *result, const char *record,
                            size_t most_values, qd_error *error);
void qd_run_table_close(qd_run_table *table);

/* Returns whether to go on. */
typedef bool qd_run_visitor(void *context, const double *row);

qd_status qd_run_table_scan(qd_run_table *table, qd_run_visitor *visit, void *context,
                            qd_error *error);

#endif
