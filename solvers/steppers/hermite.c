#include "steppers/hermite.h"

/* Where each round has slopes: at the ends, and at the tenths that keep its error and its
 * sensitivity to them the lowest. */
static const double nodes[QD_HERMITE_ROUNDS + 1][QD_HERMITE_ROUNDS + 2] = {
    {0, 1}, {0, 1, 0.3}, {0, 1, 0.2, 0.8}, {0, 1, 0.2, 0.4, 0.9}, {0, 1, 0.1, 0.3, 0.7, 0.9}};

static qd_dense_output integral_of(qd_dense_output curve) {
    for (int k = QD_DENSE_TERMS - 1; k > 0; k--)
        curve.c[k] = curve.c[k - 1] / k;
    curve.c[0] = 0;
    return curve;
}

/* The columns are the slopes at the nodes, and last the mean slope. That one's weight is flat at
 * every node, and the others use it to come back to zero at the end. */
static void find_weights(int round, qd_dense_output *weights) {
    int count = round + 2, degree = round + 3;
    qd_dense_output mean = integral_of(qd_curve_with_roots(nodes[round], count, -1));
    double height = qd_curve_at(&mean, degree, 1);
    for (int k = 0; k <= degree; k++)
        weights[count].c[k] = mean.c[k] / height;
    weights[0] = (qd_dense_output){{0, 1}};
    for (int j = 1; j < count; j++) {
        weights[j] = integral_of(qd_lagrange_curve(nodes[round], count, j));
        double rise = qd_curve_at(&weights[j], degree, 1);
        for (int k = 0; k <= degree; k++)
            weights[j].c[k] -= rise * weights[count].c[k];
    }
}

void qd_hermite_init(qd_hermite *hermite, const qd_stepper *stepper, int degree) {
    *hermite = (qd_hermite){
        .first_rates = qd_stepper_array(stepper),
        .last_rates = qd_stepper_array(stepper),
        .mean_rates = qd_stepper_array(stepper),
        .trial = qd_stepper_array(stepper),
        .rounds = degree - 3,
    };
    for (int round = 0; round <= hermite->rounds; round++)
        find_weights(round, hermite->weights[round]);
    for (int j = 0; j < hermite->rounds; j++) {
        hermite->inner_rates[0][j] = qd_stepper_array(stepper);
        hermite->inner_rates[1][j] = qd_stepper_array(stepper);
    }
}

static qd_dense dense_of_round(const qd_hermite *hermite, const qd_stepper *stepper, int round) {
    qd_dense dense = {.base = stepper->before,
                      .factor = stepper->end - stepper->begin,
                      .columns = {hermite->first_rates, hermite->last_rates},
                      .weights = hermite->weights[round],
                      .count = round + 3,
                      .degree = round + 3};
    for (int j = 0; j < round; j++)
        dense.columns[2 + j] = hermite->inner_rates[round % 2][j];
    dense.columns[2 + round] = hermite->mean_rates;
    return dense;
}

void qd_hermite_interpolate(qd_hermite *hermite, qd_stepper *stepper) {
    qd_ode *ode = stepper->ode;
    double length = stepper->end - stepper->begin;
    qd_combination mean = {NULL, 1 / length, (const double[]){1, -1},
                           (const double *const[]){stepper->after, stepper->before}, 2};
    qd_combine(&mean, ode->size, hermite->mean_rates);
    stepper->dense = dense_of_round(hermite, stepper, 0);
    for (int round = 1; round <= hermite->rounds; round++) {
        for (int j = 0; j < round; j++) {
            double s = nodes[round][2 + j];
            qd_dense_values(&stepper->dense, s, (qd_stretch){0, ode->size}, hermite->trial);
            qd_ode_rates_or(ode, stepper->begin + s * length, hermite->trial, hermite->mean_rates,
                            hermite->inner_rates[round % 2][j]);
        }
        stepper->dense = dense_of_round(hermite, stepper, round);
    }
}
