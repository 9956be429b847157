/* A continuous component of a DEVS model: a system or a block. It is an atomic with ports, whose
 * equations are integrated with those of its cluster. All this is the same in every simulation. */
#ifndef QD_RUN_HYBRID_COMPONENT_H
#define QD_RUN_HYBRID_COMPONENT_H

#include "devs/model.h"
#include "system/system.h"

#include <qdevs/hybrid.h>

/* What a port carries. A system's ports are in this order, in which couplings try them: what takes
 * a signal or a double, as a reset does, gets a Boolean's rises and not its values. */
typedef enum qd_carrier {
    QD_AS_BOOL,
    QD_AS_INT,
    QD_AS_SIGNAL,
    QD_AS_DOUBLE,
    QD_AS_TRAJECTORY,
    QD_AS_RISE, /* these two are signals at a Boolean's edges, after the start of the run */
    QD_AS_FALL,
    QD_CARRIERS
} qd_carrier;

/* An element of an input or output variable. It has a port for each of its carriers. */
typedef struct qd_terminal {
    const char *name;
    uint32_t variable, element;
    /* For numbers that count even if they repeat, or else QD_NONE. At an input this variable is a
     * Boolean that each message makes true for an instant. An output is sent when it changes. */
    uint32_t strobe;
    qd_type type;
    unsigned carriers; /* a bit each */
    uint32_t first_port;
} qd_terminal;

typedef struct qd_terminals {
    qd_terminal *items;
    const qd_port *ports;
    uint32_t *by_port;
    uint8_t *carrier_by_port;
    uint32_t count;
} qd_terminals;

/* What the rest of the model sees. Blocks of one kind share it. */
typedef struct qd_interface {
    qd_terminals inputs, outputs;
    const qd_variable *variables; /* the first few of the component's, or all */
    uint32_t variable_count;
    /* A Boolean input without a port, which turns true once all else has happened at time 0; or
     * QD_NONE. */
    uint32_t last_round;
} qd_interface;

typedef struct qd_component {
    const qd_interface *interface;
    uint32_t number; /* in the whole model */

    const qd_system *system; /* NULL for a block */
    qd_assignment_list assignments;

    uint32_t template;        /* of a block, and of a system once it has been joined */
    const double *parameters; /* of a block, as is all in this paragraph */
    const char *kind, *method;
    /* NULL, or what replaces its text beside a member with a `last_round`. It has the same first
     * variables, and its last one is joined to that input. */
    const char *guarded_text;

    /* Once the model is sealed: where it is among the members, and what its numbers count from. */
    const struct qd_cluster *cluster;
    uint32_t place, first_variable, first_input, first_output;
} qd_component;

static inline bool qd_is_terminal(const qd_variable *variable, qd_causality causality) {
    return variable->causality == causality &&
           (causality == QD_OUTPUT || variable->variability >= QD_DISCRETE);
}

static inline bool qd_carries(const qd_terminal *terminal, qd_carrier carrier) {
    return terminal->carriers & 1U << carrier;
}

#endif
