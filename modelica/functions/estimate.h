/* Taylor models of large functions, such as those of a medium's properties. Their fitted
 * polynomials cancel, and their iterations fork, so a strict bound on the remainder exceeds the
 * true one by many decades and holds a run to minute steps. The polynomial is still the exact one.
 */
#ifndef QD_MODELICA_FUNCTIONS_ESTIMATE_H
#define QD_MODELICA_FUNCTIONS_ESTIMATE_H

#include "functions/machine.h"

/* As qd_enclose(), but with remainders from values of the function within the span. */
bool qd_estimate_models(qd_execution *run, qd_horizon over, qd_taylor *results);

#endif
