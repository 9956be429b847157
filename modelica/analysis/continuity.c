#include "analysis/continuity.h"

#include "analysis/surface_point.h"

#include <stdlib.h>

/* What a value does at the surface. */
typedef enum behaviour {
    VANISHES,
    CONTINUOUS,
    JUMPS,
} behaviour;

/* Definitions that are followed, one within the other. Past that the answer is the cautious one. */
enum {
    DEEPEST_DOWNSTREAM = 32,
    DEEPEST_BESIDE = 4 /* where they can only show that a factor vanishes */
};

/* Six digits are no accident, and constants are often written with no more. Pieces that are joined
 * without an event, as those of a diode's curve, are often fitted less well. */
#define SAME_DIGITS 1e-6
#define FITTED_PIECES 1e-2

typedef struct judge {
    qd_dependence *graph;
    qd_formula z;
    qd_formula definition; /* of z if that is a variable, or else z again */
    qd_surface_point point;
    double leeway;                 /* the share by which branches may differ there and still meet */
    bool do_loops_jump;            /* those that are downstream */
    qd_expr zeros[4];              /* those two and their opposites, in the model's graph */
    QD_VECTOR(uint8_t) behaviours; /* by expression */
} judge;

qd_expr qd_opposite_of(qd_graph *terms, qd_expr z) {
    qd_term term = qd_term_of(terms, z);
    return term.op == QD_OP_SUBTRACT
               ? qd_binary(terms, QD_OP_SUBTRACT, term.inputs[1], term.inputs[0])
               : qd_unary(terms, QD_OP_NEGATE, z);
}

/* ---- Expressions ---- */

static bool is_z(const judge *j, qd_expr expr) {
    for (size_t i = 0; i < QD_COUNT(j->zeros); i++)
        if (expr == j->zeros[i])
            return true;
    return false;
}

static bool differ_by_z(const judge *j, qd_expr a, qd_expr b) {
    qd_graph *terms = &j->graph->model->graph;
    return is_z(j, qd_binary(terms, QD_OP_SUBTRACT, a, b)) ||
           is_z(j, qd_binary(terms, QD_OP_SUBTRACT, b, a));
}

static behaviour of_operation(const judge *j, qd_term term) {
    behaviour in[3] = {0}, worst = VANISHES;
    for (unsigned k = 0; k < qd_arity(term.op); k++) {
        in[k] = j->behaviours.items[term.inputs[k]];
        worst = in[k] > worst ? in[k] : worst;
    }
    behaviour otherwise = worst == JUMPS ? JUMPS : CONTINUOUS;
    switch (term.op) {
    case QD_OP_LESS:
    case QD_OP_LESS_EQUAL:
        return differ_by_z(j, term.inputs[0], term.inputs[1]) ? JUMPS : otherwise;
    case QD_OP_IF:
        if (in[1] == VANISHES && in[2] == VANISHES)
            return VANISHES;
        return differ_by_z(j, term.inputs[1], term.inputs[2]) ||
                       (in[0] == JUMPS && in[1] != JUMPS && in[2] != JUMPS &&
                        qd_agree_at(&j->point, term.inputs[1], term.inputs[2], j->leeway))
                   ? CONTINUOUS
                   : otherwise;
    case QD_OP_MULTIPLY: return in[0] == VANISHES || in[1] == VANISHES ? VANISHES : otherwise;
    case QD_OP_DIVIDE: return in[1] == VANISHES ? JUMPS : in[0] == VANISHES ? VANISHES : otherwise;
    case QD_OP_POWER: return in[0] == VANISHES && in[1] != VANISHES ? VANISHES : otherwise;
    case QD_OP_NO_EVENT:
    case QD_OP_NONNEGATIVE:
    case QD_OP_NEGATE:
    case QD_OP_ADD:
    case QD_OP_SUBTRACT:
    case QD_OP_SQRT:
    case QD_OP_SIN:
    case QD_OP_ATAN:
    case QD_OP_TANH:
    case QD_OP_ABS:
    case QD_OP_MIN:
    case QD_OP_MAX: return worst;
    default: return otherwise;
    }
}

static behaviour of_expression(const judge *j, qd_expr expr) {
    const qd_graph *terms = &j->graph->model->graph;
    qd_term term = qd_term_of(terms, expr);
    if (is_z(j, expr) || qd_is_number(terms, expr, 0))
        return VANISHES;
    return term.op == QD_OP_OPERAND ? qd_vertex_of(j->graph, term.inputs[0])->behaviour
                                    : of_operation(j, term);
}

