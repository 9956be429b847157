/* Gives each unknown its row, orders the rows, and solves those that can be solved. */
#include "analysis/clocked.h"
#include "analysis/diagnose.h"
#include "analysis/hidden_constraints.h"
#include "analysis/ideal_switches.h"
#include "analysis/index_reduction.h"
#include "analysis/preferred_states.h"
#include "analysis/sliding.h"
#include "analysis/solve.h"

/* As in the QSS Solver, a discrete Real that nothing determines keeps its initial value. */
static qd_need need_of(const qd_quantity *quantity) {
    if (quantity->origin != QD_SOLVED)
        return QD_KNOWN;
    return quantity->kind == QD_KIND_DISCRETE && quantity->type == QD_REAL ? QD_OPTIONAL
                                                                           : QD_REQUIRED;
}

static qd_status refuse_discrete_loop(qd_dae *model, uint32_t row) {
    qd_name name = qd_quantity_name(model, model->unknowns[row]);
    return QD_REFUSE(model, model->rows.items[row].place,
                     "%s is not a Real and depends on its own value; is a pre() missing?",
                     name.text);
}

/* Whether a formula follows a continuous Real otherwise than through a rounding or a relation. */
static bool glides(qd_dae *model, qd_formula formula) {
    const qd_pattern *pattern = qd_pattern_of(model->formulas, formula);
    const uint32_t *operands = qd_formula_operands(model->formulas, formula);
    bool *does = QD_NEW(&model->scratch, bool, pattern->term_count);
    for (uint32_t i = 0; does && i < pattern->term_count; i++) {
        const qd_term *term = &pattern->terms[i];
        does[i] =
            term->op == QD_OP_TIME ||
            (term->op == QD_OP_OPERAND && qd_is_continuous(model, operands[term->inputs[0]]) &&
             !qd_quantity_at(model, operands[term->inputs[0]])->is_made_up);
        for (unsigned k = 0; term->op != QD_OP_CALL && k < qd_arity(term->op); k++)
            does[i] |= qd_is_invertible(term->op, k) && does[term->inputs[k]];
    }
    return does && does[pattern->term_count - 1];
}

/* Tearing may keep any of a block's unknowns, so all of them tell of a matrix that can be singular.
 */
static void spread_singularity(qd_dae *model, uint32_t block) {
    uint32_t marked = 0;
    QD_EACH (row, &model->blocks, block)
        marked += qd_quantity_at(model, model->unknowns[*row])->may_be_singular;
    QD_EACH (row, &model->blocks, block)
        qd_quantity_at(model, model->unknowns[*row])->may_be_singular |= marked > 1;
}

static qd_status define_block(qd_dae *model, uint32_t block) {
    spread_singularity(model, block);
    QD_EACH (row, &model->blocks, block) {
        qd_row it = model->rows.items[*row];
        uint32_t unknown = model->unknowns[*row];
        qd_formula definition = QD_NO_FORMULA;
        if (qd_row_length(&model->blocks, block) == 1)
            QD_TRY(qd_solve(model, it, unknown, &definition));
        bool in_loop = !qd_is_present(definition);
        if (in_loop)
            QD_TRY(qd_residual_of(model, it, &definition));

        qd_quantity *quantity = qd_quantity_at(model, unknown);
        if (in_loop && quantity->type != QD_REAL)
            return refuse_discrete_loop(model, *row);
        if (quantity->type == QD_INTEGER && glides(model, definition))
            return QD_REFUSE(model, it.place,
                             "the Integer %s cannot follow a Real; round that with integer()",
                             qd_quantity_name(model, unknown).text);
        quantity->definition = definition;
        quantity->place = it.place;
        quantity->in_loop = in_loop;
    }
    return QD_OK;
}

static qd_status match(qd_dae *model, qd_matching *matching) {
    uint8_t *needs = QD_NEW(&model->scratch, uint8_t, qd_quantity_count(model));
    QD_TRY(qd_model_check(model));
    for (uint32_t i = 0; i < qd_quantity_count(model); i++)
        needs[i] = (uint8_t)need_of(qd_quantity_at(model, i));
    *matching = (qd_matching){.model = model,
                              .rows = model->rows.items,
                              .row_count = (uint32_t)model->rows.count,
                              .needs = needs};
    return qd_match(matching, matching->row_count);
}

/* As many rows are spare as unknowns are left over, and that is some. */
static bool is_singular(const qd_matching *matching) {
    uint32_t spare = 0, missing = 0;
    for (uint32_t row = 0; row < matching->row_count; row++)
        spare += matching->unknowns[row] == QD_NONE;
    for (uint32_t i = 0; spare > 0 && i < qd_quantity_count(matching->model); i++)
        missing += matching->needs[i] == QD_REQUIRED && matching->row_of[i] == QD_NONE;
    return spare > 0 && spare == missing;
}

/* A complete matching, and its blocks. */
static qd_status find_structure(qd_dae *model, qd_matching *matching) {
    qd_arena_free(&model->scratch);
    qd_arena_free(&model->sorted);
    QD_TRY(match(model, matching));
    if (is_singular(matching)) {
        QD_TRY(qd_reduce_index(matching));
        QD_TRY(qd_model_check(model));
        qd_arena_free(&model->scratch);
        QD_TRY(match(model, matching));
    }
    QD_TRY(qd_check_matching(matching));
    model->blocks = qd_find_blocks(matching, NULL, &model->sorted);
    return qd_model_check(model);
}

qd_status qd_sort_equations(qd_dae *model) {
    qd_matching matching;
    if (model->flat->clocked.count > 0) {
        QD_TRY(find_structure(model, &matching));
        QD_TRY(qd_hold_between_ticks(&matching));
    }
    bool has_changed = true;
    while (has_changed) {
        QD_TRY(find_structure(model, &matching));
        QD_TRY(qd_reveal_constraints(&matching, &model->blocks, &has_changed));
        if (!has_changed)
            QD_TRY(qd_add_preferred_states(&matching, &model->blocks, &has_changed));
    }
    QD_TRY(qd_extend_ideal_switches(&matching, &model->blocks, &has_changed));
    if (has_changed)
        QD_TRY(find_structure(model, &matching));
    QD_TRY(qd_add_sliding_modes(&matching, &model->blocks, &has_changed));
    if (has_changed)
        QD_TRY(find_structure(model, &matching));
    for (uint32_t i = 0; i < qd_quantity_count(model); i++)
        if (matching.needs[i] == QD_OPTIONAL && matching.row_of[i] == QD_NONE)
            qd_quantity_at(model, i)->origin = QD_ASSIGNED;

    model->unknowns =
        qd_arena_copy(&model->sorted, matching.unknowns, matching.row_count, sizeof(uint32_t));
    QD_TRY(qd_model_check(model));
    for (uint32_t block = 0; block < model->blocks.count; block++)
        QD_TRY(define_block(model, block));
    for (uint32_t i = 0; i < matching.row_count; i++)
        model->blocks.items[i] = model->unknowns[model->blocks.items[i]];
    qd_count_readers(model);
    return QD_OK;
}
