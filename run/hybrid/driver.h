/* The life of a gateway's instance: it is made when the cluster is called, goes on past the stop
 * time if it has only blocks, is replaced when a wire is cut, and goes with the last member. */
#ifndef QD_RUN_HYBRID_DRIVER_H
#define QD_RUN_HYBRID_DRIVER_H

#include "hybrid/gateway.h"

/* Adds its atomics to the simulation, whose coordinator then frees it. NULL if memory is out. */
qd_gateway *qd_gateway_make(qd_simulation *simulation, const qd_cluster *cluster);

/* At the start of the run. A failure of this and the next is the coordinator's. */
void qd_gateway_start(qd_gateway *gateway);

/* At the time at which its simulation starts, for a cluster with inputs. */
void qd_gateway_call(qd_gateway *gateway);

/* Before the instance is used in a cycle. */
void qd_gateway_keep_up(qd_gateway *gateway);

/* Before the cluster is called, this is the value that it would have if it were called now. */
double qd_gateway_value(qd_gateway *gateway, uint32_t variable, uint32_t element);

void qd_gateway_archive(qd_gateway *gateway, qd_archive *archive);

#endif
