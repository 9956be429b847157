#include "devs/partitioning.h"

#include "base/partitioner.h"

#include <assert.h>

enum {
    PARTITION_WEIGHT = 256, /* atomics: enough to pay for a coordinator */
    LIGHTEST_SPLIT = 2048   /* a smaller model stays in cache as it is */
};

/* What a partition needs room for. */
typedef struct extent {
    uint32_t atomics, groups, rows, routes, reactors, latecomers;
    const qd_group *latest; /* of the whole model: the last one that it has atomics of */
} extent;

typedef struct splitter {
    const qd_model *whole;
    qd_load_function *load_of;
    qd_partitioner graph;
    qd_model_partitioning found;
    qd_model *models;
    extent *extents;
    qd_arena *arena;
} splitter;

qd_load qd_plain_load(const qd_model *model, const qd_group *group) {
    return (qd_load){group->role == QD_SINGLE ? group->count : 1,
                     .is_pinned = !model->kinds.items[group->kind].type.self_contained};
}

/* A select function orders the transitions of all atomics, and a restructure function may couple or
 * remove any. So with either, every atomic depends on every other. */
static bool may_split(const qd_model *model, qd_load_function *load_of) {
    uint64_t weight = 0;
    for (size_t i = 0; i < model->groups.count; i++) {
        const qd_group *group = &model->groups.items[i];
        if (qd_atomics_in(group) == 0)
            continue;
        weight += (uint64_t)qd_atomics_in(group) * load_of(model, group).weight;
    }
    return model->selectors.count == 0 && !qd_restructures(model) && weight >= LIGHTEST_SPLIT;
}

/* ---- Which atomic goes where ---- */

typedef void atomic_function(splitter *self, const qd_group *group, uint32_t number);

static void for_each_atomic(splitter *self, atomic_function *function) {
    const qd_model *whole = self->whole;
    for (const qd_group *group = whole->groups.items;
         group < whole->groups.items + whole->groups.count; group++)
        for (uint32_t i = 0; i < qd_atomics_in(group); i++)
            function(self, group, group->first + i);
}

static void add_vertex(splitter *self, const qd_group *group, uint32_t number) {
    qd_load load = self->load_of(self->whole, group);
    self->graph.weights[number] = load.weight;
    self->graph.sorts[number] = load.is_pinned ? QD_PINNED : QD_CALM;
    if (self->whole->leaders)
        qd_add_edge(&self->graph, number, self->whole->leaders[number]);
    qd_route_range routes = qd_routes_in(self->whole, group, number);
    for (const qd_route *route = routes.first; route < routes.end; route++)
        if (route->receiver != 0)
            qd_add_edge(&self->graph, number, route->receiver);
}

/* Partitions are copies. They pay only if they can halve the time, or what is in cache. */
static bool falls_apart(splitter *self, qd_arena *scratch) {
    uint32_t count = self->whole->component_count;
    self->found.partition_of = QD_NEW(scratch, uint32_t, count);
    self->found.number_in_partition = QD_NEW(scratch, uint32_t, count);
    if (!scratch->exhausted)
        self->graph = qd_partitioner_make(count, self->found.partition_of, scratch);
    if (scratch->exhausted)
        return false;
    for_each_atomic(self, add_vertex);
    qd_partitioning gathered =
        qd_gather_components(&self->graph, (qd_capacities){PARTITION_WEIGHT, PARTITION_WEIGHT});
    self->found.count = gathered.count;
    self->found.is_first_pinned = gathered.has_pinned;
    return 2 * gathered.heaviest <= gathered.total_weight;
}

/* ---- The partitions' models ---- */

static uint32_t outputs_of(const qd_model *model, const qd_group *group) {
    return model->kinds.items[group->kind].outputs.count;
}

static void measure_atomic(splitter *self, const qd_group *group, uint32_t number) {
    extent *partition = &self->extents[self->found.partition_of[number]];
    qd_route_range routes = qd_routes_in(self->whole, group, number);
    self->found.number_in_partition[number] = ++partition->atomics;
    partition->groups += partition->latest != group;
    partition->latest = group;
    partition->rows += outputs_of(self->whole, group);
    partition->routes += (uint32_t)(routes.end - routes.first);
    partition->reactors += self->whole->kinds.items[group->kind].type.react != NULL;
}

