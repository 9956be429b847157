/* Splits a system into subsystems, one for each partition. Only delays lead from one to another. */
#ifndef QD_RUN_EQUATIONS_SPLIT_H
#define QD_RUN_EQUATIONS_SPLIT_H

#include "system/partitioning.h"

/* Its maker sets the first six members, and keeps it in place while the subsystems are in use. */
typedef struct qd_split {
    const qd_system *whole;
    const qd_settings *settings;
    qd_request request;
    qd_capacities capacities;
    qd_cut_terms terms;
    qd_arena *arena;

    struct qd_subsystem *subsystems;
    uint32_t count;
    qd_network network;     /* for its maker to free */
    uint32_t *partition_of; /* by slot of the whole: one of the partitions that have it */
    qd_slot *slot_in_partition;
    const qd_program *program;
    const double *values, *nominals; /* of the whole, until they are shared out */
    bool is_initialized;
    uint64_t first_values; /* a hash of the whole's, after initialization */
} qd_split;

/* Which variable goes where: the first step of splitting. All that it makes is in `scratch`. */
qd_status qd_plan_split(qd_split *split, qd_arena *scratch, qd_system_partitioning *plan,
                        qd_error *error);

/* The two tables by slot are in `scratch`, and are there only if there are several subsystems. */
qd_status qd_split_system(qd_split *split, qd_arena *scratch, qd_error *error);

/* The whole itself, if it has not fallen apart. Otherwise a system without variables that shares
 * the whole's shapes and kernels. Those that are alike share their tables too.
 *
 * One must be initialized before the others, since it initializes the whole. That is the first if
 * there is any that has the whole's side effects, and the external objects that are made then. */
const qd_system *qd_subsystem_of(const qd_split *split, uint32_t partition);

#endif
