/* Turning C text into loaded code, with the compiler that $CC names or else cc. */
#ifndef QD_BASE_COMPILER_H
#define QD_BASE_COMPILER_H

#include <qdevs/module.h>
#include <stddef.h>
#include <stdint.h>

/* Compiles `source` for this processor unless the cache has it; then no process is started. The
 * source must stand on its own, since the cache does not look at what it includes. `flags` ends
 * with NULL. Returns NULL on failure. */
qd_module *qd_compile_cached(const char *source, const char *const *flags, qd_error *error);

/* As the first flag, this asks for the quickest compiler: tcc if it is there, and then with none of
 * the flags. */
#define QD_UNOPTIMIZED "-O0"

/* As qd_compile_cached(), but each module has static variables of its own. */
qd_module *qd_compile_private(const char *source, const char *const *flags, qd_error *error);

/* Files that exist while the compiler runs. */
typedef struct qd_support {
    const char *header_name, *header; /* which any source can include */
    const char *source;               /* which is compiled too */
} qd_support;

/* The contents of a shared library. Free the bytes. */
typedef struct qd_image {
    char *bytes;
    size_t size;
} qd_image;

/* Compiles `source`, and checks that the code loads. The bytes are NULL on failure.
 *
 * A flag may be the absolute name of a file of C. That is linked in, with the files beside it that
 * define what it uses. The cache keeps each of them, and the whole, for as long as they and the
 * files that they include stay the same; but not a whole that links a library by -l, unless that
 * names a shared one, as -l:libm.so.6 does. */
qd_image qd_compile_image(const char *source, const qd_support *support, const char *const *flags,
                          qd_error *error);

/* Each module that this gives has static variables of its own. NULL on failure. */
qd_module *qd_load_image(const qd_image *image, qd_error *error);

/* Bytes that the cache keeps for later processes, if it can. Those recalled are NULL if it
 * has none. */
void qd_keep_note(uint64_t key, qd_image note);
qd_image qd_recall_note(uint64_t key);

/* ---- For a process that cannot start the compiler ---- */

/* The arguments of qd_compile_image() or, without a support, of qd_compile_cached(). */
typedef struct qd_compilation {
    const char *source;
    const qd_support *support;
    const char *const *flags;
} qd_compilation;

typedef qd_image qd_compile_function(void *context, qd_compilation what, qd_error *error);

/* From now on, this thread has `compile` make what the cache lacks. It cannot be undone, so it is
 * only for a child that the library has forked. */
void qd_delegate_compiling(qd_compile_function *compile, void *context);

/* What such a function is to give. */
qd_image qd_compile_for_another(qd_compilation what, qd_error *error);

#endif
