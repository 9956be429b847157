#include "hybrid/driver.h"

#include "devs/streams.h"
#include "hybrid/assignments.h"
#include "hybrid/inlets.h"
#include "hybrid/outlets.h"
#include "hybrid/rewiring.h"
#include "instance/lifecycle.h"
#include "math/ticks.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A diagram that outlives its duration gets this many times as long. That restarts its integrators,
 * so it should be rare, while `auto` and the shortest steps go by the duration, so it should stay
 * near the time. It ends where the fifth power of a time is still far from overflow. */
static const double growth_of_duration = 4, longest_duration = 1e30;

static qd_error *error_of(const qd_gateway *gateway) {
    return &gateway->simulation->coordinator.error;
}

static void fail_run(const qd_gateway *gateway, qd_status status) {
    qd_error *error = error_of(gateway);
    qd_path_text first = qd_name_of(gateway->simulation, gateway->numbers[0]);
    uint32_t last = gateway->numbers[gateway->cluster->member_count - 1];
    if (gateway->cluster->batch)
        qd_fail(error, status, "%s to %s: %s", first.text,
                qd_name_of(gateway->simulation, last).text, error->message);
    else
        qd_fail(error, status, "%s: %s", first.text, error->message);
    gateway->simulation->coordinator.halted = true;
}

/* ---- Making an instance ---- */

static void prime(const void *gateway, double *values) {
    qd_inlets_prime(gateway, values);
}

static qd_status make_instance(const qd_gateway *gateway, bool is_assigned, qd_survey_site site,
                               qd_instance *instance, qd_coordinator *coordinator) {
    *instance = (qd_instance){
        .primer = {.give = gateway->present.count == 0 ? prime : NULL, .context = gateway}};
    qd_arena arena = {0};
    qd_assignment_list own = qd_gateway_assignments(gateway, &arena);
    qd_settings settings = gateway->settings;
    settings.assignments = own.items;
    settings.assignment_count = is_assigned ? own.count : 0;
    qd_status status = arena.exhausted ? qd_out_of_memory(&coordinator->error)
                                       : qd_method_start(gateway->method, instance, gateway->system,
                                                         &settings, site, coordinator);
    qd_arena_free(&arena);
    return status;
}

/* The survey's scales are by the leaves of the cluster's own system. */
static qd_status start_instance(qd_gateway *gateway) {
    qd_survey_site site = gateway->rejoined ? (qd_survey_site){0} : gateway->site;
    QD_TRY(
        make_instance(gateway, true, site, &gateway->instance, &gateway->simulation->coordinator));
    QD_TRY(qd_outlets_start(gateway));
    return qd_gateway_start_probe(gateway);
}

/* Otherwise it can wait for an input, and a run that has nothing else to do ends. */
static bool can_change_alone(const qd_system *system) {
    bool reads_time = false;
    for (uint32_t i = 0; i < system->shape_count; i++)
        reads_time |= system->shapes[i].reads_time;
    return reads_time || system->state_count + system->clock_count + system->delay_count > 0 ||
           qd_count_conditions(system) > 0;
}

static void schedule(qd_gateway *gateway) {
    double now = qd_gateway_now(gateway), duration = gateway->instance.duration;
    if (gateway->is_fresh || qd_inlets_wait(gateway) || qd_outlets_lag(gateway))
        qd_gateway_wake(gateway, now);
    if (gateway->is_stale)
        qd_gateway_wake(gateway, fmax(gateway->next_look, now));
    if (gateway->cluster->has_only_blocks && duration < longest_duration &&
        can_change_alone(gateway->system))
        qd_gateway_wake(gateway, nextafter(duration, INFINITY));
}

/* Makes an instance only for the value of a slot, or to see whether there can be one. */
static qd_status try_instance(const qd_gateway *gateway, bool is_assigned, qd_slot slot,
                              double *value, qd_error *error) {
    qd_coordinator coordinator = {.now = qd_gateway_now(gateway)};
    qd_instance trial;
    qd_status status =
        make_instance(gateway, is_assigned, (qd_survey_site){0}, &trial, &coordinator);
    if (status == QD_OK && value)
        *value = qd_instance_value(&trial, coordinator.now, slot);
    if (status != QD_OK)
        qd_fail(error, status, "%s", coordinator.error.message);
    qd_coordinator_free(&coordinator);
    qd_instance_free(&trial);
    return status;
}

