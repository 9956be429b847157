/* Calls of external functions: which may be merged or dropped, and in what order they come. */
#include "flatten/external_early.h"
#include "flatten/external_known.h"
#include "flatten/external_options.h"
#include "flatten/foreign.h"
#include "flatten/unit.h"

enum {
    /* Each result lists all arguments. In a when, the first of a large call does so for all. */
    MOST_NUMBERS = QD_MAX_CALL_SIZE - QD_HIDDEN_ARGUMENTS,
    MOST_NUMBERS_IN_WHEN = 1 << 16,
    MOST_LISTED_IN_WHEN = 1 << 10
};

static bool is_in_when(const qd_flattener *f) {
    return f->at.is_direct && !f->at.is_initial;
}

static qd_value time_of_when(qd_flattener *f) {
    return is_in_when(f) ? qd_leaf_value(f, QD_OP_TIME, 0, QD_REAL, QD_DISCRETE)
                         : qd_known(QD_REAL, 0);
}

/* A number that sets a call apart from all others in the flat model. */
static qd_value distinction(qd_flattener *f, uint32_t number) {
    f->reach = 0;
    f->irregularities++;
    return qd_varying(qd_known(QD_REAL, number));
}

static const char **kept_strings(qd_flattener *f, const qd_value_list *strings) {
    qd_arena *arena = &f->flat->externals.arena;
    const char **kept = qd_allocate(&f->reader, arena, strings->count + 1, sizeof *kept);
    for (uint32_t i = 0; i < strings->count; i++)
        kept[i] = qd_format(&f->reader, arena, "%s", strings->items[i].text);
    return kept;
}

/* Equal ones are one, but for constructors, which may differ in their destructors. */
static qd_callee *add_callee(qd_flattener *f, qd_scope *scope, const qd_wrapper *call,
                             qd_callee wanted) {
    const qd_class_instance *owner = scope->instance->parent;
    const char *key =
        QD_SAY(f, "%u %d%d%d %p %s", call->inputs.count, wanted.has_occasion, wanted.in_when,
               wanted.is_pure, (const void *)(qd_is_object(owner) ? owner : NULL), call->body);
    for (uint32_t i = 0; i < call->strings.count; i++)
        key = QD_SAY(f, "%s%zu %s", key, strlen(call->strings.items[i].text),
                     call->strings.items[i].text);
    qd_externals *externals = &f->flat->externals;
    uint32_t *number = qd_map_find(&f->callees, key, strlen(key));
    if (number)
        return externals->callees.items[*number];
    number = qd_map_add(&f->reader, &f->callees, key, strlen(key), sizeof *number);
    qd_callee *callee = qd_allocate(&f->reader, &externals->arena, 1, sizeof *callee);
    *callee = wanted;
    callee->number = *number = (uint32_t)externals->callees.count;
    callee->argument_count = call->inputs.count;
    callee->result_count = call->outputs.count;
    callee->body = qd_format(&f->reader, &externals->arena, "%s", call->body);
    callee->strings = kept_strings(f, &call->strings);
    QD_APPEND(f, &externals->callees, callee);
    if (callee->number == 0)
        externals->place = scope->definition->external->place;
    qd_read_external_options(f, scope, call->name, externals);
    return callee;
}

/* As the specification says, an external function is impure unless it is declared pure. But older
 * libraries declare nothing, and a solver calls an equation's functions as often as it likes. So
 * there, one whose arguments vary is taken to depend on them alone. */
static bool may_have_effects(const qd_flattener *f, const qd_scope *scope, const qd_wrapper *call) {
    if (qd_is_declared_impure(scope))
        return true;
    bool varies = false;
    for (uint32_t i = 0; i < call->inputs.count; i++)
        varies |= call->inputs.items[i].variability > QD_PARAMETER;
    return !qd_is_declared_pure(scope) && (f->at.is_direct || f->at.in_statement_call || !varies);
}

