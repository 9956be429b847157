#include "import/calls.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Messages ---- */

static void log_third(void *environment, qd_fmi_status status, const char *category,
                      const char *message) {
    (void)category;
    qd_fmu_instance *self = environment;
    if (!self || !message || status == QD_FMI_OK)
        return;
    size_t length = strlen(self->logged);
    (void)snprintf(self->logged + length, sizeof self->logged - length, "%s%s",
                   length > 0 ? " " : "", message);
}

QD_PRINTF(5, 6)
static void log_second(void *environment, const char *instance, qd_fmi_status status,
                       const char *category, const char *format, ...) {
    (void)instance;
    if (!format)
        return;
    qd_error message;
    va_list arguments;
    va_start(arguments, format);
    qd_vfail(&message, QD_OK, format, arguments);
    va_end(arguments);
    log_third(environment, status, category, message.message);
}

bool qd_fmu_check(qd_fmu_instance *self, qd_fmi_status status, const char *what) {
    bool succeeds = status <= QD_FMI_WARNING;
    if (succeeds && self->logged[0] && !self->warning[0])
        (void)snprintf(self->warning, sizeof self->warning, "the FMU warns: %s", self->logged);
    if (succeeds)
        self->failure[0] = '\0';
    else if (!self->failure[0])
        (void)snprintf(self->failure, sizeof self->failure, "the FMU fails to %s%s%s", what,
                       self->logged[0] ? ": " : "", self->logged);
    self->logged[0] = '\0';
    self->worst = status > self->worst ? status : self->worst;
    return succeeds;
}

/* ---- Its life ---- */

static void *instantiate(qd_fmu_instance *self) {
    const qd_fmu_binary *it = self->binary;
    const char *token = it->description->token;
    self->callbacks = (qd_fmi2_callbacks){log_second, calloc, free, NULL, self};
    if (it->version == 2)
        return it->second.instantiate(it->name, it->interface, token, it->resources,
                                      &self->callbacks, false, false);
    if (it->interface == QD_MODEL_EXCHANGE)
        return it->third.instantiate_exchange(it->name, token, it->resources, false, false, self,
                                              log_third);
    return it->third.instantiate_co_simulation(it->name, token, it->resources, false, false, false,
                                               false, NULL, 0, self, log_third, NULL);
}

/* Some FMUs say nothing of an error unless they are asked to. */
static bool ask_for_complaints(qd_fmu_instance *self) {
    const char *what = "turn its log on";
    const char *const *categories = self->binary->description->complaints.items;
    size_t count = self->binary->description->complaints.count;
    if (count == 0)
        return true;
    return self->binary->version == 2
               ? QD_FMU_CALL(self, what, second.set_logging, true, count, categories)
               : QD_FMU_CALL(self, what, third.set_logging, true, count, categories);
}

bool qd_fmu_instantiate(qd_fmu_instance *self) {
    self->handle = instantiate(self);
    return qd_fmu_check(self, self->handle ? QD_FMI_OK : QD_FMI_FATAL, "make an instance") &&
           ask_for_complaints(self);
}

bool qd_fmu_enter_initialization(qd_fmu_instance *self, double start, double tolerance) {
    const char *what = "initialize";
    bool has_tolerance = tolerance > 0;
    if (self->binary->version == 3)
        return QD_FMU_CALL(self, what, third.enter_initialization, has_tolerance, tolerance, start,
                           false, 0);
    return QD_FMU_CALL(self, what, second.set_up, has_tolerance, tolerance, start, false, 0) &&
           QD_FMU_CALL(self, what, second.enter_initialization);
}

void qd_fmu_free(qd_fmu_instance *self) {
    if (self->is_initialized && self->worst < QD_FMI_ERROR)
        (void)QD_FMU_CALL(self, "terminate", terminate);
    if (self->handle && self->worst < QD_FMI_FATAL)
        self->binary->free_instance(self->handle);
}

/* ---- Values ---- */

