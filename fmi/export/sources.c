/* Each file keeps its place in its library, or stands alone. These *roots* go into numbered
 * folders, so the FMU tells nothing of where they were. */
#include "export/sources.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct root {
    const char *path;
    bool is_named; /* it holds a file that the user has named, and so need not be searched */
} root;

typedef struct gatherer {
    qd_exporter *exporter;
    root *roots; /* with room for one for each source */
    size_t root_count;
} gatherer;

static bool is_package(qd_exporter *self, const char *path, size_t length) {
    return access(qd_exporter_text(self, "%.*s/package.mo", (int)length, path), F_OK) == 0;
}

static size_t length_of_root(qd_exporter *self, const char *path) {
    size_t length = strlen(path);
    for (const char *slash;
         (slash = memrchr(path, '/', length)) && is_package(self, path, (size_t)(slash - path));)
        length = (size_t)(slash - path);
    return length;
}

/* A link to a file keeps its own name, which may be that of its class. */
static qd_status make_absolute(qd_exporter *self, const char *given, const char **path) {
    char real[PATH_MAX];
    const char *file = basename(given);
    bool is_folder = is_package(self, given, strlen(given));
    const char *folder =
        is_folder ? given : qd_exporter_text(self, "%.*s.", (int)(file - given), given);
    if (!realpath(folder, real))
        return qd_fail(self->error, QD_REFUSED, "cannot read %s: %s", given, strerror(errno));
    *path = qd_exporter_text(self, "%s/%s", real, is_folder ? "package.mo" : file);
    return QD_OK;
}

/* Replaces a path by that among the resources. */
static qd_status place(gatherer *self, const char **given, bool is_named) {
    qd_exporter *exporter = self->exporter;
    const char *path = "";
    QD_TRY(make_absolute(exporter, *given, &path));
    size_t length = length_of_root(exporter, path), number = 0;
    const char *own = qd_exporter_text(exporter, "%.*s", (int)length, path);
    while (number < self->root_count && strcmp(self->roots[number].path, own) != 0)
        number++;
    if (number == self->root_count)
        self->roots[self->root_count++].path = own;
    self->roots[number].is_named |= is_named;
    *given = qd_exporter_text(exporter, "model/%zu/%s%s", number, basename(own), path + length);
    qd_add_fmu_entry(exporter, (qd_fmu_entry){qd_exporter_text(exporter, "resources/%s", *given),
                                              path, NULL, 0});
    return QD_OK;
}

qd_status qd_add_fmu_sources(qd_exporter *self) {
    qd_bundle *bundle = &self->bundle;
    qd_modelica_options *options = &bundle->options;
    size_t most = bundle->journal.sources.count + options->library_count + 1;
    gatherer all = {self, QD_NEW(self->arena, root, most), 0};
    const char **files = QD_NEW(self->arena, const char *, most);
    const char **folders = QD_NEW(self->arena, const char *, most);
    if (self->arena->exhausted)
        return qd_out_of_memory(self->error);
    bundle->is_file = !bundle->text && access(bundle->path, F_OK) == 0;
    if (bundle->is_file)
        QD_TRY(place(&all, &bundle->path, true));
    for (size_t i = 0; i < options->library_count; i++) {
        files[i] = options->libraries[i];
        QD_TRY(place(&all, &files[i], true));
    }
    for (size_t i = 0; i < bundle->journal.sources.count; i++)
        QD_TRY(place(&all, &bundle->journal.sources.items[i], false));
    options->libraries = files;
    options->library_folders = folders;
    options->library_folder_count = 0;
    for (size_t i = 0; i < all.root_count; i++)
        if (!all.roots[i].is_named)
            folders[options->library_folder_count++] =
                qd_exporter_text(self, "model/%zu/%s", i, basename(all.roots[i].path));
    return QD_OK;
}
