#include "math/ticks.h"

#include <criterion/criterion.h>
#include <math.h>

static void expect_to_meet(double first, double fast, double slow, uint64_t ratio, double origin) {
    qd_ticks a = qd_ticks_make(first, fast, origin), b = qd_ticks_make(first, slow, origin);
    for (uint64_t k = 0; k < 100000; k += 7)
        cr_assert(qd_tick(&a, k * ratio) == qd_tick(&b, k), "%g and %g part", fast, slow);
}

Test(ticks, clocks_that_should_meet_do) {
    expect_to_meet(0, 0.1, 0.3, 3, 0);
    expect_to_meet(0.05, 0.1, 0.1 + 0.2, 3, 0);
    expect_to_meet(0, 0.13 * 1e-4, 1.3e-4, 10, 0);
    expect_to_meet(0, 1.0 / 3, 1, 3, 0);
    expect_to_meet(0, 1.0 / 44100, 0.01, 441, 0);
    expect_to_meet(0, 1e-12, 7e-9, 7000, 0);
    expect_to_meet(1700000000.1, 1e-9, 0.001, 1000000, 1700000000);
}

Test(ticks, a_tick_is_the_decimal_rounded_once) {
    qd_ticks ticks = qd_ticks_make(1700000000.25, 0.1, 1700000000.05);
    cr_assert(qd_tick(&ticks, 1) == 0.3);
    cr_assert(qd_tick(&ticks, 10000001) == 1000000.3);
    cr_assert(qd_time_since(1700000000.35, 1700000000.05) == 0.3);
    cr_assert(qd_time_since(-0.7, -1) == 0.3);
}

Test(ticks, other_numbers_are_left_alone) {
    qd_ticks ticks = qd_ticks_make(M_E, M_PI, 0);
    cr_assert(qd_tick(&ticks, 0) == M_E);
    cr_assert(qd_tick(&ticks, 5) == M_E + 5 * M_PI);
    cr_assert(qd_time_since(1e-300, 0) == 1e-300);
    cr_assert(qd_time_since(1e300, 1) == 1e300);
    cr_assert(qd_time_since(INFINITY, 1) == INFINITY);
}

Test(ticks, reaching_finds_the_first_tick_at_or_after) {
    const double periods[] = {0.1, 1.0 / 3, M_PI};
    for (int i = 0; i < 3; i++) {
        qd_ticks ticks = qd_ticks_make(-0.7, periods[i], 0);
        cr_assert_eq(qd_ticks_reaching(&ticks, -5), 0);
        for (uint64_t k = 0; k < 3000; k++) {
            cr_assert_eq(qd_ticks_reaching(&ticks, qd_tick(&ticks, k)), k);
            cr_assert_eq(qd_ticks_reaching(&ticks, nextafter(qd_tick(&ticks, k), INFINITY)), k + 1);
        }
    }
}
