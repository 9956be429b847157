/* Sorts and solves the rows of the initialization into steps. */
#include "analysis/guesses.h"
#include "analysis/magnitudes.h"
#include "analysis/matching.h"
#include "analysis/solve.h"
#include "base/components.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST = 8 /* equations between a switch and a start value that sets it */
};

typedef enum guess_stage {
    UNTRIED,
    UNGUESSED,
    GUESSED
} guess_stage;

typedef struct planner {
    qd_dae *model;
    qd_matching matching;
    qd_row_list defaults;
    uint32_t *default_of; /* by quantity: 1 + its default, or 0 */
    uint32_t *columns;    /* by quantity: 1 + its position in the loop being planned, or 0 */
    bool is_linear;       /* that loop, so far */
    bool *is_stale;
    bool *is_planned;        /* by quantity */
    uint32_t *definition_of; /* by quantity in a constraint: 1 + a row that it is the target of */
    uint8_t *guess_stages;   /* by quantity that a switch reads before it is computed */
    bool *is_alone;          /* by row: in its block */
    const qd_magnitudes *magnitudes; /* by scalar; found for the first loop */
} planner;

static void add_step(qd_dae *model, qd_step_kind kind, uint32_t target, qd_formula formula,
                     qd_place place) {
    QD_APPEND(model, &model->steps, (qd_step){kind, target, formula, place});
}

/* The lower the priority of its start value, the sooner an initial equation determines it. Among
 * equals a dummy goes first, since the constraints are known to be regular in those. */
static qd_need need_by_priority(const qd_dae *model, uint32_t holder, bool is_only_preferred) {
    const unsigned deepest = QD_REQUIRED / 2;
    if (holder >= model->scalar_count)
        return 2 * deepest - 1;
    qd_attributes it = model->attributes[holder];
    bool goes_first = it.is_dummy || is_only_preferred;
    return 2 * (it.priority.level < deepest ? it.priority.level : deepest) - !goes_first;
}

static bool may_be_state(const qd_dae *model, uint32_t quantity) {
    return quantity < model->scalar_count &&
           (qd_quantity_at(model, quantity)->kind == QD_KIND_STATE ||
            model->attributes[quantity].may_be_state);
}

static qd_need need_of(const qd_dae *model, uint32_t quantity) {
    const qd_quantity *it = qd_quantity_at(model, quantity);
    if (quantity == model->initial || quantity == model->terminal || quantity == model->homotopy ||
        quantity == model->impulse_gain || it->origin == QD_ALIASED || it->origin == QD_SLOPE ||
        qd_is_pulse(model, quantity) ||
        (quantity < model->scalar_count && model->attributes[quantity].is_settled))
        return QD_KNOWN;
    if (it->origin == QD_REMEMBERED)
        return qd_is_continuous(model, it->partner) ? QD_REQUIRED
                                                    : need_by_priority(model, it->partner, false);
    return may_be_state(model, quantity) ? need_by_priority(model, quantity, false) : QD_REQUIRED;
}

/* A tank integrates its mass, but says how it starts by the level that it prefers as a state. */
static void honour_preferred_starts(const planner *p, uint8_t *needs) {
    const qd_dae *model = p->model;
    for (uint32_t i = 0; i < model->scalar_count; i++) {
        uint32_t root = qd_alias_of(model, i).scalar;
        if (model->attributes[i].state_select >= QD_SELECT_PREFER && needs[root] == QD_REQUIRED &&
            p->default_of[root] && qd_is_continuous(model, root))
            needs[root] = (uint8_t)need_by_priority(model, root, true);
    }
}

static void set_defaults_aside(planner *p) {
    qd_dae *model = p->model;
    size_t kept = 0;
    for (size_t i = 0; i < model->start_rows.count; i++) {
        qd_row row = model->start_rows.items[i];
        if (model->start_ranks.items[i] != QD_DEFAULT) {
            model->start_ranks.items[kept] = model->start_ranks.items[i];
            model->start_rows.items[kept++] = row;
        } else {
            QD_APPEND(model, &p->defaults, row);
            p->default_of[row.target] = (uint32_t)p->defaults.count;
        }
    }
    model->start_rows.count = model->start_ranks.count = kept;
}

