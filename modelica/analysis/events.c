/* Turns equations into rows of plain operands. der(), pre(), sample(), delay() and every relation
 * or rounding that causes events each become a quantity. */
#include "analysis/rewrite.h"

#include <math.h>

enum {
    /* Each factor adds a rounding, so beyond this pow() is the more exact. */
    HIGHEST_UNROLLED_POWER = 8,
    DEEPEST_FACTOR = 4 /* under a root, as h is in sqrt(2 * g * h / (rho * A)) */
};

static qd_replacement rate_of(qd_dae *model, uint32_t quantity) {
    const qd_quantity *it = qd_quantity_at(model, quantity);
    bool stands_for_expression = it->is_made_up && !model->attributes[quantity].fixed;
    if (it->kind == QD_KIND_DISCRETE || (it->kind == QD_KIND_PARAMETER && !stands_for_expression))
        return qd_by_formula(model->zero);
    bool has_rate = it->partner != QD_NONE && qd_quantity_at(model, it->partner)->is_rate;
    if (it->kind == QD_KIND_INPUT)
        return qd_by_quantity(qd_rate_of_input(model, quantity));
    if (it->kind != QD_KIND_STATE && !has_rate)
        model->rewriter->complaint = "in an initial section, der() applies to states only";
    return qd_by_quantity(qd_rate_of(model, quantity));
}

static qd_replacement resolve(qd_dae *model, const void *context, qd_op op, uint32_t operand) {
    (void)context;
    if (operand >= model->scalar_count)
        return qd_by_quantity(operand);
    qd_alias alias = qd_alias_of(model, operand);
    qd_replacement by = qd_by_quantity(alias.scalar);
    if (op == QD_OP_DER)
        by = rate_of(model, alias.scalar);
    else if (op == QD_OP_PRE)
        by.quantity = qd_previous_of(model, alias.scalar);
    by.negated = alias.negated;
    return by;
}

static qd_expr as_operand(qd_rewriter *rewriter, qd_expr expr) {
    if (qd_term_of(rewriter->graph, expr).op == QD_OP_OPERAND)
        return expr;
    if (qd_kind_of(rewriter, expr) == QD_KIND_PARAMETER)
        return qd_extract(rewriter, expr, QD_KIND_PARAMETER, QD_DERIVED);
    return qd_extract(rewriter, expr, QD_KIND_ALGEBRAIC, QD_SOLVED);
}

static qd_expr spill_timed(qd_rewriter *rewriter, qd_op op, const qd_expr *in) {
    if (op == QD_OP_SAMPLE && (qd_kind_of(rewriter, in[1]) != QD_KIND_PARAMETER ||
                               qd_kind_of(rewriter, in[0]) != QD_KIND_PARAMETER))
        rewriter->complaint = "the arguments of sample() must be parameters";
    qd_expr operands[3] = {0};
    for (unsigned k = 0; k < qd_arity(op); k++)
        operands[k] = as_operand(rewriter, in[k]);
    qd_expr call = qd_apply(rewriter->graph, op, operands);
    return op == QD_OP_DELAY ? qd_extract(rewriter, call, QD_KIND_INPUT, QD_DELAYED)
                             : qd_extract(rewriter, call, QD_KIND_DISCRETE, QD_SAMPLED);
}

static qd_expr product(qd_graph *graph, qd_expr base, int count) {
    if (count == 0)
        return qd_number(graph, 1);
    qd_expr half = product(graph, base, count / 2);
    qd_expr square = qd_binary(graph, QD_OP_MULTIPLY, half, half);
    return count % 2 ? qd_binary(graph, QD_OP_MULTIPLY, square, base) : square;
}

static qd_expr unroll_power(qd_graph *graph, const qd_expr *in) {
    qd_term exponent = qd_term_of(graph, in[1]);
    double n = exponent.number;
    if (qd_is_number(graph, in[1], 0.5))
        return qd_unary(graph, QD_OP_SQRT, in[0]);
    if (exponent.op != QD_OP_NUMBER || n != floor(n) || fabs(n) > HIGHEST_UNROLLED_POWER)
        return qd_apply(graph, QD_OP_POWER, in);
    qd_expr power = product(graph, in[0], (int)fabs(n));
    return n < 0 ? qd_binary(graph, QD_OP_DIVIDE, qd_number(graph, 1), power) : power;
}

