#include "devs/model.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static const qd_id no_component;

qd_id qd_model_fail(qd_model *model, qd_status status, const char *format, ...) {
    if (model && model->error.status == QD_OK) {
        va_list arguments;
        va_start(arguments, format);
        qd_vfail(&model->error, status == QD_OK ? QD_REFUSED : status, format, arguments);
        va_end(arguments);
    }
    return no_component;
}

static qd_id run_out_of_memory(qd_model *model) {
    return qd_model_fail(model, QD_NO_MEMORY, "out of memory");
}

bool qd_model_is_open(qd_model *model) {
    if (model && model->is_sealed)
        qd_model_fail(model, QD_REFUSED, "%s was changed after it was sealed",
                      model->groups.items[0].name);
    return model && model->error.status == QD_OK;
}

void *qd_model_keep(qd_model *model, const void *bytes, size_t size) {
    if (!qd_model_is_open(model))
        return NULL;
    void *copy = qd_arena_array(&model->arena, 1, size);
    if (!copy)
        run_out_of_memory(model);
    return copy && bytes ? memcpy(copy, bytes, size) : copy;
}

const char *qd_keep_text(qd_model *model, const char *text) {
    return qd_model_keep(model, text, strlen(text) + 1);
}

const qd_port *qd_keep_ports(qd_model *model, const qd_ports *ports) {
    qd_port *list = qd_model_keep(model, NULL, (ports->run_count + 1) * sizeof *list);
    for (uint32_t i = 0; list && i < ports->run_count; i++) {
        list[i] = ports->runs[i].port;
        list[i].delay = 0;
    }
    return list;
}

bool qd_model_possess(qd_model *model, void *thing, void (*destroy)(void *thing)) {
    for (size_t i = model ? model->possessions.count : 0; i-- > 0;)
        if (model->possessions.items[i].thing == thing)
            return true;
    if (model && QD_PUSH(&model->possessions, (qd_possession){thing, destroy}))
        return true;
    destroy(thing);
    run_out_of_memory(model);
    return false;
}

/* ---- Finding components ---- */

const qd_group *qd_group_of(const qd_model *model, uint32_t number) {
    assert(number < model->component_count);
    const qd_group *groups = model->groups.items;
    size_t count = model->groups.count;
    if (number >= groups[count - 1].first)
        return &groups[count - 1];
    /* Numbers rise by at least one a group, which pins it down in a model without arrays. */
    size_t behind = model->component_count - 1 - number;
    size_t low = behind < count ? count - 1 - behind : 0;
    const qd_group *group = groups + low;
    for (count = (number < count ? number + 1 : count) - low; count > 1; count -= count / 2)
        group += group[count / 2].first <= number ? count / 2 : 0;
    return group;
}

const qd_group *qd_group_with(const qd_model *model, qd_id id) {
    if (id.generation != QD_ROOT.generation || id.number >= model->component_count)
        return NULL;
    const qd_group *group = qd_group_of(model, id.number);
    return group->role == QD_ARRAY || group->first == id.number ? group : NULL;
}

qd_id qd_element(const qd_model *model, qd_id first, uint32_t index) {
    const qd_group *group = model ? qd_group_with(model, first) : NULL;
    if (!group || index >= group->first + qd_atomics_in(group) - first.number)
        return no_component;
    return (qd_id){first.number + index, first.generation};
}

/* ---- Adding components ---- */

static qd_status claim_rows(qd_model *model, qd_group *group, qd_error *error) {
    const qd_kind *kind = &model->kinds.items[group->kind];
    uint64_t rows = (uint64_t)kind->outputs.count * (group->role == QD_ARRAY ? group->count : 1);
    rows += group->role == QD_COUPLED ? kind->inputs.count : 0;
    if (rows > QD_MAX_ROWS - model->row_count)
        return qd_fail(error, QD_REFUSED, "the model has more ports than the limit of %d",
                       QD_MAX_ROWS);
    group->first_row = model->row_count;
    model->row_count += (uint32_t)rows;
    return QD_OK;
}

