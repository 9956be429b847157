/* The messages between the ranks of one run. Each is an archive. */
#ifndef QD_RUN_PARALLEL_TEAM_H
#define QD_RUN_PARALLEL_TEAM_H

#include "base/archive.h"

#include <qdevs/ranks.h>

typedef struct qd_team {
    const qd_ranks *ranks;
    qd_archive *outgoing; /* by rank */
} qd_team;

qd_team qd_team_make(const qd_ranks *ranks);
void qd_team_free(qd_team *team);

/* An empty message to a rank, to be filled and then sent. Flush before writing to it again. */
qd_archive *qd_team_write(qd_team *team, unsigned to);
void qd_team_send(qd_team *team, unsigned to);
void qd_team_flush(qd_team *team);

/* From rank 0: sends all others what has been written to rank 0 itself, and flushes. */
void qd_team_broadcast(qd_team *team);

/* It lasts until the next from that rank. */
qd_archive qd_team_receive(qd_team *team, unsigned from);

/* A rank that lacks the memory for a message cannot even say so. */
_Noreturn void qd_team_abort(const qd_team *team);

#endif
