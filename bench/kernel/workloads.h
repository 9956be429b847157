/* The models by which DEVS kernels are compared. Their transitions do no work. */
#ifndef QD_BENCH_WORKLOADS_H
#define QD_BENCH_WORKLOADS_H

#include <qdevs/devs.h>

/* One message into its input "in" sets it off. `shape` is LI, HI, HO or HOmod. */
void build_devstone(qd_model *model, const char *shape, uint32_t width, uint32_t depth);

void build_hold(qd_model *model, uint32_t atomics);

/* x' = 2x - 0.4xy and y' = -y + 0.1xy as a block diagram, in which a cycle is one step. */
void build_diagram(qd_model *model, const char *method);

#endif
