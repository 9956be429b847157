/* What all parts must stand: saving and restoring, and any allocation failing. */
#include "support/faults.h"
#include "support/rig.h"

#include <stdlib.h>

RIGGED_SUITE(lifecycle);

/* Jobs drive a block diagram. Returns the statistics of what comes out, which all parts affect. */
static qd_id build_chain(void) {
    const qd_machine_row blinker[] = {{.from = "off", .on = "go", .to = "on"},
                                      {.from = "on", .after = 0.4, .to = "off"}};
    qd_generator arrivals = {.interval = qd_exponential(0.3), .value = qd_normal(0, 1)};
    qd_id source = qd_add_generator(model, QD_ROOT, "source", arrivals);
    qd_id router = qd_add_router(model, QD_ROOT, "router", (qd_router){2, QD_AT_RANDOM, NULL});
    qd_id queue = qd_add_queue(model, QD_ROOT, "queue", (qd_queue){.capacity = 40});
    qd_server failing = {qd_gamma(2, 1), 2, .uptime = qd_exponential(3), .repair = qd_fixed(0.7)};
    qd_id server = qd_add_server(model, QD_ROOT, "server", failing);
    qd_id rack =
        qd_add_batcher(model, QD_ROOT, "rack", (qd_batcher){3, .patience = 2, .places = 4});
    qd_id cart = qd_add_resource(model, QD_ROOT, "cart", (qd_resource){0});
    qd_id trip = qd_add_delay(model, QD_ROOT, "trip", qd_uniform(2, 4));
    qd_id counter = qd_add_counter(model, QD_ROOT, "counter", 2);
    qd_id machine = qd_add_machine(model, QD_ROOT, "machine", blinker, COUNT(blinker));
    feed(source, router, "in");
    feed(qd_add_timetable(model, QD_ROOT, "table", &(qd_arrival){.time = 12}, 1), router, "in");
    qd_couple(model, router, "out[0]", queue, "in");
    feed(feed(feed(feed(queue, server, "in"), rack, "in"), cart, "in"), trip, "in");
    feed(trip, cart, "release");
    qd_couple(model, feed(trip, rack, "done"), "jobs", counter, "in");
    qd_couple(model, server, "ready", queue, "next");
    qd_couple(model, counter, "reached", machine, "go");

    qd_id sum = qd_add_sum(model, QD_ROOT, "sum", (double[]){1, 1, -1}, 3);
    qd_couple(model, machine, "state", sum, "in[0]");
    qd_id sine = qd_add_sine(model, QD_ROOT, "sine", (qd_sine){.amplitude = 1, .frequency = 0.3});
    feed(feed(sine, qd_add_pwm(model, QD_ROOT, "pwm", 0.7), "in"), sum, "in[1]");
    qd_id x = feed(sum, qd_add_integrator(model, QD_ROOT, "x", (qd_integration){0}), "in");
    qd_id past = feed(x, qd_add_transport_delay(model, QD_ROOT, "past", 0.5, 0), "in");
    feed(feed(past, qd_add_function(model, QD_ROOT, "tanh", "tanh"), "in"), sum, "in[2]");
    qd_id sampler = feed(x, qd_add_sampler(model, QD_ROOT, "sampler", 0.1), "in");
    return feed(sampler, qd_add_statistics(model, QD_ROOT, "result", (qd_statistics){0}), "in");
}

/* A classic solver would restart. */
Test(lifecycle, a_restored_run_goes_on_bit_for_bit) {
    settings.method = "legqss4";
    qd_id result = build_chain();
    advance(10);
    void *bytes = NULL;
    size_t size = 0;
    cr_assert_eq(qd_simulation_save(simulation, &bytes, &size, NULL), QD_OK);
    advance(30);
    double mean = probe(result, "mean"), median = probe(result, "p50");

    rig_reset();
    settings.method = "legqss4";
    build_chain();
    cr_assert_eq(qd_model_seal(model, NULL), QD_OK);
    simulation = qd_simulation_restore(model, &settings, bytes, size, NULL);
    free(bytes);
    cr_assert_not_null(simulation);
    advance(30);
    cr_assert(mean > 0 && probe(result, "mean") == mean && probe(result, "p50") == median);
}

static qd_status build_and_run(void) {
    qd_error error = {0};
    build_chain();
    if (qd_model_seal(model, &error) == QD_OK)
        simulation = qd_simulation_create(model, NULL, &error);
    return simulation ? qd_run_until(simulation, 5, &error) : error.status;
}

Test(lifecycle, each_failed_allocation_is_reported) {
    for (long successes = 0;; successes++, rig_reset()) {
        plant_fault(ALLOCATION, successes);
        qd_status status = build_and_run();
        if (!fault_struck()) {
            cr_assert(status == QD_OK && successes > 10, "status %d after %ld", status, successes);
            break;
        }
        cr_assert_eq(status, QD_NO_MEMORY, "allocation %ld", successes);
    }
}
