#include "analysis/singular_settings.h"

#include "analysis/jacobian.h"
#include "analysis/solve.h"

enum {
    /* Settings that are tried: all false, all true, and then random ones. A network with any two
     * switches that must not close, or open, together slips through once in 10,000 times. */
    SETTINGS = 34,
    SETTINGS_TO_VANISH = 6 /* in which some coefficient must do so, for the rest to be tried */
};

/* How a quantity depends on the blocks. */
enum {
    DRIVEN = 1,     /* on their unknowns */
    NONLINEAR = 2,  /* and not linearly */
    MOVED = 4,      /* on a state whose rate is driven */
    UNSUITABLE = 8, /* its derivative is not linear in their unknowns, or is not to be had */
    FOLLOWS = 16,   /* on a state whose rate is moved */
};

typedef struct search {
    qd_dae *model;
    const qd_matching *matching;
    const qd_rows *blocks;
    qd_switched_rows *found;
    qd_estimator estimator;
    qd_jacobian jacobian;
    QD_VECTOR(uint8_t) histories; /* by entry: a bit for having been zero, and one for not */
    uint8_t *marks;               /* by quantity */
} search;

/* ---- Settings ---- */

static double value_in_setting(const qd_quantity *it, uint32_t number, uint32_t setting) {
    const unsigned well_mixed_bit = 20;
    uint64_t bits = qd_hash_mix((uint64_t)setting << 32, number) >> well_mixed_bit;
    if (setting < 2)
        return setting;
    bool is_mode = it->type == QD_INTEGER && it->origin != QD_WATCHED;
    return is_mode ? (double)(bits % 5) - 1 : (double)(bits % 2);
}

static void choose_setting(search *s, uint32_t block, uint32_t setting) {
    QD_EACH (row, s->blocks, block)
        QD_EACH_OPERAND (operand, s->model, s->matching->rows[*row].formula) {
            const qd_quantity *it = qd_quantity_at(s->model, *operand);
            if (it->kind == QD_KIND_DISCRETE && it->type != QD_REAL)
                qd_assume(&s->estimator, *operand, value_in_setting(it, *operand, setting));
        }
}

/* Returns whether any entry has been zero and has been not. */
static bool note_zeros(search *s) {
    const qd_entries *entries = &s->jacobian.entries;
    bool has_switch = false;
    while (!s->model->exhausted && s->histories.count < entries->count)
        QD_APPEND(s->model, &s->histories, 0);
    for (size_t k = 0; k < s->histories.count; k++) {
        s->histories.items[k] |= entries->items[k].value == 0 ? 1 : 2;
        has_switch |= s->histories.items[k] == 3;
    }
    return has_switch;
}

static void note_singular_block(const search *s) {
    const qd_jacobian *jacobian = &s->jacobian;
    for (size_t i = 0; i < jacobian->rows.count; i++) {
        bool is_switched = false, keeps_one = false;
        for (size_t k = jacobian->starts.items[i]; k < jacobian->starts.items[i + 1]; k++) {
            is_switched |= s->histories.items[k] == 3;
            keeps_one |= s->histories.items[k] == 2;
        }
        size_t length = jacobian->starts.items[i + 1] - jacobian->starts.items[i];
        uint32_t row = jacobian->rows.items[i];
        s->found->is_in_singular_block[row] = true;
        s->found->switches[row] = !is_switched               ? QD_NO_SWITCH
                                  : keeps_one || length == 1 ? QD_KEEPS_AN_UNKNOWN
                                                             : QD_EXCHANGES_UNKNOWNS;
    }
}

