/* A model as flattening leaves it: scalars, equations and statements, with no classes, arrays,
 * loops or connections. The operands of its formulas are scalars. */
#ifndef QD_MODELICA_FLAT_H
#define QD_MODELICA_FLAT_H

#include "base/vector.h"
#include "hybrid/system.h"
#include "pattern.h"

/* A formula whose pattern is QD_NONE is absent. */
typedef struct qd_scalar {
    uint32_t variable; /* QD_NONE for one that flattening made up */
    uint8_t type, variability;
    bool fixed : 1;
    bool structural : 1; /* a parameter whose value shaped the flat model */
    bool is_pulse : 1;   /* a guard */
    qd_formula start;    /* for a parameter or constant, its binding if it has one */
} qd_scalar;

typedef struct qd_equation {
    qd_formula formula; /* its root is QD_OP_EQUATION */
    uint32_t place;
} qd_equation;

/* One scalar step of a when-equation, of an algorithm's discrete part or of an initial algorithm.
 * Statements write in place, so one target may have several.
 *
 * A when branch becomes a Boolean scalar with an equation for each of its conditions, a QD_PULSE
 * statement for its guard (some condition has an edge, and no earlier branch's guard is true), and
 * guarded statements. An `if` inside it refines the guard with another pulse. */
typedef struct qd_statement {
    qd_role role;     /* QD_ASSIGN or later */
    uint32_t target;  /* a scalar, or a message */
    uint32_t guard;   /* a scalar, or QD_NONE */
    uint32_t section; /* statements of one algorithm keep their order; QD_NONE for equations */
    qd_formula value;
    uint32_t place;
} qd_statement;

#endif
