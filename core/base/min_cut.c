/* Scotch's multilevel recursive bisection (Pellegrini and Roman, HPCN 1996). */
#include "base/min_cut.h"

#include <stdio.h> /* which scotch.h needs first */

#include <scotch.h>

/* The share by which a part may be heavier than the mean. The slowest part sets the pace. */
#define IMBALANCE 0.01

enum {
    LARGEST_SUM = 1 << 28 /* of weights, which Scotch adds up in 32 bits */
};

/* Compressed rows, as Scotch takes them. */
typedef struct sparse_graph {
    SCOTCH_Num vertex_count, *weights, *starts, *neighbours, *edge_weights;
} sparse_graph;

static uint64_t edge_between(const qd_dense_graph *graph, size_t a, size_t b) {
    size_t count = graph->vertex_count;
    return a == b ? 0 : (uint64_t)graph->edges[a * count + b] + graph->edges[b * count + a];
}

static SCOTCH_Num scaled(uint64_t weight, uint64_t sum) {
    uint64_t divisor = sum / LARGEST_SUM + 1;
    return (SCOTCH_Num)((weight + divisor - 1) / divisor);
}

static sparse_graph compress(const qd_dense_graph *graph, qd_arena *arena) {
    uint32_t count = graph->vertex_count;
    uint64_t vertex_sum = 0, edge_sum = 0, edge_count = 0;
    for (uint32_t a = 0; a < count; a++) {
        vertex_sum += graph->weights[a];
        for (uint32_t b = 0; b < count; b++) {
            edge_sum += edge_between(graph, a, b);
            edge_count += edge_between(graph, a, b) > 0;
        }
    }
    sparse_graph sparse = {
        (SCOTCH_Num)count, QD_NEW(arena, SCOTCH_Num, count), QD_NEW(arena, SCOTCH_Num, count + 1),
        QD_NEW(arena, SCOTCH_Num, edge_count + 1), QD_NEW(arena, SCOTCH_Num, edge_count + 1)};
    SCOTCH_Num next = 0;
    for (uint32_t a = 0; a < count && !arena->exhausted; sparse.starts[++a] = next) {
        sparse.weights[a] = scaled(graph->weights[a], vertex_sum);
        for (uint32_t b = 0; b < count; b++) {
            if (edge_between(graph, a, b) == 0)
                continue;
            sparse.neighbours[next] = (SCOTCH_Num)b;
            sparse.edge_weights[next++] = scaled(edge_between(graph, a, b), edge_sum);
        }
    }
    return sparse;
}

/* One thread, and a random stream that no other call shares. */
static bool make_repeatable(SCOTCH_Context *context) {
    if (SCOTCH_contextRandomClone(context) != 0)
        return false;
    SCOTCH_contextRandomSeed(context, 1);
    return SCOTCH_contextOptionSetNum(context, SCOTCH_OPTIONNUMDETERMINISTIC, 1) == 0 &&
           SCOTCH_contextThreadSpawn(context, 1, NULL) == 0;
}

static bool call_scotch(const sparse_graph *sparse, SCOTCH_Num count, SCOTCH_Num *parts) {
    SCOTCH_Context context;
    SCOTCH_Graph graph, bound;
    SCOTCH_Strat strategy;
    if (SCOTCH_contextInit(&context) != 0)
        return false;
    SCOTCH_graphInit(&graph);
    SCOTCH_graphInit(&bound);
    SCOTCH_stratInit(&strategy);
    bool is_done = make_repeatable(&context) &&
                   SCOTCH_graphBuild(&graph, 0, sparse->vertex_count, sparse->starts, NULL,
                                     sparse->weights, NULL, sparse->starts[sparse->vertex_count],
                                     sparse->neighbours, sparse->edge_weights) == 0 &&
                   SCOTCH_contextBindGraph(&context, &graph, &bound) == 0 &&
                   SCOTCH_stratGraphMapBuild(
                       &strategy, SCOTCH_STRATBALANCE | SCOTCH_STRATSPEED | SCOTCH_STRATRECURSIVE,
                       count, IMBALANCE) == 0 &&
                   SCOTCH_graphPart(&bound, count, &strategy, parts) == 0;
    SCOTCH_stratExit(&strategy);
    SCOTCH_graphExit(&bound);
    SCOTCH_graphExit(&graph);
    SCOTCH_contextExit(&context);
    return is_done;
}

uint32_t *qd_cut_graph(const qd_dense_graph *graph, uint32_t count, qd_arena *arena) {
    uint32_t *parts = QD_NEW(arena, uint32_t, graph->vertex_count);
    SCOTCH_Num *found = QD_NEW(arena, SCOTCH_Num, graph->vertex_count);
    sparse_graph sparse = compress(graph, arena);
    bool is_trivial = graph->vertex_count <= count;
    if (arena->exhausted || (!is_trivial && !call_scotch(&sparse, (SCOTCH_Num)count, found)))
        return NULL;
    for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
        parts[vertex] = is_trivial ? vertex : (uint32_t)found[vertex];
    return parts;
}
