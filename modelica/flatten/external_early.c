#include "flatten/external_early.h"

#include "flatten/external_options.h"
#include "flatten/foreign.h"
#include "functions/external_run.h"

/* One wrapper, compiled and loaded on its own. It serves all calls with the same sizes. */
typedef struct early_function {
    qd_scope *scope;
    const char *name;
    qd_callee callee;
    uint32_t string_count;
    qd_early_code code;
} early_function;

typedef struct outcome {
    const char *failure; /* NULL, unless the others are */
    double *numbers;
    const char **strings;
} outcome;

typedef struct deferred {
    early_function *function;
    bool is_pure;
} deferred;

bool qd_is_declared_impure(const qd_scope *scope) {
    while (scope && !scope->definition->is_impure)
        scope = scope->derived;
    return scope;
}

bool qd_is_declared_pure(const qd_scope *scope) {
    return !qd_is_declared_impure(scope) &&
           (scope->definition->is_pure || qd_is_fortran(scope->definition->external));
}

/* ---- Making a call ---- */

static early_function *function_for(qd_flattener *f, qd_scope *scope, const qd_wrapper *call) {
    qd_foreign *foreign = qd_foreign_of(f);
    const char *key = QD_SAY(f, "%p %s", (void *)scope->definition, call->body);
    early_function **known = qd_map_find(&foreign->early_index, key, strlen(key));
    if (known)
        return *known;
    early_function *it = QD_MAKE(&f->reader, early_function);
    *it = (early_function){scope,
                           QD_KEEP(f, "%s", call->name),
                           {.body = QD_KEEP(f, "%s", call->body),
                            .argument_count = call->inputs.count,
                            .result_count = call->outputs.count},
                           .string_count = call->strings.count};
    QD_APPEND(f, &foreign->early_code, &it->code);
    known = qd_map_add(&f->reader, &foreign->early_index, key, strlen(key), sizeof(void *));
    return *known = it;
}

static void load(qd_flattener *f, early_function *it) {
    qd_place place = f->place;
    it->code.externals.place = it->scope->definition->external->place;
    qd_read_external_options(f, it->scope, it->name, &it->code.externals);
    QD_APPEND(f, &it->code.externals.callees, &it->callee);
    qd_require(&f->reader,
               qd_compile_externals(&it->code.externals, f->reader.sources, f->reader.error));
    it->code.run = qd_external_run_new(&it->code.externals, f->reader.error);
    qd_require(&f->reader, it->code.run ? QD_OK : f->reader.error->status);
    f->place = place;
}

static const char *kept_string(qd_flattener *f, const early_function *it, const char *string) {
    if (!string)
        qd_reject(&f->reader, f->place, "%s gave a null pointer for a string", it->name);
    if (strpbrk(string, QD_FIELD_MARK QD_NAME_MARK))
        qd_reject(&f->reader, f->place, "%s gave a string that is not UTF-8", it->name);
    qd_note_foreign_data(f, string, strlen(string));
    return QD_KEEP(f, "%s", string);
}

static outcome make_call(qd_flattener *f, early_function *it, const double *arguments,
                         const char *const *strings) {
    if (!it->code.run)
        load(f, it);
    qd_arena *arena = &f->reader.arena;
    outcome made = {
        .numbers = qd_allocate(&f->reader, arena, it->callee.result_count + 1, sizeof(double)),
        .strings = qd_allocate(&f->reader, arena, it->string_count + 1, sizeof(char *))};
    for (uint32_t i = 0; i < it->string_count; i++)
        made.strings[i] = strings[i];
    it->callee.strings = made.strings;
    const char *failure = qd_call_plainly(it->code.run, &it->callee, arguments, made.numbers);
    if (failure)
        return (outcome){.failure = QD_KEEP(f, "%s failed: %s", it->name, failure)};
    for (uint32_t i = 0; i < it->string_count; i++)
        made.strings[i] = made.strings[i] == strings[i] ? "" : kept_string(f, it, made.strings[i]);
    qd_note_foreign_data(f, made.numbers, it->callee.result_count * sizeof(double));
    return made;
}

