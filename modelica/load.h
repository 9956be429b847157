/* The way from Modelica text to a system, for those that enter it or leave it halfway. */
#ifndef QD_MODELICA_LOAD_H
#define QD_MODELICA_LOAD_H

#include "flatten/flat.h"
#include "flatten/origin.h"

/* Uses up the flat model, which the caller still frees. NULL on failure. */
qd_system *qd_analyse_flat(qd_flat *flat, qd_error *error);

/* NULL unless the system was read from Modelica and has inputs or outputs. */
const qd_text_origin *qd_modelica_origin(const qd_system *system);

/* qd_modelica_read() or, without a text, qd_modelica_load() for a path that is no FMU's. */
qd_system *qd_load_source(const char *path, const char *text, const qd_modelica_options *options,
                          qd_error *error);
bool qd_is_structural_in_source(const qd_system *system, const char *name);

#endif
