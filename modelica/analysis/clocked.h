/* Clocked equations hold at the ticks of their clocks only. */
#ifndef QD_MODELICA_ANALYSIS_CLOCKED_H
#define QD_MODELICA_ANALYSIS_CLOCKED_H

#include "analysis/matching.h"

/* Lets a statement assign each clocked unknown at its ticks, as one in a when does. The model's
 * blocks must be those of the matching, and both are outdated afterwards. */
qd_status qd_hold_between_ticks(const qd_matching *matching);

#endif
