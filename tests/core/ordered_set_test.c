#include "base/ordered_set.h"

#include <criterion/criterion.h>
#include <stdlib.h>

Test(ordered_set, gives_the_least_of_what_it_holds) {
    enum {
        LIMIT = 10000
    };
    qd_arena arena = {0};
    qd_ordered_set set = qd_ordered_set_make(LIMIT, &arena);
    bool holds[LIMIT] = {0};
    unsigned short seed[3] = {3, 1, 4};
    for (int i = 0; i < 20000; i++) {
        uint32_t number = (uint32_t)(nrand48(seed) % LIMIT), least = 0;
        if (!holds[number])
            qd_ordered_set_add(&set, number);
        holds[number] = true;
        while (set.count > 0 && nrand48(seed) % 2) {
            while (!holds[least])
                least++;
            cr_assert_eq(qd_ordered_set_take(&set), least);
            holds[least] = false;
        }
    }
    qd_arena_free(&arena);
}
