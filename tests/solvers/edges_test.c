/* Edges of domains, narrow features and motion too fast for the clock, under the methods that
 * `auto` chooses from, at coarse and fine tolerances. */
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* An explicit solver crawls on a stiff model, and a quantizer on an infinite slope. */
static const char *const all_methods[] = {"tsit5",   "dop853",    "legqss3", "legqss4",
                                          "rodas5p", "cvode-bdf", NULL};
static const char *const *const stiff_methods = all_methods + 2;
static const char *const *const bdf = all_methods + 5;

static const struct {
    double rtol, atol;
} tolerances[] = {{1e-4, 1e-6}, {1e-6, 1e-12}, {1e-8, 1e-24}};

static qd_system *model_of(const char *body) {
    char text[512];
    (void)snprintf(text, sizeof text, "model m %s end m;", body);
    return read_model(text);
}

static outcome run_at(const qd_system *system, const char *method, size_t level, double stop) {
    qd_settings settings = settings_for(method, tolerances[level].rtol, stop, "x");
    settings.atol = tolerances[level].atol;
    return simulate(system, settings);
}

/* x is to end within 300 relative tolerances of `scale`, in a number of steps that is no crawl. */
static void expect_x(const char *const *methods, const char *body, double stop, double expected,
                     double scale) {
    qd_system *system = model_of(body);
    for (; *methods; methods++) {
        for (size_t level = 0; level < QD_COUNT(tolerances); level++) {
            outcome run = run_at(system, *methods, level, stop);
            double rtol = tolerances[level].rtol;
            cr_expect(run.status == QD_OK &&
                          fabs(last_value(&run, 0) - expected) <= 300 * rtol * scale &&
                          run.summary.steps < 200000,
                      "%s at %g: %.10g, not %.10g, in %lu steps of %s %s", *methods, rtol,
                      last_value(&run, 0), expected, run.summary.steps, body, run.error.message);
            forget(&run);
        }
    }
    qd_system_free(system);
}

static void expect_stop(const char *body, double stop, double time, const char *cause) {
    qd_system *system = model_of(body);
    for (const char *const *method = all_methods; *method; method++) {
        for (size_t level = 0; level < 2; level++) {
            outcome run = run_at(system, *method, level, stop);
            cr_expect(run.status == QD_STOPPED && strstr(run.error.message, cause) &&
                          fabs(run.summary.end_time - time) < 2e-3,
                      "%s at %g: %s %s", *method, tolerances[level].rtol, body, run.error.message);
            forget(&run);
        }
    }
    qd_system_free(system);
}

Test(edges, an_outflow_that_fades_keeps_a_tank_from_going_negative) {
    expect_x(stiff_methods, "Real x(start = 50); equation der(x) = -5 * x / (x + 1e-9);", 21, 0, 1);
    expect_x(stiff_methods,
             "Real x(start = 1050); equation der(x) = -5 * (x - 1000) / (x - 1000 + 1e-6);", 21,
             1000, 1);
    expect_x(stiff_methods,
             "Real s(start = 10), x(start = 0.1); equation der(x) = x * s / (s + 1e-7);"
             "der(s) = -2 * der(x);",
             21, 5.1, 5);
}

/* Each peak of the heat capacity has the area 10, so x falls by 10 less. */
Test(edges, latent_heat_holds_a_temperature_up_however_narrow_its_peak) {
    expect_x(all_methods,
             "Real x(start = 283); equation (1 + 1e6 * exp(-((x - 273) / 1e-5) ^ 2) /"
             "sqrt(3.141592653589793)) * der(x) = -1;",
             30, 263, 100);
    expect_x(all_methods,
             "Real x(start = 283); equation (1 + 5e4 / cosh((x - 273) / 1e-4) ^ 2) * der(x) = -1;",
             30, 263, 100);
}

/* The barrier's potential is 1, and the particle's energy 1/2. */
Test(edges, a_particle_rebounds_from_a_thin_barrier) {
    expect_x(all_methods,
             "Real x(start = 1), v(start = -1); equation der(x) = v;"
             "der(v) = 2e16 * x * exp(-(x / 1e-8) ^ 2);",
             2, 1, 1);
}

