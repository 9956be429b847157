/* Calls of functions, and of the constructors of records. */
#include "flatten/foreign.h"
#include "flatten/unit.h"

enum {
    STEPS_PER_CALL = 8
};

static bool is_input(const qd_class_instance *callee, const qd_class_instance *variable) {
    if (callee->kind == QD_CLASS_FUNCTION)
        return variable->prefixes.causality == QD_INPUT;
    const qd_element *element = variable->element;
    bool is_fixed = element->prefixes.variability == QD_CONSTANT || element->modifier.is_final;
    return !element->prefixes.is_protected && !(is_fixed && element->modifier.value);
}

static uint32_t input_for(qd_flattener *f, const qd_class_instance *callee,
                          const qd_syntax *argument, uint32_t next) {
    qd_spelling guess = qd_spelling_of(argument->label ? argument->label : "");
    for (uint32_t i = argument->label ? 0 : next; i < callee->component_count; i++) {
        const qd_class_instance *variable = callee->components[i];
        if (is_input(callee, variable) &&
            (!argument->label || argument->label == variable->element->name))
            return i;
    }
    if (!argument->label)
        qd_reject(&f->reader, argument->place, "too many arguments for '%s'",
                  callee->element->name);
    for (uint32_t i = 0; i < callee->component_count; i++)
        qd_consider_spelling(&guess, callee->components[i]->element->name);
    qd_reject(&f->reader, argument->place, "'%s' has no input '%s'%s", callee->element->name,
              argument->label, qd_spelling_hint(&guess).text);
}

static qd_value unbound(qd_flattener *f, qd_class_instance *function) {
    qd_value variables = qd_new_record(f, function);
    for (uint32_t i = 0; i < function->component_count; i++)
        qd_open(f, function->components[i]);
    return variables;
}

qd_value qd_function_value(qd_flattener *f, qd_class_instance *function) {
    if (function->element->definition->is_partial || qd_is_object(function->parent))
        qd_refuse(f, "'%s' cannot be called", function->element->name);
    return unbound(f, function);
}

/* Adds the call's arguments to those that are bound, each in the position of its input. */
static qd_value arguments_of(qd_flattener *f, qd_value bound, const qd_syntax *call) {
    const qd_class_instance *callee = bound.items->record;
    qd_value arguments = qd_copy_value(f, bound);
    uint32_t next = 0;
    for (const qd_syntax *argument = call->items; argument; argument = argument->next) {
        uint32_t position = input_for(f, callee, argument, next);
        while (!argument->label && bound.items->at[position].kind != QD_NOTHING)
            position = input_for(f, callee, argument, position + 1);
        if (arguments.items->at[position].kind != QD_NOTHING)
            qd_reject(&f->reader, argument->place, "'%s' is given twice",
                      callee->components[position]->element->name);
        arguments.items->at[position] = qd_value_of(f, argument);
        next = position + 1;
    }
    f->place = call->place;
    for (uint32_t i = 0; i < callee->component_count && !call->is_unfinished; i++) {
        const qd_class_instance *variable = callee->components[i];
        if (is_input(callee, variable) && arguments.items->at[i].kind == QD_NOTHING &&
            !qd_prevailing(f, variable->modifiers) &&
            (variable->is_primitive || variable->kind == QD_CLASS_FUNCTION))
            qd_refuse(f, "'%s' needs a value for '%s'", callee->element->name,
                      variable->element->name);
    }
    return arguments;
}

static void run_algorithm(qd_flattener *f, const qd_section *section) {
    if (!section->is_algorithm || section->is_initial)
        qd_refuse(f, "a function can have an algorithm, but no equations");
    qd_run_clauses(f, section->clauses);
}

static qd_scope *external_scope(qd_scope *scope) {
    qd_scope *found = scope->definition->external ? scope : NULL;
    for (qd_scope *base = scope->bases; base && !found; base = base->next_base)
        found = external_scope(base);
    return found;
}

