/* DEVS models that are cut into logical processes, against the same models on one agenda. */
#include "support/faults.h"
#include "support/ranks.h"

#include <criterion/criterion.h>
#include <math.h>
#include <qdevs/devs.h>
#include <qdevs/discrete.h>
#include <qdevs/ranks.h>
#include <string.h>

enum {
    NOW,
    LATER
};

/* All that it hears goes into its value, with the order and the grouping into bags. Its waits are
 * multiples of a quarter, which makes many ties and chains of cycles at one time. */
typedef struct gossip {
    uint32_t value;
    double last_time;
} gossip;

static void absorb(gossip *self, qd_context *context, qd_bag bag) {
    uint64_t hash = self->value + bag.count + (uint64_t)(4 * qd_now(context));
    for (size_t i = 0; i < bag.count; i++)
        hash =
            31 * hash + UINT64_C(7) * bag.messages[i].sender + QD_VALUE(uint32_t, bag.messages[i]);
    self->value = (uint32_t)(hash % 1000003);
    qd_hold(context, (double)(qd_random_bits(context) % 8) / 4);
    if (qd_index(context) == 17 && qd_now(context) >= self->last_time)
        qd_finish(context);
}

static void tell(const void *state, qd_context *context) {
    uint32_t value = ((const gossip *)state)->value;
    if (value % 2 == 0)
        qd_send_after(context, 0.5 + value % 3 / 4.0, LATER, &value, sizeof value);
    for (uint32_t i = 0; i < value % 3; i++)
        QD_SEND(context, value % 5 < 3 ? NOW : LATER, (uint32_t){value + i});
}

static void hear(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    absorb(state, context, bag);
}

static void ponder(void *state, qd_context *context) {
    absorb(state, context, (qd_bag){0});
}

static void react(void *state, qd_context *context, qd_bag bag) {
    absorb(state, context, bag);
    if (((gossip *)state)->value % 4 == 0)
        tell(state, context);
}

static uint32_t draw_below(uint64_t *seed, uint32_t count) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*seed >> 32) * count >> 32);
}

/* Pairs of a plain atomic and one that reacts. In a pipeline all else leads forward, and otherwise
 * only the ports with a delay lead out of a pair. */
static void build_gossip(qd_model *model) {
    uint32_t count = (uint32_t)qd_parameter(model, "pairs", 60);
    uint64_t seed = (uint64_t)qd_parameter(model, "seed", 0);
    bool is_pipeline = seed % 2;
    gossip first = {.last_time = qd_parameter(model, "last_time", INFINITY)};
    qd_atomic_type plain = {sizeof(gossip),
                            QD_PORTS(QD_PORT("in", uint32_t)),
                            QD_PORTS(QD_PORT("now", uint32_t),
                                     QD_DELAYED_PORT("later", uint32_t, 0.5)),
                            QD_PROBES(QD_PROBE(gossip, value)),
                            .start = ponder,
                            .self_contained = true},
                   reacting = plain;
    plain.output = tell;
    plain.internal = ponder;
    plain.external = hear;
    reacting.react = react;
    qd_id sides[] = {
        qd_add_atomics(model, QD_ROOT, "plain", &plain, &first, count),
        qd_add_atomics(model, QD_ROOT, "reacting", &reacting, &(gossip){0, INFINITY}, count)};
    for (uint32_t i = 0; i < 2 * count; i++) {
        qd_id from = qd_element(model, sides[i % 2], i / 2);
        qd_couple(model, from, "now", qd_element(model, sides[1 - i % 2], i / 2), "in");
        for (int k = 0; k < 2; k++) {
            uint32_t to = is_pipeline ? i / 2 + 1 + draw_below(&seed, 9) : draw_below(&seed, count);
            const char *port = is_pipeline && draw_below(&seed, 3) > 0 ? "now" : "later";
            if (to < count)
                qd_couple(model, from, port, qd_element(model, sides[draw_below(&seed, 2)], to),
                          "in");
        }
    }
    qd_add_generator(model, QD_ROOT, "apart", (qd_generator){.interval = qd_fixed(0.25)});
}

static qd_system *make_gossip(double seed, double last_time) {
    const qd_assignment given[] = {{"seed", seed}, {"last_time", last_time}};
    qd_error error;
    qd_system *system = qd_system_build("m", build_gossip, given, isinf(last_time) ? 1 : 2, &error);
    cr_assert(system, "%s", error.message);
    return system;
}

static qd_settings cut_into(unsigned processes, unsigned threads, double stop) {
    qd_settings settings = settings_for("auto", 1e-6, stop, NULL);
    settings.processes = processes;
    settings.threads = threads;
    return settings;
}

static qd_parallelism parallelism_of(const qd_system *system, qd_settings settings) {
    qd_parallelism found;
    cr_assert_eq(qd_find_parallelism(system, &settings, &found, NULL), QD_OK);
    return found;
}

