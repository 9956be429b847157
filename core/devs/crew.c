#include "devs/crew.h"

#include "devs/simulation.h"

#include <stdlib.h>

/* In seconds. Waking threads takes tens of microseconds, and scheduling stays serial. */
#define WORTHWHILE_BATCH 200e-6
#define CHEAP_TRANSITION 50e-9

enum {
    MOST_THREADS = 1024,
    PATIENCE = 256,
    MOST_TIMED = 256,
    CHUNKS_A_THREAD = 8
};

/* A context, on cache lines of its own. */
struct qd_hand {
    _Alignas(64) qd_context context;
};

bool qd_crew_start(qd_simulation *simulation) {
    unsigned threads = qd_thread_count(simulation->settings.threads);
    if (threads < 2)
        return true;
    threads = threads < MOST_THREADS ? threads : MOST_THREADS;
    qd_crew *crew = QD_NEW(&simulation->arena, qd_crew, 1);
    struct qd_hand *hands = QD_NEW(&simulation->arena, struct qd_hand, threads);
    if (!crew || !hands)
        return false;
    *crew = (qd_crew){.hands = hands,
                      .thread_count = threads,
                      .worthwhile = WORTHWHILE_BATCH,
                      .simulation = simulation};
    simulation->crew = crew;
    return true;
}

void qd_crew_stop(qd_crew *crew) {
    if (!crew)
        return;
    qd_workers_stop(crew->workers);
    for (unsigned i = 0; i < crew->thread_count; i++)
        free(crew->hands[i].context.bag.items);
    free(crew->times.items);
}

static void transit_range(const qd_crew *crew, qd_context *context, size_t first, size_t end) {
    const qd_simulation *simulation = crew->simulation;
    for (size_t i = first; i < end; i++) {
        uint32_t number = crew->numbers[i];
        if (qd_type_of(simulation, &simulation->atomics[number])->self_contained)
            crew->times.items[i] =
                qd_transit(context, number, simulation->population.causes[number]);
    }
}

static void transit_chunk(void *data, size_t task, unsigned worker) {
    const qd_crew *crew = data;
    qd_context *context = &crew->hands[worker].context;
    context->simulation = crew->simulation;
    context->phase = QD_CHANGING;
    context->gathered_from = 0;
    context->now = crew->simulation->context.now;
    size_t first = crew->first + task * crew->chunk, end = first + crew->chunk;
    transit_range(crew, context, first, end < crew->count ? end : crew->count);
}

static void share_out(qd_crew *crew) {
    if (!crew->workers)
        crew->workers = qd_workers_start(crew->thread_count);
    uint32_t left = crew->count - crew->first;
    crew->chunk = left / (crew->thread_count * CHUNKS_A_THREAD) + 1;
    qd_workers_run(crew->workers, (left + crew->chunk - 1) / crew->chunk, transit_chunk, crew);
    for (unsigned i = 0; i < crew->thread_count; i++)
        qd_adopt_ending(&crew->simulation->context, &crew->hands[i].context);
}

/* Going by the clock is safe here, since results are the same either way. */
static void measure_cost(qd_crew *crew) {
    crew->first = crew->count / 16 < MOST_TIMED ? crew->count / 16 + 1 : MOST_TIMED;
    double began = qd_wall_seconds();
    transit_range(crew, &crew->simulation->context, 0, crew->first);
    crew->cost = (qd_wall_seconds() - began) / crew->first;
    crew->patience = PATIENCE;
}

static bool pays(const qd_crew *crew, uint32_t count) {
    return (crew->cost - CHEAP_TRANSITION) * count >= crew->worthwhile;
}

const double *qd_crew_transit(qd_simulation *simulation, const uint32_t *numbers, uint32_t count) {
    qd_crew *crew = simulation->crew;
    /* A large batch uses up patience faster, as a wrong guess about it costs more. */
    crew->patience -= crew->patience < count / 64 + 1 ? crew->patience : count / 64 + 1;
    if ((crew->patience > 0 && !pays(crew, count)) || !QD_RESERVE(&crew->times, count))
        return NULL;
    crew->numbers = numbers;
    crew->count = count;
    crew->first = 0;
    if (crew->patience == 0)
        measure_cost(crew);
    if (pays(crew, count - crew->first))
        share_out(crew);
    else
        transit_range(crew, &simulation->context, crew->first, count);
    return crew->times.items;
}
