/* Looking at a simulation from outside. */
#include "devs/simulation.h"

#include <string.h>

/* As snprintf at the end of `length` bytes, which may not all have fitted. */
QD_PRINTF(4, 5)
static size_t append(char *name, size_t capacity, size_t length, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    bool has_room = length < capacity;
    int added = vsnprintf(has_room ? name + length : NULL, has_room ? capacity - length : 0, format,
                          arguments);
    va_end(arguments);
    return length + (size_t)added;
}

static size_t write_name(const qd_simulation *simulation, uint32_t number, char *name,
                         size_t capacity) {
    const qd_simulation *outer = simulation->outer;
    size_t length = outer ? write_name(outer, simulation->base - outer->base, name, capacity) : 0;
    if (outer && number == 0)
        return length;
    length = outer ? append(name, capacity, length, ".") : 0;
    const qd_group *group = qd_origin_of(simulation, number);
    size_t kept = length < capacity ? length : capacity;
    length += qd_write_path(simulation->model, group, kept ? name + kept : name, capacity - kept);
    if (number >= simulation->model->component_count)
        return append(name, capacity, length, "#%u", number);
    return append(name, capacity, length, "%s", qd_subscript_of(group, number).text);
}

qd_path_text qd_name_of(const qd_simulation *simulation, uint32_t number) {
    const qd_model *model = simulation->model;
    if (model->whole)
        return qd_path_of(model->whole, model->origins[number]);
    qd_path_text path;
    write_name(simulation, number, path.text, sizeof path.text);
    return path;
}

size_t qd_path_name(const qd_simulation *simulation, qd_id component, char *name, size_t capacity) {
    if (!simulation ||
        (!qd_is_alive(simulation, component) && !qd_group_with(simulation->model, component)))
        return append(name, capacity, 0, "%s", "");
    return write_name(simulation, component.number, name, capacity);
}

const void *qd_state(const qd_simulation *simulation, qd_id atomic) {
    if (!simulation || !qd_is_alive(simulation, atomic))
        return NULL;
    return simulation->atomics[atomic.number].state;
}

double qd_probe_value(qd_simulation *simulation, qd_id component, const char *name) {
    if (!name || !qd_state(simulation, component))
        return NAN;
    const qd_atomic *atomic = &simulation->atomics[component.number];
    const qd_kind *kind = &simulation->kinds[atomic->kind];
    double now = simulation->coordinator.now;
    for (const qd_atomic_probe *probe = kind->type.probes; probe->name; probe++)
        if (strcmp(probe->name, name) == 0)
            return probe->read(atomic->state, now);
    return kind->read_variable ? kind->read_variable(atomic->state, name, now) : NAN;
}

qd_status qd_observe(qd_simulation *simulation, const qd_observer *observer, qd_error *error) {
    QD_TRY(qd_check_between_cycles(simulation, __func__, error));
    if (!observer)
        return qd_fail(error, QD_REFUSED, "qd_observe needs an observer");
    if (!QD_PUSH(&simulation->observers, *observer))
        return qd_out_of_memory(error);
    simulation->is_watched |= observer->sent || observer->transition;
    simulation->is_plain &= !simulation->is_watched;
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
