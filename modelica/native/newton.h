/* Newton's method for a square system F(y) = 0 with a sparse Jacobian J, which serves both the
 * initialization and the run. No test in it depends on
 * the units of an unknown or of an equation, and a result depends on no earlier one. */
#ifndef QD_MODELICA_NATIVE_NEWTON_H
#define QD_MODELICA_NATIVE_NEWTON_H

#include "native/newton_problem.h"

/* From 1 to 2, and all different: the golden ratio spreads its multiples most evenly. */
static inline double qd_uneven_factor(size_t index) {
    double multiple = 0.6180339887 * (double)index;
    return 1 + (multiple - (double)(size_t)multiple);
}

size_t qd_newton_bytes(const qd_sparsity *sparsity);

/* Evaluates J and factors it. False if it is singular or not finite, or memory is out. */
bool qd_newton_linearize(const qd_newton *newton);

/* Whether a step with the last J takes y + offset at least halfway back to the root y, which is in
 * the unknowns and stays there. No other root is then that near in this direction. */
bool qd_newton_contracts(const qd_newton *newton, const double *offset);

/* For linear equations whose J has just been factored, unless it is not `is_regular`. If it is
 * singular, zero may still be a root. */
bool qd_solve_linear(const qd_newton *newton, bool is_regular);

/* Goes from the unknowns to a root, to round-off, and tries other starts if that fails. A root
 * outside the ranges counts only if no other is found. */
bool qd_newton_solve(const qd_newton *newton);

/* The same from that one start, and with little damping. */
bool qd_newton_solve_hastily(const qd_newton *newton);

#endif
