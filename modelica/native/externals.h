/* The external "C" functions of a model. Their code is the model's author's, so it is compiled
 * apart from the kernels, and anew for each load, as it may include files that have changed. */
#ifndef QD_MODELICA_NATIVE_EXTERNALS_H
#define QD_MODELICA_NATIVE_EXTERNALS_H

#include "pattern.h"
#include "source.h"

#include <qdevs/module.h>

typedef QD_VECTOR(const char *) qd_texts;

/* All zeros is empty. */
typedef struct qd_externals {
    qd_arena arena; /* holds the texts and the callees */
    qd_texts includes, flags;
    qd_texts bodies; /* of a qd_callee.run with the parameters qd_x and qd_y, by callee */
    QD_VECTOR(void *) callees;
    qd_place place; /* of the first external clause */
    qd_module *module;
} qd_externals;

/* Makes the callees ready to run, if there are any. */
qd_status qd_compile_externals(qd_externals *externals, const qd_sources *sources, qd_error *error);
void qd_externals_free(qd_externals *externals);

#endif
