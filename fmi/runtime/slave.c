#include "runtime/slave.h"

#include "base/cache.h"
#include "base/file.h"
#include "bundle/bundle.h"
#include "load.h"
#include "stepwise/revision.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct qd_slave {
    qd_slave_log log;
    qd_bundle bundle;
    qd_system *system;
    qd_system_instance *instance;
    qd_error error;
    bool has_started, is_tuned, has_warned;
    bool has_failed; /* so that nothing but a reset can follow */
};

/* ---- Messages ---- */

void qd_tell_importer(const qd_slave_log *log, qd_fmi_status status, const char *message) {
    const char *category = status == QD_FMI_WARNING ? "logStatusWarning" : "logStatusError";
    if (log->third)
        log->third(log->environment, status, category, message);
    else if (log->second.log)
        log->second.log(log->environment, log->name, status, category, "%s", message);
}

static qd_fmi_status conclude(qd_slave *self, qd_status status) {
    if (status == QD_OK)
        return QD_FMI_OK;
    qd_tell_importer(&self->log, QD_FMI_ERROR, self->error.message);
    return QD_FMI_ERROR;
}

qd_fmi_status qd_slave_refuse(qd_slave *self, const char *format, ...) {
    if (!self)
        return QD_FMI_ERROR;
    va_list arguments;
    va_start(arguments, format);
    qd_vfail(&self->error, QD_REFUSED, format, arguments);
    va_end(arguments);
    return conclude(self, QD_REFUSED);
}

/* ---- Loading ---- */

static qd_status read_bundle(qd_slave *self, const char *resources) {
    qd_file_name file;
    qd_bytes bytes = {0};
    qd_status status = qd_join_names(&file, resources, QD_BUNDLE_FILE)
                           ? qd_read_file(file.text, SIZE_MAX / 2, &bytes, &self->error)
                           : qd_fail(&self->error, QD_REFUSED, "the resources' path is too long");
    if (status == QD_OK) {
        qd_archive archive = {
            .is_restoring = true, .unread = bytes.items, .end = bytes.items + bytes.count};
        qd_bundle_archive(&self->bundle, &archive);
        if (archive.has_failed)
            status = qd_fail(&self->error, QD_REFUSED, "%s is damaged", file.text);
    }
    free(bytes.items);
    return status;
}

static const char *within(const char *resources, const char *path, qd_arena *arena) {
    size_t size = strlen(resources) + strlen(path) + 2;
    char *whole = QD_NEW(arena, char, size);
    if (whole)
        (void)snprintf(whole, size, "%s/%s", resources, path);
    return whole;
}

static const char **all_within(const char *resources, const char *const *paths, size_t count,
                               qd_arena *arena) {
    const char **all = QD_NEW(arena, const char *, count + 1);
    for (size_t i = 0; all && i < count; i++)
        all[i] = within(resources, paths[i], arena);
    return all;
}

static qd_status load_model(qd_slave *self, const char *resources) {
    qd_bundle *bundle = &self->bundle;
    qd_arena *arena = &bundle->journal.arena;
    qd_modelica_options options = bundle->options;
    options.libraries = all_within(resources, options.libraries, options.library_count, arena);
    options.library_folders =
        all_within(resources, options.library_folders, options.library_folder_count, arena);
    const char *path = bundle->is_file ? within(resources, bundle->path, arena) : bundle->path;
    if (arena->exhausted)
        return qd_out_of_memory(&self->error);
    if (!(self->system = qd_load_source(path, bundle->text, &options, &self->error)))
        return self->error.status;
    if (qd_outline_of(self->system) != bundle->outline)
        return qd_fail(&self->error, QD_REFUSED, "the model is not as it was when it was exported");
    self->system->maker->optimize(self->system);
    self->instance = qd_instantiate(self->system, &bundle->settings, &self->error);
    if (!self->instance)
        return self->error.status;
    self->instance->tolerances = bundle->tolerances;
    qd_unmake(self->instance);
    return QD_OK;
}

