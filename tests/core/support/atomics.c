#include "atomics.h"

static void start_ticking(void *state, qd_context *context) {
    qd_hold(context, ((ticker *)state)->period);
}

static void send_tick(const void *state, qd_context *context) {
    int tick = ((const ticker *)state)->sent + 1;
    QD_SEND(context, 0, tick);
}

static void count_tick(void *state, qd_context *context) {
    ((ticker *)state)->sent++;
    start_ticking(state, context);
}

const qd_atomic_type ticker_type = {.state_size = sizeof(ticker),
                                    .outputs = QD_PORTS(QD_PORT("out", int)),
                                    .start = start_ticking,
                                    .output = send_tick,
                                    .internal = count_tick};

static void add(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    adder *self = state;
    for (size_t i = 0; i < bag.count; i++)
        self->sum = (self->sum + QD_VALUE(int, bag.messages[i])) % 1000000;
    qd_hold(context, self->delay);
}

static void send_sum(const void *state, qd_context *context) {
    QD_SEND(context, 0, ((const adder *)state)->sum);
}

static double read_sum(const void *state, double now) {
    (void)now;
    return ((const adder *)state)->sum;
}

const qd_atomic_type adder_type = {.state_size = sizeof(adder),
                                   .inputs = QD_PORTS(QD_PORT("in", int)),
                                   .outputs = QD_PORTS(QD_PORT("out", int)),
                                   .probes = QD_PROBES({.name = "sum", .read = read_sum}),
                                   .output = send_sum,
                                   .external = add,
                                   .self_contained = true};

qd_simulation *simulation_of(qd_model *model) {
    qd_error error;
    qd_model_seal(model, NULL);
    qd_simulation *simulation = qd_simulation_create(model, NULL, &error);
    cr_assert_not_null(simulation, "%s", error.message);
    return simulation;
}

void expect_failure(qd_model *model, qd_status status, const char *words) {
    qd_error error = {0};
    qd_model_seal(model, NULL);
    qd_simulation *simulation = qd_simulation_create(model, NULL, &error);
    if (simulation)
        qd_run_until(simulation, 10, &error);
    cr_expect_eq(error.status, status, "%s", words);
    EXPECT_WORDS(error, words);
    qd_simulation_free(simulation);
    qd_model_free(model);
}
