/* Reads files and package folders into one tree of classes. The classes of a folder are read when
 * they are first needed. */
#include "flatten/libraries.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

/* The built-in texts are the first sources. Most models need few of them parsed. */
enum {
    PREDEFINED,
    MODELICA,
    UNITS,
    MATH,
    BUILT_IN_COUNT
};

static const char *const built_in_texts[] = {
    (const char[]){
#include "predefined.inc"
        '\0'},
    (const char[]){
#include "Modelica.inc"
        '\0'},
    (const char[]){
#include "SI.inc"
        '\0'},
    (const char[]){
#include "math.inc"
        '\0'},
};
static const char built_in_names[][9] = {"", "Modelica", "SI", "math"};

/* The path of a library whose version is yet to be chosen. */
static const char some_version[] = "";

static const char *package_file(qd_flattener *f, const char *folder) {
    size_t length = strlen(folder);
    return QD_KEEP(f, "%s%spackage.mo", folder, length && folder[length - 1] == '/' ? "" : "/");
}

static bool exists(const char *path) {
    struct stat about;
    return stat(path, &about) == 0;
}

static bool is_package_file(const char *path) {
    return strcmp(basename(path), "package.mo") == 0;
}

/* With its last slash, and so empty for the current folder. */
static const char *folder_of(qd_flattener *f, const char *path) {
    return QD_KEEP(f, "%.*s", (int)(basename(path) - path), path);
}

static const char *stem_of(qd_flattener *f, const char *path) {
    const char *name = basename(path);
    return qd_keep_name(&f->reader, name, strcspn(name, "."));
}

static qd_element *new_package(qd_flattener *f, const char *name, qd_place place) {
    qd_element *element = QD_MAKE(&f->reader, qd_element);
    *element = (qd_element){.name = name, .description = "", .place = place};
    element->definition = QD_MAKE(&f->reader, qd_class);
    element->definition->kind = QD_CLASS_PACKAGE;
    return element;
}

static void add_unread(qd_flattener *f, qd_class *owner, const char *name, const char *path,
                       qd_place place) {
    if (qd_find_element(&f->reader, owner, name))
        return;
    qd_element *element = new_package(f, name, place);
    element->path = path;
    qd_add_element(&f->reader, owner, element);
}

static void add_built_in(qd_flattener *f, qd_class *owner, size_t text) {
    const char *name = built_in_names[text];
    add_unread(f, owner, qd_keep_name(&f->reader, name, strlen(name)), name, 0);
}

static void offer_libraries(qd_flattener *f) {
    for (const qd_library *each = f->libraries->found; each; each = each->next)
        add_unread(f, f->libraries->top, each->name, some_version, 0);
}

static void list_folder(qd_flattener *f, const qd_element *package, const char *folder) {
    f->libraries->has_looked_around = true;
    qd_class *owner = package->definition;
    const char *entry = qd_entries_of(f, folder);
    if (!entry)
        qd_require(&f->reader, qd_fail(f->reader.error, QD_REFUSED, "cannot read %s: %s", folder,
                                       strerror(errno)));
    for (; entry && *entry; entry += strlen(entry) + 1) {
        const char *path = QD_KEEP(f, "%s%s", folder, entry), *extension = strchr(entry, '.');
        if (!extension && exists(package_file(f, path)))
            add_unread(f, owner, stem_of(f, entry), package_file(f, path), package->place);
        else if (extension && strcmp(extension, ".mo") == 0 && !is_package_file(entry))
            add_unread(f, owner, stem_of(f, entry), path, package->place);
    }
}

static size_t add_text(qd_flattener *f, const char *name, const char *text) {
    qd_reader *reader = &f->reader;
    qd_require(reader, qd_sources_add(reader->sources, name, text, strlen(text), reader->error));
    return reader->sources->files.count - 1;
}

