/* Decides what is compiled instead of inlined. Inlining lets an equation be solved, simplified and
 * seen to be sparse, so a function is inlined if a trial shows that it stays small. Any other is
 * compiled, and so is a loop whose end the run decides, wherever it stands. */
#include "flatten/foreign.h"
#include "flatten/unit.h"

#include <assert.h>
#include <stdlib.h>

enum {
    OPERATIONS_PER_CALL = 4 /* so that a trial ends even if a recursion computes nothing */
};

enum {
    FEW_ARGUMENTS = 32 /* that vary: a state of a medium, and no array that grows with the model */
};

typedef struct job {
    void (*compile)(qd_flattener *f, struct job *it);
    qd_value arguments, variables; /* of a function, and afterwards */
    uint32_t wanted;
    qd_place place;
    const qd_clause *loop;
    const qd_iterator_range *range;
    qd_value has_returned;
    bool is_small;
} job;

/* Apart from its caller, so that no local variable changes between setjmp and longjmp. */
static qd_verdict run_job(qd_flattener *f, job *it) {
    switch (setjmp(f->at.unit->retreat)) {
    case QD_DONE: it->compile(f, it); return QD_DONE;
    case QD_LARGE: return QD_LARGE;
    case QD_FOREIGN: return QD_FOREIGN;
    default: return QD_UNFIT;
    }
}

/* Leaves the unit open if it is done. Only a last attempt reports what it refuses. */
static qd_verdict attempt(qd_flattener *f, job *it, qd_strategy strategy, bool is_last) {
    assert(!f->at.unit && f->holds > 0);
    qd_unit *unit = calloc(1, sizeof *unit);
    qd_require_memory(&f->reader, unit);
    *unit = (qd_unit){.outer = f->newest_unit,
                      .strategy = strategy,
                      .is_loop = it->loop != NULL,
                      .around = f->at.activation,
                      .allowance = INT64_MAX};
    const qd_interpreter_state before = f->at;
    const uint32_t depth = f->depth, holds = f->holds, open_branches = f->open_branches;
    const size_t iterator_count = f->iterators.count;
    const qd_value last_effect = f->last_effect;
    f->newest_unit = f->at.unit = unit;
    f->at.retreat = is_last ? NULL : &unit->retreat;
    f->at.path = qd_truth(true);
    f->open_branches = 0;
    qd_verdict verdict = run_job(f, it);
    for (size_t i = 0; i < unit->borrowed.count; i++)
        *unit->borrowed.items[i].cell = unit->borrowed.items[i].before;
    f->at = before;
    f->depth = depth;
    f->holds = holds;
    f->open_branches = open_branches;
    f->iterators.count = iterator_count;
    f->last_effect = last_effect;
    if (verdict != QD_DONE)
        qd_close_unit(f);
    return verdict;
}

static bool compile(qd_flattener *f, job *it, bool must) {
    return attempt(f, it, QD_KEEP_LOOPS, false) == QD_DONE ||
           attempt(f, it, QD_UNROLL, must) == QD_DONE;
}

/* ---- Functions ---- */

static void export_outputs(qd_flattener *f, job *it) {
    const qd_class_instance *callee = it->variables.items->record;
    for (uint32_t i = 0, outputs = 0; i < callee->component_count; i++)
        if (callee->components[i]->prefixes.causality == QD_OUTPUT && outputs++ < it->wanted)
            qd_export(f, &it->variables.items->at[i]);
}

static void compile_function(qd_flattener *f, job *it) {
    it->variables = qd_inline(f, it->arguments, it->wanted, it->place);
    export_outputs(f, it);
}

static void compile_with_derivative(qd_flattener *f, job *it) {
    it->variables = qd_compile_with_derivative(f, it->arguments, it->wanted, it->place);
    export_outputs(f, it);
}

static qd_verdict measure(qd_flattener *f, job *it) {
    int64_t budget = f->budget;
    qd_verdict verdict = attempt(f, it, QD_MEASURE, false);
    if (verdict == QD_DONE)
        qd_close_unit(f);
    f->budget = f->budget < 0 ? f->budget : budget;
    return verdict;
}

