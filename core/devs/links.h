/* Couplings that have changed during a run.
 *
 * When an atomic's couplings first change, its routes are copied into *links*, and it is *rewired*
 * from then on. A link is in two lists, its sender's and its receiver's, so that either can drop it
 * at once. The model's routes to a removed atomic stay, and lead nowhere. */
#ifndef QD_DEVS_LINKS_H
#define QD_DEVS_LINKS_H

#include "devs/state.h"

enum {
    QD_OUTGOING,
    QD_INCOMING
};

/* These three return false if memory is out. */
bool qd_reserve_links(qd_changes *structure, size_t more);
bool qd_rewire(qd_simulation *simulation, qd_atomic *atomic);
bool qd_add_rows(qd_changes *structure, qd_atomic *atomic, uint32_t count); /* empty ones */

/* There must be room for it. */
void qd_add_link(qd_changes *structure, uint32_t row, qd_route route);
void qd_drop_link(qd_changes *structure, uint32_t index);

/* By its row and route; 0 if there is none. */
uint32_t qd_find_link(const qd_changes *structure, const qd_coupling_link *wanted);

/* Whether a link leads along `route` from an output of an atomic that is rewired. */
bool qd_is_linked(const qd_simulation *simulation, uint32_t number, uint32_t port, qd_route route);

/* Whether any link leads to the input that `route` does, at any of its types. */
bool qd_is_input_linked(const qd_simulation *simulation, qd_route route);

/* The sender that a message names if it arrives in a later cycle than `from` sent it as `sender`.
 * The number of a removed individual passes to another, so its prototype stands in for it. */
uint32_t qd_late_sender(const qd_simulation *simulation, qd_id from, uint32_t sender);

#endif
