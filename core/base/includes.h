/* Telling whether C code has been edited. The compiled code would not do for that, as it differs
 * among the processors of a cluster. */
#ifndef QD_BASE_INCLUDES_H
#define QD_BASE_INCLUDES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Adds to `hash` the files that `text` includes, at any depth, from the folders of the compiler's
 * -I flags, and the files of C among those flags. The system's headers do not count. */
uint64_t qd_hash_includes(uint64_t hash, const char *text, const char *const *flags,
                          size_t flag_count);

/* The same for `text` or, unless it is NULL, the file `path`. False if the compiler may read other
 * files too, as when a macro names one. */
bool qd_hash_code(uint64_t *hash, const char *text, const char *path, const char *const *flags,
                  size_t flag_count);

/* Whether a flag is the absolute name of a file of C. */
bool qd_is_source_flag(const char *flag);

#endif
