/* States that leave the range which the default tolerances suit, without a nominal to say so. */
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

/* A checked run is right. One with a method and a tolerance is right, or says that it may not be.
 */
static void expect_relative(const char *text, double stop, double expected, double share) {
    static const char *const methods[] = {"auto", "qss3", "legqss4", "tsit5", "cvode-bdf"};
    qd_system *system = read_model(text);
    for (size_t i = 0; i < QD_COUNT(methods); i++) {
        outcome run = simulate_fully(system, settings_for(methods[i], QD_UNNAMED_RTOL, stop, "x"));
        cr_expect_float_eq(last_value(&run, 0) / expected, 1, share, "%s: %.8g, not %.8g",
                           methods[i], last_value(&run, 0), expected);
        cr_expect_str_empty(run.summary.warning, "%s: %s", methods[i], run.summary.warning);
        forget(&run);
        run = simulate(system, settings_for(methods[i], 1e-6, stop, "x"));
        cr_expect(run.status == QD_STOPPED || *run.summary.warning ||
                      fabs(last_value(&run, 0) / expected - 1) < share,
                  "%s, once: %.8g, not %.8g", methods[i], last_value(&run, 0), expected);
        forget(&run);
    }
    qd_system_free(system);
}

Test(scales, a_population_comes_back_from_far_below_the_tolerance) {
    expect_relative(
        "model m Real x(start = 1); equation der(x) = if time < 40 then -x else x; end m;", 80, 1,
        1e-3);
    /* 1 / x - 1 grows by e^50 while r is negative, and falls back as much. */
    expect_relative("model m Real x(start = 0.5), r(start = -10); equation der(r) = 1;"
                    "der(x) = r * x * (1 - x); end m;",
                    20, 0.5, 1e-3);
}

Test(scales, a_tiny_nominal_is_honoured) {
    qd_system *system =
        read_model("model m Real x(start = 1e-200, nominal = 1e-200), v(nominal = 1e-200);"
                   "equation der(x) = v; der(v) = -x; end m;");
    static const char *const methods[] = {"auto", "tsit5", "cvode-bdf"};
    for (size_t i = 0; i < QD_COUNT(methods); i++) {
        outcome run = simulate_fully(system, settings_for(methods[i], 1e-8, 30, "x"));
        cr_expect_float_eq(last_value(&run, 0) * 1e200, cos(30), 1e-4, "%s", methods[i]);
        forget(&run);
    }
    qd_system_free(system);
}

Test(scales, a_population_that_is_seeded_later_comes_back_too) {
    expect_relative("model m Real x; equation der(x) = (time - 11) * x;"
                    "when time > 1 then reinit(x, 1); end when; end m;",
                    21, 1, 2e-3);
}

/* x - y dies out, and x + y falls by e^40 and rises as much. */
Test(scales, populations_that_feed_each_other_come_back_together) {
    expect_relative("model m Real x, y(start = 2), hosts(start = 100);"
                    "Real gain = if time < 80 then -0.5 else 0.5; equation der(hosts) = 0;"
                    "der(x) = hosts / 100 * y - x + gain * x; der(y) = x - y + gain * y; end m;",
                    160, 1, 2e-3);
}

/* The same, where the hosts come first and only the mode at the start shows the growth. */
Test(scales, populations_are_found_whatever_the_order_of_the_states) {
    expect_relative("model m Real hosts(start = 100), x, y(start = 2);"
                    "Boolean falls = time * (80 - time) > 0; equation der(hosts) = 0;"
                    "der(x) = min(hosts, 1) * y - x + (if falls then -0.5 else 0.5) * x;"
                    "der(y) = x - y + (if falls then -0.5 else 0.5) * y; end m;",
                    160, 1, 2e-3);
}

/* Near the top it is a pair that multiplies, but its speed must not get a purely relative
 * tolerance: at the bottom that is all round-off. */
Test(scales, a_pendulum_that_falls_from_the_top_comes_to_rest_in_few_steps) {
    qd_system *system = read_model("model m Real x(start = 0.1), y; equation der(x) = y;"
                                   "der(y) = 9.81 * sin(x) - 2 * y; end m;");
    outcome run = simulate_fully(system, settings_for("tsit5", 1e-6, 200, "x"));
    cr_assert_float_eq(last_value(&run, 0), M_PI, 1e-6);
    cr_assert_lt(run.summary.steps, 1000);
    forget(&run);
    qd_system_free(system);
}

