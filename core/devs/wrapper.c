/* Closure under coupling: an atomic whose state is a whole simulation. Its output function is the
 * first half of the inner cycle, and its transition the second. Messages cross the boundary with
 * their senders and values as they are, so that every bag has the order of the flat model. */
#include "devs/archive.h"
#include "devs/observers.h"
#include "devs/opening.h"
#include "devs/sending.h"
#include "devs/simulation.h"

enum {
    DEEPEST_WRAPPING = 1000 /* each level takes some of the stack */
};

typedef qd_wrapper_state wrapper;

static void pass_on_outcome(const wrapper *self, qd_context *context) {
    qd_coordinator *coordinator = &self->inner->coordinator;
    qd_adopt_ending(context, &(qd_context){.is_ending = coordinator->halted,
                                           .culprit = context->number,
                                           .error = coordinator->error});
}

static void hold(const wrapper *self, qd_context *context) {
    if (self->inner->coordinator.halted)
        pass_on_outcome(self, context);
    qd_hold_until(context, qd_coordinator_next(&self->inner->coordinator));
}

static bool allocate(wrapper *self, qd_context *context) {
    self->inner = qd_simulation_allocate(self->model, qd_run_settings(context), context, NULL);
    if (self->inner)
        self->inner->is_inside = true;
    return self->inner != NULL;
}

static void start(void *state, qd_context *context) {
    wrapper *self = state;
    if (!allocate(self, context)) {
        qd_stop(context, QD_NO_MEMORY, "out of memory");
        return;
    }
    qd_start_all(self->inner);
    context->simulation->horizon = fmin(context->simulation->horizon, self->inner->horizon);
    hold(self, context);
}

static void send_outputs(const void *state, qd_context *context) {
    qd_simulation *inner = ((const wrapper *)state)->inner;
    qd_coordinator_send(&inner->coordinator, context->now);
    for (uint32_t at = inner->atomics[0].bag; at != 0; at = inner->deliveries.items[at].earlier) {
        const qd_delivery *output = &inner->deliveries.items[at];
        if (context->simulation->is_watched)
            qd_notify_sent(context, output->port, &inner->values->cells[output->value]);
        qd_route_value(context->simulation, context->atomic, output->port, output->sender,
                       output->value);
    }
}

static void complete_cycle(void *state, qd_context *context, qd_bag bag) {
    qd_simulation *inner = ((wrapper *)state)->inner;
    inner->coordinator.now = inner->context.now = context->now;
    for (const qd_message *input = bag.messages; input < bag.messages + bag.count; input++)
        qd_route_value(inner, &inner->atomics[0], input->port, input->sender,
                       (uint32_t)((const qd_value_cell *)input->value - inner->values->cells));
    qd_coordinator_transit(&inner->coordinator);
    qd_conclude(&inner->context);
    hold(state, context);
}

static void internal(void *state, qd_context *context) {
    complete_cycle(state, context, (qd_bag){&context->lone_message, 0});
}

static void external(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    complete_cycle(state, context, bag);
}

static void destroy(void *state) {
    qd_simulation_free(((wrapper *)state)->inner);
}

static void archive_inner(void *state, qd_archive *archive) {
    wrapper *self = state;
    if (archive->is_restoring && !allocate(self, archive->context))
        qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
    else
        qd_archive_simulation(archive, self->inner);
}

const qd_model *qd_wrapped_model(const qd_model *model, const qd_group *group) {
    bool is_wrapper = model->kinds.items[group->kind].type.start == start;
    return is_wrapper ? ((const wrapper *)group->state)->model : NULL;
}

static qd_port *list_of(qd_model *model, const qd_ports *ports) {
    qd_port *list = qd_model_keep(model, NULL, (ports->run_count + 1) * sizeof *list);
    for (uint32_t i = 0; list && i < ports->run_count; i++)
        list[i] = ports->runs[i].port;
    return list;
}

static bool is_self_contained(const qd_model *model) {
    for (size_t i = 1; i < model->groups.count; i++) {
        const qd_group *group = &model->groups.items[i];
        const qd_atomic_type *type = &model->kinds.items[group->kind].type;
        if (group->role != QD_COUPLED && (!type->self_contained || type->restructure))
            return false;
    }
    return true;
}

qd_id qd_add_model(qd_model *model, qd_id parent, const char *name, const qd_model *inner) {
    qd_error error;
    if (!qd_model_is_open(model))
        return (qd_id){0};
    if (qd_check_sealed(inner, &error) != QD_OK)
        return qd_model_fail(model, error.status, "cannot add '%s': %s", name ? name : "",
                             error.message);
    if (inner->feeds_through)
        return qd_model_fail(model, QD_REFUSED,
                             "cannot add '%s' as one atomic: an input leads to one that reacts at "
                             "once, so build it inside qd_add_coupled()",
                             name ? name : "");
    if (inner->depth_of_wrapping >= DEEPEST_WRAPPING)
        return qd_model_fail(model, QD_REFUSED, "cannot add '%s': models wrap at most %d deep",
                             name ? name : "", DEEPEST_WRAPPING);
    if (inner->depth_of_wrapping >= model->depth_of_wrapping)
        model->depth_of_wrapping = inner->depth_of_wrapping + 1;
    model->contents_hash = qd_hash_mix(model->contents_hash + 1, qd_model_hash(inner));
    for (size_t i = 0; i < inner->systems.count; i++)
        qd_note_system(model, inner->systems.items[i]);
    model->run_lock = model->run_lock ? model->run_lock : inner->run_lock;
    const qd_kind *boundary = &inner->kinds.items[inner->groups.items[0].kind];
    qd_atomic_type type = {.state_size = sizeof(wrapper),
                           .inputs = list_of(model, &boundary->outputs),
                           .outputs = list_of(model, &boundary->inputs),
                           .start = start,
                           .output = send_outputs,
                           .internal = internal,
                           .external = external,
                           .confluent = complete_cycle,
                           .destroy = destroy,
                           .archive = archive_inner,
                           .self_contained = is_self_contained(inner)};
    qd_group group = {name, &(wrapper){.model = inner}, .count = inner->component_count,
                      .role = QD_SINGLE};
    qd_id id = qd_add_group(model, parent, group, &type);
    qd_add_latecomers_of(model, id, inner);
    return id;
}
