/* Making and initializing the instance of an FMU for one run. */
#ifndef QD_FMI_IMPORT_START_H
#define QD_FMI_IMPORT_START_H

#include "import/run.h"

/* Refuses what cannot be set. A structural parameter can only when the FMU `is_loading`. */
qd_status qd_check_fmu_assignment(const qd_fmu *fmu, qd_assignment assignment, bool is_loading,
                                  qd_error *error);

/* As in qd_system_maker. */
qd_status qd_fmu_initialize(const qd_system *system, const qd_program *program,
                            const qd_settings *settings, const qd_frame *frame, double *nominals,
                            qd_error *error);

#endif
