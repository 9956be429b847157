/* The kernels of an FMU's system. */
#ifndef QD_FMI_IMPORT_PROGRAM_H
#define QD_FMI_IMPORT_PROGRAM_H

#include "import/run.h"
#include "system/program_list.h"

qd_program_maker qd_make_fmu_program;

/* Frees the run of a frame, if it has one. */
void qd_fmu_release(const qd_program *program, const qd_frame *frame);

/* The value of the slot `next_time`, which must be finite. */
double qd_fmu_next_time(const qd_fmu_run *run);

#endif
