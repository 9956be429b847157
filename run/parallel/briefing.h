/* How rank 0 brings the other ranks into a run. It alone checks accuracy, and so decides which runs
 * there are. The others wait to be told of each, and of the outcome. */
#ifndef QD_RUN_PARALLEL_BRIEFING_H
#define QD_RUN_PARALLEL_BRIEFING_H

#include "check/subject.h"

/* Rank 0, once a timeline has its settings and its team: has the others start that run too. They do
 * unless this fails. */
qd_status qd_brief_ranks(qd_timeline *timeline);

/* Rank 0, after its last run. */
void qd_dismiss_ranks(const qd_ranks *ranks, qd_status status, const qd_summary *summary,
                      const qd_error *error);

/* Any other rank: takes part in each run until it is dismissed. `status` and `error` tell
 * whether the subject is fit to run. */
qd_status qd_serve_runs(const qd_subject *subject, const qd_settings *settings, qd_status status,
                        qd_summary *summary, qd_error *error);

#endif
