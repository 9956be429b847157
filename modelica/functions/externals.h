/* The external "C" functions of a model. Their code is the model's author's, so it is compiled
 * apart from the kernels. */
#ifndef QD_MODELICA_FUNCTIONS_EXTERNALS_H
#define QD_MODELICA_FUNCTIONS_EXTERNALS_H

#include "base/compiler.h"
#include "symbolic/pattern.h"
#include "syntax/source.h"

typedef QD_VECTOR(const char *) qd_texts;

/* An external object is its index in `objects`, from 1, which is the same in every run. A
 * constructor leaves its pointer at index 0. The strings that it gives last until the next call.
 * The compiled code lists these in `qd_callees`. */
typedef void qd_external_function(const double *arguments, double *results, void **objects,
                                  const char **strings);

/* A call that may have effects has these arguments after its own. The C does not see them. */
enum {
    QD_OCCASION,    /* numbers such calls from 0, so that none is taken for another */
    QD_WHEN_TIME,   /* the time in a when, so that it is not moved out of there; else 0 */
    QD_PREDECESSOR, /* a result of the call that must come before it, or 0 */
    QD_HIDDEN_ARGUMENTS
};

/* All zeros is empty. */
typedef struct qd_externals {
    qd_arena arena; /* holds the texts and the callees */
    qd_texts includes, flags;
    QD_VECTOR(qd_callee *) callees;
    uint32_t occasion_count;
    QD_VECTOR(const qd_callee *) functions; /* compiled from Modelica, by their numbers */
    qd_place place;                         /* of the first external clause */
    qd_image image;
} qd_externals;

/* Whether ModelicaUtilities.h has this function. */
bool qd_is_utility(const char *name);

/* Makes the image, if there are any callees. */
qd_status qd_compile_externals(qd_externals *externals, const qd_sources *sources, qd_error *error);
void qd_externals_free(qd_externals *externals);

#endif
