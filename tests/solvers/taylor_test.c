/* What a series alone would get wrong: kinks, flat starts and points without one. */
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>

/* Of x. Returns the number of steps. */
static uint64_t expect_end(const char *text, double stop, double expected) {
    qd_system *system = read_model(text);
    qd_settings settings = settings_for("taylor", 1e-9, stop, "x");
    settings.atol = 1e-12;
    outcome run = simulate_fully(system, settings);
    cr_expect_float_eq(last_value(&run, 0), expected, 1e-7 * fabs(expected), "%s: %.12g", text,
                       last_value(&run, 0));
    uint64_t steps = run.summary.steps;
    forget(&run);
    qd_system_free(system);
    return steps;
}

/* With v' = -1 - v |v| from 1, it rises by log(2) / 2 until pi / 4, and falls by log(cosh(t)). */
Test(taylor, a_step_ends_at_a_kink) {
    uint64_t steps =
        expect_end("model m Real x, v(start = 1); equation der(x) = v; der(v) = -1 - v * abs(v);"
                   "end m;",
                   2, log(2) / 2 - log(cosh(2 - M_PI / 4)));
    cr_expect_lt(steps, 20);
}

Test(taylor, a_kink_at_the_start_takes_the_branch_that_follows) {
    expect_end("model m Real x; equation der(x) = abs(-time ^ 3) + min(time ^ 2, 0); end m;", 2, 4);
}

Test(taylor, each_arch_of_a_rectified_sine_counts) {
    expect_end("model m Real x; equation der(x) = abs(sin(time)); end m;", 200 * M_PI, 400);
}

Test(taylor, a_solution_that_starts_flat_is_not_taken_for_zero) {
    expect_end(
        "model m Real x(start = 1), y; equation der(y) = 5 * time ^ 4; der(x) = y ^ 4; end m;", 1.5,
        1 + pow(1.5, 21) / 21);
}

/* The integral is Euler's beta function. */
Test(taylor, a_polynomial_pulse_is_not_stepped_over) {
    expect_end("model m Real x; equation der(x) = (((4 * time * (1 - time)) ^ 8) ^ 8) ^ 4; end m;",
               1, exp(256 * log(4) + 2 * lgamma(257) - lgamma(514)));
}

/* The first step would be longer than these. */
Test(taylor, a_pulse_that_starts_flat_is_found) {
    expect_end("model m Real x; equation der(x) = max(0, (time ^ 4) ^ 3 * (1 - time)); end m;", 200,
               1.0 / (13 * 14));
    expect_end(
        "model m Real x, y; equation der(y) = 3 * time ^ 2; der(x) = max(0, y ^ 4 * (1 - y));"
        "end m;",
        200, 1.0 / 13 - 1.0 / 16);
    expect_end("model m Real x; equation der(x) = if time < 1 then ((4 * time * (1 - time)) ^ 4) ^ "
               "4 else 0;"
               "end m;",
               130, exp(16 * log(4) + 2 * lgamma(17) - lgamma(34)));
}

/* With y = t^3 neither the series nor the defect at t = 1 shows anything. */
Test(taylor, a_flat_pulse_that_ends_with_its_step_is_found) {
    expect_end("model m Real x, y; equation der(y) = 3 * time ^ 2; der(x) = y ^ 4 * max(0, 1 - y);"
               "end m;",
               200, 1.0 / 13 - 1.0 / 16);
    expect_end("model m Real x, y; equation der(y) = 3 * time ^ 2;"
               "der(x) = if time < 1 then y ^ 4 * (1 - y) else 0; end m;",
               200, 1.0 / 13 - 1.0 / 16);
}

Test(taylor, a_point_without_a_series_is_passed) {
    expect_end("model m Real x; equation der(x) = sqrt(time) + sqrt(abs(time - 1)); end m;", 4,
               (16 + 2 + 2 * pow(3, 1.5)) / 3);
}

/* The series of sqrt((1 - t)^2) is 1 - t. */
Test(taylor, a_root_does_not_go_on_along_its_other_branch) {
    expect_end("model m Real x; equation der(x) = sqrt((1 - time) ^ 2); end m;", 3, 2.5);
}

/* At the threshold the root has no series; beyond it, that branch is not taken. */
Test(taylor, a_root_may_be_guarded_by_its_condition) {
    uint64_t steps = expect_end("model m Real x, d(start = 4); equation der(d) = -1;"
                                "der(x) = if d > 0 then d ^ 1.5 else 1; end m;",
                                6, 0.4 * 32 + 2);
    cr_expect_lt(steps, 100);
}

static void expect_few_steps_of_auto(const char *text, double stop, double expected, double error) {
    qd_system *system = read_model(text);
    outcome run = simulate_fully(system, settings_for("auto", 1e-6, stop, "x"));
    cr_expect_float_eq(last_value(&run, 0), expected, error, "%s", text);
    cr_expect_lt(run.summary.steps, 5000, "%s", text);
    forget(&run);
    qd_system_free(system);
}

Test(taylor, a_state_below_its_tolerance_does_not_hold_the_steps) {
    expect_few_steps_of_auto("model m Real x(start = 1); equation der(x) = -x ^ 2; end m;", 1e20,
                             1e-20, 1e-8);
}

Test(taylor, stiffness_is_seen_in_any_unit) {
    expect_few_steps_of_auto(
        "model m Real x(start = 1e170); equation der(x) = 1e5 * x * (2 - 1e-170 * x); end m;", 10,
        2e170, 1e165);
}

Test(taylor, the_unit_of_time_does_not_matter) {
    expect_end("model m Real x(start = 1), v; equation der(x) = 1e40 * v; der(v) = -1e40 * x;"
               "end m;",
               1e-39, cos(10));
}

Test(taylor, a_model_without_the_code_runs_as_under_dop853) {
    expect_end("model m Real x, y(start = 1); equation y + exp(y) = time + exp(time); der(x) = y;"
               "end m;",
               2, 2);
}
