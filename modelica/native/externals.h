/* The external "C" functions of a model. Their code is the model's author's, so it is compiled
 * apart from the kernels, and anew for each load, as it may include files that have changed. */
#ifndef QD_MODELICA_NATIVE_EXTERNALS_H
#define QD_MODELICA_NATIVE_EXTERNALS_H

#include "pattern.h"
#include "source.h"

#include <qdevs/module.h>

typedef QD_VECTOR(const char *) qd_texts;

typedef struct qd_external {
    qd_callee *callee;
    const char *body; /* from the doubles qd_x to the doubles qd_y; it is called qd_call<index> */
    uint32_t argument_count, result_count;
    bool has_effects; /* so the same arguments do not make the same call */
} qd_external;

/* All zeros is empty. */
typedef struct qd_externals {
    qd_arena arena; /* holds the texts and the callees */
    qd_texts includes, flags;
    QD_VECTOR(qd_external) calls;
    qd_place place; /* of the first external clause */
    qd_module *module;
} qd_externals;

/* Makes the callees ready to run, if there are any. */
qd_status qd_compile_externals(qd_externals *externals, const qd_sources *sources, qd_error *error);
void qd_externals_free(qd_externals *externals);

#endif
