/* Libraries: where they are, and the files that they hold. */
#ifndef QD_MODELICA_FLATTEN_LIBRARIES_H
#define QD_MODELICA_FLATTEN_LIBRARIES_H

#include "flatten/flattener.h"

/* The absolute path that modelica://Lib.Sub/rest, file:///rest or a plain path stands for. The file
 * need not exist, and a relative path starts at the working folder. Refuses, at f->place, a library
 * that is not there. The text lasts to the end of flattening. */
const char *qd_resolve_uri(qd_flattener *f, const char *uri);

#endif
