#ifndef QD_MODELICA_ANALYSIS_DIAGNOSE_H
#define QD_MODELICA_ANALYSIS_DIAGNOSE_H

#include "analysis/matching.h"

/* Refuses the model, saying why, if a row or a required unknown is left over. */
qd_status qd_check_matching(const qd_matching *matching);

#endif
