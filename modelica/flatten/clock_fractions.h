/* Exact quotients of whole numbers, for the intervals and delays of clocks. */
#ifndef QD_MODELICA_FLATTEN_CLOCK_FRACTIONS_H
#define QD_MODELICA_FLATTEN_CLOCK_FRACTIONS_H

#include "flatten/value.h"

/* In lowest terms, with a positive denominator. */
typedef struct qd_fraction {
    double numerator, denominator;
} qd_fraction;

#define QD_WHOLE(number) ((qd_fraction){number, 1})

static inline double qd_fraction_value(qd_fraction a) {
    return a.numerator / a.denominator;
}

/* They refuse what doubles would not hold exactly. */
qd_fraction qd_fraction_of(qd_flattener *f, double numerator, double denominator);
qd_fraction qd_fraction_sum(qd_flattener *f, qd_fraction a, qd_fraction b);
qd_fraction qd_fraction_difference(qd_flattener *f, qd_fraction a, qd_fraction b);
qd_fraction qd_fraction_product(qd_flattener *f, qd_fraction a, qd_fraction b);
qd_fraction qd_fraction_quotient(qd_flattener *f, qd_fraction a, qd_fraction b);
/* The greatest of which both are whole multiples. */
qd_fraction qd_fraction_divisor(qd_flattener *f, qd_fraction a, qd_fraction b);

#endif
