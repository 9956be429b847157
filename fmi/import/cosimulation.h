/* The steps of a co-simulation FMU. It lags: when a communication point has come, it is stepped up
 * to it with the inputs of the last, its variables are read, and then it gets the new inputs. So it
 * never has to go back. */
#ifndef QD_FMI_IMPORT_COSIMULATION_H
#define QD_FMI_IMPORT_COSIMULATION_H

#include "import/run.h"

bool qd_cosimulation_start(qd_fmu_run *run);
bool qd_cosimulation_update(qd_fmu_run *run, const qd_frame *frame, double t);

#endif
