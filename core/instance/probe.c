#include "instance/probe.h"

#include "instance/domain.h"
#include "instance/surveyor.h"
#include "math/polynomial.h"

#include <math.h>

struct qd_probe {
    qd_listener listener;
    qd_instance *instance;
    const qd_recorder *recorder;
    const qd_tap *taps;
    uint32_t tap_count;
    qd_closure closure;
    qd_rows by_slot; /* taps */
    qd_slot *jumped; /* the recorded algebraic slots that an event concerns */
    double *befores, *afters;
};

__attribute__((cold, noinline)) static void stop_at_missing_value(qd_instance *instance, double t,
                                                                  qd_slot slot) {
    const qd_system *system = instance->system;
    uint32_t node = slot < system->state_count ? slot : QD_NONE;
    if (slot >= system->leaves_end && slot < system->continuous_end)
        node = qd_producer_of(system, slot);
    qd_instance_stop_undefined(instance, t, node, qd_slot_name(system, slot));
}

__attribute__((cold, noinline)) static double value_at_edge(qd_instance *instance, double t,
                                                            qd_slot slot) {
    const qd_system *system = instance->system;
    if (slot < system->leaves_end || slot >= system->continuous_end)
        return NAN;
    uint32_t node = qd_producer_of(system, slot);
    if (!isfinite(qd_value_at_edge(instance, node, &t, QD_FULL_REACH)))
        return NAN;
    return instance->frame.values[slot];
}

double qd_bound_value(qd_instance *instance, double t, qd_binding binding) {
    double value = instance->frame.values[binding.slot];
    return qd_signed_value(binding,
                           isnan(value) ? value_at_edge(instance, t, binding.slot) : value);
}

bool qd_probe_sample(qd_probe *probe, double t, double *row) {
    qd_instance *instance = probe->instance;
    qd_instance_read(instance, t, probe->closure.leaves, probe->closure.leaf_count);
    if (probe->closure.node_count > 0)
        qd_evaluate_closure(&instance->evaluator, &instance->frame, &probe->closure, t);
    for (const qd_tap *tap = probe->taps; tap < probe->taps + probe->tap_count; tap++) {
        row[tap->column] = qd_bound_value(instance, t, tap->binding);
        if (!isfinite(row[tap->column])) {
            stop_at_missing_value(instance, t, tap->binding.slot);
            return false;
        }
    }
    return true;
}

static void check(qd_probe *probe, qd_status status, const qd_error *error) {
    if (status != QD_OK)
        qd_coordinator_fail(probe->instance->coordinator, status, "%s", error->message);
}

static void report_jump(qd_probe *probe, double t, qd_slot slot, double before, double after) {
    QD_EACH (index, &probe->by_slot, slot) {
        const qd_tap *tap = &probe->taps[*index];
        qd_jump jump = {probe->instance->frame.start + t, tap->column,
                        qd_signed_value(tap->binding, before),
                        qd_signed_value(tap->binding, after)};
        qd_error error;
        check(probe, probe->recorder->jump(probe->recorder->self, &jump, &error), &error);
    }
}

/* Evaluates them twice, with the event's changes undone and done. */
static void report_algebraic_jumps(qd_probe *probe, const qd_event *event, uint32_t count) {
    qd_instance *instance = probe->instance;
    double *values = instance->frame.values;
    qd_closure closure = qd_closure_of_slots(&instance->evaluator, probe->jumped, count);
    qd_instance_read(instance, event->time, closure.leaves, closure.leaf_count);
    for (uint32_t i = 0; i < event->change_count; i++) {
        probe->afters[i] = values[event->changes[i].slot];
        values[event->changes[i].slot] = event->changes[i].before;
    }
    qd_evaluate_closure(&instance->evaluator, &instance->frame, &closure, event->time);
    for (uint32_t i = 0; i < count; i++)
        probe->befores[i] = values[probe->jumped[i]];
    for (uint32_t i = 0; i < event->change_count; i++)
        values[event->changes[i].slot] = probe->afters[i];
    qd_evaluate_closure(&instance->evaluator, &instance->frame, &closure, event->time);
    for (uint32_t i = 0; i < count; i++) {
        double before = probe->befores[i], after = values[probe->jumped[i]];
        if (before != after && isfinite(before - after))
            report_jump(probe, event->time, probe->jumped[i], before, after);
    }
}