/* The importer may have a locale that writes numbers otherwise. */
static qd_status load(qd_slave *self, const char *token, const char *resources) {
    if (!resources)
        return qd_fail(&self->error, QD_REFUSED, "the FMU needs the location of its resources");
    QD_TRY(read_bundle(self, resources));
    if (!token || strcmp(token, self->bundle.token) != 0)
        return qd_fail(&self->error, QD_REFUSED, "the description is that of another FMU");
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), own = uselocale(plain);
    qd_use_journal(&self->bundle.journal);
    qd_status status = load_model(self, resources);
    qd_use_journal(NULL);
    uselocale(own);
    if (plain)
        freelocale(plain);
    return status;
}

qd_slave *qd_slave_new(const char *token, const char *resources, qd_slave_log log) {
    qd_slave *self = calloc(1, sizeof *self);
    if (!self) {
        qd_tell_importer(&log, QD_FMI_ERROR, "out of memory");
        return NULL;
    }
    self->log = log;
    if (log.name)
        self->log.name = qd_arena_text(&self->bundle.journal.arena, log.name, strlen(log.name));
    if (conclude(self, load(self, token, resources)) == QD_FMI_OK)
        return self;
    qd_slave_free(self);
    return NULL;
}

void qd_slave_free(qd_slave *self) {
    if (!self)
        return;
    qd_system_instance_free(self->instance);
    qd_system_free(self->system);
    qd_bundle_free(&self->bundle);
    free(self);
}

/* ---- Starting ---- */

qd_fmi_status qd_slave_set_up(qd_slave *self, double start, double stop) {
    if (!self || self->has_started)
        return qd_slave_refuse(self, "the FMU is initialized already");
    const qd_settings *own = &self->bundle.settings;
    if (!(stop > start))
        stop = own->stop > start ? own->stop : start + (own->stop - own->start);
    return conclude(self, qd_set_span(self->instance, start, stop, &self->error));
}

static qd_fmi_status advance(qd_slave *self, double time) {
    if (conclude(self, qd_advance(self->instance, time, &self->error)) != QD_FMI_OK)
        return QD_FMI_ERROR;
    const char *warning = self->instance->instance.warning;
    if (!warning || self->has_warned)
        return QD_FMI_OK;
    self->has_warned = true;
    qd_tell_importer(&self->log, QD_FMI_WARNING, warning);
    return QD_FMI_WARNING;
}

qd_fmi_status qd_slave_start(qd_slave *self) {
    if (!self)
        return QD_FMI_ERROR;
    qd_fmi_status status = advance(self, qd_slave_time(self));
    self->has_started = status != QD_FMI_ERROR;
    return status;
}

qd_fmi_status qd_slave_reset(qd_slave *self) {
    if (!self)
        return QD_FMI_ERROR;
    qd_reset(self->instance);
    self->has_started = self->is_tuned = self->has_warned = self->has_failed = false;
    return qd_slave_set_up(self, self->bundle.settings.start, NAN);
}

/* ---- Values ---- */

/* NULL if it is refused. */
static const qd_fmu_scalar *scalar_at(qd_slave *self, qd_type type, qd_fmi_reference reference) {
    if (!self)
        return NULL;
    if (reference >= 1 && reference <= self->bundle.scalar_count &&
        self->system->variables[self->bundle.scalars[reference - 1].variable].type == type)
        return &self->bundle.scalars[reference - 1];
    qd_slave_refuse(self, "no variable of this type has the value reference %u", reference);
    return NULL;
}

static qd_handle handle_of(const qd_fmu_scalar *scalar) {
    return (qd_handle){scalar->variable, scalar->element, 1};
}

/* Parameters that are set together take effect together. */
static qd_status catch_up(qd_slave *self) {
    if (self->has_failed)
        return qd_fail(&self->error, QD_REFUSED, "the FMU has failed, and must be reset");
    qd_status status = self->is_tuned ? qd_retune(self->instance, &self->error) : QD_OK;
    self->is_tuned = false;
    self->has_failed = status != QD_OK;
    return status;
}

qd_fmi_status qd_slave_get(qd_slave *self, qd_type type, qd_fmi_reference reference,
                           double *value) {
    if (self && reference == 0 && type == QD_REAL) {
        *value = qd_slave_time(self);
        return QD_FMI_OK;
    }
    const qd_fmu_scalar *scalar = scalar_at(self, type, reference);
    if (!scalar || conclude(self, catch_up(self)) != QD_FMI_OK)
        return QD_FMI_ERROR;
    return conclude(self, qd_get_values(self->instance, handle_of(scalar), value, &self->error));
}

