/* Connections (Modelica 3.6, chapters 9 and 15). They are all made before any equation is read,
 * since an equation may ask about them. */
#ifndef QD_MODELICA_FLATTEN_CONNECT_H
#define QD_MODELICA_FLATTEN_CONNECT_H

#include "flatten/flattener.h"

/* A scalar is in two sets: one outside its component, and one within it. Joints count from 1, so
 * that zeros are joints that nothing has touched. */
static inline uint32_t qd_joint_of(uint32_t scalar, bool from_within) {
    return 2 * scalar + from_within + 1;
}

static inline uint32_t qd_scalar_of_joint(uint32_t joint) {
    return (joint - 1) / 2;
}

static inline bool qd_is_from_within(uint32_t joint) {
    return (joint - 1) % 2;
}

/* connect.c */

qd_joint *qd_joint_at(qd_flattener *f, uint32_t joint);
uint32_t qd_root_joint(qd_flattener *f, uint32_t joint);
/* False if they were in one set already. */
bool qd_unite_joints(qd_flattener *f, uint32_t a, uint32_t b);
void qd_connect_clause(qd_flattener *f, const qd_clause *clause);
void qd_connect_all(qd_flattener *f);
/* Adds the equations of flows, of streams, and of what is left unused in expandable connectors. */
void qd_close_connections(qd_flattener *f);
/* The first scalar within an address, or QD_NONE. */
uint32_t qd_first_scalar(qd_value address);
qd_value qd_cardinality(qd_flattener *f, qd_op op, const qd_syntax *call);

/* connector_rules.c */

/* Whether it lies within an expandable connector. */
bool qd_is_on_bus(const qd_class_instance *instance);
/* For when all connections are made. */
void qd_check_connectors(qd_flattener *f);

/* expandable.c */

/* Whether it is an array of an expandable connector that connections have yet to give a size. */
bool qd_awaits_size(qd_flattener *f, qd_class_instance *instance);
void qd_expand_connection(qd_flattener *f, const qd_clause *clause);
/* Gives expandable connectors the components that their connections imply. */
void qd_expand_connectors(qd_flattener *f);
/* Whether one end is a conditional component that is absent, so that the other was not added. */
bool qd_joins_absent_signal(qd_flattener *f, const qd_clause *clause);
void qd_drop_unused_signals(qd_flattener *f);

/* overconstrained.c */

/* False if the scalars are no part of an overdetermined record, and are simply equal. */
bool qd_add_optional_edge(qd_flattener *f, uint32_t a, uint32_t b);
void qd_run_graph_clause(qd_flattener *f, const qd_syntax *call);
/* Chooses the roots, cuts the loops, and adds the equations of the edges. */
void qd_span_connection_graph(qd_flattener *f);
/* Connections.isRoot() and Connections.rooted() */
qd_value qd_ask_connection_graph(qd_flattener *f, qd_op op, const qd_syntax *call);

/* streams.c */

/* The equation of a stream variable, if a connection leads to it from within its component. */
void qd_mix_stream(qd_flattener *f, uint32_t scalar);
qd_value qd_in_stream(qd_flattener *f, qd_op op, const qd_value *arguments);
qd_value qd_actual_stream(qd_flattener *f, qd_op op, const qd_value *arguments);

#endif
