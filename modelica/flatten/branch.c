/* Runs both sides of a condition that only the run will decide. Each starts from the same cells,
 * and afterwards a cell that either changed holds a choice between their results. */
#include "flatten/unit.h"

/* Statements get a guard, which they need in order to write in place. Values get a path. */
typedef struct side {
    qd_value path;
    uint32_t guard;
} side;

static void run_side(qd_flattener *f, side on, const qd_task *task) {
    qd_interpreter_state before = f->at;
    qd_open_branch branch = {++f->branch_serial, before.branch};
    f->at.branch = &branch;
    f->at.path = on.path;
    f->at.guard = on.guard;
    task->run(f, task);
    f->at = before;
}

static void undo(qd_flattener *f, size_t mark) {
    for (size_t i = f->changes.count; i-- > mark;)
        *f->changes.items[i].cell = f->changes.items[i].before;
}

/* Afterwards each change from `mark` on holds its cell's value before, then and otherwise. */
static void run_sides(qd_flattener *f, side first, const qd_task *then, side second,
                      const qd_task *otherwise) {
    size_t mark = f->changes.count;
    run_side(f, first, then);
    size_t middle = f->changes.count;
    for (size_t i = mark; i < middle; i++)
        f->changes.items[i].then = *f->changes.items[i].cell;
    undo(f, mark);
    if (otherwise)
        run_side(f, second, otherwise);
    qd_cell_change *changes = f->changes.items;
    for (size_t i = mark; i < f->changes.count; i++)
        changes[i].otherwise = *changes[i].cell;
    undo(f, mark);
    for (size_t i = mark; i < f->changes.count; i++) {
        changes[i].before = *changes[i].cell;
        if (i >= middle)
            changes[i].then = changes[i].before;
    }
}

static void merge(qd_flattener *f, qd_value condition, size_t mark) {
    /* A cell's first change speaks for it. An emptied cell shows that it has been seen. */
    size_t count = mark;
    for (size_t i = mark; i < f->changes.count; i++) {
        qd_cell_change change = f->changes.items[i];
        if (change.cell->kind != QD_NOTHING)
            f->changes.items[count++] = change;
        change.cell->kind = QD_NOTHING;
    }
    f->changes.count = count;
    qd_spend(f, (uint32_t)(count - mark) + 1);
    for (size_t i = mark; i < count; i++) {
        qd_cell_change change = f->changes.items[i];
        *change.cell = change.then.kind == QD_TEXT
                           ? qd_merge_texts(f, condition, change.then, change.otherwise)
                           : qd_lighten(f, qd_choose(f, condition, change.then, change.otherwise));
    }
    if (f->open_branches == 0)
        f->changes.count = mark;
}

static bool sides_differ(const qd_flattener *f, size_t mark) {
    for (size_t i = mark; i < f->changes.count; i++)
        if (!qd_is_identical(f->changes.items[i].then, f->changes.items[i].otherwise))
            return true;
    return false;
}

static qd_value guard_value(qd_flattener *f, uint32_t guard) {
    return qd_leaf_value(f, QD_OP_OPERAND, guard, QD_BOOLEAN, QD_DISCRETE);
}

/* Equations would see a when's guard neither at the start nor as it falls. They see a change of a
 * variable that a statement under the guard flips. */
static qd_value guard_for_equations(qd_flattener *f, uint32_t guard) {
    uint32_t flipped = qd_make_up(f, QD_BOOLEAN, QD_DISCRETE), outer = f->at.guard;
    qd_value other = qd_calculate1(f, QD_OP_NOT, qd_previous_value(f, flipped));
    f->at.guard = guard;
    qd_add_statement(f, QD_ASSIGN, flipped, other);
    f->at.guard = outer;
    qd_value has_changed = qd_calculate2(f, QD_OP_EQUAL, qd_scalar_value(f, flipped), other);
    return qd_scalar_value(f, qd_define(f, has_changed));
}

static void fork_on(qd_flattener *f, qd_value condition, side first, const qd_task *then,
                    side second, const qd_task *otherwise) {
    size_t mark = f->changes.count;
    qd_descend(f);
    f->holds++;
    f->open_branches++;
    run_sides(f, first, then, second, otherwise);
    f->open_branches--;
    if (first.guard != f->at.guard && !f->at.is_initial && sides_differ(f, mark))
        condition = guard_for_equations(f, first.guard);
    merge(f, condition, mark);
    f->holds--;
    qd_ascend(f);
}

void qd_branch_on_guard(qd_flattener *f, uint32_t guard, const qd_task *task) {
    fork_on(f, guard_value(f, guard), (side){f->at.path, guard}, task, (side){0}, NULL);
}

void qd_branch(qd_flattener *f, qd_value condition, const qd_task *then, const qd_task *otherwise) {
    if (f->at.unit) {
        qd_compile_branch(f, condition, then, otherwise);
        return;
    }
    side first = {f->at.path, f->at.guard}, second = first;
    if (f->at.is_direct && !f->at.activation) {
        first.guard = qd_add_guard(f, condition);
        condition = guard_value(f, first.guard);
        if (otherwise)
            second.guard = qd_add_guard(f, qd_calculate1(f, QD_OP_NOT, condition));
    } else {
        condition = qd_lighten(f, condition);
        first.path = qd_narrowed_path(f, condition);
        if (otherwise)
            second.path = qd_narrowed_path(f, qd_calculate1(f, QD_OP_NOT, condition));
    }
    fork_on(f, condition, first, then, second, otherwise);
}
