/* What tells one run from another, for a checkpoint or another rank to be compared by. */
#ifndef QD_RUN_IDENTITY_H
#define QD_RUN_IDENTITY_H

#include "timeline.h"

/* Restoring fails unless all that decides the results is as it was, but for the stop time and the
 * assignments. */
void qd_expect_settings(const qd_settings *settings, qd_archive *archive);

/* The same for a timeline's model, settings and division. */
void qd_expect_same_run(const qd_timeline *timeline, qd_archive *archive);

#endif
