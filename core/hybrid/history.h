/* The past of a variable as pieces, and how to read it a varying time ago. */
#ifndef QD_HYBRID_HISTORY_H
#define QD_HYBRID_HISTORY_H

#include "hybrid/tracers.h"

typedef struct qd_history {
    QD_VECTOR(qd_piece) pieces; /* each holds until the next one's origin */
    size_t first;               /* those before it are done with */
    size_t current;             /* the one that was read last */
} qd_history;

/* False if memory is out. */
bool qd_history_add(qd_history *history, const qd_piece *piece);
/* Drops the piece before the last if the one before it does as well. A solver ends a step where a
 * piece ends, and a moving lag adds slivers to those, which would else multiply. */
void qd_history_thin(qd_history *history, const qd_plant *plant, qd_slot leaf);
void qd_history_forget_before(qd_history *history, double time);

/* The variable at t - lag(t), from t = `now` on, as one piece that is within the tolerance of the
 * plant's `leaf`. It jumps if a jump lies between it and the last reading. The first piece of the
 * history also stands for all before it, and the last for all after it. */
qd_piece qd_history_read(qd_history *history, const qd_path *lag, const qd_plant *plant,
                         qd_slot leaf, double now);

/* For how much of `span` from the origin of `path` the other one stays within `margin` of it. */
double qd_span_of_agreement(const qd_path *path, qd_path other, double margin, double span);

#endif
