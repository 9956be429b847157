/* Probability distributions as values, drawn from an atomic's own random stream. */
#ifndef QDEVS_DISTRIBUTION_H
#define QDEVS_DISTRIBUTION_H

#include <qdevs/atomic.h>

/* Made by the functions below. All zeros is qd_fixed(0). */
typedef struct qd_distribution {
    unsigned kind;
    double parameters[3];
} qd_distribution;

QD_API qd_distribution qd_fixed(double value);
QD_API qd_distribution qd_uniform(double low, double high);
QD_API qd_distribution qd_triangular(double low, double mode, double high);
QD_API qd_distribution qd_exponential(double mean);
QD_API qd_distribution qd_normal(double mean, double deviation);
QD_API qd_distribution qd_lognormal(double mean, double deviation); /* of the logarithm */
QD_API qd_distribution qd_gamma(double shape, double scale);        /* Erlang at a whole shape */
QD_API qd_distribution qd_weibull(double shape, double scale);
QD_API qd_distribution qd_pareto(double shape, double least);
QD_API qd_distribution qd_poisson(double mean); /* up to 1e9 */

/* From start() and transitions. Invalid parameters stop the run, and the result is then 0. */
QD_API double qd_random_from(qd_context *context, qd_distribution distribution);

#endif
