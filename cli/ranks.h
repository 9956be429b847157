/* MPI ranks, and a sweep across them: rank 0 keeps the pool and the file, and the others ask it for
 * batches. Outside mpirun or srun, MPI is never started and there is one rank. */
#ifndef QD_CLI_RANKS_H
#define QD_CLI_RANKS_H

#include "pool.h"

typedef struct ranks {
    int rank, count;
    int at_work; /* of the other ranks */
    struct request *waiting;
    int waiting_count;
} ranks;

qd_status start_ranks(ranks *self, qd_error *error);
void end_ranks(ranks *self);

/* Every rank calls it, and gets the status and message of the first that has failed. */
qd_status agree(const ranks *self, qd_status status, qd_error *error);

/* Every rank calls it, and gets the bytes of rank 0. */
void broadcast(const ranks *self, void *bytes, size_t size);

/* Rank 0: answers those that have asked. Returns whether any had. */
bool serve_ranks(ranks *self, pool *cases);

/* The other ranks: runs batches until there are no more. */
void work_as_rank(const qd_ensemble *ensemble);

#endif
