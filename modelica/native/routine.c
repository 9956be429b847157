#include "native/routine.h"

#include <math.h>
#include <stdlib.h>

/* A term of the original pattern, with what later terms may want to regroup. */
typedef struct rewritten {
    qd_expr expr;
    bool varies; /* between events */
    bool is_time;
    qd_expr offset; /* if is_time, expr is this plus the elapsed time */
} rewritten;

static qd_expr whole_power(qd_graph *graph, qd_expr base, unsigned exponent) {
    if (exponent == 0)
        return qd_number(graph, 1);
    qd_expr half = whole_power(graph, base, exponent / 2);
    qd_expr even = qd_binary(graph, QD_OP_MULTIPLY, half, half);
    return exponent % 2 ? qd_binary(graph, QD_OP_MULTIPLY, even, base) : even;
}

/* Products and a square root are several times faster than pow(). */
static qd_expr power(qd_graph *graph, qd_expr base, qd_expr exponent) {
    qd_term literal = qd_term_of(graph, exponent);
    double size = fabs(literal.number);
    if (literal.op != QD_OP_NUMBER || size > QD_MAX_SPELLED_POWER || 2 * size != floor(2 * size))
        return qd_binary(graph, QD_OP_POWER, base, exponent);
    qd_expr result = whole_power(graph, base, (unsigned)size);
    if (size != floor(size))
        result = qd_binary(graph, QD_OP_MULTIPLY, result, qd_unary(graph, QD_OP_SQRT, base));
    return literal.number < 0 ? qd_binary(graph, QD_OP_DIVIDE, qd_number(graph, 1), result)
                              : result;
}

/* A late start cancels against an offset before the elapsed time can lose digits to it. */
static rewritten time_plus(qd_graph *graph, qd_expr offset) {
    qd_expr sum = qd_binary(graph, QD_OP_ADD, offset, qd_leaf(graph, QD_OP_TIME, QD_ELAPSED));
    return (rewritten){.expr = sum, .varies = true, .is_time = true, .offset = offset};
}

/* The `if` hides an undefined b where a decides. The extreme keeps a's doubt about its own value,
 * which an `if` drops when that is about one instant. */
static qd_expr connective(qd_graph *graph, qd_op op, qd_expr a, qd_expr b) {
    if (op == QD_OP_AND)
        return qd_binary(graph, QD_OP_MIN, a, qd_if(graph, a, b, qd_number(graph, 0)));
    return qd_binary(graph, QD_OP_MAX, a, qd_if(graph, a, qd_number(graph, 1), b));
}

static qd_expr plain(qd_graph *graph, qd_op op, const qd_expr *in) {
    switch (op) {
    case QD_OP_POWER: return power(graph, in[0], in[1]);
    case QD_OP_NONNEGATIVE:
        return qd_binary(graph, QD_OP_MAX, qd_apply(graph, op, in), qd_number(graph, 0));
    case QD_OP_NOT: return qd_binary(graph, QD_OP_SUBTRACT, qd_number(graph, 1), in[0]);
    case QD_OP_AND:
    case QD_OP_OR: return connective(graph, op, in[0], in[1]);
    default: return qd_apply(graph, op, in);
    }
}

static rewritten rewrite_operation(qd_graph *graph, qd_op op, const rewritten *in) {
    const rewritten *a = &in[0], *b = &in[1];
    if (op == QD_OP_NO_EVENT)
        return *a;
    op = op == QD_OP_EQUATION ? QD_OP_SUBTRACT : op;
    if (op == QD_OP_ADD && b->is_time) {
        a = &in[1];
        b = &in[0];
    }
    if ((op == QD_OP_ADD || op == QD_OP_SUBTRACT) && a->is_time && !b->varies)
        return time_plus(graph, qd_binary(graph, op, a->offset, b->expr));
    if (op == QD_OP_SUBTRACT && b->is_time && !a->varies) {
        qd_expr reversed = time_plus(graph, qd_binary(graph, op, b->offset, a->expr)).expr;
        return (rewritten){.expr = qd_unary(graph, QD_OP_NEGATE, reversed), .varies = true};
    }
    return (rewritten){.expr = plain(graph, op, (qd_expr[3]){in[0].expr, in[1].expr, in[2].expr}),
                       .varies = in[0].varies || in[1].varies || in[2].varies};
}

/* A compiled function reads its steady operands in place. So a table adds nothing to the C, and a
 * call takes only as long as its search. Returns the list of the other arguments. */
