#include "analysis/free_values.h"
#include "base/hash.h"
#include "base/settings.h"
#include "base/summary.h"
#include "check/checked_run.h"
#include "equations/run.h"
#include "export/binaries.h"
#include "export/describe.h"
#include "export/sources.h"
#include "import/load.h"
#include "stepwise/instance.h"

#include <ctype.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <qdevs/fmu.h>
#include <qdevs/instance.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A hundred times as fine as a check starts, as a margin for other parameters and inputs. */
#define LOOSEST_RTOL 1e-8

typedef struct job {
    qd_exporter exporter;
    const qd_fmu_options *options;
    qd_summary *summary;
    qd_loader *loader;
    qd_system *system;
    qd_system_instance *instance;
} job;

/* ---- Tolerances ---- */

/* No run of an FMU can be checked. So the model's own experiment is, and the FMU gets the
 * tolerances that this comes to. A run that stops may do so for want of inputs. */
static qd_status find_tolerances(job *self, const qd_system *system, qd_settings *settings) {
    qd_error *error = self->exporter.error;
    qd_mark_unchecked(&self->summary->accuracy, "its tolerances are named");
    settings->accuracy = qd_accuracy_of(settings);
    if (settings->accuracy == 0)
        return QD_OK;
    settings->rtol = fmin(settings->rtol, LOOSEST_RTOL);
    qd_settings trial = *settings;
    trial.keep_going = self->options->keep_going;
    trial.context = self->options->context;
    qd_status status = qd_run_for_tolerances(system, &trial, &self->exporter.bundle.tolerances,
                                             self->summary, error);
    if (self->exporter.bundle.tolerances)
        settings->rtol = self->summary->accuracy.rtol;
    if (status != QD_STOPPED)
        return status;
    (void)snprintf(self->summary->warning, sizeof self->summary->warning,
                   "the model's own run stops: %.480s", error->message);
    return QD_OK;
}

static qd_status choose_settings(job *self, const qd_system *system) {
    qd_error *error = self->exporter.error;
    qd_settings *settings = &self->exporter.bundle.settings;
    qd_choices choices = self->options->choices ? *self->options->choices : qd_no_choices();
    QD_TRY(qd_choose_settings(self->loader, system, &choices, settings, error));
    if (settings->method && strncasecmp(settings->method, "gsl-", strlen("gsl-")) == 0)
        return qd_fail(error, QD_REFUSED,
                       "an FMU holds no code of GSL, so it cannot use %s; choose another method",
                       settings->method);
    QD_TRY(find_tolerances(self, system, settings));
    settings->inputs = NULL;
    return qd_settings_complete(settings, error);
}

/* ---- Loading ---- */

static qd_status try_model(job *self) {
    qd_system *system = qd_load(self->loader, NULL, 0, self->exporter.error);
    qd_status status = system ? choose_settings(self, system) : self->exporter.error->status;
    qd_system_free(system);
    return status;
}

/* Once more, and as the FMU will. */
static qd_status load(job *self) {
    qd_error *error = self->exporter.error;
    if (!(self->exporter.system = self->system = qd_load(self->loader, NULL, 0, error)))
        return error->status;
    self->system->maker->optimize(self->system);
    self->instance = qd_instantiate(self->system, &self->exporter.bundle.settings, error);
    return self->instance ? QD_OK : error->status;
}

/* ---- Scalars ---- */

/* Of aliases, only the first can be set. */
static qd_fmu_role role_of(const qd_variable *variable, bool is_structural, bool *is_free) {
    if (variable->variability == QD_CONSTANT || is_structural)
        return QD_FMU_CONSTANT;
    bool is_parameter = variable->variability == QD_PARAMETER;
    if (variable->causality == QD_INPUT && !is_parameter)
        return QD_FMU_INPUT;
    if (!*is_free)
        return is_parameter ? QD_FMU_CALCULATED_PARAMETER : QD_FMU_COMPUTED;
    *is_free = false;
    return is_parameter ? QD_FMU_PARAMETER : QD_FMU_STATE_WITH_START;
}

static void list_elements(const qd_system *system, uint32_t v, bool *is_free,
                          qd_fmu_scalar *scalars, size_t *count) {
    const qd_variable *variable = &system->variables[v];
    for (uint32_t k = 0; k < variable->size; k++) {
        qd_slot slot = system->bindings[v][k].slot;
        bool is_parameter = variable->variability <= QD_PARAMETER;
        bool is_of_kind = is_parameter == (slot >= system->discrete_end);
        qd_fmu_role role = role_of(variable, is_parameter && qd_is_structural_slot(system, slot),
                                   is_of_kind ? &is_free[slot] : &(bool){false});
        if (!variable->is_hidden || role == QD_FMU_INPUT)
            scalars[(*count)++] = (qd_fmu_scalar){v, k, role};
    }
}