/* It starts with just the boundary, whose rows are empty. */
static void allocate_partition(const splitter *self, qd_model *partition, const extent *size) {
    const qd_model *whole = self->whole;
    qd_arena *arena = self->arena;
    qd_group boundary = whole->groups.items[0];
    uint32_t first_rows = outputs_of(whole, &boundary);
    *partition = (qd_model){
        .kinds = whole->kinds,
        .groups = {.items = QD_NEW(arena, qd_group, size->groups + 1), .count = 1},
        .latecomers.items = QD_NEW(arena, qd_latecomer, size->latecomers),
        .component_count = 1,
        .row_count = first_rows,
        .is_sealed = true,
        .row_starts = QD_NEW(arena, uint32_t, first_rows + size->rows + 1),
        .routes = QD_NEW(arena, qd_route, size->routes + 1),
        .ranks = QD_NEW(arena, uint32_t, size->atomics + 1),
        .reactors = QD_NEW(arena, uint32_t, size->reactors + 1),
        .whole = whole,
        .origins = QD_NEW(arena, uint32_t, size->atomics + 1),
    };
    boundary.first_row = 0;
    if (partition->groups.items)
        partition->groups.items[0] = boundary;
}

static void copy_routes(const splitter *self, qd_model *partition, uint32_t row) {
    const qd_model *whole = self->whole;
    uint32_t next = partition->row_starts[partition->row_count];
    for (uint32_t at = whole->row_starts[row]; at < whole->row_starts[row + 1]; at++)
        partition->routes[next++] = (qd_route){
            self->found.number_in_partition[whole->routes[at].receiver], whole->routes[at].port};
    partition->row_starts[++partition->row_count] = next;
}

static void copy_atomic(splitter *self, const qd_group *group, uint32_t number) {
    qd_model *partition = &self->models[self->found.partition_of[number]];
    if (partition->origins[partition->component_count - 1] < group->first)
        partition->groups.items[partition->groups.count++] =
            (qd_group){.name = group->name,
                       .state = group->state,
                       .first = partition->component_count,
                       .first_row = partition->row_count,
                       .kind = group->kind,
                       .role = QD_ARRAY};
    partition->groups.items[partition->groups.count - 1].count++;
    partition->origins[partition->component_count++] = number;
    for (uint32_t port = 0; port < outputs_of(partition, group); port++)
        copy_routes(self, partition, qd_first_row(self->whole, group, number) + port);
}

static void copy_ranks(const splitter *self) {
    for (uint32_t rank = 1; rank <= self->whole->reactor_count; rank++) {
        uint32_t number = self->whole->reactors[rank],
                 own = self->found.number_in_partition[number];
        qd_model *partition = &self->models[self->found.partition_of[number]];
        partition->ranks[own] = ++partition->reactor_count;
        partition->reactors[partition->reactor_count] = own;
    }
}

static void copy_latecomers(const splitter *self) {
    for (size_t i = 0; i < self->whole->latecomers.count; i++) {
        qd_latecomer late = self->whole->latecomers.items[i];
        qd_model *partition = &self->models[self->found.partition_of[late.number]];
        late.number = self->found.number_in_partition[late.number];
        partition->latecomers.items[partition->latecomers.count++] = late;
    }
}

static void make_models(splitter *self) {
    self->found.models = self->models = QD_NEW(self->arena, qd_model, self->found.count);
    self->extents = QD_NEW(self->arena, extent, self->found.count);
    if (self->arena->exhausted)
        return;
    for_each_atomic(self, measure_atomic);
    for (size_t i = 0; i < self->whole->latecomers.count; i++)
        self->extents[self->found.partition_of[self->whole->latecomers.items[i].number]]
            .latecomers++;
    for (uint32_t i = 0; i < self->found.count; i++)
        allocate_partition(self, &self->models[i], &self->extents[i]);
    if (self->arena->exhausted)
        return;
    for_each_atomic(self, copy_atomic);
    copy_ranks(self);
    copy_latecomers(self);
}

qd_model_partitioning qd_partition_model(const qd_model *model, qd_load_function *load_of,
                                         qd_arena *arena, qd_arena *scratch) {
    assert(model->is_sealed && !model->whole);
    splitter self = {.whole = model, .load_of = load_of, .arena = arena};
    bool splits = may_split(model, load_of) && falls_apart(&self, scratch);
    arena->exhausted |= scratch->exhausted;
    if (!splits)
        return (qd_model_partitioning){.models = model, .count = 1};
    make_models(&self);
    return self.found;
}
