#include "base/vector.h"

#include <stdlib.h>
#include <string.h>

bool qd_vector_grow(void *items, size_t *capacity, size_t wanted, size_t size) {
    size_t larger = *capacity + *capacity / 2 + 8;
    if (larger < wanted)
        larger = wanted;
    void *block = NULL;
    memcpy(&block, items, sizeof block);
    block = reallocarray(block, larger, size);
    if (!block)
        return false;
    memcpy(items, &block, sizeof block);
    *capacity = larger;
    return true;
}
