#include "analysis/surfaces.h"

#include "analysis/coincidence.h"
#include "analysis/continuity.h"
#include "analysis/solve.h"
#include "analysis/surface_point.h"

/* Links that the searches may follow: for each that there is, and in any case. It keeps the time to
 * load linear where thousands of switches each reach all of a model. */
enum {
    WORK_A_LINK = 64,
    LEAST_WORK = 20000000
};

/* The same for the rows that slides add. Each surface copies what is downstream of it, and so the
 * copies that others have made, which could double the model for each. */
enum {
    MOST_GROWTH = 8,
    FREE_ROWS = 2000
};

static bool is_relation(qd_op op) {
    return op == QD_OP_LESS || op == QD_OP_LESS_EQUAL;
}

static bool is_sign_test(const qd_dae *model, uint32_t quantity) {
    const qd_quantity *it = qd_quantity_at(model, quantity);
    return it->origin == QD_WATCHED && qd_root_op(model, it->definition) == QD_OP_LESS;
}

static bool has_unwatched_relation(const qd_dae *model, qd_formula formula) {
    return qd_has_op(model, formula, QD_OP_NO_EVENT) && qd_has_inequality(model, formula);
}

bool qd_may_have_surfaces(const qd_dae *model) {
    for (const qd_row *row = model->rows.items; row < model->rows.items + model->rows.count;
         row++) {
        if (has_unwatched_relation(model, row->formula))
            return true;
        const qd_quantity *target =
            row->target == QD_NONE ? NULL : qd_quantity_at(model, row->target);
        if (target && target->kind == QD_KIND_DISCRETE && target->partner != QD_NONE)
            continue; /* the condition of a when */
        QD_EACH_OPERAND (operand, model, row->formula)
            if (is_sign_test(model, *operand) &&
                qd_reads_continuous(model, qd_quantity_at(model, *operand)->definition))
                return true;
    }
    return false;
}

/* ---- The test ---- */

static bool has_time_left(const qd_dependence *graph) {
    return graph->work < LEAST_WORK + WORK_A_LINK * graph->links.count &&
           graph->model->rows.count < FREE_ROWS + MOST_GROWTH * graph->first_row_count;
}

/* Whether a condition decides its own function, as that of a diode does. */
static bool is_in_mixed_system(qd_dependence *graph, uint32_t condition) {
    const qd_dae *model = graph->model;
    qd_search_downstream(graph, &condition, 1);
    QD_EACH_OPERAND (operand, model, qd_quantity_at(model, condition)->definition)
        if (qd_is_downstream(graph, *operand))
            return true;
    return false;
}

/* Searches downstream. A when that fires at each switching would do so without end. A switch, or
 * another surface, would need a setting of its own on each side. A condition that follows from
 * two surfaces would be in the loop of their weights. */
static bool has_mean_values(qd_dependence *graph, const uint32_t *sources, size_t count) {
    qd_search_downstream(graph, sources, count);
    qd_number_list conditions = {0};
    bool has = true;
    for (size_t i = 0; i < graph->downstream.count && has; i++) {
        uint32_t quantity = graph->downstream.items[i];
        const qd_quantity *it = qd_quantity_at(graph->model, quantity);
        has = !it->may_be_singular && qd_is_present(qd_row_of(graph, quantity).formula) &&
              !(it->kind == QD_KIND_DISCRETE && qd_vertex_of(graph, quantity)->is_held);
        if (it->kind == QD_KIND_DISCRETE && i >= count)
            has &= !qd_vertex_of(graph, quantity)->is_averaged;
        if (it->origin == QD_WATCHED && i >= count)
            QD_APPEND(graph->model, &conditions, quantity);
    }
    for (size_t i = 0; i < conditions.count && has; i++)
        has = has_time_left(graph) && !is_in_mixed_system(graph, conditions.items[i]);
    if (has && conditions.count > 0)
        qd_search_downstream(graph, sources, count);
    free(conditions.items);
    return has;
}

/* Whether a quantity that z follows from has a derivative, and jumps only at events. */
static bool is_differentiable(qd_dependence *graph, uint32_t quantity) {
    const qd_quantity *it = qd_quantity_at(graph->model, quantity);
    qd_formula formula = qd_row_of(graph, quantity).formula;
    return qd_is_present(formula) ? !has_unwatched_relation(graph->model, formula)
                                  : it->origin != QD_DELAYED && it->origin != QD_SOLVED;
}

