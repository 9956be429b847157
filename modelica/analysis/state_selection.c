/* The dummy derivatives of Mattsson and Soederlind (SIAM J. Sci. Comput. 14, 1993): the constraints
 * must be regular in the candidates that they give. Those are the pivots of an elimination at a
 * point near the start, taken in the order of stateSelect. A pivot that is constant holds for good.
 * One that varies may vanish, and then the run needs another choice. */
#include "analysis/state_selection.h"

#include "analysis/diagnose.h"

#include <math.h>

/* A pivot below this share of its rivals would magnify the errors of the states. */
static const double least_pivot = 0.01;

/* How much a candidate is wanted as a state. */
typedef struct claim {
    uint8_t level; /* a qd_state_select */
    uint8_t start; /* greater for a start value that counts for more */
} claim;

typedef struct selection {
    qd_constraints *constraints;
    qd_dae *model;
    qd_echelon echelon;
    claim *claims; /* by quantity */
} selection;

/* ---- Claims ---- */

static uint8_t start_claim(qd_attributes it) {
    return it.fixed ? UINT8_MAX : it.has_start ? UINT8_MAX - it.priority.level : 0;
}

static void gather_claims(const selection *s) {
    const qd_dae *model = s->model;
    for (uint32_t i = 0; i < model->scalar_count; i++) {
        claim *of_root = &s->claims[qd_alias_of(model, i).scalar];
        qd_attributes it = model->attributes[i];
        if (it.state_select != QD_SELECT_DEFAULT && of_root->level < it.state_select)
            of_root->level = it.state_select;
        if (of_root->start < start_claim(it))
            of_root->start = start_claim(it);
    }
    for (uint32_t i = 0; i < qd_quantity_count(model); i++)
        if (s->claims[i].level == QD_SELECT_UNSAID)
            s->claims[i].level = qd_quantity_at(model, i)->kind == QD_KIND_STATE ? QD_SELECT_DEFAULT
                                 : i < model->scalar_count                       ? QD_SELECT_AVOID
                                                                                 : QD_SELECT_UNSAID;
    const qd_statements *statements = &model->flat->statements;
    for (size_t i = 0; i < statements->count; i++)
        if (statements->items[i].role == QD_REINIT || statements->items[i].role == QD_PROJECT)
            s->claims[statements->items[i].target] = (claim){QD_SELECT_ALWAYS, UINT8_MAX};
}

/* ---- Pivots ---- */

/* Whether `a` is the better pivot of the two, which are of one level. The uses keep the rows short,
 * and at last what is declared first stays a state. */
static bool is_better(const selection *s, qd_entry a, qd_entry b, double largest) {
    const qd_entry *both[] = {&a, &b};
    uint32_t keys[2][5];
    for (int i = 0; i < 2; i++) {
        const qd_entry *it = both[i];
        const uint32_t key[] = {
            it->kind >= QD_ENTRY_VARYING, fabs(it->value) < least_pivot * largest,
            s->claims[it->column].start, s->echelon.uses[it->column], QD_NONE - it->column};
        memcpy(keys[i], key, sizeof key);
    }
    size_t k = 0;
    while (k + 1 < QD_COUNT(keys[0]) && keys[0][k] == keys[1][k])
        k++;
    return keys[0][k] < keys[1][k];
}

static size_t least_wanted_pivot(const selection *s) {
    const qd_entries *row = &s->echelon.reduced;
    uint8_t level = UINT8_MAX;
    double largest = 0;
    for (const qd_entry *it = row->items; it < row->items + row->count; it++) {
        if (s->claims[it->column].level < level) {
            level = s->claims[it->column].level;
            largest = 0;
        }
        if (s->claims[it->column].level == level)
            largest = fmax(largest, fabs(it->value));
    }
    size_t best = SIZE_MAX;
    for (size_t at = 0; at < row->count; at++)
        if (s->claims[row->items[at].column].level == level &&
            (best == SIZE_MAX || is_better(s, row->items[at], row->items[best], largest)))
            best = at;
    return best;
}

/* A nonlinear pivot would lead to a projection, which honours no preference either. */
static size_t choose_pivot(const selection *s) {
    const qd_entries *row = &s->echelon.reduced;
    size_t best = least_wanted_pivot(s);
    if (row->items[best].kind != QD_ENTRY_NONLINEAR)
        return best;
    uint8_t level = QD_SELECT_ALWAYS;
    for (size_t at = 0; at < row->count; at++) {
        qd_entry it = row->items[at];
        if (it.kind < QD_ENTRY_VARYING && s->claims[it.column].level < level) {
            level = s->claims[it.column].level;
            best = at;
        }
    }
    return best;
}

static qd_status refuse_dependent(selection *s, qd_constraint constraint) {
    qd_entries rows = {0};
    qd_express_row(&s->echelon, &rows);
    s->model->exhausted |= s->echelon.exhausted;
    for (size_t i = 0; i < rows.count; i++)
        rows.items[i].column = s->constraints->list.items[rows.items[i].column].row;
    qd_number_list tied = {0};
    for (size_t k = constraint.first; k < constraint.end; k++)
        QD_APPEND(s->model, &tied, s->constraints->partials.items[k].column);
    qd_status status = qd_refuse_redundant_constraint(s->model, constraint.row, &rows, &tied);
    free(tied.items);
    free(rows.items);
    return status;
}

static qd_status check_claim(const selection *s, qd_constraint constraint, uint32_t dummy) {
    if (s->claims[dummy].level != QD_SELECT_ALWAYS)
        return QD_OK;
    return QD_REFUSE(s->model, s->model->rows.items[constraint.row].place,
                     "%s cannot be a state, as reinit() or StateSelect.always asks: this "
                     "constraint gives it, once the other such variables are known",
                     qd_quantity_name(s->model, dummy).text);
}

