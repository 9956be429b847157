/* Runs the simultaneous transitions of self-contained atomics on threads, when that pays. */
#ifndef QD_DEVS_CREW_H
#define QD_DEVS_CREW_H

#include "base/vector.h"
#include "base/workers.h"

#include <qdevs/atomic.h>

typedef struct qd_crew {
    qd_workers *workers; /* started when they are first needed */
    struct qd_hand *hands;
    unsigned thread_count;
    unsigned patience; /* batches until the cost is next measured */
    double cost;       /* of one transition, in seconds */
    double worthwhile; /* the seconds that a batch must take to be shared out */

    /* The batch in hand. */
    qd_simulation *simulation;
    const uint32_t *numbers;
    uint32_t first, count, chunk;
    QD_VECTOR(double) times;
} qd_crew;

/* Gives the simulation a crew, unless it has one thread. False if memory is out. */
bool qd_crew_start(qd_simulation *simulation);
void qd_crew_stop(qd_crew *crew);

/* Makes the transitions of those that are self-contained and returns their next times, by their
 * place in `numbers`; or does nothing and returns NULL. */
const double *qd_crew_transit(qd_simulation *simulation, const uint32_t *numbers, uint32_t count);

#endif
