/* What hangs on a condition, as far as that decides how early or late it may change. */
#ifndef QD_INSTANCE_DEPENDENTS_H
#define QD_INSTANCE_DEPENDENTS_H

#include "instance/iteration.h"

/* Prepares the next two, once the event iteration knows its readers. */
void qd_mark_dependents(qd_iteration *iteration);

/* Whether a condition, or a variable that equations derive from it, is read by a continuous
 * equation that has a value only for some arguments, as in `if x > 0 then sqrt(x)`. */
bool qd_selects_partial_function(const qd_iteration *iteration, qd_slot condition);

/* Whether assertions read it in that way, and nothing else does. */
bool qd_is_only_asserted(const qd_iteration *iteration, qd_slot condition);

/* While an event is announced: whether it has changed one of a node's own discrete operands. */
bool qd_reads_change(const qd_iteration *iteration, uint32_t node);

/* The same for a node and its closure by an evaluator. */
bool qd_closure_reads_change(const qd_iteration *iteration, qd_evaluator *evaluator, uint32_t node);

/* Lists the nodes that a slot affects in an event, through whens too, and returns their count.
 * `nodes` must have room for all of the system's. */
uint32_t qd_list_dependents(qd_iteration *iteration, qd_slot slot, uint32_t *nodes);

#endif