static bool is_message(const char *name) {
    static const char *const names[] = {"ModelicaMessage", "ModelicaFormatMessage",
                                        "ModelicaWarning", "ModelicaFormatWarning"};
    for (size_t i = 0; i < QD_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

qd_value qd_empty_list(qd_flattener *f, const qd_callee *callee) {
    return (qd_value){.kind = QD_TERM,
                      .variability = QD_PARAMETER,
                      .weight = 1,
                      .term = qd_callee_term(&f->graph, callee)};
}

/* Initialization computes a statement's value before it looks at the guard. */
static qd_value condition_of_call(qd_flattener *f) {
    if (f->at.guard == QD_NONE)
        return f->at.path;
    qd_value guard = qd_leaf_value(f, QD_OP_OPERAND, f->at.guard, QD_BOOLEAN, QD_DISCRETE);
    return qd_calculate2(f, QD_OP_AND, guard, f->at.path);
}

qd_value qd_result_of(qd_flattener *f, qd_value list, uint32_t index) {
    qd_value inputs[] = {list, qd_known(QD_INTEGER, index), condition_of_call(f)};
    qd_value result = qd_calculate(f, QD_OP_CALL, inputs);
    return f->at.is_direct ? qd_spill(f, result) : result;
}

/* Sees to it that a call is made although nothing reads its results. One that varies is watched, so
 * that the run stops just where it starts to fail. */
static qd_value keep(qd_flattener *f, qd_value result) {
    if (f->at.is_initial || result.variability <= QD_PARAMETER)
        return qd_spill(f, result);
    bool no_event = f->at.no_event;
    f->at.no_event = true;
    qd_value is_defined = qd_calculate2(f, QD_OP_LESS_EQUAL, result, result);
    f->at.no_event = no_event;
    qd_add_check(f, QD_ASSERT, is_defined, "an external call has no value");
    return result;
}

static bool is_among_statements(const qd_flattener *f) {
    return f->at.is_direct && f->at.section != QD_NONE;
}

/* Equations are sorted by what they read. So a call with effects reads the one before it, within a
 * function and within an algorithm. */
static qd_value last_effect(qd_flattener *f) {
    if (!is_among_statements(f))
        return f->last_effect;
    return f->last_effect_in_section == QD_NONE ? qd_known(QD_REAL, 0)
                                                : qd_scalar_value(f, f->last_effect_in_section);
}

void qd_name_occasion(qd_flattener *f, qd_value *hidden) {
    hidden[QD_OCCASION] = distinction(f, f->flat->externals.occasion_count++);
    hidden[QD_WHEN_TIME] = time_of_when(f);
    hidden[QD_PREDECESSOR] = last_effect(f);
}

void qd_note_effect(qd_flattener *f, qd_value result) {
    qd_term term = qd_term_of(&f->graph, result.term);
    if (!is_among_statements(f))
        f->last_effect = qd_lighten(f, qd_choose(f, f->at.path, result, qd_known(QD_REAL, 0)));
    else if (term.op == QD_OP_OPERAND)
        f->last_effect_in_section = term.inputs[0];
}

static qd_value with_arguments(qd_flattener *f, qd_value list, const qd_value *values,
                               uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        list = qd_calculate2(f, QD_OP_ARGUMENT, list, values[i]);
    return list;
}

static const qd_callee *sequel_of(qd_flattener *f, qd_scope *scope, const qd_wrapper *call) {
    qd_wrapper nothing = {.name = call->name,
                          .body = QD_SAY(f, "/* %u */\n", call->outputs.count),
                          .outputs = call->outputs};
    return add_callee(
        f, scope, &nothing,
        (qd_callee){.has_occasion = true, .in_when = true, .is_pure = true, .is_sequel = true});
}

static qd_value results_of(qd_flattener *f, qd_scope *scope, const qd_callee *callee,
                           const qd_wrapper *call) {
    qd_value list =
        with_arguments(f, qd_empty_list(f, callee), call->inputs.items, call->inputs.count);
    qd_value results = qd_new_vector(f, call->outputs.count + 1), *result = results.items->at;
    qd_value hidden[QD_HIDDEN_ARGUMENTS] = {0};
    uint32_t hidden_count = callee->has_occasion ? QD_HIDDEN_ARGUMENTS : 0;
    if (callee->has_occasion)
        qd_name_occasion(f, hidden);
    result[0] = qd_result_of(f, with_arguments(f, list, hidden, hidden_count), 0);
    if (f->at.in_statement_call && !f->at.is_direct && !f->at.is_sizing) {
        result[0] = keep(f, result[0]);
        if (f->at.is_initial && !callee->is_pure && !callee->is_message &&
            !qd_has_known_inputs(call))
            qd_foreign_of(f)->preparation =
                qd_choose(f, f->at.path, result[0], qd_known(QD_REAL, 0));
    }
    /* A when makes the call for its first result. Elsewhere any result may make it. */
    if (f->at.is_direct)
        hidden[QD_PREDECESSOR] = result[0];
    if (is_in_when(f) && (uint64_t)call->inputs.count * call->outputs.count > MOST_LISTED_IN_WHEN)
        list = qd_empty_list(f, sequel_of(f, scope, call));
    for (uint32_t i = 1; i < call->outputs.count; i++)
        result[i] = qd_result_of(f, with_arguments(f, list, hidden, hidden_count), i);
    if (callee->has_occasion && !f->at.is_sizing)
        qd_note_effect(f, result[0]);
    return results;
}

static void take_results(qd_flattener *f, const qd_wrapper *call, const qd_value *result) {
    for (uint32_t i = 0; i < call->outputs.count; i++) {
        qd_value before = qd_read(f, call->outputs.items[i]);
        qd_value value = qd_enumerated(qd_typed(result[i], before.type), before.enumeration);
        if (call->outputs.items[i].kind == QD_CELL)
            qd_set_cell(f, call->outputs.items[i].cell, value);
        else
            qd_write(f, QD_ASSIGN, call->outputs.items[i], value);
    }
}

static bool is_before_the_run(qd_value value) {
    for (uint32_t i = 0; qd_has_items(value) && i < value.items->count; i++)
        if (!is_before_the_run(value.items->at[i]))
            return false;
    return value.variability <= QD_PARAMETER;
}

/* A function of parameters is called once, so an object of its own may as well last for the run. */
static bool is_called_once(const qd_flattener *f) {
    bool is_once = !f->at.unit && !f->at.is_direct && qd_is_true(f->at.path);
    for (const qd_activation *it = f->at.activation; it; it = it->caller)
        for (uint32_t i = 0; i < it->owner->component_count; i++)
            is_once &= is_before_the_run(it->variables[i]);
    return is_once;
}

void qd_check_construction(qd_flattener *f, qd_place place) {
    if (f->at.unit)
        qd_give_verdict(f, QD_FOREIGN);
    if (f->at.activation && !is_called_once(f))
        qd_unsupported(f, place, "an external object in a function that is called during the run");
    if (!f->at.activation && (f->at.exits || !f->at.is_initial))
        qd_unsupported(f, place, "an external object that a model does not declare");
}

/* A destructor is inlined just after its constructor, and is called when the run ends. */
static void add_destructor(qd_flattener *f, qd_scope *scope) {
    qd_wrapper call = qd_wrap_external(f, scope, false);
    if (call.inputs.count != 1 || call.outputs.count != 0 || call.gives_strings)
        qd_refuse(f, "a destructor takes its object and nothing else");
    if (f->last_constructor)
        f->last_constructor->destructor = add_callee(f, scope, &call, (qd_callee){0});
}

static qd_value call_in_run(qd_flattener *f, qd_scope *scope, const qd_wrapper *call,
                            bool constructs) {
    const uint32_t limit = is_in_when(f) ? MOST_NUMBERS_IN_WHEN : MOST_NUMBERS;
    if (f->at.unit)
        qd_give_verdict(f, QD_FOREIGN);
    if (call->inputs.count > limit || call->outputs.count > limit)
        qd_refuse(f, "an external call exceeds the limit of %u numbers", limit);
    bool has_effects = constructs || may_have_effects(f, scope, call);
    qd_callee *callee = add_callee(f, scope, call,
                                   (qd_callee){.has_occasion = has_effects || is_in_when(f),
                                               .in_when = is_in_when(f),
                                               .is_pure = !has_effects,
                                               .is_message = is_message(call->name)});
    if (constructs)
        f->last_constructor = callee;
    else
        qd_defer_call(f, scope, call, callee);
    return f->at.unit ? qd_compile_external(f, callee, call->inputs.items)
                      : results_of(f, scope, callee, call);
}

static void call_c(qd_flattener *f, qd_scope *scope) {
    bool constructs = qd_is_object(scope->instance->parent);
    qd_wrapper call = qd_wrap_external(f, scope, constructs);
    if (constructs && (call.outputs.count != 1 || call.gives_strings))
        qd_refuse(f, "a constructor must return its object");
    f->place = scope->definition->external->place;
    qd_value results = constructs ? (qd_value){0} : qd_call_early(f, scope, &call);
    if (results.kind == QD_NOTHING)
        results = call_in_run(f, scope, &call, constructs);
    if (constructs && f->at.activation->caller)
        results.items->at[0] = qd_spill(f, results.items->at[0]);
    take_results(f, &call, results.items->at);
}

qd_value qd_key_for_code(qd_flattener *f, qd_value number) {
    qd_unit *unit = f->at.unit;
    f->at.unit = NULL;
    qd_value key = qd_calculate2(f, QD_OP_RANDOM, number, qd_known(QD_REAL, 0));
    key.variability = QD_PARAMETER;
    f->at.unit = unit;
    return key;
}

static qd_value draw(qd_flattener *f) {
    if (f->at.unit)
        qd_give_verdict(f, QD_FOREIGN);
    qd_value stream = distinction(f, ++f->draw_count);
    if (f->at.unit)
        return qd_compile_draw(f, qd_key_for_code(f, stream), time_of_when(f));
    qd_value result = qd_calculate2(f, QD_OP_RANDOM, stream, time_of_when(f));
    result.variability = is_in_when(f) ? QD_DISCRETE : QD_PARAMETER;
    return result;
}

/* A function of the C library that Modelica has too is that function, with exact derivatives. */
static bool call_builtin(qd_flattener *f, const qd_scope *scope) {
    const qd_external_clause *clause = scope->definition->external;
    if (!clause->result || qd_external_annotation(scope, "Include") ||
        qd_external_annotation(scope, "Library"))
        return false;
    const char *name = clause->call->parts->name;
    const qd_builtin *builtin = qd_find_builtin(name);
    qd_value result;
    if (builtin && builtin->op >= QD_OP_SQRT && builtin->op <= QD_OP_TANH) {
        result = qd_call_builtin(f, builtin, clause->call);
    } else if (strcmp(clause->language, "builtin") == 0 && strcmp(name, "draw") == 0) {
        result = draw(f);
    } else {
        return false;
    }
    qd_write(f, QD_ASSIGN, qd_locate_target(f, clause->result), result);
    return true;
}

void qd_call_external(qd_flattener *f, qd_scope *scope) {
    const qd_external_clause *clause = scope->definition->external;
    f->at.scope = scope;
    if (call_builtin(f, scope) || qd_call_known(f, clause))
        return;
    f->place = clause->place;
    if (clause->language[0] != 'C' && strcmp(clause->language, "builtin") != 0 &&
        !qd_is_fortran(clause))
        qd_unsupported(f, clause->place,
                       "an external function in a language other than C or FORTRAN");
    const qd_class_instance *function = scope->instance;
    if (qd_is_object(function->parent) && strcmp(function->element->name, "destructor") == 0)
        add_destructor(f, scope);
    else
        call_c(f, scope);
}
