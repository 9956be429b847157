/* How far two runs agree on what they have spawned.
 *
 * Of two births at nearly one time either may come first, so the numbers of individuals need not
 * match. What is compared at each row is the distribution of each column over the living: the k-th
 * smallest value in one run with the k-th smallest in the other. If one run has had m more births,
 * jumps or removals near that row, a value may lie anywhere between the other's (k - m)-th and
 * (k + m)-th, as in Levy's metric. So are compared the births between two rows, and the removals.
 */
#ifndef QD_RUN_CHECK_DISTRIBUTIONS_H
#define QD_RUN_CHECK_DISTRIBUTIONS_H

#include "check/spool.h"

typedef struct qd_distribution_test {
    const qd_layout *layout;
    const qd_spool *spools[2];
    double until; /* the last row to compare */
    double shift; /* within which an event is near a row */
    /* Hears of each column of a prototype, counted over the whole layout, at the row that follows
     * the time `after`. The distance is infinite if the numbers of the living disagree. */
    void (*note)(void *context, size_t column, double distance, double after);
    void *context;
} qd_distribution_test;

qd_status qd_compare_distributions(const qd_distribution_test *test, qd_error *error);

#endif
