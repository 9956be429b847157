#include "base/arena.h"

#include <criterion/criterion.h>
#include <string.h>

static unsigned char *take_zeros(qd_arena *arena, size_t size) {
    unsigned char *bytes = QD_NEW(arena, unsigned char, size);
    cr_assert_not_null(bytes);
    size_t zeros = 0;
    while (zeros < size && bytes[zeros] == 0)
        zeros++;
    cr_assert_eq(zeros, size);
    return memset(bytes, 0xFF, size);
}

/* The sizes lead within a shared block, across several, and to blocks of their own. */
Test(arena, rewinding_keeps_what_is_older_and_clears_the_rest) {
    qd_arena arena = {0};
    for (size_t round = 1; round <= 200; round++) {
        const unsigned char *kept = take_zeros(&arena, round);
        qd_arena mark = arena;
        for (size_t i = 0; i < round % 9; i++)
            take_zeros(&arena, round * round * 37 % 3000);
        qd_arena_rewind(&arena, &mark);
        cr_assert(arena.blocks == mark.blocks && arena.next == mark.next);
        cr_assert(kept[0] == 0xFF && kept[round - 1] == 0xFF);
    }
    qd_arena_free(&arena);
}
