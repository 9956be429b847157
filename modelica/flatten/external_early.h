/* Calls of external functions that are made while the model is read: strings exist only then, and
 * a size or a constant cannot wait for the run. */
#ifndef QD_MODELICA_FLATTEN_EXTERNAL_EARLY_H
#define QD_MODELICA_FLATTEN_EXTERNAL_EARLY_H

#include "flatten/external_wrapper.h"

/* As the function is declared. All of FORTRAN's that are not impure count as pure. */
bool qd_is_declared_pure(const qd_scope *scope);
bool qd_is_declared_impure(const qd_scope *scope);

bool qd_has_known_inputs(const qd_wrapper *call);

/* Makes the call now, unless it is left to the run. Returns the vector of its numeric results, or
 * QD_NOTHING. */
qd_value qd_call_early(qd_flattener *f, qd_scope *scope, const qd_wrapper *call);

/* For a call that is left to the run. Settling a value that reads it may make it after all. */
void qd_defer_call(qd_flattener *f, qd_scope *scope, const qd_wrapper *call,
                   const qd_callee *callee);
bool qd_may_settle_call(qd_flattener *f, const qd_callee *callee);
/* A qd_external_caller for those, whose context is the flattener. */
bool qd_settle_call(void *flattener, const qd_callee *callee, const double *arguments,
                    double *results, double t);

#endif