static qd_status take_pivot(selection *s, uint32_t number, bool may_vary, bool *is_done) {
    qd_constraint it = s->constraints->list.items[number];
    const qd_entry *partials = s->constraints->partials.items;
    qd_reduce_row(&s->echelon, partials + it.first, it.end - it.first);
    s->model->exhausted |= s->echelon.exhausted;
    QD_TRY(qd_model_check(s->model));
    if (s->echelon.reduced.count == 0)
        return refuse_dependent(s, it);
    size_t at = choose_pivot(s);
    qd_entry pivot = s->echelon.reduced.items[at];
    if (pivot.kind >= QD_ENTRY_VARYING && !may_vary)
        return QD_OK;
    QD_TRY(check_claim(s, it, pivot.column));
    qd_keep_row(&s->echelon, at, number);
    for (size_t k = it.first; k < it.end; k++)
        s->echelon.uses[partials[k].column]--;
    s->constraints->candidacies[pivot.column] = QD_DUMMY;
    if (pivot.column < s->model->scalar_count)
        s->model->attributes[pivot.column].is_dummy = true;
    *is_done = true;
    s->model->exhausted |= s->echelon.exhausted;
    return qd_model_check(s->model);
}

/* Constant pivots go first, so that none is lost to a row that has only varying ones. */
static qd_status take_pivots(selection *s) {
    const qd_constraints *all = s->constraints;
    bool *is_done = QD_NEW(&s->model->scratch, bool, all->list.count);
    QD_TRY(qd_model_check(s->model));
    for (size_t k = 0; k < all->partials.count; k++)
        s->echelon.uses[all->partials.items[k].column]++;
    for (int may_vary = 0; may_vary < 2; may_vary++)
        for (uint32_t i = 0; i < all->list.count; i++)
            if (!is_done[i])
                QD_TRY(take_pivot(s, i, may_vary, &is_done[i]));
    return QD_OK;
}

/* ---- Choices that may not last ---- */

/* By pivot row: the least level of the states that could take its pivot's place. */
static void find_rivals(const selection *s, uint8_t *rivals) {
    const qd_echelon *echelon = &s->echelon;
    for (size_t i = echelon->rows.count; i-- > 0;) {
        rivals[i] = QD_SELECT_ALWAYS;
        for (size_t k = echelon->rows.items[i].first + 1; k < echelon->rows.items[i].end; k++) {
            uint32_t column = echelon->entries.items[k].column, later = echelon->row_of[column];
            uint8_t level = later ? rivals[later - 1] : s->claims[column].level;
            rivals[i] = level < rivals[i] ? level : rivals[i];
        }
    }
}

/* A mere preference is honoured unless the pivot is nonlinear. The dummy may then come to a fold,
 * where its two roots meet and nothing tells which to go on with. */
static bool may_not_last(const selection *s, qd_entry pivot, uint8_t rival) {
    if (pivot.kind < QD_ENTRY_VARYING || rival == QD_SELECT_ALWAYS)
        return false;
    return pivot.kind == QD_ENTRY_NONLINEAR || rival <= s->claims[pivot.column].level;
}

/* With the constraints that give its dummies, and those that give theirs. */
static void project(const selection *s, uint32_t first, uint32_t *stack) {
    qd_constraints *all = s->constraints;
    size_t depth = 0;
    stack[depth++] = first;
    all->is_projected[first] = true;
    while (depth > 0) {
        qd_constraint it = all->list.items[stack[--depth]];
        for (size_t k = it.first; k < it.end; k++) {
            uint32_t column = all->partials.items[k].column, row = s->echelon.row_of[column];
            if (!row && s->claims[column].level != QD_SELECT_ALWAYS)
                all->candidacies[column] = QD_SHARING;
            uint32_t giver = row ? s->echelon.rows.items[row - 1].label : first;
            if (!all->is_projected[giver])
                stack[depth++] = giver;
            all->is_projected[giver] = true;
        }
    }
}

static qd_status find_projections(const selection *s) {
    const qd_echelon *echelon = &s->echelon;
    uint8_t *rivals = QD_NEW(&s->model->scratch, uint8_t, echelon->rows.count);
    uint32_t *stack = QD_NEW(&s->model->scratch, uint32_t, echelon->rows.count);
    QD_TRY(qd_model_check(s->model));
    find_rivals(s, rivals);
    for (size_t i = 0; i < echelon->rows.count; i++) {
        qd_pivot_row row = echelon->rows.items[i];
        qd_entry pivot = echelon->entries.items[row.first];
        if (!may_not_last(s, pivot, rivals[i]))
            continue;
        s->constraints->candidacies[pivot.column] = QD_SHARING;
        if (!s->constraints->is_projected[row.label])
            project(s, row.label, stack);
    }
    return QD_OK;
}

static qd_status select_states(selection *s) {
    qd_dae *model = s->model;
    uint32_t count = qd_quantity_count(model);
    s->claims = QD_NEW(&model->scratch, claim, count);
    s->constraints->is_projected = QD_NEW(&model->scratch, bool, s->constraints->list.count);
    model->exhausted |= !qd_echelon_init(&s->echelon, (uint32_t)s->constraints->list.count, count);
    QD_TRY(qd_model_check(model));
    gather_claims(s);
    QD_TRY(take_pivots(s));
    return find_projections(s);
}

qd_status qd_select_states(qd_constraints *constraints) {
    selection s = {.constraints = constraints, .model = constraints->model};
    qd_status status = select_states(&s);
    qd_echelon_free(&s.echelon);
    return status;
}
