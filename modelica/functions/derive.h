/* Forward differentiation by transforming code (Griewank and Walther, Evaluating Derivatives,
 * chapter 3). The result is ordinary code, so it has a Taylor model and a derivative in turn. */
#ifndef QD_MODELICA_FUNCTIONS_DERIVE_H
#define QD_MODELICA_FUNCTIONS_DERIVE_H

#include "functions/code.h"

/* Register r becomes 2r, with its derivative in 2r + 1. `code` has been pruned, and calls nothing
 * external. The instructions are put in `arena`. False if memory is out. */
bool qd_derive_code(qd_code *derived, const qd_code *code, qd_arena *arena);

#endif
