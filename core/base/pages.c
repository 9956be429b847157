#include "base/pages.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE = 1 << 21 /* of x86-64, and of AArch64 with pages of 4 kB */
};

static void *make_dense(char *block, size_t size) {
    size_t skip = -(uintptr_t)block % HUGE_PAGE;
    if (block && size >= skip + HUGE_PAGE)
        (void)madvise(block + skip, (size - skip) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return block;
}

void *qd_calloc_dense(size_t count, size_t size) {
    return make_dense(calloc(count, size), count * size);
}

void *qd_pages_new(size_t size) {
    if (size < HUGE_PAGE)
        return calloc(1, size);
    void *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return block == MAP_FAILED ? NULL : make_dense(block, size);
}

void qd_pages_free(void *block, size_t size) {
    if (size < HUGE_PAGE)
        free(block);
    else
        (void)munmap(block, size);
}

void qd_pages_trim(void) {
#ifdef __GLIBC__
    (void)malloc_trim(0);
#endif
}

bool qd_can_allocate(size_t bytes) {
    void *volatile room = malloc(bytes);
    bool has_it = room != NULL;
    free(room);
    return has_it;
}
