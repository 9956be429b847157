/* Calls of external functions. Each becomes a callee, whose C passes a row of doubles on in the way
 * that the Modelica specification lays down. Of the model's text only the function's name and its
 * Include annotation become code. */
#include "flatten/flattener.h"

typedef struct value_list {
    qd_value *items; /* in the scratch */
    uint32_t count, capacity;
} value_list;

/* A call as it is being put together. The texts are C. */
typedef struct external_call {
    qd_flattener *f;
    const char *setup, *parameters, *arguments, *results;
    const char *receiver; /* "qd_a3[0] = ", or empty */
    const char *result_type;
    value_list inputs, outputs; /* scalars, and the cells that take them */
    uint32_t local_count;
} external_call;

static bool is_object(qd_value value) {
    return qd_count_of(value) > 0 && qd_item_of(value, 0).enumeration == QD_EXTERNAL_OBJECT;
}

static const char *c_type(qd_value value) {
    if (is_object(value))
        return "void *";
    return qd_count_of(value) == 0 || qd_item_of(value, 0).type == QD_REAL ? "double" : "int";
}

/* From C to a double. Any int but zero is true. */
static const char *conversion_of(qd_value value) {
    if (is_object(value))
        return "(__UINTPTR_TYPE__)";
    return qd_count_of(value) > 0 && qd_item_of(value, 0).type == QD_BOOLEAN ? "!!" : "";
}

static void pass(external_call *call, const char *type, const char *argument) {
    const char *comma = call->arguments[0] ? ", " : "";
    call->parameters = QD_SAY(call->f, "%s%s%s", call->parameters, comma, type);
    call->arguments = QD_SAY(call->f, "%s%s%s", call->arguments, comma, argument);
}

static const char *literal_of(qd_flattener *f, const char *text) {
    size_t length = strlen(text);
    char *escaped = qd_allocate(&f->reader, &f->scratch, length + 1, 4), *next = escaped;
    for (size_t i = 0; i < length; i++) {
        *next++ = '\\';
        for (int shift = 6; shift >= 0; shift -= 3)
            *next++ = (char)('0' + ((unsigned char)text[i] >> shift & 7));
    }
    return QD_SAY(f, "\"%s\"", escaped);
}

static void append(qd_flattener *f, value_list *list, qd_value value) {
    if (list->count == QD_MAX_CALL_SIZE)
        qd_refuse(f, "an external call exceeds the limit of %d numbers", QD_MAX_CALL_SIZE);
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 8;
        qd_value *items = qd_allocate(&f->reader, &f->scratch, list->capacity, sizeof *items);
        for (uint32_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count++] = value;
}

static void add_input(external_call *call, qd_value value) {
    if (value.kind != QD_KNOWN && value.kind != QD_TERM)
        qd_unsupported(call->f, call->f->place,
                       "a record or an array of strings in an external call");
    append(call->f, &call->inputs, value);
}

/* Declares a C array that starts with the value's elements, and returns its name. */
static const char *add_local(external_call *call, qd_value value) {
    const char *name = QD_SAY(call->f, "qd_a%u", call->local_count++);
    uint32_t count = qd_count_of(value);
    call->setup =
        QD_SAY(call->f, "%s%s %s[%u];\nfor (int i = 0; i < %u; i++) %s[i] = %sqd_x[%u + i];\n",
               call->setup, c_type(value), name, count + 1, count, name,
               is_object(value) ? "(void *)(__UINTPTR_TYPE__)" : "", call->inputs.count);
    for (uint32_t i = 0; i < count; i++)
        add_input(call, qd_item_of(value, i));
    return name;
}

static const char *add_output(external_call *call, qd_value *cell) {
    const char *name = add_local(call, *cell);
    call->results =
        QD_SAY(call->f, "%sfor (int i = 0; i < %u; i++) qd_y[%u + i] = %s%s[i];\n", call->results,
               qd_count_of(*cell), call->outputs.count, conversion_of(*cell), name);
    for (uint32_t i = 0; i < qd_count_of(*cell); i++)
        append(call->f, &call->outputs,
               (qd_value){.kind = QD_CELL,
                          .cell = cell->kind == QD_ARRAY ? &cell->items->at[i] : cell});
    return name;
}

static void pass_text(external_call *call, const char *text) {
    qd_flattener *f = call->f;
    qd_message_parts parts = qd_parts_of(f, text);
    const char *argument = literal_of(f, parts.text);
    if (parts.count > 0) {
        const char *name = QD_SAY(f, "qd_a%u", call->local_count++);
        call->setup =
            QD_SAY(f, "%schar %s[%zu];\nqd_fill_message(%s, qd_x + %u, %s, sizeof %s);\n",
                   call->setup, name, parts.capacity, argument, call->inputs.count, name, name);
        argument = name;
    }
    for (uint32_t i = 0; i < parts.count; i++)
        add_input(call, parts.values[i]);
    pass(call, "const char *", argument);
}

