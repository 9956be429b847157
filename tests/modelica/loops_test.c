#include "math/polynomial.h"
#include "support/every_family.h"
#include "system/evaluator.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Test(loops, a_linear_loop_with_a_varying_matrix) {
    /* a = x / (1 + t) */
    expect_end(read_model("model m Real x(start = 1), a, b; equation der(x) = -a;"
                          "a + time * b = x; a - b = 0 * x + (b - a) * time; end m;"),
               "x", 3, 0.25, 1e-6);
}

Test(loops, a_nonlinear_loop_in_a_derivative) {
    /* y exp(y) = x and x' = 1 + y give y' = exp(-y). */
    expect_end(read_model("model m Real x, y; equation der(x) = 1 + y; y * exp(y) = x; end m;"),
               "y", 5, log(6), 1e-5);
}

Test(loops, a_loop_in_a_condition) {
    expect_end(read_model("model m Real y; discrete Real hit; equation y + y ^ 3 = time;"
                          "when y > 2 then hit = time; end when; end m;"),
               "hit", 20, 10, 1e-9);
}

Test(loops, each_instance_keeps_to_its_own_branch) {
    expect_end(read_model("model m Real y[2](start = {1, -1}), x; equation for i in 1:2 loop "
                          "y[i] ^ 2 = 1 + time; end for; der(x) = y[1] - y[2]; end m;"),
               "x", 3, 28.0 / 3, 1e-5);
}

Test(loops, so_do_those_of_parts_that_run_apart) {
    expect_end(read_model("model m constant Integer n = 400; Real x[n](each start = 1);"
                          "Real y[n](start = {(-1) ^ i for i in 1:n}); equation for i in 1:n loop "
                          "y[i] ^ 2 = x[i]; der(x[i]) = y[i]; end for; end m;"),
               "x[399]", 1, 0.25, 1e-5);
}

Test(loops, a_singular_start_is_left) {
    expect_end(read_model("model m Real x, y; equation y ^ 3 = time; der(x) = y; end m;"), "x", 8,
               12, 1e-4);
}

Test(loops, a_diode_is_switched_hard) {
    /* The source is made so that the junction's voltage is 0.7 sin(t). */
    expect_end(read_model("model m Real v, x, u = 0.7 * sin(time); equation der(x) = v;"
                          "v + 1e-9 * exp(v / 0.025) = u + 1e-9 * exp(u / 0.025); end m;"),
               "x", 3 * M_PI, 1.4, 1e-5);
}

Test(loops, a_pulse_in_a_loop_is_found) {
    expect_end(read_model("model m Real x, y, p = exp(-((time - 6.3) / 1e-4) ^ 2); equation "
                          "y + y ^ 3 = p + p ^ 3; der(x) = 1e4 * y; end m;"),
               "x", 10, sqrt(M_PI), 1e-4);
}

Test(loops, a_large_linear_ladder) {
    /* The nodes' voltages fall evenly from x to 0. */
    expect_end(read_model("model m constant Integer n = 199; Real x(start = 1), v[n]; equation "
                          "der(x) = 200 * (v[1] - x); 2 * v[1] = x + v[2]; 2 * v[n] = v[n - 1];"
                          "for i in 2:n - 1 loop 2 * v[i] = v[i - 1] + v[i + 1]; end for; end m;"),
               "v[100]", 1, exp(-1) / 2, 1e-6);
}

Test(loops, a_large_nonlinear_ladder) {
    /* Equal currents make equal drops, so the current is sinh(x / 2). */
    expect_end(read_model("model m constant Integer n = 19; Real x(start = 2), v[n], i; equation "
                          "der(x) = -i; i = sinh(10 * (x - v[1])); i = sinh(10 * v[n]);"
                          "for k in 2:n loop i = sinh(10 * (v[k - 1] - v[k])); end for; end m;"),
               "x", 1, 4 * atanh(tanh(0.5) * exp(-0.5)), 1e-5);
}

Test(loops, a_solution_that_ends_stops_the_run) {
    qd_system *system = read_model("model m Real x, y(start = 1); equation y ^ 2 = 1 - time; "
                                   "der(x) = y; end m;");
    EACH_METHOD (method) {
        outcome run = simulate(system, settings_for(*method, 1e-6, 2, "x"));
        cr_expect_eq(run.status, QD_STOPPED, "%s", *method);
        cr_expect_float_eq(run.summary.end_time, 1, 0.01, "%s: %s", *method, run.error.message);
        forget(&run);
    }
    qd_system_free(system);
}

/* The angle b with tan(b) = tan(a) / 0.9 that keeps up with a. */
static double driven_angle(double a) {
    return a + atan2(0.1 * sin(a) * cos(a), 0.9 * cos(a) * cos(a) + sin(a) * sin(a));
}

