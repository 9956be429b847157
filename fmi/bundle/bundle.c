#include "bundle/bundle.h"

#include "base/hash.h"

uint64_t qd_outline_of(const qd_system *system) {
    uint64_t hash = qd_hash_mix(system->slot_count, system->node_count);
    for (uint32_t v = 0; v < system->variable_count; v++)
        hash = qd_hash_text(hash + qd_hash_bytes(system->bindings[v],
                                                 system->variables[v].size * sizeof(qd_binding)),
                            system->variables[v].name);
    return hash;
}

static void archive_texts(const char *const **texts, size_t *count, qd_archive *archive,
                          qd_arena *arena) {
    qd_archive_bytes(archive, count, sizeof *count);
    const char **own = QD_NEW(arena, const char *, *count + 1);
    for (size_t i = 0; own && i < *count; i++) {
        own[i] = archive->is_restoring ? NULL : (*texts)[i];
        qd_archive_text(archive, &own[i], arena);
    }
    *texts = own;
}

static void archive_options(qd_modelica_options *options, qd_archive *archive, qd_arena *arena) {
    qd_archive_text(archive, &options->model, arena);
    archive_texts(&options->libraries, &options->library_count, archive, arena);
    archive_texts(&options->library_folders, &options->library_folder_count, archive, arena);
    archive_texts(&options->modifiers, &options->modifier_count, archive, arena);
    QD_ARCHIVE(archive, options->assignment_count);
    qd_assignment *own = QD_NEW(arena, qd_assignment, options->assignment_count + 1);
    for (size_t i = 0; own && i < options->assignment_count; i++) {
        if (!archive->is_restoring)
            own[i] = options->assignments[i];
        qd_archive_text(archive, &own[i].name, arena);
        QD_ARCHIVE(archive, own[i].value);
    }
    options->assignments = own;
}

/* Only the leaves' tolerances are kept, so the survey has no columns. */
static void archive_tolerances(qd_survey **survey, qd_archive *archive) {
    bool is_there = *survey;
    QD_ARCHIVE(archive, is_there);
    if (is_there && archive->is_restoring && !(*survey = qd_survey_new(0)))
        qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
    if (!*survey)
        return;
    (*survey)->term_sizes.count = 0;
    (*survey)->gives_tolerances_only = true;
    qd_survey_archive(*survey, archive);
}

void qd_bundle_archive(qd_bundle *bundle, qd_archive *archive) {
    qd_arena *arena = &bundle->journal.arena;
    qd_settings *settings = &bundle->settings;
    const char **texts[] = {&bundle->token, &bundle->path, &bundle->text, &settings->method};
    for (size_t i = 0; i < QD_COUNT(texts); i++)
        qd_archive_text(archive, texts[i], arena);
    double *numbers[] = {&settings->rtol, &settings->atol, &settings->start, &settings->stop};
    for (size_t i = 0; i < QD_COUNT(numbers); i++)
        QD_ARCHIVE(archive, *numbers[i]);
    QD_ARCHIVE(archive, settings->seed);
    QD_ARCHIVE(archive, bundle->is_file);
    QD_ARCHIVE(archive, bundle->outline);
    archive_tolerances(&bundle->tolerances, archive);
    archive_options(&bundle->options, archive, arena);
    QD_ARCHIVE(archive, bundle->scalar_count);
    qd_archive_copy(archive, (void *)&bundle->scalars, bundle->scalar_count * sizeof(qd_fmu_scalar),
                    arena);
    qd_journal_archive(&bundle->journal, archive);
    if (arena->exhausted)
        qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
}

void qd_bundle_free(qd_bundle *bundle) {
    qd_survey_free(bundle->tolerances);
    qd_journal_free(&bundle->journal);
}
