#ifndef QD_BASE_PAGES_H
#define QD_BASE_PAGES_H

#include <stddef.h>

/* As calloc(). A large block gets huge pages where the system grants them, since random access to
 * it would otherwise cost more in address translation than in cache misses. */
void *qd_calloc_dense(size_t count, size_t size);

#endif
