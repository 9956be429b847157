#include "parallel/team.h"

#include <stdlib.h>

void qd_team_abort(const qd_team *team) {
    team->ranks->abort(team->ranks->self, "out of memory for the messages between ranks");
    __builtin_trap(); /* that does not return */
}

qd_team qd_team_make(const qd_ranks *ranks) {
    qd_team team = {ranks, calloc(ranks->count, sizeof(qd_archive))};
    if (!team.outgoing)
        qd_team_abort(&team);
    return team;
}

void qd_team_free(qd_team *team) {
    for (unsigned rank = 0; team->outgoing && rank < team->ranks->count; rank++)
        free(team->outgoing[rank].written.items);
    free(team->outgoing);
}

qd_archive *qd_team_write(qd_team *team, unsigned to) {
    team->outgoing[to].written.count = 0;
    return &team->outgoing[to];
}

static void send(qd_team *team, unsigned to, const qd_archive *message) {
    if (message->has_failed)
        qd_team_abort(team);
    team->ranks->send(team->ranks->self, to, message->written.items, message->written.count);
}

void qd_team_send(qd_team *team, unsigned to) {
    send(team, to, &team->outgoing[to]);
}

void qd_team_flush(qd_team *team) {
    team->ranks->flush(team->ranks->self);
}

void qd_team_broadcast(qd_team *team) {
    for (unsigned rank = 1; rank < team->ranks->count; rank++)
        send(team, rank, &team->outgoing[0]);
    qd_team_flush(team);
}

qd_archive qd_team_receive(qd_team *team, unsigned from) {
    size_t size = 0;
    const char *bytes = team->ranks->receive(team->ranks->self, from, &size);
    return (qd_archive){.is_restoring = true, .unread = bytes, .end = bytes + size};
}
