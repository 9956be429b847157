/* A square system F(y) = 0 with a sparse Jacobian, as its solvers see it. */
#ifndef QD_MODELICA_NATIVE_NEWTON_PROBLEM_H
#define QD_MODELICA_NATIVE_NEWTON_PROBLEM_H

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
    bool has_switches;              /* branches, which may leave an unknown open for a while */
};

#endif
