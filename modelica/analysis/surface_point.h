/* A generic point on a surface z = 0, at which two branches can be compared. Libraries join their
 * branches by a choice of coefficients, which no comparison of formulas would show. */
#ifndef QD_MODELICA_ANALYSIS_SURFACE_POINT_H
#define QD_MODELICA_ANALYSIS_SURFACE_POINT_H

#include "analysis/dependence.h"

typedef struct qd_surface_point {
    qd_dependence *graph;
    uint32_t moved; /* the variable whose value puts it there; QD_NONE if none was found */
    double value;
    bool flips_booleans;
} qd_surface_point;

qd_surface_point qd_find_surface_point(qd_dependence *graph, qd_formula z);

/* Of two expressions of the model's graph, to a share of their size. False if that cannot be told.
 */
bool qd_agree_at(const qd_surface_point *point, qd_expr a, qd_expr b, double share);

/* Whether a formula's value jumps there, with the Booleans that it follows from as they start or
 * else all turned round. */
bool qd_is_seen_to_jump(qd_surface_point point, qd_formula formula);

#endif
