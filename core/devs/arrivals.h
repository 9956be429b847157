/* Receiving the messages that have been posted. */
#ifndef QD_DEVS_ARRIVALS_H
#define QD_DEVS_ARRIVALS_H

#include "devs/state.h"

/* Gives the simulation an inbox, if its model needs one. False if memory is out. */
bool qd_inbox_start(qd_simulation *simulation);

/* Between cycles: takes in what has come through a channel. */
void qd_receive_messages(qd_simulation *simulation, const qd_bytes *messages);

/* In the output phase: puts the messages that have come due into their receivers' bags. */
void qd_deliver_arrivals(qd_simulation *simulation);

#endif