/* clang-format off */
#define EACH_TYPE(apply)                                                                           \
    apply(QD_FMI_FLOAT64, double, -INFINITY, INFINITY)                                             \
    apply(QD_FMI_FLOAT32, float, -FLT_MAX, FLT_MAX)                                                \
    apply(QD_FMI_INT8, int8_t, INT8_MIN, INT8_MAX)                                                 \
    apply(QD_FMI_UINT8, uint8_t, 0, UINT8_MAX)                                                     \
    apply(QD_FMI_INT16, int16_t, INT16_MIN, INT16_MAX)                                             \
    apply(QD_FMI_UINT16, uint16_t, 0, UINT16_MAX)                                                  \
    apply(QD_FMI_INT32, int32_t, INT32_MIN, INT32_MAX)                                             \
    apply(QD_FMI_UINT32, uint32_t, 0, UINT32_MAX)                                                  \
    apply(QD_FMI_INT64, int64_t, INT64_MIN, INT64_MAX)                                             \
    apply(QD_FMI_UINT64, uint64_t, 0, UINT64_MAX)                                                  \
    apply(QD_FMI_BOOLEAN, uint8_t, 0, 1)
/* clang-format on */

bool qd_fmi_type_holds(qd_fmi_type type, double value) {
#define RANGE(name, c_type, least, most) [name] = {(double)(least), (double)(most)},
    static const double ranges[][2] = {EACH_TYPE(RANGE)};
    return value >= ranges[type][0] && value <= ranges[type][1] &&
           (type <= QD_FMI_FLOAT32 || value == floor(value));
}

static double load(qd_fmi_type type, const void *buffer, uint32_t i) {
#define LOAD(name, c_type, least, most)                                                            \
    case name: return (double)((const c_type *)buffer)[i];
    switch (type) {
        EACH_TYPE(LOAD)
    default: return NAN;
    }
}

/* The largest integers of 64 bits round up as doubles. */
static void store(qd_fmi_type type, void *buffer, uint32_t i, double value) {
#define STORE(name, c_type, least, most)                                                           \
    case name:                                                                                     \
        ((c_type *)buffer)[i] = value == (double)(most) ? (c_type)(most) : (c_type)value;          \
        break;
    switch (type) {
        EACH_TYPE(STORE)
    default: break;
    }
}

static qd_fmi_type type_in_buffer(const qd_fmu_instance *self, qd_fmi_type type) {
    return type == QD_FMI_BOOLEAN && self->binary->version == 2 ? QD_FMI_INT32 : type;
}

bool qd_fmu_get(qd_fmu_instance *self, const qd_fmu_batch *batch, double *values) {
    const char *what = "give its variables";
    if (!(self->binary->version == 2
              ? QD_FMU_CALL(self, what, second.get[batch->type], batch->references, batch->count,
                            self->buffer)
              : QD_FMU_CALL(self, what, third.get[batch->type], batch->references, batch->count,
                            self->buffer, batch->value_count)))
        return false;
    for (uint32_t i = 0; i < batch->value_count; i++) {
        double value = load(type_in_buffer(self, batch->type), self->buffer, i);
        values[i] = batch->type == QD_FMI_BOOLEAN ? value != 0 : value;
    }
    return true;
}

bool qd_fmu_set(qd_fmu_instance *self, const qd_fmu_batch *batch, const double *values) {
    const char *what = "take a value";
    for (uint32_t i = 0; i < batch->value_count; i++) {
        if (!qd_fmi_type_holds(batch->type, values[i])) {
            (void)snprintf(self->logged, sizeof self->logged, "%.17g is no %s", values[i],
                           qd_fmi_type_name(batch->type));
            return qd_fmu_check(self, QD_FMI_DISCARD, what);
        }
        store(type_in_buffer(self, batch->type), self->buffer, i, values[i]);
    }
    return self->binary->version == 2
               ? QD_FMU_CALL(self, what, second.set[batch->type], batch->references, batch->count,
                             self->buffer)
               : QD_FMU_CALL(self, what, third.set[batch->type], batch->references, batch->count,
                             self->buffer, batch->value_count);
}

bool qd_fmu_set_text(qd_fmu_instance *self, qd_fmu_text text) {
    const char *what = "take a string";
    void *value = (void *)&text.value;
    return self->binary->version == 2
               ? QD_FMU_CALL(self, what, second.set_string, &text.reference, 1, value)
               : QD_FMU_CALL(self, what, third.set_string, &text.reference, 1, value, 1);
}

/* ---- Events and steps ---- */

