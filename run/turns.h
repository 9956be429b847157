/* Gives partitions their turns, and hands the recorder what all of them have passed.
 *
 * A partition that has run past an early end of the run has to be run again. So each round has
 * *tiers*, and none goes further than those before it have come: first the logical processes, then
 * the partitions that may finish the run, then the others, and last the one with side effects,
 * which cannot be taken back. Turns follow counters, so the recorder hears the same from any number
 * of threads and ranks. */
#ifndef QD_RUN_TURNS_H
#define QD_RUN_TURNS_H

#include "timeline.h"

/* Once the partitions have started. */
qd_status qd_prepare_turns(qd_timeline *timeline);

/* On rank 0. Runs partitions that have started until the run ends, and sets the summary's end time.
 */
qd_status qd_take_turns(qd_timeline *timeline);

/* On the other ranks, whether they are prepared or not. */
void qd_follow_orders(qd_timeline *timeline);

#endif
