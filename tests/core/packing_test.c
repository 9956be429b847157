#include "base/packing.h"

#include <criterion/criterion.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    WORDS = 150000
};

/* Zeros, small numbers, repeats from near and far, and noise. */
static void fill(uint64_t *words, unsigned short *seed, long kinds) {
    for (size_t i = 0; i < WORDS; i++) {
        uint64_t noise = (uint64_t)jrand48(seed) << 32 ^ (uint64_t)jrand48(seed);
        const uint64_t choices[] = {noise, 0, noise & 0x0001FFFF0001FFFF,
                                    i > 0 ? words[i - 1 - noise % i % 70000] : 1};
        words[i] = choices[nrand48(seed) % kinds];
    }
}

Test(packing, gives_back_the_same_bytes) {
    static uint64_t words[WORDS], back[WORDS];
    unsigned short seed[3] = {2, 7, 1};
    for (long trial = 0; trial < 24; trial++) {
        fill(words, seed, 1 + trial % 4);
        size_t size = trial < 8 ? sizeof words - (size_t)trial : (size_t)(trial - 8) * 37;
        qd_packed packed;
        cr_assert(qd_pack((const char *)words, size, &packed));
        qd_unpack(&packed, (char *)back);
        cr_assert_arr_eq(words, back, size);
        cr_assert(trial != 3 || packed.code_size < size * 3 / 4);
        free(packed.code);
    }
}
