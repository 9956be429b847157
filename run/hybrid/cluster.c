#include "hybrid/cluster.h"

#include "base/disjoint_sets.h"
#include "devs/opening.h"
#include "join/join.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* ---- Joining ---- */

static qd_join_end end_at(qd_pin pin) {
    return (qd_join_end){pin.component->first_variable + pin.terminal->variable,
                         pin.terminal->element};
}

static bool is_guarded(const qd_cluster *cluster, const qd_component *member) {
    return member->guarded_text && cluster->last_comer;
}

static qd_joint joint_of_guard(const qd_cluster *cluster, const qd_component *member) {
    const qd_component *from = cluster->last_comer;
    size_t count = cluster->templates->all.items[member->template]->flat.variables.count;
    return (qd_joint){{from->first_variable + from->interface->last_round, 0},
                      {member->first_variable + (uint32_t)count - 1, 0}};
}

qd_system *qd_join_cluster(const qd_cluster *cluster, qd_wiring wiring, qd_error *error) {
    qd_arena arena = {0};
    qd_join_member *members = QD_NEW(&arena, qd_join_member, cluster->member_count);
    qd_joint *joints =
        QD_NEW(&arena, qd_joint, (size_t)cluster->input_count + cluster->member_count);
    qd_join_plan plan = {members, joints, cluster->member_count, 0, wiring.present};
    for (uint32_t i = 0; !arena.exhausted && i < cluster->member_count; i++) {
        const qd_component *it = cluster->members[i];
        qd_assignment_list own = wiring.assignments ? wiring.assignments[i] : it->assignments;
        members[i] = (qd_join_member){cluster->templates->all.items[it->template],
                                      cluster->paths[i],
                                      it->parameters,
                                      own.items,
                                      own.count,
                                      wiring.is_removed && wiring.is_removed[i]};
        if (is_guarded(cluster, it) && !members[i].is_frozen)
            joints[plan.joint_count++] = joint_of_guard(cluster, it);
    }
    for (uint32_t i = 0; joints && i < cluster->input_count; i++)
        if (wiring.sources[i] != QD_NONE)
            joints[plan.joint_count++] =
                (qd_joint){end_at(cluster->outputs[wiring.sources[i]]), end_at(cluster->inputs[i])};
    qd_system *system = arena.exhausted ? NULL : qd_join(&plan, error);
    if (arena.exhausted)
        qd_out_of_memory(error);
    else if (!system && error->status == QD_REFUSED && !cluster->batch)
        qd_fail(error, QD_REFUSED, "cannot integrate %s with what is joined to it: %s",
                cluster->paths[0], error->message);
    qd_arena_free(&arena);
    return system;
}

bool qd_has_hidden_memory(const qd_template *template) {
    const qd_flat *flat = &template->flat;
    for (size_t k = 0; k < flat->externals.callees.count; k++) {
        const qd_callee *callee = flat->externals.callees.items[k];
        if (callee->destructor || (callee->has_occasion && !callee->is_pure && !callee->is_message))
            return true;
    }
    return flat->clocked.count > 0 || (template->system && template->system->delay_count > 0);
}

/* ---- Finding the wires ---- */

/* What leads to an input. */
typedef struct feed {
    const qd_component *sender; /* if that could be a wire */
    uint32_t output;
    bool is_fed, is_shared;
} feed;

typedef struct survey {
    qd_model *model;
    qd_continuous_part *part;
    qd_component **by_number;
    feed **feeds;   /* by number, and then by input */
    bool *is_wired; /* by number */
} survey;

static bool has_equations(const qd_component *component) {
    return !component->system || qd_has_template(component->system);
}

static bool could_be_wire(const qd_component *sender, uint32_t port, const qd_component *receiver,
                          const qd_terminal *input) {
    qd_carrier carrier = sender->interface->outputs.carrier_by_port[port];
    bool is_level =
        carrier == QD_AS_DOUBLE && !sender->system && !receiver->system && input->strobe == QD_NONE;
    return (carrier == QD_AS_TRAJECTORY || is_level) && has_equations(sender) &&
           has_equations(receiver);
}

