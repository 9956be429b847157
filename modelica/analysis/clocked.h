/* Clocked equations hold at the ticks of their clocks only. */
#ifndef QD_MODELICA_ANALYSIS_CLOCKED_H
#define QD_MODELICA_ANALYSIS_CLOCKED_H

#include "analysis/matching.h"

/* Changes the row of each clocked unknown, so that between ticks it keeps that unknown's value. */
qd_status qd_hold_between_ticks(const qd_matching *matching);

#endif
