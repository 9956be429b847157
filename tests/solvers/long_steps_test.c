/* Rows that fall within steps which stability, rather than accuracy, keeps short. */
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>

enum {
    CELLS = 10
};

/* A rod at 300 whose ends are held at 400, as a sum of its sine modes. */
static double rod_temperature(size_t cell, double t) {
    double temperature = 400;
    for (int mode = 1; mode <= CELLS; mode += 2) {
        double angle = M_PI * mode / (CELLS + 1);
        temperature -= 200 / ((CELLS + 1) * tan(angle / 2)) * sin(angle * (double)(cell + 1)) *
                       exp(2 * (cos(angle) - 1) * t);
    }
    return temperature;
}

Test(long_steps, rows_within_them_are_as_accurate_as_their_ends) {
    qd_system *system = read_model(
        "model m Real T[10](each start = 300); equation der(T[1]) = 400 - 2 * T[1] + T[2];"
        "der(T[2:9]) = T[1:8] - 2 * T[2:9] + T[3:10]; der(T[10]) = T[9] - 2 * T[10] + 400; end m;");
    for (int digits = 4; digits <= 9; digits++) {
        qd_settings settings = settings_for("dop853", pow(10, -digits), 100, "T");
        settings.interval = 0.1;
        outcome run = simulate_fully(system, settings);
        double worst = 0;
        for (size_t row = 0; row < run.times.count; row++)
            for (size_t cell = 0; cell < CELLS; cell++)
                worst = fmax(worst, fabs(value_at(&run, row, cell) -
                                         rod_temperature(cell, run.times.items[row])));
        cr_expect_lt(worst, 5 * 400 * settings.rtol, "off by %g at %g", worst, settings.rtol);
        forget(&run);
    }
    qd_system_free(system);
}
