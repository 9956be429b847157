#include "native/externals.h"

#include "base/compiler.h"
#include "native/emit.h"

#include <stdlib.h>

static const char utilities[] = {
#include "utilities.inc"
    0};

static const char support[] = {
#include "support.inc"
    0};

/* Results are asked for one at a time, and sampling often repeats a call. So the last one is kept,
 * for as long as no call has had effects. */
static void write_call(qd_emitter *out, const qd_external *call, size_t index) {
    qd_put(out, "static void qd_call%zu(const double *qd_x, double *qd_y) {\n", index);
    qd_put_text(out, call->body);
    qd_put(out, "}\nstatic double qd_run%zu(const double *qd_x, int qd_k) {\n", index);
    qd_put(out, "enum { qd_n = %u, qd_m = %u, qd_effects = %d };\n", call->argument_count,
           call->result_count ? call->result_count : 1, call->has_effects);
    qd_put_text(out, "static _Thread_local double qd_last_x[qd_n + 1], qd_y[qd_m], qd_last_era;\n"
                     "if (qd_last_era != qd_era || (qd_effects && qd_k == 0) ||\n"
                     "    __builtin_memcmp(qd_last_x, qd_x, qd_n * sizeof *qd_x)) {\n"
                     "__builtin_memcpy(qd_last_x, qd_x, qd_n * sizeof *qd_x);\n"
                     "qd_last_era = qd_era += qd_effects;\n");
    qd_put(out, "qd_try(qd_call%zu, qd_x, qd_y, qd_m);\n}\nreturn qd_y[qd_k];\n}\n", index);
}

static void write_file(qd_emitter *out, const qd_externals *externals) {
    /* Sizes are passed as size_t, which code in the wild takes for granted. */
    qd_put(out, "#include <stddef.h>\n");
    for (size_t i = 0; i < externals->includes.count; i++) {
        qd_put_text(out, externals->includes.items[i]);
        qd_put(out, "\n");
    }
    /* A call that does not match its declaration would give wrong numbers. */
    qd_put(out, "#pragma GCC diagnostic error \"-Wimplicit-function-declaration\"\n"
                "#pragma GCC diagnostic error \"-Wincompatible-pointer-types\"\n"
                "#pragma GCC diagnostic error \"-Wint-conversion\"\n");
    qd_put(out, "void qd_try(void (*)(const double *, double *), const double *, double *, int);\n"
                "void qd_fill_message(const char *, const double *, char *, size_t);\n"
                "double qd_keep(void (*)(const double *, double *), double);\n");
    qd_put(out, "static _Thread_local double qd_era = 1;\n");
    for (size_t i = 0; i < externals->calls.count; i++)
        write_call(out, &externals->calls.items[i], i);
    qd_put(out, "double (*const qd_runs[])(const double *, int) = {\n");
    for (size_t i = 0; i < externals->calls.count; i++)
        qd_put(out, "qd_run%zu,\n", i);
    qd_put(out, "};\n");
}

qd_status qd_compile_externals(qd_externals *externals, const qd_sources *sources,
                               qd_error *error) {
    if (!externals->calls.count)
        return QD_OK;
    qd_emitter out = {0};
    qd_error failure = {.status = QD_NO_MEMORY};
    write_file(&out, externals);
    /* Without the flag, a function that the C library also has would be taken from there. */
    if (!out.graph.exhausted && QD_PUSH(&externals->flags, "-Wl,-Bsymbolic") &&
        QD_PUSH(&externals->flags, NULL))
        externals->module =
            qd_compile(out.text.items, &(qd_support){"ModelicaUtilities.h", utilities, support},
                       externals->flags.items, &failure);
    qd_emitter_free(&out);
    double (*const *table)(const double *, int) = qd_module_symbol(externals->module, "qd_runs");
    if (!table && failure.status == QD_NO_MEMORY)
        return qd_out_of_memory(error);
    if (!table && failure.status == QD_INTERRUPTED)
        return qd_fail(error, failure.status, "%s", failure.message);
    if (!table)
        return qd_refuse_at(sources, externals->place, error,
                            "external code cannot be used: %.600s", failure.message);
    for (size_t i = 0; i < externals->calls.count; i++)
        externals->calls.items[i].callee->run = table[i];
    return QD_OK;
}

void qd_externals_free(qd_externals *externals) {
    qd_module_free(externals->module);
    free(externals->includes.items);
    free(externals->flags.items);
    free(externals->calls.items);
    qd_arena_free(&externals->arena);
    *externals = (qd_externals){0};
}
