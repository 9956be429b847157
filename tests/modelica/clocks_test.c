/* Clocked equations, against closed forms. */
#include "support/random_stream.h"
#include "support/simulate.h"
#include "support/trial.h"

#include <math.h>
#include <qdevs/hybrid.h>
#include <stdio.h>

Test(clocks, a_held_controller_closes_the_loop) {
    static const char *const methods[] = {"auto", "qss3", "cvode-bdf"};
    double x = 1;
    for (int i = 0; i < 10; i++)
        x = -2 * x + 3 * x * exp(-0.1);
    for (size_t m = 0; m < QD_COUNT(methods); m++) {
        findings run = RUN("Real x(start = 1, fixed = true), u = -2 * sample(x, Clock(0.1));"
                           "equation der(x) = hold(u) - x;",
                           .method = methods[m]);
        EXPECT_LAST(run, "x", x);
    }
}

Test(clocks, a_variable_that_reads_a_state_or_time_is_computed_once_a_tick) {
    findings run = RUN("Real x(start = 0, fixed = true), s(start = 0), t(start = 0);"
                       "equation der(x) = 1; s = previous(s) + sample(x, Clock(0.1));"
                       "when Clock(0.1) then t = previous(t) + time; end when;");
    EXPECT_LAST(run, "s", 5.5);
    EXPECT_LAST(run, "t", 5.5);
}

Test(clocks, a_sample_is_the_left_limit) {
    findings run = RUN("Real x(start = 0, fixed = true), y = if time >= 0.9 then 1 else 0;"
                       "Real a = sample(x, Clock(0.3)), b = sample(y, Clock(0.3));"
                       "equation der(x) = 1; when time >= 0.9 then reinit(x, 0); end when;");
    EXPECT_LAST(run, "a", 0.9);
    EXPECT_LAST(run, "b", 0);
}

Test(clocks, start_values_hold_until_the_first_tick) {
    findings run = RUN("Real u = sample(time + 1, Clock(0.2)), s(start = 7) = shiftSample(u, 3, 2);"
                       "Real h = hold(s), b = backSample(s, 1);",
                       .stop = 0.25);
    EXPECT_LAST(run, "h", 7);
    EXPECT_LAST(run, "b", 7);
    EXPECT_REFUSED("hold() needs a variable",
                   "Real u = sample(time, Clock(0.2)), h = hold(2 * u + 1);");
}

Test(clocks, no_clock_reads_the_present_value_and_a_sampled_hold_the_last) {
    findings run = RUN("Clock c = Clock(0.1); Real x(start = 0), y, z;"
                       "equation when c then x = previous(x) + 1; end when;"
                       "when subSample(c, 2) then y = noClock(x); z = sample(hold(x)); end when;");
    EXPECT_LAST(run, "y", 11);
    EXPECT_LAST(run, "z", 10);
}

Test(clocks, factors_are_inferred_and_must_be_whole) {
    findings run = RUN("Real u = sample(time, Clock(1, 10));"
                       "Real y = subSample(u) + sample(0, Clock(3, 10));"
                       "Real z = subSample(u, 4) + sample(0, Clock(0, 10));");
    EXPECT_LAST(run, "y", 0.9);
    EXPECT_LAST(run, "z", 0.8);
    EXPECT_REFUSED("no whole factor", "Real u = sample(time, Clock(1, 10));"
                                      "Real y = subSample(u) + sample(0, Clock(1, 3));");
    EXPECT_REFUSED("no whole factor", "Real u = sample(time, Clock(1, 10));"
                                      "Real y = superSample(u) + sample(0, Clock(2, 10));");
}

Test(clocks, an_event_clock_measures_its_intervals) {
    findings run = RUN("Real t = sample(time, Clock(sin(20 * time) > 0.5, 0.05));"
                       "Real d = interval(t), sum(start = 0) = previous(sum) + d;"
                       "Real slow = subSample(t, 2), e = interval(slow);");
    EXPECT_LAST(run, "d", M_PI / 10);
    EXPECT_LAST(run, "sum", 0.05 + 3 * M_PI / 10);
    EXPECT_LAST(run, "slow", M_PI / 120 + M_PI / 5);
    EXPECT_LAST(run, "e", M_PI / 5);
    EXPECT_REFUSED("between two ticks", "Real t = sample(time, superSample(Clock(time > 1), 2));");
}

Test(clocks, an_interval_may_vary_and_be_divided) {
    /* The ticks are at 5, 5.3, 5.7 and 6.2. */
    findings run = RUN("Integer k(start = 2); Clock c = Clock(k, 10); Real d = interval(c);"
                       "Real sum(start = 0) = previous(sum) + d;"
                       "Real half = sample(time, shiftSample(c, 1, 2));"
                       "equation k = previous(k) + 1;",
                       .start = 5, .stop = 6);
    EXPECT_LAST(run, "sum", 0.2 + 0.3 + 0.4);
    EXPECT_LAST(run, "half", 5.95);
    expect_failure((trial){.body = "Real d(start = 0.5);"
                                   "equation when Clock(d) then d = previous(d) - 0.25; end when;"},
                   QD_STOPPED, "must be positive");
}

