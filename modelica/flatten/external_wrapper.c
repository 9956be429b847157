/* The C that passes a row of doubles and one of strings on to an external function, in the way that
 * the Modelica specification lays down. Of the model's text only the function's name and its
 * Include annotation become code. */
#include "flatten/external_wrapper.h"

#include "flatten/external_options.h"

#include <ctype.h>

/* A call as it is being put together. The texts are C. */
typedef struct external_call {
    qd_flattener *f;
    qd_wrapper made;
    const char *setup, *parameters, *arguments, *results;
    const char *before, *after; /* the call, to receive what it returns */
    const char *result_type;
    qd_value_list lengths; /* the strings whose lengths FORTRAN takes last, by their C */
    uint32_t local_count;
    bool constructs, is_fortran;
} external_call;

static void append(qd_flattener *f, qd_value_list *list, qd_value value) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 8;
        qd_value *items = qd_allocate(&f->reader, &f->scratch, list->capacity, sizeof *items);
        for (uint32_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count++] = value;
}

static void pass(external_call *call, const char *type, const char *argument) {
    const char *comma = call->arguments[0] ? ", " : "";
    call->parameters = QD_SAY(call->f, "%s%s%s", call->parameters, comma, type);
    call->arguments = QD_SAY(call->f, "%s%s%s", call->arguments, comma, argument);
}

static const char *new_name(external_call *call) {
    return QD_SAY(call->f, "qd_a%u", call->local_count++);
}

/* ---- Types and layout ---- */

/* An element, or for an empty array what one would be. `variable` may be NULL. */
static qd_value sample_of(const qd_class_instance *variable, qd_value value) {
    if (qd_count_of(value) > 0)
        return qd_item_of(value, 0);
    if (variable && variable->is_text)
        return qd_text_value("");
    return qd_known(variable && variable->is_primitive ? variable->type : QD_REAL, 0);
}

static const char *c_type(qd_flattener *f, qd_value sample) {
    if (sample.kind == QD_TEXT)
        return "const char *";
    if (sample.kind != QD_RECORD)
        return sample.enumeration == QD_EXTERNAL_OBJECT ? "void *"
               : sample.type == QD_REAL                 ? "double"
                                                        : "int";
    if (qd_is_function(sample))
        qd_refuse(f, "an external function cannot take a function");
    const char *members = "";
    for (uint32_t i = 0; i < sample.items->count; i++) {
        qd_value field = sample.items->at[i];
        members = QD_SAY(f, "%s%s m%u[%u]; ", members, c_type(f, sample_of(NULL, field)), i,
                         qd_count_of(field));
    }
    return QD_SAY(f, "struct { %s}", members);
}

/* Which element comes k-th in memory. In FORTRAN the first subscript runs fastest. */
static uint32_t element_at(const external_call *call, qd_value value, uint32_t k) {
    if (!call->is_fortran)
        return k;
    qd_dimensions dimensions = qd_dimensions_of(value);
    uint32_t element = 0;
    for (uint32_t i = 0; i < dimensions.rank; i++) {
        element = element * dimensions.extents[i] + k % dimensions.extents[i];
        k /= dimensions.extents[i];
    }
    return element;
}

static qd_value part_of(qd_value address, uint32_t index) {
    if (address.kind == QD_CELL)
        return (qd_value){.kind = QD_CELL, .cell = &address.cell->items->at[index]};
    return address.items->at[index];
}

static qd_value element_of(qd_value address, qd_value value, uint32_t index) {
    return value.kind == QD_ARRAY ? part_of(address, index) : address;
}

/* ---- Into C ---- */

static uint32_t add_string(external_call *call, const char *text, qd_value receiver) {
    append(call->f, &call->made.strings, qd_text_value(text));
    append(call->f, &call->made.string_outputs, receiver);
    return call->made.strings.count - 1;
}

/* The C for a string, which the run completes if it shows values. */
static const char *string_for(external_call *call, const char *text) {
    qd_flattener *f = call->f;
    qd_message_parts parts = qd_parts_of(f, text);
    const char *string = QD_SAY(f, "qd_strings[%u]", add_string(call, parts.text, (qd_value){0}));
    if (parts.count == 0)
        return string;
    const char *name = new_name(call);
    call->setup =
        QD_SAY(f, "%sstatic char %s[%zu];\nqd_fill_message(%s, qd_x + %u, %s, sizeof %s);\n",
               call->setup, name, parts.capacity, string, call->made.inputs.count, name, name);
    for (uint32_t i = 0; i < parts.count; i++)
        append(f, &call->made.inputs, parts.values[i]);
    return name;
}

