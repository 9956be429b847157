/* The derivatives, event indicators and variables of a model-exchange FMU, as kernels. The FMU
 * gives whole vectors and a kernel one row, so recent vectors are kept. */
#ifndef QD_FMI_IMPORT_FUNCTIONS_H
#define QD_FMI_IMPORT_FUNCTIONS_H

#include "import/run.h"

/* Gives the run its `functions`. Check its arena afterwards. */
void qd_fmu_make_functions(qd_fmu_run *run);

/* The value and the gradient of one row. */
qd_kernel qd_fmu_function_kernel(const qd_fmu_node *node);

/* The FMU's own time, which must not go back before an event, and must meet the next to the bit. */
double qd_fmu_time_at(const qd_fmu_run *run, double t);

/* Gives the FMU a time, counted from the start, and its states and continuous inputs. */
bool qd_fmu_move_to(qd_fmu_run *run, double t, const double *leaves);

/* A whole vector there, valid until the next call. It is all NaN if the FMU has none. */
const double *qd_fmu_evaluate(qd_fmu_run *run, qd_fmu_task function, double t,
                              const double *leaves);

/* To be called once the FMU has changed, and its epoch with it. */
void qd_fmu_forget_place(qd_fmu_run *run);

/* After a checkpoint has been restored, what is kept is of another history. */
void qd_fmu_forget_all(qd_fmu_run *run);

qd_rates_function qd_fmu_rates;

#endif
