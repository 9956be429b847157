#include "base/processes.h"

#include "base/components.h"
#include "base/min_cut.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* No cut pays that leaves more than this share of the weight in one process. */
#define LARGEST_SHARE 0.6

enum {
    MAJOR_SHARE = 4, /* a component below one such share has others to keep threads busy */
    /* Each pair of processes costs a little in every window, so there is this much weight for each
     * pair. The count is a power of two, as those of cores mostly are. */
    WEIGHT_A_CHANNEL = 64,
    /* Scotch is given blocks of neighbouring vertices, so that it takes milliseconds. */
    BLOCKS_A_PROCESS = 16,
    MOST_BLOCKS = 2048,
    WEIGHT_A_CROSSING = 4, /* a message between stages costs as much as a few transitions */
};

#define UNCUT UINT32_MAX

/* Disjoint sets of vertices, of which some are to be cut. */
typedef struct sets {
    uint32_t *parents;
    uint64_t *weights; /* by root */
    uint32_t heaviest; /* of those that are to be cut */
} sets;

typedef struct cutter {
    const qd_partitioner *graph;
    qd_links links;
    qd_cut_terms terms;
    bool is_asked_for; /* the number of processes, whether they pay or not */
    qd_arena arena;
    uint32_t *process_of; /* by vertex; UNCUT outside the large components */
    uint64_t weight;      /* of those components */
    qd_cut found;
} cutter;

/* ---- Contracting links ---- */

typedef struct contraction {
    uint32_t *parents;
    double limit;
    double least; /* of the lookaheads that are left */
    double most;  /* of all */
} contraction;

static void contract_link(void *sink, uint32_t from, uint32_t to, double lookahead) {
    contraction *it = sink;
    if (lookahead < it->limit)
        qd_join_sets(it->parents, from, to);
    else if (lookahead < it->least)
        it->least = lookahead;
    it->most = lookahead > it->most ? lookahead : it->most;
}

static sets make_sets(cutter *self) {
    return (sets){QD_NEW(&self->arena, uint32_t, self->graph->vertex_count),
                  .weights = QD_NEW(&self->arena, uint64_t, self->graph->vertex_count)};
}

/* Joins the ends of edges, and of links whose lookahead is below the limit. Each vertex then has
 * its root for its parent. */
static contraction contract(const cutter *self, double limit, sets *into) {
    uint32_t count = self->graph->vertex_count;
    contraction result = {into->parents, limit, .least = INFINITY};
    memcpy(into->parents, self->graph->parents, count * sizeof *into->parents);
    memset(into->weights, 0, count * sizeof *into->weights);
    if (limit > 0)
        self->links.list(self->links.context, contract_link, &result);
    uint64_t most = 0;
    for (uint32_t vertex = 0; vertex < count; vertex++) {
        uint32_t root = into->parents[vertex] = qd_set_of(into->parents, vertex);
        into->weights[root] += self->graph->weights[vertex];
        if (self->process_of[vertex] != UNCUT && into->weights[root] > most) {
            most = into->weights[root];
            into->heaviest = root;
        }
    }
    return result;
}

static bool is_too_heavy(const cutter *self, uint64_t weight) {
    return (double)weight > LARGEST_SHARE * (double)self->weight;
}

static void blame(cutter *self, qd_obstacle obstacle, uint32_t culprit, uint64_t weight) {
    self->found.obstacle = obstacle;
    self->found.culprit = culprit;
    self->found.bound_weight = weight;
}

/* ---- What is to be cut ---- */

static uint32_t processes_for(uint64_t weight) {
    uint64_t count = 2;
    while (4 * count * count * WEIGHT_A_CHANNEL <= weight && 2 * count <= QD_MOST_PROCESSES)
        count *= 2;
    return (uint32_t)count;
}