static qd_expr lower(qd_rewriter *rewriter, qd_expr original, qd_op op, const qd_expr *in) {
    (void)original;
    if (op == QD_OP_SAMPLE || op == QD_OP_DELAY)
        return spill_timed(rewriter, op, in);
    if (op == QD_OP_HOMOTOPY)
        return in[0];
    return op == QD_OP_POWER ? unroll_power(rewriter->graph, in)
                             : qd_apply(rewriter->graph, op, in);
}

static bool has_limited_domain(qd_op op) {
    return qd_has_trait(op, QD_RESTRICTED);
}

/* A condition is watched all the time, so in a branch that is not taken it must stay defined. */
static qd_expr watch_function(qd_rewriter *rewriter, qd_expr original, qd_op op, qd_expr z) {
    qd_graph *graph = rewriter->graph;
    if (qd_contains(graph, z, has_limited_domain))
        z = qd_if(graph, qd_precondition(rewriter, original), z,
                  qd_number(graph, QD_UNWATCHED_VALUE));
    qd_expr condition = op == QD_OP_FLOOR ? qd_unary(graph, op, z)
                                          : qd_binary(graph, QD_OP_LESS, qd_number(graph, 0), z);
    return qd_extract(rewriter, condition, QD_KIND_DISCRETE, QD_WATCHED);
}

/* a <= b is watched as not (a > b), so that a relation and its complement are one condition. */
static qd_expr watch(qd_rewriter *rewriter, qd_expr original, qd_op op, const qd_expr *in) {
    qd_graph *graph = rewriter->graph;
    if (op == QD_OP_NO_EVENT || !qd_is_marked(rewriter, original))
        return original;
    qd_expr expr = qd_apply(graph, op, in);
    if (op < QD_OP_FLOOR || op > QD_OP_LESS_EQUAL ||
        qd_kind_of(rewriter, expr) != QD_KIND_ALGEBRAIC)
        return expr;
    if (op == QD_OP_FLOOR)
        return watch_function(rewriter, original, op, in[0]);
    bool is_strict = op == QD_OP_LESS;
    qd_expr excess = qd_binary(graph, QD_OP_SUBTRACT, in[is_strict], in[!is_strict]);
    qd_expr exceeds = watch_function(rewriter, original, op, excess);
    return is_strict ? exceeds : qd_unary(graph, QD_OP_NOT, exceeds);
}

static bool causes_events(qd_op op, unsigned input) {
    (void)input;
    return op != QD_OP_NO_EVENT;
}

/* Whether x is not negative where a condition has this truth value. */
static bool gives_sign(qd_graph *graph, qd_expr condition, bool holds, qd_expr x) {
    qd_term term = qd_term_of(graph, condition);
    if (term.op == QD_OP_NOT)
        return gives_sign(graph, term.inputs[0], !holds, x);
    if (term.op == (holds ? QD_OP_AND : QD_OP_OR))
        return gives_sign(graph, term.inputs[0], holds, x) ||
               gives_sign(graph, term.inputs[1], holds, x);
    return (term.op == QD_OP_LESS || term.op == QD_OP_LESS_EQUAL) &&
           x == qd_binary(graph, QD_OP_SUBTRACT, term.inputs[holds], term.inputs[!holds]);
}

static qd_expr with_signs(qd_graph *graph, qd_expr condition, qd_expr x, int depth) {
    qd_term term = qd_term_of(graph, x);
    if (gives_sign(graph, condition, true, x))
        return qd_unary(graph, QD_OP_NONNEGATIVE, x);
    if (depth == 0 || (term.op != QD_OP_MULTIPLY && term.op != QD_OP_DIVIDE))
        return x;
    for (int k = 0; k < (term.op == QD_OP_MULTIPLY ? 2 : 1); k++)
        term.inputs[k] = with_signs(graph, condition, term.inputs[k], depth - 1);
    return qd_apply(graph, term.op, term.inputs);
}

/* In `if h > 0 then sqrt(2 * g * h)`, a step that passes the event takes the root out of its
 * domain. Marking h lets the compiled code continue it. */
