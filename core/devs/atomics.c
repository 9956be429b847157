#include "devs/atomics.h"

#include "devs/arrivals.h"
#include "devs/classic.h"
#include "devs/context.h"
#include "devs/observers.h"
#include "devs/reactions.h"
#include "devs/structure.h"
#include "devs/thread_pool.h"
#include "devs/transition.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* Chosen by timing the models of bench/kernel. None of them changes a result. */
enum {
    PREFETCHED_ROUTES = 4,
    CACHE_LINE = 64,
    PREFETCHED_BYTES = 4 * CACHE_LINE,
    SMALLEST_CROWD = 2048, /* fewer atomics stay in cache in any order */
    SPARSEST_CROWD = 64    /* one atomic in so many: one for each cache line of their causes */
};

/* ---- Outputs ---- */

/* Whether so many atomics have causes that it pays to go through memory in order. */
QD_HOT bool is_crowd(const qd_population *population) {
    return population->active_count > SMALLEST_CROWD &&
           population->active_count > population->size / SPARSEST_CROWD;
}

static void list_by_number(qd_population *population) {
    const uint8_t *causes = population->causes;
    uint32_t *next = population->active;
    for (uint32_t first = 0; first < population->size; first += 8) {
        uint64_t word = 1;
        uint32_t end = population->size - first < 8 ? population->size : first + 8;
        if (end == first + 8)
            memcpy(&word, causes + first, 8);
        for (uint32_t number = first; word != 0 && number < end; number++) {
            *next = number;
            next += causes[number] != 0;
        }
    }
}

static void sort_active(qd_population *population) {
    uint32_t *active = population->active, count = population->active_count, falls = 0;
    for (uint32_t i = 1; i < count; i++)
        falls += active[i] < active[i - 1];
    if (falls > 0 && is_crowd(population))
        list_by_number(population);
    else if (falls > 0)
        qsort(active, count, sizeof *active, qd_compare_numbers);
}

/* Classic DEVS: the others stay imminent, for a later cycle at this time. */
static void keep_one_imminent(qd_simulation *simulation, uint32_t count, double now) {
    qd_population *population = &simulation->population;
    assert(count == population->active_count);
    uint32_t chosen = qd_select_imminent(simulation, population->active, count);
    for (uint32_t i = 0; i < count; i++) {
        if (population->active[i] != chosen) {
            population->causes[population->active[i]] = 0;
            qd_schedule(population, population->active[i], now);
        }
    }
    population->active[0] = chosen;
    population->active_count = 1;
}

static void send_outputs(qd_population *population, const uint32_t *numbers, uint32_t count,
                         double now) {
    qd_simulation *simulation = (qd_simulation *)population;
    qd_context *context = &simulation->context;
    context->now = now;
    context->phase = QD_SENDING;
    if (count > 1 && (simulation->is_watched || simulation->model->selectors.count > 0 ||
                      is_crowd(population))) {
        sort_active(population);
        if (simulation->model->selectors.count > 0) {
            keep_one_imminent(simulation, count, now);
            count = 1;
        }
    }
    if (simulation->courier.active_count > 0)
        qd_deliver_arrivals(simulation);
    for (uint32_t i = 0; i < count; i++) {
        qd_enter(context, numbers[i]);
        const qd_atomic_type *type = qd_type_of(simulation, context->atomic);
        if (type->output)
            type->output(context->atomic->state, context);
    }
    if (simulation->reactions.ranks)
        qd_react(simulation);
    context->phase = QD_IDLE;
}

/* ---- Transitions ---- */

QD_HOT void settle(qd_simulation *simulation, uint32_t number, unsigned causes, double next) {
    simulation->atomics[number].bag = 0;
    simulation->counts.internal += causes & QD_IMMINENT;
    simulation->counts.external += causes / QD_HAS_INPUT;
    if (next >= 0)
        qd_schedule(&simulation->population, number, next);
}

/* `done` is what the thread pool has returned, if it has been asked. */
static void transit_with_care(qd_simulation *simulation, const uint32_t *numbers, uint32_t count,
                              const double *done) {
    qd_population *population = &simulation->population;
    qd_context *context = &simulation->context;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t number = numbers[i];
        unsigned causes = population->causes[number];
        const qd_atomic_type *type = qd_type_of(simulation, &simulation->atomics[number]);
        double next = done && type->self_contained ? done[i] : qd_transit(context, number, causes);
        if (simulation->is_watched) {
            qd_enter(context, number);
            context->next = next < 0 ? qd_scheduled_time(population, number) : next;
            qd_notify_transition(context, causes);
        }
        settle(simulation, number, causes, next);
        if (type->restructure)
            qd_await_restructuring(simulation, number);
    }
    if (simulation->structure.waiting.count > 0)
        qd_restructure(simulation);
}

