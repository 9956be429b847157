/* A partition of a DEVS model that rests between its turns. */
#ifndef QD_RUN_HYBRID_RESTING_PARTITION_H
#define QD_RUN_HYBRID_RESTING_PARTITION_H

#include "hybrid/partition.h"

/* For one of `count` that has yet to start, and that no other sends to. If it has systems, whose
 * instances are what takes memory, this lets it rest where it can, and finds out whether it may
 * finish the run. False if memory is out. */
bool qd_let_rest(qd_devs_partition *partition, uint32_t count, qd_arena *arena);

#endif
