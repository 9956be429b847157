/* Our own explicit Runge-Kutta stepper: it restarts for the price of one evaluation, passes over
 * the states once a stage, and tells when a problem is stiff. */
#include "classic/stepper.h"
#include "math/polynomial.h"
#include "steppers/tableaus.h"

#include <math.h>

enum {
    STIFFNESS_PERIOD = 4 /* steps from one test to the next */
};

typedef struct runge_kutta {
    qd_stepper stepper;
    const qd_tableau *tableau;
    double *rates[QD_MAX_STAGES], *trial, *errors;
    qd_curve weights[QD_MAX_STAGES];
    unsigned steps;
} runge_kutta;

/* Makes a curve `constant` + (s or 1 - s) * itself. */
static void nest(qd_curve *curve, double constant, bool by_rest) {
    for (int k = QD_DENSE_TERMS - 1; k > 0; k--)
        curve->c[k] = by_rest ? curve->c[k] - curve->c[k - 1] : curve->c[k - 1];
    curve->c[0] = constant + (by_rest ? curve->c[0] : 0);
}

/* The weight of one stage: s (f0 + (1 - s) (f1 + s (f2 + (1 - s) (f3 + ...)))). */
static qd_curve weight_of(const qd_tableau *tableau, int stage) {
    double b = tableau->a[tableau->last][stage];
    double f[QD_DENSE_TERMS] = {b, (stage == 0) - b,
                                2 * b - (stage == 0) - (stage == tableau->last)};
    for (int row = 0; row < tableau->dense_rows; row++)
        f[3 + row] = tableau->dense[row][stage];
    qd_curve curve = {0};
    for (int k = 2 + tableau->dense_rows; k >= -1; k--)
        nest(&curve, k < 0 ? 0 : f[k], k % 2 == 0);
    return curve;
}

static qd_status create(qd_stepper *stepper) {
    runge_kutta *self = (runge_kutta *)stepper;
    self->tableau = stepper->type->method;
    self->trial = qd_stepper_array(stepper);
    self->errors = qd_stepper_array(stepper);
    for (int stage = 0; stage < self->tableau->stages; stage++) {
        self->rates[stage] = qd_stepper_array(stepper);
        self->weights[stage] = weight_of(self->tableau, stage);
    }
    self->weights[0] = (qd_curve){{0, 1}};
    return qd_plant_check_memory(stepper->ode->plant);
}

static void combine_stages(const runge_kutta *self, const double *base, const double *weights,
                           int count, double *result) {
    const qd_stepper *stepper = &self->stepper;
    qd_combination sum = {base, stepper->end - stepper->begin, weights,
                          (const double *const *)self->rates, count};
    qd_combine(&sum, stepper->ode->size, result);
}

static double time_of(const runge_kutta *self, int stage) {
    const qd_stepper *stepper = &self->stepper;
    return stepper->begin + self->tableau->c[stage] * (stepper->end - stepper->begin);
}

static double error_by(const runge_kutta *self, const double *weights) {
    const qd_stepper *stepper = &self->stepper;
    const qd_ode *ode = stepper->ode;
    combine_stages(self, NULL, weights, self->tableau->last + 1, self->errors);
    return qd_error_ratio(self->errors, stepper->before, stepper->after, ode->rtol, ode->atols,
                          ode->size);
}

/* Returns the error over the tolerance, which is NaN if the step leaves a domain. */
static double attempt(runge_kutta *self) {
    const qd_tableau *tableau = self->tableau;
    qd_stepper *stepper = &self->stepper;
    qd_ode *ode = stepper->ode;
    for (int stage = 1; stage <= tableau->last; stage++) {
        double *y = stage == tableau->last ? stepper->after : self->trial;
        combine_stages(self, stepper->before, tableau->a[stage], stage, y);
        if (ode->form < QD_GENERAL)
            qd_ode_rates(ode, time_of(self, stage), y, self->rates[stage]);
        else if (!qd_ode_finite_rates(ode, time_of(self, stage), y, self->rates[stage]))
            return NAN;
    }
    if (!qd_all_finite(stepper->after, ode->size))
        return NAN;
    double error = error_by(self, tableau->error);
    if (tableau->coarse_error[0] == 0 || error == 0)
        return error;
    double coarse = 0.1 * error_by(self, tableau->coarse_error);
    return error * error / sqrt(error * error + coarse * coarse);
}

/* The two stages at the step's end differ mostly along the fastest mode, whose rate they show. */
static void note_stiffness(runge_kutta *self) {
    qd_stepper *stepper = &self->stepper;
    const double *last = self->rates[self->tableau->last],
                 *previous = self->rates[self->tableau->last - 1];
    double rise = 0, run = 0;
    for (uint32_t i = 0; i < stepper->ode->size; i++) {
        rise += (last[i] - previous[i]) * (last[i] - previous[i]);
        run += (stepper->after[i] - self->trial[i]) * (stepper->after[i] - self->trial[i]);
    }
    double bound = 0.7 * self->tableau->stable_length / (stepper->end - stepper->begin);
    stepper->stiffness += ((rise > bound * bound * run) - stepper->stiffness) / 8;
}

static bool step(qd_stepper *stepper, double limit, bool restarts) {
    runge_kutta *self = (runge_kutta *)stepper;
    qd_swap_arrays(&self->rates[0], &self->rates[self->tableau->last]);
    if (restarts &&
        !qd_ode_finite_rates(stepper->ode, stepper->begin, stepper->before, self->rates[0]))
        return false;
    if (stepper->proposal == 0)
        stepper->proposal = qd_first_step(stepper, self->rates[0]);
    double most_growth = 10;
    while (qd_stepper_aim(stepper, limit)) {
        double error = attempt(self), length = stepper->end - stepper->begin;
        double growth = 0.9 * pow(error, -1.0 / self->tableau->order);
        if (error <= 1) {
            qd_stepper_propose(stepper, limit, length * qd_min(growth, most_growth));
            if (++self->steps % STIFFNESS_PERIOD == 0)
                note_stiffness(self);
            return true;
        }
        stepper->proposal = qd_min(length, stepper->proposal) * qd_max(growth, 0.1);
        most_growth = 1;
    }
    return false;
}

static void interpolate(qd_stepper *stepper) {
    runge_kutta *self = (runge_kutta *)stepper;
    const qd_tableau *tableau = self->tableau;
    for (int stage = tableau->last + 1; stage < tableau->stages; stage++) {
        combine_stages(self, stepper->before, tableau->a[stage], stage, self->trial);
        qd_ode_rates_or(stepper->ode, time_of(self, stage), self->trial, self->rates[0],
                        self->rates[stage]);
    }
    qd_dense *dense = &stepper->dense;
    dense->base = stepper->before;
    dense->factor = stepper->end - stepper->begin;
    dense->weights = self->weights;
    dense->count = tableau->stages;
    dense->degree = 3 + tableau->dense_rows;
    for (int stage = 0; stage < tableau->stages; stage++)
        dense->columns[stage] = self->rates[stage];
}

const qd_stepper_type qd_dopri5 = {
    sizeof(runge_kutta), &qd_dopri5_tableau, create, step, interpolate, NULL};
const qd_stepper_type qd_dop853 = {
    sizeof(runge_kutta), &qd_dop853_tableau, create, step, interpolate, NULL};
