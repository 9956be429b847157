#include "stepwise/instance.h"

#include "base/settings.h"
#include "base/summary.h"
#include "instance/iteration.h"
#include "instance/lifecycle.h"
#include "instance/publish.h"
#include "math/polynomial.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CYCLES_A_POLL = 64 /* between calls of keep_going, which then cost little beside them */
};

/* Of the run's length: how far a time that was added up from a million steps may miss the stop. */
#define STOP_ROUND_OFF 1e-9

/* ---- What the program has given ---- */

qd_given *qd_entry_for(const qd_system_instance *self, qd_given_list *list, uint32_t variable,
                       uint32_t element) {
    uint32_t *place = &list->places[self->system->bindings[variable][element].slot];
    if (*place == 0) {
        list->items[list->count] = (qd_given){variable, element, NAN, 0};
        *place = ++list->count;
    }
    return &list->items[*place - 1];
}

static void clear(const qd_system_instance *self, qd_given_list *list) {
    while (list->count > 0)
        list->places[qd_binding_of(self, &list->items[--list->count]).slot] = 0;
}

static void drive_input(qd_instance *instance, qd_slot input, double value, double slope,
                        double now) {
    double before = qd_taylor_at(&instance->segments[input], now);
    qd_taylor line = {.c = {isnan(value) ? before : value, slope}, .origin = now};
    if (line.c[0] != before || slope != instance->segments[input].c[1])
        qd_instance_drive(instance, input, &line, INFINITY, line.c[0] != before);
}

static void pass_changes_on(qd_population *inlet, const uint32_t *members, uint32_t count,
                            double now) {
    (void)members, (void)count;
    qd_system_instance *self = (qd_system_instance *)inlet;
    for (uint32_t i = 0; i < self->changes.count; i++) {
        const qd_given *change = &self->changes.items[i];
        qd_binding binding = qd_binding_of(self, change);
        qd_slot slot = binding.slot;
        double value = qd_signed_value(binding, change->value);
        if (slot >= self->system->state_count && slot < self->system->leaves_end)
            drive_input(&self->instance, slot, value, qd_signed_value(binding, change->slope), now);
        else if (value != qd_instance_value(&self->instance, now, slot))
            qd_iteration_submit(self->instance.iteration, slot, value);
    }
    clear(self, &self->changes);
}

static void describe(const qd_population *inlet, uint32_t member, char *name, size_t capacity) {
    (void)inlet, (void)member;
    (void)snprintf(name, capacity, "what the program has set");
}

static void keep_nothing(qd_population *inlet, qd_archive *archive) {
    (void)inlet, (void)archive;
}

/* ---- Making the internal instance ---- */

static const char *name_of(const qd_system *system, const qd_given *given, qd_arena *arena) {
    const qd_variable *variable = &system->variables[given->variable];
    if (variable->rank == 0)
        return variable->name;
    size_t size = qd_element_name(variable, given->element, (char[1]){0}, 1) + 1;
    char *name = QD_NEW(arena, char, size);
    if (name)
        qd_element_name(variable, given->element, name, size);
    return name;
}

/* The assignments of the settings, and then the program's. */
static qd_settings settings_with_starts(const qd_system_instance *self, qd_arena *arena) {
    qd_settings settings = self->settings;
    if (self->starts.count == 0)
        return settings;
    size_t own = settings.assignment_count;
    qd_assignment *all = QD_NEW(arena, qd_assignment, own + self->starts.count);
    for (size_t i = 0; all && i < own + self->starts.count; i++)
        all[i] = i < own
                     ? settings.assignments[i]
                     : (qd_assignment){name_of(self->system, &self->starts.items[i - own], arena),
                                       self->starts.items[i - own].value};
    settings.assignments = all;
    settings.assignment_count += self->starts.count;
    return settings;
}

static qd_status failure_of(const qd_system_instance *self, qd_error *error) {
    const qd_error *failure = &self->coordinator.error;
    if (failure->status != QD_OK && error)
        *error = *failure;
    return failure->status;
}

