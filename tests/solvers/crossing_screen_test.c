/* Many conditions under one step of a classic solver. */
#include "support/every_family.h"

#include <criterion/criterion.h>
#include <math.h>

enum {
    SIZE = 40
};

static const char *const methods[] = {"tsit5", "dop853", "cvode-bdf", "rodas5p", "auto", NULL};

/* x[i] - y[i] = cos(w t) while both drift away. Its peaks pass the limit within a part of a step.
 */
Test(crossing_screen, each_brief_excursion_is_counted) {
    qd_system *system = read_model(
        "model m Real x[40](each start = 1), y[40], v[40]; Integer n[40]; Real total = sum(n);"
        "equation for i in 1:40 loop der(y[i]) = 0.1; der(x[i]) = v[i] + 0.1;"
        "  der(v[i]) = -(1 + i / 40) ^ 2 * (x[i] - y[i]);"
        "  when x[i] - y[i] < -0.9995 then n[i] = pre(n[i]) + 1; end when; end for; end m;");
    double troughs = 0;
    for (int i = 1; i <= SIZE; i++)
        troughs += floor(((1 + i / 40.0) * 20 - acos(-0.9995)) / (2 * M_PI)) + 1;
    EACH_OF (method, methods) {
        outcome run = simulate_fully(system, settings_for(*method, 1e-7, 20, "total"));
        cr_assert_eq(last_value(&run, 0), troughs, "%s", *method);
        forget(&run);
    }
    qd_system_free(system);
}

/* The event that moves the limits disturbs no state, so the step that it falls in stands. */
Test(crossing_screen, a_limit_that_moves_within_a_step_is_heeded) {
    qd_system *system = read_model(
        "model m Real x[40], s; discrete Real limit(start = 100), at[40]; Real total = sum(at);"
        "equation der(s) = 1; when s ^ 3 > 27 then limit = 4; end when; for i in 1:40 loop"
        "  der(x[i]) = 1 + i / 1000; when x[i] > limit then at[i] = time; end when;"
        "end for; end m;");
    double total = 0;
    for (int i = 1; i <= SIZE; i++)
        total += 4 / (1 + i / 1000.0);
    expect_end_by(methods, system, "total", 10, total, 1e-6);
}

/* At rest each spring bears the weight of the balls above it. Its overlap is far below a quantum.
 */
Test(crossing_screen, a_column_of_balls_settles_at_a_loose_tolerance) {
    qd_system *system = read_model(
        "model m Real x[40](start = {0.011 * i for i in 1:40}), v[40], d[40], f[41];"
        "equation f[41] = 0; for i in 1:40 loop"
        "  d[i] = 0.01 - x[i] + (if i > 1 then x[max(i - 1, 1)] else 0);"
        "  f[i] = if d[i] > 0 then 1e7 * d[i] * (1 + 50 * ((if i > 1 then v[max(i - 1, 1)] else 0)"
        "    - v[i])) else 0;"
        "  der(x[i]) = v[i]; der(v[i]) = f[i] - f[i + 1] - 10; end for; end m;");
    qd_settings settings = settings_for("auto", 1e-3, 1, "x[40]");
    settings.atol = 1e-6;
    outcome run = simulate_fully(system, settings);
    cr_assert_float_eq(last_value(&run, 0), 0.4 - 1e-6 * SIZE * (SIZE + 1) / 2, 2e-5);
    forget(&run);
    qd_system_free(system);
}
