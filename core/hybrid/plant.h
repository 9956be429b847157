/* One run of a system under a coordinator: its values, its event logic and the watchers of its
 * conditions. Integrators advance its states and publish their paths; they know nothing of events
 * but that one has disturbed them. Times are counted from the start of the run. */
#ifndef QD_HYBRID_PLANT_H
#define QD_HYBRID_PLANT_H

#include "devs/coordinator.h"
#include "hybrid/evaluator.h"

/* The order of a cycle's transitions. Stage 0 is that of the discrete atomics. */
enum {
    QD_SOURCE_STAGE = 1,
    QD_LOGIC_STAGE,
    QD_INTEGRATOR_STAGE,
    QD_WATCHER_STAGE
};

typedef struct qd_plant qd_plant;
typedef struct qd_integrator qd_integrator;

/* What an event did to the continuous part. */
typedef struct qd_disturbance {
    const qd_slot *jumped; /* leaves with a new value, which is in plant->frame.values */
    const qd_slot *bent;   /* states whose derivative reads a discrete value that changed */
    uint32_t jumped_count, bent_count;
} qd_disturbance;

typedef struct qd_integrator_type {
    /* Writes values[state] for each of its own states listed, at a time in its present step. */
    void (*read)(qd_integrator *integrator, double t, const qd_slot *states, uint32_t count,
                 double *values);
    /* Called from the logic stage with all of the plant's changes, its own or not. Before the
     * watcher stage, the integrator publishes the paths that no longer hold. */
    void (*disturb)(qd_integrator *integrator, double now, const qd_disturbance *disturbance);
    /* A leaf that it follows has a new path, which joins the old one without a jump. This may come
     * in any phase: it may schedule its atomics, for now at the earliest, but not activate them. */
    void (*follow)(qd_integrator *integrator, double now, qd_slot leaf);
} qd_integrator_type;

/* The first member of a method's state. */
struct qd_integrator {
    qd_population population;
    const qd_integrator_type *type;
    qd_plant *plant;
    uint64_t steps, evaluations;
};

/* The states that one integrator is to advance. */
typedef struct qd_part {
    const qd_slot *states; /* ascending */
    uint32_t count;
} qd_part;

/* Who wants a leaf's path. An integrator must publish those that anyone wants. */
enum {
    QD_WATCHED = 1,
    QD_WATCHED_CLOSELY = 2,
    QD_FOLLOWED = 4,
    QD_RECORDED = 8
};

struct qd_plant {
    const qd_system *system;
    const qd_program *program;
    qd_coordinator *coordinator;
    qd_arena arena; /* lives as long as the plant */
    qd_evaluator evaluator;
    qd_frame frame; /* its continuous values are scratch: read them before use */
    double rtol, atol, duration;
    int path_degree;

    /* By leaf. A path holds until its expiry at the latest, when its owner publishes the next. Its
     * spread is how far later paths may stray from it before then: the width of a quantizer's
     * band, and infinite for any other owner. */
    qd_path *paths;
    double *expiries;
    double *nominals;
    uint8_t *audiences;
};

/* Makes `integrator`, already added to the coordinator, the owner of `part`, in place of any
 * other. It starts from plant->frame.values at the coordinator's time and must schedule itself. */
qd_status qd_plant_assign(qd_plant *plant, qd_integrator *integrator,
                          const qd_integrator_type *type, qd_part part);

/* Asks that the path of a leaf that is not the integrator's own be kept in plant->paths. */
qd_status qd_plant_follow(qd_plant *plant, qd_integrator *integrator, qd_slot leaf);

/* Tells its audience that plant->paths[leaf] and plant->expiries[leaf] are new. Call it before the
 * watcher stage. `is_step` is false for a change that keeps within the last path's spread. */
void qd_plant_publish(qd_plant *plant, qd_slot leaf, double now, bool is_step);

/* The earliest time event known so far, or else the end of the run. */
double qd_plant_next_time_event(const qd_plant *plant);

/* Halts the run with "at t = ..., <message> (<the node's place>)". `node` may be QD_NONE. */
QD_PRINTF(4, 5)
void qd_plant_stop(qd_plant *plant, double now, uint32_t node, const char *format, ...);

#endif