Test(scales, a_tiny_state_that_starts_at_rest_is_resolved_by_its_forcing) {
    expect_relative("model m Real x; equation der(x) = 1e-12 * sin(20 * time) - x; end m;", 10,
                    1e-12 * (sin(200) - 20 * cos(200) + 20 * exp(-10)) / 401, 0.02);
}

Test(scales, a_tiny_state_beside_a_large_one_keeps_its_events) {
    expect_relative(
        "model m Real q(start = 1e-15), big(start = 300); Integer x; equation der(big) = 0;"
        "der(q) = -100 * q; when q < 0.5e-15 then reinit(q, 1e-15); x = pre(x) + 1; end when;"
        "end m;",
        1, floor(100 / M_LN2), 1e-9);
}

Test(scales, a_tiny_start_grows_through_another_state) {
    expect_relative("model m Real x(start = 1e-12), v; equation der(x) = v; der(v) = x; end m;", 30,
                    1e-12 * cosh(30), 1e-3);
}

/* Each stage lags by one second, so the last one's step response is the Erlang distribution. */
Test(scales, each_stage_of_a_cascade_may_be_far_smaller_than_the_last) {
    expect_relative(
        "model m Real a, b, c, x = 1e45 * c; equation der(a) = (if time > 1 then 1e-15 else 0) - a;"
        "der(b) = 1e-15 * a - b; der(c) = 1e-15 * b - c; end m;",
        4, 1 - exp(-3) * (1 + 3 + 4.5), 1e-3);
}

Test(scales, a_tiny_element_is_resolved_among_large_ones) {
    qd_system *system =
        read_model("model m Real y[3](start = {1, 0, 1e3}); equation der(y[1]) = -y[1];"
                   "der(y[2]) = 1e-11 * y[1] - 2 * y[2]; der(y[3]) = 0; end m;");
    outcome run = simulate_fully(system, settings_for("legqss4", QD_UNNAMED_RTOL, 3, "y"));
    cr_expect_float_eq(1e11 * last_value(&run, 1), exp(-3) - exp(-6), 1e-4);
    forget(&run);
    qd_system_free(system);
}

Test(scales, a_decay_meets_a_threshold_far_below_the_tolerance) {
    expect_relative("model m Real x(start = 1); equation der(x) = -x;"
                    "when x < 1e-12 then reinit(x, 1); end when; end m;",
                    85, exp(-85) * 1e36, 2e-3);
}

Test(scales, a_decayed_state_follows_a_source_that_sets_in_late) {
    static const char *const methods[] = {"auto",   "legqss2",   "legqss3",   "tsit5",
                                          "dop853", "cvode-bdf", "gsl-rkf45", "arkode-erk"};
    const struct {
        const char *source;
        double last;
    } cases[] = {
        {"max(0, level - 801)", (199 - 0.1) / 10},
        {"noEvent(if level > 801 then 1 else 0)", 0.1},
        {"sqrt(max(0, level - 801))", sqrt(199 - 0.1) / 10},
    };
    for (size_t k = 0; k < QD_COUNT(cases); k++) {
        char text[200];
        (void)snprintf(text, sizeof text,
                       "model m Real x(start = 1), level; equation der(level) = 1;"
                       "der(x) = %s - 10 * x; end m;",
                       cases[k].source);
        qd_system *system = read_model(text);
        for (size_t i = 0; i < QD_COUNT(methods); i++) {
            outcome run = simulate_fully(system, settings_for(methods[i], 1e-6, 1000, "x"));
            cr_expect_float_eq(last_value(&run, 0) / cases[k].last, 1, 1e-4, "%s under %s",
                               cases[k].source, methods[i]);
            forget(&run);
        }
        qd_system_free(system);
    }
}

Test(scales, an_error_that_decays_into_round_off_is_not_followed_there) {
    qd_system *system = read_model("model m Real e(start = 0.5), x(start = 1); equation "
                                   "der(x) = cos(time); der(e) = sin(x + e) - sin(x) - 2 * e;"
                                   "end m;");
    outcome run = simulate_fully(system, settings_for("dop853", 1e-6, 100, "e"));
    /* It decays at least as fast as exp(-t). */
    cr_expect_float_eq(last_value(&run, 0), 0, 1e-8);
    cr_expect_lt(run.summary.steps, 1000);
    forget(&run);
    qd_system_free(system);
}