static qd_expr mark_signs(qd_rewriter *rewriter, qd_expr original, qd_op op, const qd_expr *in) {
    qd_expr inputs[3] = {0};
    memcpy(inputs, in, qd_arity(op) * sizeof *in);
    if ((op == QD_OP_SQRT || op == QD_OP_POWER) && qd_is_marked(rewriter, original) &&
        qd_kind_of(rewriter, in[0]) == QD_KIND_ALGEBRAIC)
        inputs[0] =
            with_signs(rewriter->graph, qd_precondition(rewriter, original), in[0], DEEPEST_FACTOR);
    return qd_apply(rewriter->graph, op, inputs);
}

/* How well a side of an equation serves as its target. */
static int claim(qd_rewriter *rewriter, qd_expr side) {
    if (qd_term_of(rewriter->graph, side).op != QD_OP_OPERAND)
        return 0;
    return qd_kind_of(rewriter, side) == QD_KIND_PARAMETER ? 1 : 2;
}

static void split_equation(qd_rewriter *rewriter, qd_sketch *sketch) {
    qd_term root = qd_term_of(rewriter->graph, sketch->value);
    if (root.op != QD_OP_EQUATION)
        return;
    qd_expr left = root.inputs[0], right = root.inputs[1];
    int of_left = claim(rewriter, left), of_right = claim(rewriter, right);
    if (of_right > of_left)
        *sketch = (qd_sketch){left, right, QD_NONE};
    else if (of_left > 0)
        *sketch = (qd_sketch){right, left, QD_NONE};
    else
        sketch->value = qd_binary(rewriter->graph, QD_OP_SUBTRACT, left, right);
}

static void without_events(qd_rewriter *rewriter, qd_sketch *sketch) {
    sketch->value = qd_map(rewriter, sketch->value, lower);
    split_equation(rewriter, sketch);
}

static void with_events(qd_rewriter *rewriter, qd_sketch *sketch) {
    without_events(rewriter, sketch);
    qd_mark(rewriter, sketch->value, causes_events);
    sketch->value = qd_map(rewriter, sketch->value, mark_signs);
    qd_mark(rewriter, sketch->value, causes_events);
    sketch->value = qd_map(rewriter, sketch->value, watch);
}

static qd_status extract_from_row(qd_dae *model, qd_row *row, bool has_events) {
    qd_rewrite_rule rule = {resolve, NULL, has_events ? with_events : without_events};
    qd_rewrite_subject subject = qd_subject_of(row->formula, row->place);
    subject.target = row->target;
    QD_TRY(qd_rewrite(model, rule, &subject));
    *row = (qd_row){subject.target, subject.formula, row->place};
    return QD_OK;
}

static qd_expr weighted(qd_graph *graph, qd_expr weight, qd_expr value) {
    qd_expr zero = qd_number(graph, 0);
    return qd_if(graph, qd_binary(graph, QD_OP_LESS, zero, weight),
                 qd_binary(graph, QD_OP_MULTIPLY, weight, value), zero);
}

/* Makes each homotopy() a blend of its two forms, so that at either end the other may be undefined.
 */
static qd_status blend_homotopies(qd_dae *model, qd_formula *formula) {
    if (model->homotopy == QD_NONE)
        model->homotopy = qd_add_quantity(model, QD_KIND_PARAMETER, QD_GIVEN, model->flat->place);
    qd_graph *graph = &model->graph;
    qd_pattern pattern = *qd_pattern_of(model->formulas, *formula);
    qd_expr *images = QD_NEW(&model->scratch, qd_expr, pattern.term_count);
    QD_TRY(qd_model_check(model));
    qd_graph_clear(graph);
    qd_expand_pattern(graph, &pattern, qd_formula_operands(model->formulas, *formula), images);
    qd_expr share = qd_operand(graph, model->homotopy), one = qd_number(graph, 1);
    qd_expr rest = qd_binary(graph, QD_OP_SUBTRACT, one, share);
    for (uint32_t i = 0; i < pattern.term_count; i++) {
        qd_term term = pattern.terms[i];
        qd_expr in[3] = {0};
        for (unsigned k = 0; k < qd_arity(term.op); k++)
            in[k] = images[term.inputs[k]];
        if (term.op == QD_OP_HOMOTOPY)
            images[i] = qd_binary(graph, QD_OP_ADD, weighted(graph, share, in[0]),
                                  weighted(graph, rest, in[1]));
        else if (qd_arity(term.op) > 0)
            images[i] = qd_apply(graph, term.op, in);
    }
    *formula = qd_intern(graph, model->formulas, images[pattern.term_count - 1]);
    return qd_model_check(model);
}

