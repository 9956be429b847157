/* Makes the formulas cheap to run. Short algebraic definitions are inlined, since a node that reads
 * only leaves is the fastest; and what varies less than its reader is computed apart from it. */
#include "analysis/rewrite.h"

/* The depth keeps a long chain from making a shape of each link. The width keeps the partial sums
 * of a long sum apart, and with the readers it keeps the dependencies from multiplying. */
enum {
    LONGEST_INLINED = 48, /* terms: by then a node's own call is a tenth of its work */
    DEEPEST_INLINED = 6,  /* as from a flow through a connector and a component's law to a state */
    WIDEST_INLINED = 7,   /* continuous operands: a stencil in three dimensions */
    MANY_READERS = 5,     /* more than the neighbours in a plane */
    LONGEST_SHARED = 8,   /* for one with many readers: a scaled difference, or a sine of time */
    LONGEST_READER = 256, /* beyond which its series would use up an allowance (programs.c) */
    TINY = 2,             /* terms, as in -x, or operands, as in x - y */
};

static uint32_t length_of(const qd_dae *model, qd_formula formula) {
    return qd_pattern_of(model->formulas, formula)->term_count;
}

static qd_replacement inline_up_to(qd_dae *model, const void *longest, qd_op op, uint32_t operand) {
    (void)op;
    const qd_quantity *quantity = qd_quantity_at(model, operand);
    if (quantity->is_inlined &&
        length_of(model, quantity->definition) <= *(const uint32_t *)longest)
        return qd_by_formula(quantity->definition);
    return qd_by_quantity(operand);
}

static qd_replacement inline_steady(qd_dae *model, const void *context, qd_op op,
                                    uint32_t operand) {
    (void)context;
    return inline_up_to(model, &(uint32_t){qd_is_continuous(model, operand) ? 1 : TINY}, op,
                        operand);
}

static qd_status rewrite_inlining(qd_dae *model, qd_rewrite_subject *subject,
                                  void (*transform)(qd_rewriter *, qd_sketch *)) {
    size_t length = length_of(model, subject->formula);
    QD_EACH_OPERAND (operand, model, subject->formula)
        if (qd_quantity_at(model, *operand)->is_inlined)
            length += length_of(model, qd_quantity_at(model, *operand)->definition);
    uint32_t longest = length <= LONGEST_READER ? LONGEST_INLINED : TINY;
    qd_rewrite_subject given = *subject;
    QD_TRY(qd_rewrite(model, (qd_rewrite_rule){inline_up_to, &longest, transform}, subject));
    if (subject->recipe < model->inlining_end)
        return QD_OK;
    *subject = given;
    return qd_rewrite(model, (qd_rewrite_rule){inline_steady, NULL, transform}, subject);
}

static bool is_costly(qd_op op) {
    return qd_has_trait(op, QD_COSTLY);
}

/* A discrete value is computed at every change, so only one that is surely needed may be hoisted:
 * in a branch not taken it might be undefined. */
static qd_expr hoist(qd_rewriter *rewriter, qd_expr expr, qd_variation reader, bool is_sure) {
    qd_variation kind = qd_kind_of(rewriter, expr);
    qd_op op = qd_term_of(rewriter->graph, expr).op;
    if (kind >= reader || qd_arity(op) == 0 || op == QD_OP_ARGUMENT ||
        (kind == QD_KIND_DISCRETE && !(is_sure && qd_contains(rewriter->graph, expr, is_costly))))
        return expr;
    return qd_extract(rewriter, expr, kind, QD_DERIVED);
}

static qd_expr hoist_inputs(qd_rewriter *rewriter, qd_expr original, qd_op op, const qd_expr *in) {
    if (op == QD_OP_NO_EVENT)
        return in[0];
    qd_variation kind = qd_kind_of(rewriter, original);
    qd_expr inputs[3] = {0};
    for (unsigned k = 0; k < qd_arity(op); k++)
        inputs[k] = hoist(rewriter, in[k], kind,
                          qd_is_marked(rewriter, original) && qd_is_always_evaluated(op, k));
    return qd_apply(rewriter->graph, op, inputs);
}

