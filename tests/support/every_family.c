#include "support/every_family.h"

#include <criterion/criterion.h>

const char *const family_methods[] = {"liqss2",    "legqss3",   "cheqss4", "cvode-bdf",
                                      "gsl-rk8pd", "gsl-rkf45", NULL};

void expect_end_by(const char *const *methods, qd_system *system, const char *variable, double stop,
                   double value, double tolerance) {
    EACH_OF (method, methods) {
        outcome run = simulate_fully(system, settings_for(*method, 1e-7, stop, variable));
        cr_expect_float_eq(last_value(&run, 0), value, tolerance, "%s: %s is %.10g, not %.10g",
                           *method, variable, last_value(&run, 0), value);
        forget(&run);
    }
    qd_system_free(system);
}

void expect_end(qd_system *system, const char *variable, double stop, double value,
                double tolerance) {
    expect_end_by(family_methods, system, variable, stop, value, tolerance);
}
