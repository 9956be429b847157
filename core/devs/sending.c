#include "devs/sending.h"

#include "devs/links.h"
#include "devs/numbers.h"
#include "devs/observers.h"
#include "devs/posting.h"
#include "devs/retention.h"

#include <string.h>

__attribute__((noinline)) static bool make_room(qd_simulation *simulation, size_t deliveries) {
    size_t wanted = simulation->deliveries.count + deliveries;
    if (wanted <= UINT32_MAX && QD_RESERVE(&simulation->deliveries, wanted))
        return true;
    qd_stop(&simulation->context, QD_NO_MEMORY, "out of memory for messages");
    return false;
}

/* Receivers whose bags have been alike so far go on sharing one list, so a broadcast costs little
 * more than a write for each. */
QD_HOT void deliver(qd_simulation *simulation, const qd_route *routes, size_t count,
                    uint32_t sender, uint32_t value) {
    size_t index = simulation->deliveries.count - 1;
    if (index + count >= simulation->deliveries.capacity && !make_room(simulation, count))
        return;
    qd_atomic *atomics = simulation->atomics;
    qd_delivery latest = {.port = UINT32_MAX, sender, value};
    for (const qd_route *route = routes; route < routes + count; route++) {
        uint32_t receiver = route->receiver, earlier = atomics[receiver].bag;
        if (route->port != latest.port || earlier != latest.earlier) {
            latest.earlier = earlier;
            latest.port = route->port;
            simulation->deliveries.items[++index] = latest;
        }
        atomics[receiver].bag = (uint32_t)index;
        if (earlier == 0)
            qd_activate(&simulation->population, receiver);
    }
    simulation->deliveries.count = index + 1;
}

void qd_deliver(qd_simulation *simulation, qd_route route, uint32_t sender, uint32_t value) {
    deliver(simulation, &route, 1, sender, value);
}

__attribute__((noinline)) static void route_along_links(qd_simulation *simulation, uint32_t row,
                                                        uint32_t sender, uint32_t value) {
    const qd_coupling_link *links = simulation->structure.links.items;
    for (uint32_t at = simulation->structure.rows.items[row]; at != 0;
         at = links[at].lists[QD_OUTGOING].next)
        qd_deliver(simulation, links[at].route, sender, value);
}

QD_HOT void route_value(qd_simulation *simulation, const qd_atomic *atomic, uint32_t port,
                        uint32_t sender, uint32_t value) {
    if (atomic->rows & QD_REWIRED) {
        route_along_links(simulation, atomic->rows - QD_REWIRED + port, sender, value);
        return;
    }
    const qd_model *model = simulation->model;
    const uint32_t *bounds = &model->row_starts[atomic->rows + port];
    deliver(simulation, &model->routes[bounds[0]], bounds[1] - bounds[0], sender, value);
}

void qd_route_value(qd_simulation *simulation, const qd_atomic *atomic, uint32_t port,
                    uint32_t sender, uint32_t value) {
    if (simulation->retains)
        qd_retain(simulation, (uint32_t)(atomic - simulation->atomics), port, sender,
                  &simulation->values->cells[value]);
    route_value(simulation, atomic, port, sender, value);
}

__attribute__((noinline)) static bool grow_store(qd_context *context, size_t cells) {
    qd_value_store *store = context->simulation->values;
    size_t capacity = 2 * (store->capacity + cells) + 64;
    qd_value_cell *larger =
        capacity <= UINT32_MAX ? QD_NEW(&store->arena, qd_value_cell, capacity) : NULL;
    if (!larger) {
        qd_stop(context, QD_NO_MEMORY, "out of memory for messages");
        return false;
    }
    if (store->count > 0)
        memcpy(larger, store->cells, store->count * sizeof *larger);
    store->cells = larger;
    store->capacity = (uint32_t)capacity;
    return true;
}

__attribute__((cold)) static void refuse_sending(qd_context *context, uint32_t port, size_t size) {
    const qd_ports *outputs = &context->simulation->kinds[context->atomic->kind].outputs;
    const qd_port *declared = port < outputs->count ? &qd_port_run_of(outputs, port)->port : NULL;
    if (!(context->phase & QD_SENDING))
        qd_stop(context, QD_STOPPED, "only an output function can send");
    else if (!declared)
        qd_stop(context, QD_STOPPED, "it sent from output %u, but has %u", port, outputs->count);
    else if (size != declared->size)
        qd_stop(context, QD_STOPPED, "it sent %zu bytes from '%s', which carries %s (%zu bytes)",
                size, declared->name, declared->type, declared->size);
    else
        qd_stop(context, QD_STOPPED, "it sent NULL from '%s'", declared->name);
}

/* The usual sizes are copied without a call. */
QD_HOT void copy_value(void *to, const void *from, size_t size) {
    if (size == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else if (size == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t));
    else if (size > 0)
        memcpy(to, from, size);
}

