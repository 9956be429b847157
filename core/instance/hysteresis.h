/* The hysteresis of a zero-crossing function z: an excursion within its own error is no crossing.
 *
 * A fixed band would make every event late. So each root of z is judged as it comes. If the model's
 * own equations carry z across the edge, and by more than the errors of the states can explain, the
 * condition changes at that very root. If not, it keeps its value, and is judged again each time
 * that z has gone several times as far. Beyond a band of some dozens of resolutions it changes in
 * any case. */
#ifndef QD_INSTANCE_HYSTERESIS_H
#define QD_INSTANCE_HYSTERESIS_H

#include "instance/zero_crossing.h"

/* Room to work in, for all zero-crossing detectors of an instance. */
typedef struct qd_hysteresis {
    qd_instance *instance;
    qd_slot *leaves;    /* of z */
    double *normal;     /* the partial derivatives of z in those */
    double *correction; /* the least change of those, in quanta, that adds 1 to z */
    uint32_t leaf_count;
    bool reads_aggregate; /* z does */
    double *gradient;     /* by continuous slot: the slope of dz/dt; all zeros between uses */
    uint32_t *dependents; /* nodes */
} qd_hysteresis;

/* Check the instance's arena afterwards. */
void qd_hysteresis_init(qd_hysteresis *hysteresis, qd_instance *instance);

/* Judges the crossing that is due now. If the condition is to keep its value, this widens the
 * zero-crossing detector's range, drops its forecast and returns true. */
bool qd_hysteresis_holds(qd_hysteresis *hysteresis, qd_zero_crossing *crossing, double resolution,
                         double now);

/* Lets z go this far past the edge that it is due to cross, and drops the forecast. */
void qd_hysteresis_widen(const qd_instance *instance, qd_zero_crossing *crossing, double excess);

/* Whether the leaves' present segments solve the model to round-off, whatever the tolerances. */
bool qd_follows_model_exactly(qd_hysteresis *hysteresis, qd_zero_crossing *crossing, double now);

/* Whether z lies in what has been added to the range. */
bool qd_hysteresis_contains(const qd_instance *instance, const qd_zero_crossing *crossing,
                            double z);

/* Gives the zero-crossing detector its true range again if z has come back. */
void qd_hysteresis_review(qd_instance *instance, qd_zero_crossing *crossing, double now);

#endif