static void run_body(qd_flattener *f, qd_class_instance *function) {
    qd_exits exits = qd_no_exits();
    uint32_t open_branches = f->open_branches;
    f->open_branches = 0;
    f->at.exits = &exits;
    f->at.in_loop = false;
    qd_scope *external = external_scope(function->scope);
    if (external)
        qd_call_external(f, external);
    else
        qd_run_scope(f, function->scope, run_algorithm);
    qd_land(f, exits.returns);
    f->at.exits = NULL;
    f->open_branches = open_branches;
}

/* A recursion on parameters that could not be compiled has to be followed to its end now. */
static bool may_recur(qd_flattener *f, const qd_class_instance *callee, qd_items *variables) {
    if (f->at.unit || !qd_activation_of(f, callee))
        return !f->at.unit || !f->at.is_dead_end;
    for (uint32_t i = 0; i < variables->count; i++)
        variables->at[i] = qd_settle(f, variables->at[i]);
    return !qd_is_false(qd_settle(f, f->at.path)) && !f->at.is_dead_end;
}

/* One that starts empty is meant to grow. */
static bool has_open_size(const qd_class_instance *callee, const qd_value *variables) {
    for (uint32_t i = 0; i < callee->component_count; i++) {
        const qd_class_instance *variable = callee->components[i];
        for (const qd_extent *extent = variable->extents; extent; extent = extent->next)
            if (extent->syntax->kind == QD_SYNTAX_COLON && !is_input(callee, variable) &&
                qd_count_of(variables[i]) == 0)
                return true;
    }
    return false;
}

qd_value qd_inline(qd_flattener *f, qd_value arguments, uint32_t wanted, qd_place place) {
    qd_class_instance *callee = arguments.items->record;
    qd_value result = qd_new_like(f, arguments);
    qd_value *variables = result.items->at;
    qd_spend(f, STEPS_PER_CALL);
    for (uint32_t i = 0; i < callee->component_count; i++)
        if (arguments.items->at[i].kind != QD_NOTHING)
            variables[i] = qd_suited(f, callee->components[i], arguments.items->at[i]);
    bool runs = callee->kind == QD_CLASS_FUNCTION && may_recur(f, callee, result.items);

    qd_interpreter_state before = f->at;
    qd_activation activation = {.owner = callee,
                                .variables = variables,
                                .caller = before.activation,
                                .path = before.path,
                                .unit = before.unit,
                                .branch_count = before.unit ? before.unit->branch_count : 0};
    qd_value last_effect = f->last_effect;
    if (!before.activation) {
        f->last_effect = qd_known(QD_REAL, 0);
        f->at.caller = before.scope->instance;
        f->at.caller_element = before.element;
    }
    f->at.activation = &activation;
    f->at.element = QD_NONE;
    f->at.first_iterator = f->iterators.count;
    f->at.end = QD_NONE;
    f->at.no_event |= !f->at.wants_events;
    for (uint32_t i = 0; i < callee->component_count; i++)
        if (arguments.items->at[i].kind != QD_NOTHING)
            qd_check_size(f, callee->components[i], variables[i], place);
    qd_start_variables(f, callee, variables);
    if (f->at.unit)
        qd_note_start(f, &activation);
    activation.has_open_size = has_open_size(callee, variables);
    qd_value *first = qd_new_like(f, result).items->at;
    memcpy(first, variables, callee->component_count * sizeof *first);
    if (runs && !external_scope(callee->scope))
        activation.are_assigned = qd_first_assignments(f, callee, variables, wanted);
    if (runs)
        run_body(f, callee);
    qd_check_outputs(f, &activation);
    f->place = place;
    for (uint32_t i = 0; i < callee->component_count; i++)
        if (callee->components[i]->extents)
            qd_check_size_is_kept(f, callee->components[i], first[i], variables[i]);
    if (!before.activation)
        f->last_effect = last_effect;
    f->at = before;
    return result;
}

