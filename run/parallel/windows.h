/* Conservative synchronisation of logical processes, in windows (Lubachevsky, CACM 32, 1989; Nicol,
 * JACM 40, 1993).
 *
 * Let n(i) be the time of the next cycle of process i, or of a message on its way there, and L(j,i)
 * the lookahead of the channel from j. Then i does nothing before
 *
 *     e(i) = min(n(i), b(i)),  where  b(i) = min over j of e(j) + L(j,i),
 *
 * and no further message can reach it before b(i). In a window each process runs its cycles before
 * b(i). Then all exchange their messages and their n. So all that arrives at one time is there
 * before the first cycle of that time, and no result depends on where the windows end. */
#ifndef QD_RUN_PARALLEL_WINDOWS_H
#define QD_RUN_PARALLEL_WINDOWS_H

#include "timeline.h"

typedef struct qd_windows qd_windows;

/* Runs some of a process's cycles up to and at `limit`, and brings its `work` up to date. It may
 * decline, unless the process is the earliest. */
typedef void qd_window_function(void *context, qd_partition *process, double limit,
                                bool is_earliest, unsigned worker);

/* For the timeline's network, in its arena; NULL if memory is out. */
qd_windows *qd_windows_new(qd_timeline *timeline);

/* On all ranks at once. Runs windows until they have done so much work, or early on as much as
 * before, a process has halted or none can go on, and returns false in the last case. No message is
 * then in a channel. */
bool qd_run_windows(qd_windows *self, uint64_t work, qd_window_function *function, void *context);

/* For processes that start over. */
void qd_windows_reset(qd_windows *self);

#endif
