/* The calls of compiled functions during one run. Results are asked for one at a time, and
 * by each equation and condition that reads them, so each function remembers its latest calls. */
#ifndef QD_MODELICA_FUNCTIONS_CALLS_H
#define QD_MODELICA_FUNCTIONS_CALLS_H

#include "functions/machine.h"

/* All zeros is empty. */
typedef struct qd_calls {
    qd_machine machine;
    qd_arena arena;
    QD_VECTOR(struct qd_variant *) variants; /* by function */
    uint64_t effects;                        /* counts external calls that may have had any */
    int64_t longest;                         /* the steps of a call that has ended */
    uint64_t runaways;                       /* calls that have not */
    bool has_failed;                         /* since this was last cleared; see machine.error */

    QD_VECTOR(double) listed; /* for callers to gather a list in, as is the next */
    QD_VECTOR(qd_taylor) models;
} qd_calls;

void qd_calls_free(qd_calls *calls);

/* NaN if the call fails: by an assert, a subscript out of range, or a loop that does not end. */
double qd_call_value(qd_calls *calls, const qd_invocation *call, uint32_t result);

/* Writes all but the origin. The callee is not opaque. */
void qd_call_series(qd_calls *calls, const qd_invocation *call, uint32_t result, qd_horizon over,
                    qd_taylor *y);

#endif
