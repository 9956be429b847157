#include "analysis/surface_point.h"

#include "native/newton.h"

#include <math.h>

enum {
    DEEPEST = 4,     /* definitions that are followed, one within the other */
    SECANT_STEPS = 8 /* most functions are linear, and take one */
};

/* Of a variable: a step that is well clear of a surface. */
#define FAR_SHARE 0x1p-4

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
    const qd_quantity *it = qd_quantity_at(graph->model, quantity);
    bool is_defined = qd_is_present(definition);
    bool is_flag = it->origin == QD_WATCHED || (!is_defined && it->type == QD_BOOLEAN);
    double value = is_defined ? value_of_formula(point, definition, depth + 1)
                   : quantity < graph->estimator.count
                       ? qd_estimate_quantity(&graph->estimator, quantity)
                       : qd_uneven_factor(quantity);
    return point->flips_booleans && is_flag ? value == 0 : value;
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

static double value_of_expression(const qd_surface_point *point, qd_expr expr) {
    qd_dae *model = point->graph->model;
    qd_formula formula = qd_intern(&model->graph, model->formulas, expr);
    return qd_is_present(formula) ? value_of_formula(point, formula, 0) : NAN;
}

static qd_surface_point moved_by(qd_surface_point point, double share) {
    point.value += share * (point.value != 0 ? fabs(point.value) : 1);
    return point;
}

/* A step away from the surface shows how large the values are, where both vanish on it. */
bool qd_agree_at(const qd_surface_point *point, qd_expr a, qd_expr b, double share) {
    if (point->moved == QD_NONE)
        return false;
    qd_surface_point beside = moved_by(*point, FAR_SHARE);
    double here = value_of_expression(point, a), there = value_of_expression(point, b);
    double size =
        fabs(here) + fabs(value_of_expression(&beside, a) - value_of_expression(&beside, b));
    return size > 0 && fabs(here - there) <= share * size;
}

static double change_across(qd_surface_point point, qd_formula formula, double share) {
    qd_surface_point below = moved_by(point, -share), above = moved_by(point, share);
    return fabs(value_of_formula(&above, formula, 0) - value_of_formula(&below, formula, 0));
}

/* A root changes 256 times less across the narrow gap, and all that is steeper counts as a jump. */
bool qd_is_seen_to_jump(qd_surface_point point, qd_formula formula) {
    const double narrow = 0x1p-16, least_share = 0.01;
    for (int flips = 0; flips < 2 && point.moved != QD_NONE; flips++) {
        point.flips_booleans = flips;
        if (change_across(point, formula, narrow * FAR_SHARE) >
            least_share * change_across(point, formula, FAR_SHARE))
            return true;
    }
    return false;
}
