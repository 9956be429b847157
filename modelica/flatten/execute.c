/* Runs equations and statements. */
#include "flatten/connect.h"
#include "flatten/unit.h"

enum {
    STEPS_PER_ITERATION = 16, /* of a while loop, which is the likeliest never to end */
};

static void run_clauses_task(qd_flattener *f, const qd_task *task) {
    qd_run_clauses(f, task->clause);
}

static qd_task task_of(const qd_clause *clauses) {
    return (qd_task){.run = run_clauses_task, .clause = clauses};
}

static qd_value skipping(const qd_flattener *f) {
    return f->at.exits ? f->at.exits->skipping : qd_truth(false);
}

static void resume_task(qd_flattener *f, const qd_task *task) {
    qd_set_cell(f, &f->at.exits->skipping, qd_truth(false));
    qd_set_cell(f, &f->at.exits->returned, qd_truth(false));
    task->next->run(f, task->next);
}

/* For when a break or return may have been passed: runs `rest` in case none was. */
static void run_unless_left(qd_flattener *f, const qd_task *rest) {
    if (skipping(f).kind == QD_TERM)
        qd_branch(f, qd_calculate1(f, QD_OP_NOT, skipping(f)),
                  &(qd_task){.run = resume_task, .next = rest}, NULL);
}

static void leave(qd_flattener *f, const qd_clause *clause) {
    bool returns = clause->kind == QD_CLAUSE_RETURN;
    if (returns ? !f->at.activation : !f->at.in_loop)
        qd_refuse(f,
                  returns ? "'return' must stand in a function" : "'break' must stand in a loop");
    if (f->at.unit) {
        qd_compile_exit(f, returns);
        return;
    }
    qd_set_cell(f, &f->at.exits->skipping, qd_truth(true));
    if (returns)
        qd_set_cell(f, &f->at.exits->returned, qd_truth(true));
}

static void compile_loop(qd_flattener *f, const qd_clause *loop, const qd_iterator_range *range) {
    (f->at.unit ? qd_compile_loop : qd_outline_loop)(f, loop, range);
}

static void compile_while_task(qd_flattener *f, const qd_task *task) {
    compile_loop(f, task->clause, NULL);
}

/* Compiled code does not know whether it has jumped out, so it cannot unroll such a loop. */
static bool stays_loop(qd_flattener *f, const qd_clause *loop) {
    return f->at.unit &&
           (f->at.unit->strategy == QD_KEEP_LOOPS || qd_contains_clause(f, loop, QD_CLAUSE_BREAK) ||
            qd_contains_clause(f, loop, QD_CLAUSE_RETURN));
}

/* Unrolls it for as long as its course is known, and compiles the rest. */
static void run_while(qd_flattener *f, const qd_clause *loop) {
    qd_task rest = {.run = compile_while_task, .clause = loop};
    bool is_open = stays_loop(f, loop);
    while (!is_open && qd_is_false(skipping(f)) && !f->at.is_dead_end) {
        qd_value condition = qd_need_boolean(f, qd_value_of(f, loop->left));
        condition = f->at.unit ? condition : qd_settle(f, condition);
        is_open = condition.kind == QD_TERM;
        if (qd_is_false(condition))
            return;
        if (f->at.unit)
            qd_count_operations(f, 1);
        qd_spend(f, STEPS_PER_ITERATION);
        qd_run_clauses(f, is_open ? NULL : loop->body);
    }
    if (f->at.is_dead_end)
        return;
    if (is_open)
        rest.run(f, &rest);
    else
        run_unless_left(f, &rest);
}

void qd_run_iterations(qd_flattener *f, const qd_clause *loop, const qd_iterator_range *range) {
    bool may_repeat = range->count > 2 * QD_SAMPLED_ITERATIONS && qd_may_repeat(f, loop);
    qd_flat_counts since = qd_progress_of(f);
    for (uint32_t i = 0, sampled = 0; i < range->count && !qd_is_true(skipping(f)); i++) {
        f->place = loop->place;
        qd_spend(f, 1);
        f->iterators.items[f->iterators.count - 1].value = qd_range_item(f, range, i);
        qd_run_clauses(f, loop->body);
        if (may_repeat && ++sampled == QD_SAMPLED_ITERATIONS && i + 2 < range->count) {
            i += qd_repeat(f, since, range->count - i - 2);
            since = qd_progress_of(f);
            sampled = 0;
        }
    }
}

static void run_for(qd_flattener *f, const qd_clause *loop) {
    qd_iterator_range range = qd_range_of_iterator(f, loop->left, NULL, loop->body);
    bool holds_array = range.array.kind == QD_ARRAY;
    QD_APPEND(f, &f->iterators, (qd_iterator){.name = loop->left->label});
    f->holds += holds_array;
    if (f->at.unit || range.count == QD_NONE)
        compile_loop(f, loop, &range);
    else
        qd_run_iterations(f, loop, &range);
    f->holds -= holds_array;
    f->iterators.count--;
}

static void run_loop(qd_flattener *f, const qd_clause *loop) {
    bool in_loop = f->at.in_loop;
    f->at.in_loop = true;
    if (loop->kind == QD_CLAUSE_FOR)
        run_for(f, loop);
    else
        run_while(f, loop);
    f->at.in_loop = in_loop;
    if (f->at.unit)
        f->at.exits->skipping = f->at.exits->returned;
    else if (f->at.exits)
        qd_set_cell(f, &f->at.exits->skipping, f->at.exits->returned);
}

static bool assigns(const qd_flattener *f) {
    return f->at.exits || f->at.is_direct;
}

