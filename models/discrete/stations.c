/* Queues, servers and delays. Jobs come to a door, and go in while there is room. In each cycle one
 * job leaves, or if none can, one is turned away: so ties favour the job that arrives. */
#include "line.h"
#include "part.h"

#include <math.h>
#include <qdevs/discrete.h>

enum {
    IN,
    NEXT
};

enum {
    OUT,
    DROPPED,
    LEVEL,
    READY
};

typedef struct tallies {
    size_t requests; /* that a queue has not met */
    size_t offers;   /* free places that a server has not announced */
    size_t told_level;
    uint64_t dropped;
} tallies;

typedef struct station {
    qd_line door;
    qd_line inside; /* by rank in a queue, and otherwise by the time of leaving */
    tallies tallies;
    size_t places;
    bool is_queue, by_priority, by_value;
    qd_distribution service;
} station;

/* Jobs that have been asked for are on their way out, and take no place. */
static size_t level(const station *self) {
    size_t count = self->inside.count, requests = self->tallies.requests;
    return count > requests ? count - requests : 0;
}

static bool has_room(const station *self) {
    return level(self) < self->places;
}

static bool can_release(const station *self, double now) {
    if (self->is_queue)
        return self->tallies.requests > 0 && self->inside.count > 0;
    return qd_line_key(&self->inside) <= now;
}

static double key_of(const station *self, qd_context *context, const qd_job *job) {
    if (self->is_queue)
        return self->by_priority ? -(double)job->priority : 0;
    return qd_draw_end(context, self->service, self->by_value ? job->value : 1);
}

static void admit(station *self, qd_context *context, const qd_job *job) {
    qd_line_join(&self->inside, context, key_of(self, context, job), job);
}

static void admit_and_plan(station *self, qd_context *context) {
    for (; self->door.count > 0 && has_room(self); qd_line_leave(&self->door))
        admit(self, context, qd_line_first(&self->door));
    if (self->door.count > 0 || level(self) != self->tallies.told_level ||
        can_release(self, qd_now(context)))
        qd_hold(context, 0);
    else
        qd_hold_until(context, self->is_queue ? INFINITY : qd_line_key(&self->inside));
}

static void start(void *state, qd_context *context) {
    qd_hold(context, ((station *)state)->tallies.offers > 0 ? 0 : INFINITY);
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
}

static void internal(void *state, qd_context *context) {
    station *self = state;
    self->tallies.told_level = level(self);
    self->tallies.offers = 0;
    if (can_release(self, qd_now(context))) {
        qd_line_leave(&self->inside);
        self->tallies.requests -= self->is_queue;
    } else if (self->door.count > 0) {
        qd_line_leave(&self->door);
        self->tallies.dropped++;
    }
    admit_and_plan(self, context);
}

static void external(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    station *self = state;
    for (size_t i = 0; i < bag.count; i++)
        self->tallies.requests += bag.messages[i].port == NEXT;
    for (const qd_message *job = bag.messages; job < bag.messages + bag.count; job++) {
        if (job->port == IN && self->door.count == 0 && has_room(self))
            admit(self, context, job->value);
        else if (job->port == IN)
            qd_line_join(&self->door, context, 0, job->value);
    }
    admit_and_plan(self, context);
    if (self->tallies.offers > 0)
        qd_hold(context, 0);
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
}

QD_READER(read_level, station, level(self))
QD_READER(read_dropped, station, self->tallies.dropped)

static qd_id add_station(qd_model *model, qd_id parent, const char *name, station self) {
    const char *level_name = self.is_queue ? "length" : "busy";
    qd_port inputs[] = {QD_PORT("in", qd_job), QD_SIGNAL("next"), {0}};
    qd_port outputs[] = {QD_PORT("out", qd_job),
                         QD_PORT("dropped", qd_job),
                         QD_PORT(level_name, double),
                         QD_SIGNAL("ready"),
                         {0}};
    qd_atomic_probe probes[] = {{.name = level_name, .read = read_level, .type = QD_INTEGER},
                                {.name = "dropped", .read = read_dropped, .type = QD_INTEGER},
                                {0}};
    if (!self.is_queue)
        inputs[NEXT] = (qd_port){0};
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
    return qd_add_atomic(model, parent, name, &type, &self);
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
    if (!qd_check_duration(model, name, "service time", server.service))
        return (qd_id){0};
    return add_station(model, parent, name,
                       (station){.places = places,
                                 .tallies.offers = places,
                                 .service = server.service,
                                 .by_value = server.by_value});
}

qd_id qd_add_delay(qd_model *model, qd_id parent, const char *name, qd_distribution delay) {
    if (!qd_check_duration(model, name, "delay", delay))
        return (qd_id){0};
    return add_station(model, parent, name, (station){.places = SIZE_MAX, .service = delay});
}
