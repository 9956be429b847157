/* Conditions on sums over many states. */
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>

enum {
    SIZE = 80
};

static const char chorus[] =
    "model m parameter Real limit = 0; Real x[80](each start = 1), v[80]; Integer n(start = 0);"
    "  discrete Real sign(start = 1); equation for i in 1:80 loop"
    "  der(x[i]) = v[i]; der(v[i]) = -(1 + i / 40) ^ 2 * x[i]; end for;"
    "  when time > 10 then sign = -1; end when;"
    "  when sign * sum(x) / 80 + 0.001 * time > limit then n = pre(n) + 1; end when; end m;";

static double level_at(double t) {
    double sum = 0;
    for (int i = 1; i <= SIZE; i++)
        sum += cos((1 + i / 40.0) * t);
    return (t > 10 ? -1 : 1) * sum / SIZE + 0.001 * t;
}

static void expect_rises(const outcome *run, double limit) {
    const double step = 1e-3;
    size_t count = 0;
    for (int k = 1; k <= 20000; k++) {
        if (level_at((k - 1) * step) > limit || level_at(k * step) <= limit)
            continue;
        cr_assert_lt(count, run->jumps.count, "%s at %g", run->summary.method, limit);
        cr_assert_float_eq(run->jumps.items[count].time, k * step, 3 * step);
        count++;
    }
    cr_assert(count > 0 && count == run->jumps.count, "%s at %g", run->summary.method, limit);
}

Test(tally, each_rise_of_a_mean_is_found) {
    const char *const methods[] = {"qss3", "liqss3", "legqss4", "auto", "dop853"};
    qd_system *system = read_model(chorus);
    for (int i = 0; i < 15; i++) {
        qd_assignment limit = {"limit", -0.03 + 0.011 * i};
        qd_settings settings = settings_for(methods[i % QD_COUNT(methods)], 1e-7, 20, "n");
        settings.atol = 1e-7;
        settings.assignments = &limit;
        settings.assignment_count = 1;
        outcome run = simulate_fully(system, settings);
        expect_rises(&run, limit.value);
        forget(&run);
    }
    qd_system_free(system);
}
