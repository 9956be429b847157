/* The operators of scalar expressions, and the one table of what each means: its value, its C, its
 * derivative, its Taylor model and its range. Generated code starts with this text. */
#ifndef QD_MODELICA_SYMBOLIC_OPERATOR_H
#define QD_MODELICA_SYMBOLIC_OPERATOR_H

#include "math/series.h"

/* Booleans are 0 and 1, and integers are whole doubles. */
typedef enum qd_op {
    QD_OP_NUMBER,
    QD_OP_DATUM, /* a number that belongs to the formula, not the pattern; never in a shape */
    QD_OP_TIME,
    QD_OP_OPERAND, /* inputs[0] is the operand's position, here and in the next two */

    /* Only until the equations are sorted. */
    QD_OP_DER,
    QD_OP_PRE,
    QD_OP_EQUATION, /* the root of an equation: left = right */
    QD_OP_INITIAL,
    QD_OP_TERMINAL,
    QD_OP_SAMPLE,   /* first, period */
    QD_OP_DELAY,    /* source, lag, the longest lag */
    QD_OP_HOMOTOPY, /* actual, simplified: the first, but that initialization starts from the other
                     */
    QD_OP_NO_EVENT, /* relations and roundings beneath it cause no events */

    /* Its input, which the condition of its branch keeps from being negative. Past that condition's
     * event, compiled code takes it as zero. */
    QD_OP_NONNEGATIVE,

    /* Code that is not inlined. The first two build a list of arguments, and are no values. */
    QD_OP_CALLEE,   /* the empty list, which names the function */
    QD_OP_ARGUMENT, /* list, value: the list with one more */
    QD_OP_CALL,     /* list, which result, a condition without which it is not called but NaN */
    QD_OP_RANDOM,   /* stream, time: uniform on [0, 1), and a function of these and the seed */

    QD_OP_NEGATE,
    QD_OP_ADD,
    QD_OP_SUBTRACT,
    QD_OP_MULTIPLY,
    QD_OP_DIVIDE,
    QD_OP_POWER,
    QD_OP_SQRT,
    QD_OP_EXP,
    QD_OP_LOG,
    QD_OP_LOG10,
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
    QD_OP_REMAINDER, /* as qd_remainder(): its first input, but for round-off */
    QD_OP_FLOOR,     /* ceil, integer, div, mod and rem are written with it; sign with LESS */

    QD_OP_LESS,
    QD_OP_LESS_EQUAL,
    QD_OP_EQUAL,
    QD_OP_NOT,
    QD_OP_AND,
    QD_OP_OR,
    QD_OP_IF, /* condition, then, else; the branch not taken may be undefined */

    QD_OP_COUNT
} qd_op;

typedef enum qd_operator_trait {
    QD_FOLDS = 1 << 0,      /* a function of its inputs alone, so it may be computed at any time */
    QD_ADDITIVE = 1 << 1,   /* a sum or difference of its inputs */
    QD_TOTAL = 1 << 2,      /* finite wherever its inputs are, short of a product's overflow */
    QD_RESTRICTED = 1 << 3, /* undefined for some inputs */
    QD_COSTLY = 1 << 4,     /* dearer than a product, and so worth computing apart */
    QD_STEPPING = 1 << 5,   /* constant between jumps: a relation or a rounding */
    QD_LOGICAL = 1 << 6,    /* its result is a Boolean */
    QD_KEEPS_TYPE = 1 << 7, /* Integers give an Integer */
} qd_operator_trait;

/* A formula in postfix order is made of operators and these. */
typedef enum qd_rule_token {
    QD_RULE_INPUT = QD_OP_COUNT,         /* and two more, for the other inputs */
    QD_RULE_TANGENT = QD_RULE_INPUT + 3, /* the derivative of an input; likewise */
    QD_RULE_RESULT = QD_RULE_TANGENT + 3,
    QD_RULE_ZERO,
    QD_RULE_ONE,
    QD_RULE_LN_10,
    QD_RULE_END,
} qd_rule_token;

/* In the texts of C, $0, $1 and $2 stand for the inputs and $y for the result. */
typedef struct qd_operator_meaning {
    unsigned arity;  /* how many of a term's inputs are terms */
    unsigned traits; /* of qd_operator_trait */
    double (*value)(const double *inputs);
    const char *spelling;            /* the same in C */
    const unsigned char *derivative; /* of the result, in qd_rule_token; NULL if it is zero */

    /* The Taylor model, by its arity. */
    qd_series_unary *unary;
    qd_series_binary *binary;
    void (*ternary)(qd_taylor *y, const qd_taylor *a, const qd_taylor *b, const qd_taylor *c,
                    qd_horizon over);

    /* The range of the result, from those of the inputs. At most one is set. */
    qd_interval (*unary_range)(qd_interval x);
    qd_interval (*binary_range)(qd_interval a, qd_interval b);

    /* For no pulse to hide between two samples: what must move by less than about 1, and what by
     * a small factor. */
    const char *by_shift, *by_factor[2];
} qd_operator_meaning;

extern const qd_operator_meaning qd_operators[QD_OP_COUNT];

static inline unsigned qd_arity(qd_op op) {
    return qd_operators[op].arity;
}

static inline _Bool qd_has_trait(qd_op op, unsigned traits) {
    return (qd_operators[op].traits & traits) != 0;
}

static inline _Bool qd_is_additive(qd_op op) {
    return qd_has_trait(op, QD_ADDITIVE);
}

/* Whether the result follows this input without jumps, so that an equation can be solved for it. */
static inline _Bool qd_is_invertible(qd_op op, unsigned input) {
    if (op == QD_OP_REMAINDER)
        return input == 0;
    return op == QD_OP_IF ? input > 0 : !qd_has_trait(op, QD_STEPPING | QD_LOGICAL);
}

static inline _Bool qd_has_operand(qd_op op) {
    return op >= QD_OP_OPERAND && op <= QD_OP_PRE;
}

/* The value of an operation that has inputs. An equation gives left - right, and the rest is as
 * during initialization: sample() is false and a delay is its source. */
static inline double qd_compute(qd_op op, double a, double b, double c) {
    const double inputs[] = {a, b, c};
    return qd_operators[op].value ? qd_operators[op].value(inputs) : __builtin_nan("");
}

/* The Taylor model of an operation that folds. Only the inputs that it has are read. */
void qd_compute_series(qd_op op, qd_taylor *y, const qd_taylor *const *inputs, qd_horizon over);

/* Among models of which some are known to be constant, the origin tells which are not. */
static inline _Bool qd_varies(const qd_taylor *x) {
    return x->origin != 0;
}

/* As above, for such inputs. With a steady factor, divisor or condition a polynomial stays one,
 * whose remainder falls with a high power of the span. The result varies. */
void qd_compute_mixed_series(qd_op op, qd_taylor *y, const qd_taylor *const *inputs,
                             qd_horizon over);

qd_interval qd_compute_range(qd_op op, const qd_interval *inputs);

#endif
