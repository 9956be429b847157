#include "hybrid/outlets.h"

#include "instance/tracers.h"
#include "math/polynomial.h"

#include <limits.h>
#include <string.h>

/* An output is quantized: a segment is sent only when the last one has strayed by a quantum.
 * Without that, a loop through an atomic would answer its own segments for ever at one instant. */
typedef struct outlet {
    qd_taylor piece, sent; /* the remainder of the latter is its quantum */
    bool has_sent, is_ready, is_wanted, is_followed;
    uint32_t flips; /* of a Boolean, that events have made and undone: each is sent in a cycle */
} outlet;

/* Its atomics are due when what was sent of an output strays. */
typedef struct qd_outlets {
    qd_population population;
    qd_listener listener;
    qd_gateway *gateway;
    qd_tracers *tracers;
    qd_rows booleans; /* by slot */
    outlet *all;
    uint32_t *ready;        /* for each member a list, from its first output on */
    uint32_t *ready_counts; /* by member */

    QD_SAVED({ bool lags; });
} outlets;

static qd_pin pin_of(const outlets *self, uint32_t output) {
    return self->gateway->cluster->outputs[output];
}

static void make_ready(outlets *self, uint32_t output) {
    const qd_gateway *gateway = self->gateway;
    const qd_component *member = pin_of(self, output).component;
    if (gateway->is_removed[member->place])
        return;
    if (!self->all[output].is_ready)
        self->ready[member->first_output + self->ready_counts[member->place]++] = output;
    self->all[output].is_ready = true;
    qd_schedule(&gateway->simulation->population, gateway->numbers[member->place],
                qd_gateway_now(gateway));
}

/* ---- From the instance ---- */

/* When the piece and what was sent of it will be a quantum apart. */
static double time_of_straying(const outlet *it, double now, double until) {
    qd_taylor gap = it->piece, sent = it->sent;
    qd_taylor_advance(&gap, QD_TAYLOR_DEGREE, now);
    qd_taylor_advance(&sent, QD_TAYLOR_DEGREE, now);
    double above[QD_TAYLOR_TERMS], below[QD_TAYLOR_TERMS];
    for (int k = 0; k < QD_TAYLOR_TERMS; k++) {
        below[k] = gap.c[k] - sent.c[k];
        above[k] = -below[k];
    }
    above[0] += sent.remainder;
    below[0] += sent.remainder;
    if (!(above[0] > 0 && below[0] > 0))
        return now;
    return now + qd_min(qd_polynomial_first_fall(above, QD_TAYLOR_DEGREE, until - now),
                        qd_polynomial_first_fall(below, QD_TAYLOR_DEGREE, until - now));
}

static void take_piece(void *data, uint32_t output, const qd_piece *piece) {
    outlets *self = data;
    qd_pin pin = pin_of(self, output);
    qd_binding binding = qd_trigger_at(self->gateway, pin);
    outlet *it = &self->all[output];
    double now = piece->segment.origin, due = now;
    it->piece = piece->segment;
    for (int k = 0; k < QD_TAYLOR_TERMS; k++)
        it->piece.c[k] = qd_signed_value(binding, piece->segment.c[k]);
    if (it->has_sent && qd_carries(pin.terminal, QD_AS_TRAJECTORY))
        due = time_of_straying(it, now, qd_min(piece->until, self->gateway->instance.duration));
    else if (it->has_sent && it->piece.c[0] == it->sent.c[0])
        due = INFINITY;
    qd_schedule(&self->population, output, due > now ? due : INFINITY);
    if (due <= now)
        make_ready(self, output);
}

/* In `when full then reinit(level, 0)`, the output `full` is true only inside the event. */
static void hear_event(qd_listener *listener, const qd_event *event) {
    outlets *self = (outlets *)(void *)((char *)listener - offsetof(outlets, listener));
    for (uint32_t i = 0; i < event->undone_count; i++) {
        QD_EACH (output, &self->booleans, event->changes[event->change_count + i].slot) {
            self->all[*output].flips += 2;
            make_ready(self, *output);
        }
    }
}

static void note_straying(qd_population *population, const uint32_t *outputs, uint32_t count,
                          double now) {
    (void)now;
    for (uint32_t i = 0; i < count; i++)
        make_ready((outlets *)population, outputs[i]);
}

/* ---- To the ports ---- */

