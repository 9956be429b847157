/* The parameters and start values of the systems in a DEVS model. Each has those of its component,
 * and after them those that its simulation was spawned with. */
#ifndef QD_RUN_HYBRID_ASSIGNMENTS_H
#define QD_RUN_HYBRID_ASSIGNMENTS_H

#include "hybrid/gateway.h"

/* Gives the components of the group that has just been added their own values, and then those of
 * the model's assignments that name them. */
void qd_claim_assignments(qd_model *model, qd_component *components, const qd_array_assignment *own,
                          size_t own_count);

/* For qd_extension. */
bool qd_has_assignable(const qd_model *model, const char *name);

/* Those of one member, by the names in its own system. Check arena->exhausted after both. */
qd_assignment_list qd_member_assignments(const qd_gateway *gateway, uint32_t place,
                                         qd_arena *arena);

/* Those that gateway->system does not have built in, by the names that it has. */
qd_assignment_list qd_gateway_assignments(const qd_gateway *gateway, qd_arena *arena);

#endif