static void hoist_parameters(qd_rewriter *rewriter, qd_sketch *sketch) {
    sketch->value = qd_map(rewriter, sketch->value, hoist_inputs);
}

static bool is_steady(qd_rewriter *rewriter, qd_expr expr) {
    return qd_kind_of(rewriter, expr) < QD_KIND_ALGEBRAIC;
}

static qd_expr scale(qd_rewriter *rewriter, qd_expr varying, qd_op op, qd_expr steady) {
    qd_graph *graph = rewriter->graph;
    qd_term term = qd_term_of(graph, varying);
    qd_expr factor = qd_number(graph, 1);
    if (term.op == QD_OP_MULTIPLY && is_steady(rewriter, term.inputs[0])) {
        factor = term.inputs[0];
        varying = term.inputs[1];
    }
    return qd_binary(graph, QD_OP_MULTIPLY, qd_binary(graph, op, factor, steady), varying);
}

/* A product of a discrete value is too cheap to be worth an action of its own, unlike a quotient.
 * Not for one that meets only steady values, which it may cancel exactly. */
static qd_expr as_product(qd_rewriter *rewriter, qd_expr expr) {
    qd_term term = qd_term_of(rewriter->graph, expr);
    bool is_quotient = term.op == QD_OP_DIVIDE && qd_kind_of(rewriter, expr) == QD_KIND_DISCRETE &&
                       qd_kind_of(rewriter, term.inputs[1]) == QD_KIND_PARAMETER;
    return is_quotient ? scale(rewriter, term.inputs[0], term.op, term.inputs[1]) : expr;
}

/* a * x / b becomes (a / b) * x. That rounds differently, so only derivatives get it: a condition
 * or an output that is exactly on a value stays there. */
static qd_expr gather_factors(qd_rewriter *rewriter, qd_expr original, qd_op op,
                              const qd_expr *in) {
    if (!qd_is_marked(rewriter, original) || is_steady(rewriter, original))
        return qd_apply(rewriter->graph, op, in);
    qd_expr inputs[3] = {0};
    for (unsigned k = 0; k < qd_arity(op); k++)
        inputs[k] = op >= QD_OP_ADD && op <= QD_OP_MULTIPLY ? as_product(rewriter, in[k]) : in[k];
    if ((op == QD_OP_MULTIPLY || op == QD_OP_DIVIDE) && is_steady(rewriter, in[1]))
        return scale(rewriter, in[0], op, inputs[1]);
    if (op == QD_OP_MULTIPLY && is_steady(rewriter, in[0]))
        return scale(rewriter, in[1], op, inputs[0]);
    return qd_apply(rewriter->graph, op, inputs);
}

static bool is_smooth(qd_op op, unsigned input) {
    (void)input;
    return !qd_has_trait(op, QD_STEPPING | QD_LOGICAL);
}

static void tune_derivative(qd_rewriter *rewriter, qd_sketch *sketch) {
    qd_mark(rewriter, sketch->value, is_smooth);
    qd_expr value = qd_map(rewriter, sketch->value, gather_factors);
    qd_mark(rewriter, value, qd_is_always_evaluated);
    sketch->value = hoist(rewriter, qd_map(rewriter, value, hoist_inputs), QD_KIND_ALGEBRAIC, true);
}

static qd_status simplify(qd_dae *model, qd_formula *formula, qd_place place, qd_variation *kind) {
    qd_rewrite_subject subject = qd_subject_of(*formula, place);
    QD_TRY(rewrite_inlining(model, &subject, hoist_parameters));
    *formula = subject.formula;
    *kind = subject.kind;
    return QD_OK;
}

static bool is_remembered(const qd_dae *model, const qd_quantity *quantity) {
    return quantity->partner != QD_NONE &&
           qd_quantity_at(model, quantity->partner)->origin == QD_REMEMBERED;
}

