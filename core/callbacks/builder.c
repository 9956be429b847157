/* Taking down and checking the declarations. */
#include "callbacks/builder.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_SYMBOLS = 1 << 27,
    MAX_ARGUMENTS = 1 << 30,
};

static const qd_symbol none = {0};

static bool works(const qd_builder *builder) {
    return builder && builder->error.status == QD_OK;
}

bool qd_builder_refuse(qd_builder *builder, const char *format, ...) {
    if (!works(builder))
        return false;
    qd_error cause;
    va_list arguments;
    va_start(arguments, format);
    qd_vfail(&cause, QD_REFUSED, format, arguments);
    va_end(arguments);
    qd_fail(&builder->error, QD_REFUSED, "%s: %s", builder->name, cause.message);
    return false;
}

bool qd_builder_exhaust(qd_builder *builder) {
    if (works(builder))
        qd_out_of_memory(&builder->error);
    return false;
}

static const char *keep_text(qd_builder *builder, const char *text) {
    const char *copy = qd_arena_text(&builder->arena, text, strlen(text));
    return copy || qd_builder_exhaust(builder) ? copy : "";
}

qd_name qd_symbol_name(const qd_builder *builder, uint32_t symbol) {
    const qd_symbol_array *array = qd_array_of(builder, symbol);
    qd_name name = {"a nameless symbol"};
    if (array->variable.name)
        qd_element_name(&array->variable, symbol - array->first, name.text, sizeof name.text);
    return name;
}

static bool has_name(const void *arrays, uint32_t array, const void *name) {
    return strcmp(((const qd_symbol_array *)arrays)[array].variable.name, name) == 0;
}

static bool claim_name(qd_builder *builder, const char *name) {
    if (!name[0])
        return qd_builder_refuse(builder, "a variable has an empty name");
    uint64_t hash = 0;
    for (const char *letter = name; *letter; letter++)
        hash = qd_hash_mix(hash, (unsigned char)*letter);
    uint32_t fresh = (uint32_t)builder->arrays.count;
    uint32_t found =
        qd_hash_enter(&builder->names, hash, fresh, has_name, builder->arrays.items, name);
    if (found == UINT32_MAX)
        return qd_builder_exhaust(builder);
    return found == fresh || qd_builder_refuse(builder, "the name %s is taken", name);
}

typedef struct declaration {
    qd_symbol_kind kind;
    const char *name;
    size_t count;
    const double *values;
    bool is_array;
    qd_type type;
} declaration;

static qd_variable variable_for(qd_builder *builder, const declaration *of) {
    qd_variability steady = of->kind == QD_DISCRETE_SYMBOL ? QD_DISCRETE : QD_PARAMETER;
    return (qd_variable){.name = of->name ? keep_text(builder, of->name) : NULL,
                         .unit = "",
                         .description = "",
                         .type = of->type,
                         .variability = of->kind < QD_DISCRETE_SYMBOL ? QD_CONTINUOUS : steady,
                         .causality = of->kind == QD_INPUT_SYMBOL ? QD_INPUT : QD_LOCAL,
                         .rank = of->is_array,
                         .extents = {(uint32_t)of->count},
                         .subscript_at = {of->name ? (uint32_t)strlen(of->name) : 0},
                         .size = (uint32_t)of->count};
}

static qd_symbol declare(qd_builder *builder, declaration of) {
    if (!works(builder) || (of.name && !claim_name(builder, of.name)))
        return none;
    if (of.count == 0 || of.count > MAX_SYMBOLS - builder->symbols.count) {
        qd_builder_refuse(builder, "%s has %zu elements, but needs one, and the limit in all is %d",
                          of.name ? of.name : "a variable", of.count, MAX_SYMBOLS);
        return none;
    }
    uint32_t first = (uint32_t)builder->symbols.count, array = (uint32_t)builder->arrays.count;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a vector with room has items */
    if (!QD_PUSH(&builder->arrays,
                 (qd_symbol_array){variable_for(builder, &of), of.kind, first, 1}) ||
        !QD_RESERVE(&builder->symbols, first + of.count)) {
        qd_builder_exhaust(builder);
        return none;
    }
    for (uint32_t k = 0; k < of.count; k++) {
        double start = of.values ? of.values[k] : 0;
        builder->symbols.items[builder->symbols.count++] =
            (qd_symbol_entry){start, array, 0, false};
        if (isnan(start) || (isinf(start) && of.kind < QD_DISCRETE_SYMBOL))
            qd_builder_refuse(builder, "%s cannot be %g", qd_symbol_name(builder, first + k).text,
                              start);
    }
    return works(builder) ? (qd_symbol){first} : none;
}

static qd_symbol declare_named(qd_builder *builder, qd_symbol_kind kind, const char *name,
                               size_t count, const double *values, bool is_array) {
    if (!name)
        qd_builder_refuse(builder, "a variable has no name");
    return declare(builder, (declaration){kind, name, count, values, is_array, QD_REAL});
}

