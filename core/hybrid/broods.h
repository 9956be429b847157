/* A *brood* is a group of states that feed only on each other and can multiply, such as the exposed
 * and the infectious of an epidemic. Like a single population it may come back from any depth. */
#ifndef QD_HYBRID_BROODS_H
#define QD_HYBRID_BROODS_H

#include "hybrid/evaluator.h"

/* The search takes the cube of the number of states, so larger systems are not searched. */
enum {
    QD_MOST_BROOD_STATES = 32
};

/* The states, a bit each, that multiply by more than e in `duration` while all of them are tiny and
 * the other values are those of `frame`. Each group tried is of the states whose `starts` are below
 * some level; these may be the frame's own values. */
uint32_t qd_find_brood(qd_evaluator *evaluator, const qd_frame *frame, const double *starts,
                       double t, double duration);

#endif
