/* Splits a model into partitions, so that each can run on its own, in cache and on any thread or
 * rank. No message passes between them, but for the logical processes among them. A partition is a
 * sealed model whose atomics are renumbered in their order, and which shows them under the numbers,
 * names and random streams of the whole. */
#ifndef QD_DEVS_PARTITIONING_H
#define QD_DEVS_PARTITIONING_H

#include "base/processes.h"
#include "devs/model.h"

/* What the partitioner is to know of each atomic of a group. */
typedef struct qd_load {
    uint32_t weight; /* 1 for a plain atomic */
    bool is_pinned;  /* it must stay on the caller's thread, and never run ahead */
} qd_load;

typedef qd_load qd_load_function(const qd_model *model, const qd_group *group);

/* That of atomics of which only the type is known. */
qd_load_function qd_plain_load;

/* What keeps all of a model on one agenda: a select function, a group that may restructure it, or
 * else NULL. The first is told by the group of the model itself. */
const qd_group *qd_find_global_bond(const qd_model *model);

/* How long at the least a message from this port of a group's atomics takes, or is known before. */
double qd_lookahead_of(const qd_model *model, const qd_group *group, uint32_t port);

/* Which atomic goes where, for a run that has no inputs and no observers. There is one partition
 * unless several pay. The table by number is in `scratch`: check scratch->exhausted afterwards. */
qd_cut qd_partition_model(const qd_model *model, qd_load_function *load_of, qd_cut_terms terms,
                          qd_arena *scratch);

#endif
