/* Makes a state of each variable under der(). Where that is a whole expression, which flattening
 * has named, the chain rule gives its derivative an equation instead. */
#include "analysis/rewrite.h"
#include "symbolic/differentiate.h"

/* The scalar that an equation defines if flattening made it up, or else QD_NONE. One that stands
 * for a derivative is a state itself if it is differentiated again. */
static uint32_t named_expression(const qd_dae *model, qd_formula equation) {
    const qd_pattern *pattern = qd_pattern_of(model->formulas, equation);
    if (pattern->terms[0].op != QD_OP_OPERAND || pattern->terms[pattern->term_count - 1].inputs[0])
        return QD_NONE;
    uint32_t scalar = *qd_formula_operands(model->formulas, equation);
    bool is_named =
        qd_quantity_at(model, scalar)->is_made_up && !qd_has_op(model, equation, QD_OP_DER);
    return is_named ? scalar : QD_NONE;
}

static qd_expr rate_of_leaf(void *context, qd_graph *graph, qd_expr leaf) {
    (void)context;
    qd_term term = qd_term_of(graph, leaf);
    return term.op == QD_OP_OPERAND ? qd_leaf(graph, QD_OP_DER, term.inputs[0])
                                    : qd_number(graph, term.op == QD_OP_TIME);
}

static qd_status apply_chain_rule(qd_dae *model, qd_equation equation) {
    if (qd_has_op(model, equation.formula, QD_OP_DELAY))
        return QD_REFUSE(model, equation.place, "der() of a delay is not supported");
    qd_graph *graph = &model->graph;
    qd_graph_clear(graph);
    qd_term root = qd_term_of(graph, qd_expand_formula(graph, model->formulas, equation.formula));
    qd_expr left = rate_of_leaf(NULL, graph, root.inputs[0]);
    qd_expr right = qd_total_slope(graph, root.inputs[1], rate_of_leaf, NULL);
    equation.formula =
        qd_intern(graph, model->formulas, qd_binary(graph, QD_OP_EQUATION, left, right));
    QD_APPEND(model, &model->flat->equations, equation);
    return qd_model_check(model);
}

/* `namings` gives, by scalar, 1 + the equation that names an expression so. */
static qd_status mark_states(qd_dae *model, qd_formula formula, const uint32_t *namings) {
    qd_pattern pattern = *qd_pattern_of(model->formulas, formula);
    for (const qd_term *term = pattern.terms; term < pattern.terms + pattern.term_count; term++) {
        if (term->op != QD_OP_DER)
            continue;
        uint32_t scalar = qd_formula_operands(model->formulas, formula)[term->inputs[0]];
        qd_quantity *quantity = qd_quantity_at(model, scalar);
        if (quantity->kind != QD_KIND_ALGEBRAIC || quantity->partner != QD_NONE)
            continue;
        if (namings[scalar]) {
            qd_rate_of(model, scalar);
            QD_TRY(apply_chain_rule(model, model->flat->equations.items[namings[scalar] - 1]));
        } else {
            quantity->kind = QD_KIND_STATE;
            quantity->origin = QD_GIVEN;
        }
    }
    return QD_OK;
}

qd_status qd_find_states(qd_dae *model) {
    const qd_flat *flat = model->flat;
    uint32_t *namings = QD_NEW(&model->scratch, uint32_t, model->scalar_count);
    QD_TRY(qd_model_check(model));
    for (uint32_t i = 0; i < flat->equations.count; i++) {
        uint32_t scalar = named_expression(model, flat->equations.items[i].formula);
        if (scalar != QD_NONE && !namings[scalar])
            namings[scalar] = i + 1;
    }
    for (size_t i = 0; i < flat->statements.count; i++)
        QD_TRY(mark_states(model, flat->statements.items[i].value, namings));
    for (size_t i = 0; i < flat->equations.count; i++)
        QD_TRY(mark_states(model, flat->equations.items[i].formula, namings));
    /* Index reduction then finds the derivative, if the variable turns out to be no state. */
    for (size_t i = 0; i < flat->initial_equations.count; i++)
        QD_TRY(mark_states(model, flat->initial_equations.items[i].formula, namings));
    return QD_OK;
}
