/* The passes of flattening, in their order. */
#include "base/includes.h"
#include "flatten/clocks.h"
#include "flatten/connect.h"
#include "flatten/foreign.h"
#include "flatten/lessons.h"
#include "flatten/libraries.h"
#include "flatten/unit.h"
#include "functions/external_run.h"

#include <inttypes.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static const char *hash_of_texts(qd_flattener *f) {
    XXH64_hash_t hash = qd_foreign_of(f)->hash;
    const qd_sources *sources = f->reader.sources;
    for (size_t i = 0; i < sources->files.count; i++)
        hash = XXH3_64bits_withSeed(sources->files.items[i].text, sources->files.items[i].length,
                                    hash);
    const qd_externals *externals = &f->flat->externals;
    for (size_t i = 0; i < externals->includes.count; i++)
        hash = qd_hash_includes(hash, externals->includes.items[i], externals->flags.items,
                                externals->flags.count);
    return qd_format(&f->reader, &f->flat->arena, "%016" PRIx64, (uint64_t)hash);
}

static bool reads_outside(qd_flattener *f) {
    const qd_foreign *foreign = qd_foreign_of(f);
    return f->libraries->has_looked_around || f->libraries->needs || foreign->hash != 0 ||
           foreign->early_code.count > 0;
}

static void flatten(qd_flattener *f, const char *path, const char *text) {
    qd_flat *flat = f->flat;
    f->assignment_used =
        qd_allocate(&f->reader, &f->reader.arena, f->options->assignment_count, sizeof(bool));
    f->modifier_used =
        qd_allocate(&f->reader, &f->reader.arena, f->options->modifier_count, sizeof(bool));
    f->equality_constraint =
        qd_keep_name(&f->reader, "equalityConstraint", strlen("equalityConstraint"));
    qd_class_instance *model_class = qd_load_classes(f, path, text);
    flat->name = qd_format(&f->reader, &flat->arena, "%s", model_class->element->name);
    flat->place = f->place = model_class->element->place;
    qd_open_model(f, model_class);
    f->is_dialect = qd_is_dialect(f->model->scope->definition);
    qd_visit(f, f->model->scope, 0);

    qd_size_all(f, f->model);
    qd_check_subtypes(f);
    qd_survey_sections(f, f->model);
    qd_connect_all(f);
    qd_bind_all(f, f->model);
    qd_run_sections(f, QD_EQUATING);
    qd_finish_strings(f);
    qd_complete_arrays(f);
    qd_close_connections(f);
    qd_resolve_clocks(f);
    qd_check_subtypes(f);
    qd_check_cycles(f);
    qd_read_experiment(f);
    qd_publish(f);
    qd_check_overrides(f);
    flat->hash = hash_of_texts(f);
    flat->reads_outside = reads_outside(f);
}

static void free_flattener(qd_flattener *f) {
    qd_map_clear(&f->classes);
    qd_map_clear(&f->reductions);
    qd_map_clear(&f->messages);
    qd_map_clear(&f->modifiers);
    qd_map_clear(&f->callees);
    qd_map_clear(&f->functions);
    qd_map_clear(&f->verdicts);
    qd_map_clear(&f->node_numbers);
    while (f->newest_unit)
        qd_close_unit(f);
    qd_external_run_free(f->settler);
    qd_free_foreign(f);
    qd_reader_free(&f->reader);
    qd_graph_free(&f->graph);
    qd_arena_free(&f->scratch);
    qd_formulas_free(&f->probes);
    void *blocks[] = {
        f->primitives.items,   f->iterators.items, f->changes.items,     f->collected.items,
        f->tracked.items,      f->joints.items,    f->claims.items,      f->spills.items,
        f->spill_index.cells,  f->numbers.items,   f->work.items,        f->quotes.items,
        f->enumerations.items, f->nodes.items,     f->edges.items,       f->clock_notes.items,
        f->obligations.items,  f->strings.items,   f->are_assigned.items};
    for (size_t i = 0; i < QD_COUNT(blocks); i++)
        free(blocks[i]);
}

/* Apart from its caller, so that no local variable changes between setjmp and longjmp. */
static qd_status attempt(qd_flattener *f, const char *path, const char *text) {
    if (setjmp(f->reader.escape))
        return f->reader.error->status;
    flatten(f, path, text);
    return QD_OK;
}

qd_status qd_flatten(qd_flat *flat, const char *path, const char *text,
                     const qd_modelica_options *options, qd_error *error) {
    qd_error failure;
    const qd_modelica_options defaults = {0};
    const qd_flat blank = *flat;
    qd_lessons lessons = {0};
    qd_status status = QD_OK;
    do {
        qd_flat_free(flat);
        *flat = blank;
        lessons.attempt++;
        lessons.are_new = false;
        qd_flattener f = {
            .reader = {.sources = &flat->sources, .error = &failure},
            .flat = flat,
            .options = options ? options : &defaults,
            .lessons = &lessons,
            .budget = QD_BASIC_BUDGET,
        };
        status = attempt(&f, path, text);
        free_flattener(&f);
    } while (lessons.are_new);
    qd_lessons_free(&lessons);
    if (status != QD_OK && error)
        *error = failure;
    return status;
}

void qd_flat_free(qd_flat *flat) {
    qd_arena_free(&flat->arena);
    qd_sources_free(&flat->sources);
    qd_formulas_free(&flat->formulas);
    qd_externals_free(&flat->externals);
    void *blocks[] = {flat->variables.items,  flat->scalars.items,
                      flat->magnitudes.items, flat->equations.items,
                      flat->statements.items, flat->initial_equations.items,
                      flat->messages.items,   flat->initial_statements.items,
                      flat->clocked.items};
    for (size_t i = 0; i < QD_COUNT(blocks); i++)
        free(blocks[i]);
    *flat = (qd_flat){0};
}
