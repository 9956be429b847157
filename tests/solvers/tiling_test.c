#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>

enum {
    CELLS = 4300
};

/* A short standing wave on a string with fixed ends, which crosses every border between tiles. Its
 * forces are algebraic, and time drives all cells in the shape of the wave. */
static const char string[] =
    "model m parameter Integer n = 4300; parameter Real k = 1000 * acos(-1) / (n + 1);"
    "parameter Real shape[n] = {sin(k * i) for i in 1:n};"
    "Real x[n](start = shape), v[n], f[n + 1];"
    "equation f[1] = x[1]; f[n + 1] = -x[n];"
    "for i in 2:n loop f[i] = x[i] - x[i - 1]; end for;"
    "for i in 1:n loop der(x[i]) = v[i]; der(v[i]) = f[i + 1] - f[i] + shape[i] * time; end for;"
    "end m;";

Test(tiling, a_large_system_follows_its_closed_form) {
    const char *const methods[] = {"tsit5", "dop853"};
    const double stop = 10, k = 1000 * M_PI / (CELLS + 1), w = 2 * sin(k / 2);
    double amplitude = cos(w * stop) + (stop - sin(w * stop) / w) / (w * w);
    qd_system *system = read_model(string);
    for (size_t m = 0; m < 2; m++) {
        outcome run = simulate_fully(system, settings_for(methods[m], 1e-8, stop, "x"));
        double error = 0;
        for (size_t i = 0; i < CELLS; i++)
            error = fmax(error, fabs(last_value(&run, i) - amplitude * sin(k * (double)(i + 1))));
        cr_expect_leq(error, 1e-6, "%s: %g", methods[m], error);
        cr_expect_leq(run.summary.steps, 500, "%s", methods[m]);
        forget(&run);
    }
    qd_system_free(system);
}
