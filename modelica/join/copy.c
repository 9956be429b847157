#include "join/copy.h"

#include "flatten/origin.h"
#include "functions/code.h"

#include <stdio.h>
#include <stdlib.h>

/* A template has fewer random streams than a statement has targets. */
static const double streams_per_copy = QD_MAX_TARGET + 1.0;

/* One copy in the making, and what its numbers count from. */
typedef struct copy {
    qd_copier *copier;
    qd_import import;
    uint32_t first_scalar, first_variable, first_section, first_occasion;
    double first_stream;
} copy;

#define APPEND(copier, vector, ...) ((copier)->exhausted |= !QD_PUSH(vector, __VA_ARGS__))

/* ---- What the copies of a template share ---- */

static qd_status import_sources(qd_sources *sources, qd_import *import, qd_error *error) {
    const qd_sources *from = &import->from->sources;
    size_t own = qd_count_built_in(from), first = sources->files.count;
    for (const qd_source *file = from->files.items + own;
         file < from->files.items + from->files.count; file++)
        QD_TRY(qd_sources_add(sources, file->name, file->text, file->length, error));
    import->own_place = from->files.items[own].first;
    import->first_place = sources->files.items[first].first;
    return QD_OK;
}

static qd_place place_of(const qd_import *import, qd_place place) {
    qd_place own = place >= import->own_place ? place : import->from->place;
    return import->first_place + (own >= import->own_place ? own - import->own_place : 0);
}

static bool has_text(const qd_texts *texts, const char *text) {
    for (size_t i = 0; i < texts->count; i++)
        if (strcmp(texts->items[i], text) == 0)
            return true;
    return false;
}

static const qd_callee *callee_of(const qd_copier *copier, const qd_import *import,
                                  const qd_callee *callee) {
    const qd_externals *externals = &copier->flat->externals;
    return callee->function
               ? externals->functions.items[import->first_function + callee->function->number]
               : externals->callees.items[import->first_callee + callee->number];
}

static void import_externals(qd_copier *copier, const qd_import *import) {
    const qd_externals *from = &import->from->externals;
    qd_externals *to = &copier->flat->externals;
    if (to->callees.count == 0)
        to->place = place_of(import, from->place);
    for (size_t i = 0; i < from->includes.count; i++)
        if (!has_text(&to->includes, from->includes.items[i]))
            APPEND(copier, &to->includes, from->includes.items[i]);
    for (size_t i = 0; i < from->flags.count; i++)
        APPEND(copier, &to->flags, from->flags.items[i]);
    for (size_t i = 0; i < from->callees.count && !copier->exhausted; i++) {
        qd_callee *callee = qd_arena_copy(&to->arena, from->callees.items[i], 1, sizeof *callee);
        copier->exhausted |= !callee || !QD_PUSH(&to->callees, callee);
    }
    for (size_t i = import->first_callee; i < to->callees.count && !copier->exhausted; i++) {
        qd_callee *callee = to->callees.items[i];
        callee->number = (uint32_t)i;
        if (callee->destructor)
            callee->destructor = callee_of(copier, import, callee->destructor);
    }
}

/* Its code stays with the template. The externals that it calls must have been imported. */
static void import_function(qd_copier *copier, const qd_import *import, const qd_callee *from) {
    qd_externals *to = &copier->flat->externals;
    qd_callee *callee = qd_arena_copy(&to->arena, from, 1, sizeof *callee);
    qd_function *function = qd_arena_copy(&to->arena, from->function, 1, sizeof *function);
    const qd_callee **called =
        QD_NEW(&to->arena, const qd_callee *, from->function->external_count);
    copier->exhausted |= to->arena.exhausted;
    if (copier->exhausted)
        return;
    for (uint32_t i = 0; i < function->external_count; i++)
        called[i] = callee_of(copier, import, function->externals[i]);
    function->externals = called;
    function->number = (uint32_t)to->functions.count;
    callee->function = function;
    APPEND(copier, &to->functions, callee);
}

static bool is_import_of(const void *imports, uint32_t number, const void *from) {
    return ((const qd_import *)imports)[number].from == from;
}

