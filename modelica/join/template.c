#include "join/template.h"

#include "join/callbacks.h"
#include "load.h"

#include <assert.h>
#include <stdlib.h>

bool qd_has_template(const qd_system *system) {
    return qd_modelica_origin(system) || qd_can_flatten_callbacks(system);
}

/* The hash of a Modelica system covers its texts, but not the values that it was loaded with. */
static bool is_told_by_hash(const qd_system *system) {
    const qd_text_origin *origin = qd_modelica_origin(system);
    return origin && origin->options.assignment_count == 0 && origin->options.modifier_count == 0 &&
           !origin->options.model;
}

static bool are_alike(const qd_system *a, const qd_system *b) {
    return a == b || (is_told_by_hash(a) && is_told_by_hash(b) && strcmp(a->hash, b->hash) == 0 &&
                      strcmp(a->name, b->name) == 0);
}

static bool is_wanted(const void *all, uint32_t number, const void *key) {
    const qd_template *known = ((const qd_template *const *)all)[number], *wanted = key;
    if (known->system && wanted->system)
        return are_alike(known->system, wanted->system);
    return known->text && wanted->text && strcmp(known->text, wanted->text) == 0;
}

static uint64_t hash_of(const qd_template *wanted) {
    if (wanted->system && !is_told_by_hash(wanted->system))
        return qd_hash_mix(0, (uintptr_t)wanted->system);
    return qd_hash_text(0, wanted->system ? wanted->system->hash : wanted->text);
}

/* `*fresh` is NULL if the template is known, and is otherwise the caller's to flatten. */
static qd_status enter(qd_templates *templates, const qd_template *wanted, uint32_t *number,
                       qd_template **fresh, qd_error *error) {
    uint32_t count = (uint32_t)templates->all.count;
    *fresh = NULL;
    *number = qd_hash_enter(&templates->index, hash_of(wanted), count, is_wanted,
                            templates->all.items, wanted);
    if (*number < count)
        return QD_OK;
    if (*number == QD_NONE || !QD_RESERVE(&templates->all, count + 1) ||
        !(*fresh = calloc(1, sizeof **fresh)))
        return qd_out_of_memory(error);
    (*fresh)->system = wanted->system;
    templates->all.items[templates->all.count++] = *fresh;
    return QD_OK;
}

/* In its own system, the start of an input's alias counts for nothing. Once the input is joined to
 * a state, it must not compete with that state's. */
static void forget_starts_of_aliases(qd_flat *flat, const qd_system *system) {
    for (uint32_t v = 0; v < system->variable_count; v++) {
        const qd_declared *declared = &flat->variables.items[v];
        for (uint32_t k = 0; k < declared->variable.size; k++) {
            qd_slot slot = system->bindings[v][k].slot;
            if (declared->variable.causality != QD_INPUT && slot >= system->state_count &&
                slot < system->leaves_end)
                qd_forget_start(&flat->scalars.items[declared->first + k]);
        }
    }
}

static qd_status flatten_again(qd_flat *flat, const qd_system *system, qd_error *error) {
    const qd_text_origin *origin = qd_modelica_origin(system);
    QD_TRY(qd_flatten(flat, origin->path, origin->text, &origin->options, error));
    if (strcmp(flat->hash, system->hash) != 0 || flat->variables.count != system->variable_count)
        return qd_fail(error, QD_REFUSED, "%s has changed since it was loaded", origin->path);
    forget_starts_of_aliases(flat, system);
    return QD_OK;
}

qd_status qd_template_of_system(qd_templates *templates, const qd_system *system, uint32_t *number,
                                qd_error *error) {
    assert(qd_has_template(system));
    qd_template *fresh = NULL;
    QD_TRY(enter(templates, &(qd_template){.system = system}, number, &fresh, error));
    if (!fresh)
        return QD_OK;
    return qd_modelica_origin(system) ? flatten_again(&fresh->flat, system, error)
                                      : qd_flatten_callbacks(&fresh->flat, system, error);
}

qd_status qd_template_of_text(qd_templates *templates, const char *name, const char *text,
                              uint32_t *number, qd_error *error) {
    qd_template *fresh = NULL;
    QD_TRY(enter(templates, &(qd_template){.text = text}, number, &fresh, error));
    if (!fresh)
        return QD_OK;
    QD_TRY(qd_flatten(&fresh->flat, name, text, NULL, error));
    const qd_sources *sources = &fresh->flat.sources;
    fresh->text = sources->files.items[qd_count_built_in(sources)].text;
    return QD_OK;
}

void qd_templates_free(qd_templates *templates) {
    for (size_t i = 0; i < templates->all.count; i++) {
        qd_flat_free(&templates->all.items[i]->flat);
        free(templates->all.items[i]);
    }
    free(templates->all.items);
    free(templates->index.cells);
}
