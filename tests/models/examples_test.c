/* Each example against theory, or against a solution by the classic Runge-Kutta rule. */
#include "support/rig.h"

#include <string.h>
#include <unistd.h>

RIGGED_SUITE(examples);

typedef void builder(qd_model *);
builder build_gpt, build_mm1, build_furnace, build_network, build_converter, build_fire,
    build_epidemic, build_qss1, build_line, build_colony;

static void load(builder *build) {
    build(model);
    settings = *qd_model_settings(model);
}

/* A point of an equation y' = f(y, input). */
typedef struct point {
    double t, y[3];
} point;

typedef void rates(const double *y, double input, double *dy);

static point step(rates *f, point from, double input, double h) {
    const double reach[] = {0, 0.5, 0.5, 1}, weights[] = {1, 2, 2, 1};
    point to = from;
    double slope[3] = {0}, y[3];
    for (int stage = 0; stage < 4; stage++) {
        for (int i = 0; i < 3; i++)
            y[i] = from.y[i] + reach[stage] * h * slope[i];
        f(y, input, slope);
        for (int i = 0; i < 3; i++)
            to.y[i] += h / 6 * weights[stage] * slope[i];
    }
    to.t += h;
    return to;
}

/* Goes on until `end`, or until `margin`, if there is one, is no longer positive. */
static point solve(rates *f, point p, double input, double h, double end, double margin(point)) {
    for (double least = 1e-9 * h; p.t < end - least && h > least;) {
        point next = step(f, p, input, fmin(h, end - p.t));
        if (margin && margin(next) <= 0)
            h /= 2;
        else
            p = next;
    }
    return p;
}

Test(examples, gpt_serves_every_third_job) {
    load(build_gpt);
    qd_id transducer = find("transducer");
    const tape *solved = record(find("processor"), "out");
    advance(120);
    cr_assert_eq(solved->count, 17);
    for (int k = 0; k < 17; k++)
        cr_assert_eq(solved->times[k], 7 + 6 * k);
    cr_assert_eq(probe(transducer, "turnaround"), 5);
    cr_assert_eq(probe(transducer, "throughput"), 17.0 / 120);
}

Test(examples, mm1_agrees_with_queueing_theory) {
    load(build_mm1);
    advance(500000);
    assert_near(probe(find("waiting"), "mean"), 2.25, 0.12);
    assert_near(probe(find("stay"), "mean"), 4, 0.15);
    assert_near(probe(find("stay"), "p50"), 4 * M_LN2, 0.1);
    assert_near(probe(find("stay"), "p95"), 4 * log(20), 0.6);
}

/* At k quanta below the target, a step takes 1 / k. */
Test(examples, the_textbook_integrator_steps_by_its_quantum_and_stays_within_it) {
    load(build_qss1);
    qd_id integrator = find("integrator");
    const tape *steps = record(integrator, "q");
    for (int k = 1; k <= 60; k++) {
        advance(k / 10.0);
        assert_near(probe(integrator, "x"), 1 - exp(-k / 10.0), 1.0 / 16);
    }
    double time = 0;
    for (int k = 0; k <= 16; time += 1.0 / (16 - k++)) {
        assert_near(steps->times[k], time, 1e-12);
        assert_near(steps->jobs[k].value, k / 16.0, 1e-12);
    }
}

static void furnace(const double *y, double is_loaded, double *dy) {
    dy[0] = is_loaded * 2e-11 * (pow(y[1], 4) - pow(y[0], 4));
    dy[1] = (1500 - y[1]) / 20 - 0.1 * dy[0];
}

static double heat_to_go(point p) {
    return 1200 - p.y[0];
}