static qd_status find_import(qd_copier *copier, const qd_flat *from, qd_import *import,
                             qd_error *error) {
    qd_flat *flat = copier->flat;
    uint32_t fresh = (uint32_t)copier->imports.count;
    uint32_t number = qd_hash_enter(&copier->import_index, qd_hash_mix(0, (uintptr_t)from), fresh,
                                    is_import_of, copier->imports.items, from);
    if (number < fresh) {
        *import = copier->imports.items[number];
        return QD_OK;
    }
    *import = (qd_import){from, .first_message = (uint32_t)flat->messages.count,
                          .first_callee = (uint32_t)flat->externals.callees.count,
                          .first_function = (uint32_t)flat->externals.functions.count};
    QD_TRY(import_sources(&flat->sources, import, error));
    for (size_t i = 0; i < from->messages.count; i++)
        APPEND(copier, &flat->messages, from->messages.items[i]);
    import_externals(copier, import);
    for (size_t i = 0; i < from->externals.functions.count; i++)
        import_function(copier, import, from->externals.functions.items[i]);
    APPEND(copier, &copier->imports, *import);
    return number == QD_NONE || copier->exhausted ? qd_out_of_memory(error) : QD_OK;
}

/* ---- Formulas ---- */

/* Whether an item that is added to this list is the number of a call's occasion. */
static bool awaits_occasion(const qd_pattern *pattern, uint32_t list) {
    uint32_t length = 0;
    for (; pattern->terms[list].op == QD_OP_ARGUMENT; list = pattern->terms[list].inputs[0])
        length++;
    const qd_callee *callee = pattern->terms[list].callee;
    return callee->has_occasion && length == callee->argument_count + QD_OCCASION;
}

static qd_expr shifted(qd_graph *graph, qd_expr number, double shift) {
    return qd_binary(graph, QD_OP_ADD, number, qd_datum(graph, shift));
}

static qd_expr copy_operation(const copy *self, const qd_pattern *pattern, const qd_term *term) {
    qd_graph *graph = &self->copier->graph;
    qd_expr inputs[3] = {0};
    for (unsigned k = 0; k < qd_arity(term->op); k++)
        inputs[k] = self->copier->terms.items[term->inputs[k]];
    if (term->op == QD_OP_RANDOM)
        inputs[0] = shifted(graph, inputs[0], self->first_stream);
    if (term->op == QD_OP_ARGUMENT && self->import.from->externals.occasion_count > 0 &&
        awaits_occasion(pattern, term->inputs[0]))
        inputs[1] = shifted(graph, inputs[1], self->first_occasion);
    return qd_apply(graph, term->op, inputs);
}

static qd_expr copy_term(const copy *self, const qd_pattern *pattern, const uint32_t *operands,
                         const qd_term *term) {
    qd_graph *graph = &self->copier->graph;
    if (qd_arity(term->op) > 0)
        return copy_operation(self, pattern, term);
    if (qd_has_operand(term->op))
        return qd_leaf(graph, term->op, self->first_scalar + operands[term->inputs[0]]);
    if (term->op == QD_OP_INITIAL && self->copier->is_under_way)
        return qd_number(graph, 0);
    switch (term->op) {
    case QD_OP_NUMBER: return qd_number(graph, term->number);
    case QD_OP_DATUM: return qd_datum(graph, qd_datum_at(pattern, operands, term->inputs[0]));
    case QD_OP_CALLEE:
        return qd_callee_term(graph, callee_of(self->copier, &self->import, term->callee));
    default: return qd_leaf(graph, term->op, term->inputs[0]);
    }
}

static qd_formula copy_formula(const copy *self, qd_formula formula) {
    qd_copier *copier = self->copier;
    if (!qd_is_present(formula))
        return formula;
    const qd_formulas *formulas = &self->import.from->formulas;
    const qd_pattern *pattern = qd_pattern_of(formulas, formula);
    copier->exhausted |= !QD_RESERVE(&copier->terms, pattern->term_count);
    if (copier->exhausted)
        return QD_NO_FORMULA;
    qd_graph_clear(&copier->graph);
    for (uint32_t i = 0; i < pattern->term_count; i++)
        copier->terms.items[i] =
            copy_term(self, pattern, qd_formula_operands(formulas, formula), &pattern->terms[i]);
    return qd_intern(&copier->graph, &copier->flat->formulas,
                     copier->terms.items[pattern->term_count - 1]);
}

/* ---- A copy's own things ---- */

static uint32_t moved(uint32_t number, uint32_t first) {
    return number == QD_NONE ? QD_NONE : first + number;
}

static qd_variable with_prefix(qd_variable variable, const char *prefix, qd_arena *arena) {
    size_t length = strlen(prefix) + 1, size = length + strlen(variable.name) + 1;
    char *name = QD_NEW(arena, char, size);
    if (name)
        (void)snprintf(name, size, "%s.%s", prefix, variable.name);
    variable.name = name;
    for (uint32_t k = 0; k < variable.rank; k++)
        variable.subscript_at[k] += (uint32_t)length;
    return variable;
}

