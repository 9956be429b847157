/* The exact partial derivatives of an ODE's derivatives in its states, in compressed rows.
 *
 * If every derivative reads a sum over all states, or the root of one algebraic loop, that matrix
 * is full. So it may have a *border*: the results z of shared nodes and loops get columns of their
 * own, and the equations g(y, z) = 0 that determine them get rows.
 *
 *     f_y  f_z
 *     g_y  g_z
 *
 * The Jacobian is then f_y - f_z g_z^-1 g_y, which is never formed. */
#ifndef QD_SOLVERS_JACOBIAN_H
#define QD_SOLVERS_JACOBIAN_H

#include "classic/ode.h"

typedef struct qd_jacobian {
    const qd_ode *ode;
    qd_evaluator *evaluator;
    uint32_t size;     /* the states, and then the border */
    uint32_t *starts;  /* by row, and one more: its first entry, which is the diagonal */
    uint32_t *columns; /* by entry */
    double *entries;

    uint32_t *nodes; /* that give the rows, a loop as many as it has results */
    uint32_t node_count;
    uint32_t *border_rows;  /* by continuous slot */
    uint32_t *destinations; /* for each partial derivative of each row: an entry or QD_NONE */
    double *partials;       /* scratch for a loop */
    double *leeways;        /* by column */
} qd_jacobian;

/* Lives in the instance's arena. Fails the run if memory is out or the entries are too many. */
qd_status qd_jacobian_init(qd_jacobian *jacobian, const qd_ode *ode, bool may_have_border);

/* A partial derivative that does not exist, as that of sqrt at 0, is taken as zero. */
void qd_jacobian_evaluate(qd_jacobian *jacobian, double t, const double *y);

/* Evaluates it, and finds how far each column's variable may be off by the states' tolerances. */
void qd_jacobian_find_leeways(qd_jacobian *jacobian, double t, const double *y);

/* By how much a state's derivative may then be off. */
double qd_jacobian_leeway(const qd_jacobian *jacobian, uint32_t row);

#endif
