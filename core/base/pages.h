#ifndef QD_BASE_PAGES_H
#define QD_BASE_PAGES_H

#include <stdbool.h>
#include <stddef.h>

/* As calloc(). A large block gets huge pages where the system grants them, since random access to
 * it would otherwise cost more in address translation than in cache misses. */
void *qd_calloc_dense(size_t count, size_t size);

/* The same for a block of `size` bytes whose owner remembers that. A large one comes straight from
 * the system: it takes no memory where it is never written, and none once it is freed. */
void *qd_pages_new(size_t size);
void qd_pages_free(void *block, size_t size);

/* Whether so much can be allocated now. For a library that aborts if it cannot, as GSL does. */
bool qd_can_allocate(size_t bytes);

/* Returns to the system what the process has freed. Worth it only after freeing much. */
void qd_pages_trim(void);

#endif
