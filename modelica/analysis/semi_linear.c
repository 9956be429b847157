/* The two rules for semiLinear() at zero flow (Modelica 3.6, 3.7.4.5), where equations
 * y = max(x, 0) a + min(x, 0) b no longer say what a and b are.
 *
 *   1. Of two with the same x and y, the second becomes their difference over x.
 *   2. If other equations say x = 0 and y = 0, it becomes a = b. */
#include "analysis/model.h"

/* y = x (if x >= 0 then slopes[0] else slopes[1]), with x and y standing for their aliases. */
typedef struct semi_linear {
    uint32_t x, y;
    qd_expr slopes[2];
} semi_linear;

typedef struct search {
    qd_dae *model;
    bool *is_zero;   /* by scalar */
    uint32_t *first; /* by scalar: 1 + the first such equation that has it as y */
} search;

static bool is_signed_operand(const qd_dae *model, qd_expr expr, qd_alias *found) {
    qd_term term = qd_term_of(&model->graph, expr);
    bool is_negated = term.op == QD_OP_NEGATE;
    term = is_negated ? qd_term_of(&model->graph, term.inputs[0]) : term;
    if (term.op != QD_OP_OPERAND)
        return false;
    *found = qd_alias_of(model, term.inputs[0]);
    found->negated ^= is_negated;
    return true;
}

/* Whether it is op(x, 0) times a slope. */
static bool is_half(const qd_graph *graph, qd_expr expr, qd_op op, qd_expr *x, qd_expr *slope) {
    qd_term product = qd_term_of(graph, expr), half = qd_term_of(graph, product.inputs[0]);
    *x = half.inputs[0];
    *slope = product.inputs[1];
    return product.op == QD_OP_MULTIPLY && half.op == op && qd_is_number(graph, half.inputs[1], 0);
}

/* Adds the equation to the model's graph. */
static bool is_semi_linear(qd_dae *model, qd_formula equation, semi_linear *found) {
    qd_graph *graph = &model->graph;
    qd_term root = qd_term_of(graph, qd_expand_formula(graph, model->formulas, equation));
    bool is_reversed = qd_term_of(graph, root.inputs[0]).op == QD_OP_ADD;
    qd_term sum = qd_term_of(graph, root.inputs[!is_reversed]);
    qd_expr above = 0, below = 0, slopes[2] = {0};
    qd_alias x, y;
    if (sum.op != QD_OP_ADD || !is_half(graph, sum.inputs[0], QD_OP_MAX, &above, &slopes[0]) ||
        !is_half(graph, sum.inputs[1], QD_OP_MIN, &below, &slopes[1]) || above != below ||
        !is_signed_operand(model, above, &x) ||
        !is_signed_operand(model, root.inputs[is_reversed], &y))
        return false;
    *found = (semi_linear){.x = x.scalar, .y = y.scalar};
    for (unsigned k = 0; k < 2; k++)
        found->slopes[k ^ x.negated] =
            x.negated == y.negated ? slopes[k] : qd_unary(graph, QD_OP_NEGATE, slopes[k]);
    return true;
}

static qd_expr difference_over_x(qd_graph *graph, semi_linear a, semi_linear b) {
    qd_expr zero = qd_number(graph, 0);
    qd_expr is_forward = qd_binary(graph, QD_OP_LESS_EQUAL, zero, qd_operand(graph, a.x));
    qd_expr difference = qd_if(graph, qd_unary(graph, QD_OP_NO_EVENT, is_forward),
                               qd_binary(graph, QD_OP_SUBTRACT, a.slopes[0], b.slopes[0]),
                               qd_binary(graph, QD_OP_SUBTRACT, a.slopes[1], b.slopes[1]));
    return qd_binary(graph, QD_OP_EQUATION, difference, zero);
}

static void apply_rules(const search *s, uint32_t number) {
    qd_dae *model = s->model;
    qd_graph *graph = &model->graph;
    qd_equation *equations = model->flat->equations.items;
    semi_linear it, first;
    qd_graph_clear(graph);
    if (!is_semi_linear(model, equations[number].formula, &it))
        return;
    qd_expr replacement = QD_NONE;
    if (s->is_zero[it.x] && s->is_zero[it.y])
        replacement = qd_binary(graph, QD_OP_EQUATION, it.slopes[0], it.slopes[1]);
    else if (!s->first[it.y])
        s->first[it.y] = number + 1;
    else if (is_semi_linear(model, equations[s->first[it.y] - 1].formula, &first) &&
             first.x == it.x)
        replacement = difference_over_x(graph, first, it);
    if (replacement != QD_NONE)
        equations[number].formula = qd_intern(graph, model->formulas, replacement);
}

static void note_zero(const search *s, qd_formula equation) {
    const qd_pattern *pattern = qd_pattern_of(s->model->formulas, equation);
    bool is_zero = pattern->operand_count == 1;
    for (const qd_term *it = pattern->terms; is_zero && it < pattern->terms + pattern->term_count;
         it++)
        is_zero = it->op == QD_OP_OPERAND || it->op == QD_OP_EQUATION || it->op == QD_OP_NEGATE ||
                  (it->op == QD_OP_NUMBER && it->number == 0);
    if (is_zero)
        s->is_zero[qd_alias_of(s->model, *qd_formula_operands(s->model->formulas, equation))
                       .scalar] = true;
}

bool qd_may_be_semi_linear(const qd_dae *model, qd_formula formula) {
    return qd_has_op(model, formula, QD_OP_MAX) && qd_has_op(model, formula, QD_OP_MIN);
}

qd_status qd_resolve_zero_flows(qd_dae *model) {
    uint32_t pattern_count = (uint32_t)model->formulas->patterns.count;
    bool *may_be = QD_NEW(&model->scratch, bool, pattern_count), any = false;
    for (uint32_t i = 0; may_be && i < pattern_count; i++)
        any |= may_be[i] = qd_may_be_semi_linear(model, (qd_formula){i, 0});
    if (!any)
        return QD_OK;
    search s = {model, QD_NEW(&model->scratch, bool, model->scalar_count),
                QD_NEW(&model->scratch, uint32_t, model->scalar_count)};
    QD_TRY(qd_model_check(model));
    const qd_equations *equations = &model->flat->equations;
    for (size_t i = 0; i < equations->count; i++)
        note_zero(&s, equations->items[i].formula);
    for (uint32_t i = 0; i < equations->count && !model->graph.exhausted; i++)
        if (may_be[equations->items[i].formula.pattern])
            apply_rules(&s, i);
    return QD_OK;
}
