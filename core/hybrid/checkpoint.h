/* A whole run as bytes, between two turns of its islands. Restoring sets the run up as the saved
 * one was, and then overwrites all that has changed since the start. */
#ifndef QD_HYBRID_CHECKPOINT_H
#define QD_HYBRID_CHECKPOINT_H

#include "hybrid/timeline.h"

/* Gives the bytes to the recorder. */
qd_status qd_checkpoint_save(qd_timeline *timeline);

/* Takes settings.interval from the file settings.resume, so that a longer run keeps its grid. */
qd_status qd_checkpoint_adopt_interval(qd_timeline *timeline);

/* From the file settings.resume, onto a timeline that is ready to run. */
qd_status qd_checkpoint_restore(qd_timeline *timeline);

#endif
