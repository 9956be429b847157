/* Finds the surfaces z = 0 that a solution may slide along: those whose conditions decide, at the
 * same instant, how fast z changes. */
#ifndef QD_MODELICA_ANALYSIS_SURFACES_H
#define QD_MODELICA_ANALYSIS_SURFACES_H

#include "analysis/mean_values.h"

/* The conditions that rows read, by their surfaces. It lives in the model's scratch arena. */
typedef struct qd_surfaces {
    qd_rows conditions;
    bool *is_opposed;
} qd_surfaces;

/* A quick test. */
bool qd_may_have_surfaces(const qd_dae *model);

/* First makes conditions of the relations without events that could be such surfaces. */
qd_status qd_list_surfaces(qd_dependence *graph, const qd_matching *matching, const qd_rows *blocks,
                           qd_surfaces *surfaces);

/* Whether one of them is such a surface. If so, the graph's last searches have found what follows
 * from its conditions, and what z follows from. */
qd_status qd_try_surface(qd_dependence *graph, const qd_surfaces *surfaces, uint32_t number,
                         qd_surface *surface, bool *may_slide);

#endif