bool qd_fmu_update(qd_fmu_instance *self, qd_fmu_news *news) {
    const char *what = "handle an event";
    if (self->binary->version == 2) {
        qd_fmi2_event_info info = {0};
        bool succeeds = QD_FMU_CALL(self, what, second.update, &info);
        *news = (qd_fmu_news){info.needs_more, info.terminates,
                              info.has_next_time ? info.next_time : INFINITY};
        return succeeds;
    }
    bool has_next_time = false, has_new_nominals = false, has_new_states = false;
    *news = (qd_fmu_news){0};
    bool succeeds =
        QD_FMU_CALL(self, what, third.update, &news->needs_event, &news->terminates,
                    &has_new_nominals, &has_new_states, &has_next_time, &news->next_time);
    news->next_time = has_next_time ? news->next_time : INFINITY;
    return succeeds;
}

bool qd_fmu_complete_step(qd_fmu_instance *self, qd_fmu_news *news) {
    const char *what = "complete a step";
    *news = (qd_fmu_news){.next_time = INFINITY};
    if (self->binary->version == 3)
        return QD_FMU_CALL(self, what, third.complete_step, true, &news->needs_event,
                           &news->terminates);
    int needs_event = false, terminates = false;
    bool succeeds = QD_FMU_CALL(self, what, second.complete_step, true, &needs_event, &terminates);
    news->needs_event = needs_event;
    news->terminates = terminates;
    return succeeds;
}

/* Version 2 ends a simulation by discarding a step. */
static qd_fmi_status do_step_second(qd_fmu_instance *self, double from, double to,
                                    qd_fmu_news *news) {
    const qd_fmi2_functions *call = &self->binary->second;
    qd_fmi_status status = call->do_step(self->handle, from, to - from, true);
    int has_ended = false;
    news->terminates =
        status == QD_FMI_DISCARD &&
        call->get_boolean_status(self->handle, QD_FMI2_TERMINATED, &has_ended) == QD_FMI_OK &&
        has_ended;
    return news->terminates ? QD_FMI_OK : status;
}

bool qd_fmu_do_step(qd_fmu_instance *self, double from, double to, qd_fmu_news *news) {
    const char *what = "take a step";
    *news = (qd_fmu_news){.next_time = INFINITY};
    if (self->binary->version == 2)
        return self->worst < QD_FMI_FATAL &&
               qd_fmu_check(self, do_step_second(self, from, to, news), what);
    bool is_early = false;
    double reached = to;
    return QD_FMU_CALL(self, what, third.do_step, from, to - from, true, &news->needs_event,
                       &news->terminates, &is_early, &reached);
}

/* ---- Checkpoints ---- */

static bool save(qd_fmu_instance *self, void **state, qd_archive *archive) {
    const char *what = "save its state";
    size_t size = 0;
    if (!QD_FMU_CALL(self, what, get_state, state) ||
        !QD_FMU_CALL(self, what, measure_state, *state, &size))
        return false;
    char *bytes = calloc(size + 1, 1);
    if (!bytes)
        qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
    bool is_saved = bytes && QD_FMU_CALL(self, what, serialize_state, *state, bytes, size);
    if (is_saved) {
        QD_ARCHIVE(archive, size);
        qd_archive_bytes(archive, bytes, size);
    }
    free(bytes);
    return is_saved;
}

static bool restore(qd_fmu_instance *self, void **state, qd_archive *archive) {
    const char *what = "restore its state";
    size_t size = 0;
    QD_ARCHIVE(archive, size);
    const char *bytes = qd_archive_take(archive, size);
    return bytes && QD_FMU_CALL(self, what, deserialize_state, bytes, size, state) &&
           QD_FMU_CALL(self, what, set_state, *state);
}

void qd_fmu_archive(qd_fmu_instance *self, qd_archive *archive) {
    void *state = NULL;
    if (!self->binary->get_state)
        qd_archive_fail(archive, QD_REFUSED, "the FMU cannot serialize its state");
    else if (!(archive->is_restoring ? restore : save)(self, &state, archive))
        qd_archive_fail(archive, QD_REFUSED, self->failure);
    if (state)
        (void)QD_FMU_CALL(self, "free a state", free_state, &state);
}
