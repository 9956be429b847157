/* Evaluating a continuous signal that has come as a message. */
#include "math/polynomial.h"

#include <qdevs/hybrid.h>

_Static_assert((int)QD_MAX_DEGREE == (int)QD_TAYLOR_DEGREE, "a trajectory is a Taylor polynomial");

double qd_trajectory_value(const qd_trajectory *trajectory, double time) {
    return qd_polynomial_at(trajectory->coefficients, QD_MAX_DEGREE, time - trajectory->origin);
}

double qd_trajectory_slope(const qd_trajectory *trajectory, double time) {
    double shifted[QD_MAX_DEGREE + 1];
    qd_polynomial_shift(trajectory->coefficients, QD_MAX_DEGREE, time - trajectory->origin,
                        shifted);
    return shifted[1];
}
