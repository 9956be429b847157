/* Equations, if-equations whose branch changes during the run, and whens. */
#include "flatten/clocks.h"

enum {
    PARTNER_REACH = 64
};

/* It may be the Integer that the equation determines. */
static void check_whole(qd_flattener *f, qd_value integer, qd_value real) {
    if (integer.kind != QD_TERM || integer.type != QD_INTEGER || real.type != QD_REAL)
        return;
    qd_term term = qd_term_of(&f->graph, integer.term);
    if (term.op != QD_OP_OPERAND || !qd_owner_of(f, term.inputs[0]))
        return;
    qd_value is_whole =
        qd_calculate2(f, QD_OP_EQUAL, integer, qd_calculate1(f, QD_OP_FLOOR, integer));
    qd_add_check(f, QD_ASSERT, is_whole,
                 QD_SAY(f, "the Integer '%s' is given a fraction; round it with integer()",
                        qd_full_name(f, qd_owner_of(f, term.inputs[0]))));
}

static qd_value read_but_strings(qd_flattener *f, qd_value address) {
    if (address.kind == QD_STRING)
        return address;
    if (address.kind != QD_ARRAY && address.kind != QD_RECORD)
        return qd_read(f, address);
    qd_value value = qd_new_like(f, address);
    for (uint32_t i = 0; i < value.items->count; i++)
        value.items->at[i] = read_but_strings(f, address.items->at[i]);
    return value;
}

qd_value qd_side_of(qd_flattener *f, const qd_syntax *syntax) {
    return syntax->kind == QD_SYNTAX_NAME ? read_but_strings(f, qd_locate(f, syntax))
                                          : qd_value_of(f, syntax);
}

void qd_equate(qd_flattener *f, qd_value left, qd_value right) {
    qd_need_same_form(f, left, right);
    if (qd_has_items(left)) {
        for (uint32_t i = 0; i < left.items->count; i++)
            qd_equate(f, left.items->at[i], right.items->at[i]);
        return;
    }
    if (left.kind == QD_STRING || right.kind == QD_STRING) {
        qd_equate_strings(f, left, right);
        return;
    }
    if (left.kind == QD_TEXT)
        qd_refuse(f,
                  "an equation of strings needs a String variable without a binding as one side");
    qd_need_type(f, right, qd_need_type(f, left, left.type).type);
    qd_need_same_enumeration(f, left, right);
    check_whole(f, left, right);
    check_whole(f, right, left);
    if (f->at.is_paired)
        QD_APPEND(f, &f->collected, (qd_sides){left, right, f->at.clause});
    else
        qd_add_equation(f, left, right);
}

static void collect(qd_flattener *f, qd_value condition, const qd_task *task) {
    qd_interpreter_state before = f->at;
    f->at.path = qd_narrowed_path(f, condition);
    f->at.is_paired = true;
    if (task)
        task->run(f, task);
    f->at = before;
}

/* Puts equations for the same unknown side by side, in whatever order they were written. */
static void align(const qd_sides *first, qd_sides *second, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t from = i < PARTNER_REACH ? 0 : i - PARTNER_REACH;
        for (size_t k = from; k < count && k < i + PARTNER_REACH; k++) {
            if (qd_is_identical(first[i].left, second[i].left))
                break;
            if (qd_is_identical(first[i].left, second[k].left) &&
                !qd_is_identical(first[k].left, second[k].left)) {
                qd_sides partner = second[k];
                second[k] = second[i];
                second[i] = partner;
            }
        }
    }
}

void qd_run_if_equation(qd_flattener *f, qd_value condition, const qd_task *then,
                        const qd_task *otherwise) {
    size_t first = f->collected.count;
    collect(f, condition, then);
    size_t count = f->collected.count - first;
    collect(f, qd_calculate1(f, QD_OP_NOT, condition), otherwise);
    f->place = then->place;
    if (f->collected.count != first + 2 * count)
        qd_refuse(f,
                  "a condition that can change needs as many equations in each branch, not %zu "
                  "and %zu",
                  count, f->collected.count - first - count);
    if (count > 0)
        align(f->collected.items + first, f->collected.items + first + count, count);
    /* Within another such equation, each result takes the place of a part that has been used. */
    f->collected.count = first;
    for (size_t i = first; i < first + count; i++) {
        qd_sides a = f->collected.items[i], b = f->collected.items[i + count];
        f->place = f->at.clause = a.place;
        qd_equate(f, qd_choose(f, condition, a.left, b.left),
                  qd_choose(f, condition, a.right, b.right));
    }
}

static bool is_initial_call(const qd_syntax *syntax) {
    return syntax->kind == QD_SYNTAX_CALL && strcmp(syntax->parts->name, "initial") == 0;
}