static qd_status list_scalars(job *self) {
    qd_exporter *exporter = &self->exporter;
    const qd_system *system = self->system;
    size_t most = 1, count = 0;
    for (uint32_t v = 0; v < system->variable_count; v++)
        most += system->variables[v].size;
    bool *is_free = qd_find_free_values(system, exporter->arena);
    qd_fmu_scalar *scalars = QD_NEW(exporter->arena, qd_fmu_scalar, most);
    double *starts = QD_NEW(exporter->arena, double, most);
    if (exporter->arena->exhausted)
        return qd_out_of_memory(exporter->error);
    for (uint32_t v = 0; v < system->variable_count; v++)
        list_elements(system, v, is_free, scalars, &count);
    for (size_t i = 0; i < count; i++) {
        qd_binding binding = system->bindings[scalars[i].variable][scalars[i].element];
        starts[i] = qd_signed_value(binding, self->instance->instance.frame.values[binding.slot]);
    }
    exporter->bundle.scalars = scalars;
    exporter->bundle.scalar_count = count;
    exporter->starts = starts;
    return QD_OK;
}

/* ---- The archive ---- */

static const char *identifier_of(qd_exporter *self) {
    const size_t longest = 200; /* it names a file */
    const char *name = self->system->name;
    char *kept = qd_arena_text(self->arena, name, strnlen(name, longest));
    for (char *at = kept; at && *at; at++)
        if (!isalnum((unsigned char)*at) || (at == kept && isdigit((unsigned char)*at)))
            *at = '_';
    return kept ? kept : "";
}

static qd_status add_bundle(qd_exporter *self) {
    qd_archive archive = {0};
    qd_bundle_archive(&self->bundle, &archive);
    size_t size = archive.written.count;
    qd_add_fmu_entry(
        self, (qd_fmu_entry){"resources/" QD_BUNDLE_FILE, NULL,
                             qd_arena_copy(self->arena, archive.written.items, size, 1), size});
    free(archive.written.items);
    return archive.has_failed || self->arena->exhausted ? qd_out_of_memory(self->error) : QD_OK;
}

static qd_status export(job *self, const char *path) {
    qd_exporter *exporter = &self->exporter;
    qd_bundle *bundle = &exporter->bundle;
    QD_TRY(try_model(self));
    qd_use_journal(&bundle->journal);
    qd_status status = load(self);
    qd_use_journal(NULL);
    QD_TRY(status);
    QD_TRY(list_scalars(self));
    bundle->outline = qd_outline_of(self->system);
    bundle->token = qd_exporter_text(
        exporter, "%016" PRIx64 "%016" PRIx64, qd_hash_text(bundle->outline, self->system->hash),
        qd_hash_bytes(exporter->starts, bundle->scalar_count * sizeof(double)));
    exporter->identifier = identifier_of(exporter);
    QD_TRY(qd_add_fmu_description(exporter));
    QD_TRY(qd_add_fmu_binaries(exporter));
    QD_TRY(qd_add_fmu_sources(exporter));
    QD_TRY(add_bundle(exporter));
    return qd_write_fmu(exporter, path);
}

static qd_status check_arguments(const qd_model_source *source, int version, const char *path,
                                 qd_error *error) {
    if (!source || !source->path || !path)
        return qd_fail(error, QD_REFUSED, "qd_export_fmu needs a model and a path");
    const char *dot = source->text ? NULL : strrchr(source->path, '.');
    if (source->build || (dot && (strcmp(dot, ".c") == 0 || qd_is_fmu_name(dot))))
        return qd_fail(error, QD_REFUSED,
                       "only a model in Modelica can be exported, and %s is none", source->path);
    if (version != 2 && version != 3)
        return qd_fail(error, QD_REFUSED, "the version of FMI must be 2 or 3, not %d", version);
    if (!qd_is_fmu_name(path))
        return qd_fail(error, QD_REFUSED, "the name of an FMU ends with .fmu, unlike %s", path);
    return QD_OK;
}

qd_status qd_export_fmu(const qd_model_source *source, const qd_fmu_options *options,
                        const char *path, qd_summary *summary, qd_error *error) {
    qd_fmu_options given = options ? *options : (qd_fmu_options){0};
    int version = given.version != 0 ? given.version : 2;
    qd_summary unwanted;
    summary = summary ? summary : &unwanted;
    *summary = (qd_summary){0};
    QD_TRY(check_arguments(source, version, path, error));
    qd_error failure;
    job self = {.exporter = {.version = version,
                             .bundle = {.path = source->path,
                                        .text = source->text,
                                        .options = source->options},
                             .arena = &self.exporter.bundle.journal.arena,
                             .error = &failure},
                .options = &given,
                .summary = summary,
                .loader = qd_loader_new(source, &failure)};
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), own = uselocale(plain);
    qd_status status = self.loader ? export(&self, path) : failure.status;
    uselocale(own);
    if (plain)
        freelocale(plain);
    qd_system_instance_free(self.instance);
    qd_system_free(self.system);
    qd_loader_free(self.loader);
    free(self.exporter.entries.items);
    qd_bundle_free(&self.exporter.bundle);
    return status == QD_OK ? QD_OK : qd_fail(error, status, "%s", failure.message);
}
