/* The inputs or the outputs of a component, by number and by name. */
#ifndef QD_DEVS_PORTS_H
#define QD_DEVS_PORTS_H

#include "base/arena.h"

#include <qdevs/atomic.h>

/* What a port carries is a qd_arithmetic, or this. */
enum {
    QD_TRAJECTORY_CONTENT = QD_FLOATING_TYPE + 1
};

/* One declaration, which may be an array of ports. */
typedef struct qd_port_run {
    qd_port port;
    uint32_t first;
} qd_port_run;

typedef struct qd_ports {
    const qd_port_run *runs;    /* as declared */
    const qd_port_run *by_name; /* those that share a name stay in their order */
    const uint32_t *sizes;      /* of the values, by number */
    const uint8_t *contents;    /* likewise */
    const double *delays;       /* likewise */
    uint32_t run_count, count;
    bool has_trajectories, has_delays;
} qd_ports;

/* The ports of one component, as one end of a coupling sees them. */
typedef struct qd_port_choice {
    const qd_ports *ports;
    const char *name;
    const char *side; /* "input" or "output" */
    uint32_t number;  /* the result */
} qd_port_choice;

uint8_t qd_content_of(const qd_port *port);

/* Copies a list, which may be NULL. */
qd_status qd_ports_copy(qd_ports *ports, const qd_port *list, qd_arena *arena, qd_error *error);
bool qd_ports_equal(const qd_ports *ports, const qd_port *list);

const qd_port_run *qd_port_run_of(const qd_ports *ports, uint32_t number);

/* Whether two ports have the same name and subscript, and so are one input or output. */
bool qd_are_namesakes(const qd_ports *ports, uint32_t a, uint32_t b);

/* Whether the port, or another of its name, carries trajectories. */
bool qd_takes_trajectories(const qd_ports *ports, uint32_t number);

/* Finds the first pair of ports with these names that have one type. */
qd_status qd_ports_match(qd_port_choice *from, qd_port_choice *to, qd_error *error);

/* Finds the first port of this name whose values have `size` bytes. */
qd_status qd_ports_fit(qd_port_choice *choice, size_t size, qd_error *error);

#endif
