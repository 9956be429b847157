/* Cutting wires during a run. The cluster is then joined again without them, and a new instance
 * starts from the values of the old one. A wire that has been cut never becomes one again. */
#ifndef QD_RUN_HYBRID_REWIRING_H
#define QD_RUN_HYBRID_REWIRING_H

#include "hybrid/gateway.h"

/* From now on the input takes messages, if it did not. Both refuse, and change nothing, if the
 * instance remembers more than its variables' values. */
qd_status qd_gateway_cut(qd_gateway *gateway, uint32_t input, qd_error *error);
/* Cuts all wires from and to a member, whose variables keep their last values. */
qd_status qd_gateway_remove(qd_gateway *gateway, const qd_component *member, qd_error *error);

/* Whether a new instance could take over now, and find each condition as it is. If not, this sets
 * gateway->next_look. `is_quiet` tells that the instance has nothing to do in this cycle. */
bool qd_gateway_is_settled(qd_gateway *gateway, bool is_quiet);

/* These fill in gateway->present or gateway->last_values from the instance. */
qd_status qd_gateway_take_present(qd_gateway *gateway, qd_error *error);
qd_status qd_gateway_take_last_values(qd_gateway *gateway, qd_error *error);

/* Without an instance: brings the system up to date with the couplings. */
qd_status qd_gateway_rejoin(qd_gateway *gateway, qd_error *error);

/* Only makes the system, as `joined_sources`, `is_frozen` and `present` describe it. */
qd_status qd_gateway_join(qd_gateway *gateway, qd_error *error);

#endif
