#include "instance/delay_channels.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    POLLS_A_LAG = 8 /* so a solver sees at least 3/8 of the lag ahead */
};

typedef QD_VECTOR(qd_posted_piece) queue;

struct qd_poller {
    qd_population population;
    qd_instance *instance;
    queue *queues; /* by delay */
    double period;
    double earliest; /* nothing in the queues arrives before this */
    qd_arrival_function *take;
    void *context;
};

static double lag_of(const qd_instance *instance, uint32_t delay) {
    return instance->frame.values[instance->system->delays[delay].lag];
}

static double arrival_of(const qd_instance *instance, uint32_t delay, const qd_piece *piece) {
    return piece->segment.origin + qd_lookahead_of_lag(lag_of(instance, delay));
}

void qd_post_piece(qd_instance *instance, uint32_t delay, const qd_posted_piece *posted) {
    const qd_delay_exits *all = instance->system->delay_exits;
    if (!all)
        return;
    QD_EACH (index, &all->by_delay, instance->system->delay_origins[delay]) {
        const qd_channel_exit *to = &all->exits[*index];
        qd_envelope envelope = {arrival_of(instance, delay, &posted->piece), sizeof *posted,
                                .address = to->address};
        if (!qd_channel_post(to->channel, &envelope, posted))
            qd_coordinator_fail(instance->coordinator, QD_NO_MEMORY, "out of memory");
    }
}

void qd_poller_receive(qd_poller *self, const qd_bytes *messages) {
    size_t at = 0;
    for (const qd_envelope *it; (it = qd_next_message(messages, &at));) {
        qd_posted_piece posted;
        memcpy(&posted, it + 1, sizeof posted);
        self->earliest = qd_min(it->time, self->earliest);
        if (!QD_PUSH(&self->queues[it->address], posted))
            qd_coordinator_fail(self->instance->coordinator, QD_NO_MEMORY, "out of memory");
    }
}

static void take_due(qd_poller *self, uint32_t delay, double now) {
    queue *waiting = &self->queues[delay];
    size_t count = 0;
    while (count < waiting->count &&
           arrival_of(self->instance, delay, &waiting->items[count].piece) <= now)
        self->take(self->context, delay, &waiting->items[count++]);
    waiting->count -= count;
    if (count > 0)
        memmove(waiting->items, waiting->items + count, waiting->count * sizeof *waiting->items);
    if (waiting->count > 0)
        self->earliest =
            qd_min(arrival_of(self->instance, delay, &waiting->items->piece), self->earliest);
}

static void poll_queues(qd_population *population, const uint32_t *members, uint32_t count,
                        double now) {
    (void)members, (void)count;
    qd_poller *self = (qd_poller *)population;
    qd_schedule(population, 0, now + self->period);
    if (now < self->earliest)
        return;
    self->earliest = INFINITY;
    for (uint32_t delay = 0; delay < self->instance->system->delay_count; delay++)
        take_due(self, delay, now);
}

static void archive_queues(qd_population *population, qd_archive *archive) {
    const qd_poller *self = (const qd_poller *)population;
    for (uint32_t delay = 0; delay < self->instance->system->delay_count; delay++)
        QD_ARCHIVE_VECTOR(archive, &self->queues[delay]);
}

static void describe(const qd_population *population, uint32_t member, char *name,
                     size_t capacity) {
    (void)population, (void)member;
    (void)snprintf(name, capacity, "a delay between logical processes");
}

static void destroy(qd_population *population) {
    const qd_poller *self = (const qd_poller *)population;
    for (uint32_t delay = 0; delay < self->instance->system->delay_count; delay++)
        free(self->queues[delay].items);
}

qd_status qd_poller_start(qd_instance *instance, qd_arrival_function *take, void *context,
                          qd_poller **made) {
    static const qd_population_type type = {.stage = QD_SOURCE_STAGE,
                                            .transition = poll_queues,
                                            .describe = describe,
                                            .archive = archive_queues,
                                            .destroy = destroy};
    const qd_system *system = instance->system;
    double period = INFINITY;
    for (uint32_t delay = 0; delay < system->delay_count; delay++)
        if (system->delays[delay].is_received)
            period = qd_min(lag_of(instance, delay) / POLLS_A_LAG, period);
    if (period == INFINITY)
        return QD_OK;
    qd_poller *self = *made = QD_NEW(&instance->arena, qd_poller, 1);
    queue *queues = QD_NEW(&instance->arena, queue, system->delay_count);
    QD_TRY(qd_instance_check_memory(instance));
    *self = (qd_poller){.instance = instance, queues, period, .take = take, context};
    QD_TRY(qd_instance_populate(instance, &self->population, &type, 1));
    qd_schedule(&self->population, 0, period);
    return QD_OK;
}
