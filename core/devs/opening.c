#include "devs/opening.h"

#include "base/disjoint_sets.h"
#include "base/rows.h"
#include "devs/links.h"

#include <assert.h>
#include <stdlib.h>

static void add(qd_model *model, qd_latecomer latecomer) {
    if (qd_model_is_open(model) && !QD_PUSH(&model->latecomers, latecomer))
        qd_model_fail(model, QD_NO_MEMORY, "out of memory");
}

void qd_add_latecomer(qd_model *model, qd_id atomic, uint32_t round) {
    add(model, (qd_latecomer){.round = round, .number = atomic.number});
}

void qd_add_latecomers_of(qd_model *model, qd_id wrapper, const qd_model *inner) {
    const qd_latecomer *all = inner->latecomers.items;
    for (size_t i = 0; i < inner->latecomers.count; i++)
        if (i == 0 || all[i].round != all[i - 1].round)
            add(model, (qd_latecomer){all[i].round, wrapper.number, .is_wrapper = true});
}

/* ---- Planning the rounds ---- */

typedef struct node {
    uint32_t rounds; /* that it takes itself */
    uint32_t first_round;
    uint32_t finished; /* its place in the list below, from 1 */
    bool is_seen, is_silent;
} node;

typedef struct visit {
    uint32_t number;
    uint32_t ahead; /* the next of its receivers to visit, as a place in their rows */
} visit;

/* Atomics that are called together count as one, their leader. */
typedef struct planner {
    const qd_model *model;
    node *nodes;
    uint32_t *leaders; /* the parents of disjoint sets */
    qd_rows receivers; /* by leader */
    visit *stack;
    uint32_t *finished; /* each atomic after those that it leads to, but for loops */
    uint32_t finished_count;
} planner;

static uint32_t leader_of(const planner *self, uint32_t number) {
    return qd_set_of(self->leaders, number);
}

/* The systems of an array are called together, so it cannot matter how they are integrated. */
static void find_leaders(const planner *self, const qd_latecomer *first, const qd_latecomer *end) {
    const qd_model *model = self->model;
    for (uint32_t number = 0; number < model->component_count; number++)
        self->leaders[number] = model->leaders ? model->leaders[number] : number;
    for (const qd_latecomer *late = first; late < end; late++)
        qd_join_sets(self->leaders, late->number, qd_group_of(model, late->number)->first);
}

/* Nothing passes through the outside world, or through one that waits for the last round. */
static void list_receivers(planner *self) {
    const qd_model *model = self->model;
    for (const qd_group *group = model->groups.items + 1;
         group < model->groups.items + model->groups.count; group++)
        for (uint32_t at = group->first; at < group->first + qd_atomics_in(group); at++)
            for (qd_route_range r = qd_routes_in(model, group, at);
                 r.first < r.end && !self->nodes[at].is_silent; r.first++)
                qd_rows_add(&self->receivers, leader_of(self, at),
                            leader_of(self, r.first->receiver));
}

static void search_from(planner *self, uint32_t number) {
    const uint32_t *starts = self->receivers.starts;
    for (size_t depth = 0;;) {
        if (!self->nodes[number].is_seen)
            self->stack[depth++] = (visit){number, starts[number]};
        self->nodes[number].is_seen = true;
        for (;
             depth > 0 && self->stack[depth - 1].ahead == starts[self->stack[depth - 1].number + 1];
             depth--) {
            self->finished[self->finished_count++] = self->stack[depth - 1].number;
            self->nodes[self->stack[depth - 1].number].finished = self->finished_count;
        }
        if (depth == 0)
            return;
        number = self->receivers.items[self->stack[depth - 1].ahead++];
    }
}

static void pass_rounds_on(const planner *self) {
    for (uint32_t i = self->finished_count; i-- > 0;) {
        const node *from = &self->nodes[self->finished[i]];
        QD_EACH (receiver, &self->receivers, self->finished[i]) {
            node *to = &self->nodes[*receiver];
            if (to->finished < from->finished && to->first_round < from->first_round + from->rounds)
                to->first_round = from->first_round + from->rounds;
        }
    }
}

