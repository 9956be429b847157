#include "analysis/surface_point.h"

#include "native/newton.h"

#include <math.h>

enum {
    DEEPEST = 4,     /* definitions that are followed, one within the other */
    SECANT_STEPS = 8 /* most functions are linear, and take one */
};

/* Of the secant method. */
static const double tolerance = 1e-10;

/* What gives a quantity from others, if the point is to follow that. */
static qd_formula definition_of(qd_dependence *graph, uint32_t quantity, int depth) {
    qd_row row = qd_row_of(graph, quantity);
    bool is_condition = qd_quantity_at(graph->model, quantity)->origin == QD_WATCHED;
    return row.target == quantity && depth < DEEPEST &&
                   (is_condition || !qd_vertex_of(graph, quantity)->in_loop)
               ? row.formula
               : QD_NO_FORMULA;
}

static double value_of_formula(const qd_surface_point *point, qd_formula formula, int depth);

static double value_of(const qd_surface_point *point, uint32_t quantity, int depth) {
    qd_dependence *graph = point->graph;
    if (quantity == point->moved)
        return point->value;
    qd_formula definition = definition_of(graph, quantity, depth);
    if (qd_is_present(definition))
        return value_of_formula(point, definition, depth + 1);
    return quantity < graph->estimator.count ? qd_estimate_quantity(&graph->estimator, quantity)
                                             : qd_uneven_factor(quantity);
}

static double value_of_formula(const qd_surface_point *point, qd_formula formula, int depth) {
    qd_dae *model = point->graph->model;
    qd_pattern pattern = *qd_pattern_of(model->formulas, formula);
    double *values = calloc((size_t)pattern.operand_count + pattern.term_count, sizeof *values);
    uint32_t *positions = calloc(qd_formula_words(model->formulas, formula) + 1, sizeof *positions);
    double value = NAN;
    model->exhausted |= !values || !positions;
    point->graph->work += pattern.term_count;
    if (values && positions) {
        memcpy(positions, qd_formula_operands(model->formulas, formula),
               qd_formula_words(model->formulas, formula) * sizeof *positions);
        for (uint32_t k = 0; k < pattern.operand_count; k++) {
            values[k] = value_of(point, positions[k], depth);
            positions[k] = k;
        }
        value = qd_pattern_value(&pattern, positions, values, qd_uneven_factor(1), 0, NULL,
                                 values + pattern.operand_count);
    }
    free(values);
    free(positions);
    return value;
}

/* By the secant method. */
static bool move_onto_surface(qd_surface_point *point, qd_formula z) {
    double last = point->value, last_z = value_of_formula(point, z, 0);
    point->value += 1;
    for (int i = 0; i < SECANT_STEPS; i++) {
        double now_z = value_of_formula(point, z, 0);
        double step = now_z * (point->value - last) / (now_z - last_z);
        if (!isfinite(step))
            return false;
        last = point->value;
        last_z = now_z;
        point->value -= step;
        if (fabs(step) <= tolerance * fabs(point->value))
            return true;
    }
    return false;
}

static bool try_variables_of(qd_surface_point *point, qd_formula z, qd_formula formula, int depth) {
    qd_dae *model = point->graph->model;
    for (uint32_t k = 0; k < qd_operand_count(model, formula); k++) {
        uint32_t operand = qd_formula_operands(model->formulas, formula)[k];
        qd_formula definition = definition_of(point->graph, operand, depth);
        if (!qd_is_continuous(model, operand))
            continue;
        point->moved = QD_NONE;
        point->value = value_of(point, operand, depth);
        point->moved = operand;
        if (qd_is_present(definition) ? try_variables_of(point, z, definition, depth + 1)
                                      : move_onto_surface(point, z))
            return true;
    }
    return false;
}

qd_surface_point qd_find_surface_point(qd_dependence *graph, qd_formula z) {
    qd_surface_point point = {.graph = graph};
    if (!try_variables_of(&point, z, z, 0))
        point.moved = QD_NONE;
    return point;
}

double qd_value_at(const qd_surface_point *point, qd_expr expr) {
    qd_dae *model = point->graph->model;
    qd_formula formula = qd_intern(&model->graph, model->formulas, expr);
    return qd_is_present(formula) ? value_of_formula(point, formula, 0) : NAN;
}

/* A step away from the surface shows how large the values are, where both vanish on it. */
double qd_jump_at(const qd_surface_point *point, qd_expr a, qd_expr b) {
    if (point->moved == QD_NONE)
        return NAN;
    qd_surface_point beside = *point;
    beside.value += (point->value != 0 ? fabs(point->value) : 1) / 16;
    double here = qd_value_at(point, a), there = qd_value_at(point, b);
    double size = fabs(here) + fabs(qd_value_at(&beside, a) - qd_value_at(&beside, b));
    return fabs(here - there) / size;
}
