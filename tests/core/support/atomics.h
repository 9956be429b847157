/* Small atomics for the tests of the kernel. */
#ifndef QD_TESTS_ATOMICS_H
#define QD_TESTS_ATOMICS_H

#include <criterion/criterion.h>
#include <qdevs/devs.h>
#include <string.h>

/* Sends 1, 2, 3 and so on from "out", one each period. */
typedef struct ticker {
    double period;
    int sent;
} ticker;

/* Takes ints at "in", and `delay` after the last sends their sum from "out". */
typedef struct adder {
    double delay;
    int sum;
} adder;

extern const qd_atomic_type ticker_type, adder_type;

/* Seals the model. Fails the test if there is no simulation. */
qd_simulation *simulation_of(qd_model *model);

/* Expects that the model fails with these words, when it is sealed, started or run; and frees it.
 */
void expect_failure(qd_model *model, qd_status status, const char *words);

#define EXPECT_WORDS(error, words)                                                                 \
    cr_expect(strstr((error).message, words), "'%s' lacks '%s'", (error).message, words)

#endif
