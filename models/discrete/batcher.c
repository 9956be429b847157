/* Gathers jobs into batches by the general bulk service rule (Neuts, 1967), and gives them back
 * once their batch is done. One batch leaves in each cycle. */
#include "base/archive.h"
#include "base/vector.h"
#include "part.h"

#include <inttypes.h>
#include <math.h>
#include <qdevs/discrete.h>
#include <stdlib.h>

enum {
    IN,
    DONE_BY_JOB,
    DONE_BY_SIGNAL
};

enum {
    OUT_AS_JOB,
    OUT_AS_SIGNAL,
    OUT_AS_COUNT,
    WAITING,
    JOBS
};

typedef struct entry {
    qd_job job;
    double deadline; /* while it waits */
    uint64_t batch;  /* once it is in one */
    uint64_t is_gone;
} entry;

typedef struct batcher {
    qd_batcher rule;
    /* By arrival: the jobs of batches that have left, some of them gone, then those that wait. */
    QD_VECTOR(entry) entries;
    QD_VECTOR(qd_job) returning;
    struct {
        size_t oldest; /* all entries before it are gone */
        size_t first_waiting, gone, told_waiting;
        uint64_t batches, away;
    } tallies;
} batcher;

static size_t waiting(const batcher *self) {
    return self->entries.count - self->tallies.first_waiting;
}

/* When the next batch leaves, if nothing else comes. */
static double time_of_departure(const batcher *self, double now) {
    if (waiting(self) == 0 || (self->rule.places > 0 && self->tallies.away == self->rule.places))
        return INFINITY;
    if (waiting(self) >= self->rule.least)
        return now;
    return fmax(now, self->entries.items[self->tallies.first_waiting].deadline);
}

static size_t count_leaving(const batcher *self, double now) {
    if (time_of_departure(self, now) > now)
        return 0;
    return waiting(self) < self->rule.size ? waiting(self) : self->rule.size;
}

static void plan(const batcher *self, qd_context *context) {
    bool has_news = self->returning.count > 0 || waiting(self) != self->tallies.told_waiting;
    qd_hold_until(context, has_news ? qd_now(context) : time_of_departure(self, qd_now(context)));
}

static qd_job batch_of(const entry *members, size_t count, uint64_t number) {
    qd_job batch = {number, members->job.born, (double)count, members->job.priority,
                    members->job.kind};
    for (const entry *member = members; member < members + count; member++) {
        batch.born = fmin(batch.born, member->job.born);
        if (member->job.priority > batch.priority)
            batch.priority = member->job.priority;
    }
    return batch;
}

static void output(const void *state, qd_context *context) {
    const batcher *self = state;
    for (size_t i = 0; i < self->returning.count; i++)
        QD_SEND(context, JOBS, self->returning.items[i]);
    size_t count = count_leaving(self, qd_now(context));
    if (count > 0) {
        qd_job batch = batch_of(&self->entries.items[self->tallies.first_waiting], count,
                                self->tallies.batches);
        QD_SEND(context, OUT_AS_JOB, batch);
        QD_SEND(context, OUT_AS_COUNT, batch.value);
        qd_send_signal(context, OUT_AS_SIGNAL);
    }
    if (waiting(self) - count != self->tallies.told_waiting)
        qd_send_double(context, WAITING, (double)(waiting(self) - count));
}

/* Only once half are gone, so that it costs a constant for each. */
static void compact(batcher *self) {
    entry *entries = self->entries.items;
    while (self->tallies.oldest < self->entries.count && entries[self->tallies.oldest].is_gone)
        self->tallies.oldest++;
    if (2 * self->tallies.gone <= self->entries.count)
        return;
    size_t kept = 0;
    for (size_t i = self->tallies.oldest; i < self->entries.count; i++)
        if (!entries[i].is_gone)
            entries[kept++] = entries[i];
    self->entries.count = kept;
    self->tallies.first_waiting -= self->tallies.gone;
    self->tallies.oldest = self->tallies.gone = 0;
}

