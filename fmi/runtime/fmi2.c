/* The functions of FMI 2.0 for co-simulation. */
#include "runtime/access.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Takes file:/a, file:///a and file://host/a. False for any other scheme. */
static bool path_of_uri(const char *uri, char path[PATH_MAX]) {
    if (!uri || strncmp(uri, "file:", strlen("file:")) != 0)
        return false;
    uri += strlen("file:");
    if (strncmp(uri, "//", 2) == 0)
        uri += 2 + strcspn(uri + 2, "/");
    size_t length = 0;
    for (; *uri && length + 1 < PATH_MAX; uri++) {
        bool is_escape =
            *uri == '%' && isxdigit((unsigned char)uri[1]) && isxdigit((unsigned char)uri[2]);
        path[length++] = *uri;
        if (is_escape) {
            path[length - 1] = (char)strtol((char[]){uri[1], uri[2], 0}, NULL, 16);
            uri += 2;
        }
    }
    path[length] = '\0';
    return !*uri;
}

QD_FMI_EXPORT const char *fmi2GetTypesPlatform(void) {
    return "default";
}

QD_FMI_EXPORT const char *fmi2GetVersion(void) {
    return "2.0";
}

/* Warnings and errors are always told, and there is nothing else. */
QD_FMI_EXPORT qd_fmi_status fmi2SetDebugLogging(void) {
    return QD_FMI_OK;
}

QD_FMI_EXPORT qd_slave *fmi2Instantiate(const char *name, qd_fmi_interface interface,
                                        const char *token, const char *resources,
                                        const qd_fmi2_callbacks *callbacks) {
    qd_slave_log log = {.name = name};
    if (callbacks) {
        log.second = *callbacks;
        log.environment = callbacks->environment;
    }
    char folder[PATH_MAX];
    if (interface == QD_CO_SIMULATION)
        return qd_slave_new(token, path_of_uri(resources, folder) ? folder : NULL, log);
    qd_tell_importer(&log, QD_FMI_ERROR, "this FMU is for co-simulation only");
    return NULL;
}

QD_FMI_EXPORT void fmi2FreeInstance(qd_slave *self) {
    qd_slave_free(self);
}

QD_FMI_EXPORT qd_fmi_status fmi2SetupExperiment(qd_slave *self, int has_tolerance, double tolerance,
                                                double start, int has_stop, double stop) {
    (void)has_tolerance, (void)tolerance;
    return qd_slave_set_up(self, start, has_stop ? stop : NAN);
}

QD_FMI_EXPORT qd_fmi_status fmi2EnterInitializationMode(void) {
    return QD_FMI_OK;
}

QD_FMI_EXPORT qd_fmi_status fmi2ExitInitializationMode(qd_slave *self) {
    return qd_slave_start(self);
}

QD_FMI_EXPORT qd_fmi_status fmi2Terminate(void) {
    return QD_FMI_OK;
}

QD_FMI_EXPORT qd_fmi_status fmi2Reset(qd_slave *self) {
    return qd_slave_reset(self);
}

QD_FMI_ACCESS(fmi2GetReal, fmi2SetReal, double, QD_REAL)
QD_FMI_ACCESS(fmi2GetInteger, fmi2SetInteger, int, QD_INTEGER)
QD_FMI_ACCESS(fmi2GetBoolean, fmi2SetBoolean, int, QD_BOOLEAN)
QD_FMI_NO_VARIABLES(fmi2GetString)
QD_FMI_NO_VARIABLES(fmi2SetString)

/* Inputs follow lines, so higher derivatives are left out. */
QD_FMI_EXPORT qd_fmi_status fmi2SetRealInputDerivatives(qd_slave *self,
                                                        const qd_fmi_reference *references,
                                                        size_t count, const int *orders,
                                                        const double *values) {
    for (size_t i = 0; i < count; i++)
        if (orders[i] == 1 && qd_slave_set_slope(self, references[i], values[i]) != QD_FMI_OK)
            return QD_FMI_ERROR;
    return QD_FMI_OK;
}

QD_FMI_EXPORT qd_fmi_status fmi2DoStep(qd_slave *self, double time, double step) {
    qd_fmi_status status = qd_slave_step(self, time, step);
    return status < QD_FMI_ERROR && qd_slave_has_terminated(self) ? QD_FMI_DISCARD : status;
}

QD_FMI_EXPORT qd_fmi_status fmi2GetRealStatus(qd_slave *self, qd_fmi2_question question,
                                              double *answer) {
    *answer = qd_slave_time(self);
    return question == QD_FMI2_LAST_SUCCESSFUL_TIME ? QD_FMI_OK : QD_FMI_DISCARD;
}

QD_FMI_EXPORT qd_fmi_status fmi2GetBooleanStatus(qd_slave *self, qd_fmi2_question question,
                                                 int *answer) {
    *answer = qd_slave_has_terminated(self);
    return question == QD_FMI2_TERMINATED ? QD_FMI_OK : QD_FMI_DISCARD;
}

QD_FMI_UNSUPPORTED(fmi2GetStatus)
QD_FMI_UNSUPPORTED(fmi2GetIntegerStatus)
QD_FMI_UNSUPPORTED(fmi2GetStringStatus)
QD_FMI_UNSUPPORTED(fmi2CancelStep)
QD_FMI_UNSUPPORTED(fmi2GetRealOutputDerivatives)
QD_FMI_UNSUPPORTED(fmi2GetDirectionalDerivative)
QD_FMI_UNSUPPORTED(fmi2GetFMUstate)
QD_FMI_UNSUPPORTED(fmi2SetFMUstate)
QD_FMI_UNSUPPORTED(fmi2FreeFMUstate)
QD_FMI_UNSUPPORTED(fmi2SerializedFMUstateSize)
QD_FMI_UNSUPPORTED(fmi2SerializeFMUstate)
QD_FMI_UNSUPPORTED(fmi2DeSerializeFMUstate)