static qd_status match(planner *p) {
    qd_dae *model = p->model;
    uint32_t count = qd_quantity_count(model), posed = (uint32_t)model->start_rows.count;
    uint8_t *needs = QD_NEW(&model->scratch, uint8_t, count);
    QD_TRY(qd_model_check(model));
    for (uint32_t i = 0; i < count; i++)
        needs[i] = (uint8_t)need_of(model, i);
    honour_preferred_starts(p, needs);
    p->matching = (qd_matching){.model = model,
                                .rows = model->start_rows.items,
                                .row_count = posed + (uint32_t)p->defaults.count,
                                .needs = needs};
    QD_TRY(qd_match(&p->matching, posed));

    for (uint32_t i = 0; i < count; i++) {
        const qd_quantity *it = qd_quantity_at(model, i);
        if (p->matching.row_of[i] != QD_NONE || needs[i] == QD_KNOWN)
            continue;
        if (it->kind == QD_KIND_PARAMETER && !it->is_made_up)
            return QD_REFUSE(model, it->place,
                             "the parameter %s is not fixed, and no initial equation determines it",
                             qd_quantity_name(model, i).text);
        if (p->default_of[i]) {
            qd_pair(&p->matching, (uint32_t)model->start_rows.count, i);
            QD_APPEND(model, &model->start_rows, p->defaults.items[p->default_of[i] - 1]);
            QD_APPEND(model, &model->start_ranks, QD_DEFAULT);
        }
    }
    p->matching.rows = model->start_rows.items;
    p->matching.row_count = (uint32_t)model->start_rows.count;
    return qd_model_check(model);
}

static bool is_in_loop(const planner *p, uint32_t quantity) {
    return quantity < p->model->planned_count && p->columns[quantity];
}

static qd_status plan_residual(planner *p, uint32_t row) {
    qd_dae *model = p->model;
    qd_row it = p->matching.rows[row];
    qd_formula residual, partial;
    QD_TRY(qd_residual_of(model, it, &residual));
    add_step(model, QD_STEP_RESIDUAL, p->matching.unknowns[row], residual, it.place);
    for (uint32_t k = 0; k < qd_operand_count(model, residual); k++) {
        uint32_t operand = qd_formula_operands(model->formulas, residual)[k];
        if (!is_in_loop(p, operand))
            continue;
        QD_TRY(qd_partial_of(model, residual, operand, &partial));
        QD_EACH_OPERAND (read, model, partial)
            p->is_linear &= !is_in_loop(p, *read);
        add_step(model, QD_STEP_PARTIAL, p->columns[operand] - 1, partial, it.place);
    }
    uint32_t unknown = p->matching.unknowns[row];
    for (uint32_t kind = 0; kind < QD_MAGNITUDE_KINDS && unknown < model->scalar_count; kind++)
        if (p->magnitudes[unknown].is_given[kind])
            add_step(model, QD_STEP_MAGNITUDE, kind,
                     qd_number_formula(model, p->magnitudes[unknown].values[kind]), it.place);
    return QD_OK;
}

static bool plan_guess(planner *p, uint32_t unknown) {
    if (!p->default_of[unknown])
        return false;
    qd_row guess = p->defaults.items[p->default_of[unknown] - 1];
    add_step(p->model, QD_STEP_GUESS, unknown, guess.formula, guess.place);
    return true;
}

/* With dy = y2 - y1 in a constraint, it is the start values of y1 and y2 that tell which root is
 * meant. */
static void plan_guess_by_definition(planner *p, uint32_t unknown) {
    if (!p->definition_of[unknown])
        return;
    qd_row row = p->matching.rows[p->definition_of[unknown] - 1];
    QD_EACH_OPERAND (operand, p->model, row.formula)
        if (!p->is_planned[*operand])
            plan_guess(p, *operand);
    add_step(p->model, QD_STEP_GUESS, unknown, row.formula, row.place);
}