static qd_status check_reactor(const qd_atomic_type *type, qd_group_role role, qd_error *error) {
    if (type->output || type->internal || type->external || type->confluent || type->time_advance)
        return qd_fail(error, QD_REFUSED, "its type has react and a function that this replaces");
    return role == QD_PROTOTYPE ? qd_fail(error, QD_REFUSED, "a prototype cannot react") : QD_OK;
}

static qd_status check_functions(const qd_kind *kind, qd_error *error) {
    if (kind->inputs.count > 0 && !kind->type.external)
        return qd_fail(error, QD_REFUSED, "its type has inputs but no external function");
    if (kind->outputs.count > 0 && !kind->type.output)
        return qd_fail(error, QD_REFUSED, "its type has outputs but no output function");
    return QD_OK;
}

static qd_status note_delays(qd_model *model, const qd_group *group, qd_error *error) {
    const qd_kind *kind = &model->kinds.items[group->kind];
    if (kind->inputs.has_delays || (kind->outputs.has_delays && group->role <= QD_COUPLED))
        return qd_fail(error, QD_REFUSED, "only the outputs of an atomic can have a delay");
    model->has_delays |= kind->outputs.has_delays;
    for (uint32_t i = 0; kind->outputs.has_delays && i < kind->outputs.run_count; i++) {
        const qd_port *port = &kind->outputs.runs[i].port;
        if (port->delay > 0 && port->size > model->largest_posted)
            model->largest_posted = (uint32_t)port->size;
    }
    return QD_OK;
}

qd_status qd_give_type(qd_model *model, qd_group *group, const qd_atomic_type *type,
                       qd_error *error) {
    if (!type)
        return qd_fail(error, QD_REFUSED, "its type is NULL");
    group->kind = qd_enter_kind(model, type, error);
    if (group->kind == QD_NO_KIND)
        return error->status;
    if (type->react)
        QD_TRY(check_reactor(type, group->role, error));
    else if (group->role != QD_COUPLED)
        QD_TRY(check_functions(&model->kinds.items[group->kind], error));
    QD_TRY(note_delays(model, group, error));
    return claim_rows(model, group, error);
}

static bool can_have_children(const qd_group *group) {
    return group && group->role <= QD_COUPLED;
}

static qd_status place_group(qd_model *model, qd_group *group, qd_id parent, qd_error *error) {
    const qd_group *holder = qd_group_with(model, parent);
    if (!can_have_children(holder))
        return qd_fail(error, QD_REFUSED, "its parent is no coupled model");
    if (group->count == 0)
        return qd_fail(error, QD_REFUSED, "an array needs at least one atomic");
    if (group->count > QD_MAX_COMPONENTS - model->component_count)
        return qd_fail(error, QD_REFUSED, "the model has more components than the limit of %d",
                       QD_MAX_COMPONENTS);
    group->parent = (uint32_t)(holder - model->groups.items);
    group->first = model->component_count;
    return QD_OK;
}

qd_id qd_add_group(qd_model *model, qd_id parent, qd_group group, const qd_atomic_type *type) {
    if (!qd_model_is_open(model))
        return no_component;
    if (!group.name || !group.name[0])
        return qd_model_fail(model, QD_REFUSED, "component %u has no name", model->component_count);
    qd_error *error = &model->error;
    if (place_group(model, &group, parent, error) != QD_OK ||
        qd_give_type(model, &group, type, error) != QD_OK) {
        qd_fail(error, error->status, "cannot add '%s': %s", group.name, error->message);
        return no_component;
    }
    group.name = qd_keep_text(model, group.name);
    group.state = group.state ? qd_model_keep(model, group.state, type->state_size) : NULL;
    if (!qd_model_is_open(model) || !QD_PUSH(&model->groups, group))
        return run_out_of_memory(model);
    model->component_count += group.count;
    return (qd_id){group.first, QD_ROOT.generation};
}

