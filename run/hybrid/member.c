#include "hybrid/member.h"

#include "devs/opening.h"
#include "hybrid/assignments.h"
#include "hybrid/driver.h"
#include "hybrid/inlets.h"
#include "hybrid/outlets.h"
#include "hybrid/rewiring.h"
#include "instance/lifecycle.h"
#include "resting.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/* A simulation's, in the order of their clusters. A partition has only some. */
typedef struct gateways {
    qd_gateway **items;
    uint32_t count;
} gateways;

/* ---- The atomic ---- */

static void start(void *state, qd_context *context) {
    (void)context;
    const qd_member *self = state;
    if (self->component->place == 0)
        qd_gateway_start(self->gateway);
}

static void output(const void *state, qd_context *context) {
    const qd_member *self = state;
    qd_outlets_send(self->gateway, self->component, context);
}

/* It has sent, or else it has been called as a latecomer. */
static void internal(void *state, qd_context *context) {
    const qd_member *self = state;
    if (!self->gateway->has_instance) {
        qd_gateway_call(self->gateway);
        return;
    }
    qd_outlets_note_sent(self->gateway, self->component, context);
    if (self->component->interface->last_round != QD_NONE && !qd_is_opening(context))
        qd_inlets_open(self->gateway, self->component);
}

static void external(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    const qd_member *self = state;
    qd_gateway_keep_up(self->gateway);
    qd_inlets_take(self->gateway, self->component, context, bag);
}

/* All that changes is the gateway's. */
static void archive_nothing(void *state, qd_archive *archive) {
    (void)state, (void)archive;
}

const qd_atomic_type qd_member_type = {.state_size = sizeof(qd_member),
                                       .start = start,
                                       .output = output,
                                       .internal = internal,
                                       .external = external,
                                       .archive = archive_nothing};

bool qd_member_read(void *state, const char *name, double *value) {
    const qd_member *self = state;
    const qd_component *component = self->component;
    qd_elements found = {.count = 1};
    bool is_found = component->system ? qd_find_elements(component->system, name, &found)
                                      : strcmp(name, component->interface->variables->name) == 0;
    if (!is_found || found.count != 1)
        return false;
    *value =
        qd_gateway_value(self->gateway, component->first_variable + found.variable, found.first);
    return true;
}

/* ---- A simulation's gateways ---- */

qd_gateway *qd_gateway_of(const qd_simulation *simulation, const qd_cluster *cluster) {
    const gateways *all = simulation->extension_data;
    uint32_t low = 0;
    for (uint32_t count = all->count; count > 1; count -= count / 2)
        low += all->items[low + count / 2]->cluster <= cluster ? count / 2 : 0;
    assert(all->items[low]->cluster == cluster);
    return all->items[low];
}

static const qd_member *member_at(const qd_simulation *simulation, uint32_t number) {
    const qd_atomic *atomic = &simulation->atomics[number];
    return simulation->kinds[atomic->kind].read_variable == qd_member_read ? atomic->state : NULL;
}

/* Only a route to the input of a wire carries no messages. */
static bool carries_messages(const qd_simulation *simulation, qd_route route) {
    const qd_member *receiver = member_at(simulation, route.receiver);
    if (!receiver)
        return true;
    const qd_component *it = receiver->component;
    return it->cluster->sources[it->first_input + it->interface->inputs.by_port[route.port]] ==
           QD_NONE;
}

static void wake_coupled_outputs(const qd_simulation *simulation, uint32_t number) {
    const qd_model *model = simulation->model;
    const qd_member *member = simulation->atomics[number].state;
    const qd_component *component = member->component;
    const uint32_t *starts = &model->row_starts[simulation->atomics[number].rows];
    for (uint32_t port = 0;
         port < simulation->kinds[simulation->atomics[number].kind].outputs.count; port++)
        for (uint32_t at = starts[port]; at < starts[port + 1]; at++)
            if (carries_messages(simulation, model->routes[at]))
                qd_outlets_want(member->gateway, component->first_output +
                                                     component->interface->outputs.by_port[port]);
}

static bool lay_out_member(qd_simulation *simulation, uint32_t number) {
    gateways *all = simulation->extension_data;
    qd_member *member = simulation->atomics[number].state;
    member->component += qd_number_in_whole(simulation->model, number) - member->component->number;
    const qd_component *component = member->component;
    if (component->place == 0 &&
        !(all->items[all->count++] = qd_gateway_make(simulation, component->cluster)))
        return false;
    member->gateway = qd_gateway_of(simulation, component->cluster);
    member->gateway->numbers[component->place] = number;
    return true;
}

static bool lay_out(qd_simulation *simulation) {
    uint32_t count = simulation->model->component_count;
    gateways *all = simulation->extension_data = QD_NEW(&simulation->arena, gateways, 1);
    if (!all || !(all->items = QD_NEW(&simulation->arena, qd_gateway *, count)))
        return false;
    for (uint32_t number = 1; number < count; number++)
        if (member_at(simulation, number) && !lay_out_member(simulation, number))
            return false;
    for (uint32_t number = 1; number < count; number++)
        if (member_at(simulation, number))
            wake_coupled_outputs(simulation, number);
    return true;
}