static bool is_flipping(const outlet *it) {
    return it->has_sent && it->flips > 0;
}

static qd_taylor segment_to_send(const qd_instance *instance, const outlet *it, double now) {
    if (is_flipping(it))
        return (qd_taylor){.c = {it->sent.c[0] == 0}, .origin = now};
    qd_taylor segment = it->piece;
    qd_taylor_advance(&segment, QD_TAYLOR_DEGREE, now);
    segment.remainder = qd_max(instance->atol, instance->rtol * fabs(segment.c[0]));
    return segment;
}

static void send_trajectory(qd_context *context, uint32_t port, const outlet *it,
                            const qd_taylor *segment) {
    const double margin = 1.001; /* a jump of just one quantum stays within it, though rounded */
    qd_trajectory trajectory = {.origin = segment->origin,
                                .expiry = INFINITY,
                                .blur = margin * qd_max(segment->remainder, it->sent.remainder)};
    memcpy(trajectory.coefficients, segment->c, sizeof segment->c);
    QD_SEND(context, port, trajectory);
}

static bool signals(qd_carrier carrier, bool value, const qd_context *context) {
    return carrier == QD_AS_SIGNAL
               ? value
               : context->now > context->simulation->born && value == (carrier == QD_AS_RISE);
}

static void send_as(qd_context *context, uint32_t port, qd_carrier carrier, const outlet *it,
                    const qd_taylor *segment) {
    double value = segment->c[0];
    if (carrier == QD_AS_BOOL)
        qd_send(context, port, &(bool){value != 0}, sizeof(bool));
    else if (carrier == QD_AS_INT && fabs(value) <= INT_MAX)
        qd_send(context, port, &(int){(int)value}, sizeof(int));
    else if (carrier == QD_AS_INT)
        qd_stop(context, QD_STOPPED, "its output %g is too large for an int", value);
    else if (carrier == QD_AS_DOUBLE)
        QD_SEND(context, port, value);
    else if (carrier == QD_AS_TRAJECTORY)
        send_trajectory(context, port, it, segment);
    else if (signals(carrier, value != 0, context))
        qd_send(context, port, NULL, 0);
}

static void send_output(const outlets *self, uint32_t output, qd_context *context) {
    const qd_instance *instance = &self->gateway->instance;
    qd_pin pin = pin_of(self, output);
    qd_taylor segment = segment_to_send(instance, &self->all[output], qd_now(context));
    if (pin.terminal->strobe != QD_NONE) {
        qd_binding binding = qd_binding_at(self->gateway, pin);
        segment.c[0] = qd_signed_value(binding, instance->frame.values[binding.slot]);
    }
    if (!isfinite(segment.c[0])) {
        qd_stop(context, QD_STOPPED,
                "its output %s has no finite value; check its arguments' domains",
                pin.terminal->name);
        return;
    }
    uint32_t port = pin.terminal->first_port;
    for (qd_carrier carrier = 0; carrier < QD_CARRIERS; carrier++)
        if (qd_carries(pin.terminal, carrier))
            send_as(context, port++, carrier, &self->all[output], &segment);
}

void qd_outlets_send(const qd_gateway *gateway, const qd_component *member, qd_context *context) {
    const outlets *self = gateway->outlets;
    for (uint32_t i = 0; i < self->ready_counts[member->place]; i++)
        send_output(self, self->ready[member->first_output + i], context);
}

void qd_outlets_note_sent(const qd_gateway *gateway, const qd_component *member,
                          qd_context *context) {
    outlets *self = gateway->outlets;
    uint32_t kept = 0, *ready = self->ready + member->first_output;
    for (uint32_t i = 0; i < self->ready_counts[member->place]; i++) {
        outlet *it = &self->all[ready[i]];
        bool has_flipped = is_flipping(it);
        it->sent = segment_to_send(&gateway->instance, it, qd_now(context));
        it->flips -= has_flipped;
        it->has_sent = true;
        it->is_ready = it->flips > 0 || (has_flipped && it->sent.c[0] != it->piece.c[0]);
        qd_schedule(&self->population, ready[i], INFINITY);
        if (it->is_ready)
            ready[kept++] = ready[i];
    }
    self->ready_counts[member->place] = kept;
    if (kept > 0)
        qd_hold(context, 0);
}

