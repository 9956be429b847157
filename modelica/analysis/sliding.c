/* Where both sides of a surface z = 0 push towards it, the solution slides along it at the one mean
 * of their derivatives that keeps z at 0 (Filippov, Differential Equations with Discontinuous
 * Righthand Sides, 1988). With the weights 1/2 + b and 1/2 - b, a surface adds
 *
 *     side    = the detector of z, which is 0, 1 or QD_SLIDING
 *     sliding = side == QD_SLIDING
 *     0       = if sliding then dz/dt - e b else b
 *
 * and ends its slide where b leaves [-1/2, 1/2]. The infinitesimal e makes it do so if the sides
 * cease to differ, and shares the load among surfaces that coincide. */
#include "analysis/sliding.h"

#include "analysis/derivative.h"
#include "analysis/solve.h"
#include "analysis/surfaces.h"

typedef struct slide {
    qd_dae *model;
    qd_dependence graph;
    qd_tangents rates;
    qd_number_list differentiated; /* by row: whether its derivative is among the rows */
    bool has_found;
} slide;

/* The quantities of one surface. */
typedef struct mode {
    uint32_t side, sliding, bias;
    qd_place place;
} mode;

static uint32_t add_discrete(qd_dae *model, qd_origin origin, qd_type type, qd_place place) {
    uint32_t quantity = qd_add_quantity(model, QD_KIND_DISCRETE, origin, place);
    qd_quantity_at(model, quantity)->type = type & 3U;
    return quantity;
}

static void define_by_side(qd_dae *model, mode it, uint32_t quantity, double side) {
    qd_graph *terms = &model->graph;
    qd_graph_clear(terms);
    qd_expr is_there =
        qd_binary(terms, QD_OP_EQUAL, qd_operand(terms, it.side), qd_number(terms, side));
    QD_APPEND(model, &model->rows,
              (qd_row){quantity, qd_intern(terms, model->formulas, is_there), it.place});
}

static void watch(qd_dae *model, uint32_t condition, qd_expr z) {
    qd_graph *terms = &model->graph;
    qd_formula definition =
        qd_intern(terms, model->formulas, qd_binary(terms, QD_OP_LESS, qd_number(terms, 0), z));
    qd_quantity_at(model, condition)->definition = definition;
}

/* The condition that the side `sign` has let go. */
static uint32_t add_release(qd_dae *model, mode it, double sign) {
    qd_graph *terms = &model->graph;
    uint32_t release = add_discrete(model, QD_WATCHED, QD_INTEGER, it.place);
    qd_graph_clear(terms);
    qd_expr bias =
        qd_binary(terms, QD_OP_MULTIPLY, qd_number(terms, sign), qd_operand(terms, it.bias));
    watch(model, release,
          qd_if(terms, qd_operand(terms, it.sliding),
                qd_binary(terms, QD_OP_SUBTRACT, bias, qd_number(terms, 0.5)),
                qd_number(terms, -1)));
    return release;
}

/* To the detector, a release looks like a jump of z to that side. The surface's first condition
 * follows the detector, and the others rest during a slide. */
static qd_status add_detector(qd_dae *model, const qd_surface *surface, mode it) {
    qd_graph *terms = &model->graph;
    uint32_t upward = add_release(model, it, 1), downward = add_release(model, it, -1);
    qd_graph_clear(terms);
    qd_expr z = qd_expand_formula(terms, model->formulas, surface->z);
    z = qd_if(terms, qd_operand(terms, downward), qd_number(terms, -1), z);
    watch(model, it.side, qd_if(terms, qd_operand(terms, upward), qd_number(terms, 1), z));
    qd_quantity_at(model, it.side)->is_surface = true;
    define_by_side(model, it, it.sliding, QD_SLIDING);
    define_by_side(model, it, surface->conditions[0], 1);
    qd_quantity_at(model, surface->conditions[0])->origin = QD_SOLVED;
    for (uint32_t k = 1; k < surface->count; k++) {
        qd_formula own;
        QD_TRY(qd_function_of_condition(model, surface->conditions[k], &own));
        qd_graph_clear(terms);
        watch(model, surface->conditions[k],
              qd_if(terms, qd_operand(terms, it.sliding), qd_number(terms, -1),
                    qd_expand_formula(terms, model->formulas, own)));
    }
    return qd_model_check(model);
}

