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
    static const char *const methods[] = {"tsit5", "dop853", "cvode-bdf", "gsl-rkf45", "taylor"};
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

/* Such an array is gauged in vector loops. One element in it has a pulse within the run, at a time
 * that a common variable tells. */
Test(pulses, are_found_anywhere_in_a_long_array) {
    qd_system *system = read_model(
        "model m parameter Integer n = 300; parameter Real k = 1, c = 1, w = 1e-4;"
        "parameter Real at[n] = {if abs(i - k) < 0.5 then c else 1e3 for i in 1:n};"
        "Real x[n], y, total = sum(x); equation der(y) = 1;"
        "for i in 1:n loop der(x[i]) = 1 / w / (1 + ((y - at[i]) / w) ^ 2) ^ 2; end for; end m;");
    unsigned short seed[3] = {3, 1, 4};
    for (int k = 0; k < 12; k++) {
        qd_settings settings = settings_for("tsit5", 1e-7, 10, "total");
        settings.atol = 1e-7;
        settings.assignments = (qd_assignment[]){{"k", k ? ceil(300 * erand48(seed)) : 300},
                                                 {"c", 1 + 8 * erand48(seed)}};
        settings.assignment_count = 2;
        outcome run = simulate_fully(system, settings);
        cr_expect_float_eq(last_value(&run, 0), M_PI / 2, 1e-3, "%d", k);
        forget(&run);
    }
    qd_system_free(system);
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

/* A slow oscillator sets the steps. Each period holds four caps of 1e4 sin^2 - 9999. */
Test(pulses, a_harmonic_that_the_solver_cannot_feel_is_resolved) {
    qd_system *system = read_model(
        "model m parameter Real w = 1; Real z, x, v(start = 1), s = 2 * sin(w * time) * "
        "cos(w * time); equation der(x) = v; der(v) = -x; der(z) = max(0, 1e4 * s ^ 2 - 9999);"
        "end m;");
    double half = asin(0.01), cap = 5e3 * sin(2 * half) - 9998 * half;
    for (int w = 2; w < 12; w++) {
        qd_settings settings = settings_for(w % 3 ? "dop853" : "tsit5", 1e-6, 2 * M_PI, "z");
        settings.assignments = &(qd_assignment){"w", w};
        settings.assignment_count = 1;
        outcome run = simulate_fully(system, settings);
        cr_expect_float_eq(last_value(&run, 0), 2 * cap, 1e-3 * cap, "%d", w);
        forget(&run);
    }
    qd_system_free(system);
}

/* Near either root the pulse is 1 - (u (b - a))^2, to a part in a thousand. */
Test(pulses, two_in_one_step_do_not_hide_each_other) {
    qd_system *system =
        read_model("model m parameter Real a = 0, b = 0; Real z; equation "
                   "der(z) = (b - a) * max(0, 1 - ((time - a) * (time - b)) ^ 2); end m;");
    for (int k = 0; k < 40; k++) {
        qd_settings settings = settings_for("tsit5", 1e-6, 100, "z");
        settings.assignments = (qd_assignment[]){{"a", 14 + 4 * (k % 8)}, {"b", 80 + 4 * (k % 5)}};
        settings.assignment_count = 2;
        outcome run = simulate_fully(system, settings);
        cr_expect_float_eq(last_value(&run, 0), 8.0 / 3, 1e-2, "%d", k);
        forget(&run);
    }
    qd_system_free(system);
}
