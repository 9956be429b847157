#ifndef QD_TESTS_CLASSIC_METHODS_H
#define QD_TESTS_CLASSIC_METHODS_H

#include "support/every_family.h"

/* The stiff ones come last. */
static const char *const classic_methods[] = {
    "cvode-adams", "arkode-erk", "gsl-rkf45", "gsl-rk8pd", "tsit5",     "dopri5", "dop853",
    "taylor",      "cvode-bdf",  "rodas5p",   "gsl-msbdf", "gsl-bsimp", NULL};
static const char *const *const stiff_methods = classic_methods + 8;

#endif