static void hear_event(qd_listener *listener, const qd_event *event) {
    qd_probe *probe = (qd_probe *)listener;
    qd_instance *instance = probe->instance;
    const qd_system *system = instance->system;
    for (const qd_change *change = event->changes; change < event->changes + event->change_count;
         change++)
        if (qd_row_length(&probe->by_slot, change->slot) > 0)
            report_jump(probe, event->time, change->slot, change->before,
                        qd_instance_value(instance, event->time, change->slot));
    uint32_t count = 0;
    for (uint32_t i = 0; i < event->algebraic_count; i++) {
        uint32_t node = event->algebraic_nodes[i];
        for (uint32_t k = 0; k < qd_shape_of(system, node)->results; k++)
            if (qd_row_length(&probe->by_slot, system->nodes[node].target + k) > 0)
                probe->jumped[count++] = system->nodes[node].target + k;
    }
    if (count > 0)
        report_algebraic_jumps(probe, event, count);
}

static void hear_segment(qd_listener *listener, qd_slot leaf, double now, bool is_step) {
    qd_probe *probe = (qd_probe *)listener;
    qd_taylor segment = probe->instance->segments[leaf];
    qd_taylor_advance(&segment, QD_TAYLOR_DEGREE, now);
    QD_EACH (index, &probe->by_slot, leaf) {
        const qd_tap *tap = &probe->taps[*index];
        qd_segment recorded = {
            .time = probe->instance->frame.start + now, .column = tap->column, .is_step = is_step};
        for (int k = 0; k < QD_TAYLOR_TERMS; k++)
            recorded.coefficients[k] = qd_signed_value(tap->binding, segment.c[k]);
        qd_error error;
        check(probe, probe->recorder->segment(probe->recorder->self, &recorded, &error), &error);
    }
}

static void find_closure(qd_probe *probe, qd_arena *arena) {
    for (uint32_t i = 0; i < probe->tap_count; i++)
        probe->jumped[i] = probe->taps[i].binding.slot;
    qd_closure *closure = &probe->closure;
    *closure = qd_closure_of_slots(&probe->instance->evaluator, probe->jumped, probe->tap_count);
    closure->nodes = qd_arena_copy(arena, closure->nodes, closure->node_count, sizeof(uint32_t));
    closure->leaves = qd_arena_copy(arena, closure->leaves, closure->leaf_count, sizeof(qd_slot));
}

static void start_listening(qd_probe *probe, qd_arena *arena) {
    qd_instance *instance = probe->instance;
    probe->befores = QD_NEW(arena, double, probe->tap_count);
    probe->afters = QD_NEW(arena, double, instance->system->discrete_end);
    for (qd_rows_begin(&probe->by_slot, instance->system->discrete_end, arena);
         qd_rows_pass(&probe->by_slot, arena);) {
        for (uint32_t i = 0; i < probe->tap_count; i++) {
            qd_slot slot = probe->taps[i].binding.slot;
            if (slot < instance->system->discrete_end)
                qd_rows_add(&probe->by_slot, slot, i);
            if (slot < instance->system->leaves_end && probe->recorder->segment)
                instance->audiences[slot] |= QD_RECORDED;
        }
    }
    probe->listener.event = probe->recorder->jump ? hear_event : NULL;
    probe->listener.segment = probe->recorder->segment ? hear_segment : NULL;
    qd_instance_listen(instance, &probe->listener);
}

qd_status qd_probe_start(qd_instance *instance, const qd_tap *taps, uint32_t count,
                         const qd_recorder *recorder, qd_probe **probe) {
    qd_probe *self = *probe = QD_NEW(&instance->arena, qd_probe, 1);
    qd_slot *jumped = QD_NEW(&instance->arena, qd_slot, count);
    QD_TRY(qd_instance_check_memory(instance));
    *self = (qd_probe){.instance = instance,
                       .recorder = recorder,
                       .taps = taps,
                       .tap_count = count,
                       .jumped = jumped};
    find_closure(self, &instance->arena);
    qd_surveyor_show_taps(instance, taps, count);
    if (recorder->jump || recorder->segment)
        start_listening(self, &instance->arena);
    return qd_instance_check_memory(instance);
}
