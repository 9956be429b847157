#include "base/pages.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE = 1 << 21
};

void *qd_calloc_dense(size_t count, size_t size) {
    char *block = calloc(count, size);
    size_t skip = -(uintptr_t)block % HUGE_PAGE;
    if (block && count * size >= skip + HUGE_PAGE)
        (void)madvise(block + skip, (count * size - skip) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return block;
}
