/* Compiling a C file and loading it into the running program. */
#ifndef QDEVS_MODULE_H
#define QDEVS_MODULE_H

#include <qdevs/error.h>
#include <stdint.h>

typedef struct qd_module qd_module;

/* Compiles the file at `path`, optimised for this processor and with -g, by $CC or else cc.
 * `flags`, such as
 * "-I/some/folder", ends with NULL or is NULL. Symbols that the file lacks must be exported by the
 * program or its libraries. Returns NULL on failure, with the compiler's words in the message. */
QD_API qd_module *qd_module_load(const char *path, const char *const *flags, qd_error *error);

/* For qd_settings.edition: a hash of the file's text, and of the files that it includes by their
 * place relative to it. */
QD_API uint64_t qd_module_edition(const char *path);

/* The address of a function or variable; NULL if there is none of that name. */
QD_API void *qd_module_symbol(qd_module *module, const char *name);

QD_API void qd_module_free(qd_module *module);

#endif
