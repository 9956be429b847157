#include "job.h"

#include <math.h>
#include <qdevs/modelica.h>
#include <stdlib.h>
#include <string.h>

static void override(double *setting, double given) {
    if (!isnan(given))
        *setting = given;
}

static qd_settings settings_for(const qd_system *system, const options *given) {
    qd_settings settings = qd_default_settings(system);
    override(&settings.rtol, given->rtol);
    override(&settings.atol, given->atol);
    override(&settings.start, given->start);
    override(&settings.stop, given->stop);
    override(&settings.interval, given->interval);
    if (given->method)
        settings.method = given->method;
    if (given->record)
        settings.record = given->record;
    settings.seed = given->seed;
    settings.threads = given->threads < UINT_MAX ? (unsigned)given->threads : UINT_MAX;
    return settings;
}

qd_status load_job(const options *given, job *loaded, qd_error *error) {
    qd_modelica_options reading = {.model = given->model,
                                   .libraries = given->files.items + 1,
                                   .library_count = given->files.count - 1,
                                   .assignments = given->assignments.items,
                                   .assignment_count = given->assignments.count};
    *loaded = (job){.system = qd_modelica_load(given->files.items[0], &reading, error)};
    if (!loaded->system)
        return error->status;
    loaded->settings = settings_for(loaded->system, given);
    return QD_OK;
}

void free_job(job *loaded) {
    qd_system_free(loaded->system);
}

qd_writer_options writer_options(const options *given) {
    return (qd_writer_options){.exact = given->exact,
                               .history = given->command_line,
                               .assignments = given->assignments.items,
                               .assignment_count = given->assignments.count};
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
    int length = (int)(dot && dot > base ? (size_t)(dot - base) : strlen(base));
    (void)snprintf(name.text, sizeof name.text, "%.*s%s", length, base, ending);
    return name;
}
