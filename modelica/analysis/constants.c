/* Puts the values of variables that are 0, 1 or -1 into the equations that read them. Components
 * are full of such, as grounds, supports and the entries of rotations. The terms that go with them
 * would hide aliases, and tie together equations that are independent. For the same
 * reason it takes out the zeros of arrays, as of the axis of a joint. */
#include "analysis/model.h"

#include <math.h>

typedef struct propagation {
    qd_dae *model;
    qd_equation *equations;
    uint32_t *definitions; /* by scalar: 1 + the equation that gives it such a value, or 0 */
    int8_t *values;        /* by scalar */
    qd_number_list found;  /* the scalars that have one, in order */
    QD_VECTOR(qd_expr) images;
    QD_VECTOR(double) work;
} propagation;

static bool is_simple(double number) {
    return number == 0 || fabs(number) == 1;
}

static bool is_unknown(const qd_dae *model, uint32_t scalar) {
    return qd_quantity_at(model, scalar)->kind == QD_KIND_ALGEBRAIC;
}

static bool is_sum_with_one_operand(const qd_pattern *pattern) {
    bool is_sum = pattern->operand_count == 1;
    for (const qd_term *it = pattern->terms; is_sum && it < pattern->terms + pattern->term_count;
         it++)
        is_sum = qd_is_additive(it->op) || it->op == QD_OP_OPERAND || it->op <= QD_OP_DATUM;
    return is_sum;
}

static double residual_at(propagation *p, qd_formula formula, double value) {
    const qd_pattern *pattern = qd_pattern_of(p->model->formulas, formula);
    double *work = p->work.items;
    for (uint32_t i = 0; i < pattern->term_count; i++) {
        const qd_term *it = &pattern->terms[i];
        if (it->op == QD_OP_DATUM)
            work[i] = qd_datum_at(pattern, qd_formula_operands(p->model->formulas, formula),
                                  it->inputs[0]);
        else if (qd_arity(it->op) == 0)
            work[i] = it->op == QD_OP_OPERAND ? value : it->number;
        else
            work[i] = qd_compute(it->op, work[it->inputs[0]], work[it->inputs[1]], 0);
    }
    return work[pattern->term_count - 1];
}

static void note_if_definition(propagation *p, uint32_t number) {
    qd_dae *model = p->model;
    qd_formula formula = p->equations[number].formula;
    if (!is_sum_with_one_operand(qd_pattern_of(model->formulas, formula)))
        return;
    uint32_t scalar = *qd_formula_operands(model->formulas, formula);
    model->exhausted |= !QD_RESERVE(&p->work, model->formulas->longest);
    if (model->exhausted || !is_unknown(model, scalar) || p->definitions[scalar])
        return;
    double rest = residual_at(p, formula, 0), slope = residual_at(p, formula, 1) - rest;
    if (fabs(slope) != 1 || !is_simple(rest))
        return;
    p->definitions[scalar] = number + 1;
    p->values[scalar] = (int8_t)(-rest * slope);
    QD_APPEND(model, &p->found, scalar);
}

static qd_expr image_of(const propagation *p, qd_expr original, qd_term term) {
    qd_graph *graph = &p->model->graph;
    if (qd_arity(term.op) > 0) {
        /* 0 / n has no value where n is 0, and must keep that. */
        bool divides_datum =
            term.op == QD_OP_DIVIDE && qd_term_of(graph, term.inputs[0]).op == QD_OP_DATUM;
        for (unsigned k = divides_datum; k < qd_arity(term.op); k++)
            term.inputs[k] = p->images.items[term.inputs[k]];
        return qd_apply(graph, term.op, term.inputs);
    }
    if (term.op == QD_OP_DATUM && is_simple(term.number))
        return qd_number(graph, term.number);
    if ((term.op == QD_OP_OPERAND || term.op == QD_OP_DER) && p->definitions[term.inputs[0]])
        return qd_number(graph, term.op == QD_OP_DER ? 0 : p->values[term.inputs[0]]);
    return original;
}

static bool has_unknown(const propagation *p, qd_formula formula) {
    QD_EACH_OPERAND (operand, p->model, formula)
        if (qd_quantity_at(p->model, *operand)->origin == QD_SOLVED)
            return true;
    return false;
}

/* The elements of an array equation have their numbers as data, so as to share a pattern. */
static bool has_zero_datum(const qd_dae *model, qd_formula formula) {
    const qd_pattern *pattern = qd_pattern_of(model->formulas, formula);
    const uint32_t *operands = qd_formula_operands(model->formulas, formula);
    for (uint32_t k = 0; k < pattern->datum_count; k++)
        if (qd_datum_at(pattern, operands, k) == 0)
            return true;
    return false;
}

/* An equation that would be left without an unknown is kept for the message about it, and one of
 * semiLinear() for that operator's rules. */
static void substitute(propagation *p, uint32_t number) {
    qd_dae *model = p->model;
    qd_graph *graph = &model->graph;
    qd_formula formula = p->equations[number].formula;
    bool is_outdated = has_zero_datum(model, formula);
    QD_EACH_OPERAND (operand, model, formula)
        is_outdated |= p->definitions[*operand] && p->definitions[*operand] != number + 1;
    if (!is_outdated || qd_may_be_semi_linear(model, formula))
        return;
    qd_graph_clear(graph);
    qd_expr root = qd_expand_formula(graph, model->formulas, formula);
    model->exhausted |= !QD_RESERVE(&p->images, graph->terms.count) || graph->exhausted;
    if (model->exhausted)
        return;
    for (qd_expr expr = 0; expr <= root; expr++)
        p->images.items[expr] = image_of(p, expr, qd_term_of(graph, expr));
    formula = qd_intern(graph, model->formulas, p->images.items[root]);
    if (!qd_is_present(formula) || !has_unknown(p, formula))
        return;
    p->equations[number].formula = formula;
    note_if_definition(p, number);
}

static void propagate(propagation *p) {
    qd_dae *model = p->model;
    uint32_t count = (uint32_t)model->flat->equations.count;
    for (uint32_t i = 0; i < count; i++) {
        note_if_definition(p, i);
        if (has_zero_datum(model, p->equations[i].formula))
            substitute(p, i);
    }
    if (p->found.count == 0)
        return;
    qd_rows readers;
    for (qd_rows_begin(&readers, model->scalar_count, &model->scratch);
         qd_rows_pass(&readers, &model->scratch);)
        for (uint32_t i = 0; i < count; i++)
            QD_EACH_OPERAND (operand, model, p->equations[i].formula)
                if (is_unknown(model, *operand))
                    qd_rows_add(&readers, *operand, i);
    for (size_t i = 0; i < p->found.count && !model->scratch.exhausted; i++)
        QD_EACH (reader, &readers, p->found.items[i])
            substitute(p, *reader);
}

qd_status qd_propagate_constants(qd_dae *model) {
    propagation p = {.model = model,
                     .equations = model->flat->equations.items,
                     .definitions = QD_NEW(&model->scratch, uint32_t, model->scalar_count),
                     .values = QD_NEW(&model->scratch, int8_t, model->scalar_count)};
    QD_TRY(qd_model_check(model));
    propagate(&p);
    free(p.found.items);
    free(p.images.items);
    free(p.work.items);
    return QD_OK;
}
