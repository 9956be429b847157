/* Servers that fail, resources and batchers, against queueing theory and exact timetables. */
#include "support/rig.h"

#include <stdlib.h>

RIGGED_SUITE(production);

/* The statistics of a port: over time for a level, and of the ages for jobs. */
static qd_id measure(qd_id sender, const char *port, bool is_level) {
    qd_id statistics =
        qd_add_statistics(model, QD_ROOT, port, (qd_statistics){.over_time = is_level});
    qd_couple(model, sender, port, statistics, "in");
    return statistics;
}

/* ---- Servers that fail ---- */

Test(production, availability_is_the_share_of_the_mean_uptime) {
    qd_server failing = {.uptime = qd_gamma(3, 3), .repair = qd_uniform(1, 5)};
    qd_id server = qd_add_server(model, QD_ROOT, "server", failing);
    qd_id down = measure(server, "down", true);
    advance(120000);
    assert_near(1 - probe(down, "mean"), 9.0 / (9 + 3), 0.005);
    assert_near(probe(server, "failures"), 120000.0 / (9 + 3), 150);
}

/* Gaver (1962): a service S with repairs R at the rate f takes a time C, where
 * E C = E S (1 + f E R) and E C^2 = E S^2 (1 + f E R)^2 + f E S E R^2. Pollaczek and Khinchine give
 * the stay from those. */
Test(production, failures_at_work_lengthen_the_stay_as_gaver_says) {
    qd_server failing = {qd_fixed(1), .uptime = qd_exponential(4), .repair = qd_fixed(2),
                         .fails_only_when_busy = true};
    station l = serve(every("source", qd_exponential(3)), (qd_queue){0}, failing);
    qd_id stay = measure(l.server, "out", false);
    advance(150000);
    double mean = 1 + 2.0 / 4, square = mean * mean + 2 * 2.0 / 4;
    assert_near(probe(stay, "mean"), mean + square / 3 / (2 * (1 - mean / 3)), 0.08);
}

enum {
    JOBS = 200
};

typedef struct workshop {
    int uptime, repair, arrivals[JOBS], work[JOBS];
    bool only_when_busy;
} workshop;

/* One tick after another, in whole numbers. */
static void count_departures(workshop w, int *departures) {
    for (int tick = 0, job = 0, up = w.uptime, down = 0; job < JOBS; tick++) {
        if (down > 0) {
            down--;
            continue;
        }
        bool is_busy = w.arrivals[job] <= tick;
        if (is_busy && --w.work[job] == 0)
            departures[job++] = tick + 1;
        if ((is_busy || !w.only_when_busy) && --up == 0) {
            up = w.uptime;
            down = w.repair;
        }
    }
}

/* A tick of 0.1 is no binary fraction, and many jobs end just as the server fails. */
Test(production, jobs_go_on_where_they_were_without_drift) {
    for (unsigned seed = 1, round = 0; round < 40; round++, rig_reset()) {
        workshop w = {1 + rand_r(&seed) % 9, rand_r(&seed) % 4, .only_when_busy = round % 2};
        qd_arrival rows[JOBS];
        for (int i = 0; i < JOBS; i++) {
            w.arrivals[i] = (i > 0 ? w.arrivals[i - 1] : 0) + rand_r(&seed) % 12;
            w.work[i] = 1 + rand_r(&seed) % 5;
            rows[i] = (qd_arrival){w.arrivals[i] / 10.0, .value = w.work[i] / 10.0};
        }
        qd_server failing = {qd_fixed(1), .by_value = true, qd_fixed(w.uptime / 10.0),
                             qd_fixed(w.repair / 10.0), w.only_when_busy};
        qd_id source = qd_add_timetable(model, QD_ROOT, "source", rows, JOBS);
        const tape *out = record(serve(source, (qd_queue){0}, failing).server, "out");
        int departures[JOBS];
        count_departures(w, departures);
        advance(departures[JOBS - 1] / 10.0 + 1);
        cr_assert_eq(out->count, JOBS);
        for (int i = 0; i < JOBS; i++)
            assert_near(out->times[i], departures[i] / 10.0, 1e-9);
    }
}

