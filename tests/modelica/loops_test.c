#include "hybrid/evaluator.h"
#include "math/polynomial.h"
#include "support/every_family.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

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

/* The model's one state has a derivative that is an unknown of its one loop. */
static void expect_series_and_slope(const char *text) {
    qd_system *system = read_model(text);
    const qd_program *program = NULL;
    cr_assert_eq(system->maker->program(system, (qd_request){2, 3, 4, false}, &program, NULL),
                 QD_OK);
    qd_arena arena = {0};
    qd_evaluator evaluator;
    qd_evaluator_init(&evaluator, system, program->kernels, &arena);
    qd_path *paths = QD_NEW(&arena, qd_path, system->continuous_end), series = {0};
    qd_frame frame = {.values = QD_NEW(&arena, double, system->slot_count),
                      .paths = paths,
                      .scratch = qd_new_scratch(system, program, &arena)};
    qd_settings settings = qd_default_settings(system);
    cr_assert_eq(system->maker->initialize(system, program, &settings, &frame, &(double){0}, NULL),
                 QD_OK);
    unsigned short seed[3] = {0};
    for (int trial = 0; trial < 200; trial++) {
        double span = pow(10, 2.5 * erand48(seed) - 2.5), t = 0;
        paths[0] = (qd_path){.c = {2 * erand48(seed), 2 * erand48(seed) - 1, erand48(seed)}};
        qd_expand(&evaluator, &frame, paths, QD_QUANTIZED, 0, 0, span, &series);
        cr_assert(span > 0.05 || series.spread < 300 * pow(span, 4), "%g at %g", series.spread,
                  span);
        for (int i = 20; i >= 0; i--) {
            frame.values[0] = qd_path_at(&paths[0], t = span * i / 20);
            double error = qd_evaluate(&evaluator, &frame, 0, t) - qd_path_at(&series, t);
            cr_assert_leq(fabs(error), series.spread + 1e-12, "trial %d", trial);
        }
        double slope = qd_leaf_slopes(&evaluator, &frame, 0, 0)[0];
        cr_assert_float_eq(slope * paths[0].c[1], series.c[1], 1e-10);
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
