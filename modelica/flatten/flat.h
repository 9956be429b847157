/* A model as flattening leaves it: scalars, equations and statements, with no classes, arrays,
 * loops or connections. The operands of its formulas are scalars. */
#ifndef QD_MODELICA_FLATTEN_FLAT_H
#define QD_MODELICA_FLATTEN_FLAT_H

#include "base/vector.h"
#include "functions/externals.h"
#include "symbolic/pattern.h"
#include "syntax/source.h"
#include "system/system.h"

#include <qdevs/modelica.h>

/* The attribute stateSelect, by the numbers of its enumeration. */
typedef enum qd_state_select {
    QD_SELECT_UNSAID,
    QD_SELECT_NEVER,
    QD_SELECT_AVOID,
    QD_SELECT_DEFAULT,
    QD_SELECT_PREFER,
    QD_SELECT_ALWAYS,
} qd_state_select;

/* A formula whose pattern is QD_NONE is absent.
 *
 * A scalar that flattening made up is a pooled number (a constant), a spilled value (a bound
 * parameter, or an unknown with an equation), a guard, or a temporary that statements assign. One
 * that only the initial sections use is a parameter that is not fixed. */
typedef struct qd_scalar {
    uint32_t variable; /* QD_NONE for one that flattening made up */
    uint8_t type;
    uint8_t variability; /* discrete if declared so, not Real, or assigned in a when */
    bool fixed : 1;      /* as declared, or the default: true for parameters and constants */
    bool structural : 1; /* a parameter or constant whose value shaped the flat model */
    bool is_pulse : 1;   /* a guard */
    bool is_bound : 1;   /* a parameter or constant whose start is its binding */
    bool is_set : 1;     /* its start comes from options->assignments, and overrules the text */
    bool is_number : 1;  /* its start is `number` and not the formula */
    unsigned state_select : 3;
    union {
        qd_formula start; /* reads parameters and constants only; if absent, zero */
        double number;
    };
} qd_scalar;

static inline void qd_forget_start(qd_scalar *scalar) {
    scalar->fixed = scalar->is_set = scalar->is_number = false;
    scalar->start = QD_NO_FORMULA;
}

typedef struct qd_equation {
    qd_formula formula; /* its root is QD_OP_EQUATION */
    qd_place place;
} qd_equation;

#define QD_BUILT_IN "<built in>" /* the name of such a source */

#define QD_MAX_TARGET 0xFFFFFFFU

/* One scalar step of a when-equation, of an algorithm's discrete part or of an initial algorithm.
 * Statements write in place, so one target may have several.
 *
 * A when branch becomes a Boolean scalar with an equation for each of its conditions, a QD_PULSE
 * statement for its guard (some condition has an edge, and no earlier branch's guard is true), and
 * guarded statements. An `if` inside it refines the guard with another pulse. The condition
 * initial() has no scalar: the pulse's value reads QD_OP_INITIAL itself. */
typedef struct qd_statement {
    qd_role role : 4;     /* QD_ASSIGN or later */
    unsigned target : 28; /* a scalar, or a message */
    uint32_t guard;       /* a scalar, or QD_NONE */
    uint32_t section;     /* statements of one algorithm keep their order; QD_NONE for equations */
    qd_formula value;
    qd_place place;
} qd_statement;

enum {
    QD_MAX_COMPONENT_DEPTH = 100 /* the levels of types lie beyond it, so twice this must fit */
};

/* Decides among start or nominal values that cannot all hold, as those of aliases. The lower
 * `level` prevails, and then the lower `own_level`. Both count from 1, for the model itself. */
typedef struct qd_priority {
    uint8_t level, own_level;
} qd_priority;

/* That of a start which is absent, or comes of min and max. */
#define QD_LAST_PRIORITY ((qd_priority){UINT8_MAX - 1, UINT8_MAX - 1})

static inline bool qd_outranks(qd_priority a, qd_priority b) {
    return a.level != b.level ? a.level < b.level : a.own_level < b.own_level;
}

/* A declared variable. Its elements are neighbouring scalars. Only the inputs of the model itself
 * have the causality QD_INPUT, and only those without a binding; they have no equation. */
typedef struct qd_declared {
    qd_variable variable;
    uint32_t first;
    qd_place place;
    qd_priority priority; /* of its start */
} qd_declared;

typedef enum qd_magnitude_kind {
    QD_NOMINAL,
    QD_LEAST,
    QD_MOST,
    QD_MAGNITUDE_KINDS
} qd_magnitude_kind;

/* The attribute nominal, min or max of `count` neighbouring variables. */
typedef struct qd_magnitude {
    uint32_t first, count;
    qd_formula value;
    qd_priority priority; /* of a nominal */
    uint8_t kind;
} qd_magnitude;

/* A scalar whose equation holds only while the guard `tick` does. Else it keeps its value. */
typedef struct qd_clocked {
    uint32_t scalar, tick;
} qd_clocked;

typedef QD_VECTOR(qd_equation) qd_equations;
typedef QD_VECTOR(qd_statement) qd_statements;

/* All zeros is empty. Whatever holds formulas must be known to analysis/compact.c. */
typedef struct qd_flat {
    qd_arena arena; /* holds every string */
    qd_sources sources;
    qd_formulas formulas; /* the patterns and operands of all formulas */

    const char *name, *hash; /* the hash covers the texts that were read */
    qd_place place;          /* of the model's name */
    QD_VECTOR(qd_declared) variables;
    QD_VECTOR(qd_scalar) scalars;
    QD_VECTOR(qd_magnitude) magnitudes;
    qd_equations equations, initial_equations; /* bindings of variables are among the first */
    qd_statements statements;
    qd_statements
        initial_statements; /* run in their order; may assign parameters, as in µ-Modelica */
    QD_VECTOR(qd_clocked) clocked;
    QD_VECTOR(const char *) messages;
    qd_externals externals;
    qd_experiment experiment;
    uint32_t most_inlinings; /* that differ, and so make a shape each; 0 for no limit */
    bool reads_outside;      /* it follows from more than its texts: folders, data files or C */
} qd_flat;

/* Flattens the file or package folder at `path`; or `text`, if that is not NULL, under the name
 * `path`. `options` may be NULL. Free `flat`, which starts as zeros, even after a failure. */
qd_status qd_flatten(qd_flat *flat, const char *path, const char *text,
                     const qd_modelica_options *options, qd_error *error);
void qd_flat_free(qd_flat *flat);

/* Refuses a value that a variable of this type cannot have. */
qd_status qd_check_assignment(qd_assignment assignment, qd_type type, qd_error *error);

#endif
