/* What fills some columns from a simulation: the probes of its atomics, and its clusters. */
#ifndef QD_RUN_HYBRID_INSTRUMENTS_H
#define QD_RUN_HYBRID_INSTRUMENTS_H

#include "hybrid/catalog.h"
#include "hybrid/gateway.h"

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
} qd_station;

/* All zeros is none. */
typedef struct qd_instruments {
    QD_VECTOR(qd_gauge) gauges;
    QD_VECTOR(qd_station) stations;
    qd_hash_index station_index;
} qd_instruments;

/* Where an element of a model's variable is read: from a probe, or else from a component. */
typedef struct qd_reading {
    uint32_t number; /* of the atomic */
    const qd_atomic_probe *probe;
    const qd_component *component;
    uint32_t variable, element; /* in its system */
} qd_reading;

/* `from.group` is one of this model's. */
qd_reading qd_reading_of(const qd_model *model, qd_provenance from, uint32_t element);

/* False if memory is out. */
bool qd_instruments_add(qd_instruments *instruments, qd_reading reading, uint32_t column);

void qd_instruments_free(qd_instruments *instruments);

#endif
