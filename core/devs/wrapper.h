/* Closure under coupling: an atomic whose state is a whole simulation. Its output function is the
 * first half of the inner cycle, and its transition the second. Messages cross the boundary with
 * their senders and values as they are, so that every bag has the order of the flat model. Only a
 * model that was spawned sends under its own number, since its atomics have none outside it. */
#ifndef QD_DEVS_WRAPPER_H
#define QD_DEVS_WRAPPER_H

#include "devs/state.h"

/* Adds a sealed model as an atomic, or as a prototype. */
qd_id qd_add_wrapper(qd_model *model, qd_id parent, const char *name, qd_group_role role,
                     qd_wrapper_state state);

#endif
