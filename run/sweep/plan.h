/* The values and the seed of each case of a sweep. */
#ifndef QD_RUN_SWEEP_PLAN_H
#define QD_RUN_SWEEP_PLAN_H

#include <qdevs/sweep.h>
#include <qdevs/ticks.h>

typedef struct qd_case_plan {
    qd_sweep_options options; /* with at least one sample and one seed */
    uint64_t first_seed, count;
    uint64_t levels[QD_MAX_VARIED]; /* by factor: how many values it multiplies the cases by */
    qd_ticks ranges[QD_MAX_VARIED];
    const char *names[QD_MAX_VARIED];
    size_t name_count;
} qd_case_plan;

qd_status qd_plan_cases(const qd_sweep_options *options, uint64_t first_seed, qd_case_plan *plan,
                        qd_error *error);

/* Writes a value for each name, and returns the seed. */
uint64_t qd_describe_case(const qd_case_plan *plan, uint64_t index, double *values);

/* Whether the name with this number may be given exactly zero in some case. */
bool qd_plan_may_take_zero(const qd_case_plan *plan, size_t name);

#endif
