#include "devs/thread_pool.h"

#include "devs/context.h"
#include "devs/transition.h"
#include "devs/whereabouts.h"

#include <stdlib.h>

/* In seconds. Waking threads takes tens of microseconds, and scheduling stays serial. */
#define WORTHWHILE_BATCH 200e-6
#define CHEAP_TRANSITION 50e-9

enum {
    MOST_THREADS = 1024, /* bounds the memory that a slip in the settings takes */
    PATIENCE = 256,      /* batches: so that reading the clock costs next to nothing */
    MOST_TIMED = 256,    /* transitions: enough to be well above the resolution of the clock */
    CHUNKS_A_THREAD = 8  /* evens out unlike costs, at little contention */
};

/* A context, on cache lines of its own. */
struct qd_pool_worker {
    _Alignas(64) qd_context context;
};

bool qd_thread_pool_start(qd_simulation *simulation) {
    unsigned threads = qd_thread_count(simulation->settings.threads);
    if (threads < 2)
        return true;
    threads = threads < MOST_THREADS ? threads : MOST_THREADS;
    qd_thread_pool *thread_pool = QD_NEW(&simulation->arena, qd_thread_pool, 1);
    struct qd_pool_worker *per_worker = QD_NEW(&simulation->arena, struct qd_pool_worker, threads);
    if (!thread_pool || !per_worker)
        return false;
    *thread_pool = (qd_thread_pool){.per_worker = per_worker,
                                    .thread_count = threads,
                                    .worthwhile = WORTHWHILE_BATCH,
                                    .simulation = simulation};
    simulation->thread_pool = thread_pool;
    return true;
}

void qd_thread_pool_stop(qd_thread_pool *thread_pool) {
    if (!thread_pool)
        return;
    qd_workers_stop(thread_pool->workers);
    for (unsigned i = 0; i < thread_pool->thread_count; i++)
        free(thread_pool->per_worker[i].context.bag.items);
    free(thread_pool->times.items);
}

static void transit_range(const qd_thread_pool *thread_pool, qd_context *context, size_t first,
                          size_t end) {
    const qd_simulation *simulation = thread_pool->simulation;
    for (size_t i = first; i < end; i++) {
        uint32_t number = thread_pool->numbers[i];
        if (qd_type_of(simulation, &simulation->atomics[number])->self_contained)
            thread_pool->times.items[i] =
                qd_transit(context, number, simulation->population.causes[number]);
    }
}

static void transit_chunk(void *data, size_t task, unsigned worker) {
    const qd_thread_pool *thread_pool = data;
    qd_context *context = &thread_pool->per_worker[worker].context;
    context->simulation = thread_pool->simulation;
    context->phase = QD_CHANGING;
    context->gathered_from = 0;
    context->now = thread_pool->simulation->context.now;
    size_t first = thread_pool->first + task * thread_pool->chunk, end = first + thread_pool->chunk;
    const qd_context *before = qd_announce(context->simulation, context);
    transit_range(thread_pool, context, first, end < thread_pool->count ? end : thread_pool->count);
    qd_announce(context->simulation, before);
}

static void share_out(qd_thread_pool *thread_pool) {
    if (!thread_pool->workers)
        thread_pool->workers = qd_workers_start(thread_pool->thread_count);
    uint32_t left = thread_pool->count - thread_pool->first;
    thread_pool->chunk = left / (thread_pool->thread_count * CHUNKS_A_THREAD) + 1;
    qd_workers_run(thread_pool->workers, (left + thread_pool->chunk - 1) / thread_pool->chunk,
                   transit_chunk, thread_pool);
    for (unsigned i = 0; i < thread_pool->thread_count; i++)
        qd_adopt_ending(&thread_pool->simulation->context, &thread_pool->per_worker[i].context);
}

/* Going by the clock is safe here, since results are the same either way. */
static void measure_cost(qd_thread_pool *thread_pool) {
    thread_pool->first =
        thread_pool->count / 16 < MOST_TIMED ? thread_pool->count / 16 + 1 : MOST_TIMED;
    double began = qd_wall_seconds();
    transit_range(thread_pool, &thread_pool->simulation->context, 0, thread_pool->first);
    thread_pool->cost = (qd_wall_seconds() - began) / thread_pool->first;
    thread_pool->patience = PATIENCE;
}

static bool pays(const qd_thread_pool *thread_pool, uint32_t count) {
    return (thread_pool->cost - CHEAP_TRANSITION) * count >= thread_pool->worthwhile;
}

const double *qd_thread_pool_transit(qd_simulation *simulation, const uint32_t *numbers,
                                     uint32_t count) {
    qd_thread_pool *thread_pool = simulation->thread_pool;
    /* A large batch uses up patience faster, as a wrong guess about it costs more. */
    thread_pool->patience -=
        thread_pool->patience < count / 64 + 1 ? thread_pool->patience : count / 64 + 1;
    if ((thread_pool->patience > 0 && !pays(thread_pool, count)) ||
        !QD_RESERVE(&thread_pool->times, count))
        return NULL;
    thread_pool->numbers = numbers;
    thread_pool->count = count;
    thread_pool->first = 0;
    if (thread_pool->patience == 0)
        measure_cost(thread_pool);
    if (pays(thread_pool, count - thread_pool->first))
        share_out(thread_pool);
    else
        transit_range(thread_pool, &simulation->context, thread_pool->first, count);
    return thread_pool->times.items;
}
