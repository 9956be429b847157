/* Generator, processor and transducer: the first model of every DEVS course, written by hand.
 * The processor ignores jobs while it is busy. The transducer stops the generator after a time.
 *
 *     qdevs run gpt.c --set period=3 --plot gpt.png */
#include <math.h>
#include <qdevs/devs.h>

typedef struct job {
    double born;
} job;

/* ---- The generator sends a job each period, until it is told to stop. ---- */

typedef struct generator {
    double period; /* infinite once it has stopped */
} generator;

static double time_to_next_job(const void *state) {
    return ((const generator *)state)->period;
}

static void send_new_job(const void *state, qd_context *context) {
    (void)state;
    job fresh = {qd_now(context)};
    QD_SEND(context, 0, fresh);
}

static void stop(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)context, (void)elapsed, (void)bag;
    ((generator *)state)->period = INFINITY;
}

static const qd_atomic_type generator_type = {
    .state_size = sizeof(generator),
    .inputs = QD_PORTS(QD_SIGNAL("stop")),
    .outputs = QD_PORTS(QD_PORT("out", job)),
    .time_advance = time_to_next_job,
    .output = send_new_job,
    .external = stop,
};

/* ---- The processor ---- */

typedef struct processor {
    double service_time;
    bool is_busy;
    job current;
} processor;

static void take_job(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    processor *self = state;
    if (self->is_busy)
        return; /* without qd_hold() it keeps the time at which it is due */
    self->current = QD_VALUE(job, bag.messages[0]);
    self->is_busy = true;
    qd_hold(context, self->service_time);
}

static void send_solved_job(const void *state, qd_context *context) {
    QD_SEND(context, 0, ((const processor *)state)->current);
}

static void become_idle(void *state, qd_context *context) {
    (void)context;
    ((processor *)state)->is_busy = false;
}

static const qd_atomic_type processor_type = {
    .state_size = sizeof(processor),
    .inputs = QD_PORTS(QD_PORT("in", job)),
    .outputs = QD_PORTS(QD_PORT("out", job)),
    .external = take_job,
    .output = send_solved_job,
    .internal = become_idle,
};

/* ---- The transducer measures the processor. ---- */

typedef struct transducer {
    double observation_time;
    double solved, total_turnaround;
} transducer;

static void begin_observing(void *state, qd_context *context) {
    qd_hold(context, ((transducer *)state)->observation_time);
}

static void note_solved(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    transducer *self = state;
    for (size_t i = 0; i < bag.count; i++) {
        self->solved++;
        self->total_turnaround += qd_now(context) - QD_VALUE(job, bag.messages[i]).born;
    }
}

static void send_stop(const void *state, qd_context *context) {
    (void)state;
    qd_send(context, 0, NULL, 0);
}

static double throughput(const void *state, double now) {
    return now > 0 ? ((const transducer *)state)->solved / now : 0;
}

static double turnaround(const void *state, double now) {
    (void)now;
    const transducer *self = state;
    return self->solved > 0 ? self->total_turnaround / self->solved : 0;
}

static const qd_atomic_type transducer_type = {
    .state_size = sizeof(transducer),
    .inputs = QD_PORTS(QD_PORT("solved", job)),
    .outputs = QD_PORTS(QD_SIGNAL("stop")),
    .probes = QD_PROBES({.name = "throughput", .read = throughput, .continuous = true},
                        {.name = "turnaround", .read = turnaround}),
    .start = begin_observing,
    .external = note_solved,
    .output = send_stop,
};

void qd_build(qd_model *model) {
    generator source = {.period = qd_parameter(model, "period", 2)};
    processor worker = {.service_time = qd_parameter(model, "service_time", 5)};
    transducer meter = {.observation_time = qd_parameter(model, "observation_time", 100)};
    qd_id g = qd_add_atomic(model, QD_ROOT, "generator", &generator_type, &source);
    qd_id p = qd_add_atomic(model, QD_ROOT, "processor", &processor_type, &worker);
    qd_id t = qd_add_atomic(model, QD_ROOT, "transducer", &transducer_type, &meter);
    qd_couple(model, g, "out", p, "in");
    qd_couple(model, p, "out", t, "solved");
    qd_couple(model, t, "stop", g, "stop");
    qd_model_settings(model)->stop = 120;
}
