#include "base/workers.h"

#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>

struct qd_workers {
    pthread_mutex_t lock;
    pthread_cond_t has_work, is_done;
    unsigned count; /* of threads beside the caller */
    unsigned named, busy;
    bool is_stopping;

    qd_task_function *function; /* NULL while no batch is open to join */
    void *context;
    size_t task_count;
    atomic_size_t next_task;
    pthread_t threads[];
};

unsigned qd_thread_count(unsigned threads) {
    cpu_set_t cores;
    if (threads > 0)
        return threads;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
}

/* Called and returns with the lock held. Whoever runs out of tasks first closes the batch, so that
 * nobody waits for a thread that has not even woken up. */
static void join_batch(qd_workers *workers, unsigned worker) {
    qd_task_function *function = workers->function;
    workers->busy++;
    pthread_mutex_unlock(&workers->lock);
    for (size_t task; (task = atomic_fetch_add(&workers->next_task, 1)) < workers->task_count;)
        function(workers->context, task, worker);
    pthread_mutex_lock(&workers->lock);
    workers->function = NULL;
    if (--workers->busy == 0)
        pthread_cond_signal(&workers->is_done);
}

static void *work(void *argument) {
    qd_workers *workers = argument;
    pthread_mutex_lock(&workers->lock);
    unsigned worker = ++workers->named;
    while (!workers->is_stopping) {
        if (workers->function)
            join_batch(workers, worker);
        else
            pthread_cond_wait(&workers->has_work, &workers->lock);
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

qd_workers *qd_workers_start(unsigned count) {
    qd_workers *workers = count > 1 ? calloc(1, sizeof *workers + count * sizeof(pthread_t)) : NULL;
    if (!workers)
        return NULL;
    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->has_work, NULL);
    pthread_cond_init(&workers->is_done, NULL);
    while (workers->count + 1 < count &&
           pthread_create(&workers->threads[workers->count], NULL, work, workers) == 0)
        workers->count++;
    return workers;
}

void qd_workers_stop(qd_workers *workers) {
    if (!workers)
        return;
    pthread_mutex_lock(&workers->lock);
    workers->is_stopping = true;
    pthread_cond_broadcast(&workers->has_work);
    pthread_mutex_unlock(&workers->lock);
    for (unsigned i = 0; i < workers->count; i++)
        pthread_join(workers->threads[i], NULL);
    pthread_cond_destroy(&workers->is_done);
    pthread_cond_destroy(&workers->has_work);
    pthread_mutex_destroy(&workers->lock);
    free(workers);
}

void qd_workers_run(qd_workers *workers, size_t count, qd_task_function *function, void *context) {
    if (!workers || count < 2) {
        for (size_t task = 0; task < count; task++)
            function(context, task, 0);
        return;
    }
    pthread_mutex_lock(&workers->lock);
    assert(!workers->function && workers->busy == 0); /* a task may not start a batch */
    workers->function = function;
    workers->context = context;
    workers->task_count = count;
    atomic_store(&workers->next_task, 0);
    pthread_cond_broadcast(&workers->has_work);
    join_batch(workers, 0);
    while (workers->busy > 0)
        pthread_cond_wait(&workers->is_done, &workers->lock);
    pthread_mutex_unlock(&workers->lock);
}

static double seconds_on(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

double qd_wall_seconds(void) {
    return seconds_on(CLOCK_MONOTONIC);
}

double qd_cpu_seconds(const qd_workers *workers) {
    double seconds = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    for (unsigned i = 0; workers && i < workers->count; i++) {
        clockid_t clock = 0;
        if (pthread_getcpuclockid(workers->threads[i], &clock) == 0)
            seconds += seconds_on(clock);
    }
    return seconds;
}

double qd_read_stopwatch(qd_stopwatch *watch, const qd_workers *workers) {
    const double longest_guess = 1e-4;
    double now = qd_wall_seconds();
    if (!workers && watch->read_at > 0 && now - watch->read_at < longest_guess)
        return watch->cpu_seconds + (now - watch->read_at);
    *watch = (qd_stopwatch){qd_cpu_seconds(workers), now};
    return watch->cpu_seconds;
}
