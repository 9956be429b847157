/* What the work that auto's contenders count costs, in the units of cost.h. The series of algebraic
 * nodes and the factors of matrices are not in these prices, since they add to the instance's
 * expense. */
#ifndef QD_SOLVERS_PRICES_H
#define QD_SOLVERS_PRICES_H

#include "instance/instance.h"

typedef struct qd_price {
    double step, evaluation;
    double event;  /* beyond the steps that follow it */
    double launch; /* making it, and getting under way */
} qd_price;

/* What a sample of a system's derivatives is like, on average. */
typedef struct qd_traits {
    double value, series; /* the cost of an evaluation; the series is without algebraic nodes */
    double swept_value;   /* the value where all are evaluated at once, some in vector loops */
    double beneath;       /* the series of those that one reads */
    double leaves;        /* that one reads */
    double entries;       /* in its row of the Jacobian */
    double guarded;       /* the share that classic steps must be checked against, by its cost */
    double followed;      /* the share whose every segment is wanted, as beneath a loop */
    double comparisons;   /* conditions that read a state together with other leaves */
    double conditions;    /* the system's, in all */
    double screened;      /* those that a classic step of all states can screen */
} qd_traits;

qd_traits qd_traits_of(qd_instance *instance, qd_subset all);

qd_price qd_quantized_price(const qd_traits *traits, uint32_t states);

qd_price qd_linear_price(const qd_traits *traits, uint32_t states);

qd_price qd_exponential_price(const qd_traits *traits, uint32_t states);

typedef enum qd_classic_kind {
    QD_RUNGE_KUTTA,
    QD_BDF,
    QD_ROSENBROCK
} qd_classic_kind;

/* `is_swept`: the derivatives are evaluated all at once, and not one by one. */
qd_price qd_classic_price(const qd_traits *traits, uint32_t states, bool is_swept,
                          qd_classic_kind kind);

#endif
