#include "c_model.h"

#include "report.h"

#include <errno.h>
#include <limits.h>
#include <qdevs/hybrid.h>
#include <stdlib.h>
#include <string.h>

bool is_c_file(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, ".c") == 0;
}

qd_module *compile_c_model(const options *given, qd_error *error) {
    const char *path = given->files.items[0];
    if (given->files.count > 1 || given->model || given->library_folders.count > 0) {
        fail(error, QD_REFUSED,
             "%s is a whole model: it takes no further files, no --model and no --library", path);
        return NULL;
    }
    char program[PATH_MAX], headers[2 * PATH_MAX];
    if (!realpath("/proc/self/exe", program)) {
        fail(error, QD_IO_FAILED, "cannot find the headers of qdevs: %s", strerror(errno));
        return NULL;
    }
    *strrchr(program, '/') = '\0';
    (void)snprintf(headers, sizeof headers, "-I%s/%s", program, QD_HEADERS_FROM_PROGRAM);
    /* A callback of the wrong type would otherwise compile, and give nonsense. Functions of the
     * file come before any of the same name in the libraries. */
    const char *flags[] = {headers,
                           "-Werror=implicit-function-declaration",
                           "-Werror=incompatible-pointer-types",
                           "-Werror=int-conversion",
                           "-Werror=return-type",
                           "-ffp-contract=off",
                           "-Wl,-Bsymbolic",
                           NULL};
    return qd_module_load(path, flags, error);
}

qd_system *build_c_model(const options *given, qd_module *module, assignment_list assignments,
                         qd_error *error) {
    const char *path = given->files.items[0], *file = basename(path);
    qd_build_function *build = (qd_build_function *)qd_module_symbol(module, "qd_build");
    if (!build) {
        fail(error, QD_REFUSED, "%s must define void qd_build(qd_model *model)", path);
        return NULL;
    }
    char name[NAME_MAX + 1];
    (void)snprintf(name, sizeof name, "%.*s", (int)(strlen(file) - strlen(".c")), file);
    return qd_system_build(name, build, assignments.items, assignments.count, error);
}
