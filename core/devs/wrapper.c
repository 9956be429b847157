#include "devs/wrapper.h"

#include "devs/archive.h"
#include "devs/bags.h"
#include "devs/boundary.h"
#include "devs/observers.h"
#include "devs/opening.h"
#include "devs/sending.h"
#include "devs/simulation.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST_WRAPPING = 1000 /* each level takes some of the stack */
};

typedef qd_wrapper_state wrapper;

static void pass_on_outcome(const wrapper *self, qd_context *context) {
    qd_coordinator *coordinator = &self->inner->coordinator;
    qd_error *error = &coordinator->error;
    /* A system tells only its place in the text, which all spawns of it share. */
    qd_path_text name = qd_name_of(context->simulation, context->number);
    if (error->status != QD_OK && qd_is_spawned(context->simulation, context->number) &&
        !strstr(error->message, name.text))
        qd_fail(error, error->status, "%s, in %s", error->message, name.text);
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

/* False if memory is out. */
static bool keep_assignments(const wrapper *self) {
    qd_simulation *inner = self->inner;
    for (size_t list = 0; list < QD_COUNT(self->assignments); list++) {
        for (size_t i = 0; i < self->assignments[list].count; i++) {
            qd_assignment kept = self->assignments[list].items[i];
            kept.name =
                qd_arena_string(&inner->arena, qd_name_in_contents(self->model, kept.name).text);
            if (!kept.name || !QD_PUSH(&inner->assignments, kept))
                return false;
        }
    }
    return true;
}

static void start(void *state, qd_context *context) {
    wrapper *self = state;
    if (!allocate(self, context) || !keep_assignments(self) ||
        (qd_is_spawned(context->simulation, context->number) &&
         !qd_add_newborn(context->simulation, context->number))) {
        qd_stop(context, QD_NO_MEMORY, "out of memory");
        return;
    }
    qd_start_all(self->inner);
    hold(self, context);
}

/* Outside, a spawned model has one number, and any other has none for what it has spawned. */
static uint32_t sender_outside(const qd_simulation *inner, const qd_context *context,
                               uint32_t sender) {
    if (qd_is_spawned(context->simulation, context->number))
        return qd_global_number(context);
    uint32_t last = inner->base + inner->model->component_count - 1;
    return sender < last ? sender : last;
}

/* Messages of one sender go by the places of their values, so those that now share a number keep
 * their order by being copied. */
static void send_outputs(const void *state, qd_context *context) {
    qd_simulation *inner = ((const wrapper *)state)->inner;
    qd_coordinator_send(&inner->coordinator, context->now);
    qd_enter(&inner->context, 0);
    qd_bag bag = qd_open_bag(&inner->context);
    const qd_value_cell *cells = inner->values->cells;
    for (size_t i = 0; i < bag.count; i++) {
        qd_message output = bag.messages[i];
        uint32_t sender = sender_outside(inner, context, output.sender);
        uint32_t value = (uint32_t)((const qd_value_cell *)output.value - cells);
        if (sender != output.sender &&
            !qd_store_value(context, output.value, qd_kind_of(inner, 0)->inputs.sizes[output.port],
                            &value))
            return;
        if (context->simulation->is_watched)
            qd_notify_sent(context, output.port, output.value);
        qd_route_value(context->simulation, context->atomic, output.port, sender, value);
    }
}

/* The time to react has passed in this cycle, so the model sends itself the value in the next. */
static void defer(qd_simulation *inner, qd_context *context, const qd_message *input) {
    size_t size = qd_kind_of(inner, 0)->outputs.sizes[input->port];
    qd_injection injection = {.port = input->port, .value = malloc(size + 1)};
    if (injection.value && qd_injection_schedule(inner, injection, context->now)) {
        memcpy(injection.value, input->value, size);
        return;
    }
    free(injection.value);
    qd_stop(context, QD_NO_MEMORY, "out of memory for messages");
}

static void complete_cycle(void *state, qd_context *context, qd_bag bag) {
    qd_simulation *inner = ((wrapper *)state)->inner;
    inner->coordinator.now = inner->context.now = context->now;
    bool defers = inner->model->feeds_through;
    for (const qd_message *input = bag.messages; !defers && input < bag.messages + bag.count;
         input++)
        qd_route_value(inner, &inner->atomics[0], input->port, input->sender,
                       (uint32_t)((const qd_value_cell *)input->value - inner->values->cells));
    qd_coordinator_transit(&inner->coordinator);
    qd_conclude(&inner->context);
    for (size_t i = 0; defers && i < bag.count; i++)
        defer(inner, context, &bag.messages[i]);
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

static void archive_assignments(qd_simulation *inner, qd_archive *archive) {
    size_t count = inner->assignments.count;
    QD_ARCHIVE(archive, count);
    for (size_t i = 0; i < count && !archive->has_failed; i++) {
        qd_assignment it = archive->is_restoring ? (qd_assignment){0} : inner->assignments.items[i];
        qd_archive_text(archive, &it.name, &inner->arena);
        QD_ARCHIVE(archive, it.value);
        if (archive->is_restoring && !QD_PUSH(&inner->assignments, it))
            qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
    }
}

static void archive_inner(void *state, qd_archive *archive) {
    wrapper *self = state;
    if (archive->is_restoring && !allocate(self, archive->context)) {
        qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
        return;
    }
    archive_assignments(self->inner, archive);
    qd_archive_simulation(archive, self->inner);
}

/* Its own clock stands at its last cycle. */
static bool read_inner(void *state, const char *name, double *value) {
    qd_simulation *inner = ((wrapper *)state)->inner;
    qd_full_name full = qd_name_in_contents(inner->model, name);
    inner->coordinator.now = inner->outer->coordinator.now;
    for (size_t i = 1; i < inner->model->groups.count; i++) {
        qd_inner_name found =
            qd_name_within(inner->model, &inner->model->groups.items[i], full.text);
        if (found.count == 1 &&
            qd_read_probe(inner, qd_id_of(inner, found.first), found.rest, value, NULL) == QD_OK)
            return true;
    }
    return false;
}

const qd_model *qd_wrapped_model(const qd_model *model, const qd_group *group) {
    bool is_wrapper = model->kinds.items[group->kind].type.start == start;
    return is_wrapper ? ((const wrapper *)group->state)->model : NULL;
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

qd_id qd_add_wrapper(qd_model *model, qd_id parent, const char *name, qd_group_role role,
                     wrapper state) {
    const qd_model *inner = state.model;
    qd_error error;
    if (!qd_model_is_open(model))
        return (qd_id){0};
    if (qd_check_sealed(inner, &error) != QD_OK)
        return qd_model_fail(model, error.status, "cannot add '%s': %s", name ? name : "",
                             error.message);
    if (inner->feeds_through && role != QD_PROTOTYPE)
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
    model->ends_at_stop |= inner->ends_at_stop;
    const qd_kind *boundary = &inner->kinds.items[inner->groups.items[0].kind];
    qd_atomic_type type = {.state_size = sizeof(wrapper),
                           .inputs = qd_keep_ports(model, &boundary->outputs),
                           .outputs = qd_keep_ports(model, &boundary->inputs),
                           .start = start,
                           .output = send_outputs,
                           .internal = internal,
                           .external = external,
                           .confluent = complete_cycle,
                           .destroy = destroy,
                           .archive = archive_inner,
                           .self_contained = is_self_contained(inner)};
    qd_id id = qd_add_group(model, parent,
                            (qd_group){name, &state, .count = inner->component_count, .role = role},
                            &type);
    qd_kind *kind = qd_added_kind(model, id);
    if (kind)
        kind->read_variable = read_inner;
    if (role == QD_PROTOTYPE)
        model->spawns_latecomers |= inner->latecomers.count > 0;
    else
        qd_add_latecomers_of(model, id, inner);
    return id;
}

qd_id qd_add_model(qd_model *model, qd_id parent, const char *name, const qd_model *inner) {
    return qd_add_wrapper(model, parent, name, QD_SINGLE, (wrapper){.model = inner});
}
