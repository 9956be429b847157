/* The jumps and segments of an island that runs ahead of others, held back until they can be passed
 * on in the order of time. */
#ifndef QD_HYBRID_BACKLOG_H
#define QD_HYBRID_BACKLOG_H

#include "base/archive.h"
#include "base/vector.h"

#include <qdevs/run.h>

/* All zeros is an empty one. */
typedef struct qd_backlog {
    QD_VECTOR(struct qd_report) reports;
    uint64_t precedence; /* of the jumps to come: among those of one time, the lowest goes first */
} qd_backlog;

/* A recorder that holds back what `final` takes. */
qd_recorder qd_backlog_recorder(qd_backlog *backlog, const qd_recorder *final);

/* Moves the reports from before `time` to the end of `to`. Returns false if memory is out. */
bool qd_backlog_move(qd_backlog *from, double time, qd_backlog *to);

/* Passes all on by time, and those of one time in their order, leaving the backlog empty. */
qd_status qd_backlog_flush(qd_backlog *backlog, const qd_recorder *final, qd_error *error);

/* To restore, it must be empty. */
void qd_backlog_archive(qd_backlog *backlog, qd_archive *archive);

void qd_backlog_free(qd_backlog *backlog);

#endif