/* Code that is pinned cannot be run again, as a process must be that has passed an early end. */
static void choose_components(cutter *self, const sets *components) {
    const qd_partitioner *graph = self->graph;
    uint64_t total = 0, asked = self->terms.processes;
    blame(self, QD_TOO_LIGHT, components->heaviest, components->weights[components->heaviest]);
    for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
        total += graph->weights[vertex];
    for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
        uint32_t root = components->parents[vertex];
        uint64_t weight = components->weights[root];
        bool is_large = asked > 0 ? weight * asked > total
                                  : weight >= QD_LIGHTEST_CUT && weight * MAJOR_SHARE > total;
        if (is_large && graph->sorts[vertex] == QD_PINNED && root == components->heaviest &&
            self->found.obstacle == QD_TOO_LIGHT)
            blame(self, QD_HAS_PINNED_VERTEX, vertex, weight);
        if (!is_large || graph->sorts[vertex] == QD_PINNED)
            self->process_of[root] = UNCUT;
    }
    for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
        self->process_of[vertex] = self->process_of[components->parents[vertex]];
        self->weight += self->process_of[vertex] == UNCUT ? 0 : graph->weights[vertex];
    }
    if (asked == 0)
        self->terms.processes = processes_for(self->weight);
}

/* ---- Cutting at links with lookahead ---- */

/* The shortest link that is cut sets the length of the windows. So short ones are contracted, an
 * octave at a time, for as long as that leaves the sets small enough to be shared out evenly. */
static void lengthen_lookahead(cutter *self, contraction left, sets *clusters) {
    sets trial = make_sets(self);
    uint64_t allowed = self->weight / self->terms.processes / 4;
    if (clusters->weights[clusters->heaviest] > allowed)
        allowed = clusters->weights[clusters->heaviest];
    while (!self->arena.exhausted && 2 * left.least <= left.most) {
        contraction longer = contract(self, 2 * left.least, &trial);
        if (trial.weights[trial.heaviest] > allowed)
            break;
        left = longer;
        sets spare = *clusters;
        *clusters = trial;
        trial = spare;
    }
    self->found.lookahead = left.least;
}

/* Next fit: whether something of this weight is to open another bin. */
static bool overflows(uint64_t filled, uint64_t weight, uint64_t capacity) {
    return filled > 0 && weight > 0 && filled + weight / 2 >= capacity;
}

/* Leaves each vertex's block in the place of its process. */
static qd_dense_graph make_blocks(cutter *self, const sets *clusters) {
    uint64_t wanted = (uint64_t)self->terms.processes * BLOCKS_A_PROCESS, filled = 0;
    uint64_t capacity = self->weight / (wanted < MOST_BLOCKS ? wanted : MOST_BLOCKS);
    uint32_t last = 0;
    for (uint32_t vertex = 0; vertex < self->graph->vertex_count; vertex++) {
        if (self->process_of[vertex] == UNCUT)
            continue;
        if (overflows(filled, clusters->weights[vertex], capacity)) {
            last++;
            filled = 0;
        }
        filled += clusters->weights[vertex];
        uint32_t root = clusters->parents[vertex];
        self->process_of[vertex] = root == vertex ? last : self->process_of[root];
    }
    size_t count = last + (size_t)1;
    return (qd_dense_graph){last + 1, QD_NEW(&self->arena, uint64_t, count),
                            QD_NEW(&self->arena, uint32_t, count * count)};
}

typedef struct tally {
    const uint32_t *block_of;
    qd_dense_graph blocks;
} tally;

static void tally_link(void *sink, uint32_t from, uint32_t to, double lookahead) {
    (void)lookahead;
    const tally *it = sink;
    if (it->block_of[from] != UNCUT)
        it->blocks.edges[(size_t)it->block_of[from] * it->blocks.vertex_count + it->block_of[to]]++;
}