static void note_route(const survey *self, const qd_component *sender, uint32_t port,
                       qd_route route) {
    const qd_component *receiver = self->by_number[route.receiver];
    const qd_terminals *inputs = &receiver->interface->inputs;
    uint32_t input = inputs->by_port[route.port];
    feed found = {.is_fed = true}, *known = &self->feeds[route.receiver][input];
    if (sender && could_be_wire(sender, port, receiver, &inputs->items[input])) {
        found.sender = sender;
        found.output = sender->interface->outputs.by_port[port];
    }
    if (!known->is_fed)
        *known = found;
    known->is_shared |= known->sender != found.sender || known->output != found.output;
}

static void note_routes(const survey *self, const qd_group *group) {
    const qd_model *model = self->model;
    uint32_t atomics = group->role == QD_BOUNDARY ? 1 : qd_atomics_in(group);
    uint32_t outputs = model->kinds.items[group->kind].outputs.count;
    for (uint32_t row = group->first_row; row < qd_first_row(model, group, group->first + atomics);
         row++)
        for (uint32_t at = model->row_starts[row]; at < model->row_starts[row + 1]; at++)
            if (self->by_number[model->routes[at].receiver])
                note_route(self, self->by_number[group->first + (row - group->first_row) / outputs],
                           (row - group->first_row) % outputs, model->routes[at]);
}

static const qd_component *wired_sender(const feed *it) {
    return it->is_shared ? NULL : it->sender;
}

static void join_wired_sets(const survey *self) {
    qd_model *model = self->model;
    for (uint32_t number = 0; number < model->component_count; number++)
        model->leaders[number] = number;
    for (size_t i = 0; i < model->groups.count; i++)
        note_routes(self, &model->groups.items[i]);
    for (size_t i = 0; i < self->part->components.count; i++) {
        const qd_component *it = self->part->components.items[i];
        const feed *feeds = self->feeds[it->number];
        for (uint32_t k = 0; k < it->interface->inputs.count; k++) {
            if (!wired_sender(&feeds[k]))
                continue;
            qd_join_sets(model->leaders, it->number, feeds[k].sender->number);
            self->is_wired[it->number] = self->is_wired[feeds[k].sender->number] = true;
        }
    }
    for (uint32_t number = 0; number < model->component_count; number++)
        model->leaders[number] = qd_set_of(model->leaders, number);
}

/* ---- Forming batches ---- */

/* Whether the array is coupled to an atomic that is in no array. */
static bool shares_neighbour(const qd_model *model, const qd_group *array) {
    for (const qd_group *group = model->groups.items;
         group < model->groups.items + model->groups.count; group++) {
        bool is_own = group == array;
        for (uint32_t k = 0; (is_own || group->role == QD_SINGLE) && k < qd_atomics_in(group); k++)
            for (qd_route_range r = qd_routes_in(model, group, group->first + k); r.first < r.end;
                 r.first++)
                if (is_own ? qd_group_of(model, r.first->receiver)->role == QD_SINGLE
                           : r.first->receiver - array->first < array->count)
                    return true;
    }
    return false;
}

/* A member leaves a batch as it leaves any cluster, by a new instance for the rest. */
static qd_status batch_array(const survey *self, const qd_group *group) {
    const qd_component *first = self->by_number[group->first];
    qd_templates *templates = &self->part->templates;
    uint32_t size = qd_batch_size(first->system, shares_neighbour(self->model, group)),
             template = 0;
    if (size == 1 || !has_equations(first))
        return QD_OK;
    QD_TRY(qd_template_of_system(templates, first->system, &template, &self->model->error));
    if (qd_has_hidden_memory(templates->all.items[template]) && qd_restructures(self->model))
        return QD_OK;
    for (uint32_t number = group->first, count = 0, leader = 0;
         number < group->first + group->count; number++) {
        if (self->is_wired[number])
            continue;
        leader = count++ % size == 0 ? number : leader;
        self->model->leaders[number] = leader;
    }
    return QD_OK;
}

static qd_status batch_arrays(const survey *self) {
    const qd_model *model = self->model;
    for (const qd_group *group = model->groups.items;
         group < model->groups.items + model->groups.count; group++)
        if (group->role == QD_ARRAY && self->by_number[group->first])
            QD_TRY(batch_array(self, group));
    return QD_OK;
}

/* ---- Laying out the clusters ---- */

static qd_cluster *cluster_of(const survey *self, const qd_component *component) {
    const qd_cluster *cluster = self->by_number[self->model->leaders[component->number]]->cluster;
    return &self->part->clusters[cluster - self->part->clusters];
}

