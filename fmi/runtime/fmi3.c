/* The functions of FMI 3.0. The standard wants them all there, though only co-simulation is. */
#include "runtime/access.h"

#include <math.h>

QD_FMI_EXPORT const char *fmi3GetVersion(void) {
    return "3.0";
}

/* Warnings and errors are always told, and there is nothing else. */
QD_FMI_EXPORT qd_fmi_status fmi3SetDebugLogging(void) {
    return QD_FMI_OK;
}

QD_FMI_EXPORT qd_slave *
fmi3InstantiateCoSimulation(const char *name, const char *token, const char *resources,
                            bool is_visible, bool is_logging, bool uses_events,
                            bool may_return_early, const qd_fmi_reference *intermediates,
                            size_t intermediate_count, void *environment, qd_fmi3_log *tell) {
    (void)is_visible, (void)is_logging, (void)may_return_early;
    (void)intermediates, (void)intermediate_count;
    qd_slave_log log = {.third = tell, .environment = environment, .name = name};
    if (!uses_events)
        return qd_slave_new(token, resources, log);
    qd_tell_importer(&log, QD_FMI_ERROR,
                     "this FMU handles its events itself: it has no event mode");
    return NULL;
}

QD_FMI_EXPORT qd_slave *fmi3InstantiateModelExchange(void) {
    return NULL;
}

QD_FMI_EXPORT qd_slave *fmi3InstantiateScheduledExecution(void) {
    return NULL;
}

QD_FMI_EXPORT void fmi3FreeInstance(qd_slave *self) {
    qd_slave_free(self);
}

QD_FMI_EXPORT qd_fmi_status fmi3EnterInitializationMode(qd_slave *self, bool has_tolerance,
                                                        double tolerance, double start,
                                                        bool has_stop, double stop) {
    (void)has_tolerance, (void)tolerance;
    return qd_slave_set_up(self, start, has_stop ? stop : NAN);
}

QD_FMI_EXPORT qd_fmi_status fmi3ExitInitializationMode(qd_slave *self) {
    return qd_slave_start(self);
}

QD_FMI_EXPORT qd_fmi_status fmi3Terminate(void) {
    return QD_FMI_OK;
}

QD_FMI_EXPORT qd_fmi_status fmi3Reset(qd_slave *self) {
    return qd_slave_reset(self);
}

QD_FMI_EXPORT qd_fmi_status fmi3DoStep(qd_slave *self, double time, double step, bool is_for_good,
                                       bool *asks_event, bool *terminates, bool *is_early,
                                       double *reached) {
    (void)is_for_good;
    qd_fmi_status status = qd_slave_step(self, time, step);
    *asks_event = *is_early = false;
    *terminates = qd_slave_has_terminated(self);
    *reached = qd_slave_time(self);
    return status;
}

QD_FMI_ACCESS(fmi3GetFloat64, fmi3SetFloat64, double, QD_REAL)
QD_FMI_ACCESS(fmi3GetInt32, fmi3SetInt32, int32_t, QD_INTEGER)
QD_FMI_ACCESS(fmi3GetBoolean, fmi3SetBoolean, bool, QD_BOOLEAN)

QD_FMI_NO_VARIABLES(fmi3GetFloat32)
QD_FMI_NO_VARIABLES(fmi3SetFloat32)
QD_FMI_NO_VARIABLES(fmi3GetInt8)
QD_FMI_NO_VARIABLES(fmi3SetInt8)
QD_FMI_NO_VARIABLES(fmi3GetUInt8)
QD_FMI_NO_VARIABLES(fmi3SetUInt8)
QD_FMI_NO_VARIABLES(fmi3GetInt16)
QD_FMI_NO_VARIABLES(fmi3SetInt16)
QD_FMI_NO_VARIABLES(fmi3GetUInt16)
QD_FMI_NO_VARIABLES(fmi3SetUInt16)
QD_FMI_NO_VARIABLES(fmi3GetUInt32)
QD_FMI_NO_VARIABLES(fmi3SetUInt32)
QD_FMI_NO_VARIABLES(fmi3GetInt64)
QD_FMI_NO_VARIABLES(fmi3SetInt64)
QD_FMI_NO_VARIABLES(fmi3GetUInt64)
QD_FMI_NO_VARIABLES(fmi3SetUInt64)
QD_FMI_NO_VARIABLES(fmi3GetString)
QD_FMI_NO_VARIABLES(fmi3SetString)
QD_FMI_NO_VARIABLES(fmi3GetBinary)
QD_FMI_NO_VARIABLES(fmi3SetBinary)
QD_FMI_NO_VARIABLES(fmi3GetClock)
QD_FMI_NO_VARIABLES(fmi3SetClock)

QD_FMI_UNSUPPORTED(fmi3EnterEventMode)
QD_FMI_UNSUPPORTED(fmi3GetNumberOfVariableDependencies)
QD_FMI_UNSUPPORTED(fmi3GetVariableDependencies)
QD_FMI_UNSUPPORTED(fmi3GetFMUState)
QD_FMI_UNSUPPORTED(fmi3SetFMUState)
QD_FMI_UNSUPPORTED(fmi3FreeFMUState)
QD_FMI_UNSUPPORTED(fmi3SerializedFMUStateSize)
QD_FMI_UNSUPPORTED(fmi3SerializeFMUState)
QD_FMI_UNSUPPORTED(fmi3DeserializeFMUState)
QD_FMI_UNSUPPORTED(fmi3GetDirectionalDerivative)
QD_FMI_UNSUPPORTED(fmi3GetAdjointDerivative)
QD_FMI_UNSUPPORTED(fmi3EnterConfigurationMode)
QD_FMI_UNSUPPORTED(fmi3ExitConfigurationMode)
QD_FMI_UNSUPPORTED(fmi3GetIntervalDecimal)
QD_FMI_UNSUPPORTED(fmi3GetIntervalFraction)
QD_FMI_UNSUPPORTED(fmi3GetShiftDecimal)
QD_FMI_UNSUPPORTED(fmi3GetShiftFraction)
QD_FMI_UNSUPPORTED(fmi3SetIntervalDecimal)
QD_FMI_UNSUPPORTED(fmi3SetIntervalFraction)
QD_FMI_UNSUPPORTED(fmi3SetShiftDecimal)
QD_FMI_UNSUPPORTED(fmi3SetShiftFraction)
QD_FMI_UNSUPPORTED(fmi3EvaluateDiscreteStates)
QD_FMI_UNSUPPORTED(fmi3UpdateDiscreteStates)
QD_FMI_UNSUPPORTED(fmi3EnterContinuousTimeMode)
QD_FMI_UNSUPPORTED(fmi3CompletedIntegratorStep)
QD_FMI_UNSUPPORTED(fmi3SetTime)
QD_FMI_UNSUPPORTED(fmi3SetContinuousStates)
QD_FMI_UNSUPPORTED(fmi3GetContinuousStateDerivatives)
QD_FMI_UNSUPPORTED(fmi3GetEventIndicators)
QD_FMI_UNSUPPORTED(fmi3GetContinuousStates)
QD_FMI_UNSUPPORTED(fmi3GetNominalsOfContinuousStates)
QD_FMI_UNSUPPORTED(fmi3GetNumberOfEventIndicators)
QD_FMI_UNSUPPORTED(fmi3GetNumberOfContinuousStates)
QD_FMI_UNSUPPORTED(fmi3EnterStepMode)
QD_FMI_UNSUPPORTED(fmi3GetOutputDerivatives)
QD_FMI_UNSUPPORTED(fmi3ActivateModelPartition)
