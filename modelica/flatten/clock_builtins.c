/* The operators of clocked equations. A clock is a Boolean, which matters only for the partition
 * that it lies in. */
#include "flatten/clocks.h"

static bool is_call_of(const qd_syntax *syntax, const char *name) {
    return syntax->kind == QD_SYNTAX_CALL && strcmp(syntax->parts->name, name) == 0;
}

bool qd_is_clock(qd_flattener *f, const qd_syntax *syntax) {
    while (syntax->items && (is_call_of(syntax, "subSample") || is_call_of(syntax, "superSample") ||
                             is_call_of(syntax, "shiftSample") || is_call_of(syntax, "backSample")))
        syntax = syntax->items;
    const qd_class_instance *variable = qd_variable_named(f, syntax);
    return variable ? variable->is_clock : is_call_of(syntax, "Clock");
}

static void add_note(qd_flattener *f, qd_clock_note note) {
    if (f->at.activation || f->at.is_initial || f->at.is_direct)
        qd_refuse(f, "a clocked operator cannot stand in a function, a when or an initial section");
    note.place = f->at.clause;
    f->reach = 0;
    f->irregularities++;
    QD_APPEND(f, &f->clock_notes, note);
}

/* A variable keeps its own scalar, and so its start value. */
static uint32_t scalar_for(qd_flattener *f, qd_value value) {
    qd_term term = qd_need_type(f, value, value.type).kind == QD_TERM
                       ? qd_term_of(&f->graph, value.term)
                       : (qd_term){0};
    return term.op == QD_OP_OPERAND && value.variability > QD_PARAMETER ? term.inputs[0]
                                                                        : qd_define(f, value);
}

static qd_value new_result(qd_flattener *f, qd_clock_note note, qd_type type) {
    note.result = qd_make_up(f, type, QD_DISCRETE);
    add_note(f, note);
    return qd_scalar_value(f, note.result);
}

static qd_value put_on(qd_flattener *f, qd_value value, qd_value clock) {
    add_note(f,
             (qd_clock_note){QD_SAME_CLOCK, scalar_for(f, clock), .result = scalar_for(f, value)});
    return value;
}

/* The note's result, for each scalar of `source`. */
static qd_value for_each(qd_flattener *f, qd_clock_note note, qd_value source,
                         const qd_value *clock) {
    if (qd_has_items(source)) {
        qd_value result = qd_new_like(f, source);
        for (uint32_t i = 0; i < source.items->count; i++)
            result.items->at[i] = for_each(f, note, source.items->at[i], clock);
        return result;
    }
    note.source = scalar_for(f, source);
    qd_value result = qd_enumerated(new_result(f, note, source.type), source.enumeration);
    return clock ? put_on(f, result, *clock) : result;
}

qd_value qd_sample_on_clock(qd_flattener *f, qd_value value, const qd_value *clock) {
    return for_each(f, (qd_clock_note){.role = QD_SAMPLING}, value, clock);
}

static qd_value argument_or(qd_flattener *f, const qd_syntax *call, uint32_t position,
                            const char *label, double usual) {
    const qd_syntax *given = qd_argument(call, position, label);
    return given ? qd_need_number(f, qd_value_of(f, given)) : qd_known(QD_INTEGER, usual);
}

static double count_of(qd_flattener *f, const qd_syntax *call, uint32_t position, const char *label,
                       double least) {
    double count = qd_need_whole(f, argument_or(f, call, position, label, least), label);
    if (count < least)
        qd_refuse(f, "%s must be at least %g", label, least);
    return count;
}

static uint32_t parameter_for(qd_flattener *f, qd_value value) {
    uint32_t scalar = qd_make_up(f, QD_REAL, QD_PARAMETER);
    qd_formula formula = qd_formula_of(f, &f->flat->formulas, value);
    qd_scalar *about = qd_scalar_at(f, scalar);
    about->fixed = about->is_bound = true;
    about->start = formula;
    return scalar;
}

static qd_value with_method(qd_flattener *f, const qd_syntax *call) {
    static const char *const names[] = {[QD_UNSAID] = "",
                                        [QD_EXPLICIT_EULER] = "ExplicitEuler",
                                        [QD_IMPLICIT_EULER] = "ImplicitEuler",
                                        [QD_IMPLICIT_TRAPEZOID] = "ImplicitTrapezoid"};
    const qd_syntax *given = qd_argument(call, 1, "solverMethod");
    qd_value clock = qd_value_of(f, call->items);
    qd_value name = given ? qd_value_of(f, given) : qd_text_value("");
    if (name.kind != QD_TEXT)
        qd_refuse(f, "a solver method is a string");
    uint32_t scalar = scalar_for(f, clock);
    qd_clock_note note = {QD_SAME_CLOCK, scalar, .result = scalar};
    while (note.method < QD_OTHER_METHOD && strcmp(names[note.method], qd_known_text(f, name)) != 0)
        note.method++;
    add_note(f, note);
    return clock;
}

