#include "instance/idle_whens.h"

#include "instance/iteration_state.h"

#include <string.h>

static bool is_in_own_file(const qd_system *system, uint32_t node) {
    const char *place = qd_place_of(system, node);
    size_t length = strlen(system->file);
    return strncmp(place, system->file, length) == 0 && place[length] == ':';
}

/* Whether the pulse would be raised, had this operand just taken its value. */
static bool would_fire(qd_iteration *iteration, uint32_t node, qd_slot operand) {
    qd_slot previous = iteration->previous[operand];
    if (!previous)
        return false;
    qd_instance *instance = iteration->instance;
    double *values = iteration->values, kept = values[previous];
    values[previous] = values[operand] == 0;
    bool fires = qd_evaluate_alone(&instance->evaluator, &instance->frame, node, 0) != 0;
    values[previous] = kept;
    return fires;
}

static bool starts_true(qd_iteration *iteration, uint32_t node) {
    const qd_shape *shape = qd_shape_of(iteration->system, node);
    const qd_slot *operands = qd_operands_of(iteration->system, node);
    if (shape->role != QD_PULSE || shape->form == QD_OPAQUE || shape->reads_time ||
        shape->continuous_end > 0)
        return false;
    bool is_true = false;
    for (uint32_t k = 0; k < shape->discrete_end; k++) {
        if (operands[k] == iteration->system->initial)
            return false;
        is_true |= would_fire(iteration, node, operands[k]);
    }
    return is_true;
}

static const char *find_idle_when(const qd_iteration *iteration) {
    const qd_system *system = iteration->system;
    for (uint32_t node = system->first_action; node < system->node_count; node++)
        if (qd_shape_of(system, node)->role == QD_PULSE &&
            (iteration->slot_marks[system->nodes[node].target] & HAS_YET_TO_FIRE))
            return qd_place_of(system, node);
    return NULL;
}

void qd_mark_idle_whens(qd_iteration *iteration) {
    const qd_system *system = iteration->system;
    for (uint32_t node = system->first_action; system->file && node < system->node_count; node++)
        if (starts_true(iteration, node) && is_in_own_file(system, node)) {
            mark(&iteration->slot_marks[system->nodes[node].target], HAS_YET_TO_FIRE);
            iteration->instance->find_idle_when = find_idle_when;
        }
}
