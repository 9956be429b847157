#ifndef QD_MODELICA_ANALYSIS_MEAN_VALUES_H
#define QD_MODELICA_ANALYSIS_MEAN_VALUES_H

#include "analysis/dependence.h"

typedef struct qd_surface {
    const uint32_t
        *conditions; /* the first is z > 0, and each other is that or z < 0, but for a factor */
    uint32_t count;
    const bool *is_opposed; /* by quantity: which of those it is */
    qd_formula z;
} qd_surface;

/* Rewrites the rows downstream of a surface. While `sliding` is true, each continuous quantity then
 * has the mean of its values on the two sides, with the weight 1/2 + `bias` for the side z > 0. */
qd_status qd_take_mean_values(qd_dependence *graph, const qd_surface *surface, uint32_t sliding,
                              uint32_t bias);

/* Whether a loop that is downstream would have to be solved once more for each side. */
bool qd_switches_coefficient(qd_dependence *graph);

#endif
