#include "instance/iteration.h"

#include "instance/iteration_state.h"

#include <assert.h>
#include <string.h>

bool qd_iteration_ignores(const qd_iteration *iteration, qd_slot slot, double value) {
    return is_ignored(iteration, slot, value);
}

static void spare(qd_iteration *iteration, qd_slot condition, double value) {
    double now = iteration->population.coordinator->now;
    iteration->values[condition] = iteration->values[iteration->previous[condition]] = value;
    forget_old_spared(iteration, now);
    iteration->spared_at = now;
    append(&iteration->spared, condition);
}

bool qd_iteration_has_begun(const qd_iteration *iteration) {
    return iteration->has_begun;
}

void qd_iteration_submit(qd_iteration *iteration, qd_slot slot, double value) {
    assert(slot < iteration->system->discrete_end);
    if (qd_iteration_ignores(iteration, slot, value) &&
        (iteration->slot_marks[slot] & HAS_SILENT_MEMORY)) {
        spare(iteration, slot, value);
        return;
    }
    submit(iteration, slot, value);
    qd_activate(&iteration->population, 0);
}

bool qd_iteration_submit_tick(qd_iteration *iteration, qd_slot tick) {
    assert(tick >= iteration->system->continuous_end);
    bool is_new = mark(&iteration->slot_marks[tick], TICKING);
    if (is_new)
        append(&iteration->ticks, tick);
    qd_iteration_submit(iteration, tick, 1);
    return is_new;
}

void qd_iteration_submit_jump(qd_iteration *iteration, qd_slot input, double before, double after) {
    assert(input >= iteration->system->state_count && input < iteration->system->leaves_end);
    if (mark(&iteration->slot_marks[input], CHANGED))
        *iteration->changes_end++ = (qd_change){input, before};
    qd_iteration_submit(iteration, input, after);
}

void qd_iteration_submit_restart(qd_iteration *iteration, qd_slot leaf) {
    if (leaf < iteration->system->state_count && mark(&iteration->slot_marks[leaf], RESTARTS))
        append(&iteration->jumped, leaf);
    qd_activate(&iteration->population, 0);
}

void qd_iteration_submit_projections(qd_iteration *iteration) {
    iteration->must_project = true;
    qd_activate(&iteration->population, 0);
}

static bool is_threshold_beside(const qd_system *system, uint32_t node, uint32_t other) {
    const qd_shape *own = qd_shape_of(system, node), *its = qd_shape_of(system, other);
    return other != node && (its->role == QD_POSITIVE || its->role == QD_NON_NEGATIVE) &&
           !its->is_surface && its->continuous_end == own->continuous_end &&
           memcmp(qd_operands_of(system, node), qd_operands_of(system, other),
                  own->continuous_end * sizeof(qd_slot)) == 0;
}

void qd_iteration_submit_trial(qd_iteration *iteration, uint32_t node) {
    const qd_system *system = iteration->system;
    assert(qd_shape_of(system, node)->is_mixed);
    for (uint32_t other = iteration->mixed_starts[node - system->first_action];
         other < system->node_count && qd_shape_of(system, other)->is_mixed; other++) {
        qd_slot target = system->nodes[other].target;
        if (is_threshold_beside(system, node, other))
            qd_iteration_submit(iteration, target, iteration->values[target] == 0);
    }
}
