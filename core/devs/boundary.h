/* The atomic that stands for the world outside a model: it sends what is injected, and hands the
 * model's outputs to observers. */
#ifndef QD_DEVS_BOUNDARY_H
#define QD_DEVS_BOUNDARY_H

#include "base/vector.h"

#include <pthread.h>
#include <qdevs/simulation.h>

typedef struct qd_injection {
    double time;
    uint64_t serial;
    uint32_t port;
    void *value; /* from malloc() */
} qd_injection;

typedef struct qd_inlet {
    QD_VECTOR(qd_injection) heap;
    uint64_t serial;

    /* What other threads touch. */
    pthread_mutex_t lock;
    pthread_cond_t has_news;
    QD_VECTOR(qd_injection) posted;
    bool is_interrupted;
} qd_inlet;

qd_atomic_type qd_boundary_type(const qd_port *inputs, const qd_port *outputs);

void qd_inlet_init(qd_inlet *inlet);
void qd_inlet_free(qd_inlet *inlet);

/* Finds the port and copies the value. Any thread may call it. */
qd_status qd_injection_make(const qd_simulation *simulation, const char *port, const void *value,
                            size_t size, qd_injection *injection, qd_error *error);

/* Takes over the value, unless memory is out. */
bool qd_injection_schedule(qd_simulation *simulation, qd_injection injection, double time);

#endif
