/* DEVS models whose parts run apart, against the same models on one agenda. */
#include "devs/parts.h"
#include "support/faults.h"
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <qdevs/devs.h>
#include <qdevs/discrete.h>
#include <string.h>

enum {
    PAIRS = 900,
    LINES = 150
};

/* All that it learns of itself and of others goes into its value. Its waits make many ties. */
typedef struct gossip {
    double value, last_time;
} gossip;

static void listen(void *state, qd_context *context, double elapsed, qd_bag bag) {
    gossip *self = state;
    uint64_t hash = (uint64_t)(self->value + 8 * elapsed) + qd_index(context);
    for (size_t i = 0; i < bag.count; i++)
        hash = 31 * hash + bag.messages[i].sender + (uint64_t)QD_VALUE(double, bag.messages[i]);
    self->value = (double)((hash + qd_self(context).number) % 1000003);
    qd_hold(context, (double)(qd_random_bits(context) % 4) / 2);
    if (qd_index(context) == 700 && qd_now(context) >= self->last_time)
        qd_stop(context, QD_STOPPED, "enough");
}

static void ponder(void *state, qd_context *context) {
    listen(state, context, 0, (qd_bag){0});
}

static void tell(const void *state, qd_context *context) {
    QD_SEND(context, 0, ((const gossip *)state)->value);
}

static double read_value(const void *state, double now) {
    (void)now;
    return ((const gossip *)state)->value;
}

static const qd_atomic_type gossip_type = {.state_size = sizeof(gossip),
                                           .inputs = QD_PORTS(QD_PORT("in", double)),
                                           .outputs = QD_PORTS(QD_PORT("out", double)),
                                           .probes =
                                               QD_PROBES({.name = "value", .read = read_value}),
                                           .start = ponder,
                                           .output = tell,
                                           .internal = ponder,
                                           .external = listen,
                                           .self_contained = true};

static void add_line(qd_model *model, int index) {
    char name[32];
    (void)snprintf(name, sizeof name, "line%d", index);
    qd_id line = qd_add_coupled(model, QD_ROOT, name, NULL, NULL);
    qd_id router = qd_add_router(model, line, "router", (qd_router){2, QD_AT_RANDOM, NULL});
    qd_id server = qd_add_server(model, line, "server", (qd_server){.service = qd_uniform(0, 1)});
    qd_generator clock = {.interval = qd_fixed(0.5)};
    qd_couple(model, qd_add_generator(model, line, "source", clock), "out", router, "in");
    qd_couple(model, router, "out[1]", server, "in");
}

/* An atomic that is not self-contained keeps the model in one piece. */
static void build(qd_model *model) {
    gossip first = {.last_time = qd_parameter(model, "last_time", 100)};
    qd_set_ports(model, QD_PORTS(QD_PORT("in", double)), QD_PORTS(QD_PORT("out", double)));
    qd_id left = qd_add_atomics(model, QD_ROOT, "left", &gossip_type, &first, PAIRS);
    for (int i = 0; i < LINES; i++)
        add_line(model, i);
    first.last_time = 100;
    qd_id right = qd_add_atomics(model, QD_ROOT, "right", &gossip_type, &first, PAIRS);
    for (uint32_t i = 0; i < PAIRS; i++) {
        qd_id a = qd_element(model, left, i), b = qd_element(model, right, i * 7 % PAIRS);
        qd_couple(model, a, "out", b, "in");
        qd_couple(model, b, "out", qd_element(model, left, i / 3 * 3), "in");
        qd_couple(model, QD_ROOT, "in", a, "in");
        qd_couple(model, b, "out", QD_ROOT, "out");
    }
    if (qd_parameter(model, "whole", 0) != 0)
        qd_add_atomic(model, QD_ROOT, "anchor", &(qd_atomic_type){0}, NULL);
}

