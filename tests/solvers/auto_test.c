/* What the default method chooses, and that its changes of mind do no harm. */
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

static void expect_choice(const char *text, double stop, const char *record, const char *method,
                          double expected, double tolerance) {
    qd_system *system = read_model(text);
    outcome run = simulate_fully(system, settings_for("auto", 1e-6, stop, record));
    cr_expect_str_eq(run.summary.method, method);
    cr_expect(strlen(run.summary.reason) > 0);
    cr_expect_float_eq(last_value(&run, 0), expected, tolerance, "%.10g", last_value(&run, 0));
    outcome again = simulate_fully(system, settings_for("auto", 1e-6, stop, record));
    cr_expect_eq(last_value(&again, 0), last_value(&run, 0));
    cr_expect_eq(again.summary.evaluations, run.summary.evaluations);
    forget(&run);
    forget(&again);
    qd_system_free(system);
}

Test(auto, an_oscillator_goes_to_an_explicit_solver) {
    expect_choice("model m Real x(start = 1), v; equation der(x) = v; der(v) = -x; end m;", 1000,
                  "x", "taylor", cos(1000), 1e-3);
}

Test(auto, a_fast_exchange_goes_to_an_implicit_solver) {
    expect_choice(
        "model m Real a(start = 3), b, c; equation der(a) = 1e7 * (b + c - 2 * a) - 3 * a;"
        "der(b) = 1e7 * (a + c - 2 * b); der(c) = 1e7 * (a + b - 2 * c); end m;",
        2, "a", "rodas5p", exp(-2), 1e-5);
}

/* The one oscillator that moves is wired to thousands of states at rest. */
Test(auto, local_activity_goes_to_the_quantizer) {
    expect_choice(
        "model m Real x(start = 1), v, rest[5000]; equation der(x) = v;"
        "der(v) = -x + rest[1]; for i in 1:4999 loop der(rest[i]) = rest[i + 1] - rest[i];"
        "end for; der(rest[5000]) = -rest[5000]; end m;",
        1000, "x", "legqss4", cos(1000), 1e-3);
}

/* The group's mean decays as exp(-t / 100), and the sawteeth follow it to their ends. */
Test(auto, a_stiff_group_among_frequent_events_is_split_off) {
    expect_choice("model m Real a(start = 3), b, c, x[200]; equation"
                  " der(a) = 1e5 * (b + c - 2 * a) - 0.03 * a;"
                  "der(b) = 1e5 * (a + c - 2 * b); der(c) = 1e5 * (a + b - 2 * c);"
                  "for i in 1:200 loop der(x[i]) = a * (1 + i / 201);"
                  "when x[i] > 1 then reinit(x[i], 0); end when; end for; end m;",
                  100, "x[67]", "legqss4+cvode-bdf", fmod(100 * (1 - exp(-1)) * 4 / 3, 1), 2e-3);
}

/* As above, but the group also hears of the sawteeth, too faintly to change its decay. */
Test(auto, a_slow_feedback_does_not_keep_a_stiff_group_from_being_split_off) {
    expect_choice("model m Real a(start = 3), b, c, x[200]; equation"
                  " der(a) = 1e5 * (b + c - 2 * a) - 0.03 * a + 1e-9 * x[200];"
                  "der(b) = 1e5 * (a + c - 2 * b); der(c) = 1e5 * (a + b - 2 * c);"
                  "for i in 1:200 loop der(x[i]) = a * (1 + i / 201) + 1e-9 * x[max(i - 1, 1)];"
                  "when x[i] > 1 then reinit(x[i], 0); end when; end for; end m;",
                  100, "x[67]", "legqss4+cvode-bdf", fmod(100 * (1 - exp(-1)) * 4 / 3, 1), 2e-3);
}

/* A ball between a wall and a slow piston gains 0.02 at each hit, and keeps speed times gap. */
Test(auto, a_change_of_method_at_a_bounce_is_harmless) {
    qd_system *system =
        read_model("model m Real x(start = 0.5), v(start = 1); equation der(x) = v; der(v) = 0;"
                   "when x < 0 then reinit(v, -pre(v));"
                   "elsewhen x > 1 - 0.01 * time then reinit(v, -0.02 - pre(v)); end when; end m;");
    outcome run = simulate_fully(system, settings_for("auto", 1e-6, 99.9, "v"));
    cr_assert_float_eq(fabs(last_value(&run, 0)) * 0.001, 1, 0.01);
    forget(&run);
    qd_system_free(system);
}

