/* The kernels of an FMU's system. */
#ifndef QD_FMI_IMPORT_PROGRAM_H
#define QD_FMI_IMPORT_PROGRAM_H

#include "import/run.h"

typedef struct qd_fmu_program {
    qd_program program;
    qd_request request;
    struct qd_fmu_program *older;
} qd_fmu_program;

/* NULL if memory is out. */
qd_fmu_program *qd_make_fmu_program(const qd_fmu *fmu, qd_request request, qd_arena *arena);

/* Frees the run of a frame, if it has one. */
void qd_fmu_release(const qd_program *program, const qd_frame *frame);

/* The value of the slot `next_time`, which must be finite. */
double qd_fmu_next_time(const qd_fmu_run *run);

#endif
