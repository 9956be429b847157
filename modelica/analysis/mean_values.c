/* A mean passes through sums and constant factors, so most rows hold for the means as they stand.
 * Any other term is replaced by the mean of its two sides. Those read *copies* of the quantities
 * upstream, whose rows have the surface's conditions put in. A further condition is a plain
 * relation there. */
#include "analysis/mean_values.h"

#include "analysis/solve.h"

typedef struct copy_order {
    uint32_t original, copy;
    bool is_above;
} copy_order;

/* What is known of a term of the row at hand. */
typedef struct term_note {
    bool is_switched;   /* it is downstream */
    bool reads_unknown; /* of its own row or loop */
    qd_expr sides[2];   /* below and above; QD_NONE until needed */
    qd_expr mean;       /* likewise */
} term_note;

typedef struct averaging {
    qd_dae *model;
    qd_dependence *graph;
    const qd_surface *surface;
    uint32_t sliding, bias;
    qd_words keys; /* of the copies, by their orders */
    QD_VECTOR(copy_order) orders;
    QD_VECTOR(term_note) notes;
    bool hides_unknown; /* a term of the row at hand that has been replaced reads it */
    qd_row_list rows;   /* the new ones, by what is downstream */
} averaging;

/* ---- The two sides ---- */

static bool is_on_surface(const averaging *a, uint32_t quantity) {
    for (uint32_t k = 0; k < a->surface->count; k++)
        if (a->surface->conditions[k] == quantity)
            return true;
    return false;
}

static uint32_t copy_of(averaging *a, uint32_t original, bool is_above) {
    qd_dae *model = a->model;
    qd_spell(&a->keys, 2 * original + is_above);
    uint32_t number = qd_words_number(&a->keys);
    if (number < a->orders.count)
        return a->orders.items[number].copy;
    qd_quantity it = *qd_quantity_at(model, original);
    uint32_t copy = qd_add_quantity(model, it.kind, QD_SOLVED, it.place);
    qd_quantity_at(model, copy)->type = it.type;
    model->exhausted |= number == QD_NONE;
    QD_APPEND(model, &a->orders, (copy_order){original, copy, is_above});
    return copy;
}

static qd_expr operand_on_side(averaging *a, uint32_t quantity, bool is_above) {
    qd_graph *terms = &a->model->graph;
    if (!qd_is_downstream(a->graph, quantity))
        return qd_operand(terms, quantity);
    if (is_on_surface(a, quantity))
        return qd_number(terms, is_above != a->surface->is_opposed[quantity]);
    return qd_operand(terms, copy_of(a, quantity, is_above));
}

static qd_expr on_side(averaging *a, qd_expr expr, bool is_above) {
    qd_graph *terms = &a->model->graph;
    term_note *note = &a->notes.items[expr];
    qd_term term = qd_term_of(terms, expr);
    if (!note->is_switched || note->sides[is_above] != QD_NONE)
        return note->is_switched ? note->sides[is_above] : expr;
    for (unsigned k = 0; k < qd_arity(term.op); k++)
        term.inputs[k] = on_side(a, term.inputs[k], is_above);
    return note->sides[is_above] = term.op == QD_OP_OPERAND
                                       ? operand_on_side(a, term.inputs[0], is_above)
                                       : qd_apply(terms, term.op, term.inputs);
}

/* Puts a quantity's row into the model's graph, with a note for each term. Returns its formula. */
static qd_expr study_row(averaging *a, uint32_t unknown, qd_row row) {
    qd_dae *model = a->model;
    qd_graph *terms = &model->graph;
    qd_graph_clear(terms);
    qd_expr root = qd_expand_formula(terms, model->formulas, row.formula);
    bool in_loop = qd_vertex_of(a->graph, unknown)->in_loop;
    a->notes.count = 0;
    model->exhausted |= !QD_RESERVE(&a->notes, (size_t)root + 1);
    for (qd_expr expr = 0; expr <= root && a->notes.items && !model->exhausted; expr++) {
        qd_term term = qd_term_of(terms, expr);
        term_note note = {.sides = {QD_NONE, QD_NONE}, .mean = QD_NONE};
        if (term.op == QD_OP_OPERAND && qd_is_downstream(a->graph, term.inputs[0])) {
            note.is_switched = true;
            note.reads_unknown = term.inputs[0] == unknown ||
                                 (in_loop && qd_vertex_of(a->graph, term.inputs[0])->in_loop);
        }
        for (unsigned k = 0; k < qd_arity(term.op); k++) {
            note.is_switched |= a->notes.items[term.inputs[k]].is_switched;
            note.reads_unknown |= a->notes.items[term.inputs[k]].reads_unknown;
        }
        QD_APPEND(model, &a->notes, note);
    }
    return root;
}

