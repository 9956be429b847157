/* An order for the stages of an explicit step that keeps a large system in cache.
 *
 * The states are cut into *tiles*. A tile can take its next stage as soon as its neighbours, whose
 * states its derivatives read, have taken the one before. So the stages cross a grid together, a
 * few tiles apart, and a step fetches each state from memory once (Korch and Rauber, J. Parallel
 * Distrib. Comput. 66, 2006). */
#ifndef QD_SOLVERS_TILING_H
#define QD_SOLVERS_TILING_H

#include "classic/ode.h"
#include "classic/vectors.h"

typedef struct qd_tile_stage {
    uint32_t tile;
    int stage;
} qd_tile_stage;

/* All zeros for a system that is too small to gain, or too closely knit. */
typedef struct qd_tiling {
    const qd_program **programs; /* by tile */
    /* A tile's stage follows the previous stage of each tile that it reads or that reads it. */
    qd_tile_stage *order;
    size_t length;
} qd_tiling;

/* It lives in the instance's arena: check that afterwards. */
qd_tiling qd_tile(const qd_ode *ode, int stages);

qd_stretch qd_tile_states(const qd_ode *ode, uint32_t tile);

/* As qd_ode_rates() for an ODE without edges, but it fills in only the tile's. */
void qd_tile_rates(const qd_tiling *tiling, const qd_ode *ode, uint32_t tile, double t,
                   const double *y, double *rates);

#endif
