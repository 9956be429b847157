/* Copies of the equations of clocked partitions, which hold at other points than their ticks. */
#ifndef QD_MODELICA_FLATTEN_CLOCK_STAGES_H
#define QD_MODELICA_FLATTEN_CLOCK_STAGES_H

#include "flatten/clocks.h"

typedef enum qd_stage_kind {
    QD_AT_TICK,      /* the partition itself, in which only der() is replaced */
    QD_IN_STEP,      /* computed at a tick, for a point since the one before */
    QD_ALL_ALONG,    /* continuous, with the inputs of the last tick */
    QD_AT_THE_START, /* among the initial equations */
} qd_stage_kind;

/* It serves any number of partitions. The arrays are by scalar, with 0 for what is not yet made. */
typedef struct qd_clock_stage {
    const qd_clocking *clocking;
    qd_stage_kind kind;
    double node; /* of QD_IN_STEP: how much of the step lies before it */
    uint32_t *values, *rates;
    const bool *keeps; /* the scalars that stand for themselves; may be NULL */
} qd_clock_stage;

qd_clock_stage qd_new_stage(qd_flattener *f, const qd_clocking *clocking, qd_stage_kind kind,
                            double node);
/* What stands for a clocked scalar, and for its der(). */
qd_value qd_value_at_stage(qd_flattener *f, const qd_clock_stage *stage, uint32_t scalar);
qd_value qd_rate_at_stage(qd_flattener *f, const qd_clock_stage *stage, uint32_t state);
qd_formula qd_formula_at_stage(qd_flattener *f, const qd_clock_stage *stage,
                               qd_clocked_partition *partition, qd_formula formula);
/* Adds the equation of a clocked operator's result, unless the stage does not read it. */
void qd_feed_stage(qd_flattener *f, const qd_clock_stage *stage, const qd_clock_note *note);

#endif
