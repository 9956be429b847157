/* A row whose routes lead to other processes has an *exit* to each of them, and each of them has an
 * *entry*: a row of its own with those routes. So a message crosses once, however many get it. */
#include "devs/submodels.h"

#include <assert.h>

/* What a partition needs room for, or has taken of that. */
typedef struct extent {
    uint32_t atomics, groups, rows, routes, reactors, latecomers;
    uint32_t exits, entries, entry_routes;
    const qd_group *latest; /* of the whole model: the last one that it has atomics of */
    uint32_t latest_row;    /* of the whole model, plus 1: the last one that it has an entry for */
} extent;

typedef struct splitter {
    const qd_model *whole;
    const qd_partitioning *partitioning;
    const qd_network *network;
    uint32_t *number_in_partition;
    qd_model *models;
    extent *sizes, *taken;
    qd_arena *arena;
} splitter;

typedef void atomic_function(splitter *self, const qd_group *group, uint32_t number);

static void for_each_atomic(splitter *self, atomic_function *function) {
    const qd_model *whole = self->whole;
    for (const qd_group *group = whole->groups.items;
         group < whole->groups.items + whole->groups.count; group++)
        for (uint32_t i = 0; i < qd_atomics_in(group); i++)
            function(self, group, group->first + i);
}

static uint32_t outputs_of(const qd_model *model, const qd_group *group) {
    return model->kinds.items[group->kind].outputs.count;
}

/* Each partition has a boundary of its own. */
static uint32_t destination_of(const splitter *self, const qd_route *route, uint32_t home) {
    return route->receiver == 0 ? home : self->partitioning->partition_of[route->receiver];
}

static bool is_made(const splitter *self, uint32_t partition) {
    return self->models[partition].is_sealed;
}

/* ---- Measuring ---- */

static void measure_row(splitter *self, const qd_group *group, uint32_t number, uint32_t port) {
    const qd_model *whole = self->whole;
    uint32_t home = self->partitioning->partition_of[number];
    uint32_t row = qd_first_row(whole, group, number) + port;
    for (qd_route_range r = qd_routes_of_row(whole, row); r.first < r.end; r.first++) {
        uint32_t to = destination_of(self, r.first, home);
        extent *size = &self->sizes[to];
        size->routes += to == home;
        size->entry_routes += to != home;
        if (to == home || size->latest_row == row + 1)
            continue;
        size->latest_row = row + 1;
        size->entries++;
        self->sizes[home].exits++;
        qd_channel_open(qd_channel_between(self->network, home, to),
                        qd_lookahead_of(whole, group, port));
        uint32_t *largest = &self->models[to].largest_posted;
        uint32_t value_size = whole->kinds.items[group->kind].outputs.sizes[port];
        *largest = value_size > *largest ? value_size : *largest;
    }
}

static void measure_atomic(splitter *self, const qd_group *group, uint32_t number) {
    extent *size = &self->sizes[self->partitioning->partition_of[number]];
    self->number_in_partition[number] = ++size->atomics;
    size->groups += size->latest != group;
    size->latest = group;
    size->rows += outputs_of(self->whole, group);
    size->reactors += self->whole->kinds.items[group->kind].type.react != NULL;
    for (uint32_t port = 0; port < outputs_of(self->whole, group); port++)
        measure_row(self, group, number, port);
}

/* ---- Copying ---- */

/* It starts with just the boundary, whose rows are empty. */
static void outline_partition(const splitter *self, uint32_t index) {
    const qd_model *whole = self->whole;
    qd_model *partition = &self->models[index];
    qd_group boundary = whole->groups.items[0];
    boundary.first_row = 0;
    partition->whole = whole;
    partition->kinds = whole->kinds;
    partition->groups.count = partition->component_count = 1;
    partition->row_count = outputs_of(whole, &boundary);
    partition->groups.items = QD_NEW(self->arena, qd_group, self->sizes[index].groups + 1);
    if (partition->groups.items)
        partition->groups.items[0] = boundary;
}

static void allocate_partition(const splitter *self, uint32_t index) {
    const extent *size = &self->sizes[index];
    qd_model *partition = &self->models[index];
    qd_arena *arena = self->arena;
    uint32_t rows = partition->row_count + size->rows;
    partition->is_sealed = true;
    partition->has_delays = self->whole->has_delays;
    if (self->whole->largest_posted > partition->largest_posted)
        partition->largest_posted = self->whole->largest_posted;
    partition->latecomers.items = QD_NEW(arena, qd_latecomer, size->latecomers);
    partition->row_starts = QD_NEW(arena, uint32_t, rows + size->entries + 1);
    partition->routes = QD_NEW(arena, qd_route, size->routes + size->entry_routes + 1);
    partition->ranks = QD_NEW(arena, uint32_t, size->atomics + 1);
    partition->reactors = QD_NEW(arena, uint32_t, size->reactors + 1);
    partition->origins = QD_NEW(arena, uint32_t, size->atomics + 1);
    if (index < self->network->first)
        return;
    partition->exit_starts = QD_NEW(arena, uint32_t, rows + 1);
    partition->exits = QD_NEW(arena, qd_channel_exit, size->exits);
}

