/* Putting emitted functions into a file of C, and compiling and loading that. A table has the
 * functions in the order given, and is valid until its module is freed. */
#ifndef QD_MODELICA_NATIVE_SOURCE_FILE_H
#define QD_MODELICA_NATIVE_SOURCE_FILE_H

#include "base/error.h"
#include "native/emit.h"
#include "native/quick.h"

#include <qdevs/module.h>

typedef struct qd_function_list {
    const qd_emitted_function *items;
    size_t count;
} qd_function_list;

/* Unless the code `may_differ`, its results are those of qd_load_quick(), bit for bit. */
qd_status qd_load_optimized(const qd_emitter *emitted, qd_function_list functions, bool may_differ,
                            qd_module **module, qd_any_function *const **table, qd_error *error);

/* Each of the `units` counts its work on the meter. */
qd_status qd_load_quick(const qd_emitter *emitted, const qd_function_list *units, size_t unit_count,
                        qd_work_meter meter, qd_module **module, qd_any_function *const **table,
                        qd_error *error);

#endif
