#include "devs/simulation.h"

#include "base/settings.h"
#include "devs/arrivals.h"
#include "devs/atomics.h"
#include "devs/boundary.h"
#include "devs/opening.h"
#include "devs/reactions.h"
#include "devs/retention.h"
#include "devs/streams.h"
#include "devs/structure.h"
#include "devs/thread_pool.h"
#include "devs/transition.h"
#include "devs/whereabouts.h"
#include "math/ticks.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A partition with less than one such share of the atomics has enough others beside it to keep
     * the threads busy, and gets no thread pool of its own. */
    MAJOR_SHARE = 8
};

static bool lay_out_group(qd_simulation *simulation, const qd_group *group) {
    const qd_model *model = simulation->model;
    size_t size = simulation->kinds[group->kind].type.state_size;
    uint32_t count = group->role == QD_BOUNDARY ? 1 : qd_atomics_in(group);
    char *states = qd_arena_array(&simulation->arena, count, size);
    for (uint32_t i = 0; states && i < count; i++) {
        simulation->atomics[group->first + i] =
            (qd_atomic){.state = states + i * size,
                        .rows = qd_first_row(model, group, group->first + i),
                        .kind = group->kind};
        if (group->state)
            memcpy(states + i * size, group->state, size);
    }
    return states != NULL;
}

static bool lay_out(qd_simulation *simulation) {
    const qd_model *model = simulation->model;
    simulation->atomics = QD_NEW(&simulation->arena, qd_atomic, model->component_count);
    if (!simulation->atomics || !QD_PUSH(&simulation->deliveries, (qd_delivery){0}) ||
        qd_coordinator_add(&simulation->coordinator, &simulation->population, &qd_atomics,
                           model->component_count) != QD_OK)
        return false;
    for (size_t i = 0; i < model->groups.count; i++)
        if (!lay_out_group(simulation, &model->groups.items[i]))
            return false;
    if ((model->reactor_count > 0 && !qd_reactions_start(simulation)) ||
        !qd_opening_start(simulation) || !qd_inbox_start(simulation) ||
        (qd_extension_of(simulation) && !qd_extension_of(simulation)->lay_out(simulation)))
        return false;
    bool may_use_threads = false;
    for (size_t i = 0; i < model->kinds.count; i++)
        may_use_threads |= model->kinds.items[i].type.self_contained;
    simulation->is_plain &= !qd_restructures(model);
    /* Only its own atomics can change the couplings of a wrapped model or a partition. */
    simulation->retains =
        (!simulation->is_plain || !(simulation->outer || model->whole)) && qd_has_held_ports(model);
    bool is_minor = model->exit_starts ||
                    model->component_count < qd_whole_of(model)->component_count / MAJOR_SHARE;
    return !may_use_threads || simulation->outer || is_minor || qd_thread_pool_start(simulation);
}

/* Keeps no pointer into the caller's settings. */
static bool keep_settings(qd_simulation *simulation, const qd_settings *given) {
    simulation->settings = (qd_settings){
        .method = qd_arena_text(&simulation->arena, given->method, strlen(given->method)),
        .rtol = given->rtol,
        .atol = given->atol,
        .start = given->start,
        .stop = given->stop,
        .interval = given->interval,
        .seed = given->seed,
        .threads = given->threads,
        .announce = given->announce};
    simulation->coordinator.announce = given->announce;
    simulation->coordinator.context = &simulation->context;
    return simulation->settings.method != NULL;
}

static qd_status check_model(const qd_model *model, qd_settings *settings, qd_error *error) {
    if (settings->assignment_count > 0)
        return qd_fail(error, QD_REFUSED, "%s takes its assignments in qd_model_create()",
                       model->groups.items[0].name);
    if (settings->inputs)
        return qd_fail(error, QD_REFUSED, "%s is a DEVS model, which takes no table of inputs",
                       model->groups.items[0].name);
    return qd_settings_complete(settings, error);
}

/* All spawns of a prototype share the numbers that it spans. */
static uint32_t base_within(const qd_context *wrapper) {
    const qd_simulation *outer = wrapper->simulation;
    return qd_is_spawned(outer, wrapper->number)
               ? outer->base + qd_origin_of(outer, wrapper->number)->first
               : qd_global_number(wrapper);
}

