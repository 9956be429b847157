#include "ranks.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <qdevs/ranks.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_RANKS = 8
};

typedef struct letter {
    struct letter *next;
    size_t size;
    max_align_t bytes[];
} letter;

typedef struct mailbox {
    letter *first, *last, *read;
} mailbox;

typedef struct world {
    pthread_mutex_t lock;
    pthread_cond_t has_mail[MOST_RANKS];
    mailbox boxes[MOST_RANKS][MOST_RANKS]; /* by receiver, then by sender */
} world;

typedef struct member {
    qd_ranks ranks;
    world *world;
    const qd_system *system;
    qd_settings settings;
    qd_status status;
    pthread_t thread;
} member;

static void post(void *context, unsigned to, const void *bytes, size_t size) {
    const member *self = context;
    letter *fresh = calloc(1, sizeof *fresh + size);
    fresh->size = size;
    memcpy(fresh->bytes, bytes, size);
    mailbox *box = &self->world->boxes[to][self->ranks.rank];
    pthread_mutex_lock(&self->world->lock);
    *(box->first ? &box->last->next : &box->first) = fresh;
    box->last = fresh;
    pthread_cond_signal(&self->world->has_mail[to]);
    pthread_mutex_unlock(&self->world->lock);
}

static void flush(void *context) {
    (void)context;
}

static const void *collect(void *context, unsigned from, size_t *size) {
    const member *self = context;
    mailbox *box = &self->world->boxes[self->ranks.rank][from];
    pthread_mutex_lock(&self->world->lock);
    while (!box->first)
        pthread_cond_wait(&self->world->has_mail[self->ranks.rank], &self->world->lock);
    free(box->read);
    box->read = box->first;
    box->first = box->first->next;
    pthread_mutex_unlock(&self->world->lock);
    *size = box->read->size;
    return box->read->bytes;
}

static void give_up(void *context, const char *why) {
    (void)context;
    (void)fprintf(stderr, "a rank has given up: %s\n", why);
    abort();
}

static void *take_part(void *context) {
    member *self = context;
    self->status = qd_run(self->system, &self->settings, NULL, NULL, NULL);
    return NULL;
}

qd_status run_on_ranks(unsigned count, const qd_system *system, qd_settings settings,
                       const qd_recorder *recorder, qd_summary *summary, qd_error *error) {
    world all = {.lock = PTHREAD_MUTEX_INITIALIZER};
    member members[MOST_RANKS] = {0};
    for (unsigned rank = 0; rank < count; rank++)
        pthread_cond_init(&all.has_mail[rank], NULL);
    for (unsigned rank = 0; rank < count; rank++) {
        member *it = &members[rank];
        *it = (member){
            {rank, count, it, post, flush, collect, give_up}, &all, system, .settings = settings};
        it->settings.ranks = &it->ranks;
        if (rank > 0)
            cr_assert_eq(pthread_create(&it->thread, NULL, take_part, it), 0);
    }
    qd_status status = qd_run(system, &members[0].settings, recorder, summary, error);
    for (unsigned rank = 1; rank < count; rank++) {
        pthread_join(members[rank].thread, NULL);
        cr_assert_eq(members[rank].status, status);
    }
    for (unsigned i = 0; i < count * count; i++) {
        cr_assert_null(all.boxes[i / count][i % count].first);
        free(all.boxes[i / count][i % count].read);
    }
    return status;
}

outcome simulate_on_ranks(unsigned count, const qd_system *system, qd_settings settings) {
    outcome run = {0};
    qd_recorder recorder = recorder_into(&run);
    run.status = run_on_ranks(count, system, settings, &recorder, &run.summary, &run.error);
    return run;
}

void assert_same_records(const outcome *a, const outcome *b) {
    cr_assert_eq(a->status, b->status, "%s / %s", a->error.message, b->error.message);
    cr_assert_eq(a->values.count, b->values.count);
    cr_assert_eq(a->jumps.count, b->jumps.count);
    cr_assert_arr_eq(a->times.items, b->times.items, a->times.count * sizeof(double));
    cr_assert_arr_eq(a->values.items, b->values.items, a->values.count * sizeof(double));
    for (size_t i = 0; i < a->jumps.count; i++) {
        const qd_jump *x = &a->jumps.items[i], *y = &b->jumps.items[i];
        if (x->time != y->time || x->column != y->column || x->after != y->after)
            cr_assert_fail("jump %zu differs, at t = %g", i, x->time);
    }
}

typedef struct interrupted {
    outcome run; /* first, for its recorder */
    double time;
    int file;
} interrupted;

static bool is_early(void *context, double time) {
    return time < ((const interrupted *)context)->time;
}

static qd_status keep_checkpoint(void *context, const void *bytes, size_t size, qd_error *error) {
    (void)error;
    int file = ((const interrupted *)context)->file;
    cr_assert(ftruncate(file, 0) == 0 && pwrite(file, bytes, size, 0) == (ssize_t)size);
    return QD_OK;
}

outcome simulate_in_two_parts(const qd_system *system, qd_settings settings, double time,
                              unsigned before, unsigned after) {
    interrupted self = {.time = time, .file = memfd_create("checkpoint", 0)};
    qd_recorder recorder = recorder_into(&self.run);
    recorder.checkpoint = keep_checkpoint;
    settings.keep_going = is_early;
    settings.context = &self;
    outcome *run = &self.run;
    cr_assert_eq(run_on_ranks(before, system, settings, &recorder, NULL, NULL), QD_INTERRUPTED);
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", self.file);
    settings.keep_going = NULL;
    settings.resume = path;
    recorder.checkpoint = NULL;
    run->status = run_on_ranks(after, system, settings, &recorder, &run->summary, &run->error);
    close(self.file);
    return *run;
}