Test(loops, a_root_is_followed_though_nothing_reads_it) {
    expect_end(read_model("model m Real a, b; equation der(a) = 10;"
                          "sin(b) * cos(a) * 0.9 = cos(b) * sin(a); end m;"),
               "b", 10, driven_angle(100), 1e-9);
    expect_end(read_model("model m Real b; equation "
                          "sin(b) * cos(100 * time) * 0.9 = cos(b) * sin(100 * time); end m;"),
               "b", 10, driven_angle(1000), 1e-9);
}

Test(loops, a_root_is_followed_within_long_steps) {
    /* b = 10 t, so one step would do for any method. */
    expect_end(read_model("model m Real x, b, c = cos(10 * time), s = sin(10 * time); equation "
                          "der(x) = b; sin(b) * c = cos(b) * s; end m;"),
               "x", 10, 500, 1e-4);
}

Test(loops, a_root_is_followed_through_a_sudden_motion) {
    expect_end(read_model("model m Real x, y; equation der(x) = 1;"
                          "sin(y - 50 / (1 + exp(-1000 * (x - 0.53)))) = 0; end m;"),
               "y", 1, 50, 1e-9);
}

Test(loops, a_root_is_followed_over_many_kinks) {
    expect_end(read_model("model m Real a, b, c = noEvent(if sin(a) > 0.3 then 0.1 else 0);"
                          "equation der(a) = 200; sin(b - c) * cos(a) * 0.9 = cos(b - c) * sin(a);"
                          "end m;"),
               "b", 5, driven_angle(1000) + 0.1, 1e-9);
}

Test(loops, a_root_is_followed_from_event_to_event) {
    expect_end(read_model("model m Real x, b; discrete Real a; equation der(x) = b;"
                          "when sample(0.05, 0.1) then a = pre(a) + 0.5; end when;"
                          "sin(b) * cos(a) * 0.9 = cos(b) * sin(a); end m;"),
               "b", 10, driven_angle(50), 1e-9);
}

Test(loops, a_root_is_followed_down_a_chain_of_loops) {
    expect_end(read_model("model m Real x, b[100], y; equation der(x) = 1;"
                          "b[1] + b[1] ^ 3 = sin(x) + sin(x) ^ 3; for i in 2:100 loop "
                          "b[i] + b[i] ^ 3 = b[i - 1] + b[i - 1] ^ 3; end for;"
                          "sin(y - 100 * b[100]) = 0; end m;"),
               "y", 5, 100 * sin(5), 1e-8);
}

Test(loops, branches_that_cross_are_told_from_those_that_come_close) {
    expect_end(read_model("model m Real x, y(start = 1); equation der(x) = 1;"
                          "y ^ 2 = 1 - sin(x) ^ 2; end m;"),
               "y", 3, cos(3), 1e-9);
    expect_end(read_model("model m Real x, y(start = 1); equation der(x) = y;"
                          "y ^ 2 = cos(time) ^ 2 + 1e-9; end m;"),
               "x", M_PI, 2, 1e-5);
}

Test(loops, a_flow_may_rest_where_it_is_singular) {
    static const char *const methods[] = {"legqss3", "cvode-bdf", "gsl-rkf45", NULL};
    expect_end_by(methods,
                  read_model("model m Real x(start = 1), z, q; equation der(x) = -q; der(z) = q;"
                             "q * abs(q) = x - z; end m;"),
                  "x", 1.1, 0.5, 1e-6);
}

Test(loops, the_rows_change_no_bit) {
    qd_system *system = read_model("model m Real a, w, x(start = 2.56), y(start = -2.97); equation "
                                   "der(a) = 10; (x - 3 * cos(a)) ^ 2 + (y - 3 * sin(a)) ^ 2 = 9;"
                                   "(x - 1) ^ 2 + y ^ 2 = 3.5 ^ 2; der(w) = y * cos(a); end m;");
    EACH_METHOD (method) {
        qd_settings settings = settings_for(*method, 1e-5, 2, "w,y");
        outcome few = simulate_fully(system, settings);
        settings.interval /= 37;
        outcome many = simulate_fully(system, settings);
        for (size_t column = 0; column < 2; column++)
            cr_expect_eq(last_value(&few, column), last_value(&many, column), "%s", *method);
        forget(&few);
        forget(&many);
    }
    qd_system_free(system);
}

Test(loops, a_fold_leads_to_another_root_and_a_warning) {
    /* A pulse throws the comparator, and its feedback holds it. */
    qd_system *system =
        read_model("model m Real x, y(start = -1); equation der(x) = y;"
                   "y = tanh(40 * (y / 2 + 0.8 * exp(-(100 * (time - 0.53)) ^ 2))); end m;");
    EACH_METHOD (method) {
        outcome run = simulate_fully(system, settings_for(*method, 1e-6, 1, "y"));
        cr_expect_float_eq(last_value(&run, 0), 1, 1e-9, "%s", *method);
        cr_expect(strstr(run.summary.warning, "y ends at a fold"), "%s", *method);
        forget(&run);
    }
    qd_system_free(system);
}

