#include "devs/handovers.h"

#include "devs/links.h"
#include "devs/retention.h"
#include "devs/sending.h"

#include <math.h>

static bool add_handover(qd_simulation *simulation, uint32_t number, uint32_t port, qd_route route,
                         qd_retained last) {
    qd_handover handover = {qd_id_of(simulation, number), qd_id_of(simulation, route.receiver),
                            port, route.port, last};
    if (!QD_PUSH(&simulation->retention.handovers, handover))
        return false;
    qd_schedule(&simulation->population, 0, simulation->coordinator.now);
    return true;
}

static bool port_holds(const qd_model *model, const qd_group *group, uint32_t port, bool is_input);

static bool input_leads_to_holder(const qd_model *model, uint32_t port) {
    const uint32_t *starts = &model->row_starts[model->groups.items[0].first_row + port];
    for (const qd_route *it = model->routes + starts[0]; it < model->routes + starts[1]; it++)
        if (port_holds(model, qd_group_of(model, it->receiver), it->port, true))
            return true;
    return false;
}

static bool output_comes_from_holder(const qd_model *model, uint32_t port) {
    for (const qd_group *group = model->groups.items + 1;
         group < model->groups.items + model->groups.count; group++) {
        uint32_t outputs = model->kinds.items[group->kind].outputs.count;
        const uint32_t *starts = &model->row_starts[group->first_row];
        for (uint32_t row = 0; row < outputs * qd_atomics_in(group); row++)
            for (uint32_t at = starts[row]; at < starts[row + 1]; at++)
                if (model->routes[at].receiver == 0 && model->routes[at].port == port &&
                    port_holds(model, group, row % outputs, false))
                    return true;
    }
    return false;
}

/* A port of a wrapped model holds its value if one behind it does. */
static bool port_holds(const qd_model *model, const qd_group *group, uint32_t port, bool is_input) {
    const qd_model *inner = qd_wrapped_model(model, group);
    if (!inner)
        return model->kinds.items[group->kind].holds_values;
    return is_input ? input_leads_to_holder(inner, port) : output_comes_from_holder(inner, port);
}

/* A number is a held value if either end takes it for one. Otherwise it was an event. */
bool qd_note_connection(qd_simulation *simulation, uint32_t number, uint32_t port, qd_route route) {
    const qd_model *model = simulation->model;
    if (!qd_last_sent(&simulation->retention, number, port) ||
        !(qd_takes_trajectories(&qd_kind_of(simulation, route.receiver)->inputs, route.port) ||
          port_holds(model, qd_origin_of(simulation, route.receiver), route.port, true) ||
          port_holds(model, qd_origin_of(simulation, number), port, false)))
        return true;
    return add_handover(simulation, number, port, route, (qd_retained){0});
}

bool qd_note_disconnection(qd_simulation *simulation, uint32_t number, uint32_t port,
                           qd_route route) {
    const qd_retained *last = qd_last_sent(&simulation->retention, number, port);
    if (!last || qd_kind_of(simulation, number)->outputs.contents[port] != QD_TRAJECTORY_CONTENT)
        return true;
    double now = simulation->coordinator.now, value = qd_trajectory_value(&last->value, now);
    bool is_constant = last->value.expiry == INFINITY;
    for (int k = 1; k <= QD_MAX_DEGREE; k++)
        is_constant &= last->value.coefficients[k] == 0;
    qd_retained held = {{{value}, now, INFINITY, last->value.blur}, last->sender, true};
    return is_constant || add_handover(simulation, number, port, route, held);
}

/* NULL if later changes have overtaken it. A trajectory that expires now is about to be replaced.
 */
static const qd_retained *value_to_send(const qd_simulation *simulation,
                                        const qd_handover *handover) {
    qd_route route = {handover->to.number, handover->input};
    if (!qd_is_end(simulation, handover->to))
        return NULL;
    if (handover->last.is_set)
        return qd_is_input_linked(simulation, route) ? NULL : &handover->last;
    uint32_t number = handover->from.number;
    if (!qd_is_end(simulation, handover->from) ||
        !qd_is_linked(simulation, number, handover->output, route))
        return NULL;
    const qd_retained *last = qd_last_sent(&simulation->retention, number, handover->output);
    bool is_trajectory =
        qd_kind_of(simulation, number)->outputs.contents[handover->output] == QD_TRAJECTORY_CONTENT;
    return is_trajectory && last->value.expiry <= simulation->context.now ? NULL : last;
}

void qd_send_handovers(qd_context *context) {
    const qd_simulation *simulation = context->simulation;
    qd_retention *self = &context->simulation->retention;
    for (size_t i = 0; i < self->handovers.count; i++) {
        const qd_handover *handover = &self->handovers.items[i];
        const qd_retained *last = value_to_send(simulation, handover);
        if (last)
            qd_send_along(
                context, (qd_route){handover->to.number, handover->input},
                qd_late_sender(simulation, handover->from, last->sender), &last->value,
                qd_kind_of(simulation, handover->to.number)->inputs.sizes[handover->input]);
    }
    self->handovers.count = 0;
}