static bool assign_rounds(planner *self, qd_latecomer *first, const qd_latecomer *end,
                          qd_arena *arena) {
    find_leaders(self, first, end);
    for (const qd_latecomer *late = first; late < end; late++) {
        if (late->round != QD_LAST_ROUND)
            self->nodes[leader_of(self, late->number)].rounds = late->round + 1;
        else
            self->nodes[late->number].is_silent = !late->is_wrapper;
    }
    for (qd_rows_begin(&self->receivers, self->model->component_count, arena);
         qd_rows_pass(&self->receivers, arena);)
        list_receivers(self);
    if (arena->exhausted)
        return false;
    for (const qd_latecomer *late = first; late < end; late++)
        if (late->round != QD_LAST_ROUND)
            search_from(self, leader_of(self, late->number));
    pass_rounds_on(self);
    for (qd_latecomer *late = first; late < end; late++)
        if (late->round != QD_LAST_ROUND)
            late->round += self->nodes[leader_of(self, late->number)].first_round;
    return true;
}

static int by_round(const void *left, const void *right) {
    const qd_latecomer *a = left, *b = right;
    return a->round != b->round ? qd_compare_numbers(&a->round, &b->round)
                                : qd_compare_numbers(&a->number, &b->number);
}

qd_status qd_plan_opening(qd_model *model) {
    assert(model->routes);
    qd_latecomer *all = model->latecomers.items;
    size_t count = model->latecomers.count;
    if (count == 0)
        return QD_OK;
    qd_arena arena = {0};
    planner self = {.model = model,
                    .nodes = QD_NEW(&arena, node, model->component_count),
                    .leaders = QD_NEW(&arena, uint32_t, model->component_count),
                    .stack = QD_NEW(&arena, visit, model->component_count),
                    .finished = QD_NEW(&arena, uint32_t, model->component_count)};
    bool has_memory = !arena.exhausted && assign_rounds(&self, all, all + count, &arena);
    qd_arena_free(&arena);
    qsort(all, count, sizeof *all, by_round);
    return has_memory ? QD_OK : qd_out_of_memory(&model->error);
}

/* ---- The order of newborns ---- */

/* The planner knows a newborn by its place among those that wait. */
typedef struct newborn {
    qd_id id;
    uint32_t place, round;
} newborn;

static int by_round_and_place(const void *left, const void *right) {
    const newborn *a = left, *b = right;
    return a->round != b->round ? qd_compare_numbers(&a->round, &b->round)
                                : qd_compare_numbers(&a->place, &b->place);
}

/* Only direct couplings count, so that a birth costs nothing for the rest of the model. */
static void list_newborn_receivers(planner *self, const qd_simulation *simulation,
                                   const newborn *by_number, uint32_t count) {
    const qd_changes *structure = &simulation->structure;
    for (const newborn *from = by_number; from < by_number + count; from++) {
        const qd_atomic *atomic = &simulation->atomics[from->id.number];
        for (uint32_t port = 0; port < simulation->kinds[atomic->kind].outputs.count; port++) {
            for (uint32_t at = structure->rows.items[atomic->rows - QD_REWIRED + port]; at != 0;
                 at = structure->links.items[at].lists[QD_OUTGOING].next) {
                const newborn *to = bsearch(&structure->links.items[at].route.receiver, by_number,
                                            count, sizeof *to, qd_compare_numbers);
                if (to)
                    qd_rows_add(&self->receivers, from->place, to->place);
            }
        }
    }
}

static bool sort_newborns(const qd_simulation *simulation, newborn *all, uint32_t count,
                          qd_arena *arena) {
    planner self = {.nodes = QD_NEW(arena, node, count),
                    .stack = QD_NEW(arena, visit, count),
                    .finished = QD_NEW(arena, uint32_t, count)};
    qsort(all, count, sizeof *all, qd_compare_numbers);
    for (qd_rows_begin(&self.receivers, count, arena); qd_rows_pass(&self.receivers, arena);)
        list_newborn_receivers(&self, simulation, all, count);
    if (arena->exhausted)
        return false;
    for (uint32_t place = 0; place < count; place++) {
        self.nodes[place].rounds = 1;
        search_from(&self, place);
    }
    pass_rounds_on(&self);
    for (newborn *it = all; it < all + count; it++)
        it->round = self.nodes[it->place].first_round;
    qsort(all, count, sizeof *all, by_round_and_place);
    return true;
}

/* Of those born since the last call: puts each after those that lead to it, and otherwise keeps
 * their order. False if memory is out. */
static bool order_newborns(qd_simulation *simulation) {
    qd_opening *opening = &simulation->opening;
    uint32_t first = opening->ordered, waiting = (uint32_t)opening->newborn.count - first;
    opening->ordered += waiting;
    if (waiting < 2)
        return true;
    qd_id *ids = opening->newborn.items + first;
    qd_arena arena = {0};
    newborn *all = QD_NEW(&arena, newborn, waiting);
    uint32_t count = 0;
    for (uint32_t i = 0; all && i < waiting; i++) {
        all[count] = (newborn){ids[i], .place = count};
        count += qd_is_alive(simulation, ids[i]);
    }
    bool has_memory = all && sort_newborns(simulation, all, count, &arena);
    for (uint32_t i = 0; has_memory && i < count; i++)
        ids[i] = all[i].id;
    if (has_memory)
        opening->newborn.count = opening->ordered = first + count;
    qd_arena_free(&arena);
    return has_memory;
}