/* ---- Setting up ---- */

static void describe(const qd_population *population, uint32_t output, char *name,
                     size_t capacity) {
    const outlets *self = (const outlets *)population;
    qd_pin pin = pin_of(self, output);
    qd_path_text path =
        qd_name_of(self->gateway->simulation, self->gateway->numbers[pin.component->place]);
    (void)snprintf(name, capacity, "%s.%s", path.text, pin.terminal->name);
}

bool qd_outlets_make(qd_gateway *gateway) {
    static const qd_population_type type = {
        .stage = QD_SOURCE_STAGE, .transition = note_straying, .describe = describe};
    const qd_cluster *cluster = gateway->cluster;
    qd_arena *arena = &gateway->simulation->arena;
    outlets made = {.gateway = gateway,
                    .all = QD_NEW(arena, outlet, cluster->output_count),
                    .ready = QD_NEW(arena, uint32_t, cluster->output_count),
                    .ready_counts = QD_NEW(arena, uint32_t, cluster->member_count)};
    gateway->outlets = qd_arena_copy(arena, &made, 1, sizeof made);
    if (arena->exhausted)
        return false;
    for (uint32_t i = 0; i < cluster->output_count; i++) {
        const qd_terminal *terminal = cluster->outputs[i].terminal;
        if (!qd_carries(terminal, QD_AS_TRAJECTORY))
            qd_outlets_want(gateway, i);
        made.all[i].has_sent = terminal->strobe != QD_NONE; /* so that its first zero is no news */
    }
    return qd_coordinator_add(&gateway->simulation->coordinator, &gateway->outlets->population,
                              &type, cluster->output_count + 1) == QD_OK;
}

void qd_outlets_want(qd_gateway *gateway, uint32_t output) {
    outlets *self = gateway->outlets;
    if (self->all[output].is_wanted)
        return;
    self->all[output].is_wanted = self->lags = true;
    if (gateway->has_instance)
        qd_gateway_wake(gateway, qd_gateway_now(gateway));
}

bool qd_outlets_lag(const qd_gateway *gateway) {
    return gateway->outlets->lags;
}

static void follow(outlets *self, uint32_t output) {
    self->all[output].is_followed = true;
    qd_tracers_follow(self->tracers, output,
                      qd_trigger_at(self->gateway, pin_of(self, output)).slot);
}

qd_status qd_outlets_catch_up(qd_gateway *gateway) {
    outlets *self = gateway->outlets;
    if (!self->lags)
        return QD_OK;
    self->lags = false;
    for (uint32_t i = 0; i < gateway->cluster->output_count; i++)
        if (self->all[i].is_wanted && !self->all[i].is_followed)
            follow(self, i);
    return qd_tracers_index(self->tracers);
}

qd_status qd_outlets_start(qd_gateway *gateway) {
    outlets *self = gateway->outlets;
    qd_instance *instance = &gateway->instance;
    uint32_t count = gateway->cluster->output_count;
    if (count == 0)
        return QD_OK;
    for (qd_rows_begin(&self->booleans, instance->system->slot_count, &instance->arena);
         qd_rows_pass(&self->booleans, &instance->arena);)
        for (uint32_t i = 0; i < count; i++)
            if (pin_of(self, i).terminal->type == QD_BOOLEAN)
                qd_rows_add(&self->booleans, qd_binding_at(gateway, pin_of(self, i)).slot, i);
    self->listener = (qd_listener){.event = hear_event};
    qd_instance_listen(instance, &self->listener);
    QD_TRY(qd_tracers_make(instance, count, take_piece, NULL, self, &self->tracers));
    for (uint32_t i = 0; i < count; i++)
        if (self->all[i].is_followed)
            follow(self, i);
    return qd_tracers_index(self->tracers);
}

void qd_outlets_archive(const qd_gateway *gateway, qd_archive *archive) {
    outlets *self = gateway->outlets;
    const qd_cluster *cluster = gateway->cluster;
    QD_ARCHIVE(archive, self->population.first_id);
    QD_ARCHIVE_ITEMS(archive, self->all, cluster->output_count);
    QD_ARCHIVE_ITEMS(archive, self->ready, cluster->output_count);
    QD_ARCHIVE_ITEMS(archive, self->ready_counts, cluster->member_count);
    QD_ARCHIVE_SAVED(archive, self);
}
