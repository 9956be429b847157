/* Models as prototypes. */
#include "devs/wrapper.h"

/* NULL unless the model holds one atomic or one coupled model, and nothing beside it. */
static const qd_group *only_component(const qd_model *model) {
    for (size_t i = 2; i < model->groups.count; i++)
        if (model->groups.items[i].parent == 0)
            return NULL;
    const qd_group *only = &model->groups.items[1];
    return model->groups.count > 1 && (only->role == QD_SINGLE || only->role == QD_COUPLED) ? only
                                                                                            : NULL;
}

/* Ports may share a name, so they are coupled by their numbers. */
static void adopt_ports(qd_model *model, const qd_group *only) {
    qd_kind kind = model->kinds.items[only->kind];
    qd_set_ports(model, qd_keep_ports(model, &kind.inputs), qd_keep_ports(model, &kind.outputs));
    for (uint32_t port = 0; port < kind.inputs.count; port++) {
        qd_route route = only->role == QD_COUPLED
                             ? (qd_route){only->first_row + kind.outputs.count + port, QD_VIA_ROW}
                             : (qd_route){only->first, port};
        qd_add_coupling(model, (qd_coupling){model->groups.items[0].first_row + port, route});
    }
    for (uint32_t port = 0; port < kind.outputs.count; port++)
        qd_add_coupling(model, (qd_coupling){only->first_row + port, {0, port}});
    model->is_transparent = true;
}

/* Takes those of the model's assignments that name a variable of the prototype. */
static qd_assignment_list claim_assignments(qd_model *model, uint32_t prototype,
                                            const qd_model *contents) {
    qd_assignment *claimed = qd_model_keep(model, NULL, model->assignment_count * sizeof *claimed);
    size_t count = 0;
    for (size_t i = 0; claimed && i < model->assignment_count; i++) {
        qd_assignment given = model->assignments[i].assignment;
        given.name = qd_name_within(model, qd_group_of(model, prototype), given.name).rest;
        if (given.name && qd_is_assignable(contents, given.name)) {
            claimed[count++] = given;
            model->assignments[i].is_used = true;
        }
    }
    return (qd_assignment_list){claimed, count};
}

static void free_contents(void *contents) {
    qd_model_free(contents);
}

qd_id qd_add_prototype_model(qd_model *model, qd_id parent, const char *name, qd_model *contents) {
    if (contents && contents == model)
        return qd_model_fail(model, QD_REFUSED, "cannot add '%s': a model cannot hold itself",
                             name ? name : "");
    if (!qd_model_possess(model, contents, free_contents))
        return (qd_id){0};
    if (contents && !contents->is_sealed && !contents->has_ports && only_component(contents))
        adopt_ports(contents, only_component(contents));
    qd_model_seal(contents, NULL);
    qd_wrapper_state state = {.model = contents};
    qd_id id = qd_add_wrapper(model, parent, name, QD_PROTOTYPE, state);
    if (!qd_model_is_open(model))
        return id;
    state.assignments[0] = claim_assignments(model, id.number, contents);
    model->groups.items[model->groups.count - 1].state = qd_model_keep(model, &state, sizeof state);
    return id;
}
