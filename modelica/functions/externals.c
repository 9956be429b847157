#include "functions/externals.h"

#include "base/linkage.h"

#include <stdio.h>
#include <stdlib.h>

static const char utilities[] = {
#include "utilities.inc"
    0};

static const char support[] = {
#include "support.inc"
    0};

bool qd_is_utility(const char *name) {
    return strncmp(name, "Modelica", strlen("Modelica")) == 0 && qd_has_word(utilities, name);
}

/* Calls that differ only in their strings, or in their occasions, share their code. */
static size_t first_alike(const qd_externals *externals, size_t callee) {
    size_t first = 0;
    while (strcmp(externals->callees.items[first]->body, externals->callees.items[callee]->body) !=
           0)
        first++;
    return first;
}

static void write_file(FILE *out, const qd_externals *externals) {
    /* Sizes are passed as size_t, which code in the wild takes for granted. */
    (void)fputs("#include <stddef.h>\n", out);
    for (size_t i = 0; i < externals->includes.count; i++)
        (void)fprintf(out, "%s\n", externals->includes.items[i]);
    /* A call that does not match its declaration would give wrong numbers. */
    (void)fputs("#pragma GCC diagnostic error \"-Wimplicit-function-declaration\"\n"
                "#pragma GCC diagnostic error \"-Wincompatible-pointer-types\"\n"
                "#pragma GCC diagnostic error \"-Wint-conversion\"\n"
                "void qd_fill_message(const char *, const double *, char *, size_t);\n"
                "void qd_free_strings(void);\n",
                out);
    for (size_t i = 0; i < externals->callees.count; i++)
        if (first_alike(externals, i) == i)
            (void)fprintf(
                out,
                "static void qd_call%zu(const double *qd_x, double *qd_y, "
                "void **qd_objects, const char **qd_strings) {\nqd_free_strings();\n%s}\n",
                i, externals->callees.items[i]->body);
    (void)fputs(
        "void (*const qd_callees[])(const double *, double *, void **, const char **) = {\n", out);
    for (size_t i = 0; i < externals->callees.count; i++)
        (void)fprintf(out, "qd_call%zu,\n", first_alike(externals, i));
    (void)fputs("};\n", out);
}

/* Free `text` even after a failure. */
static bool write_text(char **text, const qd_externals *externals) {
    size_t length = 0;
    FILE *out = open_memstream(text, &length);
    if (!out)
        return false;
    write_file(out, externals);
    bool is_whole = !ferror(out);
    return fclose(out) == 0 && is_whole;
}

qd_status qd_compile_externals(qd_externals *externals, const qd_sources *sources,
                               qd_error *error) {
    if (!externals->callees.count)
        return QD_OK;
    char *text = NULL;
    qd_error failure = {.status = QD_NO_MEMORY};
    /* Without the flag, a function that the C library also has would be taken from there. */
    if (write_text(&text, externals) && QD_PUSH(&externals->flags, "-Wl,-Bsymbolic") &&
        QD_PUSH(&externals->flags, NULL))
        externals->image =
            qd_compile_image(text, &(qd_support){"ModelicaUtilities.h", utilities, support},
                             externals->flags.items, &failure);
    free(text);
    if (externals->image.bytes)
        return QD_OK;
    if (failure.status == QD_NO_MEMORY)
        return qd_out_of_memory(error);
    if (failure.status == QD_INTERRUPTED)
        return qd_fail(error, failure.status, "%s", failure.message);
    return qd_refuse_at(sources, externals->place, error, "external code cannot be used: %.600s",
                        failure.message);
}

void qd_externals_free(qd_externals *externals) {
    free(externals->image.bytes);
    free(externals->includes.items);
    free(externals->flags.items);
    free(externals->callees.items);
    free(externals->functions.items);
    qd_arena_free(&externals->arena);
    *externals = (qd_externals){0};
}