Test(loops, a_gap_in_the_solution_between_two_rows_stops_the_run) {
    qd_system *system = read_model("model m Real x, y(start = 1); equation der(x) = 1;"
                                   "y ^ 2 = (x - 0.55) ^ 2 - 1e-4; end m;");
    EACH_METHOD (method) {
        outcome run = simulate(system, settings_for(*method, 1e-7, 1, "y"));
        cr_expect_eq(run.status, QD_STOPPED, "%s", *method);
        cr_expect_float_eq(run.summary.end_time, 0.54, 1e-4, "%s: %s", *method, run.error.message);
        forget(&run);
    }
    qd_system_free(system);
}

Test(loops, scales_do_not_matter) {
    static const char *const method[] = {"legqss3", "cvode-bdf", NULL};
    static const struct {
        const char *equations;
        double y;
    } cases[] = {
        {"w = v; v ^ 3 = s ^ 3 * (6 + time);", 2},
        {"w = v; v * exp(v / s) = s * time * exp(time);", 2},
        {"(v / s) ^ 3 + s * w = time ^ 3 + exp(time); s * w = exp(v / s);", 2},
        /* This one is linear, and the sizes of its entries point to a pivot of 1e-20. */
        {"1e-20 * v / s + s * w = 1; v / s + s * w = 1 + time;", 2},
    };
    for (size_t i = 0; i < QD_COUNT(cases); i++) {
        for (int power = -12; power <= 12; power += 24) {
            char text[256];
            (void)snprintf(text, sizeof text,
                           "model m parameter Real s = 1e%d; Real x, v, w, y = v / s; equation "
                           "der(x) = y; %s end m;",
                           power, cases[i].equations);
            expect_end_by(method, read_model(text), "y", 2, cases[i].y, 1e-13);
        }
    }
}

Test(loops, nor_do_they_in_external_code) {
    expect_end(read_model("model m function f input Real u; output Real y; external \"C\" y = g(u) "
                          "annotation(Include = \"double g(double u) { u *= 1e12; "
                          "return u + u * u * u; }\"); end f; Real x, v, y = 1e12 * v; equation "
                          "der(x) = y; f(v) = 1 + time + (1 + time) ^ 3; end m;"),
               "y", 2, 3, 1e-12);
}

/* The model's one state has a derivative that is an unknown of its one loop. */
static void expect_series_and_slope(const char *text) {
    qd_system *system = read_model(text);
    const qd_program *program = NULL;
    cr_assert_eq(
        system->maker->program(system, (qd_request){2, 3, 4, false, false}, &program, NULL), QD_OK);
    qd_arena arena = {0};
    qd_evaluator evaluator;
    qd_evaluator_init(&evaluator, system, program->kernels, &arena);
    qd_taylor *segments = QD_NEW(&arena, qd_taylor, system->continuous_end), series = {0};
    qd_frame frame = {.values = QD_NEW(&arena, double, system->slot_count),
                      .segments = segments,
                      .scratch = qd_new_scratch(program, &arena)};
    qd_settings settings = qd_default_settings(system);
    cr_assert_eq(system->maker->initialize(system, program, &settings, &frame, &(double){0}, NULL),
                 QD_OK);
    unsigned short seed[3] = {0};
    for (int trial = 0; trial < 200; trial++) {
        double span = pow(10, 2.5 * erand48(seed) - 2.5), t = 0;
        segments[0] = (qd_taylor){.c = {2 * erand48(seed), 2 * erand48(seed) - 1, erand48(seed)}};
        qd_expand(&evaluator, &frame, segments, QD_QUANTIZED, 0, 0, span, &series);
        cr_assert(span > 0.05 || series.remainder < 300 * pow(span, 4), "%g at %g",
                  series.remainder, span);
        for (int i = 20; i >= 0; i--) {
            frame.values[0] = qd_taylor_at(&segments[0], t = span * i / 20);
            double error = qd_evaluate(&evaluator, &frame, 0, t) - qd_taylor_at(&series, t);
            cr_assert_leq(fabs(error), series.remainder + 1e-12, "trial %d", trial);
        }
        double slope = qd_leaf_partials(&evaluator, &frame, 0, 0)[0];
        cr_assert_float_eq(slope * segments[0].c[1], series.c[1], 1e-10);
    }
    program->release(program, &frame);
    qd_arena_free(&arena);
    qd_system_free(system);
}

Test(loops, series_enclose_the_solution_and_agree_with_the_slope) {
    expect_series_and_slope("model m Real x, a, b; equation der(x) = a;"
                            "a + a ^ 3 + b = sin(x); exp(b) - a = 1 + x; end m;");
    expect_series_and_slope("model m Real x, v[20]; equation der(x) = v[3];"
                            "3 * v[1] = v[2] + exp(x); 3 * v[20] = v[19]; for i in 2:19 loop "
                            "3 * v[i] + 0.1 * v[i] ^ 3 = v[i - 1] - v[i + 1] * x; end for; end m;");
}
