#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

static const char *const families[] = {"qss", "liqss", "cheqss", "legqss"};

typedef struct cost {
    double error, steps;
} cost;

/* The logistic curve, which has a closed form, at a fixed quantum. */
static cost logistic_cost(const qd_system *system, const char *method, double quantum) {
    qd_settings settings = settings_for(method, 0, 8, "x");
    settings.atol = quantum;
    settings.interval = 0.01;
    outcome run = simulate_fully(system, settings);
    cost result = {.steps = (double)run.summary.steps};
    for (size_t row = 0; row < run.times.count; row++)
        result.error = fmax(
            result.error, fabs(value_at(&run, row, 0) - 1 / (1 + 9 * exp(-run.times.items[row]))));
    forget(&run);
    return result;
}

Test(convergence, errors_follow_the_quantum_and_steps_its_root) {
    qd_system *system =
        read_model("model m Real x(start = 0.1); equation der(x) = x * (1 - x); end m;");
    for (size_t family = 0; family < QD_COUNT(families); family++) {
        for (int order = 1; order <= 4; order++) {
            char method[16];
            (void)snprintf(method, sizeof method, "%s%d", families[family], order);
            double coarse = order == 1 ? 1e-3 : 1e-9, fine = coarse / 100;
            cost loose = logistic_cost(system, method, coarse);
            cost tight = logistic_cost(system, method, fine);
            cr_expect_lt(loose.error, 10 * coarse, "%s: %g", method, loose.error);
            cr_expect_lt(tight.error, 10 * fine, "%s: %g", method, tight.error);
            double measured = log(coarse / fine) / log(tight.steps / loose.steps);
            cr_expect_float_eq(measured, order, 0.15 * order, "%s: order %g", method, measured);
        }
    }
    qd_system_free(system);
}

/* With x'' = -exp(-t), QSS2 takes the integral of sqrt(|x''| / (2 quantum)) steps: 129.8. The
 * Chebyshev profile's steps are sqrt(8) times as long: 45.9, the least possible. */
Test(convergence, step_counts_are_those_of_the_theory) {
    qd_system *system = read_model("model m Real x; equation der(x) = 1 - x; end m;");
    const struct {
        const char *method;
        double steps;
    } expected[] = {{"qss2", 129.8}, {"liqss2", 129.8}, {"cheqss2", 45.9}, {"qss1", 9932.6}};
    for (size_t i = 0; i < QD_COUNT(expected); i++) {
        qd_settings settings = settings_for(expected[i].method, 0, 5, "x");
        settings.atol = 1e-4;
        outcome run = simulate_fully(system, settings);
        cr_expect_float_eq((double)run.summary.steps, expected[i].steps, 0.03 * expected[i].steps,
                           "%s: %d", expected[i].method, (int)run.summary.steps);
        forget(&run);
    }
    qd_system_free(system);
}
