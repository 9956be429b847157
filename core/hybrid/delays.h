/* One atomic for each delay() of a plant. It replays its source's pieces, jumps included. */
#ifndef QD_HYBRID_DELAYS_H
#define QD_HYBRID_DELAYS_H

#include "hybrid/plant.h"

qd_status qd_delays_start(qd_plant *plant);

#endif
