/* The operators of clocked equations. A clock is a Boolean, which matters only for the partition
 * that it lies in. */
#include "flatten/clocks.h"

static bool is_call_of(const qd_syntax *syntax, const char *name) {
    return syntax->kind == QD_SYNTAX_CALL && strcmp(syntax->parts->name, name) == 0;
}

static bool is_conversion(const qd_syntax *syntax) {
    return syntax->items && (is_call_of(syntax, "subSample") || is_call_of(syntax, "superSample") ||
                             is_call_of(syntax, "shiftSample") || is_call_of(syntax, "backSample"));
}

bool qd_is_clock(qd_flattener *f, const qd_syntax *syntax) {
    while (syntax->kind == QD_SYNTAX_IF || is_conversion(syntax))
        syntax = syntax->kind == QD_SYNTAX_IF ? syntax->items->next : syntax->items;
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
    bool is_variable = term.op == QD_OP_OPERAND && value.variability > QD_PARAMETER &&
                       qd_owner_of(f, term.inputs[0]);
    return is_variable ? term.inputs[0] : qd_define(f, value);
}

static qd_value new_result(qd_flattener *f, qd_clock_note note, qd_type type) {
    note.result = qd_make_up(f, type, QD_DISCRETE);
    add_note(f, note);
    return qd_scalar_value(f, note.result);
}

static qd_value put_on(qd_flattener *f, qd_value result, qd_value clock) {
    uint32_t scalar = qd_term_of(&f->graph, result.term).inputs[0];
    add_note(f, (qd_clock_note){QD_SAME_CLOCK, scalar_for(f, clock), .result = scalar});
    return result;
}

/* The note's result, for each scalar of `source`. */
static qd_value for_each(qd_flattener *f, qd_clock_note note, qd_value source,
                         const qd_value *clock) {
    if (qd_has_items(source)) {
        qd_value result = qd_new_like(f, source);
        bool are_paired = clock && clock->kind == QD_ARRAY;
        if (are_paired)
            qd_need_same_form(f, source, *clock);
        for (uint32_t i = 0; i < source.items->count; i++)
            result.items->at[i] =
                for_each(f, note, source.items->at[i], are_paired ? &clock->items->at[i] : clock);
        return result;
    }
    note.source = scalar_for(f, source);
    note.is_smooth = source.type == QD_REAL && source.variability == QD_CONTINUOUS;
    qd_value result = qd_enumerated(new_result(f, note, source.type), source.enumeration);
    return clock ? put_on(f, result, *clock) : result;
}

/* The argument of an operator that leads from one partition to another is outside any when. */
static qd_value value_beyond(qd_flattener *f, const qd_syntax *syntax) {
    uint32_t guard = f->at.guard, clock = f->at.clock;
    f->at.guard = clock ? QD_NONE : guard;
    f->at.clock = 0;
    qd_value value = qd_value_of(f, syntax);
    f->at.guard = guard;
    f->at.clock = clock;
    return value;
}

