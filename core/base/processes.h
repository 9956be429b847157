/* Cuts the large components of a graph into *logical processes*: partitions that exchange messages.
 *
 * An *edge* binds its ends to one partition. A *link* has a direction and a *lookahead*, the least
 * time that anything takes along it, and may be cut. Processes can run side by side if every loop
 * through them has some lookahead. So a component is cut at links that have it, or else into the
 * stages of a pipeline, between which all links lead one way. */
#ifndef QD_BASE_PROCESSES_H
#define QD_BASE_PROCESSES_H

#include "base/partitioner.h"

typedef void qd_link_function(void *sink, uint32_t from, uint32_t to, double lookahead);

typedef struct qd_links {
    /* Calls `visit` for each, in the same order every time, with those of one sender together. */
    void (*list)(const void *context, qd_link_function *visit, void *sink);
    const void *context;
} qd_links;

enum {
    QD_MOST_PROCESSES = 512, /* each pair of them has a channel */
    QD_LIGHTEST_CUT = 2048   /* a window of a smaller component is over before a thread has woken */
};

/* Nothing here follows the threads or the ranks, so neither can change a result. */
typedef struct qd_cut_terms {
    uint32_t processes; /* the most that there may be; 0: by the size of the graph */
    double shortest;    /* a lookahead below this counts as none */
} qd_cut_terms;

/* What keeps the heaviest component from being cut. */
typedef enum qd_obstacle {
    QD_NO_OBSTACLE,
    QD_TOO_LIGHT, /* to be worth it, by itself or beside the others */
    QD_HAS_PINNED_VERTEX,
    QD_NO_LOOKAHEAD,
    QD_BUSY_STAGES /* a pipeline would pass on too much */
} qd_obstacle;

typedef struct qd_cut {
    qd_partitioning partitioning;
    uint32_t process_count; /* they are the last of the partitions */
    double lookahead;       /* there is no less between two of them */
    qd_obstacle obstacle;
    /* The vertex that is pinned, or the first of the heaviest set that has to stay together. */
    uint32_t culprit;
    uint64_t bound_weight; /* of that set */
} qd_cut;

/* As qd_gather_components(), for which links count as edges unless they are cut. Check
 * scratch->exhausted afterwards. */
qd_cut qd_cut_and_gather(const qd_partitioner *graph, qd_links links, qd_cut_terms terms,
                         qd_capacities capacities, qd_arena *scratch);

/* Which rank this is, of how many. */
typedef struct qd_standing {
    unsigned rank, ranks;
} qd_standing;

/* Each rank has a run of the `processes` that come last among `count` partitions, and a run of the
 * others. Rank 0 has the first partition. */
static inline unsigned qd_rank_of_partition(uint32_t partition, uint32_t count, uint32_t processes,
                                            unsigned ranks) {
    uint32_t others = count - processes;
    return (unsigned)(partition < others ? (uint64_t)partition * ranks / others
                                         : (uint64_t)(partition - others) * ranks / processes);
}

#endif