static bool is_unset(qd_value value) {
    for (uint32_t i = 0; i < qd_count_of(value); i++)
        if (!qd_item_of(value, i).is_unset)
            return false;
    return true;
}

static void fill_numbers(external_call *call, const char *array, qd_value value) {
    qd_flattener *f = call->f;
    const char *element = "0";
    uint32_t count = qd_count_of(value);
    if (!is_unset(value)) {
        element = QD_SAY(f, "qd_x[%u + qd_i]", call->made.inputs.count);
        if (qd_item_of(value, 0).enumeration == QD_EXTERNAL_OBJECT) {
            element = QD_SAY(f, "qd_objects[(size_t)%s]", element);
            call->made.takes_object = true;
        }
        for (uint32_t k = 0; k < count; k++)
            append(f, &call->made.inputs, qd_item_of(value, element_at(call, value, k)));
    }
    call->setup = QD_SAY(f, "%sfor (int qd_i = 0; qd_i < %u; qd_i++) %s[qd_i] = %s;\n", call->setup,
                         count, array, element);
}

static void fill_strings(external_call *call, const char *array, qd_value value) {
    qd_flattener *f = call->f;
    if (value.kind == QD_TEXT) {
        const char *string = string_for(call, value.text);
        call->setup = QD_SAY(f, "%s%s[0] = %s;\n", call->setup, array, string);
        return;
    }
    call->setup =
        QD_SAY(f, "%sfor (int qd_i = 0; qd_i < %u; qd_i++) %s[qd_i] = qd_strings[%u + qd_i];\n",
               call->setup, value.items->count, array, call->made.strings.count);
    for (uint32_t k = 0; k < value.items->count; k++)
        add_string(call, qd_known_text(f, value.items->at[k]), (qd_value){0});
}

/* Gives a C array the elements of a value. A scalar is an array of one. */
static void fill(external_call *call, const char *array, qd_value value) {
    qd_value sample = sample_of(NULL, value);
    if (sample.kind != QD_RECORD) {
        (sample.kind == QD_TEXT ? fill_strings : fill_numbers)(call, array, value);
        return;
    }
    for (uint32_t k = 0; k < qd_count_of(value); k++)
        for (uint32_t i = 0; i < sample.items->count; i++)
            fill(call, QD_SAY(call->f, "%s[%u].m%u", array, k, i),
                 qd_item_of(value, k).items->at[i]);
}

/* Declares a C array that starts with the value's elements, and returns its name. It is static,
 * since a work array may be too large for the stack. */
static const char *add_local(external_call *call, qd_value sample, qd_value value) {
    qd_flattener *f = call->f;
    if (call->is_fortran && (sample.kind == QD_TEXT || sample.kind == QD_RECORD))
        qd_refuse(f, "FORTRAN takes no records and no arrays of strings, and gives no strings");
    const char *name = new_name(call);
    call->setup = QD_SAY(f, "%sstatic %s %s[%u];\n", call->setup, c_type(f, sample), name,
                         qd_count_of(value) + 1);
    fill(call, name, value);
    return name;
}

/* ---- Out of C ---- */

static void take_numbers(external_call *call, const char *array, qd_value address, qd_value value) {
    qd_flattener *f = call->f;
    uint32_t count = qd_count_of(value);
    qd_value sample = sample_of(NULL, value);
    if ((sample.enumeration == QD_EXTERNAL_OBJECT) != call->constructs ||
        (call->constructs && call->made.outputs.count + count != 1))
        qd_refuse(
            f,
            "a constructor returns its object and nothing else, and no other function returns one");
    /* Any int but zero is true. */
    const char *conversion = sample.type == QD_BOOLEAN ? "!!" : "";
    call->results =
        call->constructs
            ? QD_SAY(f, "qd_objects[0] = %s[0];\n", array)
            : QD_SAY(f, "%sfor (int qd_i = 0; qd_i < %u; qd_i++) qd_y[%u + qd_i] = %s%s[qd_i];\n",
                     call->results, count, call->made.outputs.count, conversion, array);
    for (uint32_t k = 0; k < count; k++)
        append(f, &call->made.outputs, element_of(address, value, element_at(call, value, k)));
}

