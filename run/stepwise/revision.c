#include "stepwise/revision.h"

#include "base/settings.h"
#include "instance/lifecycle.h"

#include <assert.h>

qd_status qd_set_span(qd_system_instance *self, double start, double stop, qd_error *error) {
    assert(!self->has_advanced);
    qd_settings settings = self->settings;
    settings.start = start;
    settings.stop = stop;
    settings.interval = 0;
    QD_TRY(qd_settings_complete(&settings, error));
    qd_unmake(self);
    self->settings = settings;
    self->time = start;
    return QD_OK;
}

/* Each time costs a restart, so the run's length is doubled. */
qd_status qd_prolong_past(qd_system_instance *self, double time, qd_error *error) {
    qd_settings *settings = &self->settings;
    if (time <= qd_latest_time(settings))
        return QD_OK;
    QD_TRY(qd_catch_up(self, error));
    double stop = settings->start + 2 * (time - settings->start);
    qd_archive outcome = {.is_restoring = true};
    qd_instance_prolong(&self->instance, qd_time_since(stop, settings->start), self->now, &outcome);
    if (outcome.has_failed)
        return qd_fail(error, QD_REFUSED, "cannot go on beyond t = %.12g: %s", settings->stop,
                       outcome.error.message);
    settings->stop = stop;
    return QD_OK;
}

bool qd_is_tunable(const qd_system *system) {
    return system->delay_count == 0 && !system->has_side_effects;
}

void qd_tune(qd_system_instance *self, uint32_t variable, uint32_t element, double value) {
    *qd_entry_for(self, &self->starts, variable, element) = (qd_given){variable, element, value, 0};
}

/* NULL if memory is out. */
static double *present_values(qd_system_instance *self, qd_arena *arena) {
    qd_instance *instance = &self->instance;
    qd_slot count = self->system->continuous_end, *slots = QD_NEW(arena, qd_slot, count);
    if (!slots)
        return NULL;
    for (qd_slot slot = 0; slot < count; slot++)
        slots[slot] = slot;
    qd_closure closure = qd_closure_of_slots(&instance->evaluator, slots, count);
    qd_instance_read(instance, self->now, closure.leaves, closure.leaf_count);
    qd_evaluate_closure(&instance->evaluator, &instance->frame, &closure, self->now);
    return qd_arena_copy(arena, instance->frame.values, self->system->slot_count, sizeof(double));
}

/* Methods keep much that follows from the parameters, so a new instance takes over. What has been
 * set at this time waits for it, to make one event with the parameters. */
qd_status qd_retune(qd_system_instance *self, qd_error *error) {
    assert(self->has_advanced && qd_is_tunable(self->system));
    if (!self->is_made || self->coordinator.halted)
        return qd_catch_up(self, error);
    qd_arena scratch = {0};
    const double *present = present_values(self, &scratch);
    if (present)
        qd_unmake(self);
    qd_status status = present ? qd_make_from(self, present, error) : qd_out_of_memory(error);
    qd_arena_free(&scratch);
    return status;
}
