/* Which files of a folder of C belong together. As with an archive, a file is taken only if it
 * defines something that is needed, so those for other platforms are left alone. */
#ifndef QD_BASE_LINKAGE_H
#define QD_BASE_LINKAGE_H

#include "base/cache.h"

#include <stddef.h>

/* The first file in `folder`, by name, that defines this function or variable for others to use.
 * It goes by the text, so it misses a definition that a macro makes. */
bool qd_find_definition(const char *folder, const char *name, qd_file_name *file);

/* Whether `name` stands in `text` as a whole word. */
bool qd_has_word(const char *text, const char *name);

/* The next name that an ELF object uses and does not define, or NULL. *position starts at 0. */
const char *qd_next_undefined(const char *object, size_t size, size_t *position);

#endif
