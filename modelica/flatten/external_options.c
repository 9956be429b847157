#include "flatten/external_options.h"

#include "base/linkage.h"
#include "flatten/foreign.h"
#include "flatten/libraries.h"

#include <glob.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

const qd_modifier *qd_external_annotation(const qd_scope *scope, const char *name) {
    const qd_modifier *found = qd_find_modifier(scope->definition->external->annotation, name);
    return found ? found : qd_find_modifier(scope->definition->annotation, name);
}

/* An annotation's string, or its array of them; no items if it is absent. */
static qd_value strings_of(qd_flattener *f, qd_scope *scope, const char *name) {
    const qd_modifier *entry = qd_external_annotation(scope, name);
    qd_interpreter_state before = qd_visit(f, scope, QD_NONE);
    qd_value given = entry && entry->value ? qd_value_of(f, entry->value) : qd_new_vector(f, 0);
    qd_value strings = qd_new_vector(f, qd_count_of(given));
    f->place = scope->definition->external->place;
    for (uint32_t i = 0; i < qd_count_of(given); i++) {
        if (qd_item_of(given, i).kind != QD_TEXT)
            qd_refuse(f, "%s must be a string", name);
        strings.items->at[i] = qd_text_value(qd_known_text(f, qd_item_of(given, i)));
    }
    f->at = before;
    return strings;
}

/* ---- Folders ---- */

static const char *folder_of(qd_flattener *f, const qd_scope *scope) {
    const char *file = qd_position_of(&f->flat->sources, scope->definition->external->place).file;
    const char *slash = strrchr(file, '/');
    return slash ? QD_SAY(f, "%.*s/.", (int)(slash - file), file) : ".";
}

static bool holds(qd_flattener *f, const char *folder, const char *file) {
    return access(QD_SAY(f, "%s/%s", folder, file), F_OK) == 0;
}

/* The folder of the outermost package, or else the file's own. */
static const char *top_folder(qd_flattener *f, const char *folder) {
    while (holds(f, folder, "package.mo") && holds(f, folder, "../package.mo"))
        folder = QD_SAY(f, "%s/..", folder);
    return folder;
}

/* Each run loads the libraries, perhaps from another working folder, so the path is made absolute.
 * One that does not exist is left out. */
static void add_folder(qd_flattener *f, qd_value folders, const char *given) {
    char *folder = qd_allocate(&f->reader, &f->scratch, PATH_MAX, 1);
    if (realpath(given, folder))
        folders.items->at[folders.items->count++] = qd_text_value(folder);
}

/* Those that an annotation names, the usual ones, and the function's own. `usual` ends with NULL.
 */
static qd_value folders_for(qd_flattener *f, qd_scope *scope, const char *annotation,
                            const char *const *usual) {
    const char *own = folder_of(f, scope);
    qd_value given = strings_of(f, scope, annotation);
    uint32_t most = given.items->count + 1;
    for (const char *const *it = usual; *it; it++)
        most++;
    qd_value folders = qd_new_vector(f, most);
    folders.items->count = 0;
    for (uint32_t i = 0; i < given.items->count; i++) {
        const char *address = given.items->at[i].text;
        bool is_relative = address[0] != '/' && !strstr(address, ":/");
        add_folder(f, folders,
                   is_relative ? QD_SAY(f, "%s/%s", own, address) : qd_resolve_uri(f, address));
    }
    for (; *usual; usual++)
        add_folder(f, folders, QD_SAY(f, "%s/Resources/%s", top_folder(f, own), *usual));
    add_folder(f, folders, own);
    return folders;
}

static qd_value library_folders(qd_flattener *f, qd_scope *scope) {
    qd_value outer = folders_for(f, scope, "LibraryDirectory", (const char *[]){"Library", NULL});
    qd_value folders = qd_new_vector(f, 2 * outer.items->count);
    folders.items->count = 0;
    for (uint32_t i = 0; i < outer.items->count; i++) {
        add_folder(f, folders, outer.items->at[i].text);
        add_folder(f, folders, QD_SAY(f, "%s/linux64", outer.items->at[i].text));
    }
    return folders;
}

/* ---- Libraries ---- */

static bool is_lapack(const char *library) {
    return strcasecmp(library, "lapack") == 0;
}

static bool is_in_folders(qd_flattener *f, qd_value folders, const char *library) {
    for (uint32_t i = 0; i < folders.items->count; i++)
        if (holds(f, folders.items->at[i].text, QD_SAY(f, "lib%s.so", library)) ||
            holds(f, folders.items->at[i].text, QD_SAY(f, "lib%s.a", library)))
            return true;
    return false;
}

