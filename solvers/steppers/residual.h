/* BDF solvers keep a Jacobian for many steps. One that is far stiffer than the problem has become
 * shrinks every correction to nothing, so that any prediction passes for converged. This tests what
 * the solver does not: that its result has the slope which the equations give it. */
#ifndef QD_SOLVERS_RESIDUAL_H
#define QD_SOLVERS_RESIDUAL_H

#include "classic/jacobian.h"
#include "classic/stepper.h"

/* At the step's end, `rates` are the derivatives and `slopes` those of the result, which are
 * overwritten. This may bring the Jacobian up to date. */
bool qd_residual_passes(const qd_stepper *stepper, qd_jacobian *jacobian, const double *rates,
                        double *slopes);

#endif
