#ifndef QD_TESTS_CLASSIC_METHODS_H
#define QD_TESTS_CLASSIC_METHODS_H

#include <stddef.h>

/* The stiff ones come last. */
static const char *const classic_methods[] = {"cvode-adams", "arkode-erk", "gsl-rkf45", "gsl-rk8pd",
                                              "tsit5",       "dopri5",     "dop853",    "cvode-bdf",
                                              "gsl-msbdf",   "gsl-bsimp",  NULL};
static const char *const *const stiff_methods = classic_methods + 7;

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `method` */
#define EACH_METHOD(method, list) for (const char *const *method = (list); *method; method++)

#endif
