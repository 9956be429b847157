/* Libraries: where they are, which version to take, and the files that they hold.
 *
 * The folders are listed at the start, and each name in them becomes an unread top-level class. A
 * version is chosen only when the name is first looked up, by the `uses` annotations read so far.
 */
#ifndef QD_MODELICA_FLATTEN_LIBRARIES_H
#define QD_MODELICA_FLATTEN_LIBRARIES_H

#include "flatten/flattener.h"

typedef struct qd_version {
    const char *text;
    struct qd_version *next;
} qd_version;

/* One version of a top-level class, as it is stored. */
typedef struct qd_library {
    const char *name, *file;
    const char *version;       /* NULL while it is unknown, and empty if there is none */
    qd_version *stands_in_for; /* by noneFromVersion; known once it has been examined */
    size_t rank;               /* of its folder, in the order of search */
    bool is_examined, is_taken;
    struct qd_library *next;
} qd_library;

/* An entry of a `uses` annotation. */
typedef struct qd_need {
    const char *name, *version; /* the second is empty if any will do */
    const char *user;
    qd_place place;
    struct qd_need *next;
} qd_need;

typedef struct qd_libraries {
    qd_class *top;
    qd_library *found;
    qd_need *needs;         /* the model's own come first */
    bool has_looked_around; /* for a package's folder, or for a resource */
} qd_libraries;

/* libraries.c */

/* The names in a folder, sorted, each ended by a zero, with an empty one last. NULL, with errno
 * set, if the folder cannot be read. */
const char *qd_entries_of(qd_flattener *f, const char *folder);

/* Sets f->libraries, from the options and the environment. */
void qd_find_libraries(qd_flattener *f);
/* Adds the versions of one library that lie in a folder which is not searched otherwise. */
void qd_find_library_in(qd_flattener *f, const char *folder, const char *name);
/* Reads its name and versions from its file. */
void qd_examine_library(qd_flattener *f, qd_library *library);
/* Notes what a top-level class uses, and looks for that in `folder` too, unless it is NULL. */
void qd_note_needs(qd_flattener *f, const qd_element *user, const char *folder);
/* The file of the version that suits all needs best. Refuses if none does, but gives NULL for
 * Modelica, of which a part is built in. */
const char *qd_choose_library(qd_flattener *f, const char *name);

/* The end of a message, from "; " on, that says how to get a library which is used but not there.
 * Empty if there is nothing to say. */
const char *qd_missing_library_hint(qd_flattener *f, const char *name);

/* The absolute path that modelica://Lib.Sub/rest, file:///rest or a plain path stands for. The file
 * need not exist, and a relative path starts at the working folder. Refuses, at f->place, a library
 * that is not there. The text lasts to the end of flattening. */
const char *qd_resolve_uri(qd_flattener *f, const char *uri);

/* load.c */

/* Reads the further files of the options, and then the file, folder or class that `path` names. */
qd_file qd_read_classes(qd_flattener *f, const char *path, const char *text);

/* choose.c */

/* The length of the first identifier of a dotted name. */
size_t qd_first_part(const char *name);
/* Refuses a name given by the user, whose `part` is not among the classes of `owner`. */
_Noreturn void qd_refuse_class_name(qd_flattener *f, const char *name, const char *part,
                                    const qd_element *owner);

#endif
