#include "support/every_family.h"

#include <criterion/criterion.h>
#include <math.h>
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