/* Calls with the same sizes and the same known Integers fare alike. */
static qd_verdict remembered_measure(qd_flattener *f, job *it, qd_census census) {
    const uint64_t key[] = {(uintptr_t)it->arguments.items->record,
                            it->wanted,
                            (uint64_t)census.all,
                            (uint64_t)census.terms,
                            (uint64_t)census.continuous,
                            census.hash};
    qd_verdict *known = qd_map_find(&f->verdicts, key, sizeof key);
    if (known)
        return *known;
    qd_verdict verdict = measure(f, it);
    *(qd_verdict *)qd_map_add(&f->reader, &f->verdicts, key, sizeof key, sizeof verdict) = verdict;
    return verdict;
}

static qd_value invoke_in_unit(qd_flattener *f, const job *it) {
    const qd_unit *unit = f->at.unit;
    const qd_activation *outer = qd_activation_of(f, it->arguments.items->record);
    qd_count_operations(f, OPERATIONS_PER_CALL);
    bool is_open_recursion =
        outer && (outer->unit != unit || outer->branch_count != unit->branch_count);
    return is_open_recursion && unit->strategy != QD_MEASURE
               ? qd_compile_recursion(f, it->arguments, it->wanted, it->place)
               : qd_inline(f, it->arguments, it->wanted, it->place);
}

/* Whether the unit of the function is open. */
static bool outline(qd_flattener *f, job *it) {
    qd_census census = {0};
    qd_count_scalars(&census, it->arguments);
    if (census.terms == 0 || f->at.is_dead_end)
        return false;
    const qd_activation *outer = qd_activation_of(f, it->arguments.items->record);
    bool is_open_recursion =
        outer && !qd_is_identical(outer->path, f->at.path) && f->at.path.variability > QD_PARAMETER;
    qd_verdict verdict = outer ? measure(f, it) : remembered_measure(f, it, census);
    it->is_small = verdict == QD_DONE && !outer && census.continuous <= FEW_ARGUMENTS;
    if (verdict == QD_FOREIGN && census.continuous > 0 &&
        qd_derivative_annotation(f, it->arguments)) {
        it->compile = compile_with_derivative;
        if (compile(f, it, false))
            return true;
        it->compile = compile_function;
    }
    return (verdict == QD_LARGE || (verdict != QD_DONE && is_open_recursion)) &&
           compile(f, it, is_open_recursion);
}

/* A function may set up the state of some C and return a mere handle, such as a constant. What
 * reads that must come after the call, so a known result is made to depend on it. */
static void await_preparation(qd_flattener *f, qd_value variables, qd_value preparation) {
    bool no_event = f->at.no_event;
    f->at.no_event = true;
    qd_value is_made = qd_calculate2(f, QD_OP_LESS_EQUAL, preparation, preparation);
    f->at.no_event = no_event;
    for (uint32_t i = 0; i < variables.items->count; i++) {
        qd_value *result = &variables.items->at[i];
        if (result->kind == QD_KNOWN && !result->enumeration &&
            variables.items->record->components[i]->prefixes.causality == QD_OUTPUT)
            *result = qd_choose(f, is_made, *result, qd_known(result->type, result->number == 0));
    }
}

/* Then no two equations share the function's intermediate values. Variables for those would only
 * be more unknowns in a loop, and ones that jump wherever the function takes another branch. */
static bool has_one_result(const job *it) {
    const qd_class_instance *callee = it->arguments.items->record;
    for (uint32_t i = 0; i < callee->component_count && it->wanted == 1; i++)
        if (callee->components[i]->prefixes.causality == QD_OUTPUT)
            return callee->components[i]->is_primitive && !callee->components[i]->extents;
    return false;
}

/* In a branch that the parameters rule out, a call may have been skipped. The function around it
 * must not go on either, as a loop there may wait for the result for ever. */
