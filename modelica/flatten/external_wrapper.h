#ifndef QD_MODELICA_FLATTEN_EXTERNAL_WRAPPER_H
#define QD_MODELICA_FLATTEN_EXTERNAL_WRAPPER_H

#include "flatten/flattener.h"

typedef struct qd_value_list {
    qd_value *items; /* in the scratch */
    uint32_t count, capacity;
} qd_value_list;

/* The C around one call of an external function. */
typedef struct qd_wrapper {
    const char *name;              /* of the function, as the linker knows it */
    const char *body;              /* as in qd_callee */
    qd_value_list inputs, outputs; /* scalars, and the addresses that take the results */
    /* As in qd_callee; and for each, the address that takes it afterwards, or QD_NOTHING. */
    qd_value_list strings, string_outputs;
    bool gives_strings, takes_object;
} qd_wrapper;

static inline bool qd_is_fortran(const qd_external_clause *clause) {
    return strncmp(clause->language, "FORTRAN", strlen("FORTRAN")) == 0;
}

/* For the external clause in `scope`, of the function that is being inlined. */
qd_wrapper qd_wrap_external(qd_flattener *f, const qd_scope *scope, bool constructs);

#endif