/* Whether what is downstream has the rate of a state that z reads, and nothing that z reads. */
static bool steers(qd_dependence *graph, qd_formula z) {
    qd_search_upstream(graph, z);
    bool has_rate = false;
    for (size_t i = 0; i < graph->upstream.count; i++) {
        const qd_quantity *it = qd_quantity_at(graph->model, graph->upstream.items[i]);
        if (qd_is_downstream(graph, graph->upstream.items[i]) ||
            !is_differentiable(graph, graph->upstream.items[i]))
            return false;
        has_rate |= it->kind == QD_KIND_STATE && qd_is_downstream(graph, it->partner);
    }
    return has_rate;
}

/* A condition's z, without the guard that keeps it defined (events.c). */
static qd_expr unguarded_function(qd_dae *model, uint32_t condition) {
    qd_graph *terms = &model->graph;
    qd_graph_clear(terms);
    qd_expr relation =
        qd_expand_formula(terms, model->formulas, qd_quantity_at(model, condition)->definition);
    qd_expr z = qd_term_of(terms, relation).inputs[1];
    qd_term guard = qd_term_of(terms, z);
    return guard.op == QD_OP_IF && qd_is_number(terms, guard.inputs[2], QD_UNWATCHED_VALUE)
               ? guard.inputs[1]
               : z;
}

static bool may_jump(qd_dependence *graph, const qd_surface *surface) {
    qd_dae *model = graph->model;
    qd_formula z = qd_intern(&model->graph, model->formulas,
                             unguarded_function(model, surface->conditions[0]));
    return qd_is_present(z) && qd_may_jump(graph, z, surface->count);
}

qd_status qd_try_surface(qd_dependence *graph, const qd_surfaces *surfaces, uint32_t number,
                         qd_surface *surface, bool *may_slide) {
    const qd_rows *all = &surfaces->conditions;
    *surface = (qd_surface){all->items + all->starts[number], qd_row_length(all, number),
                            surfaces->is_opposed, QD_NO_FORMULA};
    *may_slide = false;
    if (surface->count == 0 || !has_time_left(graph))
        return QD_OK;
    QD_TRY(qd_function_of_condition(graph->model, surface->conditions[0], &surface->z));
    *may_slide = has_mean_values(graph, surface->conditions, surface->count) &&
                 !has_unwatched_relation(graph->model, surface->z) && steers(graph, surface->z) &&
                 may_jump(graph, surface);
    return qd_model_check(graph->model);
}

/* ---- Relations without events ---- */

/* Such a relation is meant to be continuous, so it is held to be unless the numbers show otherwise.
 */
static bool has_surface(qd_dependence *graph, qd_formula formula) {
    qd_dae *model = graph->model;
    qd_graph *terms = &model->graph;
    qd_graph_clear(terms);
    QD_VECTOR(qd_formula) functions = {0};
    qd_expr end = qd_expand_formula(terms, model->formulas, formula);
    for (qd_expr expr = 0; expr <= end && !terms->exhausted; expr++) {
        qd_term term = qd_term_of(terms, expr);
        if (!is_relation(term.op))
            continue;
        qd_expr z = qd_binary(terms, QD_OP_SUBTRACT, term.inputs[1], term.inputs[0]);
        qd_formula function = qd_intern(terms, model->formulas, z);
        if (qd_is_present(function))
            QD_APPEND(model, &functions, function);
    }
    bool has_one = false;
    for (size_t i = 0; i < functions.count && !has_one; i++)
        has_one = steers(graph, functions.items[i]) &&
                  qd_is_seen_to_jump(qd_find_surface_point(graph, functions.items[i]), formula) &&
                  qd_may_jump(graph, functions.items[i], 0);
    free(functions.items);
    return has_one;
}

/* One that chooses a coefficient, as between the capacitances of a transistor, is left alone. It
 * seldom turns a rate round, and would make all later steps dear. */
