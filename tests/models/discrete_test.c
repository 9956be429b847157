#include "support/rig.h"

#include <stdlib.h>

RIGGED_SUITE(discrete);

Test(discrete, clocks_meet_at_every_shared_tick) {
    const tape *fast = record(every("fast", qd_fixed(0.1)), "out");
    const tape *slow = record(every("slow", qd_fixed(0.3)), "out");
    advance(300);
    cr_assert_eq(slow->count, 1001);
    for (size_t k = 0; k < slow->count; k++)
        cr_assert_eq(slow->times[k], fast->times[3 * k]);
}

Test(discrete, generators_keep_to_the_time_of_the_results) {
    qd_generator three = {.interval = qd_fixed(2), .first = 1, .count = 3};
    const tape *ticks = record(qd_add_generator(model, QD_ROOT, "ticks", three), "out");
    const tape *rows =
        record(TIMETABLE("rows", {.time = 1}, {.time = 10.5}, {.time = 10.5}), "out");
    settings.start = 10;
    settings.stop = 20;
    advance(INFINITY);
    ASSERT_TIMES(ticks, 0, 1, 3, 5);
    ASSERT_TIMES(rows, 0, 0.5, 0.5);
}

Test(discrete, a_server_as_fast_as_its_generator_drops_nothing) {
    qd_id server = qd_add_server(model, QD_ROOT, "server", (qd_server){.service = qd_fixed(0.1)});
    const tape *out = record(feed(every("source", qd_fixed(0.1)), server, "in"), "out");
    advance(1000);
    cr_assert_eq(out->count, 10000);
    cr_assert_eq(probe(server, "dropped"), 0);
}

Test(discrete, jobs_leave_before_others_are_turned_away) {
    qd_id source = TIMETABLE("source", {.time = 0}, {.time = 0}, {.time = 0}, {.time = 0},
                             {.time = 1}, {.time = 1}, {.time = 1});
    station l = serve(source, (qd_queue){.capacity = 1}, (qd_server){qd_fixed(1), .count = 2});
    const tape *out = record(l.server, "out"), *dropped = record(l.queue, "dropped");
    advance(INFINITY);
    ASSERT_TIMES(out, 0, 1, 1, 2, 2, 3);
    ASSERT_TIMES(dropped, 0, 0, 1);
    cr_assert(dropped->jobs[0].number == 3 && dropped->jobs[1].number == 6);
}

Test(discrete, a_priority_queue_sorts_stably) {
    enum {
        JOBS = 500
    };
    qd_arrival rows[JOBS];
    unsigned seed = 1;
    for (int i = 0; i < JOBS; i++)
        rows[i] = (qd_arrival){.priority = rand_r(&seed) % 7 - 3};
    station l = serve(qd_add_timetable(model, QD_ROOT, "source", rows, JOBS),
                      (qd_queue){.by_priority = true}, (qd_server){.service = qd_fixed(1)});
    const tape *out = record(l.server, "out");
    advance(INFINITY);
    cr_assert_eq(out->count, JOBS);
    for (const qd_job *job = out->jobs; job + 1 < out->jobs + JOBS; job++)
        cr_assert(job[0].priority > job[1].priority ||
                  (job[0].priority == job[1].priority && job[0].number < job[1].number));
}

Test(discrete, departures_follow_the_recursion_of_lindley) {
    qd_generator jobs = {.interval = qd_exponential(1), .count = 2000, .value = qd_gamma(2, 0.45)};
    qd_id source = qd_add_generator(model, QD_ROOT, "source", jobs);
    station l = serve(source, (qd_queue){0}, (qd_server){.service = qd_fixed(1), .by_value = true});
    const tape *in = record(source, "out"), *out = record(l.server, "out");
    advance(INFINITY);
    cr_assert_eq(out->count, 2000);
    double departure = 0;
    for (size_t i = 0; i < out->count; i++) {
        departure = fmax(departure, in->times[i]) + in->jobs[i].value;
        assert_near(out->times[i], departure, 1e-9);
    }
}

Test(discrete, losses_follow_the_formula_of_erlang) {
    qd_id source = every("source", qd_exponential(0.5));
    qd_server three = {.service = qd_uniform(0.5, 1.5), .count = 3};
    qd_id server = feed(source, qd_add_server(model, QD_ROOT, "server", three), "in");
    advance(50000);
    assert_near(probe(server, "dropped") / probe(source, "count"), 4.0 / 19, 0.006);
}