static void cut_at_links(cutter *self, const sets *clusters) {
    uint32_t *process_of = self->process_of;
    tally sums = {process_of, make_blocks(self, clusters)};
    if (self->arena.exhausted)
        return;
    for (uint32_t vertex = 0; vertex < self->graph->vertex_count; vertex++)
        if (process_of[vertex] != UNCUT)
            sums.blocks.weights[process_of[vertex]] += self->graph->weights[vertex];
    self->links.list(self->links.context, tally_link, &sums);
    const uint32_t *parts = qd_cut_graph(&sums.blocks, self->terms.processes, &self->arena);
    self->arena.exhausted |= !parts;
    for (uint32_t vertex = 0; parts && vertex < self->graph->vertex_count; vertex++)
        if (process_of[vertex] != UNCUT)
            process_of[vertex] = parts[process_of[vertex]];
    blame(self, QD_NO_OBSTACLE, clusters->heaviest, clusters->weights[clusters->heaviest]);
}

/* ---- Cutting into stages ---- */

typedef struct digraph {
    const uint32_t *roots;
    qd_rows successors;
} digraph;

static void add_successor(void *sink, uint32_t from, uint32_t to, double lookahead) {
    (void)lookahead;
    digraph *it = sink;
    qd_rows_add(&it->successors, it->roots[from], it->roots[to]);
}

typedef struct crossings {
    const uint32_t *stage_of;
    uint32_t sender, stage; /* of the last: a sender's links to one stage share their messages */
    uint64_t count;
    double lookahead; /* the least */
} crossings;

static void count_crossing(void *sink, uint32_t from, uint32_t to, double lookahead) {
    crossings *it = sink;
    if (it->stage_of[from] == it->stage_of[to])
        return;
    it->count += from != it->sender || it->stage_of[to] != it->stage;
    it->lookahead = lookahead < it->lookahead ? lookahead : it->lookahead;
    it->sender = from;
    it->stage = it->stage_of[to];
}

/* Gives the roots their stages, in the topological order of the strongly connected components. */
static void fill_stages(cutter *self, const qd_rows *loops, const sets *bound) {
    uint64_t placed = 0, filled = 0, count = self->terms.processes;
    uint32_t stage = 0;
    self->found.bound_weight = 0;
    for (uint32_t loop = loops->count; loop-- > 0;) {
        uint32_t first = loops->items[loops->starts[loop]];
        uint64_t weight = 0;
        if (self->process_of[first] == UNCUT)
            continue;
        QD_EACH (vertex, loops, loop)
            weight += bound->weights[*vertex];
        if (weight > self->found.bound_weight)
            blame(self, QD_NO_OBSTACLE, first, weight);
        if (stage + 1 < count &&
            overflows(filled, weight, (self->weight - placed) / (count - stage))) {
            stage++;
            placed += filled;
            filled = 0;
        }
        filled += weight;
        QD_EACH (vertex, loops, loop)
            self->process_of[*vertex] = stage;
    }
}

static void cut_into_stages(cutter *self, sets *bound) {
    uint32_t count = self->graph->vertex_count;
    contract(self, 0, bound);
    digraph graph = {.roots = bound->parents};
    for (qd_rows_begin(&graph.successors, count, &self->arena);
         qd_rows_pass(&graph.successors, &self->arena);)
        self->links.list(self->links.context, add_successor, &graph);
    if (self->arena.exhausted)
        return;
    qd_rows loops = qd_find_components(&graph.successors, &self->arena);
    if (self->arena.exhausted)
        return;
    fill_stages(self, &loops, bound);
    if (is_too_heavy(self, self->found.bound_weight)) {
        self->found.obstacle = QD_NO_LOOKAHEAD;
        return;
    }
    for (uint32_t vertex = 0; vertex < count; vertex++)
        self->process_of[vertex] = self->process_of[bound->parents[vertex]];
    crossings traffic = {self->process_of, .sender = UNCUT, .lookahead = INFINITY};
    self->links.list(self->links.context, count_crossing, &traffic);
    self->found.lookahead = traffic.lookahead;
    if (traffic.count * WEIGHT_A_CROSSING > self->weight && !self->is_asked_for)
        self->found.obstacle = QD_BUSY_STAGES;
}

