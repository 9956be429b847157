/* Queues, servers and delays. Jobs come to a door, and go in while there is room. In each cycle one
 * job leaves, or if none can, one is turned away: so ties favour the job that arrives. A server
 * fails only after both. */
#include "breakdowns.h"
#include "devs/posting.h"
#include "line.h"
#include "math/ticks.h"
#include "part.h"

#include <math.h>
#include <qdevs/discrete.h>

enum {
    IN,
    NEXT, /* of a queue; a server has "repaired" from here on */
};

enum {
    OUT,
    DROPPED,
    LEVEL,
    READY,
    FAILED,
    DOWN
};

typedef struct tallies {
    size_t requests; /* that a queue has not met */
    size_t offers;   /* free places that a server has not announced */
    size_t told_level;
    uint64_t dropped;
    uint64_t told_failures, told_down;
} tallies;

typedef struct station {
    qd_line door;
    qd_line inside; /* by rank in a queue, and otherwise by the time of leaving */
    tallies tallies;
    size_t places;
    bool is_queue, by_priority, by_value, can_fail;
    qd_distribution service;
    qd_breakdowns breakdowns;
} station;

/* Jobs that have been asked for are on their way out, and take no place. */
static size_t level(const station *self) {
    size_t count = self->inside.count, requests = self->tallies.requests;
    return count > requests ? count - requests : 0;
}

static bool has_room(const station *self) {
    return level(self) < self->places;
}

/* When a server's first job is done, unless it fails before. */
static double time_of_release(const station *self) {
    return self->breakdowns.is_down ? INFINITY : qd_line_key(&self->inside);
}

/* Of a server that is down. The times of its jobs leave this out until it is repaired. */
static double downtime(const station *self, const qd_context *context) {
    return qd_time_since(qd_now(context), self->breakdowns.failed_at);
}

static void fail_or_recover(station *self, qd_context *context) {
    if (self->breakdowns.is_down)
        qd_line_postpone(&self->inside, downtime(self, context));
    qd_breakdowns_toggle(&self->breakdowns, context);
}

static bool can_release(const station *self, double now) {
    if (self->is_queue)
        return self->tallies.requests > 0 && self->inside.count > 0;
    return time_of_release(self) <= now;
}

static double key_of(const station *self, qd_context *context, const qd_job *job) {
    if (self->is_queue)
        return self->by_priority ? -(double)job->priority : 0;
    double end = qd_draw_end(context, self->service, self->by_value ? job->value : 1);
    return self->breakdowns.is_down ? qd_time_since(end, downtime(self, context)) : end;
}

static void admit(station *self, qd_context *context, const qd_job *job) {
    double key = key_of(self, context, job);
    qd_line_join(&self->inside, context, key, job);
    qd_give_notice(context, key, job, sizeof *job);
}

/* A job's leaving is known when it enters. Its time is rounded, hence the margin. */
static double notice_of(const void *state) {
    const station *self = state;
    bool is_certain = !self->is_queue && !self->can_fail && !self->by_value;
    return is_certain ? (1 - 1e-6) * qd_least_draw(self->service) : 0;
}

/* When a server that can fail next has to fail, to be repaired or to tell of either. */
static double plan_breakdown(station *self, double now) {
    qd_breakdowns *breakdowns = &self->breakdowns;
    qd_breakdowns_wear(breakdowns, now, self->inside.count > 0);
    bool has_news = breakdowns->failures != self->tallies.told_failures ||
                    breakdowns->is_down != self->tallies.told_down;
    return has_news ? now : breakdowns->due;
}

static void admit_and_plan(station *self, qd_context *context) {
    for (; self->door.count > 0 && has_room(self); qd_line_leave(&self->door))
        admit(self, context, qd_line_first(&self->door));
    double now = qd_now(context), next = self->is_queue ? INFINITY : time_of_release(self);
    if (self->can_fail)
        next = fmin(next, plan_breakdown(self, now));
    bool is_due = self->door.count > 0 || level(self) != self->tallies.told_level ||
                  self->tallies.offers > 0 || can_release(self, now);
    qd_hold_until(context, is_due ? now : next);
}

static void start(void *state, qd_context *context) {
    station *self = state;
    if (self->can_fail)
        qd_breakdowns_start(&self->breakdowns, context);
    admit_and_plan(self, context);
}

static void tell_of_breakdown(const station *self, qd_context *context) {
    const qd_breakdowns *breakdowns = &self->breakdowns;
    qd_job failure = {.number = self->tallies.told_failures, .born = qd_now(context)};
    if (breakdowns->failures != self->tallies.told_failures)
        QD_SEND(context, FAILED, failure);
    if (breakdowns->is_down != self->tallies.told_down)
        qd_send_double(context, DOWN, breakdowns->is_down);
}

static void output(const void *state, qd_context *context) {
    const station *self = state;
    size_t offers = self->tallies.offers;
    if (can_release(self, qd_now(context))) {
        qd_send(context, OUT, qd_line_first(&self->inside), sizeof(qd_job));
        offers += !self->is_queue && self->places != SIZE_MAX;
    } else if (self->door.count > 0) {
        qd_send(context, DROPPED, qd_line_first(&self->door), sizeof(qd_job));
    }
    for (size_t i = 0; i < offers; i++)
        qd_send_signal(context, READY);
    if (level(self) != self->tallies.told_level)
        qd_send_double(context, LEVEL, (double)level(self));
    if (self->can_fail)
        tell_of_breakdown(self, context);
}