static bool has_start(const planner *p, uint32_t unknown) {
    return p->default_of[unknown] ||
           (unknown < p->model->scalar_count && p->model->attributes[unknown].has_start);
}

static unsigned level_of_start(const planner *p, uint32_t unknown) {
    return unknown < p->model->scalar_count && has_start(p, unknown)
               ? p->model->attributes[unknown].priority.level
               : UINT8_MAX;
}

static bool has_mere_default(const planner *p, uint32_t unknown) {
    if (!p->default_of[unknown])
        return false;
    qd_formula start = p->defaults.items[p->default_of[unknown] - 1].formula;
    double term;
    return qd_root_op(p->model, start) <= QD_OP_DATUM &&
           (level_of_start(p, unknown) > QD_MAX_COMPONENT_DEPTH ||
            qd_formula_value(p->model->formulas, start, NULL, 0, 0, NULL, &term) == 0);
}

/* A start that comes with a type, or a zero that a component has by default, gives way to what
 * follows from the others: the density that comes with a medium's type is not that at a pipe's
 * p_start and T_start.
 */
static qd_status plan_guesses(planner *p, const qd_rows *blocks, uint32_t block) {
    bool *has_guess = QD_NEW(&p->model->scratch, bool, qd_row_length(blocks, block));
    QD_TRY(qd_model_check(p->model));
    unsigned outermost = UINT8_MAX;
    QD_EACH (row, blocks, block) {
        unsigned level = level_of_start(p, p->matching.unknowns[*row]);
        outermost = level < outermost ? level : outermost;
        plan_guess(p, p->matching.unknowns[*row]);
    }
    for (int takes_all = 0; takes_all < 2; takes_all++) {
        QD_EACH (row, blocks, block) {
            uint32_t it = p->matching.unknowns[*row];
            has_guess[p->columns[it] - 1] |=
                has_start(p, it) &&
                (takes_all || level_of_start(p, it) == outermost || !has_mere_default(p, it));
        }
        if (!p->is_linear)
            QD_TRY(qd_propagate_guesses(&p->matching, blocks, block, p->columns, has_guess));
    }
    QD_EACH (row, blocks, block)
        if (!has_guess[p->columns[p->matching.unknowns[*row]] - 1])
            plan_guess_by_definition(p, p->matching.unknowns[*row]);
    return QD_OK;
}

static qd_status guess_operands(planner *p, qd_row row, int depth, bool *has_any);

/* From its start value, or through its own equation from those of others. */
static qd_status guess_ahead(planner *p, uint32_t unknown, int depth) {
    uint32_t number = p->matching.row_of[unknown];
    if (p->is_planned[unknown] || number == QD_NONE || p->guess_stages[unknown] != UNTRIED)
        return QD_OK;
    bool has_guess = !has_mere_default(p, unknown) && plan_guess(p, unknown);
    p->guess_stages[unknown] = has_guess ? GUESSED : UNGUESSED;
    if (has_guess || !p->is_alone[number] || depth == DEEPEST)
        return QD_OK;
    qd_row row = p->matching.rows[number];
    qd_formula value = QD_NO_FORMULA;
    QD_TRY(guess_operands(p, row, depth + 1, &has_guess));
    if (has_guess)
        QD_TRY(qd_solve_if_steady(p->model, row, unknown, &value));
    if (qd_is_present(value)) {
        add_step(p->model, QD_STEP_GUESS, unknown, value, row.place);
        p->guess_stages[unknown] = GUESSED;
    }
    return QD_OK;
}

/* In y = if u + y > 0 then 1 else -1, it is the start value of y that tells the position. */
static qd_status guess_operands(planner *p, qd_row row, int depth, bool *has_any) {
    uint32_t count = qd_operand_count(p->model, row.formula);
    for (uint32_t k = 0; k < count + (row.target != QD_NONE); k++) {
        uint32_t it =
            k < count ? qd_formula_operands(p->model->formulas, row.formula)[k] : row.target;
        QD_TRY(guess_ahead(p, it, depth));
        *has_any |= p->guess_stages[it] == GUESSED;
    }
    return QD_OK;
}

