/* Chains of if and elseif, as expressions, equations and statements. The conditions are read first,
 * each where those before it are false. The branches are then halved, so that however long the
 * chain is, nothing recurs deeply and no pattern grows with it. */
#include "flatten/clocks.h"
#include "flatten/unit.h"

/* One branch. The last is the else, whose condition is true. */
typedef struct arm {
    const qd_syntax *value;
    const qd_clause *body;
    qd_place place;
    qd_value condition;
    qd_value is_closed; /* this condition or an earlier one holds */
} arm;

typedef struct qd_arms {
    arm *first, *last;
    void (*fork)(qd_flattener *f, qd_value condition, const qd_task *then,
                 const qd_task *otherwise);
    qd_value *result; /* of an expression */
} arms;

qd_value qd_narrowed_path(qd_flattener *f, qd_value condition) {
    qd_value outer = f->at.path;
    f->at.path = qd_truth(true);
    qd_value narrowed = qd_lighten(f, qd_calculate2(f, QD_OP_AND, outer, condition));
    f->at.path = outer;
    return narrowed;
}

static void run_on(qd_flattener *f, qd_value path, const qd_task *task) {
    qd_value outer = f->at.path;
    bool is_dead_end = f->at.is_dead_end;
    f->at.path = path;
    task->run(f, task);
    f->at.path = outer;
    f->at.is_dead_end = is_dead_end;
}

static void evaluate_task(qd_flattener *f, const qd_task *task) {
    *task->result = task->syntax ? qd_value_of(f, task->syntax) : task->value;
}

qd_value qd_value_if(qd_flattener *f, qd_value condition, const qd_syntax *syntax) {
    qd_value value = {0};
    qd_task task = {.run = evaluate_task, .syntax = syntax, .result = &value};
    if (qd_is_true(condition))
        return qd_value_of(f, syntax);
    if (f->at.unit)
        qd_compile_choice(
            f, condition, &task,
            &(qd_task){.run = evaluate_task, .value = qd_truth(false), .result = &value}, &value);
    else /* The path is seldom used, and so not worth a spill. */
        run_on(f, qd_calculate2(f, QD_OP_AND, f->at.path, condition), &task);
    return value;
}

/* Reads the condition of a new arm. False if it ends the chain. One that cannot hold is dropped. */
static bool add_arm(qd_flattener *f, arms *chain, arm next, const qd_syntax *condition,
                    bool settles) {
    qd_value is_closed = chain->last ? chain->last->is_closed : qd_truth(false);
    next.condition = qd_truth(true);
    if (condition)
        next.condition =
            qd_need_boolean(f, qd_value_if(f, qd_calculate1(f, QD_OP_NOT, is_closed), condition));
    next.condition = settles ? qd_settle(f, next.condition) : next.condition;
    if (qd_is_false(next.condition))
        return true;
    next.is_closed = !chain->last || qd_is_true(next.condition)
                         ? next.condition
                         : qd_lighten(f, qd_calculate2(f, QD_OP_OR, is_closed, next.condition));
    chain->last = chain->last ? chain->last + 1 : chain->first;
    *chain->last = next;
    return !qd_is_true(next.condition);
}

static void run_arms(qd_flattener *f, const qd_task *task) {
    arms early = *task->arms, late = early;
    if (early.first == early.last && early.result) {
        *early.result = qd_value_of(f, early.first->value);
    } else if (early.first == early.last) {
        qd_run_clauses(f, early.first->body);
    } else {
        early.last = early.first + (early.last - early.first - 1) / 2;
        late.first = early.last + 1;
        qd_task then = {
            .run = run_arms, .arms = &early, .place = early.first->place, .result = early.result};
        qd_task otherwise = then;
        otherwise.arms = &late;
        bool is_idle = late.first == late.last && !late.result && !late.first->body;
        early.fork(f, early.first == early.last ? early.last->condition : early.last->is_closed,
                   &then, is_idle ? NULL : &otherwise);
    }
}

/* A parameter stays in the formula, unless the branches make no sense side by side. */
static void fork_expression(qd_flattener *f, qd_value condition, const qd_task *then,
                            const qd_task *otherwise) {
    qd_value *result = then->result;
    if (f->at.unit) {
        qd_compile_choice(f, condition, then, otherwise, result);
        return;
    }
    uint32_t dead_ends = f->dead_end_count;
    run_on(f, qd_narrowed_path(f, condition), then);
    qd_value first = *result;
    run_on(f, qd_narrowed_path(f, qd_calculate1(f, QD_OP_NOT, condition)), otherwise);
    f->place = then->place;
    if (f->dead_end_count != dead_ends || !qd_same_form(first, *result))
        condition = qd_settle(f, condition);
    *result = qd_choose(f, condition, first, *result);
    if (then->arms->first != then->arms->last)
        *result = qd_lighten(f, *result);
}

/* Most chains are short, and are read again for each element of an array. */
enum {
    FEW_ARMS = 4
};

static arm *room_for(qd_flattener *f, size_t count, arm *few) {
    return count <= FEW_ARMS ? few : qd_allocate(&f->reader, &f->scratch, count, sizeof(arm));
}

static const qd_syntax *else_of(const qd_syntax *syntax) {
    return syntax->items->next->next;
}

qd_value qd_conditional_value(qd_flattener *f, const qd_syntax *syntax) {
    size_t count = 1;
    for (const qd_syntax *link = syntax; link->kind == QD_SYNTAX_IF; link = else_of(link))
        count++;
    qd_value result = {0};
    arm few[FEW_ARMS] = {0};
    arms chain = {room_for(f, count, few), .fork = fork_expression, .result = &result};
    while (syntax->kind == QD_SYNTAX_IF &&
           add_arm(f, &chain, (arm){syntax->items->next, .place = syntax->place}, syntax->items,
                   !f->at.activation && qd_is_clock(f, syntax)))
        syntax = else_of(syntax);
    if (syntax->kind != QD_SYNTAX_IF)
        add_arm(f, &chain, (arm){syntax, .place = syntax->place}, NULL, false);
    run_arms(f, &(qd_task){.arms = &chain});
    return result;
}

static bool is_lone_if(const qd_clause *clauses) {
    return clauses && clauses->kind == QD_CLAUSE_IF && !clauses->next;
}

void qd_run_if(qd_flattener *f, const qd_clause *clause) {
    size_t count = 2;
    for (const qd_clause *link = clause->otherwise; is_lone_if(link); link = link->otherwise)
        count++;
    bool in_algorithm = f->at.exits;
    bool settles = !in_algorithm || (f->at.activation && f->at.activation->has_open_size);
    arm few[FEW_ARMS] = {0};
    arms chain = {room_for(f, count, few),
                  .fork = in_algorithm || f->at.is_direct ? qd_branch : qd_run_if_equation};
    for (const qd_clause *link = clause;; link = link->otherwise) {
        if (link != clause && !is_lone_if(link)) {
            add_arm(f, &chain, (arm){.body = link, .place = clause->place}, NULL, false);
            break;
        }
        if (!add_arm(f, &chain, (arm){.body = link->body, .place = link->place}, link->left,
                     settles))
            break;
    }
    if (chain.first == chain.last) {
        qd_run_clauses(f, chain.first->body);
        return;
    }
    if (f->at.unit)
        qd_pin_assigned(f, clause);
    f->holds++;
    run_arms(f, &(qd_task){.arms = &chain});
    f->holds--;
}
