/* The built-in functions of scalars, and how any built-in is called. */
#include "flatten/clocks.h"
#include "flatten/connect.h"

static qd_value number_at(qd_flattener *f, const qd_value *arguments, uint32_t position) {
    return qd_need_number(f, arguments[position]);
}

static qd_value elementary(qd_flattener *f, qd_op op, const qd_value *arguments) {
    for (unsigned i = 0; i < qd_arity(op); i++)
        qd_need_number(f, arguments[i]);
    return qd_calculate(f, op, arguments);
}

static qd_value sign(qd_flattener *f, qd_op op, const qd_value *arguments) {
    qd_value x = number_at(f, arguments, 0), zero = qd_known(QD_INTEGER, 0);
    bool no_event = f->at.no_event;
    f->at.no_event |= !f->at.wants_events;
    qd_value is_positive = qd_calculate2(f, op, zero, x),
             is_negative = qd_calculate2(f, op, x, zero);
    f->at.no_event = no_event;
    qd_value result = qd_choose(f, is_positive, qd_known(QD_INTEGER, 1),
                                qd_choose(f, is_negative, qd_known(QD_INTEGER, -1), zero));
    return x.varies ? qd_varying(result) : result;
}

static qd_value ceiling(qd_flattener *f, qd_op op, const qd_value *arguments) {
    qd_value negated = qd_calculate1(f, QD_OP_NEGATE, number_at(f, arguments, 0));
    return qd_calculate1(f, QD_OP_NEGATE, qd_calculate1(f, op, negated));
}

static qd_value integer(qd_flattener *f, qd_op op, const qd_value *arguments) {
    qd_value x = number_at(f, arguments, 0);
    return x.type == QD_INTEGER ? qd_enumerated(x, 0)
                                : qd_typed(qd_calculate1(f, op, x), QD_INTEGER);
}

/* Rounds down if `op` is QD_OP_FLOOR, and else towards zero. */
static qd_value quotient(qd_flattener *f, qd_op op, const qd_value *arguments) {
    qd_value x = number_at(f, arguments, 0), y = number_at(f, arguments, 1);
    /* A zero that varies is not simplified away, and so 0 / 0 stays undefined. */
    qd_value ratio = qd_calculate2(f, QD_OP_DIVIDE, qd_is_false(x) ? qd_varying(x) : x, y);
    qd_value whole = op == QD_OP_FLOOR ? qd_calculate1(f, op, ratio) : qd_truncate(f, ratio);
    return qd_typed(whole, x.type == y.type ? x.type : QD_REAL);
}

/* That of mod has the sign of the divisor, and that of rem the sign of the dividend. */
static qd_value rest(qd_flattener *f, qd_op op, const qd_value *arguments) {
    qd_value x = arguments[0], y = arguments[1];
    qd_value multiple = qd_calculate2(f, QD_OP_MULTIPLY, quotient(f, op, arguments), y);
    if (op != QD_OP_FLOOR) {
        qd_value is_opposed = qd_calculate2(f, QD_OP_LESS, qd_calculate2(f, QD_OP_DIVIDE, x, y),
                                            qd_known(QD_REAL, 0));
        y = qd_choose(f, is_opposed, qd_calculate1(f, QD_OP_NEGATE, y), y);
    }
    return qd_calculate(f, QD_OP_REMAINDER,
                        (qd_value[]){qd_calculate2(f, QD_OP_SUBTRACT, x, multiple), y, multiple});
}

static qd_value homotopy_of(qd_flattener *f, qd_op op, const qd_value *arguments) {
    qd_value actual = number_at(f, arguments, 0), simplified = number_at(f, arguments, 1);
    return qd_typed(qd_calculate2(f, op, actual, simplified), QD_REAL);
}

static qd_value for_each_element(qd_flattener *f, const qd_builtin *builtin,
                                 const qd_value *arguments);

/* Compiled code has no simplified form. */
static qd_value homotopy(qd_flattener *f, qd_op op, const qd_syntax *call) {
    const qd_syntax *actual = qd_argument(call, 0, "actual");
    const qd_syntax *simplified = qd_argument(call, 1, "simplified");
    if (!actual || !simplified)
        qd_refuse(f, "homotopy takes the arguments 'actual' and 'simplified'");
    qd_value arguments[QD_MAX_ARGUMENTS] = {qd_value_of(f, actual)};
    if (f->at.unit)
        return arguments[0];
    arguments[1] = qd_value_with_events(f, simplified, false);
    return for_each_element(f, &(qd_builtin){.most = 2, .op = op, .scalar = homotopy_of},
                            arguments);
}

/* smooth(order, value) is its second argument. */
static qd_value smooth(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    return qd_value_of(f, call->items->next);
}

static const char *path_of(qd_flattener *f, const qd_class_instance *instance) {
    return instance->parent ? QD_SAY(f, "%s%s%s", path_of(f, instance->parent),
                                     qd_is_piece(instance) ? "" : ".", instance->element->name)
                            : instance->element->name;
}

static qd_value instance_name(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op, (void)call;
    const qd_class_instance *here = f->at.activation ? f->at.caller : f->at.scope->instance;
    return qd_text_value(path_of(f, here));
}

