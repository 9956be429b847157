#include "support/classic_methods.h"
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

static const char oscillator[] = "model m Real x(start = 1), v; equation der(x) = v; der(v) = -x;"
                                 "end m;";

static void expect_stop(const char *text, double time, const char *cause, const char *place) {
    qd_system *system = read_model(text);
    EACH_OF (method, classic_methods) {
        outcome run = simulate(system, settings_for(*method, 1e-6, 6, NULL));
        cr_expect(run.status == QD_STOPPED && strstr(run.error.message, cause) &&
                      strstr(run.error.message, place),
                  "%s: %s", *method, run.error.message);
        cr_expect_leq(fabs(run.summary.end_time - time), 1e-3, "%s: %s", *method,
                      run.error.message);
        for (size_t i = 0; i < run.values.count; i++)
            cr_expect(isfinite(run.values.items[i]));
        forget(&run);
    }
    qd_system_free(system);
}

Test(classic, dense_output_is_as_accurate_as_the_steps) {
    qd_system *system =
        read_model("model m Real x(start = 0.01); equation der(x) = x * (1 - x); end m;");
    EACH_OF (method, classic_methods) {
        for (int digits = 4; digits <= 10; digits += 3) {
            qd_settings settings = settings_for(*method, pow(10, -digits), 12, "x");
            settings.interval = 0.003;
            outcome run = simulate_fully(system, settings);
            double error = 0;
            for (size_t row = 0; row < run.times.count; row++)
                error = fmax(error, fabs(value_at(&run, row, 0) -
                                         1 / (1 + 99 * exp(-run.times.items[row]))));
            cr_expect_leq(error, 40 * settings.rtol, "%s at %g: %g", *method, settings.rtol, error);
            forget(&run);
        }
    }
    qd_system_free(system);
}

Test(classic, the_grid_never_changes_the_solution) {
    qd_system *system = read_model(oscillator);
    EACH_OF (method, classic_methods) {
        qd_settings settings = settings_for(*method, 1e-5, 20, "x");
        outcome coarse = simulate_fully(system, settings);
        settings.interval = 0.01;
        outcome fine = simulate_fully(system, settings);
        for (size_t row = 0; row <= 10; row++)
            cr_expect_eq(value_at(&coarse, row, 0), value_at(&fine, 200 * row, 0), "%s", *method);
        forget(&coarse);
        forget(&fine);
    }
    qd_system_free(system);
}

Test(classic, events_that_leave_the_states_alone_cost_no_steps) {
    qd_system *plain = read_model(oscillator);
    qd_system *counting =
        read_model("model m Real x(start = 1), v; Integer n; equation der(x) = v;"
                   "der(v) = -x; when x > 0 then n = pre(n) + 1; end when; end m;");
    EACH_OF (method, classic_methods) {
        outcome alone = simulate_fully(plain, settings_for(*method, 1e-10, 100, "x"));
        outcome counted = simulate_fully(counting, settings_for(*method, 1e-10, 100, "n"));
        cr_expect_eq(alone.summary.steps, counted.summary.steps, "%s", *method);
        cr_assert_eq(counted.jumps.count, 16, "%s", *method);
        for (size_t k = 0; k < 16; k++)
            cr_expect_leq(fabs(counted.jumps.items[k].time - (1.5 + 2 * (double)k) * M_PI), 2e-6,
                          "%s", *method);
        forget(&alone);
        forget(&counted);
    }
    qd_system_free(plain);
    qd_system_free(counting);
}

Test(classic, finds_a_pulse_in_a_ramp) {
    expect_end_by(classic_methods,
                  read_model("model m Real ramp, area; equation der(ramp) = 2;"
                             "der(area) = exp(-((ramp - 126.3) / 0.002) ^ 2); end m;"),
                  "area", 100, 0.001 * sqrt(M_PI), 2e-8);
}

Test(classic, finds_a_small_pulse_on_a_wave_behind_an_algebraic_variable) {
    expect_end_by(
        classic_methods,
        read_model(
            "model m Real area, pulse; equation pulse = 0.1 / cosh((time - 7.31) / 0.01) ^ 2;"
            "der(area) = cos(time) + 2 * pulse; end m;"),
        "area", 10, sin(10) + 0.004, 2e-5);
}

Test(classic, finds_a_window_without_events) {
    expect_end_by(
        classic_methods,
        read_model("model m Real area; equation"
                   "  der(area) = noEvent(if abs(time - 6.1) < 1e-4 then 1e4 else 0); end m;"),
        "area", 10, 2, 1e-5);
}

Test(classic, a_trial_step_outside_a_domain_is_no_error) {
    expect_end_by(
        classic_methods,
        read_model(
            "model m Real x(start = 1), y; equation der(x) = -10 * x; der(y) = sqrt(x); end m;"),
        "y", 10, 0.2, 1e-4);
}

Test(classic, follows_a_table_with_kinks_and_jumps) {
    qd_system *system = read_model("model m input Real u; Real x; equation der(x) = u; end m;");
    qd_table table = {7, 1, (const char *const[]){"u"},
                      (const double[]){0, 3, 3.001, 3.002, 5, 5, 10},
                      (const double[]){0, 0, 1000, 0, 0, 2, 4}};
    EACH_OF (method, classic_methods) {
        qd_settings settings = settings_for(*method, 1e-8, 10, "x");
        settings.inputs = &table;
        outcome run = simulate_fully(system, settings);
        cr_expect_leq(fabs(last_value(&run, 0) - 16), 1e-5, "%s: %.10g", *method,
                      last_value(&run, 0));
        forget(&run);
    }
    qd_system_free(system);
}

