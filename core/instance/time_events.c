#include "instance/time_events.h"

#include "instance/simultaneity.h"

#include <math.h>
#include <stdio.h>

typedef struct timer_queue {
    qd_agenda agenda; /* timer i has the id i + 1 */
    qd_population *timers;
    double first; /* NaN if the agenda has changed since it was searched */
} timer_queue;

struct qd_time_events {
    qd_population population;
    qd_instance *instance;
    timer_queue queues[QD_TIMER_KINDS];
    bool is_launched;
};

static double first_of(timer_queue *queue) {
    if (isnan(queue->first))
        queue->first = qd_agenda_search(&queue->agenda);
    return queue->first;
}

double qd_time_events_next(qd_time_events *events) {
    double tick = first_of(&events->queues[QD_TICK]),
           time_condition = first_of(&events->queues[QD_TIME_CONDITION]);
    return tick <= time_condition * (1 + QD_ACCUMULATED_TIME_ERROR) ? tick : time_condition;
}

void qd_time_events_launch(qd_time_events *events) {
    events->is_launched = true;
    qd_schedule(&events->population, 0, qd_time_events_next(events));
}

void qd_time_events_set(qd_time_events *events, qd_timer_kind kind, uint32_t timer, double time) {
    timer_queue *queue = &events->queues[kind];
    qd_agenda_set(&queue->agenda, timer + 1, qd_max(time, queue->agenda.now));
    queue->first = NAN;
    if (events->is_launched)
        qd_activate(&events->population, 0);
}

/* Returns whether there were any. */
static bool wake_timers(timer_queue *queue, double until) {
    bool has_woken = false;
    for (; first_of(queue) <= until; queue->first = NAN) {
        uint32_t count = 0;
        const uint32_t *ids = qd_agenda_take_all(&queue->agenda, queue->first, &count);
        for (uint32_t i = 0; i < count; i++)
            qd_activate(queue->timers, ids[i] - 1);
        has_woken = true;
    }
    return has_woken;
}

static void send(qd_population *population, const uint32_t *members, uint32_t count, double now) {
    (void)members, (void)count;
    timer_queue *queues = ((qd_time_events *)population)->queues;
    bool is_tick = wake_timers(&queues[QD_TICK], now * (1 + QD_COMPUTED_TIME_ERROR));
    wake_timers(&queues[QD_TIME_CONDITION],
                now * (1 + (is_tick ? QD_ACCUMULATED_TIME_ERROR : QD_COMPUTED_TIME_ERROR)));
}

static void reschedule(qd_population *population, const uint32_t *members, uint32_t count,
                       double now) {
    (void)members, (void)count, (void)now;
    qd_schedule(population, 0, qd_time_events_next((qd_time_events *)population));
}

static void archive_state(qd_population *population, qd_archive *archive) {
    timer_queue *queues = ((qd_time_events *)population)->queues;
    for (timer_queue *queue = queues; queue < queues + QD_TIMER_KINDS; queue++) {
        if (!queue->timers)
            continue;
        qd_agenda_archive(&queue->agenda, archive);
        if (archive->is_restoring)
            queue->first = NAN;
    }
}

static void describe(const qd_population *population, uint32_t member, char *name,
                     size_t capacity) {
    (void)member;
    (void)snprintf(name, capacity, "the time events of %s",
                   ((const qd_time_events *)population)->instance->system->name);
}

static void destroy(qd_population *population) {
    for (int kind = 0; kind < QD_TIMER_KINDS; kind++)
        qd_agenda_free(&((qd_time_events *)population)->queues[kind].agenda);
}

qd_status qd_time_events_add(qd_time_events *events, qd_timer_kind kind, qd_population *timers,
                             uint32_t count) {
    timer_queue *queue = &events->queues[kind];
    if (count > 0) {
        queue->timers = timers;
        events->instance->arena.exhausted |= !qd_agenda_reserve(&queue->agenda, count + 1, count);
    }
    return qd_instance_check_memory(events->instance);
}

qd_status qd_time_events_start(qd_instance *instance) {
    static const qd_population_type type = {.stage = QD_INTEGRATOR_STAGE,
                                            .output = send,
                                            .transition = reschedule,
                                            .describe = describe,
                                            .archive = archive_state,
                                            .destroy = destroy};
    qd_time_events *events = instance->time_events = QD_NEW(&instance->arena, qd_time_events, 1);
    QD_TRY(qd_instance_check_memory(instance));
    *events = (qd_time_events){.instance = instance,
                               .queues = {{.first = INFINITY}, {.first = INFINITY}}};
    return qd_instance_populate(instance, &events->population, &type, 1);
}

double qd_instance_next_time_event(qd_instance *instance) {
    return qd_min(qd_time_events_next(instance->time_events), instance->duration);
}