Test(edges, a_root_that_dividend_and_divisor_share_is_no_pole) {
    /* The integral of v / (exp(v) - 1) over [-1, 1] is 2 + 1/18 - 1/1800 + 1/105840 - ... */
    expect_x(all_methods, "Real v(start = -1), x; equation der(v) = 1; der(x) = v / (exp(v) - 1);",
             2, 2 + 1.0 / 18 - 1.0 / 1800 + 1.0 / 105840 - 1.0 / 5443200, 1);
}

Test(edges, tanks_run_dry_and_fill_again) {
    expect_x(all_methods, "Real x(start = 102); equation der(x) = -0.2 * sqrt(x - 100);", 30, 100,
             1);
    expect_x(all_methods, "Real x(start = 1); equation der(x) = -x ^ 0.3;", 5, 0, 1);
    expect_x(all_methods,
             "Real a(start = 1), b(start = 1), x; equation der(a) = -sqrt(a);"
             "der(b) = sqrt(a) - sqrt(b); der(x) = sqrt(b);",
             9, 2, 2);
    expect_x(all_methods,
             "Real x(start = 1); equation der(x) = (if time > 5 then 1 else 0) - sqrt(x);", 65, 1,
             1);
}

Test(edges, a_pulse_into_an_empty_tank_is_found) {
    expect_x(bdf,
             "Real h(start = 1), x; equation der(x) = sqrt(h);"
             "der(h) = 0.2 * max(0, sin(time)) ^ 2 - sqrt(h);",
             12.5, 1 + 0.2 * M_PI, 1);
}

Test(edges, rows_conditions_and_events_see_the_value_on_the_edge) {
    expect_x(all_methods, "Real h(start = 2), x = 0.2 * sqrt(h); equation der(h) = -x;", 30, 0, 1);
    expect_x(all_methods,
             "Real h(start = 2), q = 0.2 * sqrt(h), x; equation der(h) = -q;"
             "der(x) = if q > 0.1 then 1 else 0;",
             30, 10 * sqrt(2) - 5, 10);
    expect_x(all_methods,
             "Real h(start = 2); discrete Real x; equation der(h) = -0.2 * sqrt(h);"
             "when sample(0, 1) then x = 0.2 * sqrt(h); end when;",
             30, 0, 1);
}

Test(edges, a_branch_is_followed_to_its_guard) {
    expect_x(
        all_methods,
        "Real x, y(start = 1); equation der(y) = -1; der(x) = if y > 0 then y * log(y) else 0;", 3,
        -0.25, 1);
    double hump = sqrt(M_PI) * tgamma(0.75) / tgamma(1.25);
    expect_x(all_methods, "Real x; equation der(x) = if sin(time) > 0 then sqrt(sin(time)) else 0;",
             11, 2 * hump, 5);
}

/* The orifice passes sqrt(4 y) while y falls from 1 to 0, and again as it goes on to -1. */
Test(edges, a_root_is_continued_past_the_condition_that_guards_it) {
    expect_x(all_methods,
             "parameter Real k = 4, n = 0.5; Real x, y(start = 1); equation der(y) = -1;"
             "der(x) = if y > 0 then sqrt(k * y) else (k * (-y)) ^ n;",
             2, 8.0 / 3, 1);
    expect_stop("Real x, y(start = 1); equation der(y) = -1;"
                "der(x) = if y > 0 then sqrt(y - 0.5) else 0;",
                2, 0.5, "no finite value");
}

Test(edges, a_pole_with_a_finite_integral_ends_at_the_condition_that_guards_it) {
    expect_x(
        all_methods,
        "Real x, y(start = 0.45); equation der(y) = -1; der(x) = if y > 0 then y ^ (-0.3) else 0;",
        1, pow(0.45, 0.7) / 0.7, 1);
    expect_x(
        all_methods,
        "Real x, y(start = 0.25); equation der(y) = -1; der(x) = if y > 0 then 1 / sqrt(y) else 0;",
        1, 1, 2);
}

/* A ball meets a wall at the speed 1, with a second one close behind it. No energy is lost. The
 * forces are written so that only the search for an edge can continue them. */
