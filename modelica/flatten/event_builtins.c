/* The built-in operators that concern time and events. */
#include "flatten/clocks.h"

static void forbid_in_function(qd_flattener *f, const char *name) {
    if (f->at.scope->instance->kind == QD_CLASS_FUNCTION)
        qd_refuse(f, "'%s' cannot be used in a function", name);
}

static qd_value derivative(qd_flattener *f, qd_op op, const qd_value *arguments) {
    forbid_in_function(f, "der");
    qd_value x = qd_need_number(f, arguments[0]);
    if (x.variability <= QD_PARAMETER)
        return qd_known(QD_REAL, 0);
    if (x.is_register)
        qd_refuse(f, "der cannot take a value that changes within a loop");
    qd_term term = qd_term_of(&f->graph, x.term);
    if (term.op == QD_OP_TIME)
        return qd_known(QD_REAL, 1);
    bool is_variable = term.op == QD_OP_OPERAND;
    if (is_variable && qd_scalar_at(f, term.inputs[0])->variability == QD_DISCRETE)
        qd_refuse(f, "'%s' is discrete, and has no derivative", qd_scalar_name(f, term.inputs[0]));
    x.type = QD_REAL;
    x.variability = QD_CONTINUOUS;
    return qd_leaf_value(f, op, is_variable ? term.inputs[0] : qd_define(f, x), QD_REAL,
                         QD_CONTINUOUS);
}

qd_value qd_previous_at(qd_flattener *f, qd_value address) {
    if (qd_has_items(address)) {
        qd_value result = qd_new_like(f, address);
        for (uint32_t i = 0; i < result.items->count; i++)
            result.items->at[i] = address.kind == QD_CHOICE && i == 0
                                      ? address.items->at[0]
                                      : qd_previous_at(f, address.items->at[i]);
        return qd_read(f, result);
    }
    if (address.kind == QD_STRING)
        return qd_read_string(f, address, true);
    if (address.kind != QD_SCALAR && address.kind != QD_KNOWN)
        qd_refuse(f, "pre, edge and change need a variable");
    if (address.kind == QD_KNOWN || qd_scalar_at(f, address.scalar)->variability <= QD_PARAMETER)
        return qd_read(f, address);
    return qd_previous_value(f, address.scalar);
}

static qd_value previous(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    forbid_in_function(f, call->parts->name);
    return qd_previous_at(f, qd_locate(f, call->items));
}

static qd_value edge(qd_flattener *f, qd_op op, const qd_syntax *call) {
    qd_value was_not = qd_negate(f, QD_OP_NOT, previous(f, op, call));
    return qd_operate(f, QD_BOTH, true, qd_value_of(f, call->items), was_not);
}

static qd_value change(qd_flattener *f, qd_op op, const qd_syntax *call) {
    qd_value before = previous(f, op, call);
    if (before.kind == QD_TEXT)
        return qd_compare_texts(f, QD_DIFFERENT, qd_value_of(f, call->items), before);
    return qd_operate(f, QD_DIFFERENT, true, qd_value_of(f, call->items), before);
}

static qd_value phase(qd_flattener *f, qd_op op, const qd_value *arguments) {
    (void)arguments;
    forbid_in_function(f, op == QD_OP_INITIAL ? "initial" : "terminal");
    return qd_leaf_value(f, op, 0, QD_BOOLEAN, QD_DISCRETE);
}

static qd_value parameter_of(qd_flattener *f, qd_value value, const char *what) {
    if (qd_need_number(f, value).variability > QD_PARAMETER)
        qd_refuse(f, "%s must be a parameter", what);
    return value;
}

static qd_value sample(qd_flattener *f, qd_op op, const qd_syntax *call) {
    forbid_in_function(f, "sample");
    const qd_syntax *start = qd_argument(call, 0, "start"),
                    *step = qd_argument(call, 1, "interval");
    if (!call->items->next || qd_is_clock(f, call->items->next))
        return qd_sample_on_clock(f, call);
    if (!start || !step)
        qd_refuse(f, "sample takes a start and an interval, or a value and a clock");
    qd_value first = parameter_of(f, qd_value_of(f, start), "the start of sample");
    qd_value period = parameter_of(f, qd_value_of(f, step), "the interval of sample");
    qd_value tick = qd_calculate2(f, op, first, period);
    tick.variability = QD_DISCRETE;
    return tick;
}