/* The system that batches share knows a member only by its place. One that is joined for this
 * cluster alone fails in the same way, and names it. */
static qd_status name_culprit(qd_gateway *gateway, qd_status status) {
    qd_error named;
    if (gateway->cluster->batch && !gateway->rejoined && status != QD_NO_MEMORY &&
        (qd_gateway_join(gateway, &named) != QD_OK ||
         try_instance(gateway, true, 0, NULL, &named) != QD_OK))
        return qd_fail(error_of(gateway), status, "%s", named.message);
    return status;
}

static qd_status begin(qd_gateway *gateway) {
    qd_settings *settings = &gateway->settings;
    if (gateway->is_stale)
        QD_TRY(qd_gateway_rejoin(gateway, error_of(gateway)));
    gateway->began = qd_gateway_now(gateway);
    if (gateway->cluster->has_only_blocks &&
        gateway->began > qd_time_since(settings->stop, settings->start))
        settings->stop = settings->start + growth_of_duration * gateway->began;
    qd_status status = start_instance(gateway);
    if (status != QD_OK)
        return name_culprit(gateway, status);
    QD_TRY(qd_outlets_catch_up(gateway));
    gateway->has_instance = true;
    gateway->is_fresh = gateway->cluster->input_count > 0;
    qd_inlets_start(gateway);
    schedule(gateway);
    return QD_OK;
}

/* Of an instance that could not be made: whether it can be without the members' assignments. A
 * joined system has them built in, so there they take the blame. */
static bool are_assignments_at_fault(const qd_gateway *gateway) {
    const qd_cluster *cluster = gateway->cluster;
    bool has_any = false;
    for (uint32_t i = 0; i < cluster->member_count; i++)
        has_any |= cluster->members[i]->assignments.count > 0;
    if (!has_any || cluster->templates)
        return has_any;
    return !cluster->system->run_lock && try_instance(gateway, false, 0, NULL, NULL) == QD_OK;
}

/* Unless it is spawned, this comes before the first row. Faulty assignments are then still refused,
 * while faulty inputs come from the run itself, and stop it. */
void qd_gateway_call(qd_gateway *gateway) {
    qd_status status = error_of(gateway)->status;
    if (status == QD_OK && (status = begin(gateway)) != QD_OK)
        fail_run(gateway,
                 status == QD_REFUSED && !are_assignments_at_fault(gateway) ? QD_STOPPED : status);
}

/* Does all that can be done, and refused, without the inputs. */
static qd_status prepare(qd_gateway *gateway) {
    qd_simulation *simulation = gateway->simulation;
    const qd_cluster *cluster = gateway->cluster;
    qd_settings *settings = &gateway->settings;
    uint32_t number = simulation->base + cluster->members[0]->number;
    *settings = simulation->settings;
    settings->seed = qd_hash_mix(
        settings->seed, qd_stream_of(&(qd_context){simulation, .number = gateway->numbers[0]}));
    if (cluster->method)
        settings->method = cluster->method;
    gateway->site = (qd_survey_site){simulation->survey, number};
    QD_TRY(qd_method_find(settings->method, &gateway->method, error_of(gateway)));
    return qd_method_compile(cluster->system, settings, error_of(gateway));
}

void qd_gateway_start(qd_gateway *gateway) {
    if (prepare(gateway) != QD_OK ||
        (gateway->cluster->input_count == 0 && begin(gateway) != QD_OK))
        fail_run(gateway, error_of(gateway)->status);
}