/* I - h J is singular after rounding once the steps are long. */
Test(classic, long_steps_of_a_conserving_system) {
    expect_end_by(
        stiff_methods,
        read_model(
            "model m Real a(start = 1), b; equation der(a) = 1e9 * (b - a); der(b) = 1e9 * (a - b);"
            "end m;"),
        "b", 1e8, 0.5, 1e-5);
}

Test(classic, stiffness_that_vanishes_without_an_event) {
    expect_end_by(stiff_methods,
                  read_model("model m Real x; equation"
                             "  der(x) = 1e12 * max(1 - time, 0) * (sin(time) - x) + cos(time) + "
                             "max(time - 1, 0) ^ 3;"
                             "end m;"),
                  "x", 3, sin(3) + 4, 1e-4);
}

Test(classic, a_jacobian_through_shared_algebraic_variables) {
    qd_system *system =
        read_model("model m Real x[30](each start = 1), flux[29]; equation for i in 1:29 loop"
                   "  flux[i] = 1e7 * (x[i] ^ 3 - x[i + 1] ^ 3); end for;"
                   "der(x[1]) = 30 - flux[1]; der(x[30]) = flux[29]; for i in 2:29 loop"
                   "  der(x[i]) = flux[i - 1] - flux[i]; end for; end m;");
    EACH_OF (method, stiff_methods) {
        outcome run = simulate_fully(system, settings_for(*method, 1e-6, 4, "x[15]"));
        cr_expect_leq(fabs(last_value(&run, 0) - 5), 1e-4, "%s", *method);
        cr_expect_leq(run.summary.steps, 300, "%s took %lu", *method, run.summary.steps);
        forget(&run);
    }
    qd_system_free(system);
}

Test(classic, names_a_blow_up) {
    expect_stop("model m Real calm, wild(start = 1);\nequation der(calm) = 1 - calm;\n"
                "der(wild) = wild ^ 2; end m;",
                1, "wild grows without bound", "test.mo:3");
}

Test(classic, names_the_equation_that_leaves_its_domain) {
    expect_stop("model m Real level(start = 2), flux, total, half;\nequation der(level) = -1;\n"
                "flux = sqrt(level);\nder(total) = flux * (1 + flux); der(half) = flux / 2; end m;",
                2, "flux has no finite value", "test.mo:3");
    expect_stop("model m Real level(start = 1000.5), total;\nequation der(level) = -1;\n"
                "der(total) = sqrt(level - 1000); end m;",
                0.5, "der(total) has no finite value", "test.mo:3");
}

Test(classic, names_a_singularity) {
    expect_stop("model m Real x(start = 2);\nequation der(x) = -1 / x; end m;", 2, "x",
                "test.mo:2");
}

/* The jump is hidden in a rounding, which has no sliding mode. */
Test(classic, names_chatter_without_events) {
    expect_stop("model m Real x(start = 1);\nequation\n"
                "der(x) = -0.5 - 2 * noEvent(floor(x / 8)); end m;",
                2, "x", "test.mo:3");
}

/* All states stay equal, so y = x. */
Test(classic, a_large_loop_is_refused_only_by_methods_with_a_dense_jacobian) {
    qd_system *system = read_model(
        "model m Real x[6000](each start = 1), y[6000]; equation der(x) = -y;"
        "  for i in 1:6000 loop"
        "  3 * y[i] - y[1 + mod(i, 6000)] - y[1 + mod(i - 2, 6000)] = x[i]; end for; end m;");
    EACH_OF (method, stiff_methods) {
        outcome run = simulate(system, settings_for(*method, 1e-6, 1, "x[1]"));
        if (strncmp(*method, "gsl", 3) != 0)
            cr_expect_float_eq(last_value(&run, 0), exp(-1), 1e-5);
        else
            cr_expect(run.status == QD_REFUSED && strstr(run.error.message, "limit"), "%s",
                      *method);
        forget(&run);
    }
    qd_system_free(system);
}

/* The states close in on their mean at once, and that follows 1 / (1 + t). */
Test(classic, a_stiff_mean_field_needs_no_full_jacobian) {
    qd_system *system = read_model(
        "model m Real x[6000](start = {2 * mod(i, 2) for i in 1:6000}); Real mean = sum(x) / 6000;"
        "equation for i in 1:6000 loop der(x[i]) = 1e6 * (mean - x[i]) - x[i] ^ 2; end for; end "
        "m;");
    const char *const names[] = {"cvode-bdf", "auto"};
    for (size_t i = 0; i < QD_COUNT(names); i++) {
        outcome run = simulate_fully(system, settings_for(names[i], 1e-7, 4, "x[1],x[6000]"));
        cr_expect_float_eq(last_value(&run, 0), 1.0 / (1 + 4), 1e-5);
        cr_expect_float_eq(last_value(&run, 1), 1.0 / (1 + 4), 1e-5);
        cr_expect(i > 0 || run.summary.steps < 1000);
        forget(&run);
    }
    qd_system_free(system);
}
