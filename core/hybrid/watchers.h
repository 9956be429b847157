/* One atomic for each condition of a plant that is no alarm. It follows the paths of the leaves
 * that the condition reads, whichever method makes them, and starts an event where the condition
 * changes. */
#ifndef QD_HYBRID_WATCHERS_H
#define QD_HYBRID_WATCHERS_H

#include "hybrid/plant.h"

typedef struct qd_watchers qd_watchers;

/* After the alarms. */
qd_status qd_watchers_start(qd_plant *plant);

/* A leaf has a new path. */
void qd_watchers_alert(qd_watchers *watchers, qd_slot leaf);

/* Whether a condition reads the leaf together with others, or with time. */
bool qd_watchers_compare(const qd_watchers *watchers, qd_slot leaf);

/* The value of a condition whose function an event has moved to `z`. A z that the model has
 * placed by setting a leaf is taken at its word, if it is exactly on the edge. */
double qd_watchers_judge(qd_watchers *watchers, uint32_t node, double now, double z,
                         bool is_placed);

/* Whether an event has made a leaf jump, and whether it has changed a derivative's mode. */
void qd_watchers_note_event(qd_watchers *watchers, double now, bool resets, bool bends);

#endif