qd_id qd_add_atomic(qd_model *model, qd_id parent, const char *name, const qd_atomic_type *type,
                    const void *state) {
    return qd_add_group(model, parent, (qd_group){name, state, .count = 1, .role = QD_SINGLE},
                        type);
}

qd_id qd_add_atomics(qd_model *model, qd_id parent, const char *name, const qd_atomic_type *type,
                     const void *state, uint32_t count) {
    return qd_add_group(model, parent, (qd_group){name, state, .count = count, .role = QD_ARRAY},
                        type);
}

qd_id qd_add_prototype(qd_model *model, qd_id parent, const char *name, const qd_atomic_type *type,
                       const void *state) {
    return qd_add_group(model, parent, (qd_group){name, state, .count = 1, .role = QD_PROTOTYPE},
                        type);
}

qd_id qd_add_coupled(qd_model *model, qd_id parent, const char *name, const qd_port *inputs,
                     const qd_port *outputs) {
    return qd_add_group(model, parent, (qd_group){name, .count = 1, .role = QD_COUPLED},
                        &(qd_atomic_type){.inputs = inputs, .outputs = outputs});
}

void qd_set_select(qd_model *model, qd_id coupled, qd_select_function *select, void *data) {
    if (!qd_model_is_open(model))
        return;
    if (!can_have_children(qd_group_with(model, coupled)))
        qd_model_fail(model, QD_REFUSED, "only a coupled model can have a select function");
    else if (!QD_PUSH(&model->selectors, (qd_selector){coupled.number, select, data}))
        run_out_of_memory(model);
}

/* ---- The model as a whole ---- */

qd_settings *qd_model_settings(qd_model *model) {
    return model ? &model->settings : NULL;
}

qd_status qd_check_sealed(const qd_model *model, qd_error *error) {
    if (!model) {
        qd_fail(error, QD_REFUSED, "the model is NULL");
        return QD_REFUSED;
    }
    if (model->error.status != QD_OK)
        return qd_fail(error, model->error.status, "%s", model->error.message);
    if (!model->is_sealed)
        return qd_fail(error, QD_REFUSED, "%s has not been sealed", model->groups.items[0].name);
    return QD_OK;
}

bool qd_restructures(const qd_model *model) {
    for (size_t i = 0; i < model->kinds.count; i++)
        if (model->kinds.items[i].type.restructure)
            return true;
    return false;
}

qd_model_size qd_model_measure(const qd_model *model) {
    qd_model_size size = {0};
    for (size_t i = 0; model && i < model->groups.count; i++) {
        size.atomics += qd_atomics_in(&model->groups.items[i]);
        size.coupled_models += model->groups.items[i].role <= QD_COUPLED;
    }
    size.routes = model && model->is_sealed ? model->row_starts[model->row_count] : 0;
    return size;
}

void qd_model_free(qd_model *model) {
    if (!model)
        return;
    for (size_t i = 0; i < model->possessions.count; i++)
        model->possessions.items[i].destroy(model->possessions.items[i].thing);
    free(model->possessions.items);
    free(model->systems.items);
    free(model->kinds.items);
    free(model->groups.items);
    free(model->couplings.items);
    free(model->selectors.items);
    free(model->latecomers.items);
    free(model->parameters.items);
    free(model->parameter_index.cells);
    free(model->kind_index.cells);
    free(model->row_starts);
    free(model->routes);
    qd_arena_free(&model->arena);
    free(model);
}

qd_kind *qd_added_kind(qd_model *model, qd_id id) {
    const qd_group *group = qd_model_is_open(model) ? qd_group_with(model, id) : NULL;
    return group ? &model->kinds.items[group->kind] : NULL;
}

qd_id qd_allow_unfed(qd_model *model, qd_id id, const char *inputs) {
    qd_kind *kind = qd_added_kind(model, id);
    if (kind)
        kind->optional_inputs = inputs;
    return id;
}

qd_id qd_hold_values(qd_model *model, qd_id id) {
    qd_kind *kind = qd_added_kind(model, id);
    if (kind)
        kind->holds_values = true;
    return id;
}
