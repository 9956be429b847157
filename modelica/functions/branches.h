/* Taylor arithmetic along one path through a function. A relation or rounding that may change
 * within the span is a *fork*: the path takes one of its outcomes for the whole span, so that every
 * Boolean and Integer is a plain number. Paths are enumerated depth first, by running again. */
#ifndef QD_MODELICA_FUNCTIONS_BRANCHES_H
#define QD_MODELICA_FUNCTIONS_BRANCHES_H

#include "functions/code.h"

enum {
    QD_MOST_FORKS = 32 /* each adds a path at least, and no more than this many are run */
};

/* A span in which nothing forks, and of which only the polynomials are wanted. Its powers are still
 * normal numbers. */
#define QD_INSTANT 0x1p-100

/* A register. As in qd_compute_mixed_series(), the origin of the model says whether it varies. */
typedef struct qd_enclosure {
    qd_taylor model;
    qd_interval range;
} qd_enclosure;

typedef struct qd_fork {
    const qd_instruction *at;
    qd_taylor argument; /* of a rounding, or the difference of a relation's sides */
    double outcome;
    uint32_t taken, count; /* of outcomes, of which number 0 holds just after the origin */
} qd_fork;

typedef struct qd_branches {
    qd_horizon over;
    uint32_t passed, count; /* forks: on this run, and whose outcomes have been chosen */
    bool is_incomplete;     /* there were more than can be listed */
    qd_fork forks[QD_MOST_FORKS];
} qd_branches;

static inline qd_enclosure qd_steady_enclosure(double value) {
    return (qd_enclosure){{.c = {value}}, {value, value}};
}

/* Carries out an operator that folds, or a QD_DO_MASK, of which some input varies. */
void qd_expand_instruction(qd_branches *path, const qd_instruction *it, qd_enclosure *registers);

/* Chooses the next path to run. False if all have been. */
bool qd_next_path(qd_branches *path);

#endif