static void wake_all_outputs(qd_simulation *simulation) {
    const gateways *all = simulation->extension_data;
    for (uint32_t i = 0; i < all->count; i++)
        for (uint32_t k = 0; k < all->items[i]->cluster->output_count; k++)
            qd_outlets_want(all->items[i], k);
}

static void archive_all(qd_simulation *simulation, qd_archive *archive) {
    const gateways *all = simulation->extension_data;
    for (uint32_t i = 0; i < all->count && !archive->has_failed; i++) {
        qd_gateway_archive(all->items[i], archive);
        if (archive->has_failed)
            qd_fail(&archive->error, archive->error.status, "%s: %s",
                    qd_name_of(simulation, all->items[i]->numbers[0]).text, archive->error.message);
    }
}

/* ---- Through wrapped models ---- */

static gateways gateways_of(const qd_simulation *simulation) {
    return simulation->extension_data ? *(const gateways *)simulation->extension_data
                                      : (gateways){0};
}

/* How many of its atomics need a look for a simulation within. */
static uint32_t atomics_to_search(const qd_simulation *simulation) {
    return qd_whole_of(simulation->model)->depth_of_wrapping > 0 ? simulation->started : 0;
}

void qd_count_systems(const qd_simulation *simulation, qd_summary *summary) {
    gateways all = gateways_of(simulation);
    for (uint32_t i = 0; i < all.count; i++)
        qd_gateway_count(all.items[i], summary);
    for (uint32_t number = 1; number < atomics_to_search(simulation); number++)
        if (qd_simulation_within(simulation, number))
            qd_count_systems(qd_simulation_within(simulation, number), summary);
}

bool qd_systems_resume_exactly(const qd_simulation *simulation) {
    gateways all = gateways_of(simulation);
    for (uint32_t i = 0; i < all.count; i++)
        if (!qd_resumes_exactly(&all.items[i]->instance))
            return false;
    return true;
}

void qd_prolong_systems(qd_simulation *simulation, double duration, double now,
                        qd_archive *archive) {
    simulation->horizon = fmax(simulation->horizon, duration);
    gateways all = gateways_of(simulation);
    for (uint32_t i = 0; i < all.count; i++)
        if (all.items[i]->has_instance)
            qd_instance_prolong(&all.items[i]->instance, duration, now, archive);
    for (uint32_t number = 1; number < atomics_to_search(simulation); number++) {
        qd_simulation *inner = qd_simulation_within(simulation, number);
        if (!inner)
            continue;
        qd_prolong_systems(inner, duration, now, archive);
        qd_schedule(&simulation->population, number, qd_coordinator_next(&inner->coordinator));
    }
}

/* ---- Changes of the structure ---- */

static uint32_t input_at(const qd_member *member, uint32_t port) {
    return member->component->first_input + member->component->interface->inputs.by_port[port];
}

static qd_status note_disconnection(qd_simulation *simulation, qd_route route, qd_error *error) {
    const qd_member *to = member_at(simulation, route.receiver);
    return to ? qd_gateway_cut(to->gateway, input_at(to, route.port), error) : QD_OK;
}

/* Where two outputs lead to one input the latest message counts, so both must send. */
static qd_status note_connection(qd_simulation *simulation, uint32_t sender, uint32_t port,
                                 qd_route route, qd_error *error) {
    const qd_member *from = member_at(simulation, sender),
                    *to = member_at(simulation, route.receiver);
    uint32_t rival = to ? to->gateway->sources[input_at(to, route.port)] : QD_NONE;
    QD_TRY(note_disconnection(simulation, route, error));
    if (rival != QD_NONE)
        qd_outlets_want(to->gateway, rival);
    if (from)
        qd_outlets_want(from->gateway, from->component->first_output +
                                           from->component->interface->outputs.by_port[port]);
    return QD_OK;
}

static qd_status note_removal(qd_simulation *simulation, uint32_t number, qd_error *error) {
    const qd_member *member = member_at(simulation, number);
    if (!member)
        return QD_OK;
    qd_gateway *gateway = member->gateway;
    /* The last to go takes its values from an instance, even if it has not been called yet. */
    if (!gateway->has_instance && gateway->removed_count + 1 == gateway->cluster->member_count) {
        qd_gateway_call(gateway);
        QD_TRY(qd_simulation_status(simulation, error));
    }
    return qd_gateway_remove(gateway, member->component, error);
}

static qd_status seal(qd_model *model) {
    return qd_form_clusters(model, model->extension_data);
}

const qd_extension qd_continuous_extension = {.seal = seal,
                                              .is_assignable = qd_has_assignable,
                                              .lay_out = lay_out,
                                              .archive = archive_all,
                                              .observe = wake_all_outputs,
                                              .connect = note_connection,
                                              .disconnect = note_disconnection,
                                              .remove = note_removal};