static const qd_builtin scalar_builtins[] = {
    {"sqrt", 1, 1, QD_OP_SQRT, .scalar = elementary},
    {"exp", 1, 1, QD_OP_EXP, .scalar = elementary},
    {"log", 1, 1, QD_OP_LOG, .scalar = elementary},
    {"log10", 1, 1, QD_OP_LOG10, .scalar = elementary},
    {"sin", 1, 1, QD_OP_SIN, .scalar = elementary},
    {"cos", 1, 1, QD_OP_COS, .scalar = elementary},
    {"tan", 1, 1, QD_OP_TAN, .scalar = elementary},
    {"asin", 1, 1, QD_OP_ASIN, .scalar = elementary},
    {"acos", 1, 1, QD_OP_ACOS, .scalar = elementary},
    {"atan", 1, 1, QD_OP_ATAN, .scalar = elementary},
    {"atan2", 2, 2, QD_OP_ATAN2, .scalar = elementary},
    {"sinh", 1, 1, QD_OP_SINH, .scalar = elementary},
    {"cosh", 1, 1, QD_OP_COSH, .scalar = elementary},
    {"tanh", 1, 1, QD_OP_TANH, .scalar = elementary},
    {"abs", 1, 1, QD_OP_ABS, .scalar = elementary},
    {"sign", 1, 1, QD_OP_LESS, .scalar = sign},
    {"floor", 1, 1, QD_OP_FLOOR, .scalar = elementary},
    {"ceil", 1, 1, QD_OP_FLOOR, .scalar = ceiling},
    {"integer", 1, 1, QD_OP_FLOOR, .scalar = integer},
    {"Integer", 1, 1, QD_OP_FLOOR, .scalar = integer},
    {"div", 2, 2, QD_OP_DIVIDE, .scalar = quotient},
    {"mod", 2, 2, QD_OP_FLOOR, .scalar = rest},
    {"rem", 2, 2, QD_OP_DIVIDE, .scalar = rest},
    {"String", 1, 4, .special = qd_string},
    {"homotopy", 2, 2, QD_OP_HOMOTOPY, .special = homotopy},
    {"smooth", 2, 2, .special = smooth},
    {"inStream", 1, 1, .scalar = qd_in_stream},
    {"actualStream", 1, 1, .scalar = qd_actual_stream},
    {"cardinality", 1, 1, .special = qd_cardinality},
    {"isRoot", 1, 1, .special = qd_ask_connection_graph},
    {"rooted", 1, 1, .special = qd_ask_connection_graph},
    {"getInstanceName", 0, 0, .special = instance_name},
    {0},
};

static const qd_builtin *const tables[] = {qd_event_builtins, scalar_builtins, qd_array_builtins,
                                           qd_clock_builtins, NULL};

const qd_builtin *qd_find_builtin(const char *name) {
    for (size_t i = 0; tables[i]; i++)
        for (const qd_builtin *builtin = tables[i]; builtin->name; builtin++)
            if (strcmp(builtin->name, name) == 0)
                return builtin;
    return NULL;
}

void qd_consider_builtins(qd_spelling *guess) {
    for (size_t i = 0; tables[i]; i++)
        for (const qd_builtin *builtin = tables[i]; builtin->name; builtin++)
            qd_consider_spelling(guess, builtin->name);
}

const qd_syntax *qd_argument(const qd_syntax *call, uint32_t position, const char *label) {
    uint32_t index = 0;
    for (const qd_syntax *argument = call->items; argument; argument = argument->next, index++)
        if (argument->label ? strcmp(argument->label, label) == 0 : index == position)
            return argument;
    return NULL;
}

static qd_value for_each_element(qd_flattener *f, const qd_builtin *builtin,
                                 const qd_value *arguments) {
    const qd_value *array = NULL;
    for (uint32_t i = 0; i < builtin->most; i++) {
        if (arguments[i].kind != QD_ARRAY)
            continue;
        if (array)
            qd_need_same_form(f, *array, arguments[i]);
        array = &arguments[i];
    }
    if (!array)
        return builtin->scalar(f, builtin->op, arguments);
    qd_value result = qd_new_like(f, *array);
    for (uint32_t k = 0; k < result.items->count; k++) {
        qd_value items[QD_MAX_ARGUMENTS] = {0};
        for (uint32_t i = 0; i < builtin->most; i++)
            items[i] = qd_item_of(arguments[i], k);
        result.items->at[k] = builtin->scalar(f, builtin->op, items);
    }
    return result;
}

qd_value qd_call_builtin(qd_flattener *f, const qd_builtin *builtin, const qd_syntax *call) {
    uint32_t count = qd_syntax_count(call->items);
    if (count < builtin->least || (count > builtin->most && builtin->most != QD_ANY_NUMBER))
        qd_refuse(f, "too %s arguments for '%s'", count < builtin->least ? "few" : "many",
                  builtin->name);
    if (builtin->special)
        return builtin->special(f, builtin->op, call);
    qd_value arguments[QD_MAX_ARGUMENTS] = {0}, *next = arguments;
    for (const qd_syntax *argument = call->items; argument; argument = argument->next) {
        if (argument->label)
            qd_reject(&f->reader, argument->place, "'%s' takes no named arguments", builtin->name);
        *next++ = qd_value_of(f, argument);
    }
    f->place = call->place;
    return for_each_element(f, builtin, arguments);
}