/* What a top-level class uses may lie beside it, in `folder`. */
static void note_needs(qd_flattener *f, qd_file file, const char *folder) {
    for (const qd_element *read = file.contents->classes.first; read && !file.within;
         read = read->next)
        qd_note_needs(f, read, folder);
    offer_libraries(f);
}

static qd_file parse_file(qd_flattener *f, const char *path) {
    qd_require(&f->reader, qd_sources_read(f->reader.sources, path, f->reader.error));
    qd_file file = qd_parse(&f->reader, f->reader.sources->files.count - 1);
    if (is_package_file(path) && file.contents->classes.count == 1)
        list_folder(f, file.contents->classes.first, folder_of(f, path));
    return file;
}

static qd_file parse_top_file(qd_flattener *f, const char *path) {
    qd_file file = parse_file(f, path);
    note_needs(f, file, QD_KEEP(f, "%s%s", folder_of(f, path), is_package_file(path) ? ".." : ""));
    return file;
}

static void take_over(qd_element *element, const qd_element *read) {
    qd_element *next = element->next;
    *element = *read;
    element->next = next;
}

void qd_load_element(qd_flattener *f, qd_element *element) {
    bool is_library = element->path == some_version;
    const char *path = is_library ? qd_choose_library(f, element->name) : element->path;
    size_t text = path ? 0 : MODELICA;
    while (path && text < BUILT_IN_COUNT && path != built_in_names[text])
        text++;
    qd_file file = text < BUILT_IN_COUNT ? qd_parse(&f->reader, text)
                   : is_library          ? parse_top_file(f, path)
                                         : parse_file(f, path);
    const qd_element *read = qd_find_element(&f->reader, file.contents, element->name);
    if (!read)
        qd_reject(&f->reader, file.place, "this file must define the class '%s'", element->name);
    take_over(element, read);
    /* Units is the first class of Modelica. */
    if (text == MODELICA)
        add_built_in(f, element->definition->classes.first->definition, UNITS);
}

/* The package.mo of the library that a file lies in, or NULL if it lies in none. */
static const char *library_around(qd_flattener *f, const char *path, const qd_identifier *within) {
    f->libraries->has_looked_around = true;
    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        return NULL;
    for (int more = is_package_file(path); within || more; within = within ? within->next : NULL) {
        more -= !within;
        char *slash = strrchr(resolved, '/');
        if (!slash)
            return NULL;
        *slash = '\0';
    }
    const char *file = package_file(f, resolved);
    return exists(file) ? file : NULL;
}

static qd_class *enter_package(qd_flattener *f, qd_class *owner, const qd_identifier *part) {
    qd_element *element = qd_find_element(&f->reader, owner, part->name);
    if (!element) {
        element = new_package(f, part->name, part->place);
        qd_add_element(&f->reader, owner, element);
    }
    if (element->path)
        qd_load_element(f, element);
    if (!element->definition)
        qd_reject(&f->reader, part->place, "'%s' is no package", part->name);
    return element->definition;
}

/* Puts the classes of a file where its within clause says. */
static void place_classes(qd_flattener *f, qd_class *top, qd_file file) {
    qd_class *owner = top;
    for (const qd_identifier *part = file.within; part; part = part->next)
        owner = enter_package(f, owner, part);
    for (const qd_element *read = file.contents->classes.first; read; read = read->next) {
        qd_element *element = qd_find_element(&f->reader, owner, read->name);
        if (element && (element->path || file.within)) {
            take_over(element, read);
        } else {
            element = QD_MAKE(&f->reader, qd_element);
            *element = *read;
            qd_add_element(&f->reader, owner, element);
        }
    }
}

static qd_file load(qd_flattener *f, const char *path) {
    qd_class *top = f->libraries->top;
    struct stat about;
    if (stat(path, &about) == 0 && S_ISDIR(about.st_mode))
        path = package_file(f, path);
    qd_file file = parse_top_file(f, path);
    const qd_element *root =
        file.within ? qd_find_element(&f->reader, top, file.within->name) : NULL;
    bool is_known = !file.within || (root && !root->path);
    const char *library = is_known ? NULL : library_around(f, path, file.within);
    if (library)
        place_classes(f, top, parse_top_file(f, library));
    place_classes(f, top, file);
    return file;
}

