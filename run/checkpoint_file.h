/* Opening the checkpoint that a run resumes from. */
#ifndef QD_RUN_CHECKPOINT_FILE_H
#define QD_RUN_CHECKPOINT_FILE_H

#include "base/archive.h"
#include "base/file.h"

#include <qdevs/run.h>

#define QD_CHECKPOINT_FORMAT "qdevs checkpoint"

/* What a checkpoint starts with, since it is needed before the run is set up. */
typedef struct qd_checkpoint_lead {
    double interval, first_duration;
} qd_checkpoint_lead;

/* Reads the file that settings->resume names. Free bytes->items, after a failure too. */
qd_status qd_load_checkpoint(const qd_settings *settings, qd_bytes *bytes, qd_error *error);

typedef void qd_archive_function(void *context, qd_archive *archive);

/* Has `read` restore from the file that settings->resume names, or from `bytes` unless NULL. */
qd_status qd_read_checkpoint(const qd_settings *settings, const qd_bytes *bytes,
                             qd_archive_function *read, void *context, qd_error *error);

#endif