static void take_strings(external_call *call, const char *array, qd_value address, qd_value value) {
    call->made.gives_strings = true;
    call->results = QD_SAY(
        call->f, "%sfor (int qd_i = 0; qd_i < %u; qd_i++) qd_strings[%u + qd_i] = %s[qd_i];\n",
        call->results, qd_count_of(value), call->made.strings.count, array);
    for (uint32_t k = 0; k < qd_count_of(value); k++)
        add_string(call, "", element_of(address, value, k));
}

/* Has a C array, which stands for `value`, copied to the address after the call. */
static void take(external_call *call, const char *array, qd_value address, qd_value value) {
    qd_value sample = sample_of(NULL, value);
    if (sample.kind != QD_RECORD) {
        (sample.kind == QD_TEXT ? take_strings : take_numbers)(call, array, address, value);
        return;
    }
    for (uint32_t k = 0; k < qd_count_of(value); k++)
        for (uint32_t i = 0; i < sample.items->count; i++)
            take(call, QD_SAY(call->f, "%s[%u].m%u", array, k, i),
                 part_of(element_of(address, value, k), i), qd_item_of(value, k).items->at[i]);
}

/* ---- Arguments ---- */

/* The function has a name of its own for a struct, and FORTRAN's have no const. */
static void pass_address(external_call *call, qd_value sample, const char *name, bool is_input) {
    qd_flattener *f = call->f;
    if (sample.kind == QD_RECORD || call->is_fortran)
        pass(call, "void *", QD_SAY(f, "(void *)%s", name));
    else if (is_input && sample.kind != QD_TEXT)
        pass(call, QD_SAY(f, "const %s *", c_type(f, sample)), name);
    else
        pass(call, QD_SAY(f, "%s *", c_type(f, sample)), name);
}

static void pass_value(external_call *call, const qd_class_instance *variable, qd_value value) {
    qd_value sample = sample_of(variable, value);
    if (value.kind == QD_TEXT) {
        const char *string = string_for(call, value.text);
        pass(call, "const char *", string);
        if (call->is_fortran)
            append(call->f, &call->lengths, qd_text_value(string));
    } else if (qd_has_items(value) || call->is_fortran) {
        pass_address(call, sample, add_local(call, sample, value), true);
    } else {
        pass(call, c_type(call->f, value), QD_SAY(call->f, "%s[0]", add_local(call, value, value)));
    }
}

static void pass_size(external_call *call, double size) {
    if (call->is_fortran)
        pass(call, "void *", QD_SAY(call->f, "&(int){%.0f}", size));
    else
        pass(call, "size_t", QD_SAY(call->f, "%.0f", size));
}

/* Outputs and protected variables go by address, and so do their parts. The latter are work space,
 * whose values are of no use afterwards. */
static void pass_variable(external_call *call, const qd_class_instance *variable,
                          qd_value address) {
    qd_value value = qd_read(call->f, address), sample = sample_of(variable, value);
    bool is_output = variable->prefixes.causality == QD_OUTPUT;
    if (variable->prefixes.causality == QD_INPUT || variable->prefixes.variability == QD_CONSTANT ||
        (value.kind == QD_TEXT && !is_output)) {
        pass_value(call, variable, value);
        return;
    }
    const char *name = add_local(call, sample, value);
    if (is_output)
        take(call, name, address, value);
    pass_address(call, sample, name, false);
}

static void receive(external_call *call, const qd_class_instance *variable, qd_value address) {
    qd_flattener *f = call->f;
    qd_value value = qd_read(f, address);
    if (!variable || variable->prefixes.causality == QD_INPUT || value.kind == QD_ARRAY)
        qd_refuse(f, "an external function can only return a scalar, to one of its outputs");
    const char *name = add_local(call, value, value);
    if (variable->prefixes.causality == QD_OUTPUT)
        take(call, name, address, value);
    call->result_type = c_type(f, value);
    call->before = QD_SAY(f, "%s[0] = ", name);
    if (value.kind != QD_RECORD)
        return;
    call->result_type = QD_SAY(f, "__typeof__(%s[0])", name);
    call->before = "__auto_type qd_r = ";
    call->after = QD_SAY(f,
                         "_Static_assert(sizeof qd_r == sizeof %s[0], \"not like the record\");\n"
                         "__builtin_memcpy(%s, &qd_r, sizeof qd_r);\n",
                         name, name);
}

