/* Sees to it that a function assigns its outputs: each element somewhere, and each output on the
 * way that the run takes. */
#include "flatten/flattener.h"

/* Libraries leave out those components of a record that the caller has no use for. */
static bool has_unset_part(qd_value value) {
    for (uint32_t i = 0; value.kind == QD_ARRAY && i < value.items->count; i++)
        if (has_unset_part(value.items->at[i]))
            return true;
    return value.is_unset;
}

qd_value *qd_first_assignments(qd_flattener *f, const qd_class_instance *callee,
                               const qd_value *variables, uint32_t wanted) {
    qd_value *are_assigned = qd_new_vector(f, callee->component_count).items->at;
    for (uint32_t i = 0, outputs = 0; i < callee->component_count; i++)
        if (callee->components[i]->prefixes.causality == QD_OUTPUT && outputs++ < wanted)
            are_assigned[i] = qd_truth(!has_unset_part(variables[i]));
    return are_assigned;
}

void qd_note_assignment(qd_flattener *f, const qd_class_instance *variable) {
    const qd_activation *activation = f->at.activation;
    if (activation->are_assigned && variable->parent == activation->owner &&
        activation->are_assigned[variable->position].kind != QD_NOTHING &&
        !qd_is_true(activation->are_assigned[variable->position]))
        qd_set_cell(f, &activation->are_assigned[variable->position], qd_truth(true));
}

static void check_assigned(qd_flattener *f, const qd_class_instance *variable, qd_value value,
                           qd_value is_assigned) {
    if (is_assigned.kind != QD_NOTHING)
        qd_need_decided(f, value);
    if (is_assigned.kind == QD_NOTHING || (qd_is_true(is_assigned) && !has_unset_part(value)))
        return;
    const char *complaint = QD_SAY(f, "'%s' returns without assigning %sits output '%s'",
                                   variable->parent->element->name,
                                   qd_has_items(value) ? "all of " : "", variable->element->name);
    f->place = f->at.clause = variable->element->place;
    if (has_unset_part(value))
        qd_dead_end(f, complaint);
    else
        qd_add_check(f, QD_ASSERT, is_assigned, complaint);
}

void qd_check_outputs(qd_flattener *f, const qd_activation *activation) {
    const qd_class_instance *callee = activation->owner;
    for (uint32_t i = 0; activation->are_assigned && i < callee->component_count; i++)
        check_assigned(f, callee->components[i], activation->variables[i],
                       activation->are_assigned[i]);
}
