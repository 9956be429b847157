/* First guesses for the unknowns of a nonlinear loop that have no start value. Zero would not do
 * for a length or the entries of a rotation: it is the start values of the joints that tell them.
 */
#ifndef QD_MODELICA_ANALYSIS_GUESSES_H
#define QD_MODELICA_ANALYSIS_GUESSES_H

#include "analysis/matching.h"

/* Adds a step for each such unknown that some row gives in terms of those that have a guess.
 * `columns` is by quantity: 1 + its place in the block, or 0. `has_guess` is by that place. */
qd_status qd_propagate_guesses(const qd_matching *matching, const qd_rows *blocks, uint32_t block,
                               const uint32_t *columns, bool *has_guess);

#endif
