/* The structure of an algebraic loop F(y, x) = 0. Its residuals have generated kernels of their
 * own, which see a small frame indexed by the positions of the loop's operands. */
#ifndef QD_MODELICA_NATIVE_LOOP_H
#define QD_MODELICA_NATIVE_LOOP_H

#include "native/definition.h"
#include "native/matrix.h"
#include "native/routine.h"

typedef struct qd_loop_row {
    uint32_t routine;
    uint32_t partial_count;  /* its first operands: the unknowns and continuous ones */
    const qd_slot *operands; /* positions among the loop's */
} qd_loop_row;

/* All requests and frames share it. */
typedef struct qd_loop {
    qd_shape shape;
    uint32_t first_unknown; /* its position */
    bool is_linear;         /* in its unknowns, whatever it is in its operands */
    bool has_calls;
    bool needs_run;      /* it calls code that may give another result for the same arguments */
    uint32_t most_terms; /* of any residual */
    const qd_residual *residuals;
    qd_loop_row *rows;

    /* The partial derivatives of all residuals. */
    size_t partial_count;
    unsigned *starts, *positions; /* as in qd_loop_partials */
    int *entries;                 /* of each in the sparsity, or -1 if it is in no unknown */
    qd_sparsity sparsity;         /* of dF/dy */

    /* Whether dF/dy changes only at events, and if so the positions that it follows from. */
    bool has_steady_matrix;
    uint32_t matrix_operand_count, *matrix_operands;
} qd_loop;

/* The routines of a system's shapes, and after them those of residuals. All zeros is empty. */
typedef struct qd_routines {
    QD_VECTOR(qd_routine) list;
    qd_arena arena;
    qd_graph graph;
} qd_routines;

/* Adds to the routines. False if memory is out; free the ordering either way. */
bool qd_make_loop(qd_loop *loop, const qd_shape *shape, const qd_residual *residuals,
                  size_t node_count, qd_routines *routines);

#endif
