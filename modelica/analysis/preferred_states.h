/* Which variables are states shows only at a reinit(), where the others keep their values. So a
 * variable that stateSelect prefers must then be a candidate, even if nothing differentiates it. */
#ifndef QD_MODELICA_ANALYSIS_PREFERRED_STATES_H
#define QD_MODELICA_ANALYSIS_PREFERRED_STATES_H

#include "analysis/matching.h"

/* Makes a state of each preferred variable that follows from states alone, among them one that is
 * reinitialized and one that is not. If there are any, index reduction must choose anew. */
qd_status qd_add_preferred_states(const qd_matching *matching, const qd_rows *blocks,
                                  bool *has_found);

#endif