static void place_component(const survey *self, qd_component *component) {
    if (self->model->leaders[component->number] == component->number)
        component->cluster = &self->part->clusters[self->part->cluster_count++];
    qd_cluster *cluster = cluster_of(self, component);
    component->cluster = cluster;
    component->place = cluster->member_count++;
    component->first_input = cluster->input_count;
    component->first_output = cluster->output_count;
    cluster->input_count += component->interface->inputs.count;
    cluster->output_count += component->interface->outputs.count;
}

static void make_room(qd_cluster *cluster, qd_arena *arena) {
    cluster->members = QD_NEW(arena, qd_component *, cluster->member_count);
    cluster->paths = QD_NEW(arena, const char *, cluster->member_count);
    cluster->inputs = QD_NEW(arena, qd_pin, cluster->input_count);
    cluster->outputs = QD_NEW(arena, qd_pin, cluster->output_count);
    cluster->sources = QD_NEW(arena, uint32_t, cluster->input_count);
    cluster->has_only_blocks = true;
}

static bool is_explicit(const char *method) {
    return strncasecmp(method, "qss", strlen("qss")) == 0;
}

static void list_component(const survey *self, qd_component *component) {
    qd_cluster *cluster = cluster_of(self, component);
    const qd_interface *interface = component->interface;
    cluster->members[component->place] = component;
    cluster->has_only_blocks &= !component->system;
    if (interface->last_round != QD_NONE)
        cluster->last_comer = component;
    /* An implicit method does for any state, and an explicit one does not for a stiff one. */
    if (component->method &&
        (!cluster->method || (is_explicit(cluster->method) && !is_explicit(component->method))))
        cluster->method = component->method;
    for (uint32_t k = 0; k < interface->outputs.count; k++)
        cluster->outputs[component->first_output + k] =
            (qd_pin){component, &interface->outputs.items[k]};
    for (uint32_t k = 0; k < interface->inputs.count; k++) {
        const feed *it = &self->feeds[component->number][k];
        cluster->inputs[component->first_input + k] =
            (qd_pin){component, &interface->inputs.items[k]};
        cluster->sources[component->first_input + k] =
            wired_sender(it) ? it->sender->first_output + it->output : QD_NONE;
    }
}

static qd_status gather(survey *self, qd_arena *scratch) {
    qd_model *model = self->model;
    qd_continuous_part *part = self->part;
    qd_component **first = part->components.items, **end = first + part->components.count;
    self->by_number = QD_NEW(scratch, qd_component *, model->component_count);
    self->feeds = QD_NEW(scratch, feed *, model->component_count);
    self->is_wired = QD_NEW(scratch, bool, model->component_count);
    model->leaders = QD_NEW(&model->arena, uint32_t, model->component_count);
    for (qd_component **it = first; it < end && !scratch->exhausted; it++) {
        self->by_number[(*it)->number] = *it;
        self->feeds[(*it)->number] = QD_NEW(scratch, feed, (*it)->interface->inputs.count);
    }
    if (scratch->exhausted || model->arena.exhausted)
        return qd_out_of_memory(&model->error);
    join_wired_sets(self);
    QD_TRY(batch_arrays(self));
    size_t count = 0;
    for (qd_component **it = first; it < end; it++)
        count += model->leaders[(*it)->number] == (*it)->number;
    if (!(part->clusters = QD_NEW(&model->arena, qd_cluster, count)))
        return qd_out_of_memory(&model->error);
    for (qd_component **it = first; it < end; it++)
        place_component(self, *it);
    for (uint32_t i = 0; i < part->cluster_count; i++)
        make_room(&part->clusters[i], &model->arena);
    for (qd_component **it = first; it < end && !model->arena.exhausted; it++)
        list_component(self, *it);
    return model->arena.exhausted ? qd_out_of_memory(&model->error) : QD_OK;
}

/* ---- Giving each its system ---- */

static bool has_wires(const qd_cluster *cluster) {
    for (uint32_t i = 0; i < cluster->input_count; i++)
        if (cluster->sources[i] != QD_NONE)
            return true;
    return false;
}