static qd_status try_settings(search *s, uint32_t block) {
    bool has_switch = false, is_singular = false;
    s->histories.count = 0;
    for (uint32_t setting = 0; setting < SETTINGS; setting++) {
        if (setting >= SETTINGS_TO_VANISH && (!has_switch || is_singular))
            break;
        choose_setting(s, block, setting);
        QD_TRY(qd_estimate_jacobian(&s->estimator, s->matching, s->blocks, block, &s->jacobian));
        bool varies = false, has_zero = false;
        for (size_t k = 0; k < s->jacobian.entries.count; k++) {
            varies |= s->jacobian.entries.items[k].kind >= QD_ENTRY_VARYING;
            has_zero |= s->jacobian.entries.items[k].value == 0;
        }
        if (!varies)
            break;
        has_switch = note_zeros(s);
        is_singular = is_singular || (has_zero && qd_may_be_singular(s->model, &s->jacobian));
    }
    if (has_switch && is_singular && !s->model->exhausted) {
        note_singular_block(s);
        s->found->has_any = true;
    }
    return qd_model_check(s->model);
}

static bool may_have_switch(const search *s, uint32_t block) {
    QD_EACH (row, s->blocks, block) {
        qd_row it = s->matching->rows[*row];
        uint32_t unknown = s->matching->unknowns[*row];
        if ((qd_row_length(s->blocks, block) > 1 || unknown != it.target) &&
            qd_is_continuous(s->model, unknown) && qd_has_op(s->model, it.formula, QD_OP_IF))
            return true;
    }
    return false;
}

/* ---- Whether the extension is linear ---- */

/* The marks of all that the partial derivatives in a row's driven operands read. */
static qd_status marks_of_coefficients(const search *s, qd_row row, uint8_t *marks) {
    qd_dae *model = s->model;
    for (uint32_t k = 0; k < qd_operand_count(model, row.formula); k++) {
        uint32_t operand = qd_formula_operands(model->formulas, row.formula)[k];
        qd_formula partial;
        if (!(s->marks[operand] & DRIVEN))
            continue;
        QD_TRY(qd_partial_of(model, row.formula, operand, &partial));
        QD_EACH_OPERAND (read, model, partial)
            *marks |= s->marks[*read];
    }
    return QD_OK;
}

static void set_marks(const search *s, uint32_t block, uint8_t marks) {
    QD_EACH (row, s->blocks, block)
        s->marks[s->matching->unknowns[*row]] = marks;
}

static qd_status mark_block(const search *s, uint32_t block) {
    uint32_t first = s->blocks->items[s->blocks->starts[block]];
    uint8_t marks = s->found->is_in_singular_block[first] ? DRIVEN : 0, of_coefficients = 0;
    if (!qd_is_continuous(s->model, s->matching->unknowns[first]))
        return QD_OK;
    QD_EACH (row, s->blocks, block) {
        qd_row it = s->matching->rows[*row];
        marks |= s->found->is_stepping[*row] ? DRIVEN : 0;
        marks |= it.target != QD_NONE ? s->marks[it.target] : 0;
        QD_EACH_OPERAND (operand, s->model, it.formula)
            marks |= s->marks[*operand];
    }
    set_marks(s, block, marks);
    QD_EACH (row, s->blocks, block)
        if (marks & DRIVEN)
            QD_TRY(marks_of_coefficients(s, s->matching->rows[*row], &of_coefficients));
    marks |= (of_coefficients & DRIVEN ? NONLINEAR | UNSUITABLE : 0) |
             (of_coefficients & MOVED ? UNSUITABLE : 0);
    set_marks(s, block, marks);
    QD_EACH (row, s->blocks, block)
        s->found->is_nonlinear[*row] = of_coefficients & DRIVEN;
    return QD_OK;
}

/* The marks of what a switch's own equation reads from outside its block. */
static uint8_t marks_held_by(const search *s, uint32_t row) {
    qd_row it = s->matching->rows[row];
    uint8_t marks =
        it.target != QD_NONE && !(s->marks[it.target] & DRIVEN) ? s->marks[it.target] : 0;
    QD_EACH_OPERAND (operand, s->model, it.formula)
        marks |= s->marks[*operand] & DRIVEN ? 0 : s->marks[*operand];
    return s->found->is_in_singular_block[row] && s->found->switches[row] ? marks : 0;
}