Test(clocks, a_period_can_be_set) {
    findings run = RUN("parameter Real p = 0.2; Real t = sample(time, subSample(Clock(p), 2));"
                       "Real d = interval(t);",
                       .set = {"p", 0.15});
    EXPECT_LAST(run, "t", 0.9);
    EXPECT_LAST(run, "d", 0.3);
}

Test(clocks, parameters_choose_among_clocks) {
    findings run =
        RUN("parameter Boolean p = false; Clock a = Clock(interval = 0.2);"
            "Clock c = if p then a else Clock(resolution = 10, intervalCounter = 3);"
            "Real y = sample(time, c), z = sample(time, if p then a else subSample(a, 2));");
    EXPECT_LAST(run, "y", 0.9);
    EXPECT_LAST(run, "z", 0.8);
}

Test(clocks, arrays_and_records_are_sampled) {
    findings run = RUN("record R Real a; Integer b; end R; Clock c[2] = {Clock(0.4), Clock(0.3)};"
                       "Real y[2] = sample({time, 2 * time}, c);"
                       "R r = sample(R(time, 3), c[1]), q = previous(r), h = hold(q);");
    EXPECT_LAST(run, "y[1]", 0.8);
    EXPECT_LAST(run, "y[2]", 1.8);
    EXPECT_LAST(run, "h.a", 0.4);
    EXPECT_LAST(run, "h.b", 3);
}

Test(clocks, an_algorithm_has_one_clock) {
    findings run = RUN("Real u = sample(time, Clock(0.3)), y, z; Integer n(start = 0);"
                       "algorithm y := 2 * u; n := previous(n) + 1; z := time;");
    EXPECT_LAST(run, "n", 4);
    EXPECT_LAST(run, "z", 0.9);
}

Test(clocks, a_long_function_of_time_joins_no_partitions) {
    findings run = RUN("function g input Real t; output Real y = t;"
                       "algorithm for i in 1:8 loop y := (y + y) / 2; end for; end g;"
                       "Real a = sample(0, Clock(0.3)) + g(sin(time)), b = g(sin(time));");
    EXPECT_LAST(run, "a", sin(0.9));
    EXPECT_LAST(run, "b", sin(1));
}

Test(clocks, a_loop_is_solved_at_each_tick) {
    findings run = RUN("Real a(start = 1), b, s(start = 0) = previous(s) + 1 + a - b;"
                       "equation a * a + b = sample(time + 2, Clock(0.3)); a - b = 0;");
    EXPECT_LAST(run, "a", (sqrt(1 + 4 * 2.9) - 1) / 2);
    EXPECT_LAST(run, "s", 4);
}

Test(clocks, assertions_hold_at_ticks_only) {
    findings run = RUN("function root input Real x; output Real y;"
                       "algorithm assert(x >= 0, \"negative\"); y := sqrt(x); end root;"
                       "Real x = 4 * time, y; equation when Clock(0.3) then y = sample(root(x));"
                       "assert(time < 0.95, \"late\"); end when;");
    EXPECT_LAST(run, "y", sqrt(3.6));
    expect_failure((trial){.body = "equation when Clock(0.3) then "
                                   "assert(sample(time) < 0.5, \"late\"); end when;"},
                   QD_STOPPED, "t = 0.6");
}

Test(clocks, slips_are_refused) {
    EXPECT_REFUSED("different clocks", "Real y = sample(1, Clock(0.1)) + sample(1, Clock(0.2));");
    EXPECT_REFUSED("no clock", "Real y = previous(y) + 1;");
    EXPECT_REFUSED("before its base", "Real y = sample(1, backSample(Clock(0.1), 1));");
    EXPECT_REFUSED("is a hold()", "Real x, y = sample(x, Clock(0.1)) + x; equation der(x) = 1;");
    EXPECT_REFUSED("is a sample() missing", "input Real w; Real y = w + sample(1, Clock(0.1));");
    EXPECT_REFUSED("initial equation", "Real y = sample(1, Clock(0.1)); initial equation y = 2;");
    EXPECT_REFUSED("solverMethod", "Real x; equation der(x) = sample(1, Clock(0.1));");
    EXPECT_REFUSED("is none of", "Real x = sample(1, Clock(Clock(0.1), \"Euler\"));");
    EXPECT_REFUSED("only one solverMethod",
                   "Real x = sample(1, Clock(Clock(1, 10), \"ExplicitEuler\")), z;"
                   "Real y = sample(1, Clock(Clock(2, 10), \"ImplicitEuler\"));"
                   "equation der(z) = subSample(x, 4) + subSample(y, 2);");
    EXPECT_REFUSED("loop whose variables have different clocks",
                   "Real a, z, y = superSample(a + z, 2);"
                   "equation a + 2 * z = sample(time, Clock(0.1)); 0 = subSample(y, 2) + a;");
}

