/* What evaluating a node costs, in rough nanoseconds. Only ratios matter, and only for the time of
 * a run: they decide which method auto takes. */
#ifndef QD_SYSTEM_COST_H
#define QD_SYSTEM_COST_H

#include "system/system.h"

static inline qd_cost qd_cost_of(const qd_shape *shape) {
    static const qd_cost of_short_formula[] = {[QD_AFFINE] = {0.3F, 25},
                                               [QD_POLYNOMIAL] = {0.4F, 35},
                                               [QD_HARMONIC] = {8, 90},
                                               [QD_GENERAL] = {10, 130},
                                               [QD_OPAQUE] = {10, 200}};
    qd_cost usual = of_short_formula[shape->form];
    return (qd_cost){usual.value + shape->extra_cost.value,
                     usual.series + shape->extra_cost.series};
}

/* Partial derivatives take about this many times the value. */
#define QD_PARTIALS_IN_VALUES 3

static inline void qd_count_expense(const qd_frame *frame, double cost) {
    if (frame->expense)
        *frame->expense += cost;
}

#endif