/* Whether pre() of a definition is that definition of its operands' pre(). The edge of a variable
 * that a statement assigns may come a pass later than the variable's own. */
static bool commutes_with_pre(const qd_dae *model, const qd_quantity *quantity) {
    QD_EACH_OPERAND (operand, model, quantity->definition) {
        const qd_quantity *read = qd_quantity_at(model, *operand);
        bool commutes = read->kind == QD_KIND_PARAMETER || read->kind == QD_KIND_STATE;
        if (read->kind == QD_KIND_DISCRETE)
            commutes = read->origin == QD_WATCHED || read->origin == QD_SAMPLED ||
                       (read->origin == QD_SOLVED &&
                        (read->partner == QD_NONE || is_remembered(model, read))) ||
                       (read->origin == QD_ASSIGNED && quantity->kind == QD_KIND_ALGEBRAIC);
        if (!commutes)
            return false;
    }
    return true;
}

/* Its readers would still read a node, and each would compute the function again. */
static bool is_function_of_node(const qd_dae *model, qd_formula formula) {
    bool reads_node = false, has_function = false;
    QD_EACH_OPERAND (operand, model, formula)
        reads_node |= qd_quantity_at(model, *operand)->kind == QD_KIND_ALGEBRAIC;
    const qd_pattern *pattern = qd_pattern_of(model->formulas, formula);
    for (uint32_t i = 0; i < pattern->term_count; i++)
        has_function |= is_costly(pattern->terms[i].op) && pattern->terms[i].op != QD_OP_DIVIDE;
    return reads_node && has_function;
}

static bool is_worth_inlining(const qd_dae *model, const qd_quantity *quantity, unsigned depth) {
    uint32_t length = length_of(model, quantity->definition), width = 0;
    if (quantity->kind == QD_KIND_PARAMETER)
        return length == 1;
    if (quantity->kind == QD_KIND_DISCRETE)
        return quantity->is_made_up && length <= TINY && commutes_with_pre(model, quantity);
    /* A call of compiled code costs far more than a node does. */
    if (qd_pattern_calls(qd_pattern_of(model->formulas, quantity->definition)))
        return false;
    QD_EACH_OPERAND (operand, model, quantity->definition)
        width += qd_is_continuous(model, *operand);
    if (quantity->readers >= MANY_READERS)
        return length <= LONGEST_SHARED && width <= TINY && depth <= DEEPEST_INLINED &&
               !is_function_of_node(model, quantity->definition);
    return length <= LONGEST_INLINED && width <= WIDEST_INLINED && depth <= DEEPEST_INLINED;
}

static uint8_t depth_of(const qd_dae *model, qd_formula formula, const uint8_t *depths) {
    uint8_t depth = 0;
    QD_EACH_OPERAND (operand, model, formula)
        if (depth < depths[*operand] && qd_is_continuous(model, *operand))
            depth = depths[*operand];
    return depth > DEEPEST_INLINED ? depth : (uint8_t)(depth + 1);
}

static qd_status simplify_solved(qd_dae *model, uint32_t unknown, uint8_t *depths) {
    qd_quantity it = *qd_quantity_at(model, unknown);
    if (it.is_rate && it.readers == 0)
        return QD_OK;
    depths[unknown] = it.in_loop ? 0 : depth_of(model, it.definition, depths);
    qd_variation kind = QD_KIND_ALGEBRAIC;
    QD_TRY(simplify(model, &it.definition, it.place, &kind));
    if (it.type != QD_REAL && kind == QD_KIND_ALGEBRAIC && is_remembered(model, &it))
        return QD_REFUSE(model, it.place,
                         "no event can tell when this changes: it compares Reals with == or <>, "
                         "under noEvent() or inside a function");
    if (kind == QD_KIND_PARAMETER && is_remembered(model, &it))
        kind = QD_KIND_DISCRETE;
    it.kind = (uint8_t)(it.in_loop ? QD_KIND_ALGEBRAIC : kind);
    it.is_inlined = !it.in_loop && is_worth_inlining(model, &it, depths[unknown]);
    *qd_quantity_at(model, unknown) = it;
    return QD_OK;
}