Test(discrete, a_delay_holds_a_poisson_number_of_jobs) {
    qd_id delay = qd_add_delay(model, QD_ROOT, "delay", qd_triangular(1, 2, 6));
    qd_statistics options = {.over_time = true, .warm_up = 10};
    qd_id busy = qd_add_statistics(model, QD_ROOT, "busy", options);
    qd_couple(model, feed(every("source", qd_exponential(0.25)), delay, "in"), "busy", busy, "in");
    advance(20000);
    assert_near(probe(busy, "mean"), 12, 0.2);
    assert_near(probe(busy, "deviation"), sqrt(12), 0.1);
    cr_assert(probe(busy, "p50") == 12 && probe(busy, "p95") == 18);
}

Test(discrete, distributions_have_their_moments_and_medians) {
    const struct {
        qd_distribution distribution;
        double mean, variance, median;
    } cases[] = {
        {qd_fixed(3), 3, 0, 3},
        {qd_uniform(1, 4), 2.5, 0.75, 2.5},
        {qd_triangular(0, 1, 4), 5.0 / 3, 13.0 / 18, 4 - sqrt(6)},
        {qd_exponential(2), 2, 4, 2 * M_LN2},
        {qd_normal(-1, 3), -1, 9, -1},
        {qd_lognormal(1, 0.5), exp(1.125), exp(2.25) * expm1(0.25), M_E},
        {qd_gamma(2, 3), 6, 18, 3 * 1.678347},
        {qd_weibull(2, 3), 1.5 * sqrt(M_PI), 9 - 2.25 * M_PI, 3 * sqrt(M_LN2)},
        {qd_pareto(9, 2), 2.25, 36.0 / 448, 2 * exp2(1.0 / 9)},
        {qd_poisson(30), 30, 30, 30},
    };
    for (size_t i = 0; i < COUNT(cases); i++, rig_reset()) {
        qd_generator draws = {qd_fixed(1), .count = 20000, .value = cases[i].distribution};
        qd_id value = qd_add_sampler(model, QD_ROOT, "value", 0);
        qd_id source = qd_add_generator(model, QD_ROOT, "source", draws);
        feed(source, feed(source, value, "in"), "trigger");
        qd_id sample =
            feed(value, qd_add_statistics(model, QD_ROOT, "s", (qd_statistics){0}), "in");
        advance(INFINITY);
        double deviation = sqrt(cases[i].variance);
        assert_near(probe(sample, "mean"), cases[i].mean, 0.04 * deviation);
        assert_near(probe(sample, "p50"), cases[i].median, 0.04 * deviation);
        assert_near(probe(sample, "deviation"), deviation, 0.06 * deviation);
    }
}

Test(discrete, statistics_over_time_include_the_present_level) {
    qd_statistics options = {.over_time = true, .warm_up = 1, .quantiles = {0.25, 0.995}};
    qd_id level = qd_add_statistics(model, QD_ROOT, "level", options);
    feed(qd_add_step(model, QD_ROOT, "step", 3, 10, 2), level, "in");
    advance(9);
    assert_near(probe(level, "mean"), 4, 1e-15);
    assert_near(probe(level, "deviation"), sqrt(12), 1e-15);
    cr_assert(probe(level, "min") == 2 && probe(level, "max") == 10);
    cr_assert(probe(level, "p25") == 2 && probe(level, "p99_5") == 10);
}

Test(discrete, quantiles_of_a_long_trend_stay_accurate) {
    qd_id ramp = qd_add_ramp(model, QD_ROOT, "ramp", (qd_ramp){.offset = 1e6, .slope = 1e-3});
    qd_id values = feed(ramp, qd_add_sampler(model, QD_ROOT, "values", 1), "in");
    qd_id sample = feed(values, qd_add_statistics(model, QD_ROOT, "s", (qd_statistics){0}), "in");
    advance(99);
    assert_near(probe(sample, "p95"), 1e6 + 0.094, 1e-9);
    advance(100000);
    assert_near(probe(sample, "p50"), 1e6 + 50, 0.03);
    assert_near(probe(sample, "p95"), 1e6 + 95, 0.03);
}

