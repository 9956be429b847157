/* An FMU's shared library, with the functions that we call. */
#ifndef QD_FMI_IMPORT_BINARY_H
#define QD_FMI_IMPORT_BINARY_H

#include "import/description.h"

typedef qd_fmi_status qd_fmi_action(void *instance);
typedef qd_fmi_status qd_fmi_vector_call(void *instance, double *values, size_t count);

/* These get or set values of the type that they are for. */
typedef qd_fmi_status qd_fmi2_access(void *instance, const qd_fmi_reference *references,
                                     size_t count, void *values);
typedef qd_fmi_status qd_fmi3_access(void *instance, const qd_fmi_reference *references,
                                     size_t count, void *values, size_t value_count);

typedef struct qd_fmi2_functions {
    void *(*instantiate)(const char *name, qd_fmi_interface interface, const char *token,
                         const char *resources, const qd_fmi2_callbacks *callbacks, int is_visible,
                         int is_logging);
    qd_fmi_status (*set_up)(void *instance, int has_tolerance, double tolerance, double start,
                            int has_stop, double stop);
    qd_fmi_status (*set_logging)(void *instance, int is_on, size_t count,
                                 const char *const *categories);
    qd_fmi_action *enter_initialization;
    qd_fmi2_access *get[QD_FMI_NUMERIC_TYPES], *set[QD_FMI_NUMERIC_TYPES], *set_string;
    qd_fmi_status (*update)(void *instance, qd_fmi2_event_info *info);
    qd_fmi_status (*complete_step)(void *instance, int is_for_good, int *asks_event,
                                   int *terminates);
    qd_fmi_status (*do_step)(void *instance, double time, double step, int is_for_good);
    qd_fmi_status (*get_boolean_status)(void *instance, qd_fmi2_question question, int *answer);
} qd_fmi2_functions;

typedef struct qd_fmi3_functions {
    void *(*instantiate_exchange)(const char *name, const char *token, const char *resources,
                                  bool is_visible, bool is_logging, void *environment,
                                  qd_fmi3_log *log);
    void *(*instantiate_co_simulation)(const char *name, const char *token, const char *resources,
                                       bool is_visible, bool is_logging, bool uses_events,
                                       bool may_return_early, const qd_fmi_reference *intermediates,
                                       size_t intermediate_count, void *environment,
                                       qd_fmi3_log *log, void (*update)(void));
    qd_fmi_status (*set_logging)(void *instance, bool is_on, size_t count,
                                 const char *const *categories);
    qd_fmi_status (*enter_initialization)(void *instance, bool has_tolerance, double tolerance,
                                          double start, bool has_stop, double stop);
    qd_fmi3_access *get[QD_FMI_NUMERIC_TYPES], *set[QD_FMI_NUMERIC_TYPES], *set_string;
    qd_fmi_status (*update)(void *instance, bool *needs_more, bool *terminates,
                            bool *has_new_nominals, bool *has_new_states, bool *has_next_time,
                            double *next_time);
    qd_fmi_status (*complete_step)(void *instance, bool is_for_good, bool *asks_event,
                                   bool *terminates);
    qd_fmi_status (*do_step)(void *instance, double time, double step, bool is_for_good,
                             bool *asks_event, bool *terminates, bool *is_early, double *reached);
    qd_fmi_action *enter_configuration, *exit_configuration;
} qd_fmi3_functions;

/* A function that the description does not call for is NULL. */
typedef struct qd_fmu_binary {
    void *library;
    int version;
    qd_fmi_interface interface;
    const qd_fmi_description *description;
    const char *name;
    const char *resources; /* as the version wants it told */
    qd_fmi2_functions second;
    qd_fmi3_functions third;

    /* What the versions have in common. */
    void (*free_instance)(void *instance);
    qd_fmi_action *exit_initialization, *terminate, *enter_event, *enter_continuous_time;
    qd_fmi_status (*set_time)(void *instance, double time);
    qd_fmi_vector_call *set_states, *get_states, *get_nominals, *get_derivatives, *get_indicators;
    qd_fmi_status (*get_state)(void *instance, void **state);
    qd_fmi_status (*set_state)(void *instance, void *state);
    qd_fmi_status (*free_state)(void *instance, void **state);
    qd_fmi_status (*measure_state)(void *instance, void *state, size_t *size);
    qd_fmi_status (*serialize_state)(void *instance, void *state, char *bytes, size_t size);
    qd_fmi_status (*deserialize_state)(void *instance, const char *bytes, size_t size,
                                       void **state);
} qd_fmu_binary;

typedef struct qd_fmu_source {
    const char *path, *folder; /* of the archive, and of its contents */
    const qd_fmi_description *description;
    qd_fmi_interface interface;
} qd_fmu_source;

/* Close it after a failure too. */
qd_status qd_open_binary(qd_fmu_source source, qd_arena *arena, qd_fmu_binary *binary,
                         qd_error *error);
void qd_close_binary(const qd_fmu_binary *binary);

#endif
