/* A pool of like units, which jobs seize and release. One job is let through in each cycle. */
#include "line.h"
#include "part.h"

#include <qdevs/discrete.h>
#include <stdlib.h>

enum {
    BUSY,
    WAITING,
    FIRST_OUT
};

/* Each has a port for each user. */
enum {
    SEIZE,
    RELEASE_BY_JOB,
    RELEASE_BY_SIGNAL
};

typedef struct claim {
    qd_job job;
    uint64_t user;
} claim;

typedef struct user {
    uint32_t need;    /* in units, for each job */
    uint32_t holders; /* its jobs that have seized them */
} user;

typedef struct resource {
    qd_line claims;  /* that wait */
    qd_line granted; /* and are about to leave */
    uint32_t count, user_count;
    bool by_priority;

    struct {
        uint64_t busy, told_busy, told_waiting;
    } tallies;
    user users[];
} resource;

static void grant_and_plan(resource *self, qd_context *context) {
    for (; self->claims.count > 0; qd_line_leave(&self->claims)) {
        const claim *first = qd_line_first(&self->claims);
        user *claimant = &self->users[first->user];
        if (claimant->need > self->count - self->tallies.busy)
            break;
        self->tallies.busy += claimant->need;
        claimant->holders++;
        qd_line_join(&self->granted, context, 0, first);
    }
    if (self->granted.count > 0 || self->tallies.busy != self->tallies.told_busy ||
        self->claims.count != self->tallies.told_waiting)
        qd_hold(context, 0);
}

static void release(resource *self, qd_context *context, user *holder) {
    if (holder->holders == 0) {
        qd_stop(context, QD_STOPPED, "user %td has released more often than it has seized",
                holder - self->users);
        return;
    }
    holder->holders--;
    self->tallies.busy -= holder->need;
}

static void take(resource *self, qd_context *context, qd_bag bag) {
    for (const qd_message *message = bag.messages; message < bag.messages + bag.count; message++) {
        uint32_t index = message->port % self->user_count;
        if (message->port / self->user_count != SEIZE) {
            release(self, context, &self->users[index]);
            continue;
        }
        claim made = {QD_VALUE(qd_job, *message), index};
        qd_line_join(&self->claims, context, self->by_priority ? -(double)made.job.priority : 0,
                     &made);
    }
}

static void external(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    take(state, context, bag);
    grant_and_plan(state, context);
}

static void output(const void *state, qd_context *context) {
    const resource *self = state;
    if (self->granted.count > 0) {
        const claim *first = qd_line_first(&self->granted);
        QD_SEND(context, FIRST_OUT + (uint32_t)first->user, first->job);
    }
    if (self->tallies.busy != self->tallies.told_busy)
        qd_send_double(context, BUSY, (double)self->tallies.busy);
    if (self->claims.count != self->tallies.told_waiting)
        qd_send_double(context, WAITING, (double)self->claims.count);
}

static void internal(void *state, qd_context *context) {
    resource *self = state;
    if (self->granted.count > 0)
        qd_line_leave(&self->granted);
    self->tallies.told_busy = self->tallies.busy;
    self->tallies.told_waiting = self->claims.count;
    grant_and_plan(self, context);
}

static void destroy(void *state) {
    resource *self = state;
    qd_line_free(&self->claims);
    qd_line_free(&self->granted);
}

static void archive_resource(void *state, qd_archive *archive) {
    resource *self = state;
    qd_line_archive(&self->claims, archive);
    qd_line_archive(&self->granted, archive);
    qd_archive_bytes(archive, &self->tallies, sizeof self->tallies);
    qd_archive_bytes(archive, self->users, self->user_count * sizeof *self->users);
}

qd_id qd_add_resource(qd_model *model, qd_id parent, const char *name, qd_resource given) {
    uint32_t count = given.count ? given.count : 1, user_count = given.users ? given.users : 1;
    for (uint32_t i = 0; given.needs && i < user_count; i++)
        if (given.needs[i] == 0 || given.needs[i] > count)
            return qd_refuse_part(model, name, "user %u needs %u units, and may need 1 to %u", i,
                                  given.needs[i], count);
    qd_port by_signal = QD_SIGNAL("release");
    by_signal.count = given.users;
    qd_atomic_type type = {
        .inputs = QD_PORTS(QD_PORT_ARRAY("in", qd_job, given.users),
                           QD_PORT_ARRAY("release", qd_job, given.users), by_signal),
        .outputs = QD_PORTS(QD_PORT("busy", double), QD_PORT("waiting", double),
                            QD_PORT_ARRAY("out", qd_job, given.users)),
        .probes = QD_PROBES({"busy", .member = QD_MEMBER(resource, tallies.busy)},
                            {"waiting", .member = QD_MEMBER(resource, claims.count)}),
        .output = output,
        .internal = internal,
        .external = external,
        .destroy = destroy,
        .archive = archive_resource,
        .self_contained = true};
    resource *self = qd_new_state(model, name, &type, sizeof *self, user_count, sizeof(user));
    if (!self)
        return (qd_id){0};
    self->claims.item_size = self->granted.item_size = sizeof(claim);
    self->count = count;
    self->by_priority = given.by_priority;
    for (; self->user_count < user_count; self->user_count++)
        self->users[self->user_count].need = given.needs ? given.needs[self->user_count] : 1;
    qd_id id = qd_add_atomic(model, parent, name, &type, self);
    free(self);
    return id;
}
