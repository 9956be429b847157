/* The graph by which a system is partitioned: its variables, joined by what ties them together.
 *
 * A *source* is a slot that follows from time and the inputs alone, such as a clock or a schedule,
 * and that many read. It connects nothing: each partition can have a copy of its own.
 *
 * A delay() with a fixed time belongs with its source, and is a link to what reads it. A logical
 * process at the far end of such a link has a copy of the delay, which receives the source. */
#ifndef QD_SYSTEM_PARTITIONING_H
#define QD_SYSTEM_PARTITIONING_H

#include "base/processes.h"
#include "base/rows.h"
#include "system/system.h"

/* What gives variables their values or checks them. A system's ties are numbered: its nodes, then
 * its memories, clocks and delays. */
typedef struct qd_tie {
    qd_slot target;
    uint32_t results;        /* the neighbouring slots from the target on; 0 for a check */
    uint32_t read_count;     /* of variables */
    const qd_slot *operands; /* a node's */
    qd_slot others[2];
} qd_tie;

static inline qd_slot qd_tie_read(const qd_tie *tie, uint32_t k) {
    return tie->operands ? tie->operands[k] : tie->others[k];
}

uint32_t qd_tie_count(const qd_system *system);
qd_tie qd_tie_at(const qd_system *system, uint32_t number);

bool qd_may_terminate(const qd_system *system);

/* All but the count and the cut is there only if there are several partitions. */
typedef struct qd_system_partitioning {
    uint32_t count;
    uint32_t *partition_of; /* by slot; parameters are left to the caller */
    qd_rows slots;          /* by partition */
    qd_rows checks;         /* by partition */
    uint32_t *delay_homes;  /* by delay: its partition if it is a link, and otherwise QD_NONE */
    qd_cut cut;
    qd_rows writers; /* by slot: the ties that give it its values */
} qd_system_partitioning;

/* Whether the values of its parameters have a bearing on how it is partitioned. */
bool qd_may_cut_at_delays(const qd_system *system, qd_cut_terms terms);

/* A variable weighs 1. All that calls the user's C is in partition 0. Without `values`, by slot, no
 * delay is cut. Check arena->exhausted afterwards. */
qd_system_partitioning qd_partition_system(const qd_system *system, qd_capacities capacities,
                                           qd_cut_terms terms, const double *values,
                                           qd_arena *arena);

#endif