static qd_status watch_relations_of(qd_dependence *graph, uint32_t unknown) {
    qd_dae *model = graph->model;
    uint32_t number = graph->vertices.items[unknown].row, first_new = qd_quantity_count(model);
    if (number == QD_NONE || !has_unwatched_relation(model, model->rows.items[number].formula) ||
        !has_time_left(graph))
        return QD_OK;
    qd_row row = model->rows.items[number];
    if (!has_mean_values(graph, &unknown, 1) || qd_switches_coefficient(graph) ||
        !has_surface(graph, row.formula))
        return qd_model_check(model);
    QD_TRY(qd_watch_all_relations(model, &row));
    model->rows.items[number] = row;
    qd_link_reader(graph, unknown, row);
    for (uint32_t i = first_new; i < qd_quantity_count(model); i++)
        qd_link_reader(graph, i,
                       (qd_row){QD_NONE, qd_quantity_at(model, i)->definition, row.place});
    return qd_model_check(model);
}

/* ---- Conditions on one surface ---- */

typedef struct catalogue {
    qd_dae *model;
    qd_samples samples;
    qd_words keys;
    QD_VECTOR(bool) first_is_negative; /* by key */
} catalogue;

static uint32_t number_of_key(catalogue *c, bool is_negative) {
    uint32_t number = qd_words_number(&c->keys);
    c->model->exhausted |= number == QD_NONE;
    if (number == c->first_is_negative.count)
        QD_APPEND(c->model, &c->first_is_negative, is_negative);
    return number;
}

static uint32_t number_of_formula(catalogue *c, qd_formula formula) {
    qd_spell(&c->keys, 0); /* which is no ratio */
    qd_spell(&c->keys, formula.pattern);
    qd_spell_all(&c->keys, qd_formula_operands(c->model->formulas, formula),
                 qd_operand_count(c->model, formula));
    return number_of_key(c, false);
}

/* Numbers the multiples of a z as they first occur. Where samples cannot tell, only -z counts. */
static uint32_t surface_of(catalogue *c, uint32_t condition, bool *is_opposed) {
    qd_dae *model = c->model;
    qd_graph *terms = &model->graph;
    qd_expr z = unguarded_function(model, condition);
    qd_formula function = qd_intern(terms, model->formulas, z);
    qd_formula opposite = qd_intern(terms, model->formulas, qd_opposite_of(terms, z));
    qd_direction direction;
    if (!qd_is_present(function) || !qd_is_present(opposite))
        return QD_NONE;
    if (qd_direction_of(&c->samples, function, &direction)) {
        qd_spell_all(&c->keys, direction.ratios, QD_COUNT(direction.ratios));
        uint32_t number = number_of_key(c, direction.is_negative);
        *is_opposed =
            !model->exhausted && c->first_is_negative.items[number] != direction.is_negative;
        return number;
    }
    uint32_t own = number_of_formula(c, function), other = number_of_formula(c, opposite);
    *is_opposed = other < own;
    return other < own ? other : own;
}

qd_status qd_list_surfaces(qd_dependence *graph, const qd_matching *matching, const qd_rows *blocks,
                           qd_surfaces *surfaces) {
    qd_dae *model = graph->model;
    for (uint32_t block = 0; block < blocks->count; block++)
        QD_EACH (row, blocks, block)
            QD_TRY(watch_relations_of(graph, matching->unknowns[*row]));
    uint32_t count = qd_quantity_count(model), *numbers = QD_NEW(&model->scratch, uint32_t, count);
    surfaces->is_opposed = QD_NEW(&model->scratch, bool, count);
    catalogue c = {.model = model};
    QD_TRY(qd_take_samples(&c.samples, matching, blocks));
    for (uint32_t i = 0; i < count; i++)
        numbers[i] = is_sign_test(model, i) && qd_vertex_of(graph, i)->first_reader
                         ? surface_of(&c, i, &surfaces->is_opposed[i])
                         : QD_NONE;
    uint32_t surface_count = (uint32_t)c.keys.ends.count;
    qd_words_free(&c.keys);
    free(c.first_is_negative.items);
    QD_TRY(qd_model_check(model));
    for (qd_rows_begin(&surfaces->conditions, surface_count, &model->scratch);
         qd_rows_pass(&surfaces->conditions, &model->scratch);)
        for (uint32_t i = 0; i < count; i++)
            if (numbers[i] != QD_NONE)
                qd_rows_add(&surfaces->conditions, numbers[i], i);
    return qd_model_check(model);
}
