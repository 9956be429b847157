#include "symbolic/operator.h"

#include "symbolic/rounding.h"

#include <assert.h>
#include <math.h>
#include <stdbool.h>

/* ---- Values ---- */

/* A relation of a NaN is NaN, and so is whatever tests it. AND and OR test their second input only
 * if the first leaves the result open. */
static double truth(bool holds, const double *x) {
    return isunordered(x[0], x[1]) ? (double)NAN : holds;
}

static double choice(double condition, double then, double otherwise) {
    if (isnan(condition))
        return condition;
    return condition != 0 ? then : otherwise;
}

#define VALUE(name, formula)                                                                       \
    static double value_##name(const double *x) {                                                  \
        (void)x;                                                                                   \
        return formula;                                                                            \
    }

VALUE(first, x[0])
VALUE(zero, 0)
VALUE(negate, -x[0])
VALUE(add, x[0] + x[1])
VALUE(subtract, x[0] - x[1])
VALUE(multiply, x[0] * x[1])
VALUE(divide, x[0] / x[1])
VALUE(power, pow(x[0], x[1]))
VALUE(sqrt, sqrt(x[0]))
VALUE(exp, exp(x[0]))
VALUE(log, log(x[0]))
VALUE(log10, log10(x[0]))
VALUE(sin, sin(x[0]))
VALUE(cos, cos(x[0]))
VALUE(tan, tan(x[0]))
VALUE(asin, asin(x[0]))
VALUE(acos, acos(x[0]))
VALUE(atan, atan(x[0]))
VALUE(atan2, atan2(x[0], x[1]))
VALUE(sinh, sinh(x[0]))
VALUE(cosh, cosh(x[0]))
VALUE(tanh, tanh(x[0]))
VALUE(abs, fabs(x[0]))
VALUE(min, x[0] < x[1] || isnan(x[0]) ? x[0] : x[1])
VALUE(max, x[0] > x[1] || isnan(x[0]) ? x[0] : x[1])
VALUE(remainder, qd_remainder(x[0], x[1], x[2]))
VALUE(floor, qd_floor(x[0]))
VALUE(less, truth(x[0] < x[1], x))
VALUE(less_equal, truth(x[0] <= x[1], x))
VALUE(equal, truth(x[0] == x[1], x))
VALUE(complement, choice(x[0], 0, 1))
VALUE(both, choice(x[0], x[1], 0))
VALUE(either, choice(x[0], 1, x[1]))
VALUE(branch, choice(x[0], x[1], x[2]))

/* ---- Taylor models and ranges that core/math does not have as they are ---- */

static void series_first(qd_taylor *y, const qd_taylor *x, qd_horizon over) {
    qd_series_scale(y, x, 1, 0, over);
}

static void series_negate(qd_taylor *y, const qd_taylor *x, qd_horizon over) {
    qd_series_scale(y, x, -1, 0, over);
}

static void series_add(qd_taylor *y, const qd_taylor *a, const qd_taylor *b, qd_horizon over) {
    qd_series_add(y, a, 1, b, over);
}

static void series_subtract(qd_taylor *y, const qd_taylor *a, const qd_taylor *b, qd_horizon over) {
    qd_series_add(y, a, -1, b, over);
}

static void series_log10(qd_taylor *y, const qd_taylor *x, qd_horizon over) {
    qd_series_log(y, x, over);
    qd_series_scale(y, y, M_LOG10E, 0, over);
    y->c[0] = log10(x->c[0]);
}

static void series_sin(qd_taylor *y, const qd_taylor *x, qd_horizon over) {
    qd_series_sincos(y, &(qd_taylor){0}, x, over);
}

static void series_cos(qd_taylor *y, const qd_taylor *x, qd_horizon over) {
    qd_series_sincos(&(qd_taylor){0}, y, x, over);
}

static void series_remainder(qd_taylor *y, const qd_taylor *rest, const qd_taylor *divisor,
                             const qd_taylor *multiple, qd_horizon over) {
    qd_series_scale(y, rest, 1, 0, over);
    y->c[0] = qd_remainder(rest->c[0], divisor->c[0], multiple->c[0]);
}

static void series_floor(qd_taylor *y, const qd_taylor *x, qd_horizon over) {
    qd_series_floor(y, x, over);
    y->c[0] = isfinite(x->c[0]) ? y->c[0] : NAN;
}

static qd_interval range_first(qd_interval x) {
    return x;
}

static qd_interval range_log10(qd_interval x) {
    return qd_interval_multiply(qd_interval_log(x), (qd_interval){M_LOG10E, M_LOG10E});
}

