/* A generic point on a surface z = 0, at which two branches can be compared. Libraries join their
 * branches by a choice of coefficients, which no comparison of formulas would show. */
#ifndef QD_MODELICA_ANALYSIS_SURFACE_POINT_H
#define QD_MODELICA_ANALYSIS_SURFACE_POINT_H

#include "analysis/dependence.h"

typedef struct qd_surface_point {
    qd_dependence *graph;
    uint32_t moved; /* the variable whose value puts it there; QD_NONE if none was found */
    double value;
} qd_surface_point;

qd_surface_point qd_find_surface_point(qd_dependence *graph, qd_formula z);

/* Of an expression of the model's graph. */
double qd_value_at(const qd_surface_point *point, qd_expr expr);

/* By what share of their size two of them differ there; NaN if that cannot
 * be told. */
double qd_jump_at(const qd_surface_point *point, qd_expr a, qd_expr b);

#endif
