/* The operators and constructors of operator records (Modelica 3.6, chapter 14). */
#include "flatten/flattener.h"

/* The operator of this name in the class of a record, or of an array's records. Else NULL. */
static qd_class_instance *operator_of(qd_flattener *f, qd_value value, const char *name) {
    qd_value item = qd_count_of(value) ? qd_item_of(value, 0) : value;
    return item.kind == QD_RECORD ? qd_member_of_class(f, item.items->record,
                                                       qd_keep_name(&f->reader, name, strlen(name)))
                                  : NULL;
}

static bool suits(qd_flattener *f, qd_class_instance *input, qd_value value, bool for_each) {
    uint32_t rank = qd_rank_of(value);
    if (rank < input->dimensions.rank || (rank > input->dimensions.rank && !for_each))
        return false;
    qd_value item = qd_count_of(value) ? qd_item_of(value, 0) : value;
    if (item.kind == QD_ARRAY)
        return true;
    if (!input->is_primitive)
        return item.kind == QD_RECORD && qd_same_form(item, qd_new_record(f, input));
    if (input->is_text || item.kind == QD_TEXT)
        return input->is_text && item.kind == QD_TEXT;
    return !qd_has_items(item) &&
           (item.type == input->type || (item.type == QD_INTEGER && input->type == QD_REAL));
}

/* Values, and the call that may give them labels. */
typedef struct offer {
    const qd_value *values;
    uint32_t count;
    const qd_syntax *call;
    bool for_each;
} offer;

static uint32_t position_in(offer given, uint32_t position, const char *label) {
    if (!given.call)
        return position < given.count ? position : QD_NONE;
    const qd_syntax *argument = qd_argument(given.call, position, label);
    return argument ? given.count - qd_syntax_count(argument) : QD_NONE;
}

/* QD_NOTHING if the function does not take these values. */
static qd_value arguments_for(qd_flattener *f, qd_class_instance *function, offer given) {
    qd_value arguments = qd_function_value(f, function);
    uint32_t inputs = 0, taken = 0;
    for (uint32_t i = 0; i < function->component_count; i++) {
        qd_class_instance *input = function->components[i];
        if (input->prefixes.causality != QD_INPUT)
            continue;
        uint32_t position = position_in(given, inputs++, input->element->name);
        if (position == QD_NONE ? !qd_prevailing(f, input->modifiers)
                                : !suits(f, input, given.values[position], given.for_each))
            return (qd_value){0};
        if (position != QD_NONE) {
            arguments.items->at[i] = given.values[position];
            taken++;
        }
    }
    return taken == given.count ? arguments : (qd_value){0};
}

/* An operator is a function, or a package of them. Takes NULL. */
static qd_value overload_for(qd_flattener *f, qd_class_instance *named, offer given) {
    if (!named || !named->is_class)
        return (qd_value){0};
    qd_open(f, named);
    if (named->kind == QD_CLASS_FUNCTION)
        return arguments_for(f, named, given);
    qd_value found = {0};
    for (const qd_element *it = named->scope->definition->classes.first; it; it = it->next) {
        qd_value another = overload_for(f, qd_member(f, named->scope, it->name), given);
        if (found.kind != QD_NOTHING && another.kind != QD_NOTHING && !given.for_each)
            qd_refuse(f, "two functions of the operator %s take these values",
                      named->element->name);
        found = found.kind == QD_NOTHING ? another : found;
    }
    return found;
}

static qd_value result_of(qd_flattener *f, qd_value arguments) {
    return arguments.kind == QD_NOTHING ? arguments : qd_first_result(f, arguments, f->place);
}

qd_value qd_call_with(qd_flattener *f, qd_class_instance *function, const qd_value *values,
                      uint32_t count) {
    qd_value arguments = overload_for(f, function, (offer){values, .count = count});
    if (arguments.kind == QD_NOTHING)
        qd_refuse(f, "'%s' does not take these values", function->element->name);
    return result_of(f, arguments);
}

qd_value qd_apply_overload(qd_flattener *f, const char *name, const qd_value *values,
                           uint32_t count) {
    qd_value arguments = {0};
    for (uint32_t i = 0; i < count && arguments.kind == QD_NOTHING; i++)
        arguments =
            overload_for(f, operator_of(f, values[i], name), (offer){values, .count = count});
    return result_of(f, arguments);
}