static qd_status plan_switch(planner *p, qd_row row, uint32_t unknown, qd_formula formula) {
    bool has_own_start = plan_guess(p, unknown), reads_start = false;
    p->is_planned[unknown] = true;
    if (!has_own_start)
        QD_TRY(guess_operands(p, row, 0, &reads_start));
    add_step(p->model, has_own_start ? QD_STEP_GUESSED : QD_STEP_SWITCH, unknown, formula,
             row.place);
    return QD_OK;
}

static qd_status plan_residuals(planner *p, const qd_rows *blocks, uint32_t block) {
    QD_EACH (row, blocks, block)
        QD_TRY(plan_residual(p, *row));
    return QD_OK;
}

static qd_status plan_loop(planner *p, const qd_rows *blocks, uint32_t block) {
    qd_dae *model = p->model;
    uint32_t size = 0;
    bool may_be_singular = false;
    p->is_linear = true;
    if (!p->magnitudes)
        QD_TRY(qd_find_magnitudes(model, &p->magnitudes));
    QD_EACH (row, blocks, block) {
        uint32_t unknown = p->matching.unknowns[*row];
        p->columns[unknown] = ++size;
        may_be_singular |= qd_quantity_at(model, unknown)->may_be_singular;
    }
    /* The guesses go first, but it takes the residuals to tell whether the loop is linear. */
    size_t head = model->steps.count;
    QD_TRY(plan_residuals(p, blocks, block));
    model->steps.count = head;
    QD_TRY(plan_guesses(p, blocks, block));
    head = model->steps.count;
    qd_place place = p->matching.rows[blocks->items[blocks->starts[block + 1] - 1]].place;
    add_step(model, QD_STEP_LOOP, 0, model->zero, place);
    QD_TRY(plan_residuals(p, blocks, block));
    QD_EACH (row, blocks, block)
        p->columns[p->matching.unknowns[*row]] = 0;
    QD_TRY(qd_model_check(model));
    model->steps.items[head].formula = may_be_singular && p->is_linear ? model->one : model->zero;
    model->steps.items[head].target = (uint32_t)(model->steps.count - head - 1);
    return QD_OK;
}

static qd_status plan_block(planner *p, const qd_rows *blocks, uint32_t block) {
    qd_dae *model = p->model;
    uint32_t row = blocks->items[blocks->starts[block]], unknown = p->matching.unknowns[row];
    qd_row it = p->matching.rows[row];
    qd_formula formula = QD_NO_FORMULA;
    qd_step_kind kind = model->start_ranks.items[row] == QD_LAW ? QD_STEP_COMPUTE : QD_STEP_CHOOSE;
    if (unknown == QD_NONE) {
        kind = QD_STEP_CHECK;
        QD_TRY(qd_residual_of(model, it, &formula));
    } else if (qd_row_length(blocks, block) == 1) {
        /* A constraint or a switch may be singular at a start that meets it, which a loop accepts:
         * friction that is to start at rest may hold any force. */
        bool may_be_singular =
            unknown != it.target && (qd_quantity_at(model, unknown)->is_constrained ||
                                     qd_has_op(model, it.formula, QD_OP_IF));
        QD_TRY((may_be_singular ? qd_solve_if_steady : qd_solve)(model, it, unknown, &formula));
    }
    if (!qd_is_present(formula))
        return plan_loop(p, blocks, block);
    if (p->is_stale[row])
        return plan_switch(p, it, unknown, formula);
    add_step(model, kind, unknown, formula, it.place);
    return QD_OK;
}

static qd_status plan_once(planner *p, const qd_rows *blocks, uint32_t block) {
    uint32_t first = p->matching.unknowns[blocks->items[blocks->starts[block]]];
    if (first != QD_NONE && p->is_planned[first])
        return QD_OK;
    QD_TRY(plan_block(p, blocks, block));
    QD_EACH (row, blocks, block)
        if (p->matching.unknowns[*row] != QD_NONE)
            p->is_planned[p->matching.unknowns[*row]] = true;
    return QD_OK;
}