qd_status qd_make_from(qd_system_instance *self, const double *present, qd_error *error) {
    static const qd_population_type inlet = {.stage = QD_SOURCE_STAGE,
                                             .transition = pass_changes_on,
                                             .describe = describe,
                                             .archive = keep_nothing};
    assert(!self->is_made);
    self->is_made = true;
    self->coordinator = (qd_coordinator){.agenda.recycler = &self->recycler};
    self->coordinator.now = present ? self->now : 0;
    self->instance.primer.present = present;
    qd_arena scratch = {.recycler = &self->recycler};
    qd_settings settings = settings_with_starts(self, &scratch);
    if (scratch.exhausted)
        qd_out_of_memory(&self->coordinator.error);
    else if (qd_method_start(self->method, &self->instance, self->system, &settings,
                             (qd_survey_site){self->tolerances, 0}, &self->coordinator) == QD_OK)
        qd_instance_populate(&self->instance, &self->inlet, &inlet, 1);
    qd_arena_free(&scratch);
    qd_status status = failure_of(self, error);
    if (status != QD_OK)
        qd_unmake(self);
    return status;
}

qd_status qd_make(qd_system_instance *self, qd_error *error) {
    return qd_make_from(self, NULL, error);
}

void qd_unmake(qd_system_instance *self) {
    if (!self->is_made)
        return;
    qd_lock_runs(self->system->run_lock);
    qd_coordinator_free(&self->coordinator);
    qd_instance_free(&self->instance);
    qd_unlock_runs(self->system->run_lock);
    self->is_made = false;
}

/* ---- Advancing ---- */

double qd_latest_time(const qd_settings *settings) {
    return settings->stop + STOP_ROUND_OFF * (settings->stop - settings->start);
}

/* Changes wait for the first advance, since the system may yet be initialized again. */
qd_status qd_catch_up(qd_system_instance *self, qd_error *error) {
    if (!self->is_made)
        QD_TRY(qd_make(self, error));
    qd_coordinator_run(&self->coordinator, self->now, UINT64_MAX);
    if (self->has_advanced && self->changes.count > 0 && !self->coordinator.halted) {
        qd_schedule(&self->inlet, 0, self->now);
        qd_coordinator_run(&self->coordinator, self->now, UINT64_MAX);
    }
    return failure_of(self, error);
}

static void stay_at_last_cycle(qd_system_instance *self) {
    if (self->coordinator.now > self->now) {
        self->now = self->coordinator.now;
        self->time = self->settings.start + self->now;
    }
}

static qd_status run_until(qd_system_instance *self, double time, qd_error *error) {
    if (!self->is_made)
        QD_TRY(qd_make(self, error));
    self->has_advanced = true;
    QD_TRY(qd_catch_up(self, error));
    const qd_settings *settings = &self->settings;
    double goal = qd_max(qd_time_since(time, settings->start), self->now);
    while (qd_coordinator_run(&self->coordinator, goal,
                              settings->keep_going ? CYCLES_A_POLL : UINT64_MAX)) {
        stay_at_last_cycle(self);
        if (!settings->keep_going(settings->context, self->time))
            return qd_fail(error, QD_INTERRUPTED, "interrupted at t = %.12g", self->time);
    }
    if (self->coordinator.halted) {
        stay_at_last_cycle(self);
        return failure_of(self, error);
    }
    self->time = time;
    self->now = goal;
    return QD_OK;
}

qd_status qd_advance(qd_system_instance *instance, double time, qd_error *error) {
    if (!instance)
        return qd_fail(error, QD_REFUSED, "qd_advance needs an instance");
    double stop = instance->settings.stop;
    if (time > qd_latest_time(&instance->settings))
        return qd_fail(error, QD_REFUSED,
                       "cannot advance to t = %.12g: the instance has the stop time %.12g", time,
                       stop);
    if (!(time >= instance->time))
        return qd_fail(error, QD_REFUSED, "cannot advance to t = %.12g, since it is %.12g already",
                       time, instance->time);
    qd_lock_runs(instance->system->run_lock);
    qd_status status = run_until(instance, qd_min(time, stop), error);
    qd_unlock_runs(instance->system->run_lock);
    return status;
}

