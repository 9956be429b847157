/* Adding systems and blocks to a DEVS model. */
#include "hybrid/assignments.h"
#include "hybrid/interface.h"
#include "hybrid/member.h"

#include <qdevs/modelica.h>
#include <string.h>

static void free_part(void *part) {
    qd_continuous_part_free(part);
}

/* NULL if the model has failed. */
static qd_continuous_part *continuous_part_of(qd_model *model) {
    if (!qd_model_is_open(model) || model->extension)
        return qd_model_is_open(model) ? model->extension_data : NULL;
    qd_continuous_part *part = qd_model_keep(model, NULL, sizeof *part);
    if (!part || !qd_model_possess(model, part, free_part))
        return NULL;
    model->extension = &qd_continuous_extension;
    return model->extension_data = part;
}

/* Adds a group of components like `given`, and returns the first; NULL if the model has failed. */
static qd_component *add_components(qd_model *model, qd_id parent, qd_group group,
                                    qd_component given) {
    qd_continuous_part *part = continuous_part_of(model);
    size_t room = group.count < QD_MAX_COMPONENTS ? group.count : 0; /* or the group is refused */
    qd_component *components = qd_model_keep(model, NULL, room * sizeof given);
    if (!part || !components || !given.interface)
        return NULL;
    qd_atomic_type type = qd_member_type;
    type.inputs = given.interface->inputs.ports;
    type.outputs = given.interface->outputs.ports;
    group.state = &(qd_member){.component = components};
    qd_id id = qd_add_group(model, parent, group, &type);
    for (uint32_t i = 0; i < group.count && qd_model_is_open(model); i++) {
        components[i] = given;
        components[i].number = id.number + i;
        if (!QD_PUSH(&part->components, &components[i]))
            qd_model_fail(model, QD_NO_MEMORY, "out of memory");
    }
    if (!qd_model_is_open(model))
        return NULL;
    qd_added_kind(model, id)->read_variable = qd_member_read;
    qd_hold_values(model, id);
    return components;
}

static qd_group single(const char *name) {
    return (qd_group){name, .count = 1, .role = QD_SINGLE};
}

static qd_id id_of(const qd_component *component) {
    return component ? (qd_id){component->number, QD_ROOT.generation} : (qd_id){0};
}

/* ---- Systems ---- */

static void free_system(void *system) {
    qd_system_free(system);
}

static qd_status check_array(const qd_system *system, uint32_t count,
                             const qd_array_assignment *own, size_t own_count, qd_error *error) {
    for (size_t i = 0; i < own_count; i++) {
        if (!own || !own[i].name || !own[i].values)
            return qd_fail(error, QD_REFUSED, "an assignment lacks its name or its values");
        if (!qd_find_elements(system, own[i].name, &(qd_elements){0}))
            return qd_fail(error, QD_REFUSED, "%s has no variable %s", system->name, own[i].name);
    }
    for (const qd_variable *it = system->variables; it < system->variables + system->variable_count;
         it++)
        if (it->rank == QD_MAX_RANK || (uint64_t)it->size * count > UINT32_MAX)
            return qd_fail(error, QD_REFUSED, "%s is too large for an array of it", it->name);
    return QD_OK;
}

static qd_id add_systems(qd_model *model, qd_id parent, qd_group group, qd_system *system,
                         const qd_array_assignment *own, size_t own_count) {
    const char *name = group.name ? group.name : "";
    if (!system)
        return qd_model_fail(model, QD_REFUSED, "cannot add '%s': its system is NULL", name);
    if (!qd_model_possess(model, system, free_system))
        return (qd_id){0};
    if (qd_system_model(system))
        return qd_model_fail(model, QD_REFUSED,
                             "cannot add '%s': it is a DEVS model, for qd_add_model", name);
    qd_error error;
    if (group.role == QD_ARRAY && check_array(system, group.count, own, own_count, &error) != QD_OK)
        return qd_model_fail(model, error.status, "cannot add '%s': %s", name, error.message);
    qd_component *components =
        add_components(model, parent, group,
                       (qd_component){qd_interface_of_system(model, system), .system = system});
    if (!components)
        return (qd_id){0};
    model->ends_at_stop = true;
    model->contents_hash = qd_hash_text(model->contents_hash, system->hash);
    qd_claim_assignments(model, components, own, own_count);
    return id_of(components);
}

qd_id qd_add_system(qd_model *model, qd_id parent, const char *name, qd_system *system) {
    return add_systems(model, parent, single(name), system, NULL, 0);
}

qd_id qd_add_systems(qd_model *model, qd_id parent, const char *name, qd_system *system,
                     uint32_t count, const qd_array_assignment *assignments,
                     size_t assignment_count) {
    return add_systems(model, parent, (qd_group){name, .count = count, .role = QD_ARRAY}, system,
                       assignments, assignment_count);
}

qd_id qd_add_modelica(qd_model *model, qd_id parent, const char *name, const char *text) {
    qd_error error;
    qd_system *system = qd_modelica_read(name, text, NULL, &error);
    if (!system)
        return qd_model_fail(model, error.status, "%s", error.message);
    return qd_add_system(model, parent, name, system);
}

qd_id qd_add_modelica_beside(qd_model *model, qd_id parent, const char *name, const char *path,
                             const char *neighbour) {
    if (!qd_model_is_open(model) || !path)
        return qd_model_fail(model, QD_REFUSED, "cannot add '%s': its path is NULL",
                             name ? name : "");
    const char *slash = neighbour && path[0] != '/' ? strrchr(neighbour, '/') : NULL;
    size_t folder = slash ? (size_t)(slash + 1 - neighbour) : 0, size = folder + strlen(path) + 1;
    char *joined = qd_model_keep(model, NULL, size);
    if (!joined)
        return (qd_id){0};
    (void)snprintf(joined, size, "%.*s%s", (int)folder, slash ? neighbour : "", path);
    qd_error error;
    qd_system *system = qd_modelica_load(joined, NULL, &error);
    if (!system)
        return qd_model_fail(model, error.status, "%s", error.message);
    return qd_add_system(model, parent, name, system);
}

/* ---- Blocks ---- */

/* Until the model is sealed all templates are those of blocks, so they and the interfaces keep
 * step. */
static const qd_interface *find_interface(qd_model *model, qd_continuous_part *part,
                                          const qd_block *block, uint32_t *template) {
    if (qd_template_of_text(&part->templates, block->kind, block->text, template, &model->error) !=
        QD_OK)
        return NULL;
    if (*template <part->interfaces.count)
        return part->interfaces.items[*template];
    const qd_interface *made =
        qd_interface_of_block(model, block, &part->templates.all.items[*template]->flat);
    if (!QD_PUSH(&part->interfaces, made))
        qd_model_fail(model, QD_NO_MEMORY, "out of memory");
    return made;
}

qd_id qd_add_block(qd_model *model, qd_id parent, const char *name, const qd_block *block) {
    qd_continuous_part *part = continuous_part_of(model);
    if (!part)
        return (qd_id){0};
    qd_component component = {
        .parameters = block->parameters ? qd_model_keep(model, block->parameters,
                                                        block->parameter_count * sizeof(double))
                                        : NULL,
        .kind = block->kind,
        .guarded_text = block->guarded_text ? qd_keep_text(model, block->guarded_text) : NULL,
        .method = block->method ? qd_keep_text(model, block->method) : NULL};
    if (qd_model_is_open(model))
        component.interface = find_interface(model, part, block, &component.template);
    model->contents_hash = qd_hash_text(model->contents_hash, block->text);
    return id_of(add_components(model, parent, single(name), component));
}