/* ---- Discretized partitions ---- */

static findings discretized(const char *method, const char *body) {
    char text[512];
    (void)snprintf(text, sizeof text, "Clock c = Clock(Clock(0.25), \"%s\"); %s", method, body);
    return RUN(text);
}

Test(clocks, each_solver_method_has_its_growth_factor) {
    const double z = -0.5;
    const struct {
        const char *name;
        double factor;
    } methods[] = {
        {"ExplicitEuler", 1 + z},
        {"ExplicitMidPoint2", 1 + z + z * z / 2},
        {"ExplicitRungeKutta4", 1 + z + z * z / 2 + pow(z, 3) / 6 + pow(z, 4) / 24},
        {"ImplicitEuler", 1 / (1 - z)},
        {"ImplicitTrapezoid", (1 + z / 2) / (1 - z / 2)},
        {"External", exp(z)},
    };
    for (size_t i = 0; i < QD_COUNT(methods); i++) {
        findings run = discretized(methods[i].name, "Real x(start = 3, fixed = true), y = 2 * x;"
                                                    "equation der(x) = sample(2, c) - y;");
        EXPECT_FIRST(run, "x", 3);
        EXPECT_LAST(run, "x", 1 + 2 * pow(methods[i].factor, 4));
    }
}

Test(clocks, stages_see_time_and_inputs_between_the_ticks) {
    findings run =
        discretized("ExplicitRungeKutta4",
                    "Real x(start = 0); equation when c then der(x) = time^3; end when;");
    EXPECT_LAST(run, "x", 0.25);
    run = discretized("ExplicitMidPoint2",
                      "Real x(start = 0), y(start = 0); equation "
                      "der(x) = sample(time, c); der(y) = sample(integer(4 * time + 0.5), c);");
    EXPECT_LAST(run, "x", 0.5);
    EXPECT_LAST(run, "y", (0 + 1 + 2 + 3) * 0.25);
}

Test(clocks, initial_conditions_hold_at_the_first_tick) {
    findings run = discretized("ImplicitEuler", "Real x(start = 1); initial equation der(x) = 0;"
                                                "equation der(x) = sample(2, c) - x;");
    EXPECT_FIRST(run, "x", 2);
    run = discretized("ExplicitEuler", "Real x, y(start = 10, fixed = true) = 2 * x;"
                                       "equation der(x) = sample(1, c);");
    EXPECT_LAST(run, "x", 6);
    run = discretized("External", "Real x; initial equation x = 3;"
                                  "equation der(x) = sample(1, shiftSample(c, 2));");
    EXPECT_LAST(run, "x", 3.5);
}

Test(clocks, a_state_takes_the_start_value_of_its_alias) {
    findings run = discretized("ExplicitEuler",
                               "Real a(start = 5), b; equation a = b; der(b) = sample(2, c);");
    EXPECT_LAST(run, "a", 7);
}

Test(clocks, the_index_of_a_partition_is_reduced) {
    findings run = discretized(
        "ImplicitTrapezoid", "Real p(start = 0, fixed = true), v(start = 0, fixed = true), q, w, f;"
                             "equation der(p) = v; der(q) = w; q = 2 * p;"
                             "der(v) = sample(5, c) - 2 * f; der(w) = f;");
    EXPECT_LAST(run, "q", 1);
    EXPECT_LAST(run, "f", 2);
    run = discretized("ExplicitEuler", "Real x(start = 1), y = der(x * x);"
                                       "equation der(x) = sample(0, c) - x;");
    EXPECT_LAST(run, "y", -2 * pow(0.75, 8));
    EXPECT_REFUSED("has no derivative",
                   "Real x = sample(time, Clock(Clock(0.1), \"ImplicitEuler\")), y = der(x);");
    EXPECT_REFUSED("one too many", "Real x, y; equation when Clock(Clock(0.1), \"ImplicitEuler\") "
                                   "then der(x) = 1; y = 1; y = 2; end when;");
}

Test(clocks, a_discretized_pendulum_keeps_its_energy) {
    findings run =
        RUN("Real x(start = 0.6, fixed = true), u(start = 0, fixed = true), v, l;"
            "Real y(start = -0.8), energy = (u * u + v * v) / 2 + 10 * y;"
            "equation der(x) = u; der(y) = v; x * x + y * y = 1; der(u) = -l * x;"
            "der(v) = -l * y - sample(10, Clock(Clock(0.01), \"ExplicitRungeKutta4\"));");
    EXPECT_LAST(run, "energy", -8);
}

