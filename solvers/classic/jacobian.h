/* The exact slopes of an ODE's derivatives in its states, in compressed rows. */
#ifndef QD_SOLVERS_JACOBIAN_H
#define QD_SOLVERS_JACOBIAN_H

#include "classic/ode.h"

typedef struct qd_jacobian {
    const qd_ode *ode;
    uint32_t *starts;  /* by row, and one more: its first entry, which is the diagonal */
    uint32_t *columns; /* by entry */
    double *entries;
    uint32_t *destinations; /* row after row, for each leaf of its closure: an entry or QD_NONE */
} qd_jacobian;

/* Lives in the plant's arena. Fails the run if memory is out or the entries are too many. */
qd_status qd_jacobian_init(qd_jacobian *jacobian, const qd_ode *ode);

/* A slope that does not exist, as that of sqrt at 0, is taken as zero. */
void qd_jacobian_evaluate(qd_jacobian *jacobian, double t, const double *y);

#endif