/* Its operands have been judged. */
static behaviour of_formula(judge *j, qd_formula formula) {
    qd_dae *model = j->graph->model;
    qd_graph *terms = &model->graph;
    qd_graph_clear(terms);
    qd_expr root = qd_expand_formula(terms, model->formulas, formula);
    j->zeros[0] = qd_expand_formula(terms, model->formulas, j->z);
    j->zeros[1] = qd_expand_formula(terms, model->formulas, j->definition);
    j->zeros[2] = qd_opposite_of(terms, j->zeros[0]);
    j->zeros[3] = qd_opposite_of(terms, j->zeros[1]);
    j->graph->work += root;
    j->behaviours.count = 0;
    for (qd_expr expr = 0; expr <= root && !model->exhausted; expr++) {
        uint8_t it = (uint8_t)of_expression(j, expr);
        QD_APPEND(model, &j->behaviours, it);
    }
    return model->exhausted ? JUMPS : j->behaviours.items[root];
}

/* ---- Quantities ---- */

static behaviour of_quantity(judge *j, uint32_t quantity, int depth);

static behaviour of_row(judge *j, uint32_t quantity, int depth) {
    qd_dependence *graph = j->graph;
    qd_row row = qd_row_of(graph, quantity);
    bool is_downstream = qd_is_downstream(graph, quantity);
    QD_EACH_OPERAND (operand, graph->model, row.formula)
        of_quantity(j, *operand,
                    is_downstream && !qd_is_downstream(graph, *operand) ? 0 : depth + 1);
    bool has_jumping_target = row.target != quantity && row.target != QD_NONE &&
                              of_quantity(j, row.target, depth + 1) == JUMPS;
    return has_jumping_target ? JUMPS : of_formula(j, row.formula);
}

static behaviour of_quantity(judge *j, uint32_t quantity, int depth) {
    qd_dependence *graph = j->graph;
    qd_vertex *vertex = qd_vertex_of(graph, quantity);
    if (vertex->judgement == graph->judgement)
        return vertex->behaviour;
    bool is_downstream = qd_is_downstream(graph, quantity);
    vertex->judgement = graph->judgement;
    vertex->behaviour = is_downstream ? JUMPS : CONTINUOUS;
    qd_row row = qd_row_of(graph, quantity);
    if (vertex->in_loop && !j->do_loops_jump && qd_is_continuous(graph->model, quantity))
        vertex->behaviour = CONTINUOUS;
    if (!qd_is_present(row.formula) || vertex->in_loop ||
        depth > (is_downstream ? DEEPEST_DOWNSTREAM : DEEPEST_BESIDE))
        return vertex->behaviour;

    bool is_explicit = row.target == quantity;
    vertex->behaviour = CONTINUOUS; /* in its own equation */
    behaviour found = of_row(j, quantity, depth);
    if (is_downstream ? found == VANISHES && !is_explicit : found == JUMPS || !is_explicit)
        found = CONTINUOUS;
    qd_vertex_of(graph, quantity)->behaviour = (uint8_t)found;
    return found;
}

static qd_formula definition_of(qd_dependence *graph, qd_formula z) {
    const qd_dae *model = graph->model;
    if (qd_root_op(model, z) != QD_OP_OPERAND)
        return z;
    uint32_t quantity = *qd_formula_operands(model->formulas, z);
    uint32_t row = qd_vertex_of(graph, quantity)->row;
    return row != QD_NONE && model->rows.items[row].target == quantity
               ? model->rows.items[row].formula
               : z;
}

/* The first that are downstream are the conditions. */
static void begin_judgement(qd_dependence *graph, size_t condition_count) {
    graph->judgement++;
    for (size_t i = 0; i < condition_count; i++) {
        qd_vertex *vertex = qd_vertex_of(graph, graph->downstream.items[i]);
        vertex->judgement = graph->judgement;
        vertex->behaviour = JUMPS;
    }
}

/* The root of equations that are continuous is so too. */
static bool has_jumping_loop(judge *j) {
    qd_dependence *graph = j->graph;
    for (size_t i = 0; i < graph->downstream.count; i++) {
        uint32_t quantity = graph->downstream.items[i];
        if (qd_vertex_of(graph, quantity)->in_loop &&
            qd_is_present(qd_row_of(graph, quantity).formula) && of_row(j, quantity, 0) == JUMPS)
            return true;
    }
    return false;
}

bool qd_may_jump(qd_dependence *graph, qd_formula z, size_t condition_count) {
    judge j = {.graph = graph,
               .z = z,
               .definition = definition_of(graph, z),
               .point = qd_find_surface_point(graph, z),
               .leeway = condition_count > 0 ? SAME_DIGITS : FITTED_PIECES};
    bool may_jump = false;
    begin_judgement(graph, condition_count);
    j.do_loops_jump = has_jumping_loop(&j);
    if (j.do_loops_jump)
        begin_judgement(graph, condition_count);
    for (size_t i = 0; i < graph->downstream.count && !may_jump; i++) {
        uint32_t quantity = graph->downstream.items[i];
        may_jump = qd_quantity_at(graph->model, quantity)->is_rate &&
                   of_quantity(&j, quantity, 0) == JUMPS;
    }
    free(j.behaviours.items);
    return may_jump;
}