static qd_expr without_steady_operands(qd_graph *graph, qd_expr list, const qd_shape *shape,
                                       qd_arena *arena) {
    uint32_t length = 0;
    const qd_callee *whole =
        graph->exhausted ? NULL : qd_callee_of(graph->terms.items, list, &length);
    if (!whole || !whole->function)
        return list;
    qd_callee *callee = qd_arena_copy(arena, whole, 1, sizeof *whole);
    uint32_t *sources = QD_NEW(arena, uint32_t, length), *listed = QD_NEW(arena, uint32_t, length);
    if (arena->exhausted)
        return list;
    for (uint32_t i = length; i-- > 0; list = qd_term_of(graph, list).inputs[0])
        sources[i] = qd_term_of(graph, list).inputs[1];
    list = qd_callee_term(graph, callee);
    uint32_t count = 0;
    for (uint32_t i = 0; i < length; i++) {
        qd_term item = qd_term_of(graph, sources[i]);
        if (item.op == QD_OP_OPERAND && item.inputs[0] >= shape->continuous_end &&
            i < whole->argument_count) {
            sources[i] = item.inputs[0];
            callee->argument_count--;
            continue;
        }
        list = qd_binary(graph, QD_OP_ARGUMENT, list, sources[i]);
        sources[i] = QD_LISTED + count;
        listed[count++] = i;
    }
    callee->sources = sources;
    callee->listed = listed;
    return list;
}

static rewritten rewrite(qd_graph *graph, const qd_shape *shape, const uint32_t *positions,
                         const qd_term *term, const rewritten *earlier, qd_arena *arena) {
    if (term->op == QD_OP_NUMBER)
        return (rewritten){.expr = qd_number(graph, term->number)};
    if (term->op == QD_OP_CALLEE)
        return (rewritten){.expr = qd_callee_term(graph, term->callee)};
    if (term->op == QD_OP_TIME)
        return time_plus(graph, qd_leaf(graph, QD_OP_TIME, QD_START));
    if (term->op == QD_OP_OPERAND) {
        uint32_t position = positions ? positions[term->inputs[0]] : term->inputs[0];
        return (rewritten){.expr = qd_operand(graph, position),
                           .varies = position < shape->continuous_end};
    }
    rewritten inputs[3] = {0};
    for (unsigned k = 0; k < qd_arity(term->op); k++)
        inputs[k] = earlier[term->inputs[k]];
    /* A missing value keeps Newton's method off the flat side of a clamp. */
    if (term->op == QD_OP_NONNEGATIVE && positions)
        return inputs[0];
    if (term->op == QD_OP_CALL)
        inputs[0].expr = without_steady_operands(graph, inputs[0].expr, shape, arena);
    return rewrite_operation(graph, term->op, inputs);
}

static bool keep(qd_routine *routine, qd_graph *graph, qd_expr root, qd_arena *arena) {
    qd_formulas store = {0};
    qd_formula formula = qd_intern(graph, &store, root);
    if (!graph->exhausted) {
        qd_pattern *pattern = &routine->pattern;
        *pattern = *qd_pattern_of(&store, formula);
        pattern->terms = qd_arena_copy(arena, pattern->terms, pattern->term_count, sizeof(qd_term));
        routine->positions = qd_arena_copy(arena, qd_formula_operands(&store, formula),
                                           pattern->operand_count, sizeof(uint32_t));
    }
    qd_formulas_free(&store);
    return !graph->exhausted && !arena->exhausted;
}

bool qd_make_routine(qd_routine *routine, const qd_shape *shape, const qd_pattern *pattern,
                     const uint32_t *positions, qd_graph *graph, qd_arena *arena) {
    rewritten *terms = calloc(pattern->term_count, sizeof *terms);
    if (!terms)
        return false;
    qd_graph_clear(graph);
    for (uint32_t i = 0; i < pattern->term_count; i++)
        terms[i] = rewrite(graph, shape, positions, &pattern->terms[i], terms, arena);
    qd_expr root = terms[pattern->term_count - 1].expr;
    free(terms);
    *routine = (qd_routine){.shape = *shape};
    return keep(routine, graph, root, arena) && qd_classify_routine(routine);
}

qd_expr qd_expand_routine(qd_graph *graph, const qd_routine *routine) {
    qd_graph_clear(graph);
    return qd_expand_pattern(graph, &routine->pattern, routine->positions, NULL);
}

uint32_t qd_find_callee(const qd_routine *routine, const qd_callee *callee) {
    uint32_t at = 0;
    for (const qd_term *term = routine->pattern.terms;
         term[at].op != QD_OP_CALLEE || term[at].callee != callee;)
        at++;
    return at;
}
