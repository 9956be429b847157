#include "load.h"

#include "analysis/assemble.h"
#include "analysis/rewrite.h"
#include "base/pages.h"
#include "functions/external_run.h"
#include "system_cache.h"

enum {
    MANY_SCALARS = 100000
};

static const qd_modelica_system *made_of(const qd_system *system) {
    return (const qd_modelica_system *)system;
}

static qd_status get_program(const qd_system *system, qd_request request,
                             const qd_program **program, qd_error *error) {
    return qd_programs_get(made_of(system)->programs, request, program, error);
}

static void optimize(const qd_system *system) {
    qd_programs_optimize(made_of(system)->programs);
}

static qd_status initialize(const qd_system *system, const qd_program *program,
                            const qd_settings *settings, const qd_frame *frame, double *nominals,
                            qd_error *error) {
    const qd_modelica_system *made = made_of(system);
    qd_external_run *externals = NULL;
    if (system->has_side_effects || made->externals.functions.count > 0) {
        qd_error failure;
        qd_external_run_free(*qd_externals_in(program, frame));
        externals = *qd_externals_in(program, frame) =
            qd_external_run_new(&made->externals, &failure);
        if (!externals)
            return qd_fail(error, failure.status, "%s", failure.message);
    }
    return qd_initialize(system, &made->plan, settings, externals, frame, nominals, error);
}

static void destroy(qd_system *system) {
    qd_modelica_system *made = (qd_modelica_system *)system;
    if (made->programs)
        qd_programs_free(made->programs);
    qd_formulas_free(&made->plan.formulas);
    free(made->plan.steps);
    qd_externals_free(&made->externals);
    qd_arena_free(&made->strings);
}

static const qd_system_maker maker = {
    .program = get_program, .initialize = initialize, .optimize = optimize, .destroy = destroy};

/* Otherwise what one pass has freed would add to the peak of the next. */
static void trim_if_large(const qd_dae *model) {
    if (model->scalar_count > MANY_SCALARS)
        qd_pages_trim();
}

static qd_status analyse(qd_dae *model, qd_flat *flat, qd_modelica_system *made, qd_error *error) {
    static qd_status (*const passes[])(qd_dae *) = {qd_drop_zero_coefficients,
                                                    qd_propagate_constants,
                                                    qd_find_states,
                                                    qd_find_aliases,
                                                    qd_resolve_zero_flows,
                                                    qd_absorb_first_values,
                                                    qd_extract_events,
                                                    qd_compact_operands,
                                                    qd_sort_equations,
                                                    qd_pose_initialization,
                                                    qd_plan_initialization,
                                                    qd_tear_loops,
                                                    qd_simplify,
                                                    qd_list_tasks,
                                                    qd_merge_patterns,
                                                    qd_order_actions};
    QD_TRY(qd_model_init(model, flat, error));
    for (size_t i = 0; i < QD_COUNT(passes); i++) {
        QD_TRY(passes[i](model));
        QD_TRY(qd_model_check(model));
        qd_arena_free(&model->scratch);
        trim_if_large(model);
    }
    QD_TRY(qd_compile_externals(&flat->externals, &flat->sources, error));
    made->externals = flat->externals;
    flat->externals = (qd_externals){0};
    return qd_assemble(model, made);
}

/* NULL if memory is out. */
static qd_modelica_system *begin_system(void) {
    qd_arena arena = {0};
    qd_modelica_system *made = QD_NEW(&arena, qd_modelica_system, 1);
    if (made)
        made->system = (qd_system){.maker = &maker, .arena = arena};
    return made;
}

/* Frees it unless it `is_assembled`, or if memory is out. */
static qd_system *end_system(qd_modelica_system *made, bool is_assembled, qd_error *error) {
    if (is_assembled && !(made->programs = qd_programs_new(&made->system, made->definitions)))
        qd_out_of_memory(error);
    if (made->programs)
        return &made->system;
    qd_system_free(&made->system);
    return NULL;
}

static qd_system *make_system(qd_flat *flat, const qd_text_origin *origin, qd_error *error) {
    qd_modelica_system *made = begin_system();
    if (!made) {
        qd_out_of_memory(error);
        return NULL;
    }
    uint64_t key = origin ? qd_system_key(origin, flat) : 0;
    made->origin = origin ? qd_keep_origin(*origin, flat, &made->system.arena) : NULL;

    qd_dae model = {0};
    qd_rewriter rewriter = {.model = &model, .graph = &model.graph};
    model.rewriter = &rewriter;
    qd_status status = analyse(&model, flat, made, error);
    qd_rewriter_free(&rewriter);
    qd_model_release(&model);
    qd_flat_free(flat);
    trim_if_large(&model);
    if (status == QD_OK && origin)
        qd_keep_system(made, key, &origin->options);
    return end_system(made, status == QD_OK, error);
}

qd_system *qd_analyse_flat(qd_flat *flat, qd_error *error) {
    return make_system(flat, NULL, error);
}

const qd_text_origin *qd_modelica_origin(const qd_system *system) {
    return system->maker == &maker ? made_of(system)->origin : NULL;
}

qd_system *qd_load_source(const char *path, const char *text, const qd_modelica_options *options,
                          qd_error *error) {
    qd_flat flat = {0};
    qd_text_origin origin = {path, text, options ? *options : (qd_modelica_options){0}};
    qd_modelica_system *made = begin_system();
    qd_system *system = made ? end_system(made, qd_recall_system(made, &origin), NULL) : NULL;
    if (!system && qd_flatten(&flat, path, text, options, error) == QD_OK)
        system = make_system(&flat, &origin, error);
    qd_flat_free(&flat);
    return system;
}

qd_system *qd_modelica_read(const char *name, const char *text, const qd_modelica_options *options,
                            qd_error *error) {
    if (name && text)
        return qd_load_source(name, text, options, error);
    qd_fail(error, QD_REFUSED, "qd_modelica_read needs a name and a text");
    return NULL;
}

bool qd_is_structural_in_source(const qd_system *system, const char *name) {
    qd_elements found;
    if (system->maker != &maker || !qd_find_elements(system, name, &found))
        return false;
    for (uint32_t i = found.first; i < found.first + found.count; i++)
        if (made_of(system)->plan.is_structural[system->bindings[found.variable][i].slot])
            return true;
    return false;
}