double qd_gateway_value(qd_gateway *gateway, uint32_t variable, uint32_t element) {
    qd_error error;
    if (!gateway->has_instance && gateway->is_stale && !qd_gateway_is_empty(gateway) &&
        qd_gateway_rejoin(gateway, &error) != QD_OK)
        return NAN;
    qd_binding binding = gateway->system->bindings[variable][element];
    double value = NAN;
    if (gateway->has_instance)
        value = qd_instance_value(&gateway->instance, qd_gateway_now(gateway), binding.slot);
    else if (qd_gateway_is_empty(gateway))
        value = gateway->last_values.items[binding.slot];
    else
        try_instance(gateway, true, binding.slot, &value, NULL);
    return qd_signed_value(binding, value);
}

/* ---- The gateway's own atomic ---- */

void qd_gateway_keep_up(qd_gateway *gateway) {
    qd_instance *instance = &gateway->instance;
    double now = qd_gateway_now(gateway);
    if (!gateway->has_instance || now <= instance->duration)
        return;
    assert(gateway->cluster->has_only_blocks);
    instance->duration = growth_of_duration * now;
    qd_instance_relaunch(instance);
    schedule(gateway);
}

static bool is_idle(const qd_instance *instance) {
    for (size_t i = 0; i < instance->populations.count; i++)
        if (instance->populations.items[i]->active_count > 0)
            return false;
    return true;
}

static void drop_instance(qd_gateway *gateway) {
    qd_instance *instance = &gateway->instance;
    qd_summary counts = {0};
    qd_instance_count(instance, &counts);
    gateway->steps += counts.steps;
    gateway->evaluations += counts.evaluations;
    gateway->events += counts.events;
    /* The next instance lasts as long as this one has come to, which a resumed run prolongs. */
    gateway->settings.stop = gateway->cluster->has_only_blocks
                                 ? gateway->settings.start + instance->duration
                                 : gateway->simulation->settings.stop;
    for (size_t i = instance->populations.count; i-- > 0;)
        qd_coordinator_remove(instance->populations.items[i]);
    qd_instance_free(instance);
    gateway->has_instance = false;
    gateway->probe = NULL;
}

static void replace_instance(qd_gateway *gateway) {
    qd_status status = qd_gateway_take_present(gateway, error_of(gateway));
    if (status == QD_OK) {
        qd_inlets_keep(gateway);
        drop_instance(gateway);
        status = begin(gateway);
    }
    if (status != QD_OK)
        fail_run(gateway, status == QD_REFUSED ? QD_STOPPED : status);
}

static void retire(qd_gateway *gateway) {
    if (!is_idle(&gateway->instance))
        qd_gateway_wake(gateway, qd_gateway_now(gateway));
    else if (qd_gateway_take_last_values(gateway, error_of(gateway)) == QD_OK)
        drop_instance(gateway);
    else
        fail_run(gateway, QD_NO_MEMORY);
}

static void attend(qd_population *population, const uint32_t *members, uint32_t count, double now) {
    (void)members, (void)count;
    qd_gateway *gateway = (qd_gateway *)population;
    assert(gateway->has_instance);
    qd_gateway_keep_up(gateway);
    if (qd_gateway_is_empty(gateway)) {
        retire(gateway);
        return;
    }
    bool is_quiet = is_idle(&gateway->instance) && !gateway->is_fresh && !qd_inlets_wait(gateway);
    if (gateway->is_stale && now >= gateway->next_look &&
        qd_gateway_is_settled(gateway, is_quiet)) {
        replace_instance(gateway);
        return;
    }
    if (is_quiet && qd_outlets_lag(gateway) && qd_outlets_catch_up(gateway) == QD_OK)
        qd_instance_relaunch(&gateway->instance);
    if (!gateway->is_fresh)
        qd_inlets_pass_on(gateway);
    gateway->is_fresh = false;
    schedule(gateway);
}

static void describe(const qd_population *population, uint32_t member, char *name,
                     size_t capacity) {
    (void)member;
    const qd_gateway *gateway = (const qd_gateway *)population;
    (void)snprintf(name, capacity, "%s", qd_name_of(gateway->simulation, gateway->numbers[0]).text);
}