/* ---- Resources ---- */

/* A job of `from` seizes units as the user `index`, for the time that the delay takes. */
static void hold_for(qd_id from, const char *port, qd_id resource, uint32_t index, qd_id delay) {
    qd_couple(model, from, port, resource, QD_AT("in", index));
    qd_couple(model, resource, QD_AT("out", index), delay, "in");
    feed(delay, resource, QD_AT("release", index));
}

/* Palm's machine interference: the repairer is idle for a share that is Erlang's B(3, 2) = 4 / 19,
 * where 2 is the mean uptime over the mean repair. */
Test(production, machines_wait_for_one_repairer) {
    qd_id crew = qd_add_resource(model, QD_ROOT, "crew", (qd_resource){.users = 3});
    qd_id busy = measure(crew, "busy", true);
    for (uint32_t i = 0; i < 3; i++) {
        qd_server failing = {.uptime = qd_exponential(2), .awaits_repair = true};
        qd_id machine = qd_add_server(model, QD_ROOT, "machine", failing);
        qd_id repair = qd_add_delay(model, QD_ROOT, "repair", qd_exponential(1));
        hold_for(machine, "failed", crew, i, repair);
        feed(repair, machine, "repaired");
    }
    advance(40000);
    assert_near(1 - probe(busy, "mean"), 4.0 / 19, 0.008);
}

/* At a load of 2 on three units, a job waits with Erlang's C(3, 2) = 4 / 9, for a mean of 1. */
Test(production, waits_for_a_resource_follow_the_formula_of_erlang) {
    qd_id desks = qd_add_resource(model, QD_ROOT, "desks", (qd_resource){.count = 3});
    feed(every("source", qd_exponential(0.5)), desks, "in");
    feed(feed(desks, qd_add_delay(model, QD_ROOT, "talk", qd_exponential(1)), "in"), desks,
         "release");
    qd_id wait = measure(desks, "out", false), busy = measure(desks, "busy", true);
    qd_id waiting = measure(desks, "waiting", true);
    advance(50000);
    assert_near(probe(wait, "mean"), 4.0 / 9, 0.04);
    assert_near(probe(wait, "p95"), log(20 * 4.0 / 9), 0.2);
    assert_near(probe(waiting, "mean"), 2 * 4.0 / 9, 0.08);
    assert_near(probe(busy, "mean"), 2, 0.03);
}

Test(production, a_large_need_is_overtaken_only_by_a_higher_priority) {
    qd_resource pool = {3, 2, (uint32_t[]){1, 3}, .by_priority = true};
    qd_id crew = qd_add_resource(model, QD_ROOT, "crew", pool);
    qd_id light = qd_add_delay(model, QD_ROOT, "light", qd_fixed(10));
    qd_id heavy = qd_add_delay(model, QD_ROOT, "heavy", qd_fixed(100));
    hold_for(TIMETABLE("small", {.time = 0}, {.time = 2}, {.time = 3, .priority = 1}), "out", crew,
             0, light);
    hold_for(TIMETABLE("large", {.time = 1}), "out", crew, 1, heavy);
    const tape *small = record(light, "out"), *large = record(heavy, "out");
    advance(INFINITY);
    ASSERT_TIMES(small, 0, 10, 13, 123);
    ASSERT_TIMES(large, 0, 113);
    cr_assert(small->jobs[1].number == 2 && probe(crew, "busy") == 0);
}

/* ---- Batchers ---- */

static qd_id gather(qd_id source, qd_batcher rule) {
    return feed(source, qd_add_batcher(model, QD_ROOT, "rack", rule), "in");
}