/* One derivative of such a block would not determine its force. */
static qd_status refuse_held_position(const search *s, uint32_t block) {
    uint32_t holder = QD_NONE;
    QD_EACH (row, s->blocks, block) {
        uint8_t marks = marks_held_by(s, *row);
        if (marks & MOVED)
            return QD_OK;
        holder = marks & FOLLOWS ? *row : holder;
    }
    if (holder == QD_NONE)
        return QD_OK;
    return QD_REFUSE(s->model, s->matching->rows[holder].place,
                     "this switch holds a position, or the like, two integrations away from its "
                     "force. Let it hold the speed, which then jumps as in a plastic impact");
}

/* The first sweep finds which rates are driven, and each further one what follows from the next
 * states. */
static qd_status drop_unsuitable(search *s) {
    qd_dae *model = s->model;
    s->marks = QD_NEW(&model->scratch, uint8_t, qd_quantity_count(model));
    QD_TRY(qd_model_check(model));
    for (int sweep = 0; sweep < 3; sweep++) {
        for (uint32_t i = 0; i < qd_quantity_count(model); i++) {
            const qd_quantity *it = qd_quantity_at(model, i);
            uint8_t of_rate = it->kind == QD_KIND_STATE ? s->marks[it->partner] : 0;
            s->marks[i] |= (of_rate & DRIVEN ? MOVED : 0) | (of_rate & MOVED ? FOLLOWS : 0) |
                           (of_rate & NONLINEAR || it->origin == QD_DELAYED ? UNSUITABLE : 0);
        }
        for (uint32_t block = 0; block < s->blocks->count; block++)
            QD_TRY(mark_block(s, block));
    }
    for (uint32_t block = 0; block < s->blocks->count; block++)
        QD_TRY(refuse_held_position(s, block));
    s->found->has_any = model->impulse_sources.count > 0;
    for (uint32_t row = 0; row < s->matching->row_count; row++) {
        uint32_t unknown = s->matching->unknowns[row];
        qd_quantity_at(model, unknown)->may_be_singular |= s->found->is_in_singular_block[row];
        s->found->is_in_singular_block[row] &= !(s->marks[unknown] & UNSUITABLE);
        s->found->has_any |= s->found->is_in_singular_block[row];
    }
    return QD_OK;
}

static qd_status prepare(search *s) {
    qd_arena *arena = &s->model->scratch;
    s->found->is_in_singular_block = QD_NEW(arena, bool, s->matching->row_count);
    s->found->is_stepping = QD_NEW(arena, bool, s->matching->row_count);
    s->found->switches = QD_NEW(arena, uint8_t, s->matching->row_count);
    s->found->is_nonlinear = QD_NEW(arena, bool, s->matching->row_count);
    return qd_estimator_init(&s->estimator, s->model);
}

static qd_status search_all(search *s) {
    for (size_t i = 0; i < s->model->impulse_sources.count; i++) {
        if (i == 0)
            QD_TRY(prepare(s));
        s->found->has_any = s->found->is_stepping[s->model->impulse_sources.items[i].row] = true;
    }
    for (uint32_t block = 0; block < s->blocks->count; block++) {
        if (!may_have_switch(s, block))
            continue;
        if (!s->found->switches)
            QD_TRY(prepare(s));
        QD_TRY(try_settings(s, block));
    }
    return s->found->has_any ? drop_unsuitable(s) : QD_OK;
}

qd_status qd_find_singular_settings(const qd_matching *matching, const qd_rows *blocks,
                                    qd_switched_rows *found) {
    *found = (qd_switched_rows){0};
    search s = {.model = matching->model, .matching = matching, .blocks = blocks, .found = found};
    qd_status status = search_all(&s);
    qd_jacobian_free(&s.jacobian);
    free(s.histories.items);
    return status;
}