/* The populations of its instance were added later, and so have gone already. */
static void destroy(qd_population *population) {
    qd_gateway *gateway = (qd_gateway *)population;
    qd_instance_free(&gateway->instance);
    qd_system_free(gateway->rejoined);
    free(gateway->changes.items);
    free(gateway->present.items);
    free(gateway->last_values.items);
}

qd_gateway *qd_gateway_make(qd_simulation *simulation, const qd_cluster *cluster) {
    static const qd_population_type type = {
        .transition = attend, .describe = describe, .destroy = destroy};
    qd_arena *arena = &simulation->arena;
    uint32_t inputs = cluster->input_count, members = cluster->member_count;
    qd_gateway *gateway = QD_NEW(arena, qd_gateway, 1);
    if (!gateway)
        return NULL;
    *gateway = (qd_gateway){
        .simulation = simulation,
        .cluster = cluster,
        .numbers = QD_NEW(arena, uint32_t, members),
        .system = cluster->system,
        .sources = qd_arena_copy(arena, cluster->sources, inputs, sizeof(uint32_t)),
        .joined_sources = qd_arena_copy(arena, cluster->sources, inputs, sizeof(uint32_t)),
        .is_removed = QD_NEW(arena, bool, members),
        .is_frozen = QD_NEW(arena, bool, members),
        .arrivals = QD_NEW(arena, qd_arrivals, inputs)};
    bool is_made =
        !arena->exhausted &&
        qd_coordinator_add(&simulation->coordinator, &gateway->population, &type, 1) == QD_OK &&
        qd_outlets_make(gateway);
    return is_made ? gateway : NULL;
}

/* ---- Saving and restoring ---- */

/* It is made again as it was, for the same start and stop. A longer run prolongs it afterwards. */
static qd_status remake(qd_gateway *gateway, bool was_rejoined) {
    if (was_rejoined)
        QD_TRY(qd_gateway_join(gateway, error_of(gateway)));
    if (!gateway->has_instance)
        return QD_OK;
    qd_coordinator *coordinator = &gateway->simulation->coordinator;
    double now = coordinator->now;
    coordinator->now = gateway->began;
    qd_status status = start_instance(gateway);
    coordinator->now = now;
    return status;
}

static void archive_wiring(qd_gateway *gateway, qd_archive *archive) {
    const qd_cluster *cluster = gateway->cluster;
    QD_ARCHIVE_ITEMS(archive, gateway->sources, cluster->input_count);
    QD_ARCHIVE_ITEMS(archive, gateway->joined_sources, cluster->input_count);
    QD_ARCHIVE_ITEMS(archive, gateway->is_removed, cluster->member_count);
    QD_ARCHIVE_ITEMS(archive, gateway->is_frozen, cluster->member_count);
    QD_ARCHIVE_VECTOR(archive, &gateway->present);
    if (qd_gateway_is_empty(gateway) && !gateway->has_instance)
        QD_ARCHIVE_VECTOR(archive, &gateway->last_values);
}

void qd_gateway_archive(qd_gateway *gateway, qd_archive *archive) {
    const qd_error *error = error_of(gateway);
    if (archive->is_restoring && !archive->has_failed && prepare(gateway) != QD_OK)
        qd_archive_fail(archive, error->status, error->message);
    if (archive->has_failed)
        return;
    bool was_rejoined = gateway->rejoined != NULL;
    QD_ARCHIVE(archive, was_rejoined);
    QD_ARCHIVE(archive, gateway->population.first_id);
    QD_ARCHIVE_SAVED(archive, gateway);
    if (gateway->has_instance)
        QD_ARCHIVE(archive, gateway->settings.stop);
    QD_ARCHIVE_ITEMS(archive, gateway->arrivals, gateway->cluster->input_count);
    QD_ARCHIVE_VECTOR(archive, &gateway->changes);
    archive_wiring(gateway, archive);
    qd_outlets_archive(gateway, archive);
    if (archive->is_restoring && !archive->has_failed && remake(gateway, was_rejoined) != QD_OK)
        qd_archive_fail(archive, error->status, error->message);
    if (gateway->has_instance && !archive->has_failed)
        qd_instance_archive(&gateway->instance, archive);
}