/* The function's own variable, if the expression names it or a part of it. */
static const qd_class_instance *variable_named(qd_flattener *f, const qd_syntax *syntax) {
    qd_class_instance *found =
        syntax->kind == QD_SYNTAX_NAME ? qd_look_up(f, f->at.scope, syntax) : NULL;
    return found && qd_local(f, found) ? found : NULL;
}

static void pass_as_written(external_call *call, const qd_external_clause *clause) {
    qd_flattener *f = call->f;
    for (const qd_syntax *argument = clause->call->items; argument; argument = argument->next) {
        const qd_class_instance *variable = variable_named(f, argument);
        if (variable)
            pass_variable(call, variable, qd_locate(f, argument));
        else if (argument->kind == QD_SYNTAX_CALL && strcmp(argument->parts->name, "size") == 0)
            pass_size(call, qd_need_whole(f, qd_value_of(f, argument), "a size"));
        else
            pass_value(call, NULL, qd_value_of(f, argument));
    }
    if (clause->result)
        receive(call, variable_named(f, clause->result), qd_locate(f, clause->result));
}

/* A lone scalar output is returned. All else is passed in order, an array with its sizes. */
static void pass_by_default(external_call *call, const qd_class_instance *function) {
    uint32_t outputs = 0;
    for (uint32_t i = 0; i < function->component_count; i++)
        outputs += function->components[i]->prefixes.causality == QD_OUTPUT;
    for (uint32_t i = 0; i < function->component_count; i++) {
        qd_class_instance *variable = function->components[i];
        qd_value address = {.kind = QD_CELL, .cell = qd_local(call->f, variable)};
        qd_dimensions dimensions = qd_dimensions_of(*address.cell);
        if (variable->prefixes.causality == QD_OUTPUT && outputs == 1 && dimensions.rank == 0) {
            receive(call, variable, address);
        } else if (variable->prefixes.causality != QD_LOCAL) {
            pass_variable(call, variable, address);
            for (uint32_t k = 0; k < dimensions.rank; k++)
                pass_size(call, dimensions.extents[k]);
        }
    }
}

/* ---- The whole ---- */

static const char *linker_name(qd_flattener *f, const qd_scope *scope) {
    const qd_external_clause *clause = scope->definition->external;
    const char *name = clause->call ? clause->call->parts->name : scope->instance->element->name;
    if (name[0] == '\'' || (clause->call && clause->call->parts->next))
        qd_refuse(f, "%s is not the name of a C function", name);
    if (!qd_is_fortran(clause))
        return name;
    char *mangled = QD_SAY(f, "%s_", name);
    for (char *letter = mangled; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return mangled;
}

static const char *body_of(const external_call *call, const qd_scope *scope) {
    qd_flattener *f = call->f;
    const char *name = call->made.name;
    const char *prototype = qd_external_annotation(scope, "Include")
                                ? ""
                                : QD_SAY(f, "extern %s %s(%s);\n", call->result_type, name,
                                         call->parameters[0] ? call->parameters : "void");
    return QD_SAY(f, "%s%s%s%s(%s);\n%s%s", call->setup, prototype, call->before, name,
                  call->arguments, call->after, call->results);
}

qd_wrapper qd_wrap_external(qd_flattener *f, const qd_scope *scope, bool constructs) {
    const qd_external_clause *clause = scope->definition->external;
    external_call call = {f,
                          {.name = linker_name(f, scope)},
                          "",
                          "",
                          "",
                          "",
                          "",
                          "",
                          .result_type = "void",
                          .constructs = constructs,
                          .is_fortran = qd_is_fortran(clause)};
    if (clause->call)
        pass_as_written(&call, clause);
    else
        pass_by_default(&call, scope->instance);
    for (uint32_t i = 0; i < call.lengths.count; i++)
        pass(&call, "size_t", QD_SAY(f, "__builtin_strlen(%s)", call.lengths.items[i].text));
    call.made.body = body_of(&call, scope);
    return call.made;
}