static qd_symbol declare_flag(qd_builder *builder, const char *name) {
    return declare(builder, (declaration){QD_DISCRETE_SYMBOL, name, 1, .type = QD_BOOLEAN});
}

qd_builder *qd_builder_create(const char *name, void *data) {
    qd_builder *builder = calloc(1, sizeof *builder);
    if (!builder)
        return NULL;
    builder->name = keep_text(builder, name && name[0] ? name : "system");
    builder->data = data;
    /* These take the numbers of no symbol and of QD_TIME. */
    declare(builder, (declaration){.kind = QD_SYMBOL_KINDS, .count = 1});
    declare(builder, (declaration){.kind = QD_SYMBOL_KINDS, .name = "time", .count = 1});
    return builder;
}

void qd_builder_free(qd_builder *builder) {
    free(builder->symbols.items);
    free(builder->arrays.items);
    free(builder->names.cells);
    free(builder->rules.items);
    free(builder->arguments.items);
    free(builder->memories.items);
    free(builder->clocks.items);
    free(builder->messages.items);
    free(builder->fields.items);
    qd_arena_free(&builder->arena);
    free(builder);
}

qd_symbol qd_add_state(qd_builder *builder, const char *name, double start) {
    return declare_named(builder, QD_STATE_SYMBOL, name, 1, &start, false);
}

qd_symbol qd_add_parameter(qd_builder *builder, const char *name, double value) {
    return declare_named(builder, QD_PARAMETER_SYMBOL, name, 1, &value, false);
}

qd_symbol qd_add_discrete(qd_builder *builder, const char *name, double start) {
    return declare_named(builder, QD_DISCRETE_SYMBOL, name, 1, &start, false);
}

qd_symbol qd_add_input(qd_builder *builder, const char *name, double start) {
    return declare_named(builder, QD_INPUT_SYMBOL, name, 1, &start, false);
}

qd_symbol qd_add_states(qd_builder *builder, const char *name, size_t count, const double *values) {
    return declare_named(builder, QD_STATE_SYMBOL, name, count, values, true);
}

qd_symbol qd_add_parameters(qd_builder *builder, const char *name, size_t count,
                            const double *values) {
    return declare_named(builder, QD_PARAMETER_SYMBOL, name, count, values, true);
}

qd_symbol qd_add_discretes(qd_builder *builder, const char *name, size_t count,
                           const double *values) {
    return declare_named(builder, QD_DISCRETE_SYMBOL, name, count, values, true);
}

static bool exists(const qd_builder *builder, qd_symbol symbol) {
    return symbol.number > 0 && symbol.number < builder->symbols.count;
}

/* NULL, after a failure, unless the symbol is a variable. */
static qd_symbol_array *array_for(qd_builder *builder, qd_symbol symbol, const char *caller) {
    if (works(builder) && (!exists(builder, symbol) || symbol.number == QD_TIME.number))
        qd_builder_refuse(builder, "%s was given a symbol that is none of its variables", caller);
    return works(builder) ? qd_array_of(builder, symbol.number) : NULL;
}

qd_symbol qd_nth(qd_builder *builder, qd_symbol first, size_t index) {
    const qd_symbol_array *array = array_for(builder, first, __func__);
    if (array && index >= array->first + array->variable.size - first.number)
        qd_builder_refuse(builder, "there is no element %zu places after %s", index,
                          qd_symbol_name(builder, first.number).text);
    return works(builder) ? (qd_symbol){first.number + (uint32_t)index} : none;
}

void qd_set_output(qd_builder *builder, qd_symbol variable) {
    qd_symbol_array *array = array_for(builder, variable, __func__);
    if (array && (!array->variable.name || array->variable.causality == QD_INPUT ||
                  array->kind == QD_PARAMETER_SYMBOL))
        qd_builder_refuse(builder, "%s cannot be an output",
                          qd_symbol_name(builder, variable.number).text);
    else if (array)
        array->variable.causality = QD_OUTPUT;
}

void qd_set_type(qd_builder *builder, qd_symbol variable, qd_type type) {
    qd_symbol_array *array = array_for(builder, variable, __func__);
    if (!array || array->variable.type == type)
        return;
    if (type > QD_BOOLEAN || array->variable.type != QD_REAL ||
        (array->kind != QD_INPUT_SYMBOL && array->kind != QD_DISCRETE_SYMBOL))
        qd_builder_refuse(builder, "%s cannot take that type",
                          qd_symbol_name(builder, variable.number).text);
    array->kind = QD_DISCRETE_SYMBOL;
    array->variable.type = type;
    array->variable.variability = QD_DISCRETE;
}

