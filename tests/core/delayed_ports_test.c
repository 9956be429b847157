/* Messages that take time, against arrivals worked out by hand. */
#include <criterion/criterion.h>
#include <math.h>
#include <qdevs/devs.h>
#include <string.h>

/* At times 0, 1 and 2 it sends that time from `slow`, with the waits in its state, and then 9 from
 * `fast`. A wait of 0 stands for the port's own. */
typedef struct sender {
    double waits[3];
} sender;

static void begin(void *state, qd_context *context) {
    (void)state;
    qd_hold(context, 0);
}

static void send_both(const void *state, qd_context *context) {
    int now = (int)qd_now(context), nine = 9;
    double wait = ((const sender *)state)->waits[now];
    if (wait != 0)
        qd_send_after(context, wait, 0, &now, sizeof now);
    else
        QD_SEND(context, 0, now);
    QD_SEND(context, 1, nine);
}

static void go_on(void *state, qd_context *context) {
    (void)state;
    qd_hold(context, qd_now(context) < 2 ? 1 : INFINITY);
}

static const qd_atomic_type sender_type = {
    sizeof(sender), .outputs = QD_PORTS(QD_DELAYED_PORT("slow", int, 1), QD_PORT("fast", int)),
    .start = begin, .output = send_both, .internal = go_on};

typedef struct listener {
    char log[128];
} listener;

static void note(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    char *log = ((listener *)state)->log;
    (void)sprintf(log + strlen(log), " %g:", qd_now(context));
    for (size_t i = 0; i < bag.count; i++)
        (void)sprintf(log + strlen(log), "%d", QD_VALUE(int, bag.messages[i]));
}

static const qd_atomic_type listener_type = {sizeof(listener), QD_PORTS(QD_PORT("in", int)),
                                             .external = note};
static const qd_id SENDER = {1, 1}, LISTENER = {2, 1}, LATECOMER = {3, 1};

static qd_model *make_pair(sender first) {
    qd_model *model = qd_model_create("m", NULL, 0);
    qd_add_atomic(model, QD_ROOT, "sender", &sender_type, &first);
    qd_add_atomic(model, QD_ROOT, "listener", &listener_type, NULL);
    qd_add_atomic(model, QD_ROOT, "latecomer", &listener_type, NULL);
    qd_couple(model, SENDER, "fast", LISTENER, "in");
    qd_couple(model, SENDER, "slow", LISTENER, "in");
    cr_assert_eq(qd_model_seal(model, NULL), QD_OK);
    return model;
}

static const char *log_of(const qd_simulation *simulation, qd_id id) {
    return ((const listener *)qd_state(simulation, id))->log;
}

Test(delayed_ports, overtake_and_share_a_bag_in_the_order_of_sending_across_a_restore) {
    qd_model *model = make_pair((sender){{3, 0, 1}});
    qd_simulation *first = qd_simulation_create(model, NULL, NULL);
    void *bytes = NULL;
    size_t size = 0;
    cr_assert_eq(qd_run_until(first, 1.5, NULL), QD_OK);
    cr_assert_eq(qd_simulation_save(first, &bytes, &size, NULL), QD_OK);
    qd_simulation *second = qd_simulation_restore(model, NULL, bytes, size, NULL);
    cr_assert_eq(qd_run_until(second, INFINITY, NULL), QD_OK);
    cr_assert_str_eq(log_of(second, LISTENER), " 0:9 1:9 2:19 3:02");
    free(bytes);
    qd_simulation_free(first);
    qd_simulation_free(second);
    qd_model_free(model);
}

Test(delayed_ports, reach_those_that_were_coupled_at_the_sending) {
    qd_model *model = make_pair((sender){{5, 5, 5}});
    qd_simulation *simulation = qd_simulation_create(model, NULL, NULL);
    qd_run_until(simulation, 0.5, NULL);
    cr_assert_eq(qd_connect(simulation, SENDER, "slow", LATECOMER, "in", NULL), QD_OK);
    qd_run_until(simulation, 1.5, NULL);
    cr_assert_eq(qd_disconnect(simulation, SENDER, "slow", LISTENER, "in", NULL), QD_OK);
    qd_run_until(simulation, 6.5, NULL);
    cr_assert_str_eq(log_of(simulation, LISTENER), " 0:9 1:9 2:9 5:0 6:1");
    cr_assert_str_eq(log_of(simulation, LATECOMER), " 6:1");
    cr_assert_eq(qd_remove(simulation, LATECOMER, NULL), QD_OK);
    cr_assert_eq(qd_run_until(simulation, INFINITY, NULL), QD_OK);
    qd_simulation_free(simulation);
    qd_model_free(model);
}

Test(delayed_ports, lead_out_of_a_wrapped_model) {
    qd_model *inner = qd_model_create("inner", NULL, 0), *model = qd_model_create("m", NULL, 0);
    qd_set_ports(inner, NULL, QD_PORTS(QD_PORT("out", int)));
    qd_couple(inner, qd_add_atomic(inner, QD_ROOT, "sender", &sender_type, &(sender){{3, 0, 1}}),
              "slow", QD_ROOT, "out");
    cr_assert_eq(qd_model_seal(inner, NULL), QD_OK);
    qd_id listening = qd_add_atomic(model, QD_ROOT, "listener", &listener_type, NULL);
    qd_couple(model, qd_add_model(model, QD_ROOT, "wrapped", inner), "out", listening, "in");
    cr_assert_eq(qd_model_seal(model, NULL), QD_OK);
    qd_simulation *simulation = qd_simulation_create(model, NULL, NULL);
    cr_assert_eq(qd_run_until(simulation, INFINITY, NULL), QD_OK);
    cr_assert_str_eq(log_of(simulation, listening), " 2:1 3:02");
    qd_simulation_free(simulation);
    qd_model_free(model);
    qd_model_free(inner);
}

Test(delayed_ports, stop_the_run_at_a_wait_below_their_delay) {
    qd_model *model = make_pair((sender){{1, 0.5}});
    qd_simulation *simulation = qd_simulation_create(model, NULL, NULL);
    qd_error error;
    cr_assert_eq(qd_run_until(simulation, 9, &error), QD_STOPPED);
    cr_assert_str_eq(error.message,
                     "at t = 1, sender: it sent from 'slow' after 0.5, but its delay is 1");
    qd_simulation_free(simulation);
    qd_model_free(model);
}

Test(delayed_ports, are_refused_where_they_have_no_meaning) {
    const qd_port *late = QD_PORTS(QD_DELAYED_PORT("p", int, 1));
    const qd_port *early = QD_PORTS(QD_DELAYED_PORT("p", int, -1));
    const char *expected[] = {"only the outputs of an atomic", "only the outputs of an atomic",
                              "the delay of port 'p' cannot be -1", "no port can have a delay"};
    for (int i = 0; i < 4; i++) {
        qd_model *model = qd_model_create("m", NULL, 0);
        qd_add_atomic(model, QD_ROOT, "sender", &sender_type, NULL);
        if (i == 0)
            qd_add_atomic(model, QD_ROOT, "a", &(qd_atomic_type){.inputs = late, .external = note},
                          NULL);
        else if (i < 3)
            qd_add_coupled(model, QD_ROOT, "c", NULL, i == 1 ? late : early);
        else
            qd_set_select(model, QD_ROOT, NULL, NULL);
        qd_error error;
        cr_assert_eq(qd_model_seal(model, &error), QD_REFUSED);
        cr_assert(strstr(error.message, expected[i]), "%s", error.message);
        qd_model_free(model);
    }
}
