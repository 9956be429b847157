#include "devs/coordinator.h"

#include <math.h>
#include <stdlib.h>

/* A chain of zero-time cycles may pass through every atomic several times and still end. */
enum {
    IDLE_CYCLES = 1000000,
    IDLE_CYCLES_PER_ATOMIC = 16
};

static void destroy(qd_population *population) {
    free(population->causes);
    free(population->active);
    if (population->type->destroy)
        population->type->destroy(population);
}

qd_status qd_coordinator_add(qd_coordinator *coordinator, qd_population *population,
                             const qd_population_type *type, uint32_t size) {
    size_t first = coordinator->owners.count;
    *population = (qd_population){
        .type = type,
        .coordinator = coordinator,
        .causes = calloc((size_t)size + 1, sizeof *population->causes),
        .active = calloc((size_t)size + 1, sizeof *population->active),
        .size = size,
        .first_id = (uint32_t)first,
        .stage = type->stage,
    };
    if (!population->causes || !population->active ||
        !QD_RESERVE(&coordinator->owners, first + size) ||
        !qd_agenda_reserve(&coordinator->agenda, (uint32_t)coordinator->owners.capacity) ||
        !QD_PUSH(&coordinator->populations, population)) {
        destroy(population);
        coordinator->halted = true;
        return qd_out_of_memory(&coordinator->error);
    }
    for (uint32_t member = 0; member < size; member++)
        coordinator->owners.items[coordinator->owners.count++] = population;
    return QD_OK;
}

void qd_coordinator_free(qd_coordinator *coordinator) {
    for (size_t i = coordinator->populations.count; i-- > 0;)
        destroy(coordinator->populations.items[i]);
    free(coordinator->populations.items);
    free(coordinator->owners.items);
    qd_agenda_free(&coordinator->agenda);
}

void qd_coordinator_fail(qd_coordinator *coordinator, qd_status status, const char *format, ...) {
    coordinator->halted = true;
    if (coordinator->error.status != QD_OK)
        return;
    va_list arguments;
    va_start(arguments, format);
    qd_vfail(&coordinator->error, status, format, arguments);
    va_end(arguments);
}

static void fail_endless(qd_coordinator *coordinator, uint32_t id) {
    const qd_population *population = coordinator->owners.items[id];
    char name[256];
    population->type->describe(population, id - population->first_id, name, sizeof name);
    qd_coordinator_fail(coordinator, QD_STOPPED,
                        "time stands still: %s is in an endless zero-time loop", name);
}

/* Outputs add to the active lists, so only the members that are imminent are passed on. */
static void send_outputs(qd_coordinator *coordinator) {
    qd_population *senders[QD_STAGES];
    for (unsigned stage = 0; stage < QD_STAGES; stage++)
        senders[stage] = coordinator->pending[stage];
    for (unsigned stage = 0; stage < QD_STAGES; stage++) {
        for (qd_population *sender = senders[stage]; sender; sender = sender->next_pending) {
            uint32_t count = 0;
            while (count < sender->active_count &&
                   sender->causes[sender->active[count]] & QD_IMMINENT)
                count++;
            if (sender->type->output)
                sender->type->output(sender, sender->active, count, coordinator->now);
        }
    }
}

static void run_transitions(qd_coordinator *coordinator) {
    for (unsigned stage = 0; stage < QD_STAGES; stage++) {
        for (qd_population *population; (population = coordinator->pending[stage]);) {
            coordinator->pending[stage] = population->next_pending;
            population->type->transition(population, population->active, population->active_count,
                                         coordinator->now);
            for (uint32_t i = 0; i < population->active_count; i++)
                population->causes[population->active[i]] = 0;
            population->active_count = 0;
        }
    }
}

static void run_cycle(qd_coordinator *coordinator, double now) {
    coordinator->cycles++;
    coordinator->cycles_now = now == coordinator->now ? coordinator->cycles_now + 1 : 0;
    coordinator->now = now;
    uint32_t id = 0;
    do {
        id = qd_agenda_pop(&coordinator->agenda);
        qd_population *population = coordinator->owners.items[id];
        qd_add_cause(population, id - population->first_id, QD_IMMINENT);
    } while (qd_agenda_earliest(&coordinator->agenda) == now);

    if (coordinator->cycles_now > IDLE_CYCLES + IDLE_CYCLES_PER_ATOMIC * coordinator->owners.count)
        fail_endless(coordinator, id);
    send_outputs(coordinator);
    run_transitions(coordinator);
}

bool qd_coordinator_run(qd_coordinator *coordinator, double until, uint64_t limit) {
    for (;; limit--) {
        double next = qd_agenda_earliest(&coordinator->agenda);
        if (coordinator->halted || next > until || next == INFINITY)
            return false;
        if (limit == 0)
            return true;
        run_cycle(coordinator, next);
    }
}
