#include "flatten/origin.h"

static const char **keep_all(qd_arena *arena, const char *const *texts, size_t count) {
    const char **kept = QD_NEW(arena, const char *, count);
    for (size_t i = 0; kept && i < count; i++)
        kept[i] = qd_arena_string(arena, texts[i]);
    return kept;
}

static qd_modelica_options keep_options(qd_modelica_options given, qd_arena *arena) {
    qd_assignment *assignments = QD_NEW(arena, qd_assignment, given.assignment_count);
    for (size_t i = 0; assignments && i < given.assignment_count; i++)
        assignments[i] = (qd_assignment){qd_arena_string(arena, given.assignments[i].name),
                                         given.assignments[i].value};
    given.model = qd_arena_string(arena, given.model);
    given.libraries = keep_all(arena, given.libraries, given.library_count);
    given.library_folders = keep_all(arena, given.library_folders, given.library_folder_count);
    given.modifiers = keep_all(arena, given.modifiers, given.modifier_count);
    given.assignments = assignments;
    return given;
}

size_t qd_count_built_in(const qd_sources *sources) {
    size_t count = 0;
    while (count < sources->files.count &&
           strcmp(sources->files.items[count].name, QD_BUILT_IN) == 0)
        count++;
    return count;
}

const qd_text_origin *qd_keep_origin(qd_text_origin given, const qd_flat *flat, qd_arena *arena) {
    size_t own = qd_count_built_in(&flat->sources);
    const qd_source *first = &flat->sources.files.items[own];
    if (flat->sources.files.count == own + 1 && strcmp(first->name, given.path) == 0)
        given.text = first->text;
    return qd_copy_origin(given, arena);
}

const qd_text_origin *qd_copy_origin(qd_text_origin given, qd_arena *arena) {
    qd_text_origin kept = {qd_arena_string(arena, given.path), qd_arena_string(arena, given.text),
                           keep_options(given.options, arena)};
    return qd_arena_copy(arena, &kept, 1, sizeof kept);
}