/* That of a truth value runs from whether it surely holds to whether it may. */
static qd_interval range_less(qd_interval a, qd_interval b) {
    return (qd_interval){a.high < b.low, a.low < b.high};
}

static qd_interval range_less_equal(qd_interval a, qd_interval b) {
    return (qd_interval){a.high <= b.low, a.low <= b.high};
}

static qd_interval range_equal(qd_interval a, qd_interval b) {
    return (qd_interval){a.high <= b.low && b.high <= a.low, a.low <= b.high && b.low <= a.high};
}

/* ---- The notation of derivatives: dy, for y = op(a, b, c) ---- */

#define RULE(...) ((const unsigned char[]){__VA_ARGS__, QD_RULE_END})
#define OF(op, ...) __VA_ARGS__, QD_OP_##op
#define PLUS(...) OF(ADD, __VA_ARGS__)
#define MINUS(...) OF(SUBTRACT, __VA_ARGS__)
#define TIMES(...) OF(MULTIPLY, __VA_ARGS__)
#define OVER(...) OF(DIVIDE, __VA_ARGS__)
#define BELOW(...) OF(NO_EVENT, OF(LESS, __VA_ARGS__))

enum {
    A = QD_RULE_INPUT,
    B,
    DA = QD_RULE_TANGENT,
    DB,
    DC,
    Y = QD_RULE_RESULT,
    ZERO = QD_RULE_ZERO,
    ONE = QD_RULE_ONE,
    LN_10 = QD_RULE_LN_10,
};

enum {
    EXACT = QD_FOLDS | QD_TOTAL | QD_KEEPS_TYPE,
    ELEMENTARY = QD_FOLDS | QD_COSTLY,
    CONNECTIVE = QD_FOLDS | QD_TOTAL | QD_LOGICAL,
    RELATION = CONNECTIVE | QD_STEPPING,
};

/* A function of one input that has one name in C, in core/math and above. */
#define NAMED(name, more_traits)                                                                   \
    1, ELEMENTARY | (more_traits), value_##name, #name "($0)", .unary = qd_series_##name,          \
                                                               .unary_range = qd_interval_##name