static qd_value rise_of(qd_flattener *f, qd_value condition) {
    if (qd_need_boolean(f, condition).kind == QD_KNOWN)
        return qd_truth(false);
    if (condition.variability == QD_CONTINUOUS)
        qd_refuse(f, "the condition of a when must cause events, and so cannot be in noEvent");
    uint32_t scalar = qd_define(f, condition);
    qd_value before = qd_leaf_value(f, QD_OP_PRE, scalar, QD_BOOLEAN, QD_DISCRETE);
    return qd_calculate2(f, QD_OP_AND, qd_scalar_value(f, scalar),
                         qd_calculate1(f, QD_OP_NOT, before));
}

/* No condition rises during initialization. A when is active then only in the two forms
 * `when initial()` and `when {..., initial(), ...}`, whatever else has the same value. */
static qd_value any_rise(qd_flattener *f, const qd_syntax *syntax) {
    f->at.wants_events = true;
    qd_value conditions = qd_value_of(f, syntax);
    f->at.wants_events = false;
    uint32_t count = qd_count_of(conditions), rising = 0;
    qd_items *rises = qd_new_vector(f, count + 1).items;
    qd_value at_start = qd_truth(false);
    bool is_list = syntax->kind == QD_SYNTAX_ARRAY;
    const qd_syntax *written = is_list ? syntax->items : syntax;
    for (uint32_t i = 0; i < count; i++, written = is_list && written ? written->next : NULL) {
        if (written && is_initial_call(written))
            at_start = qd_item_of(conditions, i);
        else
            rises->at[rising++] = rise_of(f, qd_item_of(conditions, i));
    }
    return rising ? qd_calculate2(f, QD_OP_OR, at_start, qd_fold(f, QD_OP_OR, rises->at, rising))
                  : at_start;
}

static bool is_reinit(qd_flattener *f, const qd_clause *clause, const void *context) {
    (void)f, (void)context;
    return clause->kind == QD_CLAUSE_CALL && strcmp(clause->left->parts->name, "reinit") == 0;
}

static bool has_reinit(qd_flattener *f, const qd_clause *clauses) {
    while (clauses && !qd_find_within(f, clauses, is_reinit, NULL))
        clauses = clauses->next;
    return clauses;
}

/* As in the QSS Solver, whens of algorithms take turns, so that none undoes another's reinit. */
static void run_body(qd_flattener *f, const qd_task *task) {
    if (f->at.section != QD_NONE && (f->at.follows_reinit || has_reinit(f, task->clause)))
        qd_add_statement(f, QD_COMMIT, 0, qd_truth(true));
    qd_run_clauses(f, task->clause);
}

/* Whether an earlier branch has fired. From the third on that is a guard of its own, so that all
 * branches share one pattern. */
static qd_value taken_after(qd_flattener *f, qd_value taken, uint32_t guard) {
    qd_value either = qd_calculate2(f, QD_OP_OR, taken, qd_scalar_value(f, guard));
    return qd_is_false(taken) ? either : qd_scalar_value(f, qd_add_guard(f, either));
}

/* All conditions are read before any branch is run. */
static void run_branches(qd_flattener *f, const qd_clause *first) {
    uint32_t count = 0;
    for (const qd_clause *clause = first; clause; clause = clause->otherwise)
        count++;
    uint32_t few[2], *guards = count <= QD_COUNT(few) ? few
                                                      : qd_allocate(&f->reader, &f->reader.arena,
                                                                    count, sizeof *guards);
    qd_value taken = qd_truth(false);
    uint32_t *guard = guards;
    for (const qd_clause *clause = first; clause; clause = clause->otherwise, guard++) {
        f->at.clause = clause->place;
        *guard = qd_add_guard(f, qd_calculate2(f, QD_OP_AND, any_rise(f, clause->left),
                                               qd_calculate1(f, QD_OP_NOT, taken)));
        taken = clause->otherwise ? taken_after(f, taken, *guard) : taken;
    }
    qd_interpreter_state before = f->at;
    f->at.is_direct = f->at.no_event = true;
    f->at.in_loop = false;
    for (const qd_clause *clause = first; clause; clause = clause->otherwise)
        qd_branch_on_guard(f, *guards++, &(qd_task){.run = run_body, .clause = clause->body});
    f->at = before;
}

void qd_run_when(qd_flattener *f, const qd_clause *clause) {
    if (f->at.activation || f->at.is_initial || f->at.is_direct)
        qd_refuse(f, "a when cannot stand in a function, an initial section or another when");
    if (!qd_is_true(f->at.path) || f->at.unit)
        qd_refuse(f, "a when cannot stand under a condition that may change");
    if (qd_is_clock(f, clause->left)) {
        qd_run_clocked_when(f, clause);
        return;
    }
    f->when_count++;
    run_branches(f, clause);
    f->at.follows_reinit |= f->is_dialect && qd_find_within(f, clause, is_reinit, NULL);
}