static outcome run_model(bool is_whole, unsigned threads, double last_time, double stop) {
    const qd_assignment given[] = {{"whole", is_whole}, {"last_time", last_time}};
    qd_system *system = qd_system_build("m", build, given, 2, NULL);
    qd_arena arena = {0};
    cr_assert_eq(qd_split_model(qd_system_model(system), &arena).count == 1, is_whole);
    qd_arena_free(&arena);
    qd_settings settings = settings_for("auto", 1e-6, stop, NULL);
    settings.threads = threads;
    outcome run = simulate(system, settings);
    qd_system_free(system);
    return run;
}

Test(model_parts, record_what_one_agenda_would) {
    outcome whole = run_model(true, 1, 100, 6);
    cr_assert(whole.status == QD_OK && whole.jumps.count > (size_t)10 * PAIRS);
    for (unsigned threads = 1; threads <= 3; threads += 2) {
        outcome apart = run_model(false, threads, 100, 6);
        cr_assert(apart.status == QD_OK && apart.summary.steps == whole.summary.steps);
        cr_assert(apart.values.count == whole.values.count &&
                  apart.jumps.count == whole.jumps.count);
        cr_assert_arr_eq(apart.values.items, whole.values.items,
                         whole.values.count * sizeof(double));
        for (size_t i = 0; i < whole.jumps.count; i++) {
            const qd_jump *a = &apart.jumps.items[i], *b = &whole.jumps.items[i];
            if (a->time != b->time || a->column != b->column || a->after != b->after)
                cr_assert_fail("jump %zu differs", i);
        }
        forget(&apart);
    }
    forget(&whole);
}

Test(model_parts, the_others_complete_the_instant_at_which_one_stops) {
    outcome whole = run_model(true, 1, 2.5, 6), apart = run_model(false, 3, 2.5, 6);
    cr_assert(apart.status == QD_STOPPED && strstr(apart.error.message, "left[701]: enough"));
    cr_assert_str_eq(apart.error.message, whole.error.message);
    cr_assert_eq(apart.times.count, whole.times.count);
    outcome calm = run_model(true, 1, 100, whole.summary.end_time);
    for (size_t column = 0; column < 600; column++)
        cr_assert_eq(last_value(&apart, column), last_value(&calm, column));
    forget(&calm);
    forget(&whole);
    forget(&apart);
}

static void tick(void *state, qd_context *context) {
    qd_hold(context, *(double *)state);
    if (*(double *)state < 1 && qd_now(context) >= 2)
        qd_finish(context);
}

static void build_clocks(qd_model *model) {
    qd_atomic_type type = {sizeof(double), .start = tick, .internal = tick, .self_contained = true};
    qd_add_atomics(model, QD_ROOT, "slow", &type, &(double){1}, 3000);
    qd_add_atomic(model, QD_ROOT, "fast", &type, &(double){0x1p-17});
}

Test(model_parts, keep_near_one_that_may_finish_the_run) {
    qd_system *system = qd_system_build("m", build_clocks, NULL, 0, NULL);
    outcome run = simulate_fully(system, settings_for("auto", 1e-6, 1e9, NULL));
    cr_expect_eq(run.summary.end_time, 2);
    cr_expect_eq(run.summary.steps, 2 * 3000 + 0x40000);
    forget(&run);
    qd_system_free(system);
}

Test(model_parts, any_allocation_may_fail) {
    qd_system *system = qd_system_build("m", build, NULL, 0, NULL);
    qd_settings settings = settings_for("auto", 1e-6, 0.1, "left.value");
    settings.threads = 1;
    bool has_struck = true;
    for (long successes = 0; has_struck; successes += 1 + successes / 40) {
        plant_fault(ALLOCATION, successes);
        qd_status status = qd_run(system, &settings, NULL, NULL, NULL);
        has_struck = fault_struck();
        cr_assert_eq(status, has_struck ? QD_NO_MEMORY : QD_OK, "at %ld", successes);
    }
    qd_system_free(system);
}
