/* Sending messages that arrive later than they are sent, or in another logical process. */
#ifndef QD_DEVS_POSTING_H
#define QD_DEVS_POSTING_H

#include "devs/state.h"

/* A message's address is a row, or this. Its value then follows such a structure. */
#define QD_ALONG_LINK UINT32_MAX

typedef struct qd_link_end {
    qd_id receiver;
    uint32_t port;
    uint32_t generation; /* of the sender */
} qd_link_end;

/* Returns where its value is to go; or NULL, and fails the run, if memory is out. */
void *qd_put_in_inbox(qd_simulation *simulation, const qd_envelope *envelope);

/* Of a value that fits the port. Posts what is not for this cycle and this simulation, and returns
 * whether that was all. */
bool qd_post_output(qd_context *context, uint32_t port, const void *value, size_t size);

/* The same for a value that is to arrive after `wait`. */
void qd_post_later(qd_context *context, double wait, uint32_t port, const void *value, size_t size);

/* For a kind with `notice_of`: tells, that long in advance at least, that its first output will
 * send this value at `time`. Values of one time are sent one a cycle, from the first cycle on. */
void qd_give_notice(qd_context *context, double time, const void *value, size_t size);

#endif
