/* Telling whether C code has been edited. The compiled code would not do for that, as it differs
 * among the processors of a cluster. */
#ifndef QD_BASE_INCLUDES_H
#define QD_BASE_INCLUDES_H

#include <stddef.h>
#include <stdint.h>

/* Adds to `hash` the files that `text` includes, at any depth, from the folders of the compiler's
 * -I flags. The system's headers do not count. */
uint64_t qd_hash_includes(uint64_t hash, const char *text, const char *const *flags,
                          size_t flag_count);

#endif