static qd_replacement by_previous(qd_dae *model, const void *context, qd_op op, uint32_t operand) {
    (void)context, (void)op;
    return qd_by_quantity(qd_previous_of(model, operand));
}

/* So `when x > 0` needs no more than the condition and its memory, and `when sample()` the tick. */
static qd_status inline_previous(qd_dae *model, uint32_t previous) {
    const qd_quantity *current = qd_quantity_at(model, qd_quantity_at(model, previous)->partner);
    if (!current->is_inlined || !commutes_with_pre(model, current))
        return QD_OK;
    qd_rewrite_subject subject = qd_subject_of(current->definition, current->place);
    if (qd_root_op(model, subject.formula) == QD_OP_OPERAND &&
        qd_quantity_at(model, *qd_formula_operands(model->formulas, subject.formula))->origin ==
            QD_SAMPLED)
        subject.formula = model->zero;
    QD_TRY(qd_rewrite(model, (qd_rewrite_rule){.replace = by_previous}, &subject));
    qd_quantity_at(model, previous)->definition = subject.formula;
    qd_quantity_at(model, previous)->is_inlined = true;
    return QD_OK;
}

static qd_status simplify_derivative(qd_dae *model, uint32_t state) {
    uint32_t rate = qd_quantity_at(model, state)->partner;
    qd_quantity it = *qd_quantity_at(model, rate);
    qd_rewrite_subject subject =
        qd_subject_of(it.readers == 0 ? it.definition : qd_operand_formula(model, rate), it.place);
    QD_TRY(rewrite_inlining(model, &subject, tune_derivative));
    qd_quantity_at(model, state)->definition = subject.formula;
    qd_quantity_at(model, state)->place = it.place;
    return QD_OK;
}

static qd_status simplify_condition(qd_dae *model, uint32_t condition) {
    qd_quantity it = *qd_quantity_at(model, condition);
    qd_variation kind = QD_KIND_ALGEBRAIC;
    QD_TRY(simplify(model, &it.definition, it.place, &kind));
    qd_quantity_at(model, condition)->definition = it.definition;
    if (kind != QD_KIND_ALGEBRAIC)
        qd_quantity_at(model, condition)->origin = QD_DERIVED;
    return QD_OK;
}

qd_status qd_simplify(qd_dae *model) {
    uint32_t most = model->flat->most_inlinings;
    model->inlining_end = most ? (uint32_t)model->rewriter->recipes.count + most : QD_NONE;
    uint32_t count = qd_quantity_count(model);
    uint8_t *depths = QD_NEW(&model->scratch, uint8_t, count);
    QD_TRY(qd_model_check(model));
    for (uint32_t i = 0; i < count; i++)
        if (qd_quantity_at(model, i)->in_loop)
            qd_quantity_at(model, i)->kind = QD_KIND_ALGEBRAIC;
    for (uint32_t i = 0; i < model->blocks.starts[model->blocks.count]; i++)
        QD_TRY(simplify_solved(model, model->blocks.items[i], depths));

    for (uint32_t i = 0; i < count; i++) {
        if (qd_quantity_at(model, i)->kind == QD_KIND_STATE)
            QD_TRY(simplify_derivative(model, i));
        else if (qd_quantity_at(model, i)->origin == QD_WATCHED)
            QD_TRY(simplify_condition(model, i));
    }
    for (uint32_t i = 0; i < count; i++)
        if (qd_quantity_at(model, i)->origin == QD_REMEMBERED)
            QD_TRY(inline_previous(model, i));
    for (size_t i = 0; i < model->flat->statements.count; i++) {
        qd_statement *statement = &model->flat->statements.items[i];
        qd_variation kind = QD_KIND_ALGEBRAIC;
        QD_TRY(simplify(model, &statement->value, statement->place, &kind));
    }
    return QD_OK;
}
