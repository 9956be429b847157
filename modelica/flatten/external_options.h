/* The annotations of an external clause, as C to include and as options for the compiler. */
#ifndef QD_MODELICA_FLATTEN_EXTERNAL_OPTIONS_H
#define QD_MODELICA_FLATTEN_EXTERNAL_OPTIONS_H

#include "flatten/flattener.h"

/* That of the external clause in `scope`, or else that of its function, where many put it. */
const qd_modifier *qd_external_annotation(const qd_scope *scope, const char *name);

/* Adds what it takes to call the function that the linker knows as `name`. */
void qd_read_external_options(qd_flattener *f, qd_scope *scope, const char *name, qd_externals *to);

/* Whether its Library has no binary, so that the function is compiled from a package's sources. */
bool qd_is_built_from_sources(qd_flattener *f, qd_scope *scope, const char *name);

#endif