static void internal(void *state, qd_context *context) {
    batcher *self = state;
    bool is_for_good = self->rule.places == 0;
    size_t count = count_leaving(self, qd_now(context));
    for (size_t i = 0; i < count; i++) {
        entry *member = &self->entries.items[self->tallies.first_waiting++];
        member->batch = self->tallies.batches;
        member->is_gone = is_for_good;
        self->tallies.gone += is_for_good;
    }
    self->tallies.batches += count > 0;
    self->tallies.away += count > 0 && !is_for_good;
    self->tallies.told_waiting = waiting(self);
    self->returning.count = 0;
    compact(self);
    plan(self, context);
}

/* The first entry of that batch, or of a later one. */
static size_t find_batch(const batcher *self, uint64_t number) {
    size_t low = self->tallies.oldest;
    for (size_t high = self->tallies.first_waiting; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (self->entries.items[middle].batch < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* `batch` is NULL for the one that has been away longest. */
static void take_back(batcher *self, qd_context *context, const qd_job *batch) {
    entry *entries = self->entries.items;
    size_t at = batch ? find_batch(self, batch->number) : self->tallies.oldest;
    size_t end = self->tallies.first_waiting;
    if (at == end || entries[at].is_gone || (batch && entries[at].batch != batch->number)) {
        if (batch)
            qd_stop(context, QD_STOPPED, "batch %" PRIu64 " is done, but is not away",
                    batch->number);
        else
            qd_stop(context, QD_STOPPED, "a batch is done, but none is away");
        return;
    }
    for (uint64_t number = entries[at].batch; at < end && entries[at].batch == number; at++) {
        if (!QD_PUSH(&self->returning, entries[at].job))
            qd_stop(context, QD_NO_MEMORY, "out of memory");
        entries[at].is_gone = true;
        self->tallies.gone++;
    }
    self->tallies.away--;
    compact(self);
}

static void external(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    batcher *self = state;
    double patience = self->rule.patience;
    double deadline = patience > 0 ? qd_time_after(qd_now(context), patience) : INFINITY;
    for (const qd_message *message = bag.messages; message < bag.messages + bag.count; message++) {
        if (message->port != IN)
            take_back(self, context, message->port == DONE_BY_JOB ? message->value : NULL);
        else if (!QD_PUSH(&self->entries,
                          (entry){QD_VALUE(qd_job, *message), .deadline = deadline}))
            qd_stop(context, QD_NO_MEMORY, "out of memory");
    }
    plan(self, context);
}

static void destroy(void *state) {
    batcher *self = state;
    free(self->entries.items);
    free(self->returning.items);
}

static void archive_batcher(void *state, qd_archive *archive) {
    batcher *self = state;
    QD_ARCHIVE_VECTOR(archive, &self->entries);
    QD_ARCHIVE_VECTOR(archive, &self->returning);
    QD_ARCHIVE(archive, self->tallies);
}

QD_READER(read_waiting, batcher, waiting(self))

qd_id qd_add_batcher(qd_model *model, qd_id parent, const char *name, qd_batcher rule) {
    if (rule.size == 0)
        return qd_refuse_part(model, name, "a batch needs a size");
    if (rule.least > rule.size)
        return qd_refuse_part(model, name, "the least batch, of %u, exceeds the size of %u",
                              rule.least, rule.size);
    if (!(rule.patience >= 0 && isfinite(rule.patience)))
        return qd_refuse_part(model, name, "the patience must be finite and not negative");
    rule.least = rule.least ? rule.least : rule.size;
    qd_port inputs[] = {QD_PORT("in", qd_job), QD_PORT("done", qd_job), QD_SIGNAL("done"), {0}};
    qd_port outputs[] = {QD_PORT("out", qd_job),  QD_SIGNAL("out"),
                         QD_PORT("out", double),  QD_PORT("waiting", double),
                         QD_PORT("jobs", qd_job), {0}};
    if (rule.places == 0)
        inputs[DONE_BY_JOB] = outputs[JOBS] = (qd_port){0};
    qd_atomic_type type = {
        .state_size = sizeof(batcher),
        .inputs = inputs,
        .outputs = outputs,
        .probes = QD_PROBES({"waiting", read_waiting, .type = QD_INTEGER},
                            {"batches", .member = QD_MEMBER(batcher, tallies.batches)}),
        .output = output,
        .internal = internal,
        .external = external,
        .destroy = destroy,
        .archive = archive_batcher,
        .self_contained = true};
    return qd_add_atomic(model, parent, name, &type, &(batcher){.rule = rule});
}
