/* The models by which DEVS kernels are compared. Their transitions do no work. */
#ifndef QD_BENCH_WORKLOADS_H
#define QD_BENCH_WORKLOADS_H

#include <qdevs/devs.h>

/* One message into its input "in" sets it off. `shape` is LI, HI, HO or HOmod. */
void build_devstone(qd_model *model, const char *shape, uint32_t width, uint32_t depth);

void build_hold(qd_model *model, uint32_t atomics);

#endif