/* ---- As a component ---- */

Test(clocks, systems_that_are_joined_keep_their_clocks) {
    qd_system *counter =
        read_model("model Counter input Real u; output Real y = hold(s) + time; Real s(start = 0);"
                   "equation s = previous(s) + sample(u, subSample(Clock(0.1), 3)); end Counter;");
    qd_model *model = qd_model_create("chain", NULL, 0);
    qd_id a = qd_add_system(model, QD_ROOT, "a", counter),
          b = qd_add_system(model, QD_ROOT, "b", counter);
    qd_couple(model, a, "y", b, "u");
    qd_couple(model, b, "y", a, "u");
    cr_assert_eq(qd_model_seal(model, NULL), QD_OK);
    qd_settings settings = settings_for("auto", 1e-6, 1, "b.y");
    outcome run = {0};
    qd_recorder recorder = recorder_into(&run);
    cr_assert_eq(qd_run_model(model, &settings, &recorder, &run.summary, &run.error), QD_OK, "%s",
                 run.error.message);
    double sum = 0;
    for (int i = 0; i < 4; i++)
        sum += sum + 0.3 * i;
    cr_expect_float_eq(last_value(&run, 0), sum + 1, 1e-9);
    forget(&run);
    qd_model_free(model);
}

/* ---- Random chains of conversions ---- */

enum {
    LINKS = 4,
    UNITS = 1296, /* to a period: each link divides by 2 or 3 at most, and 6^4 serves any four */
    PERIODS = 400
};

/* Its clock ticks at first + k every, in units. */
typedef struct link {
    long first, every;
} link;

/* The number of the base clock's tick, from 1, that a link holds at a time. */
static long held_by(const link *chain, int index, long time) {
    if (time < chain[index].first)
        return 0;
    long tick = time - (time - chain[index].first) % chain[index].every;
    return index == 0 ? tick / UNITS + 1 : held_by(chain, index - 1, tick);
}

static link write_link(FILE *text, random_stream *stream, link from, int index) {
    int kind = choose(stream, 4), count = 1 + choose(stream, 5), parts = 1 + choose(stream, 3);
    long shift = from.every / parts * count;
    (void)fprintf(text, "Real v%d(start = 0) = ", index);
    if (kind < 2) {
        (void)fprintf(text, "%sSample(v%d, %d);", kind ? "super" : "sub", index - 1,
                      kind ? parts : count);
        return (link){from.first, kind ? from.every / parts : from.every * count};
    }
    bool is_back = kind == 2 && shift <= from.first;
    (void)fprintf(text, "%sSample(v%d, %d, %d);", is_back ? "back" : "shift", index - 1, count,
                  parts);
    return (link){from.first + (is_back ? -shift : shift), from.every};
}

/* A tick that comes a round-off before its source's would add an older number to the sum. */
static void try_chain(unsigned seed) {
    random_stream stream = open_stream(seed, 0);
    double period = decades(&stream, -3, 0) * (choose(&stream, 2) ? 1 : M_PI);
    double start = choose(&stream, 3) ? decades(&stream, 0, 6) * M_E : 0;
    bool varies = choose(&stream, 4) == 0;
    char body[1024] = "";
    FILE *text = fmemopen(body, sizeof body, "w");
    (void)fprintf(text,
                  "%s Real p = %.17g; Real v0(start = 0) = previous(v0) + sample(1, Clock(p));",
                  varies ? "discrete" : "parameter", period);
    link chain[LINKS + 1] = {{0, UNITS}};
    for (int i = 1; i <= LINKS; i++)
        chain[i] = write_link(text, &stream, chain[i - 1], i);
    (void)fprintf(text, "Real sum(start = 0) = previous(sum) + v%d;", LINKS);
    (void)fclose(text);

    double expected = 0;
    for (long time = chain[LINKS].first; time <= (long)PERIODS * UNITS; time += chain[LINKS].every)
        expected += (double)held_by(chain, LINKS, time);
    findings run = RUN(body, .start = start, .stop = start + period * (PERIODS + 0.5 / UNITS));
    cr_expect_eq(last_of(&run, "sum"), expected, "seed %u, from %.17g: %s\ngave %g, not %g", seed,
                 start, body, last_of(&run, "sum"), expected);
}

Test(clocks, ticks_of_random_conversions_coincide_whenever_the_run_starts) {
    unsigned first = chosen_number("QDEVS_FIRST_SEED", 0);
    for (unsigned seed = first; seed < first + chosen_number("QDEVS_SEEDS", 30); seed++)
        try_chain(seed);
}
