#include "devs/observers.h"

#include "base/spelling.h"
#include "devs/bags.h"
#include "devs/probes.h"

#include <string.h>

const void *qd_state(const qd_simulation *simulation, qd_id atomic) {
    if (!simulation || !qd_is_alive(simulation, atomic))
        return NULL;
    return simulation->atomics[atomic.number].state;
}

qd_status qd_read_probe(qd_simulation *simulation, qd_id component, const char *name, double *value,
                        qd_error *error) {
    if (!name || !value || !qd_state(simulation, component))
        return qd_fail(
            error, QD_REFUSED,
            "reading a probe takes an atomic of the run, a name and a place for the value");
    void *state = simulation->atomics[component.number].state;
    const qd_kind *kind = qd_kind_of(simulation, component.number);
    for (const qd_atomic_probe *probe = kind->type.probes; probe->name; probe++) {
        if (strcmp(probe->name, name) == 0) {
            *value = qd_probe_read(probe, state, simulation->coordinator.now);
            return QD_OK;
        }
    }
    if (kind->read_variable && kind->read_variable(state, name, value))
        return QD_OK;
    qd_spelling spelling = qd_spelling_of(name);
    for (const qd_atomic_probe *probe = kind->type.probes; probe->name; probe++)
        qd_consider_spelling(&spelling, probe->name);
    return qd_fail(
        error, QD_REFUSED, "%s has no %s '%s'%s", qd_name_of(simulation, component.number).text,
        kind->read_variable ? "scalar variable" : "probe", name, qd_spelling_hint(&spelling).text);
}

double qd_probe_value(qd_simulation *simulation, qd_id component, const char *name) {
    double value = NAN;
    qd_error error;
    if (qd_state(simulation, component) &&
        qd_read_probe(simulation, component, name, &value, &error) != QD_OK)
        qd_coordinator_fail(&simulation->coordinator, error.status, "%s", error.message);
    return value;
}

qd_status qd_add_observer(qd_simulation *simulation, const qd_observer *observer, qd_error *error) {
    if (!QD_PUSH(&simulation->observers, *observer))
        return qd_out_of_memory(error);
    simulation->is_watched |= observer->sent || observer->transition;
    simulation->is_plain &= !simulation->is_watched;
    return QD_OK;
}

qd_status qd_observe(qd_simulation *simulation, const qd_observer *observer, qd_error *error) {
    QD_TRY(qd_check_between_cycles(simulation, __func__, error));
    if (!observer)
        return qd_fail(error, QD_REFUSED, "qd_observe needs an observer");
    QD_TRY(qd_add_observer(simulation, observer, error));
    if (observer->sent && qd_extension_of(simulation))
        qd_extension_of(simulation)->observe(simulation);
    return QD_OK;
}

static qd_output output_at(const qd_context *context, const qd_ports *ports, uint32_t port,
                           uint32_t sender, const void *value) {
    const qd_port_run *run = qd_port_run_of(ports, port);
    return (qd_output){context->now, qd_id_of(context->simulation, sender), &run->port,
                       port - run->first, value};
}

void qd_notify_sent(qd_context *context, uint32_t port, const void *value) {
    const qd_simulation *simulation = context->simulation;
    const qd_ports *ports = &simulation->kinds[context->atomic->kind].outputs;
    qd_output output = output_at(context, ports, port, context->number, value);
    for (size_t i = 0; i < simulation->observers.count; i++)
        if (simulation->observers.items[i].sent)
            simulation->observers.items[i].sent(simulation->observers.items[i].self, &output);
}

void qd_notify_outputs(qd_context *context, qd_bag bag) {
    const qd_simulation *simulation = context->simulation;
    const qd_ports *ports = &simulation->kinds[context->atomic->kind].inputs;
    for (size_t i = 0; i < simulation->observers.count; i++) {
        const qd_observer *observer = &simulation->observers.items[i];
        for (size_t k = 0; observer->output && k < bag.count; k++) {
            const qd_message *message = &bag.messages[k];
            /* What a wrapped model's atomic sent comes from the wrapper. */
            const qd_group *group = qd_origin_of(simulation, message->sender);
            uint32_t sender = group->role == QD_SINGLE ? group->first : message->sender;
            qd_output output = output_at(context, ports, message->port, sender, message->value);
            observer->output(observer->self, &output);
        }
    }
}

void qd_notify_transition(qd_context *context, unsigned causes) {
    const qd_simulation *simulation = context->simulation;
    if (context->number == 0 || context->atomic->kind == QD_NO_KIND)
        return;
    qd_transition transition = {context->now,
                                context->next,
                                qd_id_of(simulation, context->number),
                                (qd_transition_kind)causes,
                                qd_open_bag(context),
                                context->atomic->state};
    for (size_t i = 0; i < simulation->observers.count; i++) {
        const qd_observer *observer = &simulation->observers.items[i];
        if (observer->transition)
            observer->transition(observer->self, &transition);
    }
}

void qd_notify_spawned(const qd_simulation *simulation, qd_id atomic) {
    for (size_t i = 0; i < simulation->observers.count; i++)
        if (simulation->observers.items[i].spawned)
            simulation->observers.items[i].spawned(simulation->observers.items[i].self, atomic);
}

void qd_notify_removed(const qd_simulation *simulation, qd_id atomic) {
    for (size_t i = 0; i < simulation->observers.count; i++)
        if (simulation->observers.items[i].removed)
            simulation->observers.items[i].removed(simulation->observers.items[i].self, atomic);
}
