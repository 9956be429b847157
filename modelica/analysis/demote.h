#ifndef QD_MODELICA_ANALYSIS_DEMOTE_H
#define QD_MODELICA_ANALYSIS_DEMOTE_H

#include "analysis/matching.h"

/* Makes an optional unknown of each state that a row has alone on one side and no reinit() sets. */
void qd_offer_states(const qd_model *model, uint8_t *needs);

/* Makes the states that have been matched algebraic, and adds the rows that give their rates. */
qd_status qd_demote_states(const qd_matching *matching);

#endif
