/* The simulation of a DEVS model, or of a partition of one, which fills its own columns. */
#ifndef QD_RUN_HYBRID_PARTITION_H
#define QD_RUN_HYBRID_PARTITION_H

#include "hybrid/gateway.h"
#include "timeline.h"

/* A column that an atomic's probe fills, or a constant one. */
typedef struct qd_gauge {
    const qd_atomic_probe *probe;
    uint32_t number, column;
    double value; /* as last read; a removed atomic's column keeps it */
} qd_gauge;

/* A cluster, and its columns. */
typedef struct qd_station {
    const qd_cluster *cluster;
    qd_column_sources columns;
    qd_gateway *gateway;
} qd_station;

/* Its maker sets the members up to the stations, and the first two of each station. */
typedef struct qd_devs_partition {
    qd_partition partition;
    const qd_timeline *timeline;
    const qd_method *method;
    const qd_model *model;
    QD_VECTOR(qd_gauge) gauges;
    QD_VECTOR(qd_station) stations;

    qd_coordinator unstarted; /* holds the error if there can be no simulation */
    qd_simulation *simulation;
    qd_rows jumping;      /* by atomic: its gauges that change only in transitions */
    bool has_been_traced; /* and so is not if it starts over */

    QD_SAVED({
        double instant;       /* of the latest transition */
        uint64_t first_cycle; /* at that instant */
    });
} qd_devs_partition;

extern const qd_partition_type qd_devs_partition_type;

#endif