/* With room for round-off, since a lag may well touch its limits. */
static void check_lag(qd_flattener *f, qd_value lag, qd_value longest) {
    qd_value half = qd_calculate2(f, QD_OP_MULTIPLY, longest, qd_known(QD_REAL, 0.5));
    qd_value room = qd_calculate2(f, QD_OP_MULTIPLY, longest, qd_known(QD_REAL, 0.5 + 1e-9));
    qd_value offset = qd_calculate2(f, QD_OP_SUBTRACT, lag, half);
    for (int side = 0; side < 2; side++, offset = qd_calculate1(f, QD_OP_NEGATE, offset))
        qd_add_check(f, QD_ASSERT, qd_calculate2(f, QD_OP_LESS_EQUAL, offset, room),
                     "the time of delay() must lie between 0 and its third argument");
}

static qd_value delay(qd_flattener *f, qd_op op, const qd_value *arguments) {
    forbid_in_function(f, "delay");
    qd_value source = qd_need_number(f, arguments[0]), lag = qd_need_number(f, arguments[1]);
    qd_value longest = arguments[2].kind == QD_NOTHING ? lag : qd_need_number(f, arguments[2]);
    if (longest.variability > QD_PARAMETER)
        qd_refuse(f,
                  "a delay that changes needs a parameter as a third argument: its longest time");
    if (arguments[2].kind != QD_NOTHING)
        check_lag(f, lag, longest);
    if (source.variability <= QD_PARAMETER)
        return source;
    qd_value delayed = qd_calculate(f, op, (qd_value[]){source, lag, longest});
    delayed.variability = QD_CONTINUOUS;
    return delayed;
}

qd_value qd_value_with_events(qd_flattener *f, const qd_syntax *syntax, bool events) {
    bool no_event = f->at.no_event, wants_events = f->at.wants_events;
    f->at.no_event = !events;
    f->at.wants_events = events;
    qd_value value = qd_value_of(f, syntax);
    f->at.no_event = no_event;
    f->at.wants_events = wants_events;
    return value;
}

static qd_value without_events(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    return qd_value_with_events(f, call->items, false);
}

static qd_value reinit(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    if (!f->at.is_direct || f->at.is_initial || f->at.activation)
        qd_refuse(f, "reinit must stand in a when");
    qd_value value = qd_value_of(f, call->items->next);
    qd_write(f, QD_REINIT, qd_locate_target(f, call->items), value);
    return (qd_value){0};
}

static const char *message_of(qd_flattener *f, const qd_syntax *syntax) {
    qd_value message = syntax ? qd_value_of(f, syntax) : (qd_value){0};
    if (message.kind != QD_TEXT)
        qd_refuse(f, "expected a message, not %s", qd_describe(f, message));
    return message.text;
}

/* Its condition causes events even in a function, so that a violation cannot slip by. */
static qd_value assertion(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    const qd_syntax *condition = qd_argument(call, 0, "condition");
    const qd_syntax *level = qd_argument(call, 2, "level");
    if (!condition)
        qd_refuse(f, "assert needs a condition");
    f->at.in_assertion = true;
    qd_value holds = qd_need_boolean(f, qd_value_with_events(f, condition, !f->at.is_direct));
    f->at.in_assertion = false;
    bool warns = level && qd_need_known(f, qd_value_of(f, level), "the level of an assert") == 1;
    if (!qd_is_true(holds))
        qd_add_check(f, warns ? QD_WARN : QD_ASSERT, holds,
                     message_of(f, qd_argument(call, 1, "message")));
    return (qd_value){0};
}

static qd_value terminate(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    qd_add_check(f, QD_TERMINATE, qd_truth(true), message_of(f, call->items));
    return (qd_value){0};
}

const qd_builtin qd_event_builtins[] = {
    {"der", 1, 1, QD_OP_DER, .scalar = derivative},
    {"pre", 1, 1, .special = previous},
    {"edge", 1, 1, .special = edge},
    {"change", 1, 1, .special = change},
    {"initial", 0, 0, QD_OP_INITIAL, .scalar = phase},
    {"terminal", 0, 0, QD_OP_TERMINAL, .scalar = phase},
    {"sample", 1, 2, .special = sample, .op = QD_OP_SAMPLE},
    {"delay", 2, 3, QD_OP_DELAY, .scalar = delay},
    {"noEvent", 1, 1, .special = without_events},
    {"reinit", 2, 2, .special = reinit},
    {"assert", 2, 3, .special = assertion},
    {"terminate", 1, 1, .special = terminate},
    {0},
};