qd_value qd_operate_on_records(qd_flattener *f, qd_operator joint, qd_value a, qd_value b) {
    static const char *const names[] = {
        [QD_PLUS] = "'+'",   [QD_MINUS] = "'-'",     [QD_TIMES] = "'*'",    [QD_OVER] = "'/'",
        [QD_RAISED] = "'^'", [QD_BELOW] = "'<'",     [QD_AT_MOST] = "'<='", [QD_ABOVE] = "'>'",
        [QD_SAME] = "'=='",  [QD_AT_LEAST] = "'>='", [QD_BOTH] = "'and'",   [QD_DIFFERENT] = "'<>'",
        [QD_EITHER] = "'or'"};
    qd_value result = qd_apply_overload(f, names[joint], (qd_value[]){a, b}, 2);
    if (result.kind != QD_NOTHING || a.kind == QD_ARRAY || b.kind == QD_ARRAY)
        return result;
    for (int i = 0; i < 2 && result.kind == QD_NOTHING; i++) {
        qd_value operands[] = {a, b};
        operands[i] = result_of(f, overload_for(f, operator_of(f, operands[!i], "'constructor'"),
                                                (offer){&operands[i], .count = 1}));
        if (operands[i].kind != QD_NOTHING)
            result = qd_apply_overload(f, names[joint], operands, 2);
    }
    if (result.kind == QD_NOTHING)
        qd_refuse(f, "no operator %s takes %s and %s", names[joint], qd_describe(f, a),
                  qd_describe(f, b));
    return result;
}

/* The values of a call's arguments, of which the first may have been evaluated. */
static offer offer_of(qd_flattener *f, const qd_syntax *call, const qd_value *first) {
    qd_items *values = qd_new_vector(f, qd_syntax_count(call->items)).items;
    qd_value *next = values->at;
    for (const qd_syntax *argument = call->items; argument; argument = argument->next)
        *next++ = first && argument == call->items ? *first : qd_value_of(f, argument);
    f->place = call->place;
    return (offer){values->at, values->count, .call = call};
}

qd_value qd_string_of_record(qd_flattener *f, qd_value record, const qd_syntax *call) {
    offer given = offer_of(f, call, &record);
    qd_value text = result_of(f, overload_for(f, operator_of(f, record, "'String'"), given));
    if (text.kind != QD_TEXT)
        qd_refuse(f, "no operator 'String' makes a string of %s", qd_describe(f, record));
    return text;
}

qd_value qd_zero_for(qd_flattener *f, const qd_syntax *array) {
    const qd_class_instance *named = qd_variable_named(f, array);
    qd_class_instance *zero =
        named && named->kind == QD_CLASS_RECORD
            ? qd_member_of_class(f, named, qd_keep_name(&f->reader, "'0'", strlen("'0'")))
            : NULL;
    return zero ? qd_call_with(f, zero, NULL, 0) : qd_known(QD_INTEGER, 0);
}

static void check_constructor(qd_flattener *f, const qd_class_instance *function) {
    uint32_t outputs = 0;
    for (uint32_t i = 0; i < function->component_count; i++)
        outputs += function->components[i]->prefixes.causality == QD_OUTPUT;
    if (outputs != 1)
        qd_reject(&f->reader, function->element->place,
                  "a constructor must have one output, not %u", outputs);
}

qd_value qd_construct_by_overload(qd_flattener *f, qd_value record, const qd_syntax *call) {
    qd_class_instance *constructor = operator_of(f, record, "'constructor'");
    for (const qd_class_instance *it = f->at.scope->instance; it; it = it->parent)
        if (it == constructor) /* which builds on the record's own */
            constructor = NULL;
    if (!constructor)
        return (qd_value){0};
    offer given = offer_of(f, call, NULL);
    qd_value arguments = overload_for(f, constructor, given);
    given.for_each = true;
    if (arguments.kind == QD_NOTHING)
        arguments = overload_for(f, constructor, given);
    if (arguments.kind != QD_NOTHING)
        check_constructor(f, arguments.items->record);
    return result_of(f, arguments);
}
