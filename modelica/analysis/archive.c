#include "analysis/archive.h"

#include "system/finish.h"

typedef struct walk {
    qd_archive *archive;
    qd_arena *arena;
} walk;

/* A pointer to plain items, which restoring puts in the arena. */
#define TABLE(to, items, count)                                                                    \
    qd_archive_copy((to).archive, (void *)&(items), (size_t)(count) * sizeof *(items), (to).arena)

/* The same for items that the caller then walks through. It gives their address, or NULL once the
 * archive has failed. */
#define ITEMS(to, items, count)                                                                    \
    room_for(to, (void *)&(items), count, sizeof(__typeof__(*(items))[1]))

static void *room_for(walk to, void *pointer, size_t count, size_t size) {
    void *items = NULL;
    if (to.archive->is_restoring) {
        items = qd_arena_array(to.arena, count, size);
        memcpy(pointer, (const void *)&items, sizeof items);
        if (to.arena->exhausted)
            qd_archive_fail(to.archive, QD_NO_MEMORY, "out of memory");
    }
    memcpy((void *)&items, pointer, sizeof items);
    return to.archive->has_failed ? NULL : items;
}

static void walk_texts(walk to, const char *const **texts, uint32_t count) {
    const char **items = (const char **)ITEMS(to, *texts, count);
    for (uint32_t i = 0; items && i < count; i++)
        qd_archive_text(to.archive, &items[i], to.arena);
}

static void walk_pattern(walk to, qd_pattern *pattern) {
    QD_ARCHIVE(to.archive, pattern->term_count);
    QD_ARCHIVE(to.archive, pattern->operand_count);
    QD_ARCHIVE(to.archive, pattern->datum_count);
    bool has_terms = pattern->terms != NULL;
    QD_ARCHIVE(to.archive, has_terms);
    if (has_terms)
        TABLE(to, pattern->terms, pattern->term_count);
    for (uint32_t i = 0; pattern->terms && i < pattern->term_count; i++)
        if (pattern->terms[i].op == QD_OP_CALLEE)
            qd_archive_fail(to.archive, QD_REFUSED, "it calls a function");
}

static void walk_counts(qd_archive *archive, qd_system *system) {
    uint32_t *const counts[] = {
        &system->state_count,      &system->leaves_end,  &system->continuous_end,
        &system->discrete_end,     &system->slot_count,  &system->first_action,
        &system->node_count,       &system->shape_count, &system->memory_count,
        &system->clock_count,      &system->delay_count, &system->variable_count,
        &system->input_rate_count, &system->proxy_count, &system->initial,
        &system->terminal,         &system->impulse_gain};
    for (size_t i = 0; i < QD_COUNT(counts); i++)
        QD_ARCHIVE(archive, *counts[i]);
}

static void walk_equations(walk to, qd_system *system) {
    qd_shape *shapes = ITEMS(to, system->shapes, system->shape_count);
    if (shapes)
        QD_ARCHIVE_ITEMS(to.archive, shapes, system->shape_count);
    TABLE(to, system->nodes, system->node_count);
    TABLE(to, system->node_places, system->node_count);
    uint32_t last = system->node_count - 1, operand_count = 0;
    if (system->node_count > 0 && !to.archive->has_failed)
        operand_count = system->nodes[last].operands + qd_shape_of(system, last)->operand_count;
    TABLE(to, system->operands, operand_count);
    TABLE(to, system->memories, system->memory_count);
    TABLE(to, system->clocks, system->clock_count);
    TABLE(to, system->delays, system->delay_count);
    TABLE(to, system->input_rates, system->input_rate_count);
    TABLE(to, system->proxies, system->proxy_count);
}

static void walk_variables(walk to, qd_system *system) {
    qd_variable *variables = ITEMS(to, system->variables, system->variable_count);
    const qd_binding **bindings =
        (const qd_binding **)ITEMS(to, system->bindings, system->variable_count);
    for (uint32_t v = 0; variables && bindings && v < system->variable_count; v++) {
        qd_variable *it = &variables[v];
        QD_ARCHIVE_ITEMS(to.archive, it, 1);
        if (to.archive->is_restoring)
            it->name = it->unit = it->description = NULL;
        qd_archive_text(to.archive, &it->name, to.arena);
        qd_archive_text(to.archive, &it->unit, to.arena);
        qd_archive_text(to.archive, &it->description, to.arena);
        TABLE(to, bindings[v], it->size);
    }
}