static bool is_installed(qd_flattener *f, const char *library) {
    const char *pattern = QD_SAY(f, "/usr/{lib,lib64,lib/*-gnu,local/lib}/lib%s.{so,a}", library);
    glob_t found = {0};
    bool is_there = glob(pattern, GLOB_BRACE, NULL, &found) == 0;
    globfree(&found);
    return is_there;
}

static bool has_binary(qd_flattener *f, qd_value folders, const char *library) {
    return !library[0] || is_lapack(library) || is_in_folders(f, folders, library) ||
           is_installed(f, library);
}

static const char *search_sources(qd_flattener *f, qd_scope *scope, const char *name) {
    qd_value libraries = strings_of(f, scope, "Library"), binaries = library_folders(f, scope);
    bool is_wanted = false;
    for (uint32_t i = 0; i < libraries.items->count; i++)
        is_wanted |= !has_binary(f, binaries, libraries.items->at[i].text);
    qd_value folders =
        folders_for(f, scope, "SourceDirectory", (const char *[]){"Source", "C-Sources", NULL});
    qd_file_name file;
    for (uint32_t i = 0; is_wanted && i < folders.items->count; i++)
        if (qd_find_definition(folders.items->at[i].text, name, &file))
            return QD_KEEP(f, "%s", file.text);
    return NULL;
}

/* The file that stands in for a Library without a binary, or NULL. */
static const char *source_of(qd_flattener *f, qd_scope *scope, const char *name) {
    if (!qd_external_annotation(scope, "Library"))
        return NULL;
    qd_map *sources = &qd_foreign_of(f)->sources;
    const char *key = QD_SAY(f, "%p %s", (void *)scope->definition, name);
    const char **known = qd_map_find(sources, key, strlen(key));
    if (known)
        return *known;
    const char *found = search_sources(f, scope, name);
    *(const char **)qd_map_add(&f->reader, sources, key, strlen(key), sizeof found) = found;
    return found;
}

bool qd_is_built_from_sources(qd_flattener *f, qd_scope *scope, const char *name) {
    return source_of(f, scope, name);
}

/* ---- Flags ---- */

static void add(qd_flattener *f, qd_externals *to, qd_texts *list, const char *text) {
    const char *copy = qd_format(&f->reader, &to->arena, "%s", text);
    QD_APPEND(f, list, copy);
}

static bool add_once(qd_flattener *f, qd_externals *to, qd_texts *list, const char *text) {
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return false;
    add(f, to, list, text);
    return true;
}

static void add_include_folders(qd_flattener *f, qd_externals *to, qd_value folders) {
    for (uint32_t i = 0; i < folders.items->count; i++)
        add_once(f, to, &to->flags, QD_SAY(f, "-I%s", folders.items->at[i].text));
}

static void add_library(qd_flattener *f, qd_externals *to, qd_value folders, const char *library) {
    /* By the name that it has without its package for development. */
    if (is_lapack(library) && !is_in_folders(f, folders, library)) {
        add_once(f, to, &to->flags, "-l:liblapack.so.3");
        return;
    }
    for (uint32_t i = 0; i < folders.items->count; i++)
        if (add_once(f, to, &to->flags, QD_SAY(f, "-L%s", folders.items->at[i].text))) {
            add(f, to, &to->flags, "-Xlinker");
            add(f, to, &to->flags, QD_SAY(f, "-rpath=%s", folders.items->at[i].text));
        }
    add_once(f, to, &to->flags, QD_SAY(f, "-l%s", library));
}

static void add_code(qd_flattener *f, qd_scope *scope, const char *name, qd_externals *to) {
    const char *source = source_of(f, scope, name);
    if (source) {
        add_once(f, to, &to->flags, source);
        add_once(f, to, &to->flags,
                 QD_SAY(f, "-I%.*s", (int)(basename(source) - source - 1), source));
    }
    qd_value libraries = strings_of(f, scope, "Library"), folders = library_folders(f, scope);
    for (uint32_t i = 0; i < libraries.items->count; i++) {
        const char *library = libraries.items->at[i].text;
        if (library[0] && (!source || has_binary(f, folders, library)))
            add_library(f, to, folders, library);
    }
}

void qd_read_external_options(qd_flattener *f, qd_scope *scope, const char *name,
                              qd_externals *to) {
    add_include_folders(
        f, to, folders_for(f, scope, "IncludeDirectory", (const char *[]){"Include", NULL}));
    qd_value includes = strings_of(f, scope, "Include");
    for (uint32_t i = 0; i < includes.items->count; i++)
        add_once(f, to, &to->includes, includes.items->at[i].text);
    if (qd_external_annotation(scope, "Library") && !qd_is_utility(name))
        add_code(f, scope, name, to);
}