void qd_set_unit(qd_builder *builder, qd_symbol variable, const char *unit) {
    qd_symbol_array *array = array_for(builder, variable, __func__);
    if (array)
        array->variable.unit = keep_text(builder, unit ? unit : "");
}

void qd_set_nominal(qd_builder *builder, qd_symbol variable, double nominal) {
    qd_symbol_array *array = array_for(builder, variable, __func__);
    if (array && !(nominal > 0 && isfinite(nominal)))
        qd_builder_refuse(builder, "the nominal size of %s must be positive, not %g",
                          qd_symbol_name(builder, variable.number).text, nominal);
    else if (array)
        array->nominal = nominal;
}

void qd_set_longest_step(qd_builder *builder, double step) {
    if (!(step > 0))
        qd_builder_refuse(builder, "the longest step must be positive, not %g", step);
    else if (builder)
        builder->longest_step = step;
}

/* Appends to the arguments of a rule that is not added yet. A symbol from `end` on is too young. */
static bool add_arguments(qd_builder *builder, qd_rule *rule, qd_symbols list, size_t end,
                          uint32_t owner) {
    if (!rule->argument_count)
        rule->first_argument = (uint32_t)builder->arguments.count;
    if (list.count > MAX_ARGUMENTS - builder->arguments.count)
        return qd_builder_refuse(builder, "its functions have over %d arguments", MAX_ARGUMENTS);
    for (size_t k = 0; k < list.count; k++, rule->argument_count++) {
        if (!list.items || !exists(builder, list.items[k]) || list.items[k].number >= end)
            return qd_builder_refuse(builder, "symbol %zu in a list for %s is none of its own",
                                     k + 1, qd_symbol_name(builder, owner).text);
        if (!QD_PUSH(&builder->arguments, list.items[k].number))
            return qd_builder_exhaust(builder);
    }
    return true;
}

static void add_rule(qd_builder *builder, qd_rule rule) {
    if (works(builder) && !QD_PUSH(&builder->rules, rule))
        qd_builder_exhaust(builder);
}

static qd_symbol define(qd_builder *builder, qd_rule rule, qd_symbol target, qd_symbols reads) {
    if (!works(builder))
        return none;
    if (!rule.recipe.function && !rule.recipe.field)
        qd_builder_refuse(builder, "the function for %s is NULL",
                          qd_symbol_name(builder, target.number).text);
    rule.target = target.number;
    builder->symbols.items[target.number].has_rule = true;
    size_t end = rule.role == QD_DERIVATIVE ? builder->symbols.count : target.number;
    add_arguments(builder, &rule, reads, end, target.number);
    add_rule(builder, rule);
    return works(builder) ? target : none;
}

qd_symbol qd_add_algebraic(qd_builder *builder, const char *name, qd_function *function,
                           qd_symbols reads) {
    qd_symbol target = declare(builder, (declaration){QD_ALGEBRAIC_SYMBOL, name, .count = 1});
    return define(builder, (qd_rule){QD_ALGEBRAIC, .recipe.function = function}, target, reads);
}

void qd_set_derivative(qd_builder *builder, qd_symbol state, qd_function *function,
                       qd_symbols reads) {
    const qd_symbol_array *array = array_for(builder, state, __func__);
    if (array && (array->kind != QD_STATE_SYMBOL || builder->symbols.items[state.number].has_rule))
        qd_builder_refuse(builder, "%s %s", qd_symbol_name(builder, state.number).text,
                          array->kind == QD_STATE_SYMBOL ? "has a derivative already"
                                                         : "is not a state, so has no derivative");
    define(builder, (qd_rule){QD_DERIVATIVE, .recipe.function = function}, state, reads);
}

qd_symbol qd_add_condition(qd_builder *builder, const char *name, qd_function *function,
                           qd_symbols reads) {
    return define(builder, (qd_rule){QD_POSITIVE, .recipe.function = function},
                  declare_flag(builder, name), reads);
}

qd_symbol qd_add_clock(qd_builder *builder, double first, double period) {
    if (!(period > 0 && isfinite(first + period)))
        qd_builder_refuse(builder, "a clock cannot start at %g with a period of %g", first, period);
    const double times[] = {first, period};
    qd_symbol held = declare(builder, (declaration){QD_PARAMETER_SYMBOL, NULL, 2, .values = times});
    qd_symbol tick = declare_flag(builder, NULL);
    if (!works(builder))
        return none;
    builder->symbols.items[tick.number].has_rule = true;
    qd_clock clock = {tick.number, held.number, held.number + 1, 0};
    return QD_PUSH(&builder->clocks, clock) || qd_builder_exhaust(builder) ? tick : none;
}

static double is_true(const double *x, void *data) {
    (void)data;
    return x[0] != 0;
}

static double has_risen(const double *x, void *data) {
    (void)data;
    return x[0] != 0 && x[1] == 0;
}