static uint32_t surplus_rank(qd_value arguments, uint32_t position) {
    uint32_t rank = qd_rank_of(arguments.items->at[position]);
    uint32_t wanted = arguments.items->record->components[position]->dimensions.rank;
    return rank > wanted ? rank - wanted : 0;
}

static qd_value first_output(qd_flattener *f, qd_value variables) {
    const qd_class_instance *callee = variables.items->record;
    if (callee->kind != QD_CLASS_FUNCTION)
        return variables;
    for (uint32_t i = 0; i < callee->component_count; i++)
        if (callee->components[i]->prefixes.causality == QD_OUTPUT)
            return variables.items->at[i];
    qd_refuse(f, "'%s' has no output", callee->element->name);
}

/* Arguments with more dimensions than their inputs call the function for each element. */
static qd_value invoke_for_each(qd_flattener *f, qd_value arguments, qd_place place) {
    const qd_items *given = arguments.items;
    uint32_t count = QD_NONE;
    for (uint32_t i = 0; i < given->count; i++) {
        uint32_t extent =
            surplus_rank(arguments, i) ? given->at[i].items->dimensions.extents[0] : count;
        if (count != QD_NONE && extent != count)
            qd_refuse(f, "the arrays that are given for scalars differ in size");
        count = extent;
    }
    if (count == QD_NONE)
        return first_output(f, qd_invoke(f, arguments, 1, place));
    qd_value results = qd_new_vector(f, count), one = qd_new_like(f, arguments);
    for (uint32_t k = 0; k < count; k++) {
        for (uint32_t i = 0; i < given->count; i++)
            one.items->at[i] =
                surplus_rank(arguments, i) ? qd_subarray(f, given->at[i], 1, k) : given->at[i];
        results.items->at[k] = invoke_for_each(f, one, place);
    }
    return qd_join_items(f, results);
}

qd_value qd_first_result(qd_flattener *f, qd_value arguments, qd_place place) {
    size_t reach = f->reach;
    uint32_t impure_calls = f->draw_count + f->flat->externals.occasion_count;
    f->holds++;
    qd_value result = invoke_for_each(f, arguments, place);
    f->holds--;
    /* What the callee reads of its own variables is the same at each call. */
    bool is_pure = impure_calls == f->draw_count + f->flat->externals.occasion_count;
    f->reach = qd_is_true(f->at.path) && is_pure ? reach : 0;
    return result;
}

/* A variable or a model may have the name of a built-in function. */
static bool hides_builtins(const qd_class_instance *named) {
    return named->is_class ? named->element->definition->kind != QD_CLASS_MODEL
                           : named->kind == QD_CLASS_FUNCTION;
}

static const qd_builtin *builtin_of(qd_flattener *f, const qd_syntax *call) {
    const qd_class_instance *found = qd_look_up(f, f->at.scope, call);
    qd_identifier *part = call->parts;
    if (!found && part->next && strcmp(part->name, "Connections") == 0)
        return qd_find_builtin(part->next->name);
    if (part->next || (found && hides_builtins(found)))
        return NULL;
    if (!part->builtin)
        part->builtin = qd_find_builtin(part->name);
    return part->builtin;
}

/* As a function value, whatever kind of class it is. */
static qd_value callee_of(qd_flattener *f, const qd_syntax *call) {
    qd_class_instance *found = qd_look_up(f, f->at.scope, call);
    const qd_value *given = found && !call->parts->next ? qd_local(f, found) : NULL;
    if (given && qd_is_function(*given) && given->items->record->is_class)
        return *given;
    qd_class_instance *callee = qd_find_called(f, f->at.scope, call);
    qd_open(f, callee);
    f->place = call->place;
    bool has_variables = callee->kind == QD_CLASS_FUNCTION || callee->kind == QD_CLASS_RECORD;
    if (!callee->enumeration && (!has_variables || callee->is_primitive || callee->extents))
        qd_refuse(f, "'%s' cannot be called", callee->element->name);
    return qd_function_value(f, callee);
}