/* The rows of copies order further ones. */
static qd_status add_rows_of_copies(averaging *a) {
    qd_dae *model = a->model;
    for (size_t i = 0; i < a->orders.count; i++) {
        copy_order order = a->orders.items[i];
        qd_row row = qd_row_of(a->graph, order.original);
        qd_expr root = study_row(a, order.original, row);
        QD_TRY(qd_model_check(model));
        row.formula = qd_intern(&model->graph, model->formulas, on_side(a, root, order.is_above));
        if (row.target != QD_NONE && qd_is_downstream(a->graph, row.target))
            row.target = copy_of(a, row.target, order.is_above);
        QD_TRY(qd_model_check(model));
        bool in_loop = qd_vertex_of(a->graph, order.original)->in_loop;
        qd_vertex_of(a->graph, order.copy)->in_loop = in_loop;
        qd_vertex_of(a->graph, order.copy)->row = (uint32_t)model->rows.count;
        QD_APPEND(model, &model->rows, row);
        qd_link_reader(a->graph, order.copy, row);
    }
    return qd_model_check(model);
}

/* ---- Means ---- */

/* (above + below) / 2 + bias (above - below) */
static qd_expr blend(const averaging *a, qd_expr below, qd_expr above) {
    qd_graph *terms = &a->model->graph;
    qd_expr sum = qd_binary(terms, QD_OP_ADD, above, below);
    qd_expr difference = qd_binary(terms, QD_OP_SUBTRACT, above, below);
    return qd_binary(terms, QD_OP_ADD, qd_binary(terms, QD_OP_MULTIPLY, qd_number(terms, 0.5), sum),
                     qd_binary(terms, QD_OP_MULTIPLY, qd_operand(terms, a->bias), difference));
}

static bool passes_means(const averaging *a, qd_term term) {
    const term_note *notes = a->notes.items;
    switch (term.op) {
    case QD_OP_OPERAND: return qd_is_continuous(a->model, term.inputs[0]);
    case QD_OP_MULTIPLY:
        return !notes[term.inputs[0]].is_switched || !notes[term.inputs[1]].is_switched;
    case QD_OP_DIVIDE: return !notes[term.inputs[1]].is_switched;
    case QD_OP_IF: return !notes[term.inputs[0]].is_switched;
    default: return qd_is_additive(term.op);
    }
}

static qd_expr mean_of(averaging *a, qd_expr expr) {
    qd_graph *terms = &a->model->graph;
    term_note *note = &a->notes.items[expr];
    qd_term term = qd_term_of(terms, expr);
    if (!note->is_switched || note->mean != QD_NONE)
        return note->is_switched ? note->mean : expr;
    if (!passes_means(a, term)) {
        a->hides_unknown |= note->reads_unknown;
        qd_expr below = on_side(a, expr, false), above = on_side(a, expr, true);
        return note->mean =
                   qd_if(terms, qd_operand(terms, a->sliding), blend(a, below, above), expr);
    }
    for (unsigned k = 0; k < qd_arity(term.op); k++)
        term.inputs[k] = mean_of(a, term.inputs[k]);
    return note->mean = term.op == QD_OP_OPERAND ? expr : qd_apply(terms, term.op, term.inputs);
}

/* For a row that is not linear in its unknown: that is then the mean of its two copies. */
static qd_status average_unknown(averaging *a, uint32_t unknown, qd_row *row) {
    qd_dae *model = a->model;
    qd_graph *terms = &model->graph;
    *row = model->rows.items[qd_vertex_of(a->graph, unknown)->row];
    QD_TRY(qd_residual_of(model, *row, &row->formula));
    qd_graph_clear(terms);
    qd_expr below = operand_on_side(a, unknown, false), above = operand_on_side(a, unknown, true);
    qd_expr excess =
        qd_binary(terms, QD_OP_SUBTRACT, qd_operand(terms, unknown), blend(a, below, above));
    qd_expr both = qd_if(terms, qd_operand(terms, a->sliding), excess,
                         qd_expand_formula(terms, model->formulas, row->formula));
    *row = (qd_row){QD_NONE, qd_intern(terms, model->formulas, both), row->place};
    return qd_model_check(model);
}

