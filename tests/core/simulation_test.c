#include "base/workers.h"
#include "support/atomics.h"

#include <math.h>
#include <stdlib.h>

typedef struct line {
    qd_model *model;
    qd_id clock, till;
} line;

/* The clock and the model's input "in" feed the till. */
static line make_line(double period, double delay) {
    line self = {.model = qd_model_create("line", NULL, 0)};
    qd_set_ports(self.model, QD_PORTS(QD_PORT("in", int)), NULL);
    self.clock = qd_add_atomic(self.model, QD_ROOT, "clock", &ticker_type, &(ticker){period, 0});
    self.till = qd_add_atomic(self.model, QD_ROOT, "till", &adder_type, &(adder){delay, 0});
    qd_couple(self.model, self.clock, "out", self.till, "in");
    qd_couple(self.model, QD_ROOT, "in", self.till, "in");
    return self;
}

static void take_down(qd_simulation *simulation, qd_model *model) {
    qd_simulation_free(simulation);
    qd_model_free(model);
}

Test(simulation, steps_runs_and_takes_injections_in_any_order) {
    line l = make_line(1, 0.5);
    qd_simulation *simulation = simulation_of(l.model);
    for (int i = 0; i < 100; i++)
        qd_inject(simulation, 3 + (i * 37) % 100, "in", &(int){1000}, sizeof(int), NULL);
    qd_step(simulation, NULL);
    cr_expect(qd_simulation_time(simulation) == 1 && qd_next_time(simulation) == 1.5);
    qd_run_until(simulation, 12.25, NULL);
    cr_expect(qd_simulation_time(simulation) == 12.25);
    cr_expect(qd_probe_value(simulation, l.till, "sum") == 78 + 10000);
    cr_expect_eq(((const ticker *)qd_state(simulation, l.clock))->sent, 12);

    qd_error error;
    cr_expect_eq(qd_run_until(simulation, 3, NULL), QD_REFUSED);
    cr_expect_eq(qd_inject(simulation, 12, "in", &(int){1}, sizeof(int), NULL), QD_REFUSED);
    cr_expect_eq(qd_inject(simulation, 13, "in", &(double){1}, sizeof(double), &error), QD_REFUSED);
    EXPECT_WORDS(error, "line: input 'in' carries int (4 bytes), not a value of 8 bytes");
    cr_expect_eq(qd_run_until(simulation, 13, NULL), QD_OK);
    take_down(simulation, l.model);
}

Test(simulation, a_bad_time_advance_names_the_atomic) {
    expect_failure(make_line(1, -2).model, QD_STOPPED,
                   "at t = 1, till: its time advance is negative (-2)");
    expect_failure(make_line(NAN, 0).model, QD_STOPPED, "at t = 0, clock: its time advance is NaN");
    line l = make_line(1, 0);
    qd_couple(l.model, l.till, "out", l.till, "in");
    expect_failure(l.model, QD_STOPPED, "till is in an endless zero-time loop");

    l = make_line(1, -2);
    qd_model_seal(l.model, NULL);
    qd_model *outer = qd_model_create("outer", NULL, 0);
    qd_add_model(outer, QD_ROOT, "line", l.model);
    expect_failure(outer, QD_STOPPED, "at t = 1, line.till: its time advance is negative");
    qd_model_free(l.model);
}

static void send_a_double(const void *state, qd_context *context) {
    qd_send(context, 0, state, sizeof(double));
}

static void send_from_nowhere(const void *state, qd_context *context) {
    qd_send(context, 1, state, sizeof(int));
}

static void hold_in_output(const void *state, qd_context *context) {
    (void)state;
    qd_hold(context, 1);
}

static void send_in_transition(void *state, qd_context *context) {
    qd_send(context, 0, state, sizeof(int));
}

static void step_inside(void *state, qd_simulation *simulation, qd_id self) {
    (void)state, (void)self;
    cr_expect_eq(qd_step(simulation, NULL), QD_REFUSED);
    qd_remove(simulation, QD_ROOT, NULL);
}

static void expect_misuse(qd_atomic_type type, const char *words) {
    qd_model *model = qd_model_create("m", NULL, 0);
    qd_add_atomics(model, QD_ROOT, "rogue", &type, &(ticker){.period = 2}, 2);
    expect_failure(model, QD_STOPPED, words);
}

Test(simulation, misuse_inside_an_atomic_names_it) {
    qd_atomic_type type = ticker_type;
    type.output = send_a_double;
    expect_misuse(type, "at t = 2, rogue[1]: it sent 8 bytes from 'out', which carries int");
    type.output = send_from_nowhere;
    expect_misuse(type, "rogue[1]: it sent from output 1, but has 1");
    type.output = hold_in_output;
    expect_misuse(type, "rogue[1]: an output function cannot set the time advance");
    type = ticker_type;
    type.internal = send_in_transition;
    expect_misuse(type, "rogue[1]: only an output function can send");
    type = ticker_type;
    type.restructure = step_inside;
    expect_misuse(type, "rogue[1]: qd_remove was given m, which is no atomic in the run");
}

Test(simulation, the_trace_shows_the_atomics_asked_for) {
    line l = make_line(1, 1);
    qd_simulation *simulation = simulation_of(l.model);
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    qd_trace(simulation, file, "nothing, t*", NULL);
    qd_inject(simulation, 2, "in", &(int){10}, sizeof(int), NULL);
    qd_run_until(simulation, 2, NULL);
    (void)fclose(file);
    cr_expect_str_eq(text, "1            till external on in = 1; sum = 1; next at 2\n"
                           "2            till sends out = 1\n"
                           "2            till confluent on in = 10, in = 2; sum = 13; next at 3\n");
    free(text);
    take_down(simulation, l.model);
}

