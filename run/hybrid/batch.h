/* An instance costs far more than a small system's equations do. So neighbours in an array that no
 * wire reaches are integrated in *batches*: clusters without wires. The system of a batch is joined
 * and compiled once for all of its size, and each gives it its own parameters. */
#ifndef QD_RUN_HYBRID_BATCH_H
#define QD_RUN_HYBRID_BATCH_H

#include "hybrid/component.h"
#include "join/template.h"

/* What the batches of one array and one size share. */
typedef struct qd_batch {
    qd_system *system;
    const char **paths; /* by member, as `system` has them */
    uint32_t size;
} qd_batch;

/* How many of an array make a batch. One with a neighbour in common is all in one partition. */
uint32_t qd_batch_size(const qd_system *system, bool shares_neighbour);

/* In the arena, but for its system. NULL on failure. */
qd_batch *qd_batch_make(const qd_template *template, uint32_t size, qd_arena *arena,
                        qd_error *error);

/* The batch's system, but that it names its variables by these paths. NULL if memory is out. */
const qd_system *qd_batch_system(const qd_batch *batch, const char *const *paths, qd_arena *arena);

#endif
