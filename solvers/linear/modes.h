/* The modes that a switched linear system x' = A x + b + forcing(t) has been in. A mode is found
 * again by the discrete values that the derivatives read. Those with one A share its propagators,
 * as do the modes of a plant under a sampled controller. */
#ifndef QD_SOLVERS_MODES_H
#define QD_SOLVERS_MODES_H

#include "base/hash.h"
#include "instance/instance.h"
#include "linear/propagator.h"

typedef struct qd_dynamics {
    struct qd_propagator *propagators;
    int opening;     /* for the caller: the level of the last first step that had to be shortened */
    double matrix[]; /* A, by rows */
} qd_dynamics;

/* Items that are found by some numbers, which are kept in them. */
typedef struct qd_mode_table {
    qd_hash_index index;
    QD_VECTOR(struct qd_mode_entry) entries;
} qd_mode_table;

typedef struct qd_modes {
    qd_instance *instance;
    qd_linear_form form;
    const qd_slot *switches; /* the discrete slots that the derivatives read */
    uint32_t switch_count;
    uint32_t outdated; /* a bit for each row that an event has concerned */

    /* The present mode. The constant of a forced row is part of its forcing. */
    qd_dynamics *dynamics;
    const double *constants;

    qd_mode_table by_switches, by_matrix;
    qd_arena arena; /* of what is in those, which is all forgotten when it has grown too large */
    size_t bytes;
    double products; /* that all tables so far have taken */
    double *key, *matrix;
    qd_samples *room;
} qd_modes;

/* Check the instance's arena afterwards. */
void qd_modes_init(qd_modes *self, qd_instance *instance);
void qd_modes_free(qd_modes *self);

/* Enters the mode of the frame's discrete values. False if that is not finite, or memory is out. */
bool qd_modes_enter(qd_modes *self, double now);

/* The table of the present mode for a step of 2^level. NULL if memory is out. */
const qd_samples *qd_modes_propagator(qd_modes *self, int level);

#endif
