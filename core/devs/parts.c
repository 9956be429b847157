#include "devs/parts.h"

#include "base/disjoint_sets.h"

enum {
    ATOMICS_A_PART = 256, /* at the least, to pay for its coordinator */
    FEWEST_PARTS = 8      /* none holds more than one such share of the atomics */
};

/* What a part needs room for. */
typedef struct extent {
    uint32_t atomics, groups, rows, routes, reactors;
    const qd_group *latest; /* of the whole model: the last one that it has atomics of */
} extent;

typedef struct splitter {
    const qd_model *whole;
    qd_parts parts;
    qd_model *models;
    extent *extents;
    qd_arena *arena;
} splitter;

static bool may_split(const qd_model *model) {
    if (model->selectors.count > 0 || model->latecomers.count > 0 || model->depth_of_wrapping > 0)
        return false;
    size_t atomics = 0;
    for (size_t i = 0; i < model->groups.count; i++) {
        const qd_group *group = &model->groups.items[i];
        const qd_atomic_type *type = &model->kinds.items[group->kind].type;
        if (qd_atomics_in(group) > 0 && (!type->self_contained || type->restructure))
            return false;
        atomics += qd_atomics_in(group);
    }
    return atomics >= (size_t)ATOMICS_A_PART * FEWEST_PARTS;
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

/* Until the parts are numbered, `part_of` holds the sets, and `number_in_part` their sizes. */
static void join_receivers(splitter *self, const qd_group *group, uint32_t number) {
    qd_route_range routes = qd_routes_in(self->whole, group, number);
    for (const qd_route *route = routes.first; route < routes.end; route++)
        if (route->receiver != 0)
            qd_join_sets(self->parts.part_of, number, route->receiver);
}

static void count_member(splitter *self, const qd_group *group, uint32_t number) {
    (void)group;
    uint32_t root = self->parts.part_of[number] = qd_set_of(self->parts.part_of, number);
    self->parts.number_in_part[root]++;
}

/* Small sets share a part. Returns the size of the largest. */
static uint32_t number_parts(qd_parts *parts, uint32_t component_count) {
    uint32_t filled = 0, largest = 0;
    for (uint32_t number = 0; number < component_count; number++) {
        uint32_t root = parts->part_of[number], size = parts->number_in_part[number];
        if (size > 0 && filled >= ATOMICS_A_PART) {
            parts->count++;
            filled = 0;
        }
        filled += size;
        largest = filled > largest ? filled : largest;
        parts->part_of[number] = root == number ? parts->count - 1 : parts->part_of[root];
    }
    return largest;
}

static bool falls_apart(splitter *self) {
    uint32_t count = self->whole->component_count;
    self->parts.part_of = QD_NEW(self->arena, uint32_t, count);
    self->parts.number_in_part = QD_NEW(self->arena, uint32_t, count);
    if (self->arena->exhausted)
        return false;
    for (uint32_t number = 0; number < count; number++)
        self->parts.part_of[number] = number;
    for_each_atomic(self, join_receivers);
    for_each_atomic(self, count_member);
    return number_parts(&self->parts, count) <=
           qd_model_measure(self->whole).atomics / FEWEST_PARTS;
}

/* ---- The parts' models ---- */

static uint32_t outputs_of(const qd_model *model, const qd_group *group) {
    return model->kinds.items[group->kind].outputs.count;
}

static void measure_atomic(splitter *self, const qd_group *group, uint32_t number) {
    extent *part = &self->extents[self->parts.part_of[number]];
    qd_route_range routes = qd_routes_in(self->whole, group, number);
    self->parts.number_in_part[number] = ++part->atomics;
    part->groups += part->latest != group;
    part->latest = group;
    part->rows += outputs_of(self->whole, group);
    part->routes += (uint32_t)(routes.end - routes.first);
    part->reactors += self->whole->kinds.items[group->kind].type.react != NULL;
}

/* It starts with just the boundary, whose rows are empty. */
static void allocate_part(const splitter *self, qd_model *part, const extent *size) {
    const qd_model *whole = self->whole;
    qd_arena *arena = self->arena;
    qd_group boundary = whole->groups.items[0];
    uint32_t first_rows = outputs_of(whole, &boundary);
    *part = (qd_model){
        .kinds = whole->kinds,
        .groups = {.items = QD_NEW(arena, qd_group, size->groups + 1), .count = 1},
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
    if (part->groups.items)
        part->groups.items[0] = boundary;
}

static void copy_routes(const splitter *self, qd_model *part, uint32_t row) {
    const qd_model *whole = self->whole;
    uint32_t next = part->row_starts[part->row_count];
    for (uint32_t at = whole->row_starts[row]; at < whole->row_starts[row + 1]; at++)
        part->routes[next++] = (qd_route){self->parts.number_in_part[whole->routes[at].receiver],
                                          whole->routes[at].port};
    part->row_starts[++part->row_count] = next;
}

static void copy_atomic(splitter *self, const qd_group *group, uint32_t number) {
    qd_model *part = &self->models[self->parts.part_of[number]];
    if (part->origins[part->component_count - 1] < group->first)
        part->groups.items[part->groups.count++] = (qd_group){.name = group->name,
                                                              .state = group->state,
                                                              .first = part->component_count,
                                                              .first_row = part->row_count,
                                                              .kind = group->kind,
                                                              .role = QD_ARRAY};
    part->groups.items[part->groups.count - 1].count++;
    part->origins[part->component_count++] = number;
    for (uint32_t port = 0; port < outputs_of(part, group); port++)
        copy_routes(self, part, qd_first_row(self->whole, group, number) + port);
}

static void copy_ranks(const splitter *self) {
    for (uint32_t rank = 1; rank <= self->whole->reactor_count; rank++) {
        uint32_t number = self->whole->reactors[rank], own = self->parts.number_in_part[number];
        qd_model *part = &self->models[self->parts.part_of[number]];
        part->ranks[own] = ++part->reactor_count;
        part->reactors[part->reactor_count] = own;
    }
}

static void make_models(splitter *self) {
    self->parts.models = self->models = QD_NEW(self->arena, qd_model, self->parts.count);
    self->extents = QD_NEW(self->arena, extent, self->parts.count);
    if (self->arena->exhausted)
        return;
    for_each_atomic(self, measure_atomic);
    for (uint32_t i = 0; i < self->parts.count; i++)
        allocate_part(self, &self->models[i], &self->extents[i]);
    if (self->arena->exhausted)
        return;
    for_each_atomic(self, copy_atomic);
    copy_ranks(self);
}

qd_parts qd_split_model(const qd_model *model, qd_arena *arena) {
    splitter self = {.whole = model, .parts.count = 1, .arena = arena};
    if (!may_split(model) || !falls_apart(&self))
        return (qd_parts){.models = model, .count = 1};
    make_models(&self);
    return self.parts;
}