/* Routes a job each unit of time to three delays, and returns the counters behind them. */
static void route(qd_router how, uint32_t kind, qd_id *counters) {
    qd_generator jobs = {.interval = qd_fixed(1), .count = 9000, .kind = kind};
    qd_id router = qd_add_router(model, QD_ROOT, "router", how);
    feed(qd_add_generator(model, QD_ROOT, "source", jobs), router, "in");
    const char *outs[] = {"out[0]", "out[1]", "out[2]"},
               *dones[] = {"done[0]", "done[1]", "done[2]"};
    for (int i = 0; i < 3; i++) {
        qd_id delay = qd_add_delay(model, QD_ROOT, (char[]){'d', (char)('0' + i), 0}, qd_fixed(2));
        counters[i] = qd_add_counter(model, QD_ROOT, (char[]){'c', (char)('0' + i), 0}, 0);
        qd_couple(model, router, outs[i], delay, "in");
        feed(delay, router, dones[i]);
        feed(delay, counters[i], "in");
    }
}

Test(discrete, routers_share_jobs_out) {
    const struct {
        qd_router router;
        double counts[3], tolerance;
    } cases[] = {
        {{3, QD_IN_TURN, NULL}, {3000, 3000, 3000}, 0},
        {{3, QD_AT_RANDOM, (double[]){1, 0, 2}}, {3000, 0, 6000}, 0.05},
        {{3, QD_BY_KIND, NULL}, {0, 0, 9000}, 0},
        {{3, QD_LEAST_LOADED, NULL}, {4500, 4500, 0}, 0},
    };
    qd_id counters[3];
    for (size_t i = 0; i < COUNT(cases); i++, rig_reset()) {
        route(cases[i].router, 2, counters);
        advance(INFINITY);
        for (int k = 0; k < 3; k++)
            assert_near(probe(counters[k], "count"), cases[i].counts[k],
                        cases[i].tolerance * cases[i].counts[k]);
    }
    route(cases[2].router, 3, counters);
    assert_stops(1, "router", "kind 3");
}

Test(discrete, a_counter_signals_its_limit_and_resets) {
    qd_id counter =
        feed(every("source", qd_fixed(1)), qd_add_counter(model, QD_ROOT, "n", 3), "in");
    feed(TIMETABLE("resets", {.time = 6.5}), counter, "reset");
    const tape *reached = record(counter, "reached");
    advance(10);
    ASSERT_TIMES(reached, 0, 2, 5, 9);
    cr_assert_eq(probe(counter, "count"), 4);
}

Test(discrete, a_machine_follows_inputs_and_timeouts) {
    const qd_machine_row crossing[] = {
        {.from = "green", .on = "button", .to = "amber"},
        {.from = "amber", .after = 0.1, .to = "red", .emit = "walk"},
        {.from = "red", .on = "extend", .to = "red"},
        {.from = "red", .after = 0.2, .to = "green"},
    };
    qd_id lights = qd_add_machine(model, QD_ROOT, "lights", crossing, COUNT(crossing));
    feed(TIMETABLE("button", {.time = 0.7}, {.time = 0.75}, {.time = 1.1}), lights, "button");
    feed(TIMETABLE("extend", {.time = 0.9}), lights, "extend");
    const tape *walk = record(lights, "walk"), *state = record(lights, "state");
    advance(INFINITY);
    ASSERT_TIMES(walk, 0, 0.8, 1.2);
    ASSERT_TIMES(state, 0, 0, 0.7, 0.8, 0.9, 1.1, 1.2, 1.4);
    cr_assert(state->jobs[4].value == 1 && state->jobs[6].value == 0);
}

Test(discrete, misuse_names_the_part) {
    every("source", qd_fixed(0));
    assert_refused("source", "positive");
    every("source", qd_exponential(-1));
    assert_refused("source", "positive mean");
    TIMETABLE("rows", {.time = 2}, {.time = 1});
    assert_refused("rows", "row 1");
    qd_add_server(model, QD_ROOT, "desk", (qd_server){.service = qd_uniform(-1, 1)});
    assert_refused("desk", "negative");
    qd_add_delay(model, QD_ROOT, "wire", qd_fixed(NAN));
    assert_refused("wire", "finite");
    qd_add_router(model, QD_ROOT, "fork", (qd_router){2, QD_AT_RANDOM, (double[]){0, 0}});
    assert_refused("fork", "weights");
    qd_add_machine(model, QD_ROOT, "door",
                   (qd_machine_row[]){{.from = "a", .to = "b"}, {.from = "a", .to = "c"}}, 2);
    assert_refused("door", "row 1");
    qd_add_statistics(model, QD_ROOT, "stay", (qd_statistics){.quantiles = {95}});
    assert_refused("stay", "95");
    feed(every("source", qd_fixed(1)), qd_add_delay(model, QD_ROOT, "wire", qd_normal(1, 5)), "in");
    assert_stops(100, "wire", "negative");
}
