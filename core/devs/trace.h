/* The trace of a recorded run. */
#ifndef QD_DEVS_TRACE_H
#define QD_DEVS_TRACE_H

#include "devs/state.h"

/* Refuses a list with a name that stands for no atomic of the sealed model. */
qd_status qd_check_traced_names(const qd_model *model, const char *names, qd_error *error);

/* As qd_trace(), but the systems compute no outputs for it, so that it changes no result. */
qd_status qd_trace_as_it_runs(qd_simulation *simulation, FILE *file, const char *names,
                              qd_error *error);

#endif
