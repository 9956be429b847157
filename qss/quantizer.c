#include "quantizer.h"

/* The magnitudes of the coefficients of (t - 1)^n, and of the Chebyshev and Legendre polynomials
 * of 2t - 1, by order. */
static const double profile_sizes[][QD_MAX_ORDER][QD_MAX_ORDER + 1] = {
    [QD_TEXTBOOK] = {{0, 1}, {0, 0, 1}, {0, 0, 0, 1}, {0, 0, 0, 0, 1}},
    [QD_LIQSS] = {{1, 1}, {1, 2, 1}, {1, 3, 3, 1}, {1, 4, 6, 4, 1}},
    [QD_CHEBYSHEV] = {{1, 2}, {1, 8, 8}, {1, 18, 48, 32}, {1, 32, 160, 256, 128}},
    [QD_LEGENDRE] = {{1, 2}, {1, 6, 6}, {1, 12, 30, 20}, {1, 20, 90, 140, 70}},
};

static qd_profile make_profile(qd_family family, int order) {
    qd_profile profile = {0};
    const double *sizes = profile_sizes[family][order - 1];
    double factorial = 1;
    for (int k = 0; k <= QD_MAX_ORDER; k++) {
        profile.sizes[k] = sizes[k];
        profile.weights[k] = factorial * profile.sizes[k];
        factorial *= k + 1;
    }
    profile.inverse_lead = 1 / profile.weights[order];
    profile.lag = profile.weights[order - 1] / (order * profile.weights[order]);
    return profile;
}

qd_quantizer qd_quantizer_make(qd_family family, int order, double longest_step) {
    return (qd_quantizer){.family = family,
                          .profile = make_profile(family, order),
                          .homing = make_profile(QD_LIQSS, order),
                          .least_rate = 1 / longest_step};
}
