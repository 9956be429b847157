#include "analysis/clocked.h"

#include "analysis/solve.h"

static qd_status hold(qd_dae *model, qd_row *row, uint32_t unknown, uint32_t tick) {
    qd_formula at_tick = QD_NO_FORMULA;
    QD_TRY(qd_solve(model, *row, unknown, &at_tick));
    bool is_solved = qd_is_present(at_tick);
    if (!is_solved)
        QD_TRY(qd_residual_of(model, *row, &at_tick));
    qd_graph *graph = &model->graph;
    qd_graph_clear(graph);
    qd_expr between = qd_operand(graph, qd_previous_of(model, unknown));
    if (!is_solved)
        between = qd_binary(graph, QD_OP_SUBTRACT, qd_operand(graph, unknown), between);
    qd_expr either = qd_if(graph, qd_operand(graph, tick),
                           qd_expand_formula(graph, model->formulas, at_tick), between);
    *row = (qd_row){is_solved ? unknown : QD_NONE, qd_intern(graph, model->formulas, either),
                    row->place};
    return qd_model_check(model);
}

qd_status qd_hold_between_ticks(const qd_matching *matching) {
    qd_dae *model = matching->model;
    for (size_t i = 0; i < model->flat->clocked.count; i++) {
        qd_clocked it = model->flat->clocked.items[i];
        uint32_t row = matching->row_of[it.scalar];
        if (row == QD_NONE)
            return QD_REFUSE(model, qd_quantity_at(model, it.scalar)->place,
                             "no equation determines the clocked variable %s",
                             qd_quantity_name(model, it.scalar).text);
        QD_TRY(hold(model, &model->rows.items[row], it.scalar, it.tick));
    }
    return QD_OK;
}