qd_simulation *qd_simulation_allocate(const qd_model *model, const qd_settings *settings,
                                      qd_context *wrapper, qd_error *error) {
    if (qd_check_sealed(model, error) != QD_OK)
        return NULL;
    qd_settings complete = settings ? *settings : model->settings;
    if (check_model(model, &complete, error) != QD_OK)
        return NULL;
    qd_simulation *simulation = calloc(1, sizeof *simulation);
    if (!simulation) {
        qd_out_of_memory(error);
        return NULL;
    }
    const qd_simulation *outer = wrapper ? wrapper->simulation : NULL;
    double now = outer ? outer->coordinator.now : 0;
    *simulation = (qd_simulation){
        .model = model,
        .kinds = model->kinds.items,
        .values = outer ? outer->values : &simulation->own_values,
        .base = outer ? base_within(wrapper) : 0,
        .is_plain = true,
        .context = {.simulation = simulation},
        .coordinator.now = now,
        .outer = outer,
        .wrapper = outer ? qd_number_in_whole(outer->model, wrapper->number) : 0,
        .born = now,
        .survey = outer ? outer->survey : NULL,
        .horizon = qd_whole_of(model)->ends_at_stop ? qd_time_since(complete.stop, complete.start)
                                                    : INFINITY};
    qd_inlet_init(&simulation->inlet);
    simulation->streams = outer
                              ? qd_derive_streams(model, qd_stream_of(wrapper), &simulation->arena)
                              : qd_whole_of(model)->streams;
    if (simulation->streams && keep_settings(simulation, &complete) && lay_out(simulation))
        return simulation;
    qd_simulation_free(simulation);
    qd_out_of_memory(error);
    return NULL;
}

void qd_start_all(qd_simulation *simulation) {
    assert(simulation->started == 0);
    qd_visit visit = qd_begin_visit(simulation, simulation->coordinator.now);
    while (simulation->started < simulation->model->component_count &&
           simulation->coordinator.error.status == QD_OK)
        qd_start_atomic(simulation, simulation->started++);
    qd_end_visit(simulation, visit);
}

qd_simulation *qd_simulation_create(const qd_model *model, const qd_settings *settings,
                                    qd_error *error) {
    qd_simulation *simulation = qd_simulation_allocate(model, settings, NULL, error);
    if (!simulation)
        return NULL;
    qd_start_all(simulation);
    if (qd_simulation_status(simulation, error) == QD_OK)
        return simulation;
    qd_simulation_free(simulation);
    return NULL;
}

void qd_simulation_free(qd_simulation *simulation) {
    if (!simulation)
        return;
    qd_thread_pool_stop(simulation->thread_pool);
    /* First, since an atomic may own the memory of other populations. */
    qd_coordinator_free(&simulation->coordinator);
    for (uint32_t number = 0; number < simulation->started; number++)
        qd_destroy_atomic(simulation, number);
    qd_structure_free(&simulation->structure);
    qd_retention_free(&simulation->retention);
    qd_inlet_free(&simulation->inlet);
    free(simulation->context.bag.items);
    free(simulation->deliveries.items);
    free(simulation->contenders.items);
    free(simulation->children.items);
    free(simulation->observers.items);
    free(simulation->assignments.items);
    free(simulation->opening.newborn.items);
    qd_arena_free(&simulation->own_values.arena);
    qd_arena_free(&simulation->arena);
    free(simulation);
}

/* ---- Advancing ---- */

static qd_status run(qd_simulation *simulation, double until, uint64_t limit, qd_error *error) {
    simulation->is_inside = true;
    qd_coordinator_run(&simulation->coordinator, until, limit);
    simulation->is_inside = false;
    return qd_simulation_status(simulation, error);
}

qd_status qd_run_cycles(qd_simulation *simulation, uint64_t count, qd_error *error) {
    QD_TRY(qd_check_between_cycles(simulation, "a step", error));
    return run(simulation, simulation->horizon, count, error);
}

qd_status qd_step(qd_simulation *simulation, qd_error *error) {
    return qd_run_cycles(simulation, 1, error);
}

qd_status qd_check_goal(const qd_simulation *simulation, double time, qd_error *error) {
    if (!(time >= simulation->coordinator.now))
        return qd_fail(error, QD_REFUSED, "cannot run until %.12g, since it is %.12g already", time,
                       simulation->coordinator.now);
    if (time > simulation->horizon)
        return qd_fail(error, QD_REFUSED,
                       "cannot run until %.12g: by the stop time of the settings, the continuous "
                       "systems end at %.12g",
                       time, simulation->horizon);
    return QD_OK;
}

qd_status qd_run_until(qd_simulation *simulation, double time, qd_error *error) {
    QD_TRY(qd_check_between_cycles(simulation, __func__, error));
    QD_TRY(qd_check_goal(simulation, time, error));
    qd_coordinator *coordinator = &simulation->coordinator;
    QD_TRY(run(simulation, time, UINT64_MAX, error));
    if (!coordinator->halted && time < INFINITY)
        coordinator->now = time;
    return QD_OK;
}

double qd_simulation_time(const qd_simulation *simulation) {
    return simulation ? simulation->coordinator.now : NAN;
}

double qd_next_time(qd_simulation *simulation) {
    if (!simulation || simulation->is_inside)
        return NAN;
    qd_coordinator *coordinator = &simulation->coordinator;
    double next = coordinator->halted ? INFINITY : qd_coordinator_next(coordinator);
    return next <= simulation->horizon ? next : INFINITY;
}

qd_counts qd_simulation_counts(const qd_simulation *simulation) {
    if (!simulation)
        return (qd_counts){0};
    qd_counts counts = simulation->counts;
    counts.cycles = simulation->coordinator.cycles;
    return counts;
}
