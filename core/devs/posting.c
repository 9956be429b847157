#include "devs/posting.h"

#include "devs/links.h"
#include "devs/observers.h"

static const qd_kind *kind_of(const qd_context *context) {
    return &context->simulation->kinds[context->atomic->kind];
}

QD_HOT void post_to_exits(qd_context *context, uint32_t port, qd_envelope envelope,
                          const void *value) {
    const qd_model *model = context->simulation->model;
    if (!model->exit_starts)
        return;
    const uint32_t *bounds = &model->exit_starts[context->atomic->rows + port];
    for (const qd_channel_exit *it = model->exits + bounds[0]; it < model->exits + bounds[1];
         it++) {
        envelope.address = it->address;
        if (envelope.time < qd_earliest_arrival(it->channel, context->now))
            qd_stop(context, QD_STOPPED, "its delay is lost in the round-off of time");
        else if (!qd_channel_post(it->channel, &envelope, value))
            qd_stop(context, QD_NO_MEMORY, "out of memory for messages");
    }
}

/* A courier that is imminent looks for its next time by itself. */
void *qd_put_in_inbox(qd_simulation *simulation, const qd_envelope *envelope) {
    qd_population *courier = &simulation->courier;
    assert(envelope->time > simulation->coordinator.agenda.now ||
           simulation->coordinator.cycles == 0);
    void *value = qd_inbox_add(&simulation->inbox, envelope);
    if (!value)
        qd_coordinator_fail(&simulation->coordinator, QD_NO_MEMORY, "out of memory for messages");
    else if (courier->active_count == 0 && envelope->time < qd_scheduled_time(courier, 0))
        qd_schedule(courier, 0, envelope->time);
    return value;
}

/* Couplings that have changed may change again, so their receivers are fixed now. */
static void post_along_links(qd_simulation *simulation, qd_envelope envelope, const void *value) {
    const qd_coupling_link *links = simulation->structure.links.items;
    uint32_t at = simulation->structure.rows.items[envelope.address - QD_REWIRED],
             size = envelope.size;
    uint32_t generation = qd_id_of(simulation, envelope.sender - simulation->base).generation;
    envelope.address = QD_ALONG_LINK;
    envelope.size += sizeof(qd_link_end);
    for (qd_link_end *end; at != 0 && (end = qd_put_in_inbox(simulation, &envelope));
         at = links[at].lists[QD_OUTGOING].next) {
        *end = (qd_link_end){qd_id_of(simulation, links[at].route.receiver), links[at].route.port,
                             generation};
        qd_copy_padded(end + 1, value, size);
    }
}

__attribute__((cold)) static void refuse_wait(qd_context *context, uint32_t port, double wait) {
    const qd_port *declared = &qd_port_run_of(&kind_of(context)->outputs, port)->port;
    if (declared->delay == 0)
        qd_stop(context, QD_STOPPED, "it sent ahead from '%s', which is no QD_DELAYED_PORT",
                declared->name);
    else if (wait >= declared->delay)
        qd_stop(context, QD_STOPPED, "it sent from '%s' after %g, which is lost in round-off",
                declared->name, wait);
    else
        qd_stop(context, QD_STOPPED, "it sent from '%s' after %.17g, but its delay is %.17g",
                declared->name, wait, declared->delay);
}

void qd_post_later(qd_context *context, double wait, uint32_t port, const void *value,
                   size_t size) {
    qd_simulation *simulation = context->simulation;
    double delay = kind_of(context)->outputs.delays[port], time = context->now + wait;
    if (!(delay > 0 && wait >= delay && time > context->now)) {
        refuse_wait(context, port, wait);
        return;
    }
    if (simulation->is_watched)
        qd_notify_sent(context, port, value);
    if (time == INFINITY)
        return;
    uint32_t row = context->atomic->rows + port;
    qd_envelope envelope = {time, (uint32_t)size, row, .sender = qd_global_number(context)};
    if (row & QD_REWIRED) {
        post_along_links(simulation, envelope, value);
        return;
    }
    const uint32_t *starts = simulation->model->row_starts;
    void *place = starts[row] < starts[row + 1] ? qd_put_in_inbox(simulation, &envelope) : NULL;
    if (place)
        qd_copy_padded(place, value, size);
    post_to_exits(context, port, envelope, value);
}

bool qd_post_output(qd_context *context, uint32_t port, const void *value, size_t size) {
    const qd_kind *kind = kind_of(context);
    if (kind->outputs.delays[port] > 0) {
        qd_post_later(context, kind->outputs.delays[port], port, value, size);
        return true;
    }
    const qd_model *model = context->simulation->model;
    if (model->exit_starts &&
        !(port == 0 && kind->notice_of && kind->notice_of(context->atomic->state) > 0))
        post_to_exits(context, port,
                      (qd_envelope){context->now, (uint32_t)size,
                                    .sender = qd_global_number(context),
                                    qd_cycle_of_instant(&context->simulation->coordinator)},
                      value);
    return false;
}

void qd_give_notice(qd_context *context, double time, const void *value, size_t size) {
    if (context->simulation->model->exit_starts && time < INFINITY &&
        kind_of(context)->notice_of(context->atomic->state) > 0)
        post_to_exits(context, 0,
                      (qd_envelope){time, (uint32_t)size, .sender = qd_global_number(context),
                                    QD_NEXT_IN_TURN},
                      value);
}