static qd_value to_enumeration(qd_flattener *f, const qd_class_instance *type,
                               const qd_syntax *call) {
    if (qd_syntax_count(call->items) != 1)
        qd_refuse(f, "an enumeration is made from one Integer");
    qd_value value = qd_convert(f, qd_value_of(f, call->items), QD_INTEGER, type->enumeration);
    qd_value last = qd_known(QD_INTEGER, qd_enumeration_at(f, type->enumeration)->count);
    for (uint32_t i = 0; i < qd_count_of(value); i++)
        qd_add_check(f, QD_ASSERT, qd_is_within_range(f, qd_item_of(value, i), last),
                     QD_SAY(f, "'%s' has no literal of this number", type->element->name));
    return value;
}

static qd_value function_of(qd_flattener *f, qd_class_instance *object_class, const char *name) {
    qd_class_instance *function =
        qd_member(f, object_class->scope, qd_keep_name(&f->reader, name, strlen(name)));
    if (function && function->is_class)
        qd_list_components(f, function);
    if (!function || function->kind != QD_CLASS_FUNCTION || function->component_count == 0 ||
        !external_scope(function->scope))
        qd_refuse(f, "'%s' needs an external function '%s'", object_class->element->name, name);
    return unbound(f, function);
}

static qd_value construct(qd_flattener *f, qd_class_instance *object_class, const qd_syntax *call) {
    qd_check_construction(f, call->place);
    qd_value arguments = arguments_of(f, function_of(f, object_class, "constructor"), call);
    qd_value object = function_of(f, object_class, "destructor");
    f->holds++;
    object.items->at[0] = first_output(f, qd_inline(f, arguments, 1, call->place));
    qd_inline(f, object, 0, call->place);
    f->holds--;
    return object.items->at[0];
}

static qd_value call_once(qd_flattener *f, const qd_syntax *call) {
    const qd_builtin *builtin = builtin_of(f, call);
    if (builtin && call->is_unfinished)
        qd_unsupported(f, call->place, "a built-in function as an argument");
    if (builtin)
        return qd_call_builtin(f, builtin, call);
    qd_value bound = callee_of(f, call);
    qd_class_instance *callee = bound.items->record;
    if (call->is_unfinished && qd_is_function(bound))
        return arguments_of(f, bound, call);
    if (call->is_unfinished)
        qd_refuse(f, "'%s' is no function", callee->element->name);
    if (qd_is_object(callee))
        return construct(f, callee, call);
    if (callee->enumeration)
        return to_enumeration(f, callee, call);
    qd_value made =
        callee->kind == QD_CLASS_RECORD ? qd_construct_by_overload(f, bound, call) : (qd_value){0};
    return made.kind != QD_NOTHING ? made
                                   : qd_first_result(f, arguments_of(f, bound, call), call->place);
}

qd_value qd_call(qd_flattener *f, const qd_syntax *call) {
    qd_value result = call_once(f, call);
    if (result.kind == QD_NOTHING)
        qd_reject(&f->reader, call->place, "'%s' has no value", call->parts->name);
    return result;
}

uint32_t qd_call_for(qd_flattener *f, const qd_syntax *call, qd_value *outputs, uint32_t wanted) {
    f->place = call->place;
    qd_value bound = builtin_of(f, call) ? (qd_value){0} : callee_of(f, call);
    if (!qd_is_function(bound)) {
        qd_value result = call_once(f, call);
        if (wanted > 0)
            *outputs = result;
        return result.kind != QD_NOTHING;
    }
    const qd_class_instance *callee = bound.items->record;
    f->holds++;
    const qd_value *variables =
        qd_invoke(f, arguments_of(f, bound, call), wanted, call->place).items->at;
    f->holds--;
    uint32_t count = 0;
    for (uint32_t i = 0; i < callee->component_count; i++)
        if (callee->components[i]->prefixes.causality == QD_OUTPUT && count++ < wanted)
            outputs[count - 1] = variables[i];
    return count;
}