Test(examples, the_furnace_has_the_same_departures_under_all_methods) {
    for (size_t m = 0; qd_method_name(m); m++, rig_reset()) {
        load(build_furnace);
        settings.method = qd_method_name(m);
        if (strstr(settings.method, "qss1"))
            settings.rtol = 1e-4; /* a first order takes a step for each quantum */
        const tape *in = record(find("caster"), "out"), *out = record(find("crane"), "out");
        advance(480);
        cr_assert_gt(out->count, 15, "%s", settings.method);
        point p = {0, {300, 1500}};
        for (size_t i = 0; i < out->count; i++) {
            p = solve(furnace, p, 0, 0.02, in->times[i], NULL);
            p.y[0] = 300;
            p = solve(furnace, p, 1, 0.02, INFINITY, heat_to_go);
            cr_assert(fabs(out->times[i] - p.t) < 10 * settings.rtol * p.t, "%s: %.9g, not %.9g",
                      settings.method, out->times[i], p.t);
        }
    }
}

static void pendulum(const double *y, double torque, double *dy) {
    dy[0] = y[1];
    dy[1] = sin(y[0]) + torque;
}

static void oven(const double *y, double parts, double *dy) {
    dy[0] = parts > 0 ? (y[1] - y[0]) / 4 : 0;
    dy[1] = (500 - y[1]) / 3 - 0.2 * parts * dy[0];
}

static double heat_to_cure(point p) {
    return 450 - p.y[0];
}

/* From the times at which parts leave the press, the rule of the rack and the oven's equations. */
Test(examples, the_line_cures_its_parts_in_batches) {
    const char *const methods[] = {"auto", "qss3", "cvode-bdf"};
    cr_assert_eq(chdir(QD_PROGRAM_DIR "/.."), 0); /* where the compiler was run */
    for (size_t m = 0; m < COUNT(methods); m++, rig_reset()) {
        load(build_line);
        settings.method = methods[m];
        qd_id press = find("press");
        const tape *in = record(press, "out"), *out = record(find("rack"), "jobs");
        advance(480);
        cr_assert(out->count > 70 && probe(press, "failures") > 0);
        point p = {0, {300, 500}};
        for (size_t first = 0, end = 0; first < out->count; first = end) {
            double full = first + 6 <= in->count ? in->times[first + 5] : INFINITY;
            double loaded = fmax(p.t, fmin(full, in->times[first] + 20));
            while (end < first + 6 && end < in->count && in->times[end] <= loaded)
                end++;
            p = solve(oven, p, 0, 0.02, loaded, NULL);
            p.y[0] = 300;
            p = solve(oven, p, (double)(end - first), 0.02, INFINITY, heat_to_cure);
            p = solve(oven, p, (double)(end - first), 0.02, p.t + 5, NULL);
            for (size_t i = first; i < end; i++) {
                cr_assert_eq(out->jobs[i].number, i);
                assert_near(out->times[i], p.t, 1e-3);
            }
        }
    }
}

Test(examples, the_networked_plant_follows_the_packets_that_arrive) {
    load(build_network);
    const tape *packets = record(find("link"), "out");
    advance(8);
    cr_assert(packets->count > 50 && packets->count < 75);

    double errors[81], torque = 0;
    uint64_t newest = 0;
    size_t next = 0;
    point p = {0, {0.5, 0}};
    for (int k = 0; k <= 80; k++) {
        for (; next < packets->count && packets->times[next] < k / 10.0; next++) {
            p = solve(pendulum, p, torque, 0.005, packets->times[next], NULL);
            newest = newest > packets->jobs[next].number ? newest : packets->jobs[next].number;
            torque = -errors[newest - 1];
            assert_near(packets->jobs[next].value, errors[packets->jobs[next].number - 1], 2e-5);
        }
        p = solve(pendulum, p, torque, 0.005, k / 10.0, NULL);
        errors[k] = 3 * p.y[0] + 2 * p.y[1];
    }
    assert_near(probe(find("plant"), "angle"), p.y[0], 1e-5);
    cr_assert_lt(fabs(p.y[0]), 0.01);
}

static void buck(const double *y, double voltage, double *dy) {
    dy[0] = (voltage - y[1]) / 1e-3;
    dy[1] = (y[0] - y[1] / 3) / 1e-4;
    dy[2] = 30 * (12 - y[1]);
}

