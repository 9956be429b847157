/* A model's parameters, and the assignments that override them. */
#include "base/spelling.h"
#include "devs/model.h"

#include <string.h>

void qd_keep_assignments(qd_model *model, const qd_assignment *assignments, size_t count) {
    model->assignments = QD_NEW(&model->arena, qd_model_assignment, count);
    if (!model->assignments)
        qd_model_fail(model, QD_NO_MEMORY, "out of memory");
    for (size_t i = 0; i < count && qd_model_is_open(model); i++) {
        if (!assignments || !assignments[i].name)
            qd_model_fail(model, QD_REFUSED, "assignment %zu has no name", i);
        else
            model->assignments[model->assignment_count++].assignment =
                (qd_assignment){qd_keep_text(model, assignments[i].name), assignments[i].value};
    }
}

static bool has_name(const void *parameters, uint32_t index, const void *name) {
    return strcmp(((const qd_assignment *)parameters)[index].name, name) == 0;
}

static void note_parameter(qd_model *model, const char *name, double value) {
    uint32_t fresh = (uint32_t)model->parameters.count;
    uint32_t index = qd_hash_enter(&model->parameter_index, qd_hash_text(0, name), fresh, has_name,
                                   model->parameters.items, name);
    if (index == UINT32_MAX ||
        (index == fresh &&
         !QD_PUSH(&model->parameters, (qd_assignment){qd_keep_text(model, name), value})))
        qd_model_fail(model, QD_NO_MEMORY, "out of memory");
}

double qd_parameter(qd_model *model, const char *name, double value) {
    if (!name || !name[0]) {
        qd_model_fail(model, QD_REFUSED, "a parameter has no name");
        return value;
    }
    if (!qd_model_is_open(model))
        return value;
    for (size_t i = 0; i < model->assignment_count; i++) {
        if (strcmp(model->assignments[i].assignment.name, name) == 0) {
            model->assignments[i].is_used = true;
            value = model->assignments[i].assignment.value;
        }
    }
    note_parameter(model, name, value);
    return value;
}

void qd_check_assignments(qd_model *model) {
    for (size_t i = 0; i < model->assignment_count; i++) {
        if (model->assignments[i].is_used)
            continue;
        qd_spelling spelling = qd_spelling_of(model->assignments[i].assignment.name);
        for (size_t k = 0; k < model->parameters.count; k++)
            qd_consider_spelling(&spelling, model->parameters.items[k].name);
        qd_model_fail(model, QD_REFUSED, "%s has no parameter '%s'%s", model->groups.items[0].name,
                      spelling.wrong, qd_spelling_hint(&spelling).text);
    }
}
