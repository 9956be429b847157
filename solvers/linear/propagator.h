/* The exact solution of y' = A y + p(t), y(0) = 0, over a step of a given length, where p is a
 * polynomial. It is linear in the coefficients of p, so one table serves every such step. */
#ifndef QD_SOLVERS_PROPAGATOR_H
#define QD_SOLVERS_PROPAGATOR_H

#include "math/polynomial.h"

#include <stddef.h>
#include <stdint.h>

enum {
    QD_SAMPLES = 8,
    QD_FITTED_SAMPLES = QD_TAYLOR_DEGREE, /* the first ones; the others check the fit */
    QD_MOST_PROPAGATED = 32 /* states. A table takes their cube, and a step their square. */
};

/* A number for each of the times at which a step is sampled. */
typedef double qd_samples __attribute__((vector_size(QD_SAMPLES * sizeof(double))));

/* Those times, as shares of the step. The end and the next four are Chebyshev's extreme points. The
 * others lie where a quintic through those and the start errs most: the first of them is within the
 * reach of a transient that is over before any other. */
#define QD_SAMPLE_TIMES ((qd_samples){1, 0.0955, 0.3455, 0.6545, 0.9045, 0.0337, 0.5, 0.7873})

/* All rows have a constant term in p, and those that are *forced* have the higher ones too. */
typedef struct qd_linear_form {
    uint32_t size, forced_count;
    uint32_t forced[QD_MOST_PROPAGATED];
} qd_linear_form;

/* The coefficients of p: the constant ones, and then those of each forced row by degree. */
static inline size_t qd_coefficient_count(const qd_linear_form *form) {
    return form->size + (size_t)QD_TAYLOR_DEGREE * form->forced_count;
}

/* The samples of room that qd_find_propagator() needs. */
static inline size_t qd_propagator_room(const qd_linear_form *form) {
    return 2 * (form->size + qd_coefficient_count(form)) * form->size;
}

/* Writes, row by row, what each coefficient contributes to y. `matrix` is A by rows, and finite.
 * Returns the number of products of samples that this has taken. */
double qd_find_propagator(const qd_linear_form *form, const double *matrix, double step,
                          qd_samples *table, qd_samples *room);

#endif