/* A pulse for when the trigger rises. It watches a copy, which changes early in a pass even if the
 * trigger is written by a handler, late in the one before. */
static qd_symbol add_guard(qd_builder *builder, qd_symbol trigger, const char *caller) {
    const qd_symbol_array *array = array_for(builder, trigger, caller);
    if (array && array->variable.type != QD_BOOLEAN)
        qd_builder_refuse(builder, "%s is not Boolean, so cannot trigger an event",
                          qd_symbol_name(builder, trigger.number).text);
    qd_symbol copy =
        define(builder, (qd_rule){QD_ASSIGN, .recipe.function = is_true, .is_own = true},
               declare_flag(builder, NULL), QD_SYMBOLS(trigger));
    qd_symbol before = declare_flag(builder, NULL);
    if (works(builder) && !QD_PUSH(&builder->memories, (qd_memory){copy.number, before.number}))
        qd_builder_exhaust(builder);
    return define(builder, (qd_rule){QD_PULSE, .recipe.function = has_risen, .is_own = true},
                  declare_flag(builder, NULL), QD_SYMBOLS(copy, before));
}

static bool is_writable(const qd_builder *builder, uint32_t symbol) {
    const qd_symbol_array *array = qd_array_of(builder, symbol);
    return array->kind == QD_STATE_SYMBOL ||
           (array->kind == QD_DISCRETE_SYMBOL && array->variable.causality != QD_INPUT &&
            !builder->symbols.items[symbol].has_rule);
}

void qd_when(qd_builder *builder, qd_symbol trigger, qd_handler *handler, qd_symbols reads,
             qd_symbols writes) {
    qd_rule rule = {.role = QD_ASSIGN,
                    .recipe = {.handler = handler, .read_count = (uint32_t)reads.count},
                    .guard = add_guard(builder, trigger, __func__).number};
    if (works(builder) && (!handler || !writes.count))
        qd_builder_refuse(builder, "a handler for %s is NULL or writes nothing",
                          qd_symbol_name(builder, trigger.number).text);
    if (!works(builder) || !add_arguments(builder, &rule, reads, SIZE_MAX, trigger.number) ||
        !add_arguments(builder, &rule, writes, SIZE_MAX, trigger.number))
        return;
    for (; rule.recipe.result < writes.count; rule.recipe.result++) {
        rule.target = writes.items[rule.recipe.result].number;
        if (!is_writable(builder, rule.target))
            qd_builder_refuse(builder,
                              "a handler cannot write %s, which is no state or discrete variable",
                              qd_symbol_name(builder, rule.target).text);
        add_rule(builder, rule);
        rule.argument_count = 0;
    }
}

void qd_end_when(qd_builder *builder, qd_symbol trigger, const char *message) {
    qd_symbol guard = add_guard(builder, trigger, __func__);
    if (!works(builder))
        return;
    qd_rule rule = {.role = QD_TERMINATE,
                    .recipe.function = is_true,
                    .target = (uint32_t)builder->messages.count,
                    .guard = guard.number,
                    .is_own = true};
    add_arguments(builder, &rule, QD_SYMBOLS(guard), SIZE_MAX, trigger.number);
    if (!QD_PUSH(&builder->messages, keep_text(builder, message ? message : "")))
        qd_builder_exhaust(builder);
    add_rule(builder, rule);
}

static void add_rows(qd_builder *builder, const qd_field *field, qd_symbol first) {
    for (uint32_t row = 0; row < field->ode.dimension && works(builder); row++) {
        qd_rule rule = {QD_DERIVATIVE, .recipe.field = field, .target = first.number + row};
        builder->symbols.items[rule.target].has_rule = true;
        add_arguments(builder, &rule, QD_SYMBOLS(QD_TIME), SIZE_MAX, rule.target);
        QD_EACH (column, &field->rows, row)
            add_arguments(builder, &rule, QD_SYMBOLS({first.number + *column}), SIZE_MAX,
                          rule.target);
        add_rule(builder, rule);
    }
}

qd_symbol qd_add_odeiv(qd_builder *builder, const char *name, const qd_odeiv *ode,
                       const double *start) {
    if (!ode || !ode->function) {
        qd_builder_refuse(builder, "the function for %s is NULL", name ? name : "some states");
        return none;
    }
    qd_symbol first = qd_add_states(builder, name, ode->dimension, start);
    if (!works(builder))
        return none;
    qd_error cause;
    qd_field *field = qd_make_field(ode, &builder->arena, &cause);
    if (!field && cause.status == QD_REFUSED)
        qd_builder_refuse(builder, "%s: %s", name, cause.message);
    else if (!field || !QD_PUSH(&builder->fields, field))
        qd_builder_exhaust(builder);
    if (!field || !works(builder))
        return none;
    field->first = first.number;
    add_rows(builder, field, first);
    return works(builder) ? first : none;
}