/* Whether it is the binding of a parameter, and all that this reads has been planned. */
static bool gives_plain_parameter(const planner *p, const qd_rows *blocks, uint32_t block) {
    uint32_t number = blocks->items[blocks->starts[block]];
    qd_row row = p->matching.rows[number];
    if (qd_row_length(blocks, block) > 1 || row.target == QD_NONE ||
        row.target != p->matching.unknowns[number] ||
        qd_quantity_at(p->model, row.target)->kind != QD_KIND_PARAMETER)
        return false;
    QD_EACH_OPERAND (operand, p->model, row.formula)
        if (!p->is_planned[*operand] && p->matching.needs[*operand] != QD_KNOWN)
            return false;
    return true;
}

/* The order of the blocks, in which those of a cycle that is cut at its switches come after all
 * that the cycle reads. Then only the values within it need guessing. */
static const uint32_t *order_by_cycle(const planner *p, const qd_rows *blocks) {
    qd_arena *arena = &p->model->scratch;
    bool is_cut = memchr(p->is_stale, true, p->matching.row_count);
    qd_rows cycles = is_cut ? qd_find_blocks(&p->matching, NULL, arena) : *blocks, members;
    const uint32_t *cycle_of = arena->exhausted ? NULL : qd_index_components(&cycles, arena);
    if (!cycle_of)
        return NULL;
    for (qd_rows_begin(&members, cycles.count, arena); qd_rows_pass(&members, arena);)
        for (uint32_t block = 0; block < blocks->count; block++)
            qd_rows_add(&members, cycle_of[blocks->items[blocks->starts[block]]], block);
    return members.items;
}

static qd_status plan(planner *p) {
    qd_dae *model = p->model;
    QD_TRY(qd_model_check(model));
    set_defaults_aside(p);
    QD_TRY(match(p));
    p->is_stale = QD_NEW(&model->scratch, bool, p->matching.row_count);
    p->is_alone = QD_NEW(&model->scratch, bool, p->matching.row_count);
    QD_TRY(qd_model_check(model));
    qd_rows blocks = qd_find_blocks(&p->matching, p->is_stale, &model->scratch);
    QD_TRY(qd_model_check(model));
    const uint32_t *order = order_by_cycle(p, &blocks);
    QD_TRY(qd_model_check(model));
    add_step(model, QD_STEP_COMPUTE, model->initial, model->one, model->flat->place);
    for (uint32_t row = 0; row < p->matching.row_count; row++) {
        uint32_t target = p->matching.rows[row].target;
        if (target != QD_NONE && qd_quantity_at(model, target)->is_constrained)
            p->definition_of[target] = row + 1;
    }
    for (uint32_t block = 0; block < blocks.count; block++)
        p->is_alone[blocks.items[blocks.starts[block]]] = qd_row_length(&blocks, block) == 1;
    /* The parameters come first, as the guesses of any loop may read them. */
    for (uint32_t block = 0; block < blocks.count; block++)
        if (gives_plain_parameter(p, &blocks, block))
            QD_TRY(plan_once(p, &blocks, block));
    for (uint32_t i = 0; i < blocks.count; i++)
        QD_TRY(plan_once(p, &blocks, order[i]));
    return QD_OK;
}

qd_status qd_plan_initialization(qd_dae *model) {
    model->planned_count = qd_quantity_count(model);
    planner p = {.model = model,
                 .default_of = QD_NEW(&model->scratch, uint32_t, model->planned_count),
                 .definition_of = QD_NEW(&model->scratch, uint32_t, model->planned_count),
                 .is_planned = QD_NEW(&model->scratch, bool, model->planned_count),
                 .guess_stages = QD_NEW(&model->scratch, uint8_t, model->planned_count),
                 .columns = QD_NEW(&model->scratch, uint32_t, model->planned_count)};
    qd_status status = plan(&p);
    free(p.defaults.items);
    QD_RELEASE(&model->start_rows);
    QD_RELEASE(&model->start_ranks);
    return status;
}
