/* Scalar expressions as the passes hand them on. An expression is a *pattern*, which all
 * expressions of its structure share, applied to operands. So a million equations of one loop cost
 * one pattern and their operands, and symbolic work is done once a pattern. */
#ifndef QD_MODELICA_PATTERN_H
#define QD_MODELICA_PATTERN_H

#include <stdint.h>

/* Booleans are 0 and 1, and integers are whole doubles. */
typedef enum qd_op {
    QD_OP_NUMBER,
    QD_OP_TIME,
    QD_OP_OPERAND, /* inputs[0] is the operand's position, here and in the next two */

    /* Only until the equations are sorted. */
    QD_OP_DER,
    QD_OP_PRE,
    QD_OP_EQUATION, /* the root of an equation: left = right */
    QD_OP_INITIAL,
    QD_OP_TERMINAL,
    QD_OP_SAMPLE,   /* first, period */
    QD_OP_DELAY,    /* source, lag */
    QD_OP_NO_EVENT, /* relations and roundings beneath it cause no events */

    QD_OP_NEGATE,
    QD_OP_ADD,
    QD_OP_SUBTRACT,
    QD_OP_MULTIPLY,
    QD_OP_DIVIDE,
    QD_OP_POWER,
    QD_OP_SQRT,
    QD_OP_EXP,
    QD_OP_LOG,
    QD_OP_SIN,
    QD_OP_COS,
    QD_OP_TAN,
    QD_OP_ASIN,
    QD_OP_ACOS,
    QD_OP_ATAN,
    QD_OP_ATAN2,
    QD_OP_SINH,
    QD_OP_COSH,
    QD_OP_TANH,
    QD_OP_ABS,
    QD_OP_MIN,
    QD_OP_MAX,
    QD_OP_FLOOR, /* ceil, integer, div, mod and rem are written with it; sign with LESS */

    QD_OP_LESS,
    QD_OP_LESS_EQUAL,
    QD_OP_EQUAL,
    QD_OP_NOT,
    QD_OP_AND,
    QD_OP_OR,
    QD_OP_IF, /* condition, then, else; the branch not taken may be undefined */
} qd_op;

typedef struct qd_term {
    qd_op op;
    uint32_t inputs[3]; /* earlier terms of the pattern */
    double number;
} qd_term;

/* Each term stands once and after its inputs. The last is the root. */
typedef struct qd_pattern {
    const qd_term *terms;
    uint32_t term_count, operand_count;
} qd_pattern;

typedef struct qd_formula {
    uint32_t pattern;
    uint32_t operands; /* where they start in the pool of operands */
} qd_formula;

#endif