/* A binding is evaluated wherever its string is used, and must come out the same each time. */
static outcome outcome_of(qd_flattener *f, early_function *it, const double *arguments,
                          const char *const *strings) {
    size_t numbers = it->callee.argument_count * sizeof *arguments, size = sizeof(void *) + numbers;
    for (uint32_t i = 0; i < it->string_count; i++)
        size += strlen(strings[i]) + 1;
    char *key = qd_allocate(&f->reader, &f->scratch, size, 1);
    char *end = mempcpy(mempcpy(key, (void *)&it, sizeof(void *)), arguments, numbers);
    for (uint32_t i = 0; i < it->string_count; i++)
        end = stpcpy(end, strings[i]) + 1;
    qd_map *results = &f->foreign->early_results;
    const outcome *known = qd_map_find(results, key, size);
    if (known)
        return *known;
    outcome made = make_call(f, it, arguments, strings);
    return *(outcome *)qd_map_add(&f->reader, results, key, size, sizeof made) = made;
}

/* A file that the run is to write, or a variable of the environment that it is to set, would be
 * seen as it was before. */
static void check_order(qd_flattener *f, const early_function *it, const char *const *strings) {
    for (uint32_t i = 0; i < it->string_count && !qd_is_declared_pure(it->scope); i++) {
        const char **writer =
            qd_map_find(&f->foreign->changed_names, strings[i], strlen(strings[i]));
        if (writer)
            qd_refuse(f,
                      "%s must be called while the model is read, so it cannot see what %s does to "
                      "\"%s\" during the run",
                      it->name, *writer, strings[i]);
    }
}

/* ---- At once ---- */

bool qd_has_known_inputs(const qd_wrapper *call) {
    for (uint32_t i = 0; i < call->inputs.count; i++)
        if (call->inputs.items[i].kind != QD_KNOWN)
            return false;
    return true;
}

/* Libraries that are older than the keyword declare nothing pure. */
static bool seems_pure(qd_flattener *f, qd_scope *scope, const qd_wrapper *call) {
    return qd_is_declared_pure(scope) ||
           (!qd_is_declared_impure(scope) && !f->at.in_statement_call &&
            qd_is_built_from_sources(f, scope, call->name));
}

/* Such as one that reads a file. */
static bool is_query(const qd_scope *scope, const qd_wrapper *call) {
    return call->strings.count > 0 && call->outputs.count > 0 &&
           qd_external_annotation(scope, "Library");
}

static bool is_early(qd_flattener *f, qd_scope *scope, const qd_wrapper *call) {
    if (call->gives_strings)
        return true;
    if (call->takes_object || !qd_has_known_inputs(call))
        return false;
    /* The run could not take so many numbers. */
    if (call->inputs.count + QD_HIDDEN_ARGUMENTS > QD_MAX_CALL_SIZE ||
        call->outputs.count + QD_HIDDEN_ARGUMENTS > QD_MAX_CALL_SIZE)
        return qd_is_declared_pure(scope) || (is_query(scope, call) && f->at.is_initial);
    /* What a statement computes could not be settled later, as a rank that sizes an array must be.
     */
    if (f->at.is_direct && qd_is_declared_pure(scope) && call->outputs.count > 0)
        return true;
    /* What scans a string decides which strings come next. */
    return is_query(scope, call) && !qd_is_fortran(scope->definition->external) &&
           seems_pure(f, scope, call);
}

static outcome call_at_once(qd_flattener *f, qd_scope *scope, const qd_wrapper *call) {
    if (call->takes_object)
        qd_unsupported(f, f->place, "a string that comes of an external object");
    /* Nothing is called, and no file is read, in a branch that the parameters rule out. */
    if (f->at.is_dead_end || qd_is_false(qd_settle(f, f->at.path)))
        return (outcome){.failure = ""};
    double *arguments =
        qd_allocate(&f->reader, &f->scratch, call->inputs.count + 1, sizeof(double));
    const char **strings =
        qd_allocate(&f->reader, &f->scratch, call->strings.count + 1, sizeof *strings);
    for (uint32_t i = 0; i < call->inputs.count; i++)
        arguments[i] =
            qd_need_known(f, call->inputs.items[i], "each argument of a call that gives a string");
    for (uint32_t i = 0; i < call->strings.count; i++)
        strings[i] = call->strings.items[i].text;
    early_function *it = function_for(f, scope, call);
    check_order(f, it, strings);
    return outcome_of(f, it, arguments, strings);
}