static void assert_same_when_cut(const qd_system *system, double stop, double lookahead) {
    static const struct {
        unsigned processes, threads, ranks;
    } ways[] = {{2, 1, 1}, {5, 3, 1}, {8, 1, 2}, {5, 2, 3}, {4, 1, 8}};
    cr_assert_eq(parallelism_of(system, cut_into(1, 1, stop)).processes, 0);
    outcome whole = simulate_fully(system, cut_into(1, 1, stop));
    cr_assert_gt(whole.jumps.count, 1000);
    for (size_t i = 0; i < QD_COUNT(ways); i++) {
        qd_settings settings = cut_into(ways[i].processes, ways[i].threads, stop);
        qd_parallelism found = parallelism_of(system, settings);
        cr_assert_eq(found.processes, ways[i].processes);
        cr_assert_float_eq(found.lookahead, lookahead, 1e-5);
        outcome apart = simulate_on_ranks(ways[i].ranks, system, settings);
        assert_same_records(&whole, &apart);
        cr_assert_eq(apart.summary.steps, whole.summary.steps);
        forget(&apart);
    }
    forget(&whole);
}

Test(processes, record_what_one_agenda_would) {
    for (int seed = 0; seed < 6; seed++) {
        qd_system *system = make_gossip(seed, INFINITY);
        assert_same_when_cut(system, 8, seed % 2 ? 0 : 0.5);
        qd_system_free(system);
    }
}

/* Jobs go round a ring of queues, servers and delays, and leave them in crowds. */
static void build_ring(qd_model *model) {
    qd_id first = {0}, last = {0};
    for (int i = 0; i < 24; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "stop%d", i);
        qd_id stop = qd_add_coupled(model, QD_ROOT, name, QD_PORTS(QD_PORT("in", qd_job)),
                                    QD_PORTS(QD_PORT("out", qd_job)));
        qd_id queue = qd_add_queue(model, stop, "queue", (qd_queue){.capacity = 3});
        qd_distribution time = i % 3 ? qd_fixed(0.3) : qd_uniform(0.3, 0.5);
        qd_id server =
            qd_add_server(model, stop, "server", (qd_server){.service = time, .count = 3});
        qd_id road = qd_add_delay(model, stop, "road", qd_fixed(0.3));
        qd_id ages = qd_add_statistics(model, stop, "ages", (qd_statistics){0});
        qd_generator source = {.interval = qd_fixed(0.1 * (1 + i % 4)), .count = 6};
        qd_couple(model, qd_add_generator(model, stop, "source", source), "out", queue, "in");
        qd_couple(model, stop, "in", queue, "in");
        qd_couple(model, queue, "out", server, "in");
        qd_couple(model, server, "ready", queue, "next");
        qd_couple(model, server, "out", road, "in");
        qd_couple(model, queue, "dropped", road, "in");
        qd_couple(model, road, "out", stop, "out");
        qd_couple(model, road, "out", ages, "in");
        if (i > 0)
            qd_couple(model, last, "out", stop, "in");
        first = i == 0 ? stop : first;
        last = stop;
    }
    qd_couple(model, last, "out", first, "in");
}

Test(processes, take_their_lookahead_from_delays_and_service_times) {
    qd_system *system = qd_system_build("m", build_ring, NULL, 0, NULL);
    assert_same_when_cut(system, 6, 0.3);
    qd_system_free(system);
}

/* The others complete the instant at which one finishes the run, as far as they can without it. */
Test(processes, go_back_to_an_early_end) {
    qd_system *system = make_gossip(2, 3.1);
    outcome apart = simulate_on_ranks(1, system, cut_into(6, 1, 8));
    outcome shared = simulate_on_ranks(3, system, cut_into(6, 2, 8));
    outcome whole = simulate_fully(system, cut_into(1, 1, 8));
    cr_assert(apart.status == QD_OK && apart.summary.end_time == whole.summary.end_time);
    cr_assert(whole.summary.end_time >= 3.1 && whole.summary.end_time < 5);
    assert_same_records(&apart, &shared);
    qd_system_free(system);

    system = make_gossip(2, INFINITY);
    outcome calm = simulate_fully(system, cut_into(1, 1, whole.summary.end_time));
    size_t alike = 0;
    for (size_t column = 0; column < calm.column_count; column++)
        alike += last_value(&apart, column) == last_value(&calm, column);
    cr_assert_geq(alike, calm.column_count * 5 / 6 - 2);
    forget(&calm);
    forget(&whole);
    forget(&shared);
    forget(&apart);
    qd_system_free(system);
}

Test(processes, resume_on_any_number_of_ranks) {
    for (unsigned seed = 0; seed < 2; seed++) {
        qd_system *system = make_gossip(seed, INFINITY);
        outcome whole = simulate_fully(system, cut_into(1, 1, 12));
        outcome parts = simulate_in_two_parts(system, cut_into(4, 1, 12), 0.5, 3 - seed, 2 + seed);
        cr_assert(parts.summary.resumed_at >= 0.5 && parts.summary.resumed_at < 12);
        assert_same_records(&whole, &parts);
        forget(&parts);
        forget(&whole);
        qd_system_free(system);
    }
}

/* Scotch has memory of its own, which no fault reaches. */
Test(processes, any_allocation_may_fail) {
    for (int seed = 0; seed < 2; seed++) {
        qd_system *system = make_gossip(seed, INFINITY);
        qd_settings settings = cut_into(2, 1, 1);
        bool has_struck = true;
        for (long successes = 0; has_struck; successes++) {
            plant_fault(ALLOCATION, successes);
            qd_status status = qd_run(system, &settings, NULL, NULL, NULL);
            has_struck = fault_struck();
            cr_assert_eq(status, has_struck ? QD_NO_MEMORY : QD_OK, "at %ld", successes);
        }
        qd_system_free(system);
    }
}
