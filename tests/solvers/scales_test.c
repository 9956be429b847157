/* States that leave the range which the default tolerances suit, without a nominal to say so. */
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>

static void expect_relative(const char *text, double stop, double expected, double share) {
    static const char *const methods[] = {"auto", "qss3", "legqss4", "tsit5", "cvode-bdf"};
    qd_system *system = read_model(text);
    for (size_t i = 0; i < QD_COUNT(methods); i++) {
        outcome run = simulate_fully(system, settings_for(methods[i], 1e-6, stop, "x"));
        cr_expect_float_eq(last_value(&run, 0) / expected, 1, share, "%s: %.8g, not %.8g",
                           methods[i], last_value(&run, 0), expected);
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

Test(scales, a_tiny_state_that_starts_at_rest_is_resolved_by_its_forcing) {
    expect_relative("model m Real x; equation der(x) = 1e-12 * sin(20 * time) - x; end m;", 10,
                    1e-12 * (sin(200) - 20 * cos(200) + 20 * exp(-10)) / 401, 0.02);
}

Test(scales, a_decay_meets_a_threshold_far_below_the_tolerance) {
    expect_relative("model m Real x(start = 1); equation der(x) = -x;"
                    "when x < 1e-12 then reinit(x, 1); end when; end m;",
                    85, exp(-85) * 1e36, 2e-3);
}
