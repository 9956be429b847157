/* The first and the last step in building a model: giving it its boundary, and sealing it. */
#include "base/settings.h"
#include "devs/boundary.h"
#include "devs/opening.h"
#include "devs/reactions.h"
#include "devs/streams.h"

#include <stdlib.h>

static void give_boundary(qd_model *model, const qd_port *inputs, const qd_port *outputs) {
    qd_atomic_type type = qd_boundary_type(inputs, outputs);
    qd_group *root = &model->groups.items[0];
    if (qd_give_type(model, root, &type, &model->error) != QD_OK)
        qd_fail(&model->error, model->error.status, "%s: %s", root->name, model->error.message);
}

void qd_set_ports(qd_model *model, const qd_port *inputs, const qd_port *outputs) {
    if (!qd_model_is_open(model))
        return;
    if (model->has_ports)
        qd_model_fail(model, QD_REFUSED, "%s has its ports already", model->groups.items[0].name);
    else
        give_boundary(model, inputs, outputs);
    model->has_ports = true;
}

qd_model *qd_model_create(const char *name, const qd_assignment *assignments,
                          size_t assignment_count) {
    qd_model *model = calloc(1, sizeof *model);
    if (!model)
        return NULL;
    model->settings = qd_plain_settings();
    model->component_count = 1;
    qd_group root = {qd_keep_text(model, name && name[0] ? name : "model"), .count = 1};
    if (!root.name || !QD_PUSH(&model->groups, root) || !QD_PUSH(&model->kinds, (qd_kind){0})) {
        qd_model_free(model);
        return NULL;
    }
    give_boundary(model, NULL, NULL);
    qd_keep_assignments(model, assignments, assignment_count);
    return model;
}

static qd_status give_streams(qd_model *model) {
    model->streams = qd_derive_streams(model, 0, &model->arena);
    return model->streams ? QD_OK : qd_out_of_memory(&model->error);
}

static void seal(qd_model *model) {
    qd_check_assignments(model);
    if (model->has_delays && model->selectors.count > 0)
        qd_model_fail(model, QD_REFUSED, "%s has a select function, so no port can have a delay",
                      model->groups.items[0].name);
    model->is_sealed = model->error.status == QD_OK && qd_flatten_couplings(model) == QD_OK &&
                       qd_rank_reactors(model) == QD_OK && give_streams(model) == QD_OK &&
                       (!model->extension || model->extension->seal(model) == QD_OK) &&
                       qd_plan_opening(model) == QD_OK;
}

qd_status qd_model_seal(qd_model *model, qd_error *error) {
    if (!model)
        return qd_out_of_memory(error);
    if (!model->is_sealed && model->error.status == QD_OK)
        seal(model);
    if (model->error.status != QD_OK && error)
        *error = model->error;
    return model->error.status;
}
