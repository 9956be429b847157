/* A model's external code during one run. The run loads a copy of its own, whose static variables
 * start afresh, and owns the external objects. One thread uses it at a time. */
#ifndef QD_MODELICA_FUNCTIONS_EXTERNAL_RUN_H
#define QD_MODELICA_FUNCTIONS_EXTERNAL_RUN_H

#include "base/archive.h"
#include "functions/calls.h"
#include "functions/externals.h"

typedef struct qd_external_run qd_external_run;

/* NULL on failure. `externals` must outlive the result, and may be NULL if no C is called. */
qd_external_run *qd_external_run_new(const qd_externals *externals, qd_error *error);
/* Destroys the objects, the newest first. Takes NULL. */
void qd_external_run_free(qd_external_run *run);

/* Makes one call, whatever the run has been through. Returns the message if it fails, or NULL. */
const char *qd_call_plainly(qd_external_run *run, const qd_callee *callee, const double *arguments,
                            double *results);

/* Has `call` make the calls of C, for a run without code of its own. It may leave by longjmp. */
void qd_delegate_calls(qd_external_run *run, qd_external_caller *call, void *context);

/* That of its compiled Modelica functions. */
qd_calls *qd_calls_of(qd_external_run *run);

/* One result of a call, or 0 if it has none; call->t counts from the start of the run.
 *
 * All results are NaN if the code calls ModelicaError, which is how a solver learns that a trial
 * point lies outside the function's domain. They are also NaN, and C is not called, if an argument
 * is. */
double qd_external_result(qd_external_run *run, const qd_invocation *call, uint32_t result);
/* The same as a Taylor model, for a callee that is not opaque. */
void qd_external_series(qd_external_run *run, const qd_invocation *call, uint32_t result,
                        qd_horizon over, qd_taylor *y);

/* The message of the latest failed call, if that was for `t` or later; else NULL. Takes NULL. */
const char *qd_external_error(const qd_external_run *run, double t);
void qd_forget_external_error(qd_external_run *run);

/* Initialization may pass over its equations many times, and starts each pass with the first of
 * these. Until the second, a call is repeated only if its arguments change, and messages wait, so
 * that only those of the last pass are written. Both take NULL. */
void qd_begin_initial_calls(qd_external_run *run);
void qd_end_initial_calls(qd_external_run *run);

/* The state of the code is out of sight. So this saves the calls that whens have made, and restores
 * by making them again in a run that has just been initialized. */
void qd_external_run_archive(qd_external_run *run, qd_archive *archive);

#endif