/* Time is counted from the start of the period. */
static double duty_to_go(point p) {
    return p.y[2] - p.t / 1e-4;
}

Test(examples, the_converter_follows_a_switched_solution) {
    load(build_converter);
    qd_id current = find("i"), voltage = find("v");
    point p = {0};
    for (int period = 0; period < 250; period++) {
        p.t = 0;
        p = solve(buck, p, period < 100 ? 24 : 18, 2e-6, 1e-4, duty_to_go);
        p = solve(buck, p, 0, 2e-6, 1e-4, NULL);
        advance((period + 1) / 1e4);
        assert_near(probe(current, "out"), p.y[0], 5e-5);
        assert_near(probe(voltage, "out"), p.y[1], 1e-4);
    }
    assert_near(p.y[1], 12, 0.05);
}

enum {
    SIDE = 40
};

static bool is_grass(int x, int y) {
    return x >= 0 && x < SIDE && y >= 0 && y < SIDE && hypot(x - 22, y - 20) >= 6;
}

/* One pass of Bellman and Ford's rule. Returns whether it found a quicker way. */
static bool relax(double ignitions[SIDE][SIDE]) {
    bool has_changed = false;
    for (int i = 0; i < SIDE * SIDE * 9; i++) {
        int x = i / 9 % SIDE, y = i / 9 / SIDE, east = i % 3 - 1, north = i / 3 % 3 - 1;
        if ((!east && !north) || !is_grass(x, y) || !is_grass(x + east, y + north))
            continue;
        double length = hypot(east, north), *there = &ignitions[y + north][x + east];
        double arrival = ignitions[y][x] + length * length / (length + 0.6 * east);
        has_changed |= arrival < *there;
        *there = fmin(*there, arrival);
    }
    return has_changed;
}

Test(examples, the_fire_takes_the_quickest_ways) {
    double ignitions[SIDE][SIDE];
    for (int i = 0; i < SIDE * SIDE; i++)
        ignitions[i / SIDE][i % SIDE] = i == 18 * SIDE + 8 ? 0 : INFINITY;
    while (relax(ignitions))
        ;
    load(build_fire);
    qd_id first = find("cell[1,1]");
    advance(INFINITY);
    int burnt = -1;
    for (int i = 0; i < SIDE * SIDE; i++) {
        bool burns = is_grass(i % SIDE, i / SIDE);
        burnt += burns;
        assert_near(probe(qd_element(model, first, (uint32_t)i), "value"),
                    burns ? ignitions[i / SIDE][i % SIDE] : -2, 1e-12);
    }
    cr_assert_eq(probe(find("burnt"), "count"), burnt);
}

Test(examples, the_epidemic_settles_where_the_flows_balance) {
    load(build_epidemic);
    qd_id town = find("town");
    double susceptible = 0, ill = 0, all = 0;
    const int samples = 500;
    for (int k = 0; k < samples; k++) {
        advance(300 + 2 * k);
        double s = probe(town, "susceptible"), i = probe(town, "ill");
        susceptible += s / samples;
        ill += i / samples;
        all += (s + i + probe(town, "immune")) / samples;
    }
    /* 7.84 = 0.001 S I + 0.02 S, and 0.16 + 0.001 S I = 0.12 I, give S = 400 - 6 I. */
    double balance = (280 + sqrt(280 * 280 + 4 * 6 * 160)) / 12;
    assert_near(all, 400, 15);
    assert_near(ill, balance, 3);
    assert_near(susceptible, 400 - 6 * balance, 10);
}

/* The colony as one system, in which a cell that divides makes room for its second daughter. */
enum {
    MOST_CELLS = 64
};

typedef struct dish {
    double t, y[1 + 2 * MOST_CELLS]; /* the food, and then each cell's volume and enzyme */
    size_t cells;
    uint64_t individuals[MOST_CELLS];
} dish;

