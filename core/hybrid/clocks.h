/* One atomic for each sample() of a plant, and one for terminal(). */
#ifndef QD_HYBRID_CLOCKS_H
#define QD_HYBRID_CLOCKS_H

#include "hybrid/plant.h"

typedef struct qd_clocks qd_clocks;

qd_status qd_clocks_start(qd_plant *plant);

/* The time of the first tick after the present. */
double qd_clocks_next(qd_clocks *clocks);

#endif
