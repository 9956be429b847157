/* A clocked unknown's row goes to a stand-in, so that the rows keep their numbers. In a loop the
 * stand-ins are solved for at a tick, and follow the unknowns in between, which gives the next tick
 * its first guess. A row that can be solved moves into the statement. */
#include "analysis/clocked.h"

#include "analysis/solve.h"

typedef struct holding {
    qd_dae *model;
    const qd_matching *matching;
    uint32_t *ticks;     /* by scalar: 1 + its guard, or 0 */
    uint32_t *stand_ins; /* by scalar, for the block at hand; else 0 */
} holding;

static uint32_t tick_of_row(const holding *h, uint32_t row) {
    uint32_t unknown = h->matching->unknowns[row];
    return unknown < h->model->scalar_count ? h->ticks[unknown] - 1 : QD_NONE;
}

static qd_replacement by_stand_in(qd_dae *model, const void *stand_ins, qd_op op,
                                  uint32_t operand) {
    (void)op;
    uint32_t stand_in = operand < model->scalar_count ? ((const uint32_t *)stand_ins)[operand] : 0;
    return qd_by_quantity(stand_in ? stand_in : operand);
}

static qd_status pose_for_stand_in(const holding *h, uint32_t number) {
    qd_dae *model = h->model;
    qd_row row = model->rows.items[number];
    uint32_t unknown = h->matching->unknowns[number];
    if (qd_quantity_at(model, unknown)->type != QD_REAL)
        return QD_REFUSE(model, row.place,
                         "%s is not a Real and depends on its own value; is a previous() missing?",
                         qd_quantity_name(model, unknown).text);
    QD_TRY(qd_residual_of(model, row, &row.formula));
    qd_rewrite_subject residual = qd_subject_of(row.formula, row.place);
    QD_TRY(qd_rewrite(model, (qd_rewrite_rule){by_stand_in, h->stand_ins, NULL}, &residual));
    qd_graph *graph = &model->graph;
    qd_graph_clear(graph);
    qd_expr between = qd_binary(graph, QD_OP_SUBTRACT, qd_operand(graph, h->stand_ins[unknown]),
                                qd_operand(graph, qd_previous_of(model, unknown)));
    qd_expr either = qd_if(graph, qd_operand(graph, tick_of_row(h, number)),
                           qd_expand_formula(graph, model->formulas, residual.formula), between);
    model->rows.items[number] =
        (qd_row){QD_NONE, qd_intern(graph, model->formulas, either), row.place};
    return qd_model_check(model);
}

static qd_status hold_row(const holding *h, uint32_t number, bool is_alone) {
    qd_dae *model = h->model;
    qd_row row = model->rows.items[number];
    uint32_t unknown = h->matching->unknowns[number], stand_in = h->stand_ins[unknown];
    qd_formula value = QD_NO_FORMULA;
    if (is_alone)
        QD_TRY(qd_solve(model, row, unknown, &value));
    if (qd_is_present(value)) {
        model->rows.items[number] = (qd_row){stand_in, model->zero, row.place};
    } else {
        QD_TRY(pose_for_stand_in(h, number));
        value = qd_operand_formula(model, stand_in);
    }
    qd_quantity_at(model, unknown)->origin = QD_ASSIGNED;
    QD_APPEND(model, &model->flat->statements,
              (qd_statement){QD_ASSIGN, unknown & QD_MAX_TARGET, tick_of_row(h, number), QD_NONE,
                             value, row.place});
    return qd_model_check(model);
}

static qd_status hold_block(const holding *h, uint32_t block) {
    qd_dae *model = h->model;
    const qd_rows *blocks = &model->blocks;
    uint32_t tick = tick_of_row(h, blocks->items[blocks->starts[block]]);
    QD_EACH (row, blocks, block)
        if (tick_of_row(h, *row) != tick)
            return QD_REFUSE(model, model->rows.items[*row].place,
                             "this is in an algebraic loop whose variables have different clocks");
    if (tick == QD_NONE)
        return QD_OK;
    QD_EACH (row, blocks, block)
        h->stand_ins[h->matching->unknowns[*row]] =
            qd_add_quantity(model, QD_KIND_ALGEBRAIC, QD_SOLVED, model->rows.items[*row].place);
    QD_EACH (row, blocks, block)
        QD_TRY(hold_row(h, *row, qd_row_length(blocks, block) == 1));
    QD_EACH (row, blocks, block)
        h->stand_ins[h->matching->unknowns[*row]] = 0;
    return QD_OK;
}

static qd_status note_tick(const holding *h, qd_clocked it) {
    qd_dae *model = h->model;
    const qd_quantity *quantity = qd_quantity_at(model, it.scalar);
    h->ticks[it.scalar] = it.tick + 1;
    if (h->matching->row_of[it.scalar] != QD_NONE)
        return QD_OK;
    return QD_REFUSE(model, quantity->place,
                     quantity->origin == QD_GIVEN
                         ? "the input %s is used with clocked variables; is a sample() missing?"
                         : "no equation determines the clocked variable %s",
                     qd_quantity_name(model, it.scalar).text);
}

qd_status qd_hold_between_ticks(const qd_matching *matching) {
    qd_dae *model = matching->model;
    holding h = {model, matching, QD_NEW(&model->scratch, uint32_t, model->scalar_count),
                 QD_NEW(&model->scratch, uint32_t, model->scalar_count)};
    QD_TRY(qd_model_check(model));
    for (size_t i = 0; i < model->flat->clocked.count; i++)
        QD_TRY(note_tick(&h, model->flat->clocked.items[i]));
    for (uint32_t block = 0; block < model->blocks.count; block++)
        QD_TRY(hold_block(&h, block));
    for (size_t i = 0; i < model->homotopy_rows.count; i++) {
        qd_homotopy_row *it = &model->homotopy_rows.items[i];
        if (tick_of_row(&h, it->number) != QD_NONE)
            it->row = model->rows.items[it->number];
    }
    return QD_OK;
}