static dish grow(dish from, double h) {
    const double reach[] = {0, 0.5, 0.5, 1}, weights[] = {1, 2, 2, 1};
    dish to = from;
    double slope[COUNT(from.y)] = {0}, y[COUNT(from.y)] = {0};
    for (int stage = 0; stage < 4; stage++) {
        for (size_t i = 0; i <= 2 * from.cells; i++)
            y[i] = from.y[i] + reach[stage] * h * slope[i];
        slope[0] = -0.01 * (double)from.cells * y[0];
        for (size_t i = 1; i <= 2 * from.cells; i += 2) {
            slope[i] = 1.2 * y[i + 1] * y[0] / (0.5 + y[0]);
            slope[i + 1] = y[i] - 1.5 * y[i + 1];
        }
        for (size_t i = 0; i <= 2 * from.cells; i++)
            to.y[i] += h / 6 * weights[stage] * slope[i];
    }
    to.t += h;
    return to;
}

static size_t largest_cell(const dish *all) {
    size_t largest = 0;
    for (size_t k = 1; k < all->cells; k++)
        largest = all->y[1 + 2 * k] > all->y[1 + 2 * largest] ? k : largest;
    return largest;
}

static dish solve_colony(double end) {
    dish all = {.y = {1, 1, 0.2}, 1, {1}};
    for (double h = 0.005; all.t < end;) {
        dish next = grow(all, fmin(h, end - all.t));
        size_t mother = largest_cell(&next);
        bool is_ripe = next.y[1 + 2 * mother] > 2;
        if (is_ripe && h > 1e-12) {
            h /= 2;
            continue;
        }
        all = next;
        if (!is_ripe)
            continue;
        cr_assert_lt(all.cells, MOST_CELLS);
        for (size_t i = 1; i <= 2; i++) {
            all.y[2 * all.cells + i] = 0.57 * all.y[2 * mother + i];
            all.y[2 * mother + i] *= 0.43;
        }
        all.individuals[mother] = 2 * all.cells;
        all.individuals[all.cells] = 2 * all.cells + 1;
        all.cells++;
        h = 0.005;
    }
    return all;
}

typedef struct cell_check {
    dish expected;
    size_t living, births, removals;
} cell_check;

static qd_status check_cell(void *self, const qd_sample *sample, qd_error *error) {
    (void)error;
    cell_check *check = self;
    check->births += sample->kind == QD_AT_BIRTH;
    check->removals += sample->kind == QD_AT_REMOVAL;
    if (sample->kind == QD_AT_REMOVAL)
        assert_near(sample->values[0], 2, 1e-6);
    for (size_t k = 0; sample->time == settings.stop && k < check->expected.cells; k++) {
        if (check->expected.individuals[k] != sample->individual)
            continue;
        check->living++;
        assert_near(sample->values[0], check->expected.y[1 + 2 * k], 2e-4);
        assert_near(sample->values[1], check->expected.y[2 + 2 * k], 2e-4);
    }
    return QD_OK;
}

Test(examples, each_cell_of_the_colony_follows_its_own_equations) {
    cr_assert_eq(chdir(QD_PROGRAM_DIR "/.."), 0);
    load(build_colony);
    cr_assert_eq(qd_model_seal(model, NULL), QD_OK);
    settings.stop = 10;
    settings.record = "cell.volume,cell.enzyme";
    settings.rtol = 1e-8;
    const char *methods[] = {"qss3", "cvode-bdf"};
    for (size_t m = 0; m < COUNT(methods); m++) {
        cell_check check = {.expected = solve_colony(settings.stop)};
        qd_error error;
        settings.method = methods[m];
        cr_assert_eq(qd_run_model(model, &settings, &(qd_recorder){&check, .sample = check_cell},
                                  NULL, &error),
                     QD_OK, "%s", error.message);
        cr_assert_gt(check.expected.cells, 20);
        cr_assert_eq(check.living, check.expected.cells);
        cr_assert_eq(check.births, 2 * check.living - 1);
        cr_assert_eq(check.removals, check.living - 1);
    }
}
