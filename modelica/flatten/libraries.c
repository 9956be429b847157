#include "flatten/libraries.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

static bool is_folder(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

/* ---- URIs ---- */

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
    char resolved[PATH_MAX];
    if (!realpath(*folder ? folder : ".", resolved))
        qd_refuse(f, "cannot find the folder %s: %s", *folder ? folder : ".", strerror(errno));
    return QD_KEEP(f, "%s", resolved);
}

static const char *folder_of_library(qd_flattener *f, const char *name, const char *uri) {
    qd_element *library = qd_find_element(&f->reader, f->top->definition, name);
    if (library && library->path)
        qd_load_element(f, library);
    if (!library || qd_is_built_in(f, library->place))
        qd_refuse(f, "%s lies in the library '%s', which is not there", uri, name);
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
    const char *address = after(uri, "modelica:/");
    if (address)
        return resolve_in_class(f, decoded(f, address + strspn(address, "/")), uri);
    address =
        after(uri, "file://localhost/") ? after(uri, "file://localhost") : after(uri, "file://");
    const char *path = address ? decoded(f, address) : uri;
    return *path == '/' ? QD_KEEP(f, "%s", path) : QD_KEEP(f, "%s/%s", real_folder(f, "."), path);
}