static qd_value new_clock(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    if (!call->items)
        return put_on(f, qd_scalar_value(f, qd_define(f, qd_truth(true))), qd_truth(true));
    if (qd_is_clock(f, call->items))
        return with_method(f, call);
    qd_value first = qd_value_with_events(f, call->items, true);
    qd_clock_note note = {.role = first.type == QD_BOOLEAN ? QD_EVENT_CLOCK : QD_TIMED_CLOCK};
    if (note.role == QD_EVENT_CLOCK) {
        note.source = qd_define(f, qd_need_boolean(f, first));
        note.first_interval = parameter_for(f, argument_or(f, call, 1, "startInterval", 0));
    } else {
        qd_value interval = qd_calculate2(f, QD_OP_DIVIDE, qd_need_number(f, first),
                                          argument_or(f, call, 1, "resolution", 1));
        note.source = interval.variability > QD_PARAMETER ? scalar_for(f, interval)
                                                          : parameter_for(f, interval);
    }
    return new_result(f, note, QD_BOOLEAN);
}

static qd_value converted(qd_flattener *f, const qd_syntax *call, double ratio, double shift) {
    return for_each(f, (qd_clock_note){QD_CONVERSION, .ratio = ratio, .shift = shift},
                    qd_value_of(f, call->items), NULL);
}

/* subSample multiplies the interval, and superSample divides it. */
static qd_value resampled(qd_flattener *f, qd_op op, const qd_syntax *call) {
    double factor = count_of(f, call, 1, "factor", 0);
    return converted(f, call, op == QD_OP_DIVIDE && factor > 0 ? 1 / factor : factor, 0);
}

/* shiftSample adds to the time of the first tick, and backSample subtracts from it. */
static qd_value shifted(qd_flattener *f, qd_op op, const qd_syntax *call) {
    double shift = count_of(f, call, 1, op == QD_OP_ADD ? "shiftCounter" : "backCounter", 0) /
                   count_of(f, call, 2, "resolution", 1);
    return converted(f, call, 1, op == QD_OP_ADD ? shift : -shift);
}

static qd_value without_clock(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    return converted(f, call, 0, 0);
}

static qd_value held(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    return for_each(f, (qd_clock_note){.role = QD_HOLDING}, qd_value_of(f, call->items), NULL);
}

static void need_clock(qd_flattener *f, qd_value address) {
    for (uint32_t i = 0; qd_has_items(address) && i < address.items->count; i++)
        need_clock(f, address.items->at[i]);
    if (address.kind == QD_SCALAR && qd_scalar_at(f, address.scalar)->variability > QD_PARAMETER)
        add_note(f, (qd_clock_note){QD_SAME_CLOCK, address.scalar, .result = address.scalar});
}

/* A tick lasts for one pass of its event, so the value before the pass is that of the last tick. */
static qd_value previous(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    qd_value address = qd_locate(f, call->items);
    need_clock(f, address);
    return qd_previous_at(f, address);
}

/* interval() and firstTick(), whose argument only names a clock. */
static qd_value about_clock(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    bool is_interval = is_call_of(call, "interval");
    qd_value result =
        new_result(f, (qd_clock_note){.role = is_interval ? QD_INTERVAL : QD_FIRST_TICK},
                   is_interval ? QD_REAL : QD_BOOLEAN);
    qd_value named = call->items ? qd_value_of(f, call->items) : qd_new_vector(f, 0);
    return qd_count_of(named) ? put_on(f, result, qd_item_of(named, 0)) : result;
}

void qd_run_clocked_when(qd_flattener *f, const qd_clause *clause) {
    if (clause->otherwise || f->at.exits)
        qd_refuse(f, "a when of a clock has no elsewhen, and cannot stand in an algorithm");
    uint32_t clock = scalar_for(f, qd_value_of(f, clause->left));
    uint32_t outer = f->at.clock;
    f->at.clock = clock + 1;
    qd_run_clauses(f, clause->body);
    f->at.clock = outer;
}

void qd_note_clocked_equation(qd_flattener *f, qd_formula formula) {
    const qd_formulas *formulas = &f->flat->formulas;
    for (uint32_t k = 0; k < qd_pattern_of(formulas, formula)->operand_count; k++) {
        uint32_t scalar = qd_formula_operands(formulas, formula)[k];
        if (qd_scalar_at(f, scalar)->variability > QD_PARAMETER) {
            add_note(f, (qd_clock_note){QD_SAME_CLOCK, f->at.clock - 1, .result = scalar});
            return;
        }
    }
}

const qd_builtin qd_clock_builtins[] = {
    {"Clock", 0, 2, .special = new_clock},
    {"previous", 1, 1, .special = previous},
    {"hold", 1, 1, .special = held},
    {"subSample", 1, 2, QD_OP_MULTIPLY, .special = resampled},
    {"superSample", 1, 2, QD_OP_DIVIDE, .special = resampled},
    {"shiftSample", 2, 3, QD_OP_ADD, .special = shifted},
    {"backSample", 2, 3, QD_OP_SUBTRACT, .special = shifted},
    {"noClock", 1, 1, .special = without_clock},
    {"interval", 0, 1, .special = about_clock},
    {"firstTick", 0, 1, .special = about_clock},
    {0},
};
