/* Probes of members, ports by their index, the elapsed time and trajectories. */
#include "support/atomics.h"

#include <math.h>

typedef struct tank {
    bool is_open;
    int8_t trend;
    uint16_t fills;
    float warmth;
    int64_t balance;
    uint64_t drops;
    struct {
        double levels[2];
    } inside;
} tank;

Test(conveniences, a_probe_reads_a_member_of_any_arithmetic_type) {
    qd_atomic_type type = {
        sizeof(tank),
        .probes =
            QD_PROBES(QD_PROBE(tank, is_open), QD_PROBE(tank, trend), QD_PROBE(tank, fills),
                      QD_PROBE(tank, warmth), QD_PROBE(tank, balance), QD_PROBE(tank, drops),
                      {.name = "top", .member = QD_MEMBER(tank, inside.levels[1]), .unit = "m"})};
    const double expected[] = {1, -128, 65535, 0.25, -5e12, 0x1p63, 2.5};
    tank full = {true, -128, 65535, 0.25F, -5000000000000, UINT64_C(1) << 63, {{1.5, 2.5}}};
    qd_model *model = qd_model_create("m", NULL, 0);
    qd_id id = qd_add_atomic(model, QD_ROOT, "tank", &type, &full);
    qd_simulation *simulation = simulation_of(model);
    for (size_t i = 0; type.probes[i].name; i++)
        cr_expect_eq(qd_probe_value(simulation, id, type.probes[i].name), expected[i], "%zu", i);

    qd_error error;
    cr_expect_eq(qd_read_probe(simulation, id, "fils", &(double){0}, &error), QD_REFUSED);
    EXPECT_WORDS(error, "tank has no probe 'fils'; did you mean fills?");
    cr_expect(isnan(qd_probe_value(simulation, (qd_id){0}, "fills")));
    cr_expect_eq(qd_step(simulation, NULL), QD_OK);
    cr_expect(isnan(qd_probe_value(simulation, id, "warmht")));
    cr_expect_eq(qd_step(simulation, &error), QD_REFUSED);
    EXPECT_WORDS(error, "tank has no probe 'warmht'");
    qd_simulation_free(simulation);
    qd_model_free(model);
}

Test(conveniences, a_member_that_cannot_be_read_is_refused) {
    qd_model *model = qd_model_create("m", NULL, 0);
    qd_atomic_type type = {sizeof(tank), .probes = QD_PROBES(QD_PROBE(tank, inside.levels))};
    qd_add_atomic(model, QD_ROOT, "tank", &type, NULL);
    expect_failure(model, QD_REFUSED, "the member of probe 'inside.levels' is no number");
    model = qd_model_create("m", NULL, 0);
    type = (qd_atomic_type){sizeof(double), .probes = QD_PROBES(QD_PROBE(tank, drops))};
    qd_add_atomic(model, QD_ROOT, "tank", &type, NULL);
    expect_failure(model, QD_REFUSED, "'drops' lies outside the state");
}

static void note_port(void *state, qd_context *context, qd_bag bag) {
    (void)context;
    *(int *)state = (int)bag.messages[0].port;
}

Test(conveniences, an_index_counts_from_the_first_port_however_the_array_is_named) {
    const qd_port *ports =
        QD_PORTS(QD_PORT_ARRAY("a", int, 2), QD_PORT("b[1]", int), QD_PORT("b[2]", int),
                 QD_PORT("c[0]", int), QD_PORT("c[1]", int), QD_PORT("d", int),
                 QD_PORT("e[1,2]", int), QD_PORT("e[2,1]", int));
    const char *const arrays[] = {"a", "b", "c"};
    qd_model *model = qd_model_create("m", NULL, 0);
    qd_set_ports(model, ports, NULL);
    qd_id id = qd_add_atomic(model, QD_ROOT, "ear",
                             &(qd_atomic_type){sizeof(int), ports, .react = note_port}, NULL);
    for (uint32_t i = 0; i < 6; i++)
        qd_couple(model, QD_ROOT, QD_AT(arrays[i / 2], i % 2), id, QD_AT(arrays[i / 2], i % 2));
    qd_couple(model, QD_ROOT, "d", id, QD_AT(QD_AT("e", 1), 0));
    qd_simulation *simulation = simulation_of(model);
    for (int i = 0; i < 6; i++) {
        cr_assert_eq(qd_inject(simulation, i, QD_AT(arrays[i / 2], i % 2), &i, sizeof i, NULL),
                     QD_OK);
        qd_step(simulation, NULL);
        cr_expect_eq(*(const int *)qd_state(simulation, id), i);
        cr_expect_eq(qd_inject(simulation, 9, QD_AT(arrays[i / 2], 2), &i, sizeof i, NULL),
                     QD_REFUSED);
    }
    qd_inject(simulation, 8, "d", &(int){0}, sizeof(int), NULL);
    qd_step(simulation, NULL);
    cr_expect_eq(*(const int *)qd_state(simulation, id), 8);
    cr_expect_eq(qd_inject(simulation, 9, QD_AT("e", 1), &(int){0}, sizeof(int), NULL), QD_REFUSED);
    cr_expect_eq(qd_inject(simulation, 9, QD_AT("d", 0), &(int){0}, sizeof(int), NULL), QD_REFUSED);
    qd_simulation_free(simulation);
    qd_model_free(model);
}

/* Its state is the time of its last call. */
static void check_reaction(void *state, qd_context *context, qd_bag bag) {
    cr_expect_eq(qd_elapsed(context), qd_now(context) - *(double *)state);
    *(double *)state = qd_now(context);
    qd_hold(context, bag.count > 0 ? 0.25 : INFINITY);
}

static void hold_a_period(void *state, qd_context *context) {
    (void)state;
    qd_hold(context, 1.5);
}

static void check_transition(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)state, (void)bag;
    cr_expect_eq(qd_elapsed(context), elapsed);
}

Test(conveniences, the_elapsed_time_is_that_since_the_last_call) {
    const qd_port *in = QD_PORTS(QD_PORT("in", int));
    qd_atomic_type reactor = {sizeof(double), in, .react = check_reaction};
    qd_atomic_type plain = {0, in, .start = hold_a_period, .internal = hold_a_period,
                            .external = check_transition};
    qd_model *model = qd_model_create("m", NULL, 0);
    qd_id clock = qd_add_atomic(model, QD_ROOT, "clock", &ticker_type, &(ticker){.period = 1});
    qd_id id = qd_add_atomic(model, QD_ROOT, "reactor", &reactor, NULL);
    qd_couple(model, clock, "out", id, "in");
    qd_couple(model, clock, "out", qd_add_atomic(model, QD_ROOT, "plain", &plain, NULL), "in");
    qd_simulation *simulation = simulation_of(model);
    qd_run_until(simulation, 4.5, NULL);
    cr_expect_eq(*(const double *)qd_state(simulation, id), 4.25);
    qd_simulation_free(simulation);
    qd_model_free(model);
}

Test(conveniences, a_trajectory_has_the_value_and_slope_of_its_polynomial) {
    qd_trajectory binomial = {{1, 5, 10, 10, 5, 1}, .origin = 3}; /* (t - 2)^5 */
    cr_expect_eq(qd_trajectory_value(&binomial, 5), 243);
    cr_expect_eq(qd_trajectory_slope(&binomial, 5), 405);
}
