/* The generated series of a solution, against the C library's values of the same formulas. */
#include "support/simulate.h"
#include "system/system.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TERMS = QD_SOLUTION_DEGREE + 1
};

static const qd_request request = {-1, -1, 5, true, true};

/* Each is both Modelica and C. */
#define FORMULAS(X)                                                                                \
    X(exp(x) * sin(x * time))                                                                      \
    X(cos(x) / (2 + x * x))                                                                        \
    X(log(x) - log10(2 + x))                                                                       \
    X(sqrt(x + time) + tan(x / 2))                                                                 \
    X(asin(x / 3) * acos(x / 4))                                                                   \
    X(atan(x) + atan2(x, time))                                                                    \
    X(sinh(x) - cosh(time) * tanh(-x))                                                             \
    X(pow(x, 1.3) + pow(time, x))                                                                  \
    X(abs(1 / x - 9) + min(x, time * time) * max(x * x, 0.1))

#define AS_TEXT(formula) #formula,
#define AS_VALUE(formula) formula,

static double value_of(size_t formula, double x, double time) {
#define abs fabs
#define min fmin
#define max fmax
    return (const double[]){FORMULAS(AS_VALUE)}[formula];
#undef abs
#undef min
#undef max
}

static const char *const texts[] = {FORMULAS(AS_TEXT)};

static qd_slot slot_of(const qd_system *system, const char *name) {
    uint32_t variable = 0;
    while (strcmp(system->variables[variable].name, name) != 0)
        variable++;
    return system->bindings[variable][0].slot;
}

/* With x = x0 exp(t - t0), term k + 1 of y is that of the formula over k + 1. At this span the term
 * of degree 9 is still above the tolerance. */
static void expect_series(size_t formula, unsigned short *seed) {
    const double span = 0.125;
    char text[512];
    (void)snprintf(text, sizeof text,
                   "model m function pow input Real a, b; output Real c; algorithm c := a ^ b; end "
                   "pow; Real x(start = 1), y; equation der(x) = x; der(y) = %s; end m;",
                   texts[formula]);
    qd_system *system = read_model(text);
    const qd_program *program = NULL;
    cr_assert_eq(system->maker->program(system, request, &program, NULL), QD_OK);
    cr_assert(program->solution.expand, "%s", texts[formula]);
    cr_assert_leq(program->solution.kink_count, 3);
    qd_frame frame = {.values = calloc(system->slot_count, sizeof(double))};
    cr_assert(frame.values);
    for (int trial = 0; trial < 10; trial++) {
        double x = 0.7 + 0.3 * erand48(seed), time = 1.5 + erand48(seed), series[5 * TERMS];
        program->solution.expand(&frame, time, span, (const double[]){x, x}, series);
        double slope = 0;
        for (size_t k = TERMS - 1; k > 0; k--)
            slope += (double)k * series[(size_t)slot_of(system, "y") * TERMS + k] / span;
        double error = slope - value_of(formula, x * exp(span), time + span);
        cr_expect_lt(fabs(error), 1e-9, "%g in %s", error, texts[formula]);
    }
    free(frame.values);
    qd_system_free(system);
}

Test(solution, every_operator_has_its_series) {
    unsigned short seed[3] = {1, 2, 3};
    for (size_t i = 0; i < QD_COUNT(texts); i++)
        expect_series(i, seed);
}