static void give(qd_flattener *f, const qd_syntax *left, qd_value value) {
    if (assigns(f))
        qd_write(f, QD_ASSIGN, qd_locate_target(f, left), value);
    else
        qd_equate(f, qd_side_of(f, left), value);
}

static bool names_discrete(qd_flattener *f, const qd_syntax *target) {
    const qd_class_instance *variable = qd_variable_named(f, target);
    bool found = variable && (qd_is_declared_discrete(variable) || variable->is_text);
    for (const qd_syntax *item = target->kind == QD_SYNTAX_TUPLE ? target->items : NULL; item;
         item = item->next)
        found |= names_discrete(f, item);
    return found;
}

/* (a, , c) = call */
static void give_outputs(qd_flattener *f, const qd_clause *clause) {
    if (clause->right->kind != QD_SYNTAX_CALL)
        qd_refuse(f, "a list in parentheses can only take the outputs of a call");
    qd_value outputs = qd_new_vector(f, qd_syntax_count(clause->left->items));
    uint32_t count = qd_call_for(f, clause->right, outputs.items->at, outputs.items->count);
    if (count < outputs.items->count)
        qd_reject(&f->reader, clause->right->place, "this function has only %u output%s", count,
                  count == 1 ? "" : "s");
    const qd_value *output = assigns(f) ? qd_snapshot(f, outputs).items->at : outputs.items->at;
    for (const qd_syntax *left = clause->left->items; left; left = left->next, output++)
        if (left->kind != QD_SYNTAX_OMITTED)
            give(f, left, *output);
}

static void run_equation(qd_flattener *f, const qd_clause *clause) {
    qd_value left = qd_side_of(f, clause->left);
    qd_value first = qd_count_of(left) > 0 ? qd_item_of(left, 0) : (qd_value){0};
    f->at.wants_events = first.variability == QD_DISCRETE || first.kind == QD_STRING;
    qd_value right = qd_side_of(f, clause->right);
    f->at.wants_events = false;
    f->place = clause->place;
    qd_equate(f, left, right);
}

static void run_assignment(qd_flattener *f, const qd_clause *clause) {
    bool wants_events = f->at.wants_events;
    if (!f->at.activation && !f->at.is_direct)
        f->at.wants_events = names_discrete(f, clause->left);
    if (clause->left->kind == QD_SYNTAX_TUPLE)
        give_outputs(f, clause);
    else
        give(f, clause->left, qd_value_of(f, clause->right));
    f->at.wants_events = wants_events;
}

static void run_call(qd_flattener *f, const qd_clause *clause) {
    bool in_statement_call = f->at.in_statement_call;
    f->at.in_statement_call |= !qd_find_builtin(clause->left->parts->name);
    qd_call_for(f, clause->left, NULL, 0);
    f->at.in_statement_call = in_statement_call;
}

static void run_clause(qd_flattener *f, const qd_clause *clause) {
    switch ((qd_clause_kind)clause->kind) {
    case QD_CLAUSE_EQUATION:
    case QD_CLAUSE_ASSIGN:
        if (clause->left->kind == QD_SYNTAX_TUPLE || assigns(f))
            run_assignment(f, clause);
        else
            run_equation(f, clause);
        break;
    case QD_CLAUSE_GRAPH:
    case QD_CLAUSE_CONNECT: qd_connect_clause(f, clause); break;
    case QD_CLAUSE_CALL: run_call(f, clause); break;
    case QD_CLAUSE_IF: qd_run_if(f, clause); break;
    case QD_CLAUSE_WHEN: qd_run_when(f, clause); break;
    case QD_CLAUSE_FOR:
    case QD_CLAUSE_WHILE: run_loop(f, clause); break;
    case QD_CLAUSE_BREAK:
    case QD_CLAUSE_RETURN: leave(f, clause); break;
    }
}

void qd_run_clauses(qd_flattener *f, const qd_clause *clauses) {
    qd_descend(f);
    for (; clauses && qd_is_false(skipping(f)); clauses = clauses->next) {
        if (f->pass != QD_EQUATING && !f->at.exits && !clauses->connects)
            continue;
        qd_tidy(f);
        f->place = clauses->place;
        if (!qd_is_built_in(f, clauses->place))
            f->at.clause = clauses->place;
        qd_spend(f, 1);
        run_clause(f, clauses);
    }
    if (clauses) {
        qd_task rest = task_of(clauses);
        run_unless_left(f, &rest);
    }
    qd_ascend(f);
}

bool qd_find_within(qd_flattener *f, const qd_clause *clause, qd_clause_test *finds,
                    const void *context) {
    /* The last clause of an else is left to this loop, so a chain of elseif needs no recursion. */
    while (clause) {
        if (finds(f, clause, context))
            return true;
        for (const qd_clause *inner = clause->body; inner; inner = inner->next)
            if (qd_find_within(f, inner, finds, context))
                return true;
        for (clause = clause->otherwise; clause && clause->next; clause = clause->next)
            if (qd_find_within(f, clause, finds, context))
                return true;
    }
    return false;
}

static bool is_of_kind(qd_flattener *f, const qd_clause *clause, const void *kind) {
    (void)f;
    return clause->kind == *(const qd_clause_kind *)kind;
}

bool qd_contains_clause(qd_flattener *f, const qd_clause *clause, qd_clause_kind kind) {
    return qd_find_within(f, clause, is_of_kind, &kind);
}

void qd_run_scope(qd_flattener *f, qd_scope *scope,
                  void (*run)(qd_flattener *, const qd_section *)) {
    for (qd_scope *base = scope->bases; base; base = base->next_base)
        qd_run_scope(f, base, run);
    for (const qd_section *section = scope->definition->sections; section;
         section = section->next) {
        f->at.scope = scope;
        run(f, section);
    }
}
