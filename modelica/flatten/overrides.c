/* The values that the caller gives in the place of the text's. */
#include "flatten/flattener.h"

#include <math.h>

qd_status qd_check_assignment(qd_assignment assignment, qd_type type, qd_error *error) {
    static const char *const types[] = {"a finite number", "an Integer", "a Boolean"};
    double value = assignment.value;
    if (isfinite(value) && (type == QD_REAL || value == floor(value)) &&
        (type != QD_BOOLEAN || value == 0 || value == 1))
        return QD_OK;
    return qd_fail(error, QD_REFUSED, "cannot set %s to %g: it needs %s", assignment.name, value,
                   types[type]);
}

static void override(qd_flattener *f, const qd_class_instance *instance, qd_assignment assignment,
                     uint32_t first, uint32_t count) {
    qd_require(&f->reader, qd_check_assignment(assignment, instance->type, f->reader.error));
    for (qd_scalar *scalar = qd_scalar_at(f, instance->first + first); count-- > 0; scalar++) {
        scalar->is_set = scalar->is_number = true;
        scalar->number = assignment.value;
        if (scalar->variability <= QD_PARAMETER)
            scalar->is_bound = scalar->fixed = true;
    }
}

void qd_override(qd_flattener *f, qd_class_instance *instance) {
    if (f->options->assignment_count == 0 || !instance->in_model || qd_is_object(instance))
        return;
    qd_variable variable = qd_variable_of(f, instance);
    const char *bare_name = qd_bare_name(f, instance);
    for (size_t i = 0; i < f->options->assignment_count; i++) {
        qd_assignment assignment = f->options->assignments[i];
        bool names_all =
            strcmp(assignment.name, variable.name) == 0 || strcmp(assignment.name, bare_name) == 0;
        uint32_t first = names_all ? 0 : qd_element_named(&variable, assignment.name);
        if (first != QD_NONE) {
            override(f, instance, assignment, first, names_all ? instance->count : 1);
            f->assignment_used[i] = true;
        }
    }
}

void qd_check_overrides(qd_flattener *f) {
    const qd_flat *flat = f->flat;
    for (size_t i = 0; i < f->options->assignment_count; i++) {
        if (f->assignment_used[i])
            continue;
        const char *name = f->options->assignments[i].name;
        qd_spelling guess = qd_spelling_of(name);
        for (size_t k = 0; k < flat->variables.count; k++)
            qd_consider_spelling(&guess, flat->variables.items[k].variable.name);
        qd_require(&f->reader,
                   qd_fail(f->reader.error, QD_REFUSED, "cannot set %s: %s has no such variable%s",
                           name, flat->name, qd_spelling_hint(&guess).text));
    }
}