static void copy_variables(const copy *self, const char *prefix) {
    const qd_flat *from = self->import.from;
    qd_flat *flat = self->copier->flat;
    for (size_t i = 0; i < from->variables.count; i++) {
        qd_declared declared = from->variables.items[i];
        declared.variable = with_prefix(declared.variable, prefix, &flat->arena);
        declared.first += self->first_scalar;
        declared.place = place_of(&self->import, declared.place);
        APPEND(self->copier, &flat->variables, declared);
    }
    for (size_t i = 0; i < from->scalars.count; i++) {
        qd_scalar scalar = from->scalars.items[i];
        scalar.variable = moved(scalar.variable, self->first_variable);
        if (!scalar.is_number)
            scalar.start = copy_formula(self, scalar.start);
        APPEND(self->copier, &flat->scalars, scalar);
    }
}

static void copy_magnitudes(const copy *self) {
    const qd_flat *from = self->import.from;
    for (size_t i = 0; i < from->magnitudes.count; i++) {
        qd_magnitude magnitude = from->magnitudes.items[i];
        magnitude.first += self->first_scalar;
        magnitude.value = copy_formula(self, magnitude.value);
        APPEND(self->copier, &self->copier->flat->magnitudes, magnitude);
    }
}

static void copy_equations(const copy *self, const qd_equations *from, qd_equations *to) {
    for (const qd_equation *it = from->items; it < from->items + from->count; it++)
        APPEND(self->copier, to,
               (qd_equation){copy_formula(self, it->formula), place_of(&self->import, it->place)});
}

static uint32_t target_of(const copy *self, const qd_statement *statement) {
    if (statement->role <= QD_REINIT)
        return self->first_scalar + statement->target;
    return statement->target + (statement->role <= QD_TERMINATE ? self->import.first_message : 0);
}

static void copy_statements(const copy *self, const qd_statements *from, qd_statements *to) {
    for (const qd_statement *it = from->items; it < from->items + from->count; it++) {
        qd_statement statement = {it->role,
                                  target_of(self, it) & QD_MAX_TARGET,
                                  moved(it->guard, self->first_scalar),
                                  moved(it->section, self->first_section),
                                  copy_formula(self, it->value),
                                  place_of(&self->import, it->place)};
        if (statement.section != QD_NONE && statement.section >= self->copier->section_count)
            self->copier->section_count = statement.section + 1;
        APPEND(self->copier, to, statement);
    }
}

static void copy_clocked(const copy *self) {
    const qd_flat *from = self->import.from;
    for (size_t i = 0; i < from->clocked.count; i++) {
        qd_clocked it = from->clocked.items[i];
        APPEND(self->copier, &self->copier->flat->clocked,
               (qd_clocked){self->first_scalar + it.scalar, self->first_scalar + it.tick});
    }
}

static void copy_laws(const copy *self) {
    const qd_flat *from = self->import.from;
    qd_flat *flat = self->copier->flat;
    copy_magnitudes(self);
    copy_clocked(self);
    copy_equations(self, &from->equations, &flat->equations);
    copy_statements(self, &from->statements, &flat->statements);
    if (self->copier->is_under_way)
        return;
    copy_equations(self, &from->initial_equations, &flat->initial_equations);
    copy_statements(self, &from->initial_statements, &flat->initial_statements);
}

qd_status qd_copy_flat(qd_copier *copier, const qd_flat *from, const char *prefix,
                       bool has_equations, qd_error *error) {
    qd_flat *flat = copier->flat;
    if (flat->scalars.count + from->scalars.count > QD_MAX_TARGET / 2)
        return qd_fail(error, QD_REFUSED, "together they exceed the limit of %u scalars",
                       QD_MAX_TARGET / 2);
    /* Only declared variables keep their values, and a clock's phase is in none of them. */
    if (copier->is_under_way && has_equations && from->clocked.count > 0)
        return qd_fail(error, QD_REFUSED,
                       "%s has clocked equations, with which a change of structure during the run "
                       "is not supported",
                       prefix);
    copy self = {.copier = copier,
                 .first_scalar = (uint32_t)flat->scalars.count,
                 .first_variable = (uint32_t)flat->variables.count,
                 .first_section = copier->section_count,
                 .first_occasion = flat->externals.occasion_count,
                 .first_stream = copier->copy_count++ * streams_per_copy};
    QD_TRY(find_import(copier, from, &self.import, error));
    flat->externals.occasion_count += from->externals.occasion_count;
    copy_variables(&self, prefix);
    if (has_equations)
        copy_laws(&self);
    bool exhausted = copier->exhausted || copier->graph.exhausted || flat->arena.exhausted;
    return exhausted ? qd_out_of_memory(error) : QD_OK;
}

void qd_copier_free(qd_copier *copier) {
    qd_graph_free(&copier->graph);
    free(copier->terms.items);
    free(copier->imports.items);
    free(copier->import_index.cells);
}
