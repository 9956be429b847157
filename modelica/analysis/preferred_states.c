#include "analysis/preferred_states.h"

/* What a quantity follows from. */
enum {
    RESET_STATE = 1,
    FREE_STATE = 2,
    OTHER = 4, /* than states and parameters */
};

static bool has_reinit(const qd_statements *statements) {
    for (size_t i = 0; i < statements->count; i++)
        if (statements->items[i].role == QD_REINIT)
            return true;
    return false;
}

static void mark_leaves(const qd_dae *model, uint8_t *sources) {
    for (uint32_t i = 0; i < qd_quantity_count(model); i++) {
        const qd_quantity *it = qd_quantity_at(model, i);
        if (it->kind == QD_KIND_STATE)
            sources[i] = FREE_STATE;
        else if (it->kind == QD_KIND_DISCRETE || it->kind == QD_KIND_INPUT)
            sources[i] = OTHER;
    }
    const qd_statements *statements = &model->flat->statements;
    for (size_t i = 0; i < statements->count; i++)
        if (statements->items[i].role <= QD_REINIT)
            sources[statements->items[i].target] =
                statements->items[i].role == QD_REINIT ? RESET_STATE : OTHER;
}

static void mark_block(const qd_matching *matching, const qd_rows *blocks, uint32_t block,
                       uint8_t *sources) {
    uint8_t all = 0;
    QD_EACH (number, blocks, block) {
        qd_row row = matching->rows[*number];
        all |= row.target != QD_NONE ? sources[row.target] : 0;
        all |= qd_has_op(matching->model, row.formula, QD_OP_TIME) ? OTHER : 0;
        QD_EACH_OPERAND (operand, matching->model, row.formula)
            all |= sources[*operand];
    }
    QD_EACH (number, blocks, block)
        sources[matching->unknowns[*number]] |= all;
}

qd_status qd_add_preferred_states(const qd_matching *matching, const qd_rows *blocks,
                                  bool *has_found) {
    qd_dae *model = matching->model;
    *has_found = false;
    if (!has_reinit(&model->flat->statements))
        return QD_OK;
    uint8_t *sources = QD_NEW(&model->scratch, uint8_t, qd_quantity_count(model));
    QD_TRY(qd_model_check(model));
    mark_leaves(model, sources);
    for (uint32_t block = 0; block < blocks->count; block++)
        mark_block(matching, blocks, block, sources);
    for (uint32_t i = 0; i < model->scalar_count; i++) {
        uint32_t root = qd_alias_of(model, i).scalar;
        qd_quantity *it = qd_quantity_at(model, root);
        if (model->attributes[i].state_select < QD_SELECT_PREFER || it->partner != QD_NONE ||
            it->kind != QD_KIND_ALGEBRAIC || sources[root] != (RESET_STATE | FREE_STATE))
            continue;
        it->kind = QD_KIND_STATE;
        it->origin = QD_GIVEN;
        qd_rate_of(model, root);
        *has_found = true;
    }
    return qd_model_check(model);
}