/* Gives what z follows from a derivative, unless it has one. */
static qd_status differentiate_upstream(slide *s) {
    qd_dae *model = s->model;
    for (size_t i = 0; i < s->graph.upstream.count; i++) {
        uint32_t number = s->graph.vertices.items[s->graph.upstream.items[i]].row;
        if (number == QD_NONE)
            continue;
        while (!model->exhausted && s->differentiated.count <= number)
            QD_APPEND(model, &s->differentiated, false);
        QD_TRY(qd_model_check(model));
        if (s->differentiated.items[number])
            continue;
        s->differentiated.items[number] = true;
        qd_row derivative;
        QD_TRY(qd_differentiate_row(model, &s->rates, model->rows.items[number], &derivative));
        QD_APPEND(model, &model->rows, derivative);
    }
    return QD_OK;
}

static qd_status add_bias_row(slide *s, const qd_surface *surface, mode it) {
    qd_dae *model = s->model;
    qd_graph *terms = &model->graph;
    qd_row row = {QD_NONE, surface->z, it.place};
    QD_TRY(differentiate_upstream(s));
    QD_TRY(qd_differentiate_row(model, &s->rates, row, &row));
    qd_graph_clear(terms);
    qd_expr bias = qd_operand(terms, it.bias);
    qd_expr rate =
        qd_binary(terms, QD_OP_SUBTRACT, qd_expand_formula(terms, model->formulas, row.formula),
                  qd_binary(terms, QD_OP_MULTIPLY, qd_number(terms, QD_INFINITESIMAL), bias));
    row.formula =
        qd_intern(terms, model->formulas, qd_if(terms, qd_operand(terms, it.sliding), rate, bias));
    QD_APPEND(model, &model->rows, row);
    qd_quantity_at(model, it.bias)->may_be_singular = true;
    return qd_model_check(model);
}

static qd_status add_mode(slide *s, const qd_surface *surface) {
    qd_dae *model = s->model;
    mode it = {.place = qd_quantity_at(model, surface->conditions[0])->place};
    it.side = add_discrete(model, QD_WATCHED, QD_INTEGER, it.place);
    it.sliding = add_discrete(model, QD_SOLVED, QD_BOOLEAN, it.place);
    it.bias = qd_add_quantity(model, QD_KIND_ALGEBRAIC, QD_SOLVED, it.place);
    QD_TRY(qd_take_mean_values(&s->graph, surface, it.sliding, it.bias));
    QD_TRY(add_bias_row(s, surface, it));
    s->has_found = true;
    return add_detector(model, surface, it);
}

static qd_status add_modes(slide *s, const qd_matching *matching, const qd_rows *blocks) {
    qd_surfaces surfaces;
    uint32_t count = qd_quantity_count(s->model);
    QD_TRY(qd_dependence_init(&s->graph, matching, blocks));
    QD_TRY(qd_list_surfaces(&s->graph, matching, blocks, &surfaces));
    s->has_found = qd_quantity_count(s->model) > count;
    for (uint32_t i = 0; i < surfaces.conditions.count; i++) {
        qd_surface surface;
        bool may_slide = false;
        QD_TRY(qd_try_surface(&s->graph, &surfaces, i, &surface, &may_slide));
        if (may_slide)
            QD_TRY(add_mode(s, &surface));
    }
    return QD_OK;
}

qd_status qd_add_sliding_modes(const qd_matching *matching, const qd_rows *blocks,
                               bool *has_found) {
    slide s = {.model = matching->model, .rates.is_time = true};
    qd_status status = qd_may_have_surfaces(s.model) ? add_modes(&s, matching, blocks) : QD_OK;
    *has_found = s.has_found;
    qd_dependence_free(&s.graph);
    free(s.rates.of.items);
    free(s.differentiated.items);
    return status;
}
