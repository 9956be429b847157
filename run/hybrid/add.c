/* Adding systems and blocks to a DEVS model. */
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

/* NULL if the model has failed. */
static qd_component *add_component(qd_model *model, qd_id parent, const char *name,
                                   qd_component given) {
    qd_continuous_part *part = continuous_part_of(model);
    qd_component *component = qd_model_keep(model, &given, sizeof given);
    if (!part || !component || !given.interface)
        return NULL;
    qd_atomic_type type = qd_member_type;
    type.inputs = given.interface->inputs.ports;
    type.outputs = given.interface->outputs.ports;
    qd_id id = qd_add_atomic(model, parent, name, &type, &(qd_member){.component = component});
    if (qd_model_is_open(model) && !QD_PUSH(&part->components, component))
        qd_model_fail(model, QD_NO_MEMORY, "out of memory");
    if (!qd_model_is_open(model))
        return NULL;
    component->number = id.number;
    qd_added_kind(model, id)->read_variable = qd_member_read;
    qd_hold_values(model, id);
    return component;
}

static qd_id id_of(const qd_component *component) {
    return component ? (qd_id){component->number, QD_ROOT.generation} : (qd_id){0};
}

/* ---- Systems ---- */

/* Takes those of the model's assignments that start with the component's path. */
static void claim_assignments(qd_model *model, qd_component *component) {
    if (model->assignment_count == 0)
        return;
    const char *prefix =
        qd_keep_path(&model->arena, model, qd_group_of(model, component->number), "");
    qd_assignment *claimed = qd_model_keep(model, NULL, model->assignment_count * sizeof *claimed);
    if (!prefix)
        qd_model_fail(model, QD_NO_MEMORY, "out of memory");
    component->assignments = claimed;
    for (size_t i = 0; prefix && claimed && i < model->assignment_count; i++) {
        qd_assignment given = model->assignments[i].assignment;
        if (strncmp(given.name, prefix, strlen(prefix)) != 0)
            continue;
        given.name += strlen(prefix);
        if (qd_find_elements(component->system, given.name, &(qd_elements){0})) {
            claimed[component->assignment_count++] = given;
            model->assignments[i].is_used = true;
        }
    }
}

static void free_system(void *system) {
    qd_system_free(system);
}

qd_id qd_add_system(qd_model *model, qd_id parent, const char *name, qd_system *system) {
    if (!system)
        return qd_model_fail(model, QD_REFUSED, "cannot add '%s': its system is NULL",
                             name ? name : "");
    if (!qd_model_possess(model, system, free_system))
        return (qd_id){0};
    if (qd_system_model(system))
        return qd_model_fail(model, QD_REFUSED,
                             "cannot add '%s': it is a DEVS model, for qd_add_model",
                             name ? name : "");
    qd_component *component =
        add_component(model, parent, name,
                      (qd_component){qd_interface_of_system(model, system), .system = system});
    if (component) {
        model->contents_hash = qd_hash_text(model->contents_hash, system->hash);
        claim_assignments(model, component);
    }
    return id_of(component);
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
    return id_of(add_component(model, parent, name, component));
}