/* ---- The result ---- */

/* Numbers the processes that have anything in them. */
static uint32_t drop_empty_processes(const cutter *self) {
    uint32_t numbers[QD_MOST_PROCESSES] = {0}, count = 0, *process_of = self->process_of;
    for (uint32_t vertex = 0; vertex < self->graph->vertex_count; vertex++)
        if (process_of[vertex] != UNCUT)
            numbers[process_of[vertex]] = 1;
    for (uint32_t process = 0; process < self->terms.processes; process++)
        numbers[process] = numbers[process] ? count++ : 0;
    for (uint32_t vertex = 0; vertex < self->graph->vertex_count; vertex++)
        if (process_of[vertex] != UNCUT)
            process_of[vertex] = numbers[process_of[vertex]];
    return count;
}

static void cut(cutter *self, double longest) {
    sets clusters = make_sets(self);
    if (self->arena.exhausted)
        return;
    double shortest = fmax(self->terms.shortest, DBL_TRUE_MIN);
    contraction left = longest < shortest ? (contraction){0} : contract(self, shortest, &clusters);
    if (longest < shortest || is_too_heavy(self, clusters.weights[clusters.heaviest])) {
        cut_into_stages(self, &clusters);
    } else {
        lengthen_lookahead(self, left, &clusters);
        cut_at_links(self, &clusters);
    }
    if (self->arena.exhausted || self->found.obstacle != QD_NO_OBSTACLE)
        return;
    uint32_t count = drop_empty_processes(self);
    self->found.process_count = count > 1 ? count : 0;
}

/* The processes follow the other partitions, of which there is none if they would all be empty. */
static void gather(cutter *self, qd_capacities capacities) {
    const qd_partitioner *graph = self->graph;
    qd_partitioning *all = &self->found.partitioning;
    uint64_t weights[QD_MOST_PROCESSES] = {0};
    for (uint32_t vertex = 0; self->found.process_count && vertex < graph->vertex_count; vertex++) {
        if (self->process_of[vertex] == UNCUT)
            continue;
        weights[self->process_of[vertex]] += graph->weights[vertex];
        graph->weights[vertex] = 0;
    }
    *all = qd_gather_components(graph, capacities);
    if (self->found.process_count == 0)
        return;
    uint32_t first = all->total_weight > 0 ? all->count : 0;
    for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
        if (self->process_of[vertex] != UNCUT)
            all->partition_of[vertex] = first + self->process_of[vertex];
    all->count = first + self->found.process_count;
    all->total_weight += self->weight;
    for (uint32_t process = 0; process < self->found.process_count; process++)
        all->heaviest = weights[process] > all->heaviest ? weights[process] : all->heaviest;
}

qd_cut qd_cut_and_gather(const qd_partitioner *graph, qd_links links, qd_cut_terms terms,
                         qd_capacities capacities, qd_arena *scratch) {
    cutter self = {graph, links, terms, .is_asked_for = terms.processes > 0};
    if (terms.processes > QD_MOST_PROCESSES)
        self.terms.processes = QD_MOST_PROCESSES;
    self.process_of = QD_NEW(&self.arena, uint32_t, graph->vertex_count);
    sets components = make_sets(&self);
    if (!self.arena.exhausted) {
        double longest = contract(&self, INFINITY, &components).most;
        choose_components(&self, &components);
        if (self.weight > 0)
            cut(&self, longest);
    }
    if (!self.arena.exhausted) {
        memcpy(graph->parents, components.parents, graph->vertex_count * sizeof *graph->parents);
        gather(&self, capacities);
    }
    scratch->exhausted |= self.arena.exhausted;
    qd_arena_free(&self.arena);
    return self.found;
}