/* A buck converter that starts with its switch closed, and whose current runs out in each period.
 * An explicit solver would ring around the open diode's threshold. */
Test(auto, stiffness_that_a_switch_brings_in_causes_no_false_events) {
    qd_system *system = read_model(
        "model m Real i, s = if on then d else d * rd; Real d = (i * rs - 24) / (rs + rd);"
        "discrete Real rs(start = 1e-5), rd(start = 1e5); Boolean on; Integer starts; equation"
        " der(i) = (-d * rd - 16) / 1e-4; algorithm"
        " when sample(1e-4, 1e-4) then rs := 1e-5; end when;"
        "when sample(5e-5, 1e-4) then rs := 1e5; end when;"
        "when s > 0 then rd := 1e-5; on := true; starts := starts + 1;"
        "elsewhen s < 0 then rd := 1e5; on := false; end when; end m;");
    for (int digits = 2; digits <= 6; digits++) {
        double rtol = pow(10, -digits);
        qd_settings settings = settings_for("auto", rtol, 0.01, "starts");
        settings.atol = rtol;
        outcome run = simulate_fully(system, settings);
        cr_expect_eq(last_value(&run, 0), 100, "%g at %g", last_value(&run, 0), rtol);
        forget(&run);
    }
    qd_system_free(system);
}

/* Each dose starts a transient in which every method is slow. The total gains 1 from it,
 * and decays at a rate of 1. */
Test(auto, a_transient_does_not_drive_off_the_best_method) {
    qd_system *system = read_model(
        "model m Real x[30]; Real total = sum(x); equation for i in 1:30 loop"
        " der(x[i]) = 10 ^ (4 + sin(i)) * (x[mod(i, 30) + 1] - x[i])"
        " - 10 ^ (4 + sin(mod(i - 2, 30) + 1)) * (x[i] - x[mod(i - 2, 30) + 1]) - x[i]; end for;"
        "when sample(0.5, 4) then reinit(x[1], pre(x[1]) + 1); end when; end m;");
    outcome best = simulate_fully(system, settings_for("cvode-bdf", 1e-6, 200, "total"));
    outcome run = simulate_fully(system, settings_for("auto", 1e-6, 200, "total"));
    cr_expect_float_eq(last_value(&run, 0), exp(-3.5) / (1 - exp(-4)), 1e-5);
    cr_expect_lt(run.summary.evaluations, 10 * best.summary.evaluations, "%g times as many",
                 (double)run.summary.evaluations / (double)best.summary.evaluations);
    forget(&best);
    forget(&run);
    qd_system_free(system);
}

/* Twenty enzymes pass a dose round a ring, which keeps its total. They bind at rates that differ by
 * four decades, and those that the dose has yet to reach do not look stiff. */
Test(auto, a_fast_flux_is_not_divided_between_two_solvers) {
    qd_system *system = read_model(
        "model m parameter Real on[20] = {10 ^ (3.5 + 2 * sin(1.7 * i)) for i in 1:20},"
        " off[20] = {10 ^ (3 + 2 * sin(2.3 * i + 1)) for i in 1:20};"
        "Real s[20], e[20](each start = 0.3), c[20], bind[20], total = sum(s) + sum(c),"
        " enzyme = sum(e) + sum(c); equation for i in 1:20 loop"
        " bind[i] = on[i] * s[i] * e[i] - off[i] * c[i]; der(c[i]) = bind[i] - 30 * c[i];"
        " der(e[i]) = 30 * c[i] - bind[i]; der(s[i]) = 30 * c[mod(i - 2, 20) + 1] - bind[i];"
        "end for; when sample(0.1, 2) then reinit(s[1], pre(s[1]) + 10); end when; end m;");
    qd_settings settings = settings_for("auto", 1e-3, 60, "total,enzyme");
    settings.atol = 1e-6;
    outcome run = simulate_fully(system, settings);
    cr_expect_float_eq(last_value(&run, 0), 300, 0.1);
    cr_expect_float_eq(last_value(&run, 1), 6, 2e-3);
    forget(&run);
    qd_system_free(system);
}
