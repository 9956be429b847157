/* Checkpoints: what identifies a run, the recorder's bookmark, and a body with the run's state. */
#ifndef QD_RUN_CHECKPOINT_H
#define QD_RUN_CHECKPOINT_H

#include "checkpoint_file.h"
#include "identity.h"

/* The body of a timeline's own checkpoint, between the turns of its partitions. */
qd_archive_function qd_archive_partitions;

/* For a body: the stop time of the saved run, which fails the archive if it is the later one. */
double qd_checkpoint_stop(const qd_timeline *timeline, qd_archive *archive);

/* Hands a checkpoint to the recorder. */
qd_status qd_checkpoint_save(qd_timeline *timeline, qd_archive_function *body, void *context);

/* Restores the run that settings.resume names, and gives the layout its bookmark. Partitions must
 * have yet to run. */
qd_status qd_checkpoint_restore(qd_timeline *timeline, qd_archive_function *body, void *context);

#endif
