/* Pulses of many shapes, places and widths, which no sample of a classic solver need hit. */
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct pulse {
    const char *shape; /* of u, the distance from the middle in widths */
    double area;
} pulse;

static void expect_area(pulse it, const char *clock, unsigned short *seed) {
    static const char *const methods[] = {"tsit5", "dop853", "cvode-bdf", "gsl-rkf45"};
    char text[512];
    (void)snprintf(text, sizeof text,
                   "model m parameter Real c = 1, w = 1; Real x, y, u = (%s - c) / w, f = %s;"
                   "equation der(y) = 1; der(x) = f / w; end m;",
                   clock, it.shape);
    qd_system *system = read_model(text);
    for (size_t i = 0; i < 2 * QD_COUNT(methods); i++) {
        qd_assignment place[] = {{"c", 1 + 8 * erand48(seed)},
                                 {"w", pow(10, -2 - 4 * erand48(seed))}};
        qd_settings settings = settings_for(methods[i / 2], 1e-7, 10, "x");
        settings.atol = 1e-7;
        settings.assignments = place;
        settings.assignment_count = QD_COUNT(place);
        outcome run = simulate_fully(system, settings);
        cr_expect_float_eq(last_value(&run, 0), it.area, 1e-3, "%s under %s at %.17g, %.17g: %g",
                           it.shape, methods[i / 2], place[0].value, place[1].value,
                           last_value(&run, 0));
        forget(&run);
    }
    qd_system_free(system);
}

Test(pulses, are_found_whatever_function_makes_them) {
    const pulse pulses[] = {
        {"exp(-u ^ 2)", sqrt(M_PI)},
        {"1 / (1 + u ^ 2) ^ 2", M_PI / 2},
        {"(1 + u ^ 2) ^ (-1.5)", 2},
        {"tanh(u + 1) - tanh(u - 1)", 4},
        {"atan(1 / (1e-300 + u ^ 4))", M_PI / (2 * cos(M_PI / 8)) * 2},
        {"max(0, 1 - abs(u))", 1},
        {"max(0, 1 - u ^ 2)", 4.0 / 3},
        {"noEvent(if u > 0 and u < 1 then 1 else 0)", 1},
    };
    unsigned short seed[3] = {8, 1, 5};
    for (size_t i = 0; i < QD_COUNT(pulses); i++)
        expect_area(pulses[i], i % 2 ? "time" : "y", seed);
}

/* The mean of sin^n is n! / (2^n (n / 2)!^2). */
Test(pulses, a_high_power_of_a_sine_is_a_train_of_them) {
    qd_system *system =
        read_model("model m Real x; equation der(x) = (((sin(time) ^ 8) ^ 8) ^ 8) ^ 8; end m;");
    outcome run = simulate_fully(system, settings_for("dop853", 1e-6, 20 * M_PI, "x"));
    double mean = exp(lgamma(4097) - 2 * lgamma(2049) - 4096 * log(2));
    cr_assert_float_eq(last_value(&run, 0), 20 * M_PI * mean, 1e-4);
    forget(&run);
    qd_system_free(system);
}
