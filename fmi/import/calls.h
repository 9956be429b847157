/* An instance of an FMU, called in the same way for both versions. Each call returns whether it has
 * succeeded, and if not leaves the FMU's own words in `failure`. */
#ifndef QD_FMI_IMPORT_CALLS_H
#define QD_FMI_IMPORT_CALLS_H

#include "import/binary.h"

/* Variables of one type that are passed in one call. Their values are neighbours. */
typedef struct qd_fmu_batch {
    qd_fmi_type type;
    const qd_fmi_reference *references;
    uint32_t count, value_count;
} qd_fmu_batch;

typedef struct qd_fmu_text {
    qd_fmi_reference reference;
    const char *value;
} qd_fmu_text;

typedef struct qd_fmu_instance {
    const qd_fmu_binary *binary;
    void *handle;
    void *buffer; /* eight bytes for each value of the largest batch */
    qd_fmi2_callbacks callbacks;
    qd_fmi_status worst; /* that it has returned */
    bool is_initialized;
    char logged[512];  /* in the present call */
    char failure[640]; /* the first since a call last succeeded */
    char warning[640]; /* the first of all */
} qd_fmu_instance;

/* What an FMU tells after an event or a step. */
typedef struct qd_fmu_news {
    bool needs_event; /* or another pass of the present one */
    bool terminates;
    double next_time; /* of its next time event, or infinite */
} qd_fmu_news;

/* The instance comes as zeros but for its binary and buffer, and must not move. */
bool qd_fmu_instantiate(qd_fmu_instance *self);
void qd_fmu_free(qd_fmu_instance *self);

/* Takes the status of a call to the binary, which was to do `what`. */
bool qd_fmu_check(qd_fmu_instance *self, qd_fmi_status status, const char *what);

/* Calls a function that the versions have in common, with the instance and further arguments. */
#define QD_FMU_CALL(self, what, function, ...)                                                     \
    ((self)->worst < QD_FMI_FATAL &&                                                               \
     qd_fmu_check(self, (self)->binary->function((self)->handle, ##__VA_ARGS__), what))

bool qd_fmu_get(qd_fmu_instance *self, const qd_fmu_batch *batch, double *values);
bool qd_fmu_set(qd_fmu_instance *self, const qd_fmu_batch *batch, const double *values);
bool qd_fmu_set_text(qd_fmu_instance *self, qd_fmu_text text);

/* Whether qd_fmu_set() takes this value. */
bool qd_fmi_type_holds(qd_fmi_type type, double value);

/* No stop time is given, since solvers look a little beyond it and a run may be continued. */
bool qd_fmu_enter_initialization(qd_fmu_instance *self, double start, double tolerance);

/* One pass of an event. */
bool qd_fmu_update(qd_fmu_instance *self, qd_fmu_news *news);
bool qd_fmu_complete_step(qd_fmu_instance *self, qd_fmu_news *news);
bool qd_fmu_do_step(qd_fmu_instance *self, double from, double to, qd_fmu_news *news);

/* Fails the archive if the FMU cannot save its state. */
void qd_fmu_archive(qd_fmu_instance *self, qd_archive *archive);

#endif
