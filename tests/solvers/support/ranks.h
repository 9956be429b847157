/* Ranks as threads of this process, which share nothing but the system and their messages. */
#ifndef QD_TESTS_RANKS_H
#define QD_TESTS_RANKS_H

#include "support/simulate.h"

/* Fails the test unless all ranks get the same status. */
qd_status run_on_ranks(unsigned count, const qd_system *system, qd_settings settings,
                       const qd_recorder *recorder, qd_summary *summary, qd_error *error);

outcome simulate_on_ranks(unsigned count, const qd_system *system, qd_settings settings);

/* Fails the test unless the rows and the jumps are the same, bit for bit. */
void assert_same_records(const outcome *a, const outcome *b);

/* Interrupts a run on `before` ranks once it is past `time`, and resumes it on `after`. Gives the
 * rows and jumps of both together. */
outcome simulate_in_two_parts(const qd_system *system, qd_settings settings, double time,
                              unsigned before, unsigned after);

#endif