/* NOT, AND and OR are rewritten as arithmetic before C or a Taylor model is made of them. */
const qd_operator_meaning qd_operators[QD_OP_COUNT] = {
    [QD_OP_EQUATION] = {2, QD_ADDITIVE, value_subtract, .derivative = RULE(MINUS(DA, DB))},
    [QD_OP_SAMPLE] = {2, QD_LOGICAL, .value = value_zero},
    [QD_OP_DELAY] = {3, .value = value_first},
    [QD_OP_HOMOTOPY] = {2, .value = value_first, .derivative = RULE(DA)},
    [QD_OP_NO_EVENT] = {1, QD_ADDITIVE | QD_TOTAL | QD_KEEPS_TYPE, value_first, "$0",
                        .derivative = RULE(OF(NO_EVENT, DA))},
    [QD_OP_NONNEGATIVE] = {1, EXACT | QD_ADDITIVE, value_first, "$0", RULE(DA),
                           .unary = series_first, .unary_range = range_first},

    [QD_OP_ARGUMENT] = {2, .spelling = "{&$0, $1}"},
    [QD_OP_CALL] =
        {3, QD_RESTRICTED | QD_COSTLY,
         .spelling = "$2 > 0 ? qd_runtime_of(kernel)->invoke(kernel, frame, operands, t, &$0, $1)"
                     " : __builtin_nan(\"\")"},
    [QD_OP_RANDOM] = {2, .spelling = "qd_runtime_of(kernel)->draw(frame, $0, $1)"},

    [QD_OP_NEGATE] = {1, EXACT | QD_ADDITIVE, value_negate, "-$0", RULE(OF(NEGATE, DA)),
                      .unary = series_negate, .unary_range = qd_interval_negate},
    [QD_OP_ADD] = {2, EXACT | QD_ADDITIVE, value_add, "$0 + $1", RULE(PLUS(DA, DB)),
                   .binary = series_add, .binary_range = qd_interval_add},
    [QD_OP_SUBTRACT] = {2, EXACT | QD_ADDITIVE, value_subtract, "$0 - $1", RULE(MINUS(DA, DB)),
                        .binary = series_subtract, .binary_range = qd_interval_subtract},
    [QD_OP_MULTIPLY] = {2, EXACT, value_multiply, "qd_product($0, $1)",
                        RULE(PLUS(TIMES(DA, B), TIMES(A, DB))), .binary = qd_series_multiply,
                        .binary_range = qd_interval_multiply},
    [QD_OP_DIVIDE] = {2, ELEMENTARY | QD_RESTRICTED, value_divide, "$0 / $1",
                      RULE(OVER(MINUS(DA, TIMES(Y, DB)), B)), .binary = qd_series_divide,
                      .binary_range = qd_interval_divide, .by_factor = {"$1"}},
    /* A power that underflows has lost its measure. */
    [QD_OP_POWER] = {2, ELEMENTARY | QD_RESTRICTED, value_power, "pow($0, $1)",
                     RULE(PLUS(TIMES(TIMES(B, OF(POWER, A, MINUS(B, ONE))), DA),
                               TIMES(TIMES(Y, OF(LOG, A)), DB))),
                     .binary = qd_series_power, .binary_range = qd_interval_power,
                     .by_factor = {"$0", "$y == 0 && $0 != 0 ? __builtin_nan(\"\") : $y"}},

    [QD_OP_SQRT] = {1, ELEMENTARY | QD_RESTRICTED, value_sqrt, "__builtin_sqrt($0)",
                    RULE(OVER(DA, PLUS(Y, Y))), .unary = qd_series_sqrt,
                    .unary_range = qd_interval_sqrt, .by_factor = {"$0"}},
    [QD_OP_EXP] = {NAMED(exp, 0), .derivative = RULE(TIMES(Y, DA)), .by_shift = "$0"},
    [QD_OP_LOG] = {NAMED(log, QD_RESTRICTED), .derivative = RULE(OVER(DA, A)), .by_factor = {"$0"}},
    [QD_OP_LOG10] = {1, ELEMENTARY | QD_RESTRICTED, value_log10, "log10($0)",
                     RULE(OVER(DA, TIMES(LN_10, A))), .unary = series_log10,
                     .unary_range = range_log10, .by_factor = {"$0"}},
    [QD_OP_SIN] = {1, ELEMENTARY | QD_TOTAL, value_sin, "sin($0)", RULE(TIMES(OF(COS, A), DA)),
                   .unary = series_sin, .unary_range = qd_interval_sin, .by_shift = "$0"},
    [QD_OP_COS] = {1, ELEMENTARY | QD_TOTAL, value_cos, "cos($0)",
                   RULE(OF(NEGATE, TIMES(OF(SIN, A), DA))), .unary = series_cos,
                   .unary_range = qd_interval_cos, .by_shift = "$0"},
    [QD_OP_TAN] = {NAMED(tan, 0), .derivative = RULE(TIMES(PLUS(ONE, TIMES(Y, Y)), DA)),
                   .by_shift = "$0", .by_factor = {"cos($0)"}},
    [QD_OP_ASIN] = {NAMED(asin, QD_RESTRICTED),
                    .derivative = RULE(OVER(DA, OF(SQRT, MINUS(ONE, TIMES(A, A))))),
                    .by_factor = {"1 - $0 * $0"}},
    [QD_OP_ACOS] = {NAMED(acos, QD_RESTRICTED),
                    .derivative = RULE(OF(NEGATE, OVER(DA, OF(SQRT, MINUS(ONE, TIMES(A, A)))))),
                    .by_factor = {"1 - $0 * $0"}},
    [QD_OP_ATAN] = {NAMED(atan, 0), .derivative = RULE(OVER(DA, PLUS(ONE, TIMES(A, A)))),
                    .by_factor = {"1 + $0 * $0"}},
    [QD_OP_ATAN2] = {2, ELEMENTARY, value_atan2, "atan2($0, $1)",
                     RULE(OVER(MINUS(TIMES(B, DA), TIMES(A, DB)), PLUS(TIMES(A, A), TIMES(B, B)))),
                     .binary = qd_series_atan2, .binary_range = qd_interval_atan2,
                     .by_factor = {"$0", "$0 * $0 + $1 * $1"}},
    [QD_OP_SINH] = {NAMED(sinh, 0), .derivative = RULE(TIMES(OF(COSH, A), DA)), .by_shift = "$0"},
    [QD_OP_COSH] = {NAMED(cosh, 0), .derivative = RULE(TIMES(OF(SINH, A), DA)), .by_shift = "$0"},
    [QD_OP_TANH] = {NAMED(tanh, QD_TOTAL), .derivative = RULE(TIMES(MINUS(ONE, TIMES(Y, Y)), DA)),
                    .by_shift = "$0"},

    [QD_OP_ABS] = {1, EXACT, value_abs, "__builtin_fabs($0)",
                   RULE(OF(IF, BELOW(A, ZERO), OF(NEGATE, DA), DA)), .unary = qd_series_abs,
                   .unary_range = qd_interval_abs, .by_factor = {"$0"}},
    [QD_OP_MIN] = {2, EXACT, value_min, "($0 < $1) | ($0 != $0) ? $0 : $1",
                   RULE(OF(IF, BELOW(A, B), DA, DB)), .binary = qd_series_min,
                   .binary_range = qd_interval_min, .by_factor = {"$0 - $1"}},
    [QD_OP_MAX] = {2, EXACT, value_max, "($0 > $1) | ($0 != $0) ? $0 : $1",
                   RULE(OF(IF, BELOW(B, A), DA, DB)), .binary = qd_series_max,
                   .binary_range = qd_interval_max, .by_factor = {"$0 - $1"}},
    [QD_OP_REMAINDER] = {3, EXACT, value_remainder, "qd_remainder($0, $1, $2)", RULE(DA),
                         .ternary = series_remainder, .unary_range = range_first},
    [QD_OP_FLOOR] = {1, QD_FOLDS | QD_TOTAL | QD_STEPPING, value_floor, "qd_floor($0)",
                     .unary = series_floor, .unary_range = qd_interval_floor, .by_shift = "2 * $y",
                     .by_factor = {"($0 - $y) * (1 + $y - $0)"}},

    [QD_OP_LESS] = {2, RELATION, value_less, "$0 < $1 ? 1. : $0 >= $1 ? 0. : $0 + $1",
                    .binary = qd_series_less, .binary_range = range_less, .by_factor = {"$0 - $1"}},
    [QD_OP_LESS_EQUAL] = {2, RELATION, value_less_equal, "$0 <= $1 ? 1. : $0 > $1 ? 0. : $0 + $1",
                          .binary = qd_series_less_equal, .binary_range = range_less_equal,
                          .by_factor = {"$0 - $1"}},
    [QD_OP_EQUAL] = {2, RELATION, value_equal,
                     "$0 == $1 ? 1. : __builtin_isunordered($0, $1) ? $0 + $1 : 0.",
                     .binary = qd_series_equal, .binary_range = range_equal,
                     .by_factor = {"$0 - $1"}},
    [QD_OP_NOT] = {1, CONNECTIVE, .value = value_complement},
    [QD_OP_AND] = {2, CONNECTIVE, .value = value_both},
    [QD_OP_OR] = {2, CONNECTIVE, .value = value_either},
    [QD_OP_IF] = {3, EXACT, value_branch, "$0 != $0 ? $0 : $0 != 0 ? $1 : $2",
                  RULE(OF(IF, A, DB, DC)), .ternary = qd_series_if},
};