Test(simulation, saved_bytes_are_checked) {
    line l = make_line(1, 1), other = make_line(1, 1);
    qd_couple(other.model, other.till, "out", other.till, "in");
    qd_model_seal(other.model, NULL);
    qd_simulation *simulation = simulation_of(l.model);
    void *bytes = NULL;
    size_t size = 0;
    qd_error error;
    cr_assert_eq(qd_simulation_save(simulation, &bytes, &size, NULL), QD_OK);
    cr_expect_null(qd_simulation_restore(other.model, NULL, bytes, size, &error));
    EXPECT_WORDS(error, "of another model");
    for (size_t i = 0; i < size; i++) {
        cr_assert_null(qd_simulation_restore(l.model, NULL, bytes, i, NULL));
        ((char *)bytes)[i] ^= 1;
        cr_assert_null(qd_simulation_restore(l.model, NULL, bytes, size, NULL));
        ((char *)bytes)[i] ^= 1;
    }
    free(bytes);
    qd_model_free(other.model);
    take_down(simulation, l.model);
}

static void draw_three(void *state, qd_context *context) {
    for (int i = 0; i < 3; i++)
        ((double *)state)[i] = qd_random_exponential(context, 2);
}

Test(simulation, random_streams_are_independent_and_follow_the_seed) {
    enum {
        COUNT = 40000
    };
    qd_model *model = qd_model_create("m", NULL, 0);
    qd_atomic_type type = {.state_size = 3 * sizeof(double), .start = draw_three};
    qd_id first = qd_add_atomics(model, QD_ROOT, "die", &type, NULL, COUNT);
    qd_simulation *a = simulation_of(model);
    qd_model_settings(model)->seed = 1;
    qd_simulation *b = simulation_of(model);
    /* The mean of a product of independent draws is 4, and that of a square 8. */
    double in_turn = 0, by_atomic = 0, by_seed = 0, square = 0;
    for (uint32_t i = 0; i < COUNT; i++) {
        const double *own = qd_state(a, qd_element(model, first, i));
        in_turn += own[0] * own[1] / COUNT;
        square += own[2] * own[2] / COUNT;
        by_atomic += own[0] * *(const double *)qd_state(a, qd_element(model, first, i ^ 1)) / COUNT;
        by_seed += own[0] * *(const double *)qd_state(b, qd_element(model, first, i)) / COUNT;
    }
    cr_expect(fabs(in_turn - 4) < 0.2 && fabs(by_atomic - 4) < 0.2 && fabs(by_seed - 4) < 0.2);
    cr_expect_float_eq(square, 8, 0.4);
    qd_simulation_free(b);
    take_down(a, model);
}

Test(simulation, a_paced_run_is_never_ahead_of_the_clock) {
    line l = make_line(1, 0);
    qd_simulation *simulation = simulation_of(l.model);
    double began = qd_wall_seconds();
    cr_expect_eq(qd_run_paced(simulation, 5.5, 200, NULL), QD_OK);
    cr_expect_geq(qd_wall_seconds() - began, 5.5 / 200 - 1e-6);
    cr_expect(qd_simulation_time(simulation) == 5.5);
    cr_expect(qd_probe_value(simulation, l.till, "sum") == 15);
    take_down(simulation, l.model);
}

typedef uint16_t pieces;

static void send_numbers(const void *state, qd_context *context) {
    (void)state;
    const size_t size = 7;
    QD_SEND(context, 0, size);
    QD_SEND(context, 0, (signed char){-3});
    QD_SEND(context, 0, (long long){-5000000000});
    QD_SEND(context, 0, (float){0.5F});
    QD_SEND(context, 0, (long double){0.25L});
    QD_SEND(context, 0, (bool){true});
    QD_SEND(context, 1, (float){-2});
    QD_SEND(context, 2, (double){65535});
    QD_SEND(context, 3, (int){1});
}

static void list_number(void *list, const qd_output *output) {
    const void *value = output->value;
    const char *name = output->port->name;
    double number = *name == 'd'   ? *(const double *)value
                    : *name == 'i' ? *(const int *)value
                    : *name == 'p' ? *(const pieces *)value
                                   : *(const bool *)value;
    (void)sprintf(strchr(list, '\0'), "%g ", number);
}

static void send_a_half(const void *state, qd_context *context) {
    (void)state;
    QD_SEND(context, 0, (float){0.5F});
}

static void send_too_many(const void *state, qd_context *context) {
    (void)state;
    QD_SEND(context, 0, (size_t){2147483648});
}

Test(simulation, a_number_is_converted_to_the_type_of_its_port_or_stops_the_run) {
    qd_atomic_type type = ticker_type;
    type.output = send_a_half;
    expect_misuse(type, "it sent 0.5 from 'out', whose type int cannot hold that");
    type.output = send_too_many;
    expect_misuse(type, "it sent 2147483648 from 'out', whose type int cannot hold that");

    type.output = send_numbers;
    type.outputs =
        QD_PORTS(QD_PORT("d", double), QD_PORT("i", int), QD_PORT("p", pieces), QD_PORT("b", bool));
    qd_model *model = qd_model_create("m", NULL, 0);
    qd_add_atomic(model, QD_ROOT, "sender", &type, &(ticker){.period = 1});
    qd_simulation *simulation = simulation_of(model);
    char list[256] = "";
    qd_observe(simulation, &(qd_observer){list, .sent = list_number}, NULL);
    cr_expect_eq(qd_step(simulation, NULL), QD_OK);
    cr_expect_str_eq(list, "7 -3 -5e+09 0.5 0.25 1 -2 65535 1 ");
    qd_simulation_free(simulation);
    qd_model_free(model);
}