qd_value qd_sample_on_clock(qd_flattener *f, const qd_syntax *call) {
    qd_value clock = call->items->next ? qd_value_of(f, call->items->next) : (qd_value){0};
    return for_each(f, (qd_clock_note){.role = QD_SAMPLING}, value_beyond(f, call->items),
                    call->items->next ? &clock : NULL);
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

static qd_value with_method(qd_flattener *f, const qd_syntax *call, const qd_syntax *inner) {
    const qd_syntax *given = qd_argument(call, 1, "solverMethod");
    qd_value clock = qd_value_of(f, inner);
    qd_value name = given ? qd_value_of(f, given) : qd_text_value("");
    if (name.kind != QD_TEXT)
        qd_refuse(f, "a solver method is a string");
    uint32_t scalar = scalar_for(f, clock);
    add_note(f, (qd_clock_note){QD_SAME_CLOCK, scalar, scalar,
                                .method = qd_method_named(f, qd_known_text(f, name))});
    return qd_scalar_value(f, scalar);
}

static qd_value inferred_clock(qd_flattener *f) {
    uint32_t scalar = qd_define(f, qd_truth(true));
    add_note(f, (qd_clock_note){QD_SAME_CLOCK, scalar, .result = scalar});
    return qd_scalar_value(f, scalar);
}

static const qd_syntax *first_of_clock(qd_flattener *f, const qd_syntax *call) {
    static const char *const labels[] = {"intervalCounter", "interval", "condition", "c"};
    for (size_t i = 0; i < QD_COUNT(labels); i++)
        if (qd_argument(call, 0, labels[i]))
            return qd_argument(call, 0, labels[i]);
    qd_refuse(f, "Clock() needs an interval, a condition or another clock");
}

static qd_value new_clock(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    if (!call->items)
        return inferred_clock(f);
    const qd_syntax *given = first_of_clock(f, call);
    if (qd_is_clock(f, given))
        return with_method(f, call, given);
    qd_value first = qd_value_with_events(f, given, true);
    if (first.type == QD_INTEGER && qd_is_false(first))
        return inferred_clock(f);
    bool is_timed = first.type != QD_BOOLEAN;
    qd_value setting = is_timed ? argument_or(f, call, 1, "resolution", 1)
                                : argument_or(f, call, 1, "startInterval", 0);
    if (setting.variability > QD_PARAMETER)
        qd_refuse(f, "the second argument of Clock() must be a parameter");
    qd_clock_note note = {is_timed ? QD_TIMED_CLOCK : QD_EVENT_CLOCK,
                          .setting = parameter_for(f, setting), .grid = QD_WHOLE(1)};
    if (!is_timed)
        note.source = qd_define(f, qd_need_boolean(f, first));
    else if (qd_need_number(f, first).variability > QD_PARAMETER)
        note.source = scalar_for(f, first);
    else
        note.source = parameter_for(f, first);
    return new_result(f, note, QD_BOOLEAN);
}

static qd_value converted(qd_flattener *f, const qd_syntax *call, qd_clock_note note) {
    return for_each(f, note, value_beyond(f, call->items), NULL);
}

/* subSample multiplies the interval, and superSample divides it. */
static qd_value resampled(qd_flattener *f, qd_op op, const qd_syntax *call) {
    double factor = count_of(f, call, 1, "factor", 0);
    if (factor == 0)
        return converted(f, call,
                         (qd_clock_note){.role = op == QD_OP_DIVIDE ? QD_FASTER : QD_SLOWER});
    qd_fraction ratio = op == QD_OP_DIVIDE ? (qd_fraction){1, factor} : QD_WHOLE(factor);
    return converted(f, call, (qd_clock_note){QD_CONVERSION, .ratio = ratio, .shift = QD_WHOLE(0)});
}

/* For an operator that gives the start value of its argument until that has a value. */
static qd_value with_start(qd_flattener *f, const qd_syntax *call) {
    qd_value value = value_beyond(f, call->items);
    qd_census census = {0};
    qd_count_scalars(&census, value);
    bool is_steady =
        census.terms == 0 || (value.kind == QD_TERM && value.variability <= QD_PARAMETER);
    if (!is_steady && call->items->kind != QD_SYNTAX_NAME && !qd_is_clock(f, call->items))
        qd_reject(&f->reader, call->place,
                  "%s() needs a variable, whose start value it gives until the first tick",
                  call->parts->name);
    return value;
}

/* shiftSample adds to the time of the first tick, and backSample subtracts from it. */
static qd_value shifted(qd_flattener *f, qd_op op, const qd_syntax *call) {
    bool is_later = op == QD_OP_ADD;
    double count = count_of(f, call, 1, is_later ? "shiftCounter" : "backCounter", 0);
    qd_fraction shift =
        qd_fraction_of(f, is_later ? count : -count, count_of(f, call, 2, "resolution", 1));
    return for_each(f, (qd_clock_note){QD_CONVERSION, .ratio = QD_WHOLE(1), .shift = shift},
                    is_later ? value_beyond(f, call->items) : with_start(f, call), NULL);
}

static qd_value without_clock(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    return converted(f, call, (qd_clock_note){.role = QD_ANY_CLOCK});
}

static qd_value held(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    return for_each(f, (qd_clock_note){.role = QD_HOLDING}, with_start(f, call), NULL);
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
    while (qd_has_items(named) && named.items->count > 0)
        named = named.items->at[0];
    return qd_has_items(named) ? result : put_on(f, result, named);
}

/* The clock stands in for the guard of the assertions within it, until its tick is known. */
void qd_run_clocked_when(qd_flattener *f, const qd_clause *clause) {
    if (clause->otherwise || f->at.exits || f->at.clock)
        qd_refuse(f, "a when of a clock has no elsewhen, and cannot stand in an algorithm or in "
                     "another when");
    f->at.guard = scalar_for(f, qd_value_of(f, clause->left));
    f->at.clock = f->at.guard + 1;
    f->irregularities++;
    qd_run_clauses(f, clause->body);
    f->at.guard = QD_NONE;
    f->at.clock = 0;
}

void qd_note_clocked_equation(qd_flattener *f, qd_formula formula) {
    const qd_formulas *formulas = &f->flat->formulas;
    for (uint32_t k = 0; k < qd_pattern_of(formulas, formula)->operand_count; k++) {
        uint32_t scalar = qd_formula_operands(formulas, formula)[k];
        if (qd_scalar_at(f, scalar)->variability > QD_PARAMETER)
            add_note(f, (qd_clock_note){QD_SAME_CLOCK, f->at.clock - 1, .result = scalar});
    }
}

/* Neighbours in one array are left out, so that a large model without clocks pays nothing. */
void qd_note_algorithm(qd_flattener *f) {
    for (const qd_tracked *it = f->first_tracked; it && it->next; it = it->next)
        if (qd_owner_of(f, it->scalar) != qd_owner_of(f, it->next->scalar))
            QD_APPEND(f, &f->clock_notes,
                      (qd_clock_note){QD_TOGETHER, it->scalar, .result = it->next->scalar});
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
