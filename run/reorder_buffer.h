/* The jumps and segments of a partition that runs ahead of others, held back until they can be
 * passed on in the order of time. */
#ifndef QD_RUN_REORDER_BUFFER_H
#define QD_RUN_REORDER_BUFFER_H

#include "base/archive.h"
#include "base/vector.h"

#include <qdevs/run.h>

/* All zeros is an empty one. */
typedef struct qd_reorder_buffer {
    QD_VECTOR(struct qd_report) reports;
    uint64_t precedence; /* of the jumps to come: among those of one time, the lowest goes first */
} qd_reorder_buffer;

/* A recorder that holds back what `final` takes. */
qd_recorder qd_reorder_buffer_recorder(qd_reorder_buffer *reorder_buffer, const qd_recorder *final);

/* Moves the reports from before `time` to the end of `to`. Returns false if memory is out. */
bool qd_reorder_buffer_move(qd_reorder_buffer *from, double time, qd_reorder_buffer *to);

/* Passes all on by time, and those of one time in their order, leaving the reorder buffer empty. */
qd_status qd_reorder_buffer_flush(qd_reorder_buffer *reorder_buffer, const qd_recorder *final,
                                  qd_error *error);

/* Removes those of its first `count` reports that qd_reorder_buffer_move() would. Returns how many.
 */
size_t qd_reorder_buffer_drop(qd_reorder_buffer *reorder_buffer, size_t count, double time);

/* Saves its reports from `first` on; or restores such reports after those that it has. */
void qd_reorder_buffer_pass_on(qd_reorder_buffer *reorder_buffer, size_t first,
                               qd_archive *archive);

/* To restore, it must be empty. */
void qd_reorder_buffer_archive(qd_reorder_buffer *reorder_buffer, qd_archive *archive);

void qd_reorder_buffer_free(qd_reorder_buffer *reorder_buffer);

#endif
