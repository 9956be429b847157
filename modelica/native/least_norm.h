/* For equations that leave an unknown open, as they do the pressure in a pipe between two closed
 * valves: Gauss-Newton steps of the least length (Ben-Israel, J. Math. Anal. Appl. 15, 1966). */
#ifndef QD_MODELICA_NATIVE_LEAST_NORM_H
#define QD_MODELICA_NATIVE_LEAST_NORM_H

#include "native/newton_problem.h"

/* Moves the unknowns for as long as that makes the residuals smaller, and leaves those in
 * `residuals`. `entries` is room for the Jacobian. False if memory is out. */
bool qd_minimize_residuals(const qd_newton *newton, double *residuals, double *entries);

#endif