static qd_status prepare_member(qd_model *model, qd_continuous_part *part, qd_cluster *cluster,
                                qd_component *member) {
    const qd_group *group = qd_group_of(model, member->number);
    qd_path_text subscript = qd_subscript_of(group, member->number);
    size_t length = qd_write_path(model, group, NULL, 0);
    char *path = QD_NEW(&model->arena, char, length + strlen(subscript.text) + 1);
    if (!path)
        return qd_out_of_memory(&model->error);
    qd_write_path(model, group, path, length + 1);
    stpcpy(path + length, subscript.text);
    cluster->paths[member->place] = path;
    if (member->system)
        QD_TRY(qd_template_of_system(&part->templates, member->system, &member->template,
                                     &model->error));
    if (is_guarded(cluster, member))
        QD_TRY(qd_template_of_text(&part->templates, member->kind, member->guarded_text,
                                   &member->template, &model->error));
    member->first_variable = cluster->variable_count;
    cluster->variable_count +=
        (uint32_t)part->templates.all.items[member->template]->flat.variables.count;
    return QD_OK;
}

/* `previous` is the last cluster that was a batch, or NULL. */
static qd_status give_batch(qd_model *model, qd_continuous_part *part, qd_cluster *cluster,
                            const qd_cluster *previous) {
    const qd_component *first = cluster->members[0];
    if (previous && previous->member_count == cluster->member_count &&
        previous->members[0]->template == first->template) {
        cluster->batch = previous->batch;
    } else {
        if (!QD_RESERVE(&part->batches, part->batches.count + 1))
            return qd_out_of_memory(&model->error);
        qd_batch *made = qd_batch_make(part->templates.all.items[first->template],
                                       cluster->member_count, &model->arena, &model->error);
        if (!made)
            return model->error.status;
        cluster->batch = part->batches.items[part->batches.count++] = made;
    }
    cluster->system = qd_batch_system(cluster->batch, cluster->paths, &model->arena);
    return cluster->system ? QD_OK : qd_out_of_memory(&model->error);
}

static qd_status give_system(qd_model *model, qd_continuous_part *part, qd_cluster *cluster,
                             const qd_cluster *last_batch) {
    bool is_unwired = cluster->members[0]->system && !has_wires(cluster);
    if (is_unwired && cluster->member_count == 1) {
        cluster->system = cluster->members[0]->system;
        return QD_OK;
    }
    cluster->templates = &part->templates;
    for (uint32_t i = 0; i < cluster->member_count; i++)
        QD_TRY(prepare_member(model, part, cluster, cluster->members[i]));
    if (is_unwired)
        return give_batch(model, part, cluster, last_batch);
    cluster->system = cluster->joined =
        qd_join_cluster(cluster, (qd_wiring){.sources = cluster->sources}, &model->error);
    assert(cluster->system || model->error.status != QD_OK);
    return model->error.status;
}

static void enter_in_model(qd_model *model, const qd_cluster *cluster) {
    qd_note_system(model, (qd_system_use){cluster->system, cluster->method});
    model->run_lock = model->run_lock ? model->run_lock : cluster->system->run_lock;
    for (uint32_t i = 0; i < cluster->member_count; i++) {
        qd_id member = {cluster->members[i]->number, QD_ROOT.generation};
        if (cluster->input_count > 0)
            qd_add_latecomer(model, member, 0);
        if (cluster->members[i]->interface->last_round != QD_NONE)
            qd_add_latecomer(model, member, QD_LAST_ROUND);
    }
}

qd_status qd_form_clusters(qd_model *model, qd_continuous_part *part) {
    qd_arena scratch = {0};
    qd_status status = gather(&(survey){.model = model, .part = part}, &scratch);
    qd_arena_free(&scratch);
    QD_TRY(status);
    const qd_cluster *last_batch = NULL;
    for (qd_cluster *it = part->clusters; it < part->clusters + part->cluster_count; it++) {
        QD_TRY(give_system(model, part, it, last_batch));
        enter_in_model(model, it);
        last_batch = it->batch ? it : last_batch;
    }
    return model->error.status;
}

void qd_continuous_part_free(qd_continuous_part *part) {
    for (uint32_t i = 0; i < part->cluster_count; i++)
        qd_system_free(part->clusters[i].joined);
    for (size_t i = 0; i < part->batches.count; i++)
        qd_system_free(part->batches.items[i]->system);
    free(part->batches.items);
    qd_templates_free(&part->templates);
    free(part->interfaces.items);
    free(part->components.items);
}
