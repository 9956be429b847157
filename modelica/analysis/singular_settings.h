/* Finds the linear blocks that some setting of their switches makes singular. */
#ifndef QD_MODELICA_ANALYSIS_SINGULAR_SETTINGS_H
#define QD_MODELICA_ANALYSIS_SINGULAR_SETTINGS_H

#include "analysis/matching.h"

/* What a switch does to the coefficients of a row. */
typedef enum qd_switch_form {
    QD_NO_SWITCH,
    QD_KEEPS_AN_UNKNOWN,   /* v = s * (if open then 1 else 0) */
    QD_EXCHANGES_UNKNOWNS, /* 0 = if open then i else v */
} qd_switch_form;

/* By row, in the model's scratch arena; NULL unless it has any. */
typedef struct qd_switched_rows {
    bool has_any;
    bool *is_in_singular_block;
    bool *is_stepping;  /* it is the row of an impulse source */
    uint8_t *switches;  /* of qd_switch_form */
    bool *is_nonlinear; /* its block is, in what those blocks drive */
} qd_switched_rows;

/* It leaves out those that ideal_switches.c could not extend to a linear loop, and refuses a switch
 * that holds a position. Those are only marked as singular, which serves where no state is tied, as
 * when two brakes hold one shaft. */
qd_status qd_find_singular_settings(const qd_matching *matching, const qd_rows *blocks,
                                    qd_switched_rows *found);

#endif
