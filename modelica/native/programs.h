/* The native code of a system whose shapes are defined by patterns. */
#ifndef QD_MODELICA_NATIVE_PROGRAMS_H
#define QD_MODELICA_NATIVE_PROGRAMS_H

#include "functions/pattern_value.h"
#include "native/definition.h"

typedef struct qd_programs qd_programs;

/* There is one definition a shape. They and the system must outlive the result, which is NULL if
 * memory is out. Nothing is compiled yet. */
qd_programs *qd_programs_new(const qd_system *system, const qd_definition *definitions);
void qd_programs_free(qd_programs *programs);

/* Does the work of qd_system_maker.program. */
qd_status qd_programs_get(qd_programs *programs, qd_request request, const qd_program **program,
                          qd_error *error);

/* Does the work of qd_system_maker.optimize. */
void qd_programs_optimize(qd_programs *programs);

/* Where a run of a system with side effects keeps its external code. The program's release() frees
 * that. */
qd_external_run **qd_externals_in(const qd_program *program, const qd_frame *frame);

#endif
