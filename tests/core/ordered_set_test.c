#include "base/ordered_set.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

Test(ordered_set, a_sweep_meets_what_is_ahead_of_it_in_order) {
    const uint32_t limits[] = {1, 64, 4096, 10000, 600000};
    unsigned short seed[3] = {3, 1, 4};
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        uint32_t limit = limits[i], at = QD_END_OF_SET;
        qd_arena arena = {0};
        qd_ordered_set set = qd_ordered_set_make(limit, &arena);
        qd_scan scan = {0};
        bool *holds = QD_NEW(&arena, bool, limit);
        for (int turn = 0; turn < 500; turn++) {
            while (nrand48(seed) % 5 < 2) {
                uint32_t number = (uint32_t)(nrand48(seed) % limit);
                qd_ordered_set_add(&set, number);
                holds[number] = true;
            }
            uint32_t from = at == QD_END_OF_SET ? 0 : at + 1;
            bool *next = memchr(holds + from, true, limit - from);
            if (at == QD_END_OF_SET && (at = qd_ordered_set_least(&set)) != QD_END_OF_SET)
                scan = qd_scan_from(&set, at);
            if (at != QD_END_OF_SET && !qd_scan_take(&set, &scan, &at))
                at = QD_END_OF_SET;
            cr_assert_eq(at, next ? (uint32_t)(next - holds) : QD_END_OF_SET);
            if (next)
                *next = false;
        }
        qd_arena_free(&arena);
    }
}