static void pass_value(external_call *call, qd_value value) {
    if (value.kind == QD_TEXT)
        pass_text(call, value.text);
    else if (value.kind == QD_ARRAY)
        pass(call, QD_SAY(call->f, "const %s *", c_type(value)), add_local(call, value));
    else
        pass(call, c_type(value), QD_SAY(call->f, "%s[0]", add_local(call, value)));
}

static void pass_variable(external_call *call, qd_instance *variable) {
    qd_value *cell = qd_local(call->f, variable);
    bool is_written = variable->prefixes.causality == QD_OUTPUT ||
                      (variable->prefixes.causality != QD_INPUT && cell->kind == QD_ARRAY);
    if (is_written)
        pass(call, QD_SAY(call->f, "%s *", c_type(*cell)), add_output(call, cell));
    else
        pass_value(call, *cell);
}

static void receive(external_call *call, qd_instance *variable) {
    qd_value *cell = variable ? qd_local(call->f, variable) : NULL;
    if (!cell || (cell->kind != QD_KNOWN && cell->kind != QD_TERM))
        qd_refuse(call->f, "an external function can only return a number, to one of its outputs");
    call->result_type = c_type(*cell);
    call->receiver = QD_SAY(call->f, "%s[0] = ", add_output(call, cell));
}

/* The function's own variable, if the expression is its plain name. */
static qd_instance *variable_named(qd_flattener *f, const qd_syntax *syntax) {
    if (syntax->kind != QD_SYNTAX_NAME || syntax->parts->next || syntax->parts->subscripts)
        return NULL;
    qd_instance *found = qd_look_up(f, f->at.scope, syntax);
    return found && qd_local(f, found) ? found : NULL;
}

static void pass_as_written(external_call *call, const qd_external_clause *clause) {
    qd_flattener *f = call->f;
    for (const qd_syntax *argument = clause->call->items; argument; argument = argument->next) {
        qd_instance *variable = variable_named(f, argument);
        if (variable)
            pass_variable(call, variable);
        else if (argument->kind == QD_SYNTAX_CALL && strcmp(argument->parts->name, "size") == 0)
            pass(call, "size_t",
                 QD_SAY(f, "%.0f", qd_need_whole(f, qd_value_of(f, argument), "a size")));
        else
            pass_value(call, qd_value_of(f, argument));
    }
    if (clause->result)
        receive(call, variable_named(f, clause->result));
}

/* A lone scalar output is returned. All else is passed in order, an array with its sizes. */
static void pass_by_default(external_call *call, const qd_instance *function) {
    uint32_t outputs = 0;
    for (uint32_t i = 0; i < function->component_count; i++)
        outputs += function->components[i]->prefixes.causality == QD_OUTPUT;
    for (uint32_t i = 0; i < function->component_count; i++) {
        qd_instance *variable = function->components[i];
        qd_dimensions dimensions = qd_dimensions_of(*qd_local(call->f, variable));
        if (variable->prefixes.causality == QD_OUTPUT && outputs == 1 && dimensions.rank == 0) {
            receive(call, variable);
        } else if (variable->prefixes.causality != QD_LOCAL) {
            pass_variable(call, variable);
            for (uint32_t k = 0; k < dimensions.rank; k++)
                pass(call, "size_t", QD_SAY(call->f, "%u", dimensions.extents[k]));
        }
    }
}

static const char *body_of(const external_call *call, const qd_external_clause *clause,
                           const char *name) {
    qd_flattener *f = call->f;
    if (name[0] == '\'' || (clause->call && clause->call->parts->next))
        qd_refuse(f, "%s is not the name of a C function", name);
    const char *prototype = qd_find_modifier(clause->annotation, "Include")
                                ? ""
                                : QD_SAY(f, "extern %s %s(%s);\n", call->result_type, name,
                                         call->parameters[0] ? call->parameters : "void");
    return QD_SAY(f, "%s%sqd_y[0] = 0;\n%s%s(%s);\n%s", prototype, call->setup, call->receiver,
                  name, call->arguments, call->results);
}

/* Its index among the model's calls. */
static uint32_t add_call(qd_flattener *f, qd_external call) {
    const char *key = QD_SAY(f, "%u %d %s", call.argument_count, call.has_effects, call.body);
    qd_externals *externals = &f->flat->externals;
    uint32_t *index = qd_map_find(&f->callees, key, strlen(key));
    if (index)
        return *index;
    index = qd_map_add(&f->reader, &f->callees, key, strlen(key), sizeof *index);
    *index = (uint32_t)externals->calls.count;
    call.callee = qd_allocate(&f->reader, &externals->arena, 1, sizeof(qd_callee));
    call.body = qd_format(&f->reader, &externals->arena, "%s", call.body);
    QD_APPEND(f, &externals->calls, call);
    return *index;
}

