/* A delay() whose source is in another logical process.
 *
 * The source's pieces arrive when half of the lag has passed. That half is the lookahead, and the
 * other lets a solver see ahead. They may have come through the channel much sooner, so one atomic
 * takes them in at fixed times, and nothing else in the instance can tell. */
#ifndef QD_INSTANCE_DELAY_CHANNELS_H
#define QD_INSTANCE_DELAY_CHANNELS_H

#include "base/channels.h"
#include "instance/tracers.h"

typedef struct qd_posted_piece {
    qd_piece piece;
    bool may_echo; /* as the delay has it that traces the source */
} qd_posted_piece;

/* Sends a piece of a delay's source to the processes that have a copy of that delay. */
void qd_post_piece(qd_instance *instance, uint32_t delay, const qd_posted_piece *posted);

typedef struct qd_poller qd_poller;
typedef void qd_arrival_function(void *context, uint32_t delay, const qd_posted_piece *posted);

/* Leaves NULL if no delay of the instance is received. */
qd_status qd_poller_start(qd_instance *instance, qd_arrival_function *take, void *context,
                          qd_poller **made);

/* Between cycles. */
void qd_poller_receive(qd_poller *self, const qd_bytes *messages);

#endif
