/* A classic method: it takes one step at a time and knows the solution within the last. */
#ifndef QD_SOLVERS_STEPPER_H
#define QD_SOLVERS_STEPPER_H

#include "classic/classic.h"
#include "classic/dense.h"
#include "classic/ode.h"

/* The first member of a method's state. */
typedef struct qd_stepper {
    const qd_stepper_type *type;
    qd_ode *ode;
    double *before, *after; /* y at `begin` and `end`. They trade places between steps. */
    qd_dense dense;
    bool misses_first_slope; /* its dense output need not start with the exact derivative */
    bool is_free_of_pulses;  /* the last step is known to be, and needs no guard */
    void *experience;        /* plain data of the method's that outlasts a restart, if it has any */
    size_t experience_size;

    QD_SAVED({
        double begin, end;
        double pace;      /* the share of that span by which y has moved on; see local_time.h */
        double proposal;  /* the length that the next step should try; 0 before the first */
        double stiffness; /* see qd_classic_stiffness() */
    });
} qd_stepper;

struct qd_stepper_type {
    size_t size;        /* of the method's state, which starts as zeros in the instance's arena */
    const void *method; /* tells apart the types that share their functions */
    /* Fails the run if it cannot take the problem. It is destroyed even so. */
    qd_status (*create)(qd_stepper *stepper);
    /* Fills in `end`, after `begin` and not after `limit`, and `after`. Unless it `restarts`, it
     * goes on from the last step. False if even the shortest step fails. */
    bool (*step)(qd_stepper *stepper, double limit, bool restarts);
    /* Fills in `dense`, at most once a step, and leaves the steps to come as they would be. */
    void (*interpolate)(qd_stepper *stepper);
    void (*destroy)(qd_stepper *stepper); /* may be NULL */
};

/* An array with a number for each state, in the instance's arena: check that afterwards. */
double *qd_stepper_array(const qd_stepper *stepper);

/* A cautious length for a first step from `before`, where the derivatives are `rates`. */
double qd_first_step(const qd_stepper *stepper, const double *rates);

static inline double qd_step_fraction(const qd_stepper *stepper, double t) {
    return (t - stepper->begin) / (stepper->end - stepper->begin);
}

/* Sets `end` by the proposal. False if that is too short for the clock. */
static inline bool qd_stepper_aim(qd_stepper *stepper, double limit) {
    double begin = stepper->begin, length = stepper->proposal;
    stepper->end = begin + 1.05 * length >= limit ? limit : begin + length;
    return length >= qd_ode_shortest_step(stepper->ode, begin);
}

/* Proposes `length` after a step that succeeded. One that a limit cut short tells little. */
static inline void qd_stepper_propose(qd_stepper *stepper, double limit, double length) {
    if (stepper->end < limit || length > stepper->proposal)
        stepper->proposal = length;
}

static inline void qd_swap_arrays(double **a, double **b) {
    double *first = *a;
    *a = *b;
    *b = first;
}

#endif