/* What sets a call apart from all others: its place in the flat model and, in a when, the time. */
static void find_occasion(qd_flattener *f, qd_value occasion[2]) {
    occasion[0] = qd_varying(qd_known(QD_REAL, ++f->occasion_count));
    occasion[1] = f->at.is_direct && !f->at.is_initial
                      ? qd_leaf_value(f, QD_OP_TIME, 0, QD_REAL, QD_DISCRETE)
                      : qd_known(QD_REAL, 0);
    f->reach = 0;
    f->irregularities++;
}

static qd_value list_of(const external_call *call, uint32_t index) {
    const qd_callee *callee = call->f->flat->externals.calls.items[index].callee;
    qd_value list = {.kind = QD_TERM,
                     .variability = QD_PARAMETER,
                     .weight = 1,
                     .term = qd_callee_term(&call->f->graph, callee)};
    for (uint32_t i = 0; i < call->inputs.count; i++)
        list = qd_calculate2(call->f, QD_OP_ARGUMENT, list, call->inputs.items[i]);
    return list;
}

/* A destructor is not called now. Its input takes the value of a call that keeps both for later. */
static uint32_t postpone(external_call *call, const qd_instance *destructor, uint32_t index) {
    qd_flattener *f = call->f;
    if (call->inputs.count != 1 || call->outputs.count != 0)
        qd_refuse(f, "a destructor takes its object and nothing else");
    append(f, &call->outputs,
           (qd_value){.kind = QD_CELL, .cell = qd_local(f, destructor->components[0])});
    const char *body = QD_SAY(f, "qd_y[0] = qd_keep(qd_call%u, qd_x[0]);\n", index);
    return add_call(f, (qd_external){NULL, body, 1, 1, true});
}

static void call_c(qd_flattener *f, const qd_external_clause *clause, const qd_instance *function) {
    external_call call = {f, "", "", "", "", "", .result_type = "void"};
    if (clause->call)
        pass_as_written(&call, clause);
    else
        pass_by_default(&call, function);
    const char *name = clause->call ? clause->call->parts->name : function->element->name;
    const char *body = body_of(&call, clause, name);
    bool is_destructor = qd_is_object(function->parent) && call.outputs.count == 0;
    /* A call that may have effects is neither shared nor moved out of its when. */
    bool is_statement = f->at.is_direct || (f->at.is_initial && call.outputs.count == 0);
    bool has_effects = is_statement || qd_is_object(function->parent);
    if (has_effects && !is_destructor) {
        qd_value occasion[2];
        find_occasion(f, occasion);
        add_input(&call, occasion[0]);
        add_input(&call, occasion[1]);
    }
    qd_externals *externals = &f->flat->externals;
    size_t known = externals->calls.count;
    uint32_t index =
        add_call(f, (qd_external){NULL, body, call.inputs.count, call.outputs.count, has_effects});
    externals->place = known ? externals->place : clause->place;
    if (index == known)
        qd_read_external_options(f, clause);
    qd_value list = list_of(&call, is_destructor ? postpone(&call, function, index) : index);
    for (uint32_t i = 0; i < call.outputs.count || i == 0; i++) {
        qd_value inputs[] = {list, qd_known(QD_INTEGER, i), f->at.path};
        qd_value result = qd_calculate(f, QD_OP_CALL, inputs);
        result = is_statement && !is_destructor ? qd_spill(f, result) : result;
        qd_value *cell = i < call.outputs.count ? call.outputs.items[i].cell : NULL;
        if (cell)
            qd_set_cell(f, cell, qd_enumerated(qd_typed(result, cell->type), cell->enumeration));
    }
}

/* A function of the C library that Modelica has too is that function, with exact derivatives. */
static bool call_builtin(qd_flattener *f, const qd_external_clause *clause) {
    if (!clause->result || qd_find_modifier(clause->annotation, "Include") ||
        qd_find_modifier(clause->annotation, "Library"))
        return false;
    const char *name = clause->call->parts->name;
    const qd_builtin *builtin = qd_find_builtin(name);
    qd_value result, occasion[3];
    if (builtin && builtin->op >= QD_OP_SQRT && builtin->op <= QD_OP_TANH) {
        result = qd_call_builtin(f, builtin, clause->call);
    } else if (strcmp(clause->language, "builtin") == 0 && strcmp(name, "draw") == 0) {
        find_occasion(f, occasion);
        result = qd_calculate(f, QD_OP_RANDOM, occasion);
        result.variability = f->at.is_direct && !f->at.is_initial ? QD_DISCRETE : QD_PARAMETER;
    } else {
        return false;
    }
    qd_write(f, QD_ASSIGN, qd_locate_target(f, clause->result), result);
    return true;
}

void qd_call_external(qd_flattener *f, qd_scope *scope) {
    const qd_external_clause *clause = scope->definition->external;
    f->at.scope = scope;
    if (call_builtin(f, clause))
        return;
    f->place = clause->place;
    if (clause->language[0] != 'C' && strcmp(clause->language, "builtin") != 0)
        qd_unsupported(f, clause->place, "an external function in a language other than C");
    call_c(f, clause, scope->instance);
}