static qd_file load_text(qd_flattener *f, const char *name, const char *text) {
    qd_file file = qd_parse(&f->reader, add_text(f, name, text));
    note_needs(f, file, NULL);
    place_classes(f, f->libraries->top, file);
    return file;
}

static bool is_class_name(const char *path) {
    const char *extension = strrchr(path, '.');
    return (isalpha((unsigned char)*path) || *path == '_' || *path == '\'') && !strchr(path, '/') &&
           !(extension && strcmp(extension, ".mo") == 0) && !exists(path);
}

static qd_element *library_of_class(qd_flattener *f, const char *name) {
    const char *first = qd_keep_name(&f->reader, name, qd_first_part(name));
    qd_find_library_in(f, ".", first);
    offer_libraries(f);
    qd_element *library = qd_find_element(&f->reader, f->libraries->top, first);
    if (!library)
        qd_require(&f->reader,
                   qd_fail(f->reader.error, QD_REFUSED,
                           "cannot read %s: there is no such file, and no library '%s'%s", name,
                           first, qd_missing_library_hint(f, first)));
    return library;
}

/* The class with this full name, as if it had a file to itself. */
static qd_file load_class(qd_flattener *f, const char *name) {
    qd_file file = {.contents = QD_MAKE(&f->reader, qd_class)};
    qd_identifier **end = &file.within;
    qd_element *element = library_of_class(f, name);
    for (const char *part = name;; end = &(*end)->next) {
        if (element->path)
            qd_load_element(f, element);
        part += qd_first_part(part);
        if (!*part++)
            break;
        *end = QD_MAKE(&f->reader, qd_identifier);
        **end = (qd_identifier){.name = element->name, .place = element->place};
        qd_element *inner = qd_find_element(&f->reader, element->definition,
                                            qd_keep_name(&f->reader, part, qd_first_part(part)));
        if (!inner || !inner->definition)
            qd_refuse_class_name(f, name, part, element);
        element = inner;
    }
    qd_element *copy = QD_MAKE(&f->reader, qd_element);
    *copy = *element;
    qd_append_element(&file.contents->classes, copy);
    file.place = element->place;
    return file;
}

qd_file qd_read_classes(qd_flattener *f, const char *path, const char *text) {
    for (size_t i = 0; i < BUILT_IN_COUNT; i++) {
        add_text(f, QD_BUILT_IN, built_in_texts[i]);
        f->first_own_place += f->reader.sources->files.items[i].length + 1;
    }
    qd_find_libraries(f);
    const char *standard = built_in_names[MODELICA];
    add_unread(f, f->libraries->top, qd_keep_name(&f->reader, standard, strlen(standard)),
               some_version, 0);
    for (size_t i = 0; i < f->options->library_count; i++)
        load(f, f->options->libraries[i]);
    if (text)
        return load_text(f, path, text);
    return is_class_name(path) ? load_class(f, path) : load(f, path);
}

/* The other built-in classes rely on the built-in Modelica, whichever one the model has. */
static qd_class *predefined_classes(qd_flattener *f) {
    qd_class *classes = qd_parse(&f->reader, PREDEFINED).contents;
    add_built_in(f, classes, MODELICA);
    add_built_in(f, classes, MATH);
    return classes;
}

qd_class_instance *qd_load_classes(qd_flattener *f, const char *path, const char *text) {
    qd_file file = qd_read_classes(f, path, text);
    f->place = file.place;
    f->top = qd_open_top(f, f->libraries->top, qd_open_top(f, predefined_classes(f), NULL));
    bool is_class = !text && is_class_name(path);
    return qd_choose_model(f, file, path,
                           is_class ? file.contents->classes.first->name : stem_of(f, path));
}
