/* The simulation of a DEVS model, or of a partition of one, which fills its own columns. */
#ifndef QD_RUN_HYBRID_PARTITION_H
#define QD_RUN_HYBRID_PARTITION_H

#include "base/packing.h"
#include "hybrid/census.h"
#include "hybrid/instruments.h"

/* Its maker sets the members up to the census. */
typedef struct qd_devs_partition {
    qd_partition partition;
    const qd_timeline *timeline;
    const qd_method *method;
    const qd_model *model;
    qd_instruments instruments;
    qd_census *census; /* NULL unless the model has prototypes */

    qd_coordinator unstarted;  /* holds the error if there can be no simulation */
    qd_simulation *simulation; /* NULL while it rests */
    qd_packed packed;          /* then, unless it is to start afresh */
    qd_summary *counts;        /* likewise; only one that may rest has them */
    qd_rows jumping;           /* by atomic: its gauges that change only in transitions */
    bool has_been_traced;      /* and so is not if it starts over */
} qd_devs_partition;

extern const qd_partition_type qd_devs_partition_type;

#endif
