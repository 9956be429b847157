/* The atomic through which a continuous system takes part in a DEVS model. It holds a plant, whose
 * own atomics run under the same coordinator. */
#ifndef QD_SOLVERS_DEVS_GATEWAY_H
#define QD_SOLVERS_DEVS_GATEWAY_H

#include "devs/simulation.h"
#include "hybrid/plant.h"

/* In the order in which couplings try them: what takes a signal or a double, as a reset does, gets
 * a Boolean's rises and not its values. */
typedef enum qd_carrier {
    QD_AS_BOOL,
    QD_AS_INT,
    QD_AS_SIGNAL,
    QD_AS_DOUBLE,
    QD_AS_TRAJECTORY,
    QD_CARRIERS
} qd_carrier;

/* An element of an input or output variable. It has a port for each of its carriers. */
typedef struct qd_terminal {
    const char *name;
    qd_binding binding;
    qd_type type;
    unsigned carriers; /* a bit each */
    uint32_t first_port;
} qd_terminal;

typedef struct qd_terminals {
    qd_terminal *items;
    uint32_t *by_port;
    uint8_t *carrier_by_port;
    uint32_t count;
} qd_terminals;

/* What is the same in all simulations. */
typedef struct qd_component {
    const qd_system *system;
    qd_terminals inputs, outputs;
    const qd_assignment *assignments;
    size_t assignment_count;
} qd_component;

typedef struct qd_gateway {
    const qd_component *component;
    struct qd_outlets *outlets;
    uint64_t *waiting; /* by input: the signals that each need an event of their own */
    uint64_t waiting_count;
    qd_settings settings;
    qd_plant plant;
} qd_gateway;

/* But for its ports. */
extern const qd_atomic_type qd_gateway_type;

double qd_gateway_read(void *state, const char *name, double now);

/* NULL unless the group is a system. */
static inline const qd_component *qd_component_of(const qd_model *model, const qd_group *group) {
    bool is_system = model->kinds.items[group->kind].read_variable == qd_gateway_read;
    return is_system ? ((const qd_gateway *)group->state)->component : NULL;
}

#endif