static qd_name name_of(const qd_slave *self, const qd_fmu_scalar *scalar) {
    qd_name name;
    qd_element_name(&self->system->variables[scalar->variable], scalar->element, name.text,
                    sizeof name.text);
    return name;
}

/* Many importers set all parameters before each step, which must not cost a restart. */
static qd_fmi_status tune(qd_slave *self, const qd_fmu_scalar *scalar, double value) {
    qd_binding binding = self->system->bindings[scalar->variable][scalar->element];
    if (!self->is_tuned && !self->has_failed &&
        qd_signed_value(binding, self->instance->instance.frame.values[binding.slot]) == value)
        return QD_FMI_OK;
    if (scalar->role != QD_FMU_PARAMETER || !qd_is_tunable(self->system))
        return qd_slave_refuse(self, "%s cannot be set once the FMU is initialized",
                               name_of(self, scalar).text);
    if (isnan(value))
        return qd_slave_refuse(self, "cannot set %s to NaN", name_of(self, scalar).text);
    qd_tune(self->instance, scalar->variable, scalar->element, value);
    self->is_tuned = true;
    return QD_FMI_OK;
}

qd_fmi_status qd_slave_set(qd_slave *self, qd_type type, qd_fmi_reference reference, double value) {
    const qd_fmu_scalar *scalar = scalar_at(self, type, reference);
    if (!scalar)
        return QD_FMI_ERROR;
    if (scalar->role < QD_FMU_STATE_WITH_START ||
        (scalar->role == QD_FMU_STATE_WITH_START && self->has_started))
        return qd_slave_refuse(self, "%s cannot be set: the FMU computes or fixes it",
                               name_of(self, scalar).text);
    if (self->has_started && scalar->role == QD_FMU_PARAMETER)
        return tune(self, scalar, value);
    if (qd_slave_has_terminated(self))
        return QD_FMI_OK;
    return conclude(self, qd_set_value(self->instance, handle_of(scalar), value, &self->error));
}

qd_fmi_status qd_slave_set_slope(qd_slave *self, qd_fmi_reference reference, double slope) {
    const qd_fmu_scalar *scalar = scalar_at(self, QD_REAL, reference);
    if (!scalar)
        return QD_FMI_ERROR;
    return conclude(self, qd_set_slope(self->instance, handle_of(scalar), slope, &self->error));
}

/* ---- Steps ---- */

double qd_slave_time(const qd_slave *self) {
    return self ? qd_system_instance_time(self->instance) : NAN;
}

bool qd_slave_has_terminated(const qd_slave *self) {
    return self && self->has_started && self->instance->is_made &&
           self->instance->instance.farewell;
}

/* An importer's 0.7 + 0.1 falls short of a tick at 0.8, which it means to reach. So a time that is
 * within round-off of a short decimal is taken for that. */
static double time_of_row(double time, double now) {
    char digits[32];
    (void)snprintf(digits, sizeof digits, "%.*g", DBL_DIG - 1, time);
    double decimal = strtod(digits, NULL);
    return fmax(fabs(decimal - time) <= 8 * DBL_EPSILON * fabs(time) ? decimal : time, now);
}

/* An importer's times may be sums of many steps, and so miss ours by round-off. */
qd_fmi_status qd_slave_step(qd_slave *self, double from, double step) {
    const double round_off = 1e-9;
    if (!self || !self->has_started)
        return qd_slave_refuse(self, "a step must come after the initialization");
    if (qd_slave_has_terminated(self))
        return QD_FMI_OK;
    double now = qd_slave_time(self), to = from + step;
    if (!(step >= 0 && isfinite(to) && fabs(from - now) <= round_off * (fabs(now) + step)))
        return qd_slave_refuse(self, "cannot take a step of %g from t = %.12g: the time is %.12g",
                               step, from, now);
    if (conclude(self, catch_up(self)) != QD_FMI_OK ||
        conclude(self, qd_prolong_past(self->instance, to, &self->error)) != QD_FMI_OK)
        return QD_FMI_ERROR;
    return advance(self, time_of_row(to, now));
}
