/* A condition on a sum over many states would be worked out afresh at each step of any of them. A
 * *tally* keeps that sum running, at a constant cost a step. It is too rough to locate a crossing,
 * but tells for how long there can be none. */
#ifndef QD_HYBRID_TALLY_H
#define QD_HYBRID_TALLY_H

#include "hybrid/watcher.h"

typedef struct qd_tallies qd_tallies;

/* For those of the watchers that need one; NULL if none does. Check the plant's arena afterwards.
 */
qd_tallies *qd_tallies_make(qd_plant *plant, const qd_watcher *watchers, uint32_t count);

/* A leaf has a new path. */
void qd_tallies_note(qd_tallies *tallies, qd_slot leaf);

/* Call it whenever a watcher is to look ahead. If it has a tally and has only heard of new paths,
 * this may renew its forecast in the place of that, and then returns true. */
bool qd_tally_forecasts(qd_tallies *tallies, uint32_t member, qd_watcher *watcher,
                        bool is_imminent);

void qd_tallies_archive(qd_tallies *tallies, qd_archive *archive);

#endif
