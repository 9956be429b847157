/* Newton's method for a square system F(y) = 0 with a sparse Jacobian J, which serves both the
 * initialization and the run. No test in it depends on
 * the units of an unknown or of an equation, and a result depends on no earlier one. */
#ifndef QD_MODELICA_NATIVE_NEWTON_H
#define QD_MODELICA_NATIVE_NEWTON_H

#include "native/matrix.h"

#include <stddef.h>

typedef struct qd_newton qd_newton;

/* Each is evaluated at newton->unknowns. */
typedef struct qd_newton_problem {
    void (*residuals)(const qd_newton *newton, double *residuals);
    void (*jacobian)(const qd_newton *newton, double *entries); /* in the sparsity's order */
    /* Of one residual, as qd_round_off() has it. */
    double (*round_off)(const qd_newton *newton, size_t row, bool has_exact_leaves);
} qd_newton_problem;

/* What is known of where an unknown lies. */
typedef struct qd_unknown_range {
    double least, most, nominal;
} qd_unknown_range;

/* The first member of whatever defines the equations. */
struct qd_newton {
    const qd_newton_problem *equations;
    const qd_sparsity *sparsity;
    size_t size;
    double *unknowns;
    qd_matrix *jacobian;
    double *work;                   /* of qd_newton_bytes() */
    const qd_unknown_range *ranges; /* may be NULL */
    bool has_switches; /* discrete variables, which may leave an unknown open for a while */
};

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

#endif