static void internal(void *state, qd_context *context) {
    station *self = state;
    self->tallies.told_level = level(self);
    self->tallies.offers = 0;
    if (self->can_fail) {
        self->tallies.told_failures = self->breakdowns.failures;
        self->tallies.told_down = self->breakdowns.is_down;
    }
    if (can_release(self, qd_now(context))) {
        qd_line_leave(&self->inside);
        self->tallies.requests -= self->is_queue;
    } else if (self->door.count > 0) {
        qd_line_leave(&self->door);
        self->tallies.dropped++;
    } else if (self->can_fail && self->breakdowns.due <= qd_now(context)) {
        fail_or_recover(self, context);
    }
    admit_and_plan(self, context);
}

static void external(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    station *self = state;
    for (size_t i = 0; i < bag.count; i++) {
        if (bag.messages[i].port == IN)
            continue;
        if (self->is_queue)
            self->tallies.requests++;
        else if (self->breakdowns.is_down)
            fail_or_recover(self, context);
    }
    for (const qd_message *job = bag.messages; job < bag.messages + bag.count; job++) {
        if (job->port == IN && self->door.count == 0 && has_room(self))
            admit(self, context, job->value);
        else if (job->port == IN)
            qd_line_join(&self->door, context, 0, job->value);
    }
    admit_and_plan(self, context);
}

static void destroy(void *state) {
    station *self = state;
    qd_line_free(&self->door);
    qd_line_free(&self->inside);
}

static void archive_station(void *state, qd_archive *archive) {
    station *self = state;
    qd_line_archive(&self->door, archive);
    qd_line_archive(&self->inside, archive);
    qd_archive_bytes(archive, &self->tallies, sizeof self->tallies);
    if (self->can_fail)
        qd_archive_bytes(archive, &self->breakdowns, sizeof self->breakdowns);
}

QD_READER(read_level, station, level(self))

static qd_id add_station(qd_model *model, qd_id parent, const char *name, station self) {
    const char *level_name = self.is_queue ? "length" : "busy";
    qd_port inputs[] = {
        QD_PORT("in", qd_job), QD_SIGNAL(self.is_queue ? "next" : "repaired"), {0}, {0}};
    qd_port outputs[] = {QD_PORT("out", qd_job),
                         QD_PORT("dropped", qd_job),
                         QD_PORT(level_name, double),
                         QD_SIGNAL("ready"),
                         QD_PORT("failed", qd_job),
                         QD_PORT("down", double),
                         {0}};
    qd_atomic_probe probes[] = {{level_name, read_level, .type = QD_INTEGER},
                                {"dropped", .member = QD_MEMBER(station, tallies.dropped)},
                                {"down", .member = QD_MEMBER(station, breakdowns.is_down)},
                                {"failures", .member = QD_MEMBER(station, breakdowns.failures)},
                                {0}};
    if (self.breakdowns.awaits_repair)
        inputs[NEXT + 1] = (qd_port)QD_PORT("repaired", qd_job);
    else if (!self.is_queue)
        inputs[NEXT] = (qd_port){0};
    if (!self.can_fail) {
        outputs[FAILED] = (qd_port){0};
        probes[DROPPED + 1] = (qd_atomic_probe){0}; /* which ends the list */
    }
    if (self.is_queue || self.places == SIZE_MAX)
        outputs[READY] = (qd_port){0};
    if (self.places == SIZE_MAX)
        probes[DROPPED] = (qd_atomic_probe){0};
    qd_atomic_type type = {.state_size = sizeof self,
                           .inputs = inputs,
                           .outputs = outputs,
                           .probes = probes,
                           .start = start,
                           .output = output,
                           .internal = internal,
                           .external = external,
                           .destroy = destroy,
                           .archive = archive_station,
                           .self_contained = true};
    self.door.item_size = self.inside.item_size = sizeof(qd_job);
    qd_id id = qd_add_atomic(model, parent, name, &type, &self);
    qd_kind *kind = qd_added_kind(model, id);
    if (kind)
        kind->notice_of = notice_of;
    return id;
}

qd_id qd_add_queue(qd_model *model, qd_id parent, const char *name, qd_queue queue) {
    return add_station(model, parent, name,
                       (station){.places = queue.capacity ? queue.capacity : SIZE_MAX,
                                 .is_queue = true,
                                 .by_priority = queue.by_priority});
}

qd_id qd_add_server(qd_model *model, qd_id parent, const char *name, qd_server server) {
    const size_t most_places = 1000000;
    size_t places = server.count ? server.count : 1;
    if (places > most_places)
        return qd_refuse_part(model, name, "a server has at most %zu places; a delay has no limit",
                              most_places);
    if (!qd_check_duration(model, name, "service time", server.service) ||
        !qd_check_duration(model, name, "uptime", server.uptime) ||
        !qd_check_duration(model, name, "repair time", server.repair))
        return (qd_id){0};
    bool can_fail = !qd_is_left_out(server.uptime), has_repair = !qd_is_left_out(server.repair);
    if (!can_fail && (has_repair || server.fails_only_when_busy || server.awaits_repair))
        return qd_refuse_part(model, name, "a server that is to fail needs an uptime");
    if (has_repair && server.awaits_repair)
        return qd_refuse_part(model, name, "a server that awaits its repair has no repair time");
    return add_station(
        model, parent, name,
        (station){.places = places,
                  .tallies.offers = places,
                  .service = server.service,
                  .by_value = server.by_value,
                  .can_fail = can_fail,
                  .breakdowns = {server.uptime, server.repair, server.fails_only_when_busy,
                                 .awaits_repair = server.awaits_repair}});
}

qd_id qd_add_delay(qd_model *model, qd_id parent, const char *name, qd_distribution delay) {
    if (!qd_check_duration(model, name, "delay", delay))
        return (qd_id){0};
    return add_station(model, parent, name, (station){.places = SIZE_MAX, .service = delay});
}
