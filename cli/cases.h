/* The cases of a sweep: every combination of its factors, each worked out from its index alone. */
#ifndef QD_CLI_CASES_H
#define QD_CLI_CASES_H

#include "options.h"

#include <qdevs/run.h>
#include <qdevs/ticks.h>

enum {
    MOST_VARIED = 256
};

/* One --vary. */
typedef struct factor {
    enum {
        LIST,
        RANGE,
        SPAN /* which Latin hypercube samples share */
    } kind;
    char *name;
    uint64_t count;
    double *list, low, high;
    qd_ticks range;
} factor;

/* From the slowest to change: the table's rows, the lists and ranges, the samples, the seeds. */
typedef struct case_plan {
    const qd_table *table; /* or NULL */
    factor factors[MOST_VARIED];
    size_t factor_count;
    uint64_t samples, seeds, first_seed, count;
    const char *names[MOST_VARIED]; /* the table's, then the factors' */
    size_t name_count;
} case_plan;

/* The plan starts as zeros, and is to be freed after a failure too. */
qd_status plan_cases(const options *given, uint64_t first_seed, case_plan *plan, qd_error *error);
qd_status add_table_of_cases(case_plan *plan, const qd_table *table, qd_error *error);
void free_plan(case_plan *plan);

/* Writes a value for each name, and returns the seed. */
uint64_t describe_case(const case_plan *plan, uint64_t index, double *values);

#endif
