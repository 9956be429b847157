#include "instance/lifecycle.h"

#include "instance/clocks.h"
#include "instance/continuation.h"
#include "instance/delays.h"
#include "instance/features.h"
#include "instance/iteration_setup.h"
#include "instance/projections.h"
#include "instance/state_events.h"
#include "instance/surveyor.h"
#include "instance/table.h"
#include "instance/time_conditions.h"
#include "instance/time_events.h"
#include "math/ticks.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Code that we cannot see into is looked at in at least this many spans of a run. */
enum {
    SAMPLED_SPANS = 500
};

static qd_status allocate(qd_instance *instance) {
    const qd_system *system = instance->system;
    qd_arena *arena = &instance->arena;
    instance->segments = QD_NEW(arena, qd_taylor, system->continuous_end);
    instance->expiries = QD_NEW(arena, double, system->leaves_end);
    instance->nominals = QD_NEW(arena, double, system->leaves_end);
    instance->tolerances = QD_NEW(arena, qd_tolerance, system->leaves_end);
    instance->audiences = QD_NEW(arena, uint8_t, system->leaves_end);
    instance->owners = QD_NEW(arena, qd_integrator *, system->leaves_end);
    instance->followers = QD_NEW(arena, struct qd_follower *, system->leaves_end);
    instance->member_of = QD_NEW(arena, uint32_t, system->node_count - system->first_action);
    if (system->input_rate_count > 0)
        instance->input_rates = QD_NEW(arena, qd_slot, system->leaves_end);
    for (uint32_t i = 0; instance->input_rates && i < system->input_rate_count; i++)
        instance->input_rates[system->input_rates[i].input] = system->input_rates[i].rate;
    instance->frame.segments = instance->segments;
    instance->frame.values = QD_NEW(arena, double, system->slot_count);
    instance->frame.scratch = qd_new_scratch(instance->program, arena);
    qd_evaluator_init(&instance->evaluator, system, instance->program->kernels, arena);
    return qd_instance_check_memory(instance);
}

static qd_status initialize(qd_instance *instance, const qd_settings *settings) {
    const qd_system *system = instance->system;
    double *values = instance->frame.values;
    if (!system->whole)
        QD_TRY(qd_give_inputs(system, settings, values, &instance->coordinator->error));
    if (settings->inputs)
        QD_TRY(qd_table_start(instance, settings->inputs));
    if (instance->primer.give)
        instance->primer.give(instance->primer.context, values);
    qd_settings at_present = *settings;
    at_present.start += instance->primer.present ? 0 : instance->coordinator->now;
    QD_TRY(system->maker->initialize(system, instance->program, &at_present, &instance->frame,
                                     instance->nominals, &instance->coordinator->error));
    if (instance->primer.present)
        memcpy(values, instance->primer.present, system->discrete_end * sizeof *values);
    instance->first_values = qd_hash_bytes(values, system->slot_count * sizeof *values);
    for (qd_slot leaf = 0; leaf < system->leaves_end; leaf++) {
        qd_instance_hold(instance, leaf, instance->coordinator->now);
        instance->tolerances[leaf] =
            (qd_tolerance){instance->rtol, instance->atol * instance->nominals[leaf]};
    }
    return QD_OK;
}

