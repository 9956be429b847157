/* A cluster in one simulation. The gateway holds its instance, whose atomics run under the
 * simulation's coordinator, and stands between that and the ports of the members. */
#ifndef QD_RUN_HYBRID_GATEWAY_H
#define QD_RUN_HYBRID_GATEWAY_H

#include "devs/state.h"
#include "hybrid/cluster.h"
#include "instance/probe.h"
#include "methods.h"

/* What has reached an input and is not yet with the instance. */
typedef struct qd_arrivals {
    uint64_t signals; /* each needs an event of its own */
    qd_trajectory first_value;
    bool has_first_value;
    bool is_cut; /* its wire is gone, but the instance still has that equation */
} qd_arrivals;

/* A later value of a discrete input that came before the instance. Each is an event of its own. */
typedef struct qd_early_change {
    size_t input;
    double value;
} qd_early_change;

/* An element of one of the cluster's variables that is recorded. */
typedef struct qd_column_source {
    uint32_t variable, element, column;
} qd_column_source;

typedef QD_VECTOR(qd_column_source) qd_column_sources;

/* A system with inputs is a latecomer, and has no instance until it is called. */
typedef struct qd_gateway {
    qd_population population; /* one atomic, for what the gateway does by itself */
    qd_simulation *simulation;
    const qd_cluster *cluster;
    uint32_t *numbers; /* by member: its atomic in this simulation */
    const qd_method *method;
    qd_settings settings;
    qd_survey_site site;

    /* The cluster's own, until a change of the couplings makes it differ. */
    const qd_system *system;
    qd_system *rejoined;
    uint32_t *sources, *joined_sources; /* as the couplings have them, and as `system` has */
    bool *is_removed, *is_frozen;       /* by member; likewise */
    QD_VECTOR(double) present;          /* from which `rejoined` starts, if the run had begun */
    QD_VECTOR(double) last_values;      /* by slot, once it is empty and its instance has gone */

    qd_instance instance;
    qd_arrivals *arrivals; /* by input */
    QD_VECTOR(qd_early_change) changes;
    struct qd_outlets *outlets;

    const qd_column_sources *columns; /* NULL unless it is recorded */
    const qd_recorder *recorder;
    qd_probe *probe;

    QD_SAVED({
        uint64_t signal_count; /* at all inputs */
        size_t changes_passed;
        uint32_t removed_count; /* of members */
        bool has_instance;
        bool is_fresh; /* the instance has yet to have the event that ends its initialization */
        bool is_stale; /* `system` lags behind the couplings */
        double began;  /* when the instance did */
        double next_look, patience; /* when it next tries to catch up, and the wait before that */
        uint64_t events_seen;
        uint64_t steps, evaluations, events; /* of the instances before this one */
    });
} qd_gateway;

static inline qd_binding qd_binding_at(const qd_gateway *gateway, qd_pin pin) {
    return gateway->system
        ->bindings[pin.component->first_variable + pin.terminal->variable][pin.terminal->element];
}

/* That of its strobe, if it has one. */
static inline qd_binding qd_trigger_at(const qd_gateway *gateway, qd_pin pin) {
    uint32_t strobe = pin.terminal->strobe;
    return strobe == QD_NONE ? qd_binding_at(gateway, pin)
                             : gateway->system->bindings[pin.component->first_variable + strobe][0];
}

static inline double qd_gateway_now(const qd_gateway *gateway) {
    return gateway->simulation->coordinator.now;
}

static inline bool qd_gateway_is_empty(const qd_gateway *gateway) {
    return gateway->removed_count == gateway->cluster->member_count;
}

/* Has the gateway's own atomic look at what there is to do, by `time`. */
void qd_gateway_wake(qd_gateway *gateway, double time);

/* From now on each of its instances fills these columns, and reports their jumps. Both must last.
 */
qd_status qd_gateway_record(qd_gateway *gateway, const qd_column_sources *columns,
                            const qd_recorder *recorder);

/* Writes its columns of a row, at a time before the next cycle; or halts and returns false. */
bool qd_gateway_sample(const qd_gateway *gateway, double t, double *row);

/* For a new instance. */
qd_status qd_gateway_start_probe(qd_gateway *gateway);

/* Adds its counts to a summary, and its messages where that has none. */
void qd_gateway_count(const qd_gateway *gateway, qd_summary *summary);

#endif
