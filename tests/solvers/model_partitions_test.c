/* DEVS models whose partitions run apart, against the same models on one agenda. */
#include "devs/partitioning.h"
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

static void leave_alone(void *state, qd_simulation *simulation, qd_id self) {
    (void)state, (void)simulation, (void)self;
}

/* It counts its ticks outside its state. */
static pthread_t main_thread;
static int ticks_seen, stray_ticks;

static void tick_outside(void *state, qd_context *context) {
    (void)state;
    ticks_seen++;
    stray_ticks += !pthread_equal(pthread_self(), main_thread);
    qd_hold(context, 0.25);
}

static void free_model(void *model) {
    qd_model_free(model);
}

/* What is neither plain nor self-contained. The tanks differ by their random streams. */
static void add_oddities(qd_model *model, const gossip *first) {
    qd_add_atomic(model, QD_ROOT, "clerk",
                  &(qd_atomic_type){.start = tick_outside, .internal = tick_outside}, NULL);
    qd_model *inner = qd_model_create("inner", NULL, 0);
    qd_set_ports(inner, NULL, QD_PORTS(QD_PORT("out", double)));
    qd_couple(inner, qd_add_atomic(inner, QD_ROOT, "g", &gossip_type, first), "out", QD_ROOT,
              "out");
    qd_model_seal(inner, NULL);
    qd_model_possess(model, inner, free_model);
    qd_system *tank = read_model("model tank input Real u; output Real x; equation der(x) = u - x;"
                                 "end tank;");
    for (int i = 0; i < 100; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "site%d", i);
        qd_id site = qd_add_coupled(model, QD_ROOT, name, NULL, NULL);
        qd_couple(model, qd_add_model(model, site, "wrapped", inner), "out",
                  qd_add_system(model, site, "tank", tank), "u");
    }
}

/* An atomic that may restructure the model keeps it in one partition. */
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
    if (qd_parameter(model, "odd", 0) != 0)
        add_oddities(model, &first);
    if (qd_parameter(model, "whole", 0) != 0)
        qd_add_atomic(model, QD_ROOT, "anchor", &(qd_atomic_type){.restructure = leave_alone},
                      NULL);
}

static outcome run_model(bool is_whole, unsigned threads, double last_time, double stop) {
    const qd_assignment given[] = {{"whole", is_whole}, {"last_time", last_time}};
    qd_system *system = qd_system_build("m", build, given, 2, NULL);
    qd_arena arena = {0};
    cr_assert_eq(
        qd_partition_model(qd_system_model(system), qd_plain_load, (qd_cut_terms){0}, &arena)
                .partitioning.count == 1,
        is_whole);
    qd_arena_free(&arena);
    qd_settings settings = settings_for("auto", 1e-6, stop, NULL);
    settings.threads = threads;
    outcome run = simulate(system, settings);
    qd_system_free(system);
    return run;
}

Test(model_partitions, record_what_one_agenda_would) {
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

Test(model_partitions, the_others_complete_the_instant_at_which_one_stops) {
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

Test(model_partitions, keep_near_one_that_may_finish_the_run) {
    qd_system *system = qd_system_build("m", build_clocks, NULL, 0, NULL);
    outcome run = simulate_fully(system, settings_for("auto", 1e-6, 1e9, NULL));
    cr_expect_eq(run.summary.end_time, 2);
    cr_expect_eq(run.summary.steps, 2 * 3000 + 0x40000);
    forget(&run);
    qd_system_free(system);
}

Test(model_partitions, any_allocation_may_fail) {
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

static outcome run_oddities(bool is_whole, double last_time) {
    const qd_assignment given[] = {{"whole", is_whole}, {"last_time", last_time}, {"odd", 1}};
    qd_system *system = qd_system_build("m", build, given, 3, NULL);
    qd_arena arena = {0};
    cr_assert_eq(
        qd_partition_model(qd_system_model(system), qd_plain_load, (qd_cut_terms){0}, &arena)
                .partitioning.count == 1,
        is_whole);
    qd_arena_free(&arena);
    qd_settings settings = settings_for("legqss3", 1e-6, 6, "site*");
    settings.threads = 3;
    main_thread = pthread_self();
    ticks_seen = 0;
    outcome run = simulate(system, settings);
    cr_assert_eq(stray_ticks, 0);
    cr_assert_eq(ticks_seen, 1 + (int)(4 * run.summary.end_time));
    qd_system_free(system);
    return run;
}

Test(model_partitions, systems_wrappers_and_unsafe_atomics_bind_only_their_own_components) {
    for (int is_late = 0; is_late < 2; is_late++) {
        double last_time = is_late ? 7.5 : 2.5;
        outcome whole = run_oddities(true, last_time), apart = run_oddities(false, last_time);
        cr_assert(apart.status == whole.status && apart.values.count == whole.values.count);
        cr_assert_eq(apart.status, last_time < 6 ? QD_STOPPED : QD_OK, "%s", apart.error.message);
        size_t compared = whole.values.count - (last_time < 6 ? whole.column_count : 0);
        cr_assert_gt(compared, 500);
        cr_assert_arr_eq(apart.values.items, whole.values.items, compared * sizeof(double));
        forget(&whole);
        forget(&apart);
    }
}