qd_status qd_instance_init(qd_instance *instance, const qd_system *system,
                           const qd_settings *settings, qd_request request, qd_survey_site site,
                           qd_coordinator *coordinator) {
    assert(settings->atol > 0 && settings->stop >= settings->start && "the settings are complete");
    *instance = (qd_instance){
        .primer = instance->primer,
        .system = system,
        .coordinator = coordinator,
        .arena.recycler = qd_recycler_of(coordinator),
        .frame = {.start = settings->start,
                  .seed = settings->seed,
                  .recycler = qd_recycler_of(coordinator),
                  .expense = &instance->expense},
        .rtol = settings->rtol,
        .atol = settings->atol,
        .fineness = 1,
        .duration = qd_time_since(settings->stop, settings->start),
        .request = request,
        .is_checked = settings->accuracy > 0,
    };
    instance->frame.longest_sampled_span = system->longest_sampled_span > 0
                                               ? system->longest_sampled_span
                                               : instance->duration / SAMPLED_SPANS;
    QD_TRY(system->maker->program(system, request, &instance->program, &coordinator->error));
    QD_TRY(allocate(instance));
    QD_TRY(initialize(instance, settings));
    QD_TRY(qd_surveyor_start(instance, site));
    QD_TRY(qd_continuation_start(instance));
    QD_TRY(qd_iteration_start(instance));
    QD_TRY(qd_time_events_start(instance));
    QD_TRY(qd_time_conditions_start(instance));
    QD_TRY(qd_state_events_start(instance));
    QD_TRY(qd_clocks_start(instance));
    QD_TRY(qd_projections_start(instance));
    qd_time_events_launch(instance->time_events);
    QD_TRY(qd_delays_start(instance));
    return system->maker->attach ? system->maker->attach(instance) : QD_OK;
}

void qd_instance_free(qd_instance *instance) {
    if (instance->frame.scratch && instance->program->release)
        instance->program->release(instance->program, &instance->frame);
    qd_recycle(instance->arena.recycler, instance->populations.items);
    qd_arena_free(&instance->arena);
    *instance = (qd_instance){0};
}

static void archive_values(qd_instance *instance, qd_archive *archive) {
    const qd_system *system = instance->system;
    QD_ARCHIVE_ITEMS(archive, instance->frame.values, system->discrete_end);
    QD_ARCHIVE_ITEMS(archive, instance->segments, system->continuous_end);
    QD_ARCHIVE_ITEMS(archive, instance->expiries, system->leaves_end);
    QD_ARCHIVE_ITEMS(archive, instance->audiences, system->leaves_end);
    if (instance->program->archive)
        instance->program->archive(instance->program, &instance->frame, archive);
}

void qd_instance_archive(qd_instance *instance, qd_archive *archive) {
    qd_archive_expect(archive, &instance->first_values, sizeof instance->first_values,
                      "it is of a run with other parameters or start values");
    QD_ARCHIVE_SAVED(archive, instance);
    const char **texts[] = {&instance->method, &instance->reason, &instance->farewell,
                            &instance->warning, &instance->doubt};
    for (size_t i = 0; i < QD_COUNT(texts); i++)
        qd_archive_text(archive, texts[i], &instance->arena);
    archive_values(instance, archive);
    qd_features_archive(instance, archive);
    /* A supervisor makes its later integrators again as it is restored, so the list may grow. */
    for (size_t i = 0; i < instance->populations.count && !archive->has_failed; i++) {
        qd_population *population = instance->populations.items[i];
        QD_ARCHIVE(archive, population->first_id);
        population->type->archive(population, archive);
    }
    for (qd_integrator *it = instance->integrators; it && archive->is_restoring; it = it->next)
        for (uint32_t i = 0; it->is_active && i < it->subset.count; i++)
            instance->owners[it->subset.states[i]] = it;
}

void qd_instance_prolong(qd_instance *instance, double duration, double now, qd_archive *archive) {
    if (!archive->is_restoring || archive->has_failed || instance->duration == duration)
        return;
    if (instance->system->terminal != QD_NONE) {
        qd_archive_fail(archive, QD_REFUSED, "a model with terminal() must keep its stop time");
        return;
    }
    instance->duration = duration;
    instance->coordinator->now = now;
    qd_instance_relaunch(instance);
}

void qd_instance_relaunch(qd_instance *instance) {
    double now = instance->coordinator->now;
    qd_instance_pause(instance);
    for (qd_integrator *it = instance->integrators; it; it = it->next)
        if (it->subset.count > 0 && instance->owners[it->subset.states[0]] == it)
            qd_instance_assign(it);
    for (size_t i = 0; i < instance->populations.count; i++)
        if (instance->populations.items[i]->type->prolong)
            instance->populations.items[i]->type->prolong(instance->populations.items[i], now);
}