/* An equation of the model gets a second row, for initialization. */
static qd_status add_homotopy_row(qd_dae *model, qd_row row, uint32_t number) {
    QD_TRY(blend_homotopies(model, &row.formula));
    QD_TRY(extract_from_row(model, &row, true));
    QD_APPEND(model, &model->homotopy_rows, (qd_homotopy_row){number, row});
    return QD_OK;
}

static qd_status extract_from_initial_row(qd_dae *model, qd_row *row) {
    if (qd_has_op(model, row->formula, QD_OP_HOMOTOPY))
        QD_TRY(blend_homotopies(model, &row->formula));
    return extract_from_row(model, row, false);
}

static qd_status extract_from_statement(qd_dae *model, qd_statement *statement, bool has_events) {
    qd_row row = {QD_NONE, statement->value, statement->place};
    if (qd_root_op(model, row.formula) > QD_OP_DATUM)
        QD_TRY(extract_from_row(model, &row, has_events && statement->guard == QD_NONE));
    statement->value = row.formula;
    if (statement->role > QD_REINIT)
        return QD_OK;

    qd_alias alias = qd_alias_of(model, statement->target);
    if (statement->role == QD_REINIT && qd_quantity_at(model, alias.scalar)->kind != QD_KIND_STATE)
        return QD_REFUSE(model, row.place, "reinit() needs a state, but nothing uses der(%s)",
                         qd_quantity_name(model, statement->target).text);
    statement->target = alias.scalar & QD_MAX_TARGET;
    return alias.negated ? qd_negate_formula(model, &statement->value) : QD_OK;
}

static qd_expr drop_no_event(qd_rewriter *rewriter, qd_expr original, qd_op op, const qd_expr *in) {
    (void)original;
    return op == QD_OP_NO_EVENT ? in[0] : qd_apply(rewriter->graph, op, in);
}

static void type_conditions(qd_dae *model, uint32_t first) {
    for (uint32_t i = first; i < qd_quantity_count(model); i++) {
        qd_quantity *quantity = qd_quantity_at(model, i);
        if (quantity->origin == QD_WATCHED || quantity->origin == QD_SAMPLED)
            quantity->type = QD_INTEGER;
    }
}

static void watch_all(qd_rewriter *rewriter, qd_sketch *sketch) {
    sketch->value = qd_map(rewriter, sketch->value, drop_no_event);
    qd_mark(rewriter, sketch->value, causes_events);
    sketch->value = qd_map(rewriter, sketch->value, watch);
}

qd_status qd_watch_all_relations(qd_dae *model, qd_row *row) {
    uint32_t first = qd_quantity_count(model);
    qd_rewrite_subject subject = qd_subject_of(row->formula, row->place);
    QD_TRY(qd_rewrite(model, (qd_rewrite_rule){.transform = watch_all}, &subject));
    row->formula = subject.formula;
    type_conditions(model, first);
    return QD_OK;
}

static bool is_unwatched(const qd_dae *model, uint32_t quantity, uint32_t watched_end) {
    return quantity >= watched_end && qd_quantity_at(model, quantity)->origin == QD_WATCHED;
}

static qd_replacement spell_out(qd_dae *model, const void *watched_end, qd_op op,
                                uint32_t operand) {
    (void)op;
    return is_unwatched(model, operand, *(const uint32_t *)watched_end)
               ? qd_by_formula(qd_quantity_at(model, operand)->definition)
               : qd_by_quantity(operand);
}

static bool reads_unwatched(const qd_dae *model, qd_formula formula, uint32_t watched_end) {
    QD_EACH_OPERAND (operand, model, formula)
        if (is_unwatched(model, *operand, watched_end))
            return true;
    return false;
}

/* `sections` gives, by scalar, 1 + the last algorithm that has assigned it so far. */
static bool may_consult(const qd_dae *model, const qd_statement *statement,
                        const uint32_t *sections) {
    bool reads_continuous = qd_has_op(model, statement->value, QD_OP_TIME);
    QD_EACH_OPERAND (operand, model, statement->value) {
        if (*operand < model->scalar_count && statement->section != QD_NONE &&
            !qd_quantity_at(model, *operand)->is_made_up &&
            sections[*operand] == statement->section + 1)
            return false;
        reads_continuous |= qd_is_continuous(model, *operand);
    }
    return statement->guard != QD_NONE && reads_continuous;
}