static void make_transitions(qd_population *population, const uint32_t *numbers, uint32_t count,
                             double now) {
    qd_simulation *simulation = (qd_simulation *)population;
    qd_context *context = &simulation->context;
    context->now = now;
    context->phase = QD_CHANGING;
    context->gathered_from = 0; /* the values may have moved since an atomic reacted */
    if (count > 1 && (simulation->is_watched || is_crowd(population)))
        sort_active(population);
    const double *done = count > 1 && simulation->thread_pool
                             ? qd_thread_pool_transit(simulation, numbers, count)
                             : NULL;
    if (simulation->is_plain && !done) {
        for (uint32_t i = 0; i < count; i++) {
            unsigned causes = population->causes[numbers[i]];
            settle(simulation, numbers[i], causes, qd_transit(context, numbers[i], causes));
        }
    } else {
        transit_with_care(simulation, numbers, count, done);
    }
    context->phase = QD_IDLE;
    simulation->deliveries.count = 1;
    simulation->own_values.count = context->gathered_from = 0;
    if (context->is_ending)
        qd_conclude(context);
}

/* ---- The population ---- */

QD_HOT void prefetch_atomic(const qd_simulation *simulation, uint32_t number) {
    const qd_population *population = &simulation->population;
    __builtin_prefetch(&simulation->atomics[number]);
    __builtin_prefetch(&population->causes[number]);
    if (simulation->reactions.ranks && number < simulation->model->component_count)
        __builtin_prefetch(&simulation->model->ranks[number]);
    __builtin_prefetch(&simulation->coordinator.agenda.nodes[population->first_id + number]);
}

QD_HOT void prefetch_state(const qd_simulation *simulation, uint32_t number) {
    const qd_atomic *atomic = &simulation->atomics[number];
    size_t size = qd_type_of(simulation, atomic)->state_size;
    for (size_t at = 0; at < size && at < PREFETCHED_BYTES; at += CACHE_LINE)
        __builtin_prefetch((const char *)atomic->state + at);
}

/* The first few, of an atomic whose couplings are still those of the model. */
static qd_route_range first_routes(const qd_simulation *simulation, uint32_t number) {
    const qd_atomic *atomic = &simulation->atomics[number];
    const uint32_t *starts = &simulation->model->row_starts[atomic->rows];
    uint32_t count = starts[simulation->kinds[atomic->kind].outputs.count] - *starts;
    const qd_route *first = &simulation->model->routes[*starts];
    return (qd_route_range){first, first + (count < PREFETCHED_ROUTES ? count : PREFETCHED_ROUTES)};
}

static void prefetch_exits(const qd_simulation *simulation, const uint32_t *numbers,
                           uint32_t count) {
    const qd_model *model = simulation->model;
    for (uint32_t i = 0; i < count; i++) {
        __builtin_prefetch(&model->origins[numbers[i]]);
        __builtin_prefetch(&model->exit_starts[simulation->atomics[numbers[i]].rows]);
    }
    for (uint32_t i = 0; i < count; i++)
        __builtin_prefetch(&model->exits[model->exit_starts[simulation->atomics[numbers[i]].rows]]);
}

/* Each loop follows one pointer further, so that the misses of all the atomics overlap. */
static void prefetch(qd_population *population, const uint32_t *numbers, uint32_t count,
                     double now) {
    (void)now;
    const qd_simulation *simulation = (const qd_simulation *)population;
    const qd_model *model = simulation->model;
    const qd_atomic *atomics = simulation->atomics;
    for (uint32_t i = 0; i < count; i++)
        prefetch_atomic(simulation, numbers[i]);
    for (uint32_t i = 0; i < count; i++)
        prefetch_state(simulation, numbers[i]);
    if (simulation->structure.lives)
        return;
    for (uint32_t i = 0; i < count && simulation->reactions.ranks; i++)
        __builtin_prefetch(&model->reactors[model->ranks[numbers[i]]]);
    for (uint32_t i = 0; i < count; i++)
        __builtin_prefetch(&model->row_starts[atomics[numbers[i]].rows]);
    for (uint32_t i = 0; i < count; i++)
        __builtin_prefetch(&model->routes[model->row_starts[atomics[numbers[i]].rows]]);
    if (model->exit_starts)
        prefetch_exits(simulation, numbers, count);
    for (uint32_t i = 0; i < count; i++)
        for (qd_route_range r = first_routes(simulation, numbers[i]); r.first < r.end; r.first++)
            prefetch_atomic(simulation, r.first->receiver);
}

static void describe(const qd_population *population, uint32_t number, char *name,
                     size_t capacity) {
    (void)snprintf(name, capacity, "%s",
                   qd_name_of((const qd_simulation *)population, number).text);
}

const qd_population_type qd_atomics = {.output = send_outputs,
                                       .transition = make_transitions,
                                       .describe = describe,
                                       .prefetch = prefetch};
