/* Random hybrid models whose states stay bounded: nonlinear, stiff or not, badly scaled, and with
 * relays, resets, clocks and pulses. */
#ifndef QD_TESTS_RANDOM_MODEL_H
#define QD_TESTS_RANDOM_MODEL_H

#include <stdbool.h>

enum {
    /* So many seeds in a row differ only in their parameters, and so share their compiled code. */
    SEEDS_A_STRUCTURE = 10
};

typedef struct random_model {
    char *text; /* the caller frees it. The array u holds the states, scaled to about 1. */
    bool is_stiff;
} random_model;

random_model make_random_model(unsigned seed);

#endif