void qd_compute_series(qd_op op, qd_taylor *y, const qd_taylor *const *inputs, qd_horizon over) {
    const qd_operator_meaning *meaning = &qd_operators[op];
    assert(meaning->unary || meaning->binary || meaning->ternary);
    if (meaning->unary)
        meaning->unary(y, inputs[0], over);
    else if (meaning->binary)
        meaning->binary(y, inputs[0], inputs[1], over);
    else
        meaning->ternary(y, inputs[0], inputs[1], inputs[2], over);
}

void qd_compute_mixed_series(qd_op op, qd_taylor *y, const qd_taylor *const *inputs,
                             qd_horizon over) {
    const qd_taylor *a = inputs[0], *b = inputs[1];
    if (op == QD_OP_IF && !qd_varies(a)) {
        *y = *inputs[a->c[0] != 0 ? 1 : 2];
        y->c[0] = isnan(a->c[0]) ? NAN : y->c[0];
    } else if (op == QD_OP_DIVIDE && !qd_varies(b)) {
        qd_series_scale(y, a, 1 / b->c[0], 0, over);
        y->c[0] = a->c[0] / b->c[0];
    } else if (op == QD_OP_MULTIPLY && !(qd_varies(a) && qd_varies(b))) {
        qd_series_scale(y, qd_varies(a) ? a : b, (qd_varies(a) ? b : a)->c[0], 0, over);
    } else {
        qd_compute_series(op, y, inputs, over);
    }
    y->origin = 1;
}

qd_interval qd_compute_range(qd_op op, const qd_interval *inputs) {
    const qd_operator_meaning *meaning = &qd_operators[op];
    if (op == QD_OP_IF && inputs[0].low == inputs[0].high)
        return inputs[inputs[0].low != 0 ? 1 : 2];
    if (op == QD_OP_IF)
        return qd_interval_hull(inputs[1], inputs[2]);
    if (meaning->unary_range)
        return meaning->unary_range(inputs[0]);
    return meaning->binary_range ? meaning->binary_range(inputs[0], inputs[1])
                                 : (qd_interval){-INFINITY, INFINITY};
}