Test(production, a_batch_leaves_when_it_is_full_or_has_waited) {
    qd_id source = TIMETABLE("source", {.time = 1, .kind = 7}, {.time = 2, .priority = 5},
                             {.time = 3}, {.time = 3}, {.time = 4}, {.time = 20});
    const tape *out = record(gather(source, (qd_batcher){.size = 3, .patience = 5}), "out");
    advance(INFINITY);
    ASSERT_TIMES(out, 0, 3, 8, 25);
    const qd_job *batch = out->jobs;
    cr_assert(batch->value == 3 && batch->born == 1 && batch->priority == 5 && batch->kind == 7);
    cr_assert(batch[1].value == 2 && batch[1].born == 3 && batch[2].number == 2);
}

/* Neuts's M/M(a,b)/1, from its equations of balance. Let r be the root below 1 of
 * r + ... + r^b = load. Relative to an empty system, the chance that n jobs wait is load r^n while
 * the server works, and 1 + r + ... + r^n, for n < a, while it does not. */
Test(production, bulk_service_agrees_with_neuts) {
    const double r = 0.5, load = r + r * r + r * r * r;
    qd_id rack = gather(every("source", qd_exponential(1)), (qd_batcher){3, 2, .places = 1});
    feed(feed(rack, qd_add_delay(model, QD_ROOT, "bake", qd_exponential(load)), "in"), rack,
         "done");
    qd_id waiting = measure(rack, "waiting", true);
    advance(60000);
    double working = load / (1 - r), total = 1 + (1 + r) + working;
    assert_near(probe(waiting, "mean"), (1 + r + working * r / (1 - r)) / total, 0.02);
}

Test(production, each_job_comes_back_with_its_own_batch) {
    qd_generator jobs = {.interval = qd_exponential(1), .count = 3000};
    qd_batcher rule = {.size = 5, .least = 4, .patience = 3, .places = 6};
    qd_id rack = gather(qd_add_generator(model, QD_ROOT, "source", jobs), rule);
    qd_id trip = feed(rack, qd_add_delay(model, QD_ROOT, "trip", qd_exponential(18)), "in");
    const tape *sent = record(rack, "out"), *back = record(trip, "out");
    const tape *freed = record(feed(trip, rack, "done"), "jobs");
    advance(INFINITY);
    cr_assert(freed->count == 3000 && back->count == sent->count);
    uint64_t firsts[TAPE_LENGTH] = {0};
    for (size_t k = 1; k < sent->count; k++)
        firsts[k] = firsts[k - 1] + (uint64_t)sent->jobs[k - 1].value;
    for (size_t k = 0, i = 0; k < back->count; k++)
        for (uint64_t member = 0; member < (uint64_t)back->jobs[k].value; member++, i++)
            cr_assert(freed->jobs[i].number == firsts[back->jobs[k].number] + member &&
                      freed->times[i] == back->times[k]);
}

Test(production, misuse_names_the_part) {
    qd_add_server(model, QD_ROOT, "press", (qd_server){.repair = qd_fixed(1)});
    assert_refused("press", "needs an uptime");
    qd_add_server(model, QD_ROOT, "press",
                  (qd_server){.uptime = qd_fixed(1), qd_fixed(1), .awaits_repair = true});
    assert_refused("press", "no repair time");
    qd_add_resource(model, QD_ROOT, "crew", (qd_resource){2, 2, .needs = (uint32_t[]){1, 3}});
    assert_refused("crew", "user 1 needs 3");
    qd_add_batcher(model, QD_ROOT, "rack", (qd_batcher){0});
    assert_refused("rack", "size");
    qd_add_batcher(model, QD_ROOT, "rack", (qd_batcher){2, .least = 3});
    assert_refused("rack", "exceeds");
    feed(every("source", qd_fixed(1)), qd_add_resource(model, QD_ROOT, "crew", (qd_resource){0}),
         "release");
    assert_stops(1, "crew", "released more often");
    feed(every("source", qd_fixed(1)),
         qd_add_batcher(model, QD_ROOT, "rack", (qd_batcher){2, .places = 1}), "done");
    assert_stops(1, "rack", "not away");
}