/* Even a signal takes a cell, since the places of values tell the order of sending. */
QD_HOT bool store_value(qd_context *context, const void *value, size_t size, uint32_t *first) {
    qd_value_store *store = context->simulation->values;
    uint32_t cells = (uint32_t)(size / sizeof *store->cells) + 1;
    *first = store->count;
    if (cells > store->capacity - *first && !grow_store(context, cells))
        return false;
    store->count = *first + cells;
    copy_value(&store->cells[*first], value, size);
    return true;
}

bool qd_store_value(qd_context *context, const void *value, size_t size, uint32_t *first) {
    return store_value(context, value, size, first);
}

__attribute__((noinline)) static void take_note(qd_context *context, uint32_t port, uint32_t sender,
                                                uint32_t first) {
    qd_simulation *simulation = context->simulation;
    if (simulation->is_watched)
        qd_notify_sent(context, port, &simulation->values->cells[first]);
    if (simulation->retains)
        qd_retain(simulation, context->number, port, sender, &simulation->values->cells[first]);
}

/* Of a value that is known to fit the port. */
QD_HOT void send(qd_context *context, uint32_t port, const void *value, size_t size) {
    qd_simulation *simulation = context->simulation;
    bool is_noted = simulation->is_watched | simulation->retains;
    uint32_t first = 0;
    if (simulation->posts && qd_post_output(context, port, value, size))
        return;
    if ((qd_leads_nowhere(simulation, context->atomic, port) && !is_noted) ||
        !store_value(context, value, size, &first))
        return;
    uint32_t sender = qd_global_number(context);
    if (is_noted)
        take_note(context, port, sender, first);
    route_value(simulation, context->atomic, port, sender, first);
}

QD_HOT bool fits(const qd_context *context, const qd_ports *outputs, uint32_t port,
                 const void *value, size_t size) {
    return context->phase & QD_SENDING && port < outputs->count && size == outputs->sizes[port] &&
           (value || size == 0);
}

void qd_send(qd_context *context, uint32_t port, const void *value, size_t size) {
    const qd_ports *outputs = &context->simulation->kinds[context->atomic->kind].outputs;
    if (fits(context, outputs, port, value, size))
        send(context, port, value, size);
    else
        refuse_sending(context, port, size);
}

void qd_send_after(qd_context *context, double wait, uint32_t port, const void *value,
                   size_t size) {
    const qd_ports *outputs = &context->simulation->kinds[context->atomic->kind].outputs;
    if (fits(context, outputs, port, value, size))
        qd_post_later(context, wait, port, value, size);
    else
        refuse_sending(context, port, size);
}

void qd_send_from_row(qd_context *context, uint32_t row, uint32_t sender, const void *value,
                      size_t size) {
    qd_route_range routes = qd_routes_of_row(context->simulation->model, row);
    uint32_t first = 0;
    if (store_value(context, value, size, &first))
        deliver(context->simulation, routes.first, (size_t)(routes.end - routes.first), sender,
                first);
}

void qd_send_along(qd_context *context, qd_route route, uint32_t sender, const void *value,
                   size_t size) {
    uint32_t first = 0;
    if (store_value(context, value, size, &first))
        qd_deliver(context->simulation, route, sender, first);
}

static bool is_integer(unsigned type) {
    return type == QD_SIGNED_TYPE || type == QD_UNSIGNED_TYPE;
}

__attribute__((noinline)) static void send_converted(qd_context *context, uint32_t port,
                                                     const void *value, size_t size,
                                                     qd_arithmetic type) {
    const qd_ports *outputs = &context->simulation->kinds[context->atomic->kind].outputs;
    unsigned wanted = port < outputs->count ? outputs->contents[port] : QD_NOT_ARITHMETIC;
    if (!value || type == QD_NOT_ARITHMETIC || wanted == QD_NOT_ARITHMETIC ||
        wanted == QD_TRAJECTORY_CONTENT ||
        (size == outputs->sizes[port] && is_integer(type) && is_integer(wanted))) {
        qd_send(context, port, value, size);
        return;
    }
    qd_number converted = {0};
    long double number = qd_read_number(value, type, size);
    const qd_port *declared = &qd_port_run_of(outputs, port)->port;
    if (qd_write_number(number, wanted, declared->size, &converted))
        qd_send(context, port, &converted, declared->size);
    else
        qd_stop(context, QD_STOPPED, "it sent %.17Lg from '%s', whose type %s cannot hold that",
                number, declared->name, declared->type);
}

void qd_send_typed(qd_context *context, uint32_t port, const void *value, size_t size,
                   qd_arithmetic type) {
    const qd_ports *outputs = &context->simulation->kinds[context->atomic->kind].outputs;
    if (fits(context, outputs, port, value, size) &&
        (type == QD_NOT_ARITHMETIC || type == outputs->contents[port]))
        send(context, port, value, size);
    else
        send_converted(context, port, value, size, type);
}
