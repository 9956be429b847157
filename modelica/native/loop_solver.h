/* One call of a loop's kernel: the root of F(y, x) = 0 at a point, and the Jacobian J = dF/dy. */
#ifndef QD_MODELICA_NATIVE_LOOP_SOLVER_H
#define QD_MODELICA_NATIVE_LOOP_SOLVER_H

#include "functions/pattern_value.h"
#include "native/loop_memory.h"
#include "native/newton.h"

/* A loop kernel's context. */
typedef struct qd_loop_solver {
    const qd_loop *loop;
    const qd_kernel *kernels; /* by routine */
    qd_request request;
    size_t memory_at, newton_at, work_at, externals_at; /* in frame->scratch */
    qd_loop_partials partials;
} qd_loop_solver;

/* Gives the solver its share of the scratch, which grows by that. */
void qd_reserve_loop_scratch(qd_loop_solver *solver, size_t *scratch_bytes);
void qd_release_loop(const qd_loop_solver *solver, const qd_frame *frame);

typedef struct qd_loop_call {
    qd_newton newton; /* its unknowns are the end of frame.values */
    const qd_loop *loop;
    const qd_kernel *kernels;
    double t;
    qd_frame frame;                /* by position */
    qd_taylor *segments, *defects; /* the frame's; by residual */
    double *partials;              /* of each residual in turn, in its operands that vary */
    double *terms;
    double *step, *response, *bounds, *sizes; /* scratch, by unknown */
    qd_external_run *const *externals;
    const qd_guess *guesses; /* or NULL */
    qd_loop_memory *memory;
    qd_loop_record *record;
} qd_loop_call;

/* Lays out the scratch and copies in the values of the operands and the unknowns. */
void qd_loop_begin(qd_loop_call *call, const qd_kernel *kernel, const qd_frame *frame,
                   const qd_slot *operands, double t);

/* Leaves the root that the guesses lead to, or NaN, in the unknowns. */
bool qd_loop_solve(qd_loop_call *call);

/* The same from the unknowns as they stand, which mean nothing after a failure. */
bool qd_loop_find_root(qd_loop_call *call);

/* Makes newton.jacobian the factored J at the unknowns. False if that is singular. */
bool qd_loop_linearize(qd_loop_call *call);

/* The same, and finds call->partials. */
bool qd_loop_differentiate(qd_loop_call *call);

#endif
