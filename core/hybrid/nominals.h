#ifndef QD_HYBRID_NOMINALS_H
#define QD_HYBRID_NOMINALS_H

#include "hybrid/evaluator.h"

/* The default atol suits quantities of a thousandth or more, and would hide the whole course of a
 * much smaller one. So a declared variable whose states all start that small, and set out to stay
 * so, gets a nominal size to match, unless it has its own. So does a state that grows and decays in
 * proportion to itself, such as a population, since it can come back from any depth. `frame` holds
 * the initial values. */
qd_status qd_infer_nominals(qd_evaluator *evaluator, const qd_frame *frame,
                            const qd_settings *settings, double *nominals, qd_error *error);

/* By state: its nominal should it turn out not to be proportional, or 0 if it was never taken to
 * be. NULL if none was. Check the arena afterwards. */
const double *qd_fallback_nominals(const qd_system *system, const double *values,
                                   const double *nominals, qd_arena *arena);

#endif