static bool needs_mean(const averaging *a, uint32_t quantity) {
    return qd_is_continuous(a->model, quantity) && qd_vertex_of(a->graph, quantity)->row != QD_NONE;
}

static qd_status average_row(averaging *a, uint32_t unknown, qd_row *row) {
    qd_dae *model = a->model;
    *row = model->rows.items[qd_vertex_of(a->graph, unknown)->row];
    if (row->target != QD_NONE && !qd_is_continuous(model, row->target)) {
        QD_TRY(qd_residual_of(model, *row, &row->formula));
        row->target = QD_NONE;
    }
    qd_expr root = study_row(a, unknown, *row);
    QD_TRY(qd_model_check(model));
    qd_expr mean = mean_of(a, root);
    if (mean != root)
        row->formula = qd_intern(&model->graph, model->formulas, mean);
    return a->hides_unknown ? average_unknown(a, unknown, row) : qd_model_check(model);
}

/* If one row of a loop is replaced whole, all must be. The copies are made of the old rows. */
static qd_status average(averaging *a) {
    qd_dae *model = a->model;
    const qd_number_list *downstream = &a->graph->downstream;
    if (!QD_RESERVE(&a->rows, downstream->count))
        return qd_out_of_memory(model->error);
    bool has_nonlinear_loop = false;
    for (size_t i = 0; i < downstream->count; i++) {
        a->hides_unknown = false;
        if (needs_mean(a, downstream->items[i]))
            QD_TRY(average_row(a, downstream->items[i], &a->rows.items[i]));
        has_nonlinear_loop |=
            a->hides_unknown && qd_vertex_of(a->graph, downstream->items[i])->in_loop;
    }
    for (size_t i = 0; i < downstream->count && has_nonlinear_loop; i++)
        if (needs_mean(a, downstream->items[i]) &&
            qd_vertex_of(a->graph, downstream->items[i])->in_loop)
            QD_TRY(average_unknown(a, downstream->items[i], &a->rows.items[i]));
    QD_TRY(add_rows_of_copies(a));
    for (size_t i = 0; i < downstream->count; i++) {
        uint32_t unknown = downstream->items[i], number = qd_vertex_of(a->graph, unknown)->row;
        qd_vertex_of(a->graph, unknown)->is_averaged = true;
        if (!needs_mean(a, unknown) ||
            a->rows.items[i].formula.pattern == model->rows.items[number].formula.pattern)
            continue;
        model->rows.items[number] = a->rows.items[i];
        qd_link_reader(a->graph, unknown, a->rows.items[i]);
    }
    return qd_model_check(model);
}

bool qd_switches_coefficient(qd_dependence *graph) {
    averaging a = {.model = graph->model, .graph = graph};
    bool does = false;
    for (size_t i = 0; i < graph->downstream.count && !does; i++) {
        uint32_t unknown = graph->downstream.items[i];
        if (!qd_vertex_of(graph, unknown)->in_loop || !needs_mean(&a, unknown))
            continue;
        graph->work += study_row(&a, unknown, qd_row_of(graph, unknown));
        for (qd_expr expr = 0; expr < a.notes.count && !a.model->exhausted; expr++)
            does |= a.notes.items[expr].reads_unknown &&
                    !passes_means(&a, qd_term_of(&a.model->graph, expr));
    }
    free(a.notes.items);
    return does;
}

qd_status qd_take_mean_values(qd_dependence *graph, const qd_surface *surface, uint32_t sliding,
                              uint32_t bias) {
    averaging a = {.model = graph->model,
                   .graph = graph,
                   .surface = surface,
                   .sliding = sliding,
                   .bias = bias};
    qd_status status = average(&a);
    qd_words_free(&a.keys);
    free(a.orders.items);
    free(a.notes.items);
    free(a.rows.items);
    return status;
}