qd_value qd_call_early(qd_flattener *f, qd_scope *scope, const qd_wrapper *call) {
    if (!is_early(f, scope, call))
        return (qd_value){0};
    f->irregularities++;
    outcome made = call_at_once(f, scope, call);
    if (made.failure)
        qd_dead_end(f, made.failure);
    for (uint32_t i = 0; i < call->strings.count && !made.failure; i++)
        if (call->string_outputs.items[i].kind != QD_NOTHING)
            qd_write(f, QD_ASSIGN, call->string_outputs.items[i], qd_text_value(made.strings[i]));
    qd_value results = qd_new_vector(f, call->outputs.count);
    for (uint32_t i = 0; i < call->outputs.count; i++)
        results.items->at[i] = qd_varying(qd_known(QD_REAL, made.failure ? 0 : made.numbers[i]));
    return results;
}

/* ---- When a value is settled ---- */

static void note_changed_names(qd_flattener *f, const qd_wrapper *call) {
    qd_map *names = &qd_foreign_of(f)->changed_names;
    for (uint32_t i = 0; i < call->strings.count; i++) {
        const char *name = call->strings.items[i].text;
        if (name[0] && !qd_map_find(names, name, strlen(name)))
            *(const char **)qd_map_add(&f->reader, names, name, strlen(name), sizeof name) =
                QD_KEEP(f, "%s", call->name);
    }
}

void qd_defer_call(qd_flattener *f, qd_scope *scope, const qd_wrapper *call,
                   const qd_callee *callee) {
    if (!callee->is_pure && !callee->is_message && call->outputs.count == 0)
        note_changed_names(f, call);
    qd_map *callees = &qd_foreign_of(f)->deferred_callees;
    if (call->takes_object || callee->in_when ||
        qd_map_find(callees, &callee->number, sizeof callee->number) ||
        !(is_query(scope, call) || seems_pure(f, scope, call)))
        return;
    deferred it = {function_for(f, scope, call), qd_is_declared_pure(scope)};
    *(deferred *)qd_map_add(&f->reader, callees, &callee->number, sizeof callee->number,
                            sizeof it) = it;
}

static const deferred *deferred_of(qd_flattener *f, const qd_callee *callee) {
    return qd_map_find(&qd_foreign_of(f)->deferred_callees, &callee->number, sizeof callee->number);
}

static bool may_settle_function(qd_flattener *f, const qd_function *function) {
    for (uint32_t i = 0; i < function->code.count; i++)
        if (function->code.instructions[i].op == QD_OP_RANDOM)
            return false;
    for (uint32_t i = 0; i < function->external_count; i++)
        if (!qd_may_settle_call(f, function->externals[i]))
            return false;
    return true;
}

bool qd_may_settle_call(qd_flattener *f, const qd_callee *callee) {
    if (callee->function)
        return !callee->function->needs_run || may_settle_function(f, callee->function);
    const deferred *it = deferred_of(f, callee);
    return it && (it->is_pure || f->foreign->needs > 0);
}

bool qd_settle_call(void *flattener, const qd_callee *callee, const double *arguments,
                    double *results, double t) {
    (void)t;
    qd_flattener *f = flattener;
    for (uint32_t i = 0; i < callee->argument_count; i++)
        if (isnan(arguments[i]))
            return false;
    early_function *it = deferred_of(f, callee)->function;
    check_order(f, it, callee->strings);
    outcome made = outcome_of(f, it, arguments, callee->strings);
    if (!made.numbers)
        qd_refuse(f, "%s", made.failure);
    memcpy(results, made.numbers, callee->result_count * sizeof *results);
    return true;
}
