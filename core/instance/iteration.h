/* The atomic that runs an instance's events: Modelica's event iteration, at a cost that follows
 * what changes. */
#ifndef QD_INSTANCE_ITERATION_H
#define QD_INSTANCE_ITERATION_H

#include "instance/instance.h"

/* Whether the event that ends the initialization has run. */
bool qd_iteration_has_begun(const qd_iteration *iteration);

/* Whether nothing happens when a condition takes this value. */
bool qd_iteration_ignores(const qd_iteration *iteration, qd_slot slot, double value);

/* Asks for an event in this cycle, which begins by giving `slot` this value. A value that it
 * ignores needs none. */
void qd_iteration_submit(qd_iteration *iteration, qd_slot slot, double value);

/* The same for a clock's tick, which is true for one pass. False if it is ticking already. */
bool qd_iteration_submit_tick(qd_iteration *iteration, qd_slot tick);

/* The same for an input whose segment has already been replaced. */
void qd_iteration_submit_jump(qd_iteration *iteration, qd_slot input, double before, double after);

/* Asks for an event that puts all states back on their constraints. */
void qd_iteration_submit_projections(qd_iteration *iteration);

/* Has the owner of a leaf start it afresh after this event, as if it had jumped. */
void qd_iteration_submit_restart(qd_iteration *iteration, qd_slot leaf);

/* Turns round the other conditions on the variables of one in a mixed system. The event turns them
 * back unless that setting holds. */
void qd_iteration_submit_trial(qd_iteration *iteration, uint32_t node);

#endif