/* Entries follow the atomics' rows, and their routes the atomics' routes. */
static void copy_crossing(const splitter *self, uint32_t row, qd_route route, uint32_t home,
                          uint32_t to) {
    const extent *size = &self->sizes[to];
    extent *taken = &self->taken[to];
    bool is_new = taken->latest_row != row + 1;
    taken->latest_row = row + 1;
    taken->entries += is_new;
    uint32_t entry =
        outputs_of(self->whole, self->whole->groups.items) + size->rows + taken->entries - 1;
    if (is_new && is_made(self, home))
        self->models[home].exits[self->taken[home].exits++] =
            (qd_channel_exit){qd_channel_between(self->network, home, to), entry};
    if (is_made(self, to)) {
        self->models[to].routes[size->routes + taken->entry_routes++] = route;
        self->models[to].row_starts[entry + 1] = size->routes + taken->entry_routes;
    }
}

static void copy_row(const splitter *self, uint32_t row, uint32_t home) {
    qd_model *partition = &self->models[home];
    extent *taken = &self->taken[home];
    for (qd_route_range r = qd_routes_of_row(self->whole, row); r.first < r.end; r.first++) {
        qd_route route = {self->number_in_partition[r.first->receiver], r.first->port};
        uint32_t to = destination_of(self, r.first, home);
        if (to != home)
            copy_crossing(self, row, route, home, to);
        else if (is_made(self, home))
            partition->routes[taken->routes++] = route;
    }
    if (is_made(self, home))
        partition->row_starts[++partition->row_count] = taken->routes;
    if (partition->exit_starts)
        partition->exit_starts[partition->row_count] = taken->exits;
}

static void copy_atomic(splitter *self, const qd_group *group, uint32_t number) {
    uint32_t home = self->partitioning->partition_of[number];
    qd_model *partition = &self->models[home];
    if (self->taken[home].latest != group)
        partition->groups.items[partition->groups.count++] =
            (qd_group){.name = group->name,
                       .state = group->state,
                       .first = partition->component_count,
                       .first_row = partition->row_count,
                       .kind = group->kind,
                       .role = QD_ARRAY};
    self->taken[home].latest = group;
    partition->groups.items[partition->groups.count - 1].count++;
    if (is_made(self, home))
        partition->origins[partition->component_count] = number;
    partition->component_count++;
    for (uint32_t port = 0; port < outputs_of(self->whole, group); port++)
        copy_row(self, qd_first_row(self->whole, group, number) + port, home);
}

static void copy_ranks(const splitter *self) {
    for (uint32_t rank = 1; rank <= self->whole->reactor_count; rank++) {
        uint32_t number = self->whole->reactors[rank], own = self->number_in_partition[number];
        qd_model *partition = &self->models[self->partitioning->partition_of[number]];
        if (!partition->is_sealed)
            continue;
        partition->ranks[own] = ++partition->reactor_count;
        partition->reactors[partition->reactor_count] = own;
    }
}

static void copy_latecomers(const splitter *self) {
    for (size_t i = 0; i < self->whole->latecomers.count; i++) {
        qd_latecomer late = self->whole->latecomers.items[i];
        qd_model *partition = &self->models[self->partitioning->partition_of[late.number]];
        late.number = self->number_in_partition[late.number];
        if (partition->is_sealed)
            partition->latecomers.items[partition->latecomers.count++] = late;
    }
}

static void make_models(splitter *self, qd_standing standing) {
    const qd_partitioning *partitioning = self->partitioning;
    for_each_atomic(self, measure_atomic);
    for (size_t i = 0; i < self->whole->latecomers.count; i++)
        self->sizes[partitioning->partition_of[self->whole->latecomers.items[i].number]]
            .latecomers++;
    for (uint32_t i = 0; i < partitioning->count; i++) {
        outline_partition(self, i);
        if (qd_rank_of_partition(i, partitioning->count, self->network->count, standing.ranks) ==
            standing.rank)
            allocate_partition(self, i);
    }
    if (self->arena->exhausted)
        return;
    for_each_atomic(self, copy_atomic);
    copy_ranks(self);
    copy_latecomers(self);
}

qd_submodels qd_cut_submodels(const qd_model *model, const qd_partitioning *partitioning,
                              const qd_network *network, qd_standing standing, qd_arena *arena,
                              qd_arena *scratch) {
    if (partitioning->count == 1)
        return (qd_submodels){.models = model};
    splitter self = {model,
                     partitioning,
                     network,
                     QD_NEW(scratch, uint32_t, model->component_count),
                     QD_NEW(arena, qd_model, partitioning->count),
                     QD_NEW(scratch, extent, partitioning->count),
                     QD_NEW(scratch, extent, partitioning->count),
                     arena};
    arena->exhausted |= scratch->exhausted;
    if (!arena->exhausted)
        make_models(&self, standing);
    return (qd_submodels){self.models, self.number_in_partition};
}
