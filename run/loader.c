/* Hands a source to the front end for its kind. */
#include "loader.h"

#include "base/error.h"
#include "base/vector.h"

#include <limits.h>
#include <qdevs/module.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct qd_loader {
    qd_model_source source;
    qd_module *module; /* of a .c file */
    char name[NAME_MAX + 1];
    uint64_t edition;
};

static bool is_c_file(const qd_model_source *source) {
    const char *dot = strrchr(source->path, '.');
    return !source->text && !source->build && dot && strcmp(dot, ".c") == 0;
}

static qd_status load_module(qd_loader *self, qd_error *error) {
    /* A callback of the wrong type would otherwise compile, and give nonsense. Functions of the
     * file come before any of the same name in the libraries. */
    static const char *const own[] = {"-Werror=implicit-function-declaration",
                                      "-Werror=incompatible-pointer-types",
                                      "-Werror=int-conversion",
                                      "-Werror=return-type",
                                      "-ffp-contract=off",
                                      "-Wl,-Bsymbolic"};
    size_t count = self->source.flag_count;
    const char **flags = calloc(count + QD_COUNT(own) + 1, sizeof *flags);
    if (!flags)
        return qd_out_of_memory(error);
    for (size_t i = 0; i < count + QD_COUNT(own); i++)
        flags[i] = i < count ? self->source.flags[i] : own[i - count];
    qd_error fault;
    self->module = qd_module_load(self->source.path, flags, &fault);
    free(flags);
    return self->module ? QD_OK : qd_fail(error, fault.status, "%s", fault.message);
}

static qd_status compile(qd_loader *self, qd_error *error) {
    const char *path = self->source.path, *file = basename(path);
    QD_TRY(load_module(self, error));
    self->source.build = (qd_build_function *)qd_module_symbol(self->module, "qd_build");
    if (!self->source.build)
        return qd_fail(error, QD_REFUSED, "%s must define void qd_build(qd_model *model)", path);
    (void)snprintf(self->name, sizeof self->name, "%.*s", (int)(strlen(file) - strlen(".c")), file);
    self->source.path = self->name;
    self->edition = qd_module_edition(path);
    return QD_OK;
}

static qd_status prepare(qd_loader *self, qd_error *error) {
    const qd_model_source *source = &self->source;
    const qd_modelica_options *options = &source->options;
    if (!source->path)
        return qd_fail(error, QD_REFUSED, "a model needs a path or a name");
    if (!is_c_file(source) && !source->build)
        return QD_OK;
    if (options->library_count > 0 || options->model || options->library_folder_count > 0)
        return qd_fail(
            error, QD_REFUSED,
            "%s is a whole model: it takes no further files, no --model and no --library",
            source->path);
    if (options->modifier_count > 0)
        return qd_fail(error, QD_REFUSED, "cannot set %s: %s takes only numbers, true and false",
                       options->modifiers[0], source->path);
    return source->build ? QD_OK : compile(self, error);
}

qd_loader *qd_loader_new(const qd_model_source *source, qd_error *error) {
    qd_loader *self = calloc(1, sizeof *self);
    if (self)
        self->source = *source;
    if ((self ? prepare(self, error) : qd_out_of_memory(error)) == QD_OK)
        return self;
    qd_loader_free(self);
    return NULL;
}

void qd_loader_free(qd_loader *loader) {
    if (loader)
        qd_module_free(loader->module);
    free(loader);
}

static qd_system *load(const qd_model_source *source, const qd_modelica_options *options,
                       qd_error *error) {
    if (source->build)
        return qd_system_build(source->path, source->build, options->assignments,
                               options->assignment_count, error);
    return source->text ? qd_modelica_read(source->path, source->text, options, error)
                        : qd_modelica_load(source->path, options, error);
}

qd_system *qd_load(const qd_loader *loader, const qd_assignment *assignments, size_t count,
                   qd_error *error) {
    qd_modelica_options options = loader->source.options;
    size_t own = options.assignment_count;
    qd_assignment *all = calloc(own + count + 1, sizeof *all);
    if (!all) {
        qd_out_of_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < own + count; i++)
        all[i] = i < own ? options.assignments[i] : assignments[i - own];
    options.assignments = all;
    options.assignment_count += count;
    qd_system *system = load(&loader->source, &options, error);
    free(all);
    return system;
}

bool qd_is_structural(const qd_system *system, const char *name) {
    return qd_system_model(system) || qd_modelica_is_structural(system, name);
}

uint64_t qd_loader_edition(const qd_loader *loader) {
    return loader->edition;
}
