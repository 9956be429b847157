/* Sample-and-hold. It sends a cycle after it samples, so it may close a loop. */
#include "blocks/block.h"

enum {
    TRAJECTORY,
    VALUE,
    TRIGGER
};

/* Systems of equations send their first values a few cycles into a run, so a tick at its start
 * waits for this many. */
enum {
    SETTLING_CYCLES = 32
};

typedef struct sampler {
    double period;
    qd_ticks ticks;
    uint64_t next;
    qd_path input;
    double held;
    bool has_news;
    unsigned first_cycles; /* those at time 0 so far */
} sampler;

static double next_tick(const sampler *self) {
    return self->period > 0 ? qd_tick(&self->ticks, self->next) : INFINITY;
}

static void start(void *state, qd_context *context) {
    sampler *self = state;
    if (self->period > 0)
        self->ticks = qd_multiples(context, self->period, &self->next);
    qd_hold_until(context, next_tick(self));
}

static void output(const void *state, qd_context *context) {
    const sampler *self = state;
    if (self->has_news)
        QD_SEND(context, 0, self->held);
}

static void external(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    sampler *self = state;
    double now = qd_now(context);
    bool is_patient = now == 0 && self->first_cycles++ < SETTLING_CYCLES;
    bool samples = now >= next_tick(self) && !is_patient;
    self->next += samples;
    for (size_t i = 0; i < bag.count; i++) {
        if (bag.messages[i].port == TRIGGER)
            samples = true;
        else
            qd_receive(&self->input, bag.messages[i], bag.messages[i].port == TRAJECTORY, now);
    }
    if (samples) {
        self->held = qd_path_at(&self->input, now);
        self->has_news = true;
    }
    qd_hold_until(context, self->has_news ? now : next_tick(self));
}

static void confluent(void *state, qd_context *context, qd_bag bag) {
    ((sampler *)state)->has_news = false;
    external(state, context, 0, bag);
}

static void internal(void *state, qd_context *context) {
    confluent(state, context, (qd_bag){0});
}

QD_READER(read_held, sampler, self->held)

static const qd_atomic_type sampler_type = {
    .state_size = sizeof(sampler),
    .inputs = QD_PORTS(QD_INPUT_PORTS("in"), QD_SIGNAL("trigger")),
    .outputs = QD_PORTS(QD_PORT("out", double)),
    .probes = QD_PROBES({.name = "out", .read = read_held}),
    .start = start,
    .output = output,
    .internal = internal,
    .external = external,
    .confluent = confluent,
};

qd_id qd_add_sampler(qd_model *model, qd_id parent, const char *name, double period) {
    if (period != 0 && !qd_check_period(model, name, period))
        return (qd_id){0};
    return qd_add_atomic(model, parent, name, &sampler_type, &(sampler){.period = period});
}
