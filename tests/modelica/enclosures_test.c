/* Derivatives whose Taylor series say little about the step ahead. */
#include "support/every_family.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

static void expect_integral(const char *rate, double stop, double value) {
    char text[256];
    cr_assert_lt(snprintf(text, sizeof text, "model m Real x; equation der(x) = %s; end m;", rate),
                 256);
    expect_end(read_model(text), "x", stop, value, 3e-5 * fabs(value));
}

Test(enclosures, a_pulse_a_millionth_wide) {
    expect_integral("1e6 * exp(-((time - 6.3) / 1e-6) ^ 2)", 10, sqrt(M_PI));
}

Test(enclosures, a_sigmoid_whose_exponential_overflows) {
    expect_integral("1 / (1 + exp(-1e6 * (time - 4)))", 10, 6);
}

Test(enclosures, a_hyperbolic_pulse_that_overflows) {
    expect_integral("1e5 / cosh(1e5 * (time - 4)) ^ 2", 10, 2);
}

Test(enclosures, a_window_without_events) {
    expect_integral("noEvent(if time > 3 and time < 3.001 then 1000 else 0)", 10, 1);
}

Test(enclosures, a_branch_that_is_undefined_until_it_is_taken) {
    expect_integral("noEvent(if time > 1 then (time - 1) * log(time - 1) else 0)", 2, -0.25);
    expect_integral("noEvent(if time > 1 then time * sqrt(time - 1) else 0)", 2, 16.0 / 15);
}

Test(enclosures, a_root_that_numerator_and_denominator_share) {
    /* The even part of u / (1 - exp(-u)) cancels, and leaves u / 2. */
    expect_integral("(time - 1.1) / (1 - exp(1.1 - time)) - (1.1 - time) / (1 - exp(time - 1.1))",
                    3, 1.2);
}

Test(enclosures, kinks_and_roots) {
    expect_integral("sqrt(time) + abs(sin(time)) + max(0, time - 3)", 2 * M_PI,
                    2 * pow(2 * M_PI, 1.5) / 3 + 4 + pow(2 * M_PI - 3, 2) / 2);
}
