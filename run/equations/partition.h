/* A system, or a subsystem, as a partition with an instance of its own, which may rest. */
#ifndef QD_RUN_EQUATIONS_PARTITION_H
#define QD_RUN_EQUATIONS_PARTITION_H

#include "base/packing.h"
#include "instance/probe.h"
#include "methods.h"
#include "timeline.h"

/* Its maker sets the members from `system` to `taps`. */
typedef struct qd_system_partition {
    qd_partition partition;
    const qd_system *system;
    const qd_method *method;
    const qd_timeline *timeline;
    const uint64_t *first_values; /* a hash of the whole's */
    QD_VECTOR(qd_tap) taps;

    double first_stop; /* for which its instance is made; a resumed run may go further */
    qd_coordinator coordinator;
    qd_instance instance;
    qd_probe *probe;
    bool is_awake;
    qd_packed saved;   /* while it rests; empty if it is to start afresh */
    qd_summary counts; /* likewise */
} qd_system_partition;

/* Fills in its first member, as one of `count`, and returns that. */
qd_partition *qd_system_partition_make(qd_system_partition *self, uint32_t count);

#endif
