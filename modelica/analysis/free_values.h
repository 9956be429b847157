#ifndef QD_MODELICA_ANALYSIS_FREE_VALUES_H
#define QD_MODELICA_ANALYSIS_FREE_VALUES_H

#include "system/system.h"

/* By slot of a system from Modelica: whether its first value is the run's to choose, and follows
 * from no other such value. NULL if memory is out. */
bool *qd_find_free_values(const qd_system *system, qd_arena *arena);

/* Whether a slot of such a system holds a constant, or a parameter that has shaped it. */
bool qd_is_structural_slot(const qd_system *system, qd_slot slot);

#endif
