#include "native/externals.h"

#include "base/compiler.h"
#include "native/emit.h"

#include <stdlib.h>

typedef void external_function(const double *arguments, double *results);

static void write_file(qd_emitter *out, const qd_externals *externals) {
    for (size_t i = 0; i < externals->includes.count; i++) {
        qd_put_text(out, externals->includes.items[i]);
        qd_put(out, "\n");
    }
    /* A call that does not match its declaration would give wrong numbers. */
    qd_put(out, "#pragma GCC diagnostic error \"-Wimplicit-function-declaration\"\n"
                "#pragma GCC diagnostic error \"-Wincompatible-pointer-types\"\n"
                "#pragma GCC diagnostic error \"-Wint-conversion\"\n");
    for (size_t i = 0; i < externals->bodies.count; i++) {
        qd_put(out, "static void qd_call%zu(const double *qd_x, double *qd_y) {\n", i);
        qd_put_text(out, externals->bodies.items[i]);
        qd_put(out, "}\n");
    }
    qd_put(out, "void (*const qd_calls[])(const double *, double *) = {\n");
    for (size_t i = 0; i < externals->bodies.count; i++)
        qd_put(out, "qd_call%zu,\n", i);
    qd_put(out, "};\n");
}

qd_status qd_compile_externals(qd_externals *externals, const qd_sources *sources,
                               qd_error *error) {
    if (!externals->callees.count)
        return QD_OK;
    qd_emitter out = {0};
    qd_error failure = {.status = QD_NO_MEMORY};
    write_file(&out, externals);
    /* Without the flag, a function that the C library also has would be taken from there. */
    if (!out.graph.exhausted && QD_PUSH(&externals->flags, "-Wl,-Bsymbolic") &&
        QD_PUSH(&externals->flags, NULL))
        externals->module = qd_compile(out.text.items, externals->flags.items, &failure);
    qd_emitter_free(&out);
    external_function *const *table = qd_module_symbol(externals->module, "qd_calls");
    if (!table && failure.status == QD_NO_MEMORY)
        return qd_out_of_memory(error);
    if (!table && failure.status == QD_INTERRUPTED)
        return qd_fail(error, failure.status, "%s", failure.message);
    if (!table)
        return qd_refuse_at(sources, externals->place, error,
                            "external code cannot be used: %.600s", failure.message);
    for (size_t i = 0; i < externals->callees.count; i++)
        ((qd_callee *)externals->callees.items[i])->run = table[i];
    return QD_OK;
}

void qd_externals_free(qd_externals *externals) {
    qd_module_free(externals->module);
    free(externals->includes.items);
    free(externals->flags.items);
    free(externals->bodies.items);
    free(externals->callees.items);
    qd_arena_free(&externals->arena);
    *externals = (qd_externals){0};
}
