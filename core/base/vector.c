#include "base/vector.h"

#include <stdlib.h>
#include <string.h>

static bool resize(void *items, size_t *capacity, size_t wanted, size_t size) {
    void *block = NULL;
    memcpy(&block, items, sizeof block);
    block = reallocarray(block, wanted, size);
    if (!block)
        return false;
    memcpy(items, &block, sizeof block);
    *capacity = wanted;
    return true;
}

bool qd_vector_grow(void *items, size_t *capacity, size_t wanted, size_t size) {
    size_t larger = *capacity + *capacity / 2 + 8;
    return resize(items, capacity, larger < wanted ? wanted : larger, size);
}

void qd_vector_shrink(void *items, size_t *capacity, size_t count, size_t size) {
    if (count + 1 < *capacity)
        (void)resize(items, capacity, count + 1, size);
}
