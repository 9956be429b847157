#include "pool.h"

#include "interrupt.h"
#include "progress.h"
#include "report.h"

#include <math.h>
#include <stdlib.h>

enum {
    WINDOW_BYTES_A_THREAD = 4 << 20, /* of records that wait for an earlier, slower case */
    WINDOW_BYTES_ALONE = 256 << 10,  /* a lone worker waits for none, and gains by its cache */
    WINDOW_BYTES_A_RANK = 32 << 20,  /* for longer batches, as it waits a while for each */
    MOST_WINDOW_BYTES = 512 << 20,
    BATCHES_A_WORKER = 4, /* in the window, so that a slow case does not hold the others up */
};

static const double batch_seconds = 0.02;

static uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

qd_status start_pool(pool *self, qd_ensemble *ensemble, batch cases, size_t threads,
                     size_t other_ranks, qd_error *error) {
    size_t worker_count = threads + other_ranks;
    size_t bytes = worker_count == 1
                       ? WINDOW_BYTES_ALONE
                       : WINDOW_BYTES_A_THREAD * threads + WINDOW_BYTES_A_RANK * other_ranks;
    size_t size = qd_ensemble_record_size(ensemble);
    size_t window = least(bytes, MOST_WINDOW_BYTES) / size;
    size_t ample = least(BATCHES_A_WORKER * worker_count, worker_count + MOST_WINDOW_BYTES / size);
    window = least(window > ample ? window : ample, cases.count + 1);
    *self = (pool){ensemble,
                   size,
                   window,
                   worker_count,
                   calloc(window, size),
                   calloc(window, sizeof(bool)),
                   PTHREAD_MUTEX_INITIALIZER,
                   PTHREAD_COND_INITIALIZER,
                   PTHREAD_COND_INITIALIZER,
                   cases.first,
                   cases.first,
                   .total = cases.first + cases.count};
    return self->records && self->is_ready ? QD_OK : out_of_memory(error);
}

void free_pool(pool *self) {
    free(self->records);
    free(self->is_ready);
}

void *record_of(const pool *self, uint64_t index) {
    return self->records + index % self->window * self->record_size;
}

static bool has_cases(const pool *self) {
    return self->error.status == QD_OK && self->handed_out < self->total;
}

static uint64_t room_in(const pool *self) {
    return self->written + self->window - self->handed_out;
}

bool take_batch(pool *self, uint64_t wanted, bool may_wait, batch *taken) {
    pthread_mutex_lock(&self->lock);
    while (may_wait && has_cases(self) && room_in(self) == 0)
        pthread_cond_wait(&self->changed, &self->lock);
    bool goes_on = has_cases(self);
    uint64_t share = least(self->window, self->total - self->handed_out) /
                     (BATCHES_A_WORKER * self->worker_count);
    uint64_t room = least(room_in(self), self->window - self->handed_out % self->window);
    *taken =
        (batch){self->handed_out, goes_on ? least(least(wanted, share > 0 ? share : 1), room) : 0};
    self->handed_out += taken->count;
    pthread_mutex_unlock(&self->lock);
    return goes_on;
}

static void note(pool *self, const qd_error *outcome) {
    if (self->error.status == QD_OK && outcome->status != QD_OK)
        self->error = *outcome;
}

static bool has_ended(const pool *self) {
    return self->error.status != QD_OK || self->written == self->total;
}

/* With the lock held. One thread at a time writes, and lets go of the lock meanwhile. */
static void write_ready(pool *self) {
    qd_error outcome = {0};
    while (!self->is_writing && outcome.status == QD_OK) {
        uint64_t first = self->written, end = first;
        for (; self->is_ready[end % self->window]; end++)
            self->is_ready[end % self->window] = false;
        self->is_writing = true;
        pthread_mutex_unlock(&self->lock);
        qd_status status = qd_ensemble_append(self->ensemble, NULL, &outcome);
        for (uint64_t index = first; index < end && status == QD_OK; index++)
            status = qd_ensemble_append(self->ensemble, record_of(self, index), &outcome);
        pthread_mutex_lock(&self->lock);
        self->is_writing = false;
        self->written = end;
        note(self, &outcome);
        pthread_cond_broadcast(&self->changed);
        if (!self->is_ready[end % self->window])
            break;
    }
    if (has_ended(self))
        pthread_cond_signal(&self->ended);
}

void return_batch(pool *self, batch done, const qd_error *outcome) {
    pthread_mutex_lock(&self->lock);
    for (uint64_t i = 0; i < done.count; i++)
        self->is_ready[(done.first + i) % self->window] = true;
    note(self, outcome);
    write_ready(self);
    pthread_mutex_unlock(&self->lock);
}

bool tend_pool(pool *self, double seconds, uint64_t *written) {
    const long billion = 1000000000;
    struct timespec until;
    (void)clock_gettime(CLOCK_MONOTONIC, &until);
    long nanoseconds = until.tv_nsec + lround(seconds * 1e9);
    until = (struct timespec){until.tv_sec + nanoseconds / billion, nanoseconds % billion};
    pthread_mutex_lock(&self->lock);
    if (!has_ended(self))
        pthread_cond_clockwait(&self->ended, &self->lock, CLOCK_MONOTONIC, &until);
    write_ready(self);
    *written = self->written;
    bool goes_on = !has_ended(self);
    pthread_mutex_unlock(&self->lock);
    return goes_on;
}

void freeze_pool(pool *self) {
    pthread_mutex_lock(&self->lock);
    note(self, &(qd_error){QD_INTERRUPTED, "interrupted"});
    while (self->is_writing)
        pthread_cond_wait(&self->changed, &self->lock);
}

uint64_t run_batch(const qd_ensemble *ensemble, batch *cases, char *records, qd_error *outcome) {
    double started = wall_seconds();
    size_t size = qd_ensemble_record_size(ensemble);
    uint64_t done = 0;
    outcome->status = QD_OK;
    for (; done < cases->count; done++) {
        if (is_interrupted())
            fail(outcome, QD_INTERRUPTED, "interrupted");
        if (outcome->status != QD_OK ||
            qd_ensemble_run(ensemble, cases->first + done, records + done * size, outcome) != QD_OK)
            break;
    }
    cases->count = done;
    return 1 + (uint64_t)((double)done * fmin(4, batch_seconds / (wall_seconds() - started)));
}

void *work_in_pool(void *context) {
    pool *self = context;
    batch cases;
    for (uint64_t wanted = 1; take_batch(self, wanted, true, &cases);) {
        qd_error outcome;
        wanted = run_batch(self->ensemble, &cases, record_of(self, cases.first), &outcome);
        return_batch(self, cases, &outcome);
    }
    return NULL;
}