/* ---- Calling them ---- */

static bool has_rounds_left(const qd_simulation *simulation) {
    return simulation->opening.called < simulation->model->latecomers.count;
}

bool qd_is_opening(const qd_context *context) {
    return has_rounds_left(context->simulation);
}

static void call_round(qd_simulation *simulation, double now) {
    const qd_latecomer *all = simulation->model->latecomers.items;
    uint32_t *called = &simulation->opening.called, round = all[*called].round;
    for (; has_rounds_left(simulation) && all[*called].round == round; ++*called) {
        const qd_atomic *atomic = &simulation->atomics[all[*called].number];
        if (atomic->kind == QD_NO_KIND)
            continue;
        if (all[*called].is_wrapper)
            call_round(qd_wrapped_simulation(atomic->state), now);
        qd_schedule(&simulation->population, all[*called].number, now);
    }
}

/* Those of a wrapped model are for the one around it to call. */
static bool has_own_rounds_left(const qd_simulation *simulation) {
    return !simulation->outer && has_rounds_left(simulation);
}

/* The first with rounds left of those that have been ordered, or 0. */
static uint32_t next_newborn(qd_simulation *simulation) {
    qd_opening *opening = &simulation->opening;
    for (; opening->first_newborn < opening->ordered; opening->first_newborn++) {
        qd_id id = opening->newborn.items[opening->first_newborn];
        if (qd_is_alive(simulation, id) &&
            has_rounds_left(qd_simulation_within(simulation, id.number)))
            return id.number;
    }
    if (opening->ordered == opening->newborn.count)
        opening->newborn.count = opening->first_newborn = opening->ordered = 0;
    return 0;
}

bool qd_add_newborn(qd_simulation *simulation, uint32_t number) {
    if (!has_rounds_left(qd_simulation_within(simulation, number)))
        return true;
    qd_schedule(&simulation->opening.caller, 0, simulation->coordinator.now);
    return QD_PUSH(&simulation->opening.newborn, qd_id_of(simulation, number));
}

static qd_simulation *simulation_of(qd_population *caller) {
    return (qd_simulation *)(void *)((char *)caller - offsetof(qd_simulation, opening.caller));
}

static void call_if_alone(qd_population *caller, const uint32_t *members, uint32_t count,
                          double now) {
    (void)members, (void)count;
    const qd_coordinator *coordinator = caller->coordinator;
    if (coordinator->pending_stages != 1U << caller->stage ||
        coordinator->pending[caller->stage] != caller || caller->next_pending)
        return;
    qd_simulation *simulation = simulation_of(caller);
    if (!order_newborns(simulation)) {
        qd_coordinator_fail(&simulation->coordinator, QD_NO_MEMORY, "out of memory");
        return;
    }
    uint32_t number = next_newborn(simulation);
    if (has_own_rounds_left(simulation)) {
        call_round(simulation, now);
    } else if (number != 0) {
        call_round(qd_simulation_within(simulation, number), now);
        qd_schedule(&simulation->population, number, now);
    }
}

static void stay_on(qd_population *caller, const uint32_t *members, uint32_t count, double now) {
    (void)members, (void)count;
    qd_simulation *simulation = simulation_of(caller);
    bool has_more = has_own_rounds_left(simulation) || next_newborn(simulation) != 0 ||
                    simulation->opening.newborn.count > 0;
    qd_schedule(caller, 0, has_more ? now : INFINITY);
}

static void describe(const qd_population *caller, uint32_t member, char *name, size_t capacity) {
    (void)caller, (void)member;
    (void)snprintf(name, capacity, "the initialization of systems");
}

bool qd_opening_start(qd_simulation *simulation) {
    static const qd_population_type type = {.stage = QD_STAGES - 1,
                                            .output = call_if_alone,
                                            .transition = stay_on,
                                            .describe = describe};
    qd_population *caller = &simulation->opening.caller;
    if (!has_own_rounds_left(simulation) && !simulation->model->spawns_latecomers)
        return true;
    if (qd_coordinator_add(&simulation->coordinator, caller, &type, 1) != QD_OK)
        return false;
    qd_schedule(caller, 0, has_own_rounds_left(simulation) ? 0 : INFINITY);
    return true;
}
