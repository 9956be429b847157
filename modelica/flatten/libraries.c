#include "flatten/libraries.h"

#include "base/journal.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static const char standard_library[] = "Modelica";
static const char standard_repository[] = "https://github.com/modelica/ModelicaStandardLibrary";
static const char newest_standard[] = "4.1.0", last_standard_3[] = "3.2.3";

static bool is_folder(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

static bool holds(qd_flattener *f, const char *folder, const char *entry) {
    return access(QD_SAY(f, "%s/%s", folder, entry), F_OK) == 0;
}

/* NULL, with errno set, if there is no such file. */
static const char *real_path(qd_flattener *f, const char *path) {
    char resolved[PATH_MAX];
    return realpath(*path ? path : ".", resolved) ? QD_KEEP(f, "%s", resolved) : NULL;
}

const char *qd_entries_of(qd_flattener *f, const char *folder) {
    struct dirent **entries = NULL;
    int count = scandir(*folder ? folder : ".", &entries, NULL, alphasort);
    qd_require_memory(&f->reader, count >= 0 || errno != ENOMEM);
    if (count < 0)
        return NULL;
    size_t size = 1;
    for (int i = 0; i < count; i++)
        size += strlen(entries[i]->d_name) + 1;
    char *names = QD_NEW(&f->reader.arena, char, size), *end = names;
    for (int i = 0; i < count; i++) {
        if (names)
            end = stpcpy(end, entries[i]->d_name) + 1;
        free(entries[i]);
    }
    free(entries);
    qd_require_memory(&f->reader, names);
    return names;
}

/* ---- What a library says of itself (specification 3.6, section 18.8) ---- */

static const char *version_in(const qd_modifier *entries) {
    const qd_modifier *entry = qd_find_modifier(entries, "version");
    return entry && entry->value && entry->value->kind == QD_SYNTAX_STRING ? entry->value->text
                                                                           : "";
}

static void add_stand_ins(qd_reader *reader, qd_arena *arena, qd_library *library,
                          const qd_syntax *value) {
    for (value = value->kind == QD_SYNTAX_ARRAY ? value->items : value; value;
         value = value->next) {
        if (value->kind != QD_SYNTAX_STRING)
            continue;
        qd_version *version = qd_allocate(reader, arena, 1, sizeof *version);
        *version =
            (qd_version){qd_format(reader, arena, "%s", value->text), library->stands_in_for};
        library->stands_in_for = version;
    }
}

static void read_versions(qd_reader *reader, qd_arena *arena, qd_library *library) {
    qd_require(reader, qd_sources_read(reader->sources, library->file, reader->error));
    const qd_element *read = qd_parse(reader, 0).contents->classes.first;
    if (!read)
        return;
    const qd_modifier *entries = read->definition->annotation;
    if (!*library->name)
        library->name = qd_format(reader, arena, "%s", read->name);
    if (*version_in(entries))
        library->version = qd_format(reader, arena, "%s", version_in(entries));
    const qd_modifier *conversion = qd_find_modifier(entries, "conversion");
    for (entries = conversion ? conversion->children : NULL; entries; entries = entries->next)
        if (entries->value && strcmp(entries->name, "noneFromVersion") == 0)
            add_stand_ins(reader, arena, library, entries->value);
}

static void try_reading_versions(qd_reader *reader, qd_arena *arena, qd_library *library) {
    if (!setjmp(reader->escape))
        read_versions(reader, arena, library);
}

/* With a reader of its own, since a version that is passed over is no part of the model's text. A
 * fault in the file is reported only if the library is taken. */
void qd_examine_library(qd_flattener *f, qd_library *library) {
    if (library->is_examined)
        return;
    library->is_examined = true;
    library->version = library->version ? library->version : "";
    qd_sources sources = {0};
    qd_error error = {0};
    qd_reader reader = {.sources = &sources, .error = &error};
    try_reading_versions(&reader, &f->reader.arena, library);
    qd_reader_free(&reader);
    qd_sources_free(&sources);
    qd_require_memory(&f->reader, error.status != QD_NO_MEMORY);
    library->name = qd_keep_name(&f->reader, library->name, strlen(library->name));
}

static const char *version_of(qd_flattener *f, qd_library *library) {
    if (!library->version)
        qd_examine_library(f, library);
    return library->version;
}

static unsigned long take_number(const char **version) {
    if (!isdigit((unsigned char)**version))
        return 0;
    char *end = NULL;
    unsigned long number = strtoul(*version, &end, 10);
    *version = end + (*end == '.');
    return number;
}

/* As strcmp. 3.2 is 3.2.0, what follows a plus does not count, and "2 Beta" comes before 2. */
static int compare_versions(const char *a, const char *b) {
    while (isdigit((unsigned char)*a) || isdigit((unsigned char)*b)) {
        unsigned long first = take_number(&a), second = take_number(&b);
        if (first != second)
            return first < second ? -1 : 1;
    }
    size_t rest_a = strcspn(a, "+"), rest_b = strcspn(b, "+");
    if (rest_a == 0 || rest_b == 0)
        return (rest_a == 0) - (rest_b == 0);
    return strncmp(a, b, rest_a > rest_b ? rest_a : rest_b);
}

/* ---- Where libraries are (section 13.3) ---- */

typedef struct search {
    size_t rank;
    const char *only; /* the one name that is sought, or NULL */
} search;

static void add_library(qd_flattener *f, search where, qd_library library) {
    library.rank = where.rank;
    if (!*library.name)
        qd_examine_library(f, &library);
    if (!*library.name || (where.only && library.name != where.only))
        return;
    qd_library **end = &f->libraries->found;
    for (; *end; end = &(*end)->next)
        if ((*end)->name == library.name && strcmp((*end)->file, library.file) == 0)
            return;
    *end = QD_MAKE(&f->reader, qd_library);
    **end = library;
}

/* A library that is stored as "Name" or "Name VERSION", in the first `length` bytes of `entry`. */
static qd_library stored_as(qd_flattener *f, const char *entry, size_t length, const char *file) {
    const char *blank = memchr(entry, ' ', length), *end = entry + length;
    qd_library library = {
        .name = qd_keep_name(&f->reader, entry, (size_t)((blank ? blank : end) - entry)),
        .file = file};
    if (blank && isdigit((unsigned char)blank[1]))
        library.version = QD_KEEP(f, "%.*s", (int)(end - blank - 1), blank + 1);
    return library;
}

/* False if there is no library at `path`. The folder of a clone is named after its repository, and
 * so tells nothing of a package that fills it. */
static bool add_stored(qd_flattener *f, search where, const char *path, bool has_any_name) {
    const char *entry = basename(path), *extension = strrchr(entry, '.');
    if (extension && strcmp(extension, ".mo") == 0 && strcmp(entry, "package.mo") != 0 &&
        !is_folder(path)) {
        add_library(f, where, stored_as(f, entry, (size_t)(extension - entry), path));
        return true;
    }
    if (!holds(f, path, "package.mo"))
        return false;
    const char *file = QD_KEEP(f, "%s/package.mo", path);
    add_library(f, where,
                has_any_name || holds(f, path, ".git") ? (qd_library){.name = "", .file = file}
                                                       : stored_as(f, entry, strlen(entry), file));
    return true;
}

/* Any other folder in it may be a repository, with libraries at its top. */
static void search_folder(qd_flattener *f, search where, const char *folder, bool goes_deeper) {
    for (const char *entry = qd_entries_of(f, folder); entry && *entry;
         entry += strlen(entry) + 1) {
        if (*entry == '.' || (where.only && strncmp(entry, where.only, strlen(where.only)) != 0))
            continue;
        const char *path = QD_KEEP(f, "%s/%s", folder, entry);
        if (!add_stored(f, where, path, false) && goes_deeper)
            search_folder(f, where, path, false);
    }
}

/* A library, or a folder of them. False if it does not exist. */
static bool search_root(qd_flattener *f, size_t rank, const char *given) {
    const char *path = *given ? real_path(f, given) : NULL;
    if (path && strcmp(basename(path), "package.mo") == 0)
        path = QD_KEEP(f, "%.*s", (int)(basename(path) - 1 - path), path);
    if (path && !add_stored(f, (search){.rank = rank}, path, true))
        search_folder(f, (search){.rank = rank}, path, true);
    return path;
}

/* Folders with colons between them. Returns the next rank. */
static size_t search_list(qd_flattener *f, size_t rank, const char *list) {
    while (list && *list) {
        size_t length = strcspn(list, ":");
        search_root(f, rank++, QD_KEEP(f, "%.*s", (int)length, list));
        list += length + (list[length] == ':');
    }
    return rank;
}

bool qd_modelica_library_folder(char *path, size_t size) {
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (data && *data == '/')
        return (size_t)snprintf(path, size, "%s/qdevs/libraries", data) < size;
    return home && *home &&
           (size_t)snprintf(path, size, "%s/.local/share/qdevs/libraries", home) < size;
}

void qd_find_libraries(qd_flattener *f) {
    f->libraries = QD_MAKE(&f->reader, qd_libraries);
    f->libraries->top = QD_MAKE(&f->reader, qd_class);
    size_t rank = 0;
    for (; rank < f->options->library_folder_count; rank++)
        if (!search_root(f, rank, f->options->library_folders[rank]))
            qd_require(&f->reader,
                       qd_fail(f->reader.error, QD_REFUSED, "there is no folder of libraries '%s'",
                               f->options->library_folders[rank]));
    if (qd_is_replaying()) /* an exported model has brought its libraries */
        return;
    rank = search_list(f, rank + 1, getenv("MODELICAPATH")); /* one is for qd_find_library_in */
    char own[PATH_MAX];
    if (qd_modelica_library_folder(own, sizeof own))
        search_root(f, rank++, own);
    const char *theirs = getenv("OPENMODELICALIBRARY"), *home = getenv("HOME");
    if (theirs)
        search_list(f, rank, theirs);
    else if (home)
        search_root(f, rank, QD_KEEP(f, "%s/.openmodelica/libraries", home));
}

void qd_find_library_in(qd_flattener *f, const char *folder, const char *name) {
    const char *path = real_path(f, folder);
    if (path)
        search_folder(f, (search){f->options->library_folder_count, name}, path, false);
}

/* ---- Which version to take ---- */

typedef enum fit {
    UNFIT,
    UNVERSIONED,
    STAND_IN,
    EXACT
} fit;

/* An exact fit is told without reading a library whose version is in its folder's name. */
static bool fits(qd_flattener *f, qd_library *library, const char *version, fit least) {
    if (least < EXACT && *version && library->version &&
        compare_versions(library->version, version) != 0)
        qd_examine_library(f, library);
    if (!*version || compare_versions(version_of(f, library), version) == 0)
        return true;
    for (const qd_version *old = library->stands_in_for; old; old = old->next)
        if (compare_versions(old->text, version) == 0)
            return least <= STAND_IN;
    return least <= UNVERSIONED && !*library->version;
}

static const qd_need *next_need(const qd_need *need, const char *name) {
    while (need && strcmp(need->name, name) != 0)
        need = need->next;
    return need;
}

/* It must fit the first need this well, and the others at all. */
static bool meets_needs(qd_flattener *f, qd_library *library, fit least) {
    for (const qd_need *need = next_need(f->libraries->needs, library->name); need;
         need = next_need(need->next, library->name)) {
        if (!fits(f, library, need->version, least))
            return false;
        least = UNVERSIONED;
    }
    return true;
}

/* The newest in the first folder that has any. */
static qd_library *best_version(qd_flattener *f, const char *name, fit least) {
    qd_library *best = NULL;
    for (qd_library *each = f->libraries->found; each; each = each->next) {
        if (each->name != name || (best && each->rank > best->rank) || !meets_needs(f, each, least))
            continue;
        if (!best || each->rank < best->rank ||
            compare_versions(version_of(f, each), version_of(f, best)) > 0)
            best = each;
    }
    return best;
}

static qd_library *taken_version(const qd_flattener *f, const char *name) {
    qd_library *library = f->libraries->found;
    while (library && !(library->is_taken && strcmp(library->name, name) == 0))
        library = library->next;
    return library;
}

/* What is read before the model is chosen is its own, and the model's file is the last of that. */
static void add_need(qd_flattener *f, qd_need need) {
    qd_need **link = &f->libraries->needs;
    while (f->top && *link)
        link = &(*link)->next;
    need.next = *link;
    *link = QD_MAKE(&f->reader, qd_need);
    **link = need;
}

static bool is_used_by(const qd_flattener *f, const char *name, const char *user) {
    const qd_need *need = next_need(f->libraries->needs, name);
    while (need && need->user != user)
        need = next_need(need->next, name);
    return need;
}

/* Of two libraries that use each other, the later has been accepted by the earlier, which settles
 * it: ModelicaServices 4.1.0 serves Modelica 3.2.3, although it uses 4.1.0. */
void qd_note_needs(qd_flattener *f, const qd_element *user, const char *folder) {
    const qd_modifier *uses = qd_find_modifier(user->definition->annotation, "uses");
    for (const qd_modifier *entry = uses ? uses->children : NULL; entry; entry = entry->next) {
        qd_need need = {entry->name, version_in(entry->children), user->name,
                        .place = entry->place};
        qd_library *taken = taken_version(f, need.name);
        if (taken && !is_used_by(f, user->name, need.name) &&
            !fits(f, taken, need.version, UNVERSIONED))
            qd_reject(&f->reader, need.place,
                      "'%s' needs %s %s, but the model already has version %s, from %s; the "
                      "model's own 'uses' annotation decides",
                      user->name, need.name, need.version, taken->version, taken->file);
        add_need(f, need);
        if (folder && !taken)
            qd_find_library_in(f, folder, need.name);
    }
}

static bool is_mentioned(const qd_flattener *f, const char *words) {
    const qd_sources *sources = f->reader.sources;
    for (size_t i = 0; i < sources->files.count; i++)
        if (!qd_is_built_in(f, sources->files.items[i].first) &&
            strstr(sources->files.items[i].text, words))
            return true;
    return false;
}

/* Models written by hand seldom state a version, but version 4 has renamed the units. */
static void infer_standard_version(qd_flattener *f, const char *name) {
    if (!next_need(f->libraries->needs, name) && is_mentioned(f, "Modelica.SIunits") &&
        !is_mentioned(f, "Modelica.Units"))
        add_need(f, (qd_need){.name = name, .version = last_standard_3});
}

const char *qd_choose_library(qd_flattener *f, const char *name) {
    bool is_standard = strcmp(name, standard_library) == 0;
    if (is_standard)
        infer_standard_version(f, name);
    for (fit least = EXACT; least > UNFIT; least--) {
        qd_library *library = best_version(f, name, least);
        if (library) {
            library->is_taken = true;
            return library->file;
        }
    }
    if (!is_standard)
        qd_reject(&f->reader, next_need(f->libraries->needs, name)->place,
                  "no version of '%s' fits%s", name, qd_missing_library_hint(f, name));
    return NULL;
}

/* ---- What to say of one that is missing ---- */

static bool is_in_standard_repository(const char *name) {
    return strcmp(name, standard_library) == 0 || strcmp(name, "Complex") == 0 ||
           strcmp(name, "ModelicaServices") == 0;
}

static const char *source_of(qd_flattener *f, const char *name, const char *version) {
    if (!is_in_standard_repository(name))
        return "URL [TAG]";
    if (*version == '3') /* the last release stands in for all of them */
        return QD_KEEP(f, "%s v%s+build.4", standard_repository, last_standard_3);
    return QD_KEEP(f, "%s v%s", standard_repository, *version ? version : newest_standard);
}

/* "; found only 1.0, 2.0", or nothing. */
static const char *versions_found(qd_flattener *f, const char *name) {
    const char *list = "";
    for (qd_library *each = f->libraries->found; each; each = each->next)
        if (strcmp(each->name, name) == 0)
            list = QD_KEEP(f, "%s%s %s", list, *list ? "," : "; found only", version_of(f, each));
    return list;
}

/* The first need for another version than `first` asks for, or NULL. */
static const qd_need *rival_of(const qd_need *first) {
    const qd_need *need = first;
    while (need && (!*need->version || compare_versions(need->version, first->version) == 0))
        need = next_need(need->next, first->name);
    return need;
}

const char *qd_missing_library_hint(qd_flattener *f, const char *name) {
    const qd_need *need = next_need(f->libraries->needs, name), *rival = rival_of(need);
    if (taken_version(f, name) || (!need && !is_in_standard_repository(name)))
        return "";
    const char *version = need ? need->version : "", *also = "";
    if (rival) {
        qd_position position = qd_position_of(f->reader.sources, rival->place);
        also = QD_KEEP(f, ", in a version that also serves as the %s of %s:%u", rival->version,
                       position.file, position.line);
    }
    return QD_KEEP(f, "; the library %s%s%s is needed%s%s; get it with: qdevs library add %s", name,
                   *version ? " " : "", version, also, versions_found(f, name),
                   source_of(f, name, version));
}

/* ---- URIs (section 13.5) ---- */

/* NULL if the text starts otherwise, in any letter case. */
static const char *after(const char *text, const char *start) {
    return strncasecmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

/* Turns %20 into a blank, and so on. */
static const char *decoded(qd_flattener *f, const char *text) {
    char *plain = QD_KEEP(f, "%s", text), *end = plain;
    for (; *text; end++) {
        bool is_escape =
            *text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]);
        *end = (char)(is_escape ? strtol((char[]){text[1], text[2], '\0'}, NULL, 16) : *text);
        text += is_escape ? 3 : 1;
    }
    *end = '\0';
    return plain;
}

