/* Leaves to each call of a compiled function only what it must do. A medium's density and its
 * temperature are one field each of a record of properties that share thousands of coefficients. */
#ifndef QD_MODELICA_FUNCTIONS_PRUNE_H
#define QD_MODELICA_FUNCTIONS_PRUNE_H

#include "functions/code.h"

/* Drops the instructions that no result, branch or failure depends on. Those that set constants go
 * to the end, where no call reaches them. Returns the registers with the constants in place, or
 * NULL if memory is out. `code` is that of `function`, differentiated `shift` times. */
double *qd_prune_code(qd_code *code, const qd_function *function, unsigned shift, qd_arena *arena);

/* For code that has been rewritten, so that the old instruction i now stands at moved[i]. */
void qd_retarget_jumps(qd_instruction *instructions, size_t count, const uint32_t *moved);

#endif