double qd_system_instance_time(const qd_system_instance *instance) {
    return instance ? instance->time : NAN;
}

qd_summary qd_system_instance_summary(const qd_system_instance *instance) {
    qd_summary summary = {.end_time = qd_system_instance_time(instance)};
    qd_mark_unchecked(&summary.accuracy, "an instance is not checked");
    if (!instance || !instance->is_made)
        return summary;
    qd_instance_count(&instance->instance, &summary);
    summary.accuracy.rtol = instance->settings.rtol;
    summary.complete = instance->coordinator.error.status == QD_OK &&
                       (instance->coordinator.halted || instance->time == instance->settings.stop);
    return summary;
}

/* ---- Its life ---- */

void qd_reset(qd_system_instance *instance) {
    if (!instance)
        return;
    qd_unmake(instance);
    clear(instance, &instance->starts);
    clear(instance, &instance->changes);
    instance->has_advanced = false;
    instance->time = instance->settings.start;
    instance->now = 0;
}

static qd_status keep_settings(qd_system_instance *self, const qd_settings *given,
                               qd_error *error) {
    qd_assignment *assignments = QD_NEW(&self->arena, qd_assignment, given->assignment_count);
    for (size_t i = 0; assignments && i < given->assignment_count; i++) {
        const char *name = given->assignments ? given->assignments[i].name : NULL;
        if (!name)
            return qd_fail(error, QD_REFUSED, "assignment %zu has no name", i);
        assignments[i] = (qd_assignment){qd_arena_text(&self->arena, name, strlen(name)),
                                         given->assignments[i].value};
    }
    self->settings = *given;
    self->settings.assignments = assignments;
    self->settings.times = NULL;
    self->settings.record = self->settings.resume = NULL;
    self->settings.interval = self->settings.accuracy = 0;
    QD_TRY(qd_settings_complete(&self->settings, error));
    QD_TRY(qd_method_find(self->settings.method, &self->method, error));
    self->settings.method = self->method->name;
    return QD_OK;
}

static qd_given_list make_list(qd_slot slot_count, qd_arena *arena) {
    return (qd_given_list){QD_NEW(arena, qd_given, slot_count), QD_NEW(arena, uint32_t, slot_count),
                           0};
}

static qd_status set_up(qd_system_instance *self, const qd_settings *settings, qd_error *error) {
    const qd_system *system = self->system;
    QD_TRY(keep_settings(self, settings, error));
    uint32_t largest = 0;
    for (uint32_t v = 0; v < system->variable_count; v++)
        largest = system->variables[v].size > largest ? system->variables[v].size : largest;
    self->slots = QD_NEW(&self->arena, qd_slot, largest);
    self->starts = make_list(system->slot_count, &self->arena);
    self->changes = make_list(system->discrete_end, &self->arena);
    if (self->arena.exhausted)
        return qd_out_of_memory(error);
    self->time = self->settings.start;
    qd_lock_runs(system->run_lock);
    qd_status status = qd_make(self, error);
    qd_unlock_runs(system->run_lock);
    return status;
}

qd_system_instance *qd_instantiate(const qd_system *system, const qd_settings *settings,
                                   qd_error *error) {
    if (!system || system->maker->run) {
        qd_fail(error, QD_REFUSED, "qd_instantiate needs a system of equations%s",
                system ? "; drive a DEVS model through qd_simulation_create()" : "");
        return NULL;
    }
    qd_system_instance *self = calloc(1, sizeof *self);
    if (!self) {
        qd_out_of_memory(error);
        return NULL;
    }
    self->system = system;
    qd_settings given = settings ? *settings : qd_default_settings(system);
    if (set_up(self, &given, error) == QD_OK)
        return self;
    qd_system_instance_free(self);
    return NULL;
}

void qd_system_instance_free(qd_system_instance *instance) {
    if (!instance)
        return;
    qd_unmake(instance);
    qd_recycler_free(&instance->recycler);
    qd_arena_free(&instance->arena);
    free(instance);
}