/* A relation in a when body causes no event. But at the very instant of `when x > 1`, x is 1 and
 * the relation would be false, so one that is watched anyway takes its condition's value. */
static qd_status consult_conditions(qd_dae *model) {
    uint32_t watched_end = qd_quantity_count(model);
    uint32_t *sections = QD_NEW(&model->scratch, uint32_t, model->scalar_count);
    QD_TRY(qd_model_check(model));
    for (size_t i = 0; i < model->flat->statements.count; i++) {
        qd_statement *statement = &model->flat->statements.items[i];
        qd_rewrite_subject subject = qd_subject_of(statement->value, statement->place);
        if (may_consult(model, statement, sections))
            QD_TRY(qd_rewrite(model, (qd_rewrite_rule){.transform = watch_all}, &subject));
        while (reads_unwatched(model, subject.formula, watched_end))
            QD_TRY(qd_rewrite(model, (qd_rewrite_rule){spell_out, &watched_end, NULL}, &subject));
        statement->value = subject.formula;
        if (statement->role == QD_ASSIGN)
            sections[statement->target] = statement->section + 1;
    }
    return QD_OK;
}

static bool move_to_rows(qd_equations *equations, qd_row_list *rows) {
    if (!QD_RESERVE(rows, equations->count))
        return false;
    for (size_t i = 0; i < equations->count; i++)
        rows->items[i] = (qd_row){QD_NONE, equations->items[i].formula, equations->items[i].place};
    rows->count = equations->count;
    QD_RELEASE(equations);
    return true;
}

/* Whether a row only gives a Boolean that flattening made up, as for a when, the value of the
 * condition that it has just brought about. That Boolean can then be the condition. */
static bool names_new_condition(const qd_dae *model, qd_row row, uint32_t first_new) {
    uint32_t last = qd_quantity_count(model) - 1;
    if (row.target >= model->scalar_count || last < first_new ||
        qd_root_op(model, row.formula) != QD_OP_OPERAND || !qd_reads(model, row.formula, last))
        return false;
    const qd_quantity *name = qd_quantity_at(model, row.target), *it = qd_quantity_at(model, last);
    return name->is_made_up && name->origin == QD_SOLVED && name->type == QD_BOOLEAN &&
           it->origin == QD_WATCHED;
}

/* On a copy of each, since the source of a delay becomes one more row. */
static qd_status extract_from_rows(qd_dae *model) {
    size_t kept = 0;
    for (size_t i = 0; i < model->rows.count; i++) {
        qd_row row = model->rows.items[i];
        if (qd_has_op(model, row.formula, QD_OP_HOMOTOPY))
            QD_TRY(add_homotopy_row(model, row, (uint32_t)kept));
        uint32_t first_new = qd_quantity_count(model);
        QD_TRY(extract_from_row(model, &row, true));
        if (names_new_condition(model, row, first_new))
            qd_inherit_last(model, row.target);
        else
            model->rows.items[kept++] = row;
    }
    model->rows.count = kept;
    QD_SHRINK(&model->rows);
    return QD_OK;
}

qd_status qd_extract_events(qd_dae *model) {
    qd_flat *flat = model->flat;
    if (!move_to_rows(&flat->equations, &model->rows) ||
        !move_to_rows(&flat->initial_equations, &model->initial_rows))
        return qd_out_of_memory(model->error);
    /* Now, so that the rates are neighbours as the states are. */
    for (uint32_t i = 0; i < model->scalar_count; i++)
        if (qd_quantity_at(model, i)->kind == QD_KIND_STATE)
            qd_rate_of(model, i);

    for (size_t i = 0; i < model->initial_rows.count; i++)
        QD_TRY(extract_from_initial_row(model, &model->initial_rows.items[i]));
    for (size_t i = 0; i < flat->initial_statements.count; i++)
        QD_TRY(extract_from_statement(model, &flat->initial_statements.items[i], false));
    for (size_t i = 0; i < flat->statements.count; i++)
        QD_TRY(extract_from_statement(model, &flat->statements.items[i], true));
    QD_TRY(extract_from_rows(model));
    QD_TRY(consult_conditions(model));
    type_conditions(model, 0);
    qd_share_derived_only(model);
    return QD_OK;
}