static const char *real_folder(qd_flattener *f, const char *folder) {
    const char *path = real_path(f, folder);
    if (!path)
        qd_refuse(f, "cannot find the folder %s: %s", *folder ? folder : ".", strerror(errno));
    return path;
}

static const char *folder_of_library(qd_flattener *f, const char *name, const char *uri) {
    qd_element *library = qd_find_element(&f->reader, f->libraries->top, name);
    if (library && library->path)
        qd_load_element(f, library);
    if (!library || qd_is_built_in(f, library->place))
        qd_refuse(f, "%s lies in the library '%s', which is not there%s", uri, name,
                  qd_missing_library_hint(f, name));
    const char *file = qd_position_of(f->reader.sources, library->place).file;
    return real_folder(f, QD_KEEP(f, "%.*s", (int)(basename(file) - file), file));
}

/* A class that has no folder of its own shares that of the package around it. */
static const char *resolve_in_class(qd_flattener *f, const char *address, const char *uri) {
    size_t length = strcspn(address, "./");
    const char *folder = folder_of_library(f, qd_keep_name(&f->reader, address, length), uri);
    for (address += length; *address == '.'; address += length) {
        length = strcspn(++address, "./");
        const char *inner = QD_KEEP(f, "%s/%.*s", folder, (int)length, address);
        if (!is_folder(inner))
            break;
        folder = inner;
    }
    return QD_KEEP(f, "%s%s", folder, address + strcspn(address, "/"));
}

const char *qd_resolve_uri(qd_flattener *f, const char *uri) {
    f->libraries->has_looked_around = true;
    const char *address = after(uri, "modelica:/");
    if (address)
        return resolve_in_class(f, decoded(f, address + strspn(address, "/")), uri);
    address =
        after(uri, "file://localhost/") ? after(uri, "file://localhost") : after(uri, "file://");
    const char *path = address ? decoded(f, address) : uri;
    return *path == '/' ? QD_KEEP(f, "%s", path) : QD_KEEP(f, "%s/%s", real_folder(f, "."), path);
}
