/* The part of a linear derivative that reads no state, such as a circuit's sources, as a
 * polynomial in time. */
#ifndef QD_SOLVERS_FORCING_H
#define QD_SOLVERS_FORCING_H

#include "instance/instance.h"

typedef struct qd_forcing {
    qd_taylor segment;
    double expiry;
    double span; /* that the next segment should try to cover */
} qd_forcing;

/* Makes a segment from `now` on, whose remainder is within `tolerance`. `segments` is room for each
 * continuous slot, and zero for the leaves. False if there is none. */
bool qd_renew_forcing(qd_forcing *forcing, qd_instance *instance, qd_taylor *segments,
                      qd_slot state, double tolerance, double now);

#endif
