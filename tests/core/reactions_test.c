#include <criterion/criterion.h>
#include <math.h>
#include <qdevs/devs.h>
#include <stdlib.h>
#include <string.h>

/* It sends one more than the most that it has heard, so the length of the longest path to it. */
typedef struct relay {
    int depth, calls;
} relay;

static void start(void *state, qd_context *context) {
    (void)state;
    qd_hold(context, 1);
}

static void pass_on(void *state, qd_context *context, qd_bag bag) {
    relay *self = state;
    self->calls++;
    for (size_t i = 0; i < bag.count; i++)
        if (QD_VALUE(int, bag.messages[i]) >= self->depth)
            self->depth = QD_VALUE(int, bag.messages[i]) + 1;
    QD_SEND(context, 0, self->depth);
}

static const qd_atomic_type relay_type = {
    .state_size = sizeof(relay),
    .inputs = QD_PORTS(QD_PORT("in", int)),
    .outputs = QD_PORTS(QD_PORT("out", int)),
    .start = start,
    .react = pass_on,
};

static void couple(qd_model *model, qd_id first, uint32_t from, uint32_t to) {
    qd_couple(model, qd_element(model, first, from), "out", qd_element(model, first, to), "in");
}

Test(reactions, each_atomic_of_a_random_graph_reacts_once_after_its_senders) {
    enum {
        COUNT = 10000
    };
    static int depths[COUNT];
    qd_model *model = qd_model_create("graph", NULL, 0);
    qd_id first = qd_add_atomics(model, QD_ROOT, "relay", &relay_type, NULL, COUNT);
    unsigned seed = 3;
    for (uint32_t to = COUNT - 10; to-- > 0;) {
        for (int i = 0; i < 3; i++) {
            uint32_t from = to + 1 + (uint32_t)rand_r(&seed) % (COUNT - 1 - to);
            couple(model, first, from, to);
            depths[to] = depths[to] > depths[from] ? depths[to] : depths[from] + 1;
        }
    }
    cr_assert_eq(qd_model_seal(model, NULL), QD_OK);
    qd_simulation *simulation = qd_simulation_create(model, NULL, NULL);
    cr_assert_eq(qd_run_until(simulation, INFINITY, NULL), QD_OK);
    cr_assert_eq(qd_simulation_counts(simulation).cycles, 1);
    for (uint32_t i = 0; i < COUNT; i++) {
        const relay *state = qd_state(simulation, qd_element(model, first, i));
        cr_assert(state->calls == 1 && state->depth == depths[i]);
    }
    qd_simulation_free(simulation);
    qd_model_free(model);
}

Test(reactions, a_loop_is_refused_by_one_of_its_couplings) {
    qd_model *model = qd_model_create("loop", NULL, 0);
    qd_id a = qd_add_atomic(model, QD_ROOT, "a", &relay_type, NULL);
    qd_id after = qd_add_atomic(model, QD_ROOT, "after", &relay_type, NULL);
    qd_couple(model, a, "out", a, "in");
    qd_couple(model, a, "out", after, "in");
    qd_error error;
    cr_assert_eq(qd_model_seal(model, &error), QD_REFUSED);
    cr_assert(strstr(error.message, "from a to a closes"), "%s", error.message);
    qd_model_free(model);
}

Test(reactions, what_would_come_too_late_is_refused) {
    qd_model *inner = qd_model_create("inner", NULL, 0), *outer = qd_model_create("outer", NULL, 0);
    qd_set_ports(inner, QD_PORTS(QD_PORT("in", int)), NULL);
    qd_id first = qd_add_atomics(inner, QD_ROOT, "relay", &relay_type, NULL, 2);
    qd_couple(inner, QD_ROOT, "in", first, "in");
    couple(inner, first, 0, 1);
    cr_assert_eq(qd_model_seal(inner, NULL), QD_OK);
    qd_add_model(outer, QD_ROOT, "wrapped", inner);
    cr_assert_eq(qd_model_seal(outer, NULL), QD_REFUSED);

    qd_simulation *simulation = qd_simulation_create(inner, NULL, NULL);
    qd_id second = qd_element(inner, first, 1);
    cr_assert_eq(qd_connect(simulation, second, "out", first, "in", NULL), QD_REFUSED);
    cr_assert_eq(qd_remove(simulation, second, NULL), QD_OK);
    cr_assert_eq(qd_run_until(simulation, INFINITY, NULL), QD_OK);
    qd_simulation_free(simulation);
    qd_model_free(outer);
    qd_model_free(inner);
}
