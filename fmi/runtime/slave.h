/* An instance of an exported FMU, in the terms that both versions of FMI share. A call that fails
 * has told the importer why. */
#ifndef QD_FMI_RUNTIME_SLAVE_H
#define QD_FMI_RUNTIME_SLAVE_H

#include "base/error.h"
#include "standard.h"

#include <qdevs/system.h>

#define QD_FMI_EXPORT __attribute__((visibility("default")))

typedef struct qd_slave qd_slave;

/* Where messages go: to one of the two functions, if either is given. */
typedef struct qd_slave_log {
    qd_fmi2_callbacks second;
    qd_fmi3_log *third;
    void *environment;
    const char *name; /* of the instance */
} qd_slave_log;

void qd_tell_importer(const qd_slave_log *log, qd_fmi_status status, const char *message);

/* `resources` is a folder. NULL on failure. */
qd_slave *qd_slave_new(const char *token, const char *resources, qd_slave_log log);
void qd_slave_free(qd_slave *self);

QD_PRINTF(2, 3) qd_fmi_status qd_slave_refuse(qd_slave *self, const char *format, ...);

/* The stop time is NaN if it is not defined. An importer's tolerance does not count, since one
 * number could not stand for those that the export has found. */
qd_fmi_status qd_slave_set_up(qd_slave *self, double start, double stop);
qd_fmi_status qd_slave_start(qd_slave *self);
qd_fmi_status qd_slave_reset(qd_slave *self);

qd_fmi_status qd_slave_get(qd_slave *self, qd_type type, qd_fmi_reference reference, double *value);
qd_fmi_status qd_slave_set(qd_slave *self, qd_type type, qd_fmi_reference reference, double value);
qd_fmi_status qd_slave_set_slope(qd_slave *self, qd_fmi_reference reference, double slope);

qd_fmi_status qd_slave_step(qd_slave *self, double from, double step);
double qd_slave_time(const qd_slave *self);
bool qd_slave_has_terminated(const qd_slave *self);

/* Defines a function of the standard that our description does not offer. It ignores its further
 * arguments, as each calling convention of Linux allows. */
#define QD_FMI_UNSUPPORTED(function)                                                               \
    QD_FMI_EXPORT qd_fmi_status function(qd_slave *self) {                                         \
        return qd_slave_refuse(self, #function " is not supported");                               \
    }

#endif
