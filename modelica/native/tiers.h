/* Loading emitted functions without a long wait for the compiler.
 *
 * A small program, and the functions that serve many nodes, are optimised at once. All others start
 * unoptimised, in units that count their work. When a unit has lost about as much time as the
 * optimiser would take, in this process and in earlier ones, the thread that notices has it
 * optimised. That is the rule for renting or buying skis, and costs at most twice the best choice
 * (Karlin et al. 1988).
 *
 * Both tiers of a unit do the same IEEE operations and call the same functions, so no result
 * depends on when that happens. Only what is optimised at once may use fused or vector functions,
 * and which that is follows from the text alone. */
#ifndef QD_MODELICA_NATIVE_TIERS_H
#define QD_MODELICA_NATIVE_TIERS_H

#include "base/error.h"
#include "native/emit.h"

typedef struct qd_tiers qd_tiers;

/* Takes over the emitter's contents. Free the result also after a failure. */
qd_status qd_load_tiers(qd_emitter *out, bool optimizes_all, qd_tiers **tiers, qd_error *error);

/* Notes the work of the units in the cache, for the next process. */
void qd_tiers_free(qd_tiers *tiers);

/* The functions by their numbers. They are valid until the tiers are freed. */
qd_any_function *const *qd_tiers_table(const qd_tiers *tiers);

/* Optimises what is not yet so. Other threads may be running the functions. */
void qd_optimize_tiers(qd_tiers *tiers);

#endif