Test(edges, a_body_between_two_contacts_leaves_either) {
    for (const char *const *method = all_methods; method < stiff_methods; method++) {
        qd_system *system = model_of(
            "Real p(start = 1.00001), q(start = 2.00002), u(start = -1), v(start = -1), f, g,"
            "x = u ^ 2 + v ^ 2; equation der(p) = u; der(q) = v; der(u) = f - g; der(v) = g;"
            "f = if p < 1 then 1e12 * (2 - 2 * p) ^ 1.5 else 0;"
            "g = if q - p < 1 then 1e12 * (2 + 2 * p - 2 * q) ^ 1.5 else 0;");
        qd_settings settings = settings_for(*method, 1e-4, 1e-3, "x");
        settings.atol = 1e-7;
        outcome run = simulate_fully(system, settings);
        cr_expect_float_eq(last_value(&run, 0), 2, 0.01, "%s", *method);
        forget(&run);
        qd_system_free(system);
    }
}

/* p lags by the square of its rate over 1e6, which is 1e-4 at most. */
Test(edges, a_stiff_state_follows_a_root_of_infinite_slope) {
    expect_x(bdf,
             "Real x(start = 1e5), d = 1e5 + 1e4 * sin(time) - x;"
             "equation der(x) = 1e6 * sign(d) * sqrt(abs(d));",
             60, 1e5 + 1e4 * sin(60), 1e5);
}

Test(edges, motion_too_fast_for_the_clock_takes_its_course) {
    expect_x(all_methods,
             "Real x; equation der(x) = exp(x); when x > 60 then reinit(x, 0); end when;", 3.5,
             log(2), 3);
    expect_x(all_methods,
             "Real x(start = 1e6); equation der(x) = if time > 1 then 1e50 / x else 0;", 2,
             sqrt(2e50), 1e25);
}

Test(edges, a_state_leaves_zero_late_under_a_tiny_tolerance) {
    expect_x(all_methods, "Real x, y; equation der(y) = sqrt(max(0, time - 1000)); der(x) = y;",
             1001, 4.0 / 15, 1);
    expect_x(all_methods, "Real x; equation der(x) = noEvent(if time > 1000 then 1 else 0);", 1001,
             1, 1);
}

Test(edges, a_domain_error_stops_the_run_though_its_effect_is_hidden) {
    const char *cause = "has no finite value";
    expect_stop("Real x; equation der(x) = max(5, sqrt((time - 3) ^ 2 - 1e-4));", 6, 2.99, cause);
    expect_stop("Real x; equation der(x) = max(5, asin(1.0001 * sin(time)));", 6, asin(1 / 1.0001),
                cause);
    expect_stop("Real x, y; equation der(y) = 1;"
                "der(x) = noEvent(if log((y - 3) ^ 2 - 0.01) > 20 then 1 else 2);",
                6, 2.9, cause);
}

Test(edges, a_pole_stops_the_run_however_small_and_however_late) {
    expect_stop("Real x; equation der(x) = 1 + 1e-9 / (1 - time) ^ 2;", 6, 1, "x");
    expect_stop("Real x(start = 30); equation der(x) = if time > 0.7 - 1.6e-13 then 1 / (0.7 - "
                "time) else 0;",
                1, 0.7, "x");
    expect_stop("Real x; equation der(x) = tan(time);", 3, M_PI / 2, "x");
    expect_stop("Real x; equation der(x) = 1 / (1 - time);", 1, 1, "x");
}

/* The light vanishes with all its derivatives at dusk, and the slopes of the stiff pair with it.
 * Its three readers all lack a value at dawn. x is a total that only the source changes. */
Test(edges, a_rate_that_underflows_at_dusk_and_returns_at_dawn_loses_nothing) {
    for (int shift = 0; shift < 4; shift++) {
        char body[480];
        (void)snprintf(body, sizeof body,
                       "Real sun = -cos(time * 7.2722052166430399e-5 + %d),"
                       "split = a * (if sun > 0 then sun ^ 0.244 * exp(-0.267 / sun) / 86 else 0),"
                       "a(start = 2.5), b, c, d(start = 7.5), x = a + b; equation "
                       "der(a) = 0.002 * b * d - split; der(b) = split - 0.002 * b * d + 1e-6;"
                       "der(c) = split - 7e4 * c; der(d) = 7e4 * c - 0.002 * b * d;",
                       shift);
        expect_x(stiff_methods + 1, body, 250000, 2.75, 1);
    }
}