static void walk_description(walk to, qd_modelica_system *made) {
    qd_system *system = &made->system;
    qd_experiment *experiment = &system->experiment;
    QD_ARCHIVE(to.archive, *experiment);
    const char **const texts[] = {&system->name,       &system->hash,       &system->file,
                                  &experiment->method, &experiment->record, &experiment->time_unit};
    for (size_t i = 0; i < QD_COUNT(texts); i++) {
        *texts[i] = to.archive->is_restoring ? NULL : *texts[i];
        qd_archive_text(to.archive, texts[i], to.arena);
    }
    QD_ARCHIVE(to.archive, made->message_count);
    QD_ARCHIVE(to.archive, made->place_count);
    walk_texts(to, &system->messages, made->message_count);
    walk_texts(to, &system->places, made->place_count);
}

static void walk_formulas(walk to, qd_formulas *formulas) {
    size_t count = formulas->patterns.count;
    QD_ARCHIVE(to.archive, count);
    if (!QD_RESERVE(&formulas->patterns, count))
        qd_archive_fail(to.archive, QD_NO_MEMORY, "out of memory");
    for (size_t i = 0; i < count && !to.archive->has_failed; i++) {
        if (to.archive->is_restoring)
            formulas->patterns.items[formulas->patterns.count++] = (qd_pattern){0};
        walk_pattern(to, &formulas->patterns.items[i]);
    }
    QD_ARCHIVE_VECTOR(to.archive, &formulas->operands);
    QD_ARCHIVE(to.archive, formulas->longest);
}

static void walk_plan(walk to, qd_plan *plan, qd_slot slot_count) {
    walk_formulas(to, &plan->formulas);
    qd_archive_array(to.archive, (void *)&plan->steps, &plan->step_count, sizeof *plan->steps);
    QD_ARCHIVE(to.archive, plan->cell_count);
    QD_ARCHIVE(to.archive, plan->homotopy);
    QD_ARCHIVE(to.archive, plan->preset_count);
    QD_ARCHIVE(to.archive, plan->input_count);
    QD_ARCHIVE(to.archive, plan->past_count);
    QD_ARCHIVE(to.archive, plan->nominal_count);
    TABLE(to, plan->numbers, plan->cell_count);
    TABLE(to, plan->is_structural, slot_count);
    qd_preset *presets = ITEMS(to, plan->presets, plan->preset_count);
    if (presets)
        QD_ARCHIVE_ITEMS(to.archive, presets, plan->preset_count);
    TABLE(to, plan->inputs, plan->input_count);
    TABLE(to, plan->pasts, plan->past_count);
    TABLE(to, plan->nominals, plan->nominal_count);
}

/* Restored residuals of one structure share their terms again, which go into `formulas`. */
static void walk_residual(walk to, qd_residual *residual, qd_formulas *formulas) {
    walk_pattern(to, &residual->pattern);
    TABLE(to, residual->positions, residual->pattern.operand_count);
    if (!to.archive->is_restoring || to.archive->has_failed)
        return;
    uint32_t number = qd_add_pattern(formulas, &residual->pattern);
    if (number == UINT32_MAX)
        qd_archive_fail(to.archive, QD_NO_MEMORY, "out of memory");
    else
        residual->pattern = formulas->patterns.items[number];
}

static void walk_definitions(walk to, qd_modelica_system *made) {
    qd_definition *definitions = ITEMS(to, made->definitions, made->system.shape_count);
    for (uint32_t i = 0; definitions && i < made->system.shape_count; i++) {
        const qd_shape *shape = &made->system.shapes[i];
        if (!shape->is_loop) {
            walk_pattern(to, &definitions[i].pattern);
            continue;
        }
        qd_residual *residuals = ITEMS(to, definitions[i].residuals, shape->results);
        for (uint32_t k = 0; residuals && k < shape->results; k++)
            walk_residual(to, &residuals[k], &made->plan.formulas);
    }
}

void qd_archive_assembled(qd_modelica_system *made, qd_archive *archive) {
    qd_system *system = &made->system;
    walk to = {archive, &system->arena};
    if (made->externals.callees.count + made->externals.functions.count > 0)
        qd_archive_fail(archive, QD_REFUSED, "it calls a function");
    walk_counts(archive, system);
    walk_equations(to, system);
    walk_variables(to, system);
    walk_description(to, made);
    walk_plan(to, &made->plan, system->slot_count);
    walk_definitions(to, made);
    if (archive->is_restoring && !archive->has_failed && !qd_system_finish(system, &system->arena))
        qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
}
