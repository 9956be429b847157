#include "names.h"

#include "report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool are_one_file(const char *a, const char *b) {
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

qd_status protect_data(const options *given, qd_error *error) {
    if (are_one_file(given->output, given->input) ||
        are_one_file(given->output, given->reference) || are_one_file(given->output, given->times))
        return fail(error, QD_REFUSED, "%s is read as data, so the result cannot replace it",
                    given->output);
    return QD_OK;
}

file_name output_name(const options *given, const char *ending) {
    file_name name;
    if (given->output) {
        (void)snprintf(name.text, sizeof name.text, "%s", given->output);
        return name;
    }
    /* A package may be given as "." or with a slash at its end. */
    const char *path = given->files.items[0];
    char resolved[PATH_MAX];
    if (!*basename(path) || *basename(path) == '.')
        path = realpath(path, resolved) ? resolved : path;
    const char *base = basename(path), *dot = strrchr(base, '.');
    if (dot && access(path, F_OK) != 0) {
        base = dot + 1; /* the last part of a class's name */
        dot = NULL;
    }
    int length = (int)(dot && dot > base ? (size_t)(dot - base) : strlen(base));
    (void)snprintf(name.text, sizeof name.text, "%.*s%s", length, base, ending);
    return name;
}

static bool name_earlier(const char *result, file_name *earlier) {
    return snprintf(earlier->text, sizeof earlier->text, "%s.earlier", result) < PATH_MAX;
}

void keep_earlier_result(const char *result) {
    file_name earlier;
    if (name_earlier(result, &earlier) && link(result, earlier.text) != 0 && errno != EEXIST)
        (void)rename(result, earlier.text); /* some file systems have no links */
}

void drop_earlier_result(const char *result) {
    file_name earlier;
    if (name_earlier(result, &earlier))
        (void)unlink(earlier.text);
}
