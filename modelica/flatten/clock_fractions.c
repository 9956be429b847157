#include "flatten/clock_fractions.h"

#include "flatten/flattener.h"

static double exact(qd_flattener *f, double whole) {
    if (fabs(whole) >= 0x1p53)
        qd_refuse(f, "the factors of these clocks together exceed the limit of 2^53");
    return whole;
}

static double common_divisor(double a, double b) {
    return b == 0 ? fabs(a) : common_divisor(b, fmod(a, b));
}

qd_fraction qd_fraction_of(qd_flattener *f, double numerator, double denominator) {
    double divisor = common_divisor(exact(f, numerator), exact(f, denominator));
    return (qd_fraction){numerator / divisor, denominator / divisor};
}

static double common_denominator(qd_fraction a, qd_fraction b) {
    return a.denominator / common_divisor(a.denominator, b.denominator) * b.denominator;
}

static double numerator_over(qd_flattener *f, qd_fraction a, double denominator) {
    return exact(f, a.numerator * (exact(f, denominator) / a.denominator));
}

qd_fraction qd_fraction_sum(qd_flattener *f, qd_fraction a, qd_fraction b) {
    double below = common_denominator(a, b);
    return qd_fraction_of(f, numerator_over(f, a, below) + numerator_over(f, b, below), below);
}

qd_fraction qd_fraction_difference(qd_flattener *f, qd_fraction a, qd_fraction b) {
    return qd_fraction_sum(f, a, (qd_fraction){-b.numerator, b.denominator});
}

qd_fraction qd_fraction_product(qd_flattener *f, qd_fraction a, qd_fraction b) {
    qd_fraction one = qd_fraction_of(f, a.numerator, b.denominator),
                other = qd_fraction_of(f, b.numerator, a.denominator);
    return qd_fraction_of(f, one.numerator * other.numerator, one.denominator * other.denominator);
}

qd_fraction qd_fraction_quotient(qd_flattener *f, qd_fraction a, qd_fraction b) {
    return qd_fraction_product(f, a, (qd_fraction){b.denominator, b.numerator});
}

qd_fraction qd_fraction_divisor(qd_flattener *f, qd_fraction a, qd_fraction b) {
    return qd_fraction_of(f, common_divisor(a.numerator, b.numerator), common_denominator(a, b));
}
