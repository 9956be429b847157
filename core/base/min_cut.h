/* Divides a weighted graph into parts of like weight, with little weight on the edges between them.
 */
#ifndef QD_BASE_MIN_CUT_H
#define QD_BASE_MIN_CUT_H

#include "base/arena.h"

#include <stdint.h>

typedef struct qd_dense_graph {
    uint32_t vertex_count;
    uint64_t *weights; /* by vertex */
    uint32_t *edges;   /* the weight from each vertex to each; the two directions add up */
} qd_dense_graph;

/* By vertex: its part, below `count`. Parts may be empty, and those with near numbers tend to be
 * neighbours. The same graph always gives the same parts. NULL if memory is out. */
uint32_t *qd_cut_graph(const qd_dense_graph *graph, uint32_t count, qd_arena *arena);

#endif