static qd_value inline_function(qd_flattener *f, const job *it) {
    uint32_t dead_ends = f->dead_end_count;
    qd_value *preparation = &qd_foreign_of(f)->preparation, outer = *preparation;
    if (!f->at.activation)
        *preparation = (qd_value){0};
    bool keeps_whole = f->at.keeps_whole;
    f->at.keeps_whole |= it->is_small && has_one_result(it);
    qd_value variables = qd_inline(f, it->arguments, it->wanted, it->place);
    f->at.keeps_whole = keeps_whole;
    if (!f->at.activation && preparation->kind == QD_TERM)
        await_preparation(f, variables, *preparation);
    if (!f->at.activation)
        *preparation = outer;
    if (f->dead_end_count != dead_ends && f->at.activation && qd_is_false(qd_settle(f, f->at.path)))
        f->at.is_dead_end = true;
    return variables;
}

qd_value qd_invoke(qd_flattener *f, qd_value arguments, uint32_t wanted, qd_place place) {
    job it = {compile_function, arguments, .wanted = wanted, .place = place};
    if (!qd_is_function(arguments))
        return qd_inline(f, arguments, wanted, place);
    if (f->at.unit)
        return invoke_in_unit(f, &it);
    if (!outline(f, &it))
        return inline_function(f, &it);
    f->place = place;
    qd_call_unit(f, f->newest_unit, f->at.wants_events && !f->at.no_event);
    qd_close_unit(f);
    return it.variables;
}

/* ---- Loops ---- */

static void compile_loop(qd_flattener *f, job *it) {
    qd_unit *unit = f->at.unit;
    qd_exits exits = qd_no_exits();
    it->has_returned = qd_truth(false);
    if (f->at.activation && qd_contains_clause(f, it->loop, QD_CLAUSE_RETURN)) {
        qd_pin_from_start(f, exits.has_returned = &it->has_returned);
        qd_export(f, &it->has_returned);
    }
    f->at.exits = &exits;
    qd_compile_loop(f, it->loop, it->range);
    qd_land(f, exits.returns);
    f->at.exits = NULL;
    for (size_t i = 0; i < unit->borrowed.count; i++) {
        unit->borrowed.items[i].after = *unit->borrowed.items[i].cell;
        qd_export(f, &unit->borrowed.items[i].after);
    }
    for (size_t i = 0; i < unit->stand_ins.count; i++) {
        const qd_stand_in *stand_in = &unit->stand_ins.items[i];
        for (int k = !stand_in->is_assigned; k < 3; k++)
            qd_export(f, &stand_in->cells[k]);
    }
}

static void reinitialize(qd_flattener *f, const qd_task *task) {
    qd_write(f, QD_REINIT, task->address, task->value);
}

static void take_results(qd_flattener *f, const qd_unit *unit) {
    for (size_t i = 0; i < unit->borrowed.count; i++)
        qd_set_cell(f, unit->borrowed.items[i].cell, qd_lighten(f, unit->borrowed.items[i].after));
    for (size_t i = 0; i < unit->stand_ins.count; i++) {
        const qd_stand_in *stand_in = &unit->stand_ins.items[i];
        qd_task task = {.run = reinitialize,
                        .address = {.kind = QD_SCALAR, .scalar = stand_in->scalar},
                        .value = stand_in->cells[2]};
        if (stand_in->is_assigned)
            qd_write(f, QD_ASSIGN, task.address, stand_in->cells[0]);
        if (stand_in->cells[1].kind != QD_NOTHING)
            qd_branch(f, stand_in->cells[1], &task, NULL);
    }
}

void qd_outline_loop(qd_flattener *f, const qd_clause *loop, const qd_iterator_range *range) {
    job it = {compile_loop, .loop = loop, .range = range};
    f->holds++;
    compile(f, &it, true);
    qd_unit *unit = f->newest_unit;
    f->place = loop->place;
    qd_call_unit(f, unit, !f->at.no_event);
    take_results(f, unit);
    qd_close_unit(f);
    if (it.has_returned.kind == QD_TERM)
        qd_set_cell(f, &f->at.exits->returned, it.has_returned);
    f->holds--;
}
