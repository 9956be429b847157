/* One atomic for each delay() of an instance. It replays its source's pieces, jumps included. */
#ifndef QD_INSTANCE_DELAYS_H
#define QD_INSTANCE_DELAYS_H

#include "instance/instance.h"

qd_status qd_delays_start(qd_instance *instance);

/* Between cycles: takes in the pieces that have come from another logical process. */
void qd_delays_receive(qd_instance *instance, const qd_bytes *messages);

bool qd_is_delayed(const qd_instance *instance, qd_slot leaf);

/* What a delayed leaf will do, for a solver whose steps are not to end with each piece. */
typedef struct qd_delay_forecast {
    qd_taylor segment;
    double until;
    double known_until; /* beyond it the source or the lag is extrapolated, and may prove wrong */
} qd_delay_forecast;

/* From `now` until `end` if one polynomial can go so far, and never across a jump. */
qd_delay_forecast qd_forecast_delay(const qd_instance *instance, qd_slot leaf, double now,
                                    double end);

#endif
