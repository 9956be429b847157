/* The events of a model-exchange FMU. */
#ifndef QD_FMI_IMPORT_EXCHANGE_H
#define QD_FMI_IMPORT_EXCHANGE_H

#include "import/run.h"

/* Runs the event that ends the initialization, and gives the states with their nominal sizes. */
bool qd_exchange_start(qd_fmu_run *run, double *values, double *nominals);

/* Has the FMU handle an event, if the frame shows one that it has not had. */
bool qd_exchange_update(qd_fmu_run *run, const qd_frame *frame, double t);

#endif
