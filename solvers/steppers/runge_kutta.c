/* Our own explicit Runge-Kutta stepper: it restarts for the price of one evaluation, passes over
 * the states once a stage, and tells when a problem is stiff. */
#include "classic/stepper.h"
#include "classic/tiling.h"
#include "math/polynomial.h"
#include "steppers/stiffness.h"
#include "steppers/tableaus.h"

#include <math.h>
#include <string.h>

/* Of the proportional-integral control of steps. */
static const double safety = 0.85, memory = 0.3;

typedef struct runge_kutta {
    qd_stepper stepper;
    const qd_tableau *tableau;
    double *rates[QD_MAX_STAGES], *trial, *errors;
    qd_dense_output weights[QD_MAX_STAGES];
    qd_tiling tiling;
    unsigned steps;
    double last_digits; /* the last step's error over the tolerance, as a binary logarithm */

    /* Events often switch back and forth between two modes, each with its own length of step. */
    double earlier_proposal; /* as it stood at the last restart */
    bool alternates;         /* that would have been the better guess then */
} runge_kutta;

/* Makes a curve `constant` + (s or 1 - s) * itself. */
static void nest(qd_dense_output *curve, double constant, bool by_rest) {
    for (int k = QD_DENSE_TERMS - 1; k > 0; k--)
        curve->c[k] = by_rest ? curve->c[k] - curve->c[k - 1] : curve->c[k - 1];
    curve->c[0] = constant + (by_rest ? curve->c[0] : 0);
}

/* The weight of one stage: s (f0 + (1 - s) (f1 + s (f2 + (1 - s) (f3 + ...)))). */
static qd_dense_output weight_of(const qd_tableau *tableau, int stage) {
    double b = tableau->a[tableau->last][stage];
    double f[QD_DENSE_TERMS] = {b, (stage == 0) - b,
                                2 * b - (stage == 0) - (stage == tableau->last)};
    for (int row = 0; row < tableau->dense_rows; row++)
        f[3 + row] = tableau->dense[row][stage];
    qd_dense_output curve = {0};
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
    self->weights[0] = (qd_dense_output){{0, 1}};
    if (!stepper->ode->instance->arena.exhausted)
        self->tiling = qd_tile(stepper->ode, self->tableau->last + 1);
    stepper->experience = &self->steps;
    stepper->experience_size = sizeof *self - offsetof(runge_kutta, steps);
    return qd_instance_check_memory(stepper->ode->instance);
}

#define EACH_STAGE _Pragma("GCC unroll 16")

/* The states that a pass goes over. */
typedef struct pass {
    qd_stretch states;
    bool is_small; /* they are all, and less than a block. A constant, so the loops unroll. */
} pass;

QD_INLINE pass whole_pass(const runge_kutta *self, bool is_small) {
    return (pass){{0, self->stepper.ode->size}, is_small};
}

/* The last stage has just been stored state by state, and a wide load of it would stall. */
QD_INLINE void combine_lanes(const runge_kutta *self, const double *base, const double *weights,
                             int count, size_t i, double *result) {
    const volatile double *last = self->rates[count - 1] + i;
    qd_lanes newest = {last[0], last[1], last[2], last[3]};
    *(qd_lanes *)(self->rates[count - 1] + i) = newest;
    qd_lanes total = weights[0] * *(const qd_lanes *)(self->rates[0] + i);
    EACH_STAGE
    for (int j = 1; j < count - 1; j++)
        if (weights[j] != 0)
            total += weights[j] * *(const qd_lanes *)(self->rates[j] + i);
    if (count > 1 && weights[count - 1] != 0)
        total += weights[count - 1] * newest;
    total *= self->stepper.end - self->stepper.begin;
    if (base)
        total += *(const qd_lanes *)(base + i);
    *(qd_lanes *)(result + i) = total;
}

/* Lanes may run on into the zeros with which qd_stepper_array() fills its last cache line. */
QD_INLINE void combine_stages(const runge_kutta *self, pass over, const double *base,
                              const double *weights, int count, double *result) {
    if (!over.is_small) {
        qd_combination sum = {base, self->stepper.end - self->stepper.begin, weights,
                              (const double *const *)self->rates, count};
        qd_combine_stretch(&sum, over.states, result);
        return;
    }
    size_t i = 0;
    do
        combine_lanes(self, base, weights, count, i, result);
    while ((i += QD_LANES) < over.states.end);
}

static double time_of(const runge_kutta *self, int stage) {
    const qd_stepper *stepper = &self->stepper;
    return stepper->begin + self->tableau->c[stage] * (stepper->end - stepper->begin);
}

/* Over the tolerance; infinite if it is no number. */
QD_INLINE double error_by(const runge_kutta *self, pass over, const double *weights, int last) {
    const qd_stepper *stepper = &self->stepper;
    const qd_ode *ode = stepper->ode;
    size_t first = over.states.first;
    combine_stages(self, over, NULL, weights, last + 1, self->errors);
    double ratio =
        qd_error_ratio(self->errors + first, stepper->before + first, stepper->after + first,
                       ode->rtols + first, ode->atols + first, over.states.end - first);
    return ratio < INFINITY ? ratio : INFINITY;
}

/* Of what the estimate of the error does not show. */
QD_INLINE bool is_rest_finite(const runge_kutta *self, const qd_tableau *tableau, pass over) {
    size_t first = over.states.first, size = over.states.end - first;
    if (over.is_small) {
        qd_lanes zeros = {0};
        for (size_t i = 0; i < size; i += QD_LANES) {
            zeros += 0 * *(const qd_lanes *)(self->stepper.after + i);
            EACH_STAGE
            for (int stage = 1; stage <= tableau->last; stage++)
                if (tableau->error[stage] == 0)
                    zeros += 0 * *(const qd_lanes *)(self->rates[stage] + i);
        }
        return (zeros[0] + zeros[1]) + (zeros[2] + zeros[3]) == 0;
    }
    bool is_finite = qd_all_finite(self->stepper.after + first, size);
    for (int stage = 1; stage <= tableau->last; stage++)
        if (tableau->error[stage] == 0)
            is_finite &= qd_all_finite(self->rates[stage] + first, size);
    return is_finite;
}

/* The largest errors over the tolerance so far, by the tableau's two estimates. */
typedef struct estimates {
    double fine, coarse;
} estimates;

QD_INLINE void estimate(const runge_kutta *self, const qd_tableau *tableau, pass over,
                        estimates *worst) {
    worst->fine = qd_max(error_by(self, over, tableau->error, tableau->last), worst->fine);
    if (tableau->coarse_error[0] != 0)
        worst->coarse =
            qd_max(error_by(self, over, tableau->coarse_error, tableau->last), worst->coarse);
    if (!is_rest_finite(self, tableau, over))
        worst->fine = INFINITY;
}

/* Where a stage's argument is kept. Two arrays take turns, since some tiles still read one stage
 * while others write the next. */
static inline double *argument_of(const runge_kutta *self, const qd_tableau *tableau, int stage) {
    if (stage == tableau->last)
        return self->stepper.after;
    return (tableau->last - stage) % 2 ? self->trial : self->errors;
}

QD_INLINE estimates take_stages(runge_kutta *self, const qd_tableau *tableau, pass all) {
    qd_stepper *stepper = &self->stepper;
    EACH_STAGE
    for (int stage = 1; stage <= tableau->last; stage++) {
        double *y = stage == tableau->last ? stepper->after : self->trial;
        combine_stages(self, all, stepper->before, tableau->a[stage], stage, y);
        qd_ode_rates(stepper->ode, time_of(self, stage), y, self->rates[stage]);
    }
    estimates worst = {0};
    estimate(self, tableau, all, &worst);
    return worst;
}

/* A tile's turn gives its rates at one stage, and from them its argument at the next. */
static estimates take_stages_in_tiles(runge_kutta *self) {
    const qd_tableau *tableau = self->tableau;
    const qd_ode *ode = self->stepper.ode;
    estimates worst = {0};
    for (size_t i = 0; i < self->tiling.length; i++) {
        uint32_t tile = self->tiling.order[i].tile;
        int stage = self->tiling.order[i].stage;
        pass over = {qd_tile_states(ode, tile), false};
        if (stage > 0)
            qd_tile_rates(&self->tiling, ode, tile, time_of(self, stage),
                          argument_of(self, tableau, stage), self->rates[stage]);
        if (stage < tableau->last)
            combine_stages(self, over, self->stepper.before, tableau->a[stage + 1], stage + 1,
                           argument_of(self, tableau, stage + 1));
        else
            estimate(self, tableau, over, &worst);
    }
    return worst;
}

/* Has the ODE note the first stage that has no value. */
static void find_fault(runge_kutta *self) {
    qd_stepper *stepper = &self->stepper;
    for (int stage = 1; stage <= self->tableau->last; stage++) {
        combine_stages(self, whole_pass(self, false), stepper->before, self->tableau->a[stage],
                       stage, self->trial);
        if (!qd_ode_finite_rates(stepper->ode, time_of(self, stage), self->trial,
                                 self->rates[stage]))
            return;
    }
}

/* A step that is long for the fast modes may end well while the interpolant, whose further stages
 * this evaluates, is a thousand times worse. Its last term, of s^4 (1 - s)^3, shows that. It peaks
 * at s = 4 / 7, and is taken as ten times the error, which the next term would give. */
QD_INLINE double error_within(runge_kutta *self, const qd_tableau *tableau, pass all) {
    const double peak_of_term = 0.0084, term_over_error = 10;
    qd_stepper *stepper = &self->stepper;
    EACH_STAGE
    for (int stage = tableau->last + 1; stage < tableau->stages; stage++) {
        combine_stages(self, all, stepper->before, tableau->a[stage], stage, self->errors);
        qd_ode_rates_or(stepper->ode, time_of(self, stage), self->errors, self->rates[0],
                        self->rates[stage]);
    }
    const double *last_term = tableau->dense[tableau->dense_rows - 1];
    return peak_of_term / term_over_error * error_by(self, all, last_term, tableau->stages - 1);
}

/* Returns the error over the tolerance, which is infinite if the step leaves a domain. */
QD_INLINE double attempt_with(runge_kutta *self, const qd_tableau *tableau, bool is_small) {
    pass all = whole_pass(self, is_small);
    bool is_tiled = !is_small && self->tiling.length > 0 && !self->stepper.ode->has_edges;
    estimates worst = is_tiled ? take_stages_in_tiles(self) : take_stages(self, tableau, all);
    if (worst.fine + worst.coarse == INFINITY) {
        find_fault(self);
        return INFINITY;
    }
    double error = worst.fine;
    if (tableau->coarse_error[0] != 0 && error > 0) {
        /* DOP853's estimate, e5^2 / sqrt(e5^2 + 0.01 e3^2) (Hairer, Norsett and Wanner, Solving
         * Ordinary Differential Equations I, section II.10). */
        double ratio = 0.1 * worst.coarse / error;
        error /= sqrt(1 + ratio * ratio);
    }
    bool has_more_stages = tableau->stages > tableau->last + 1;
    return !has_more_stages || error > 1 ? error : qd_max(error, error_within(self, tableau, all));
}

/* Its loops unroll for a constant tableau, which is what a small system's time goes into. */
QD_VECTORIZED static double attempt_small(runge_kutta *self) {
    if (self->tableau == &qd_dop853_tableau)
        return attempt_with(self, &qd_dop853_tableau, true);
    return self->tableau == &qd_tsit5_tableau ? attempt_with(self, &qd_tsit5_tableau, true)
                                              : attempt_with(self, &qd_dopri5_tableau, true);
}

static double attempt(runge_kutta *self) {
    return self->stepper.ode->size < QD_BLOCK ? attempt_small(self)
                                              : attempt_with(self, self->tableau, false);
}

/* To within a hundredth, which is all that the control of steps needs, at a tenth of the cost. The
 * bits of a double are linear between powers of 2, and a parabola makes up the difference. */
static double rough_log2(double x) {
    int64_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    double fraction = (double)(bits & 0xFFFFFFFFFFFFF) * 0x1p-52;
    return (double)bits * 0x1p-52 - 1023 + 0.346 * fraction * (1 - fraction);
}

static double rough_exp2(double x) {
    double shifted = x + 1023, fraction = shifted - (double)(int64_t)shifted;
    int64_t bits = (int64_t)((shifted - 0.34 * fraction * (1 - fraction)) * 0x1p52);
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* Between two of the stepper's arrays. */
QD_VECTORIZED static double squared_distance(const double *a, const double *b, size_t size) {
    qd_lanes sums = {0};
    for (size_t i = 0; i < size; i += QD_LANES) {
        qd_lanes difference = *(const qd_lanes *)(a + i) - *(const qd_lanes *)(b + i);
        sums += difference * difference;
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* The two stages at the step's end differ mostly along the fastest mode, whose rate they show. */
static void note_stiffness(runge_kutta *self) {
    qd_stepper *stepper = &self->stepper;
    const double *last = self->rates[self->tableau->last],
                 *previous = self->rates[self->tableau->last - 1];
    double rise = squared_distance(last, previous, stepper->ode->size),
           run = squared_distance(stepper->after, self->trial, stepper->ode->size);
    qd_note_stiffness(stepper, self->tableau->stable_length, rise, run);
}

/* Tries ever shorter steps until one is accurate, and proposes the next by PI control, as in
 * Hairer and Wanner's DOPRI5: within a factor of 10, and remembering no error below 1e-4. */
static bool search(runge_kutta *self, double limit) {
    qd_stepper *stepper = &self->stepper;
    double most_growth = 10, slope = 1.0 / self->tableau->order;
    while (qd_stepper_aim(stepper, limit)) {
        double error = attempt(self), length = stepper->end - stepper->begin;
        double digits = rough_log2(error);
        if (error <= 1) {
            double growth =
                safety *
                rough_exp2(slope * (memory * self->last_digits - (1 - 0.75 * memory) * digits));
            self->last_digits = qd_max(digits, -13);
            qd_stepper_propose(stepper, limit, length * qd_min(growth, most_growth));
            return true;
        }
        stepper->proposal =
            qd_min(length, stepper->proposal) * qd_max(safety * rough_exp2(-slope * digits), 0.1);
        most_growth = 1;
    }
    return false;
}

static double mismatch(double a, double b) {
    return a > b ? a / b : b / a;
}

static bool restart(runge_kutta *self, double limit) {
    qd_stepper *stepper = &self->stepper;
    if (!qd_ode_finite_rates(stepper->ode, stepper->begin, stepper->before, self->rates[0]))
        return false;
    if (stepper->proposal == 0)
        stepper->proposal = self->earlier_proposal = qd_first_step(stepper, self->rates[0]);
    double latest = stepper->proposal, earlier = self->earlier_proposal;
    stepper->proposal = self->alternates ? earlier : latest;
    self->earlier_proposal = latest;
    self->last_digits = 0;
    if (!search(self, limit))
        return false;
    self->alternates = mismatch(earlier, stepper->proposal) < mismatch(latest, stepper->proposal);
    return true;
}

static bool step(qd_stepper *stepper, double limit, bool restarts) {
    runge_kutta *self = (runge_kutta *)stepper;
    qd_swap_arrays(&self->rates[0], &self->rates[self->tableau->last]);
    if (!(restarts ? restart(self, limit) : search(self, limit)))
        return false;
    if (++self->steps % QD_STIFFNESS_PERIOD == 0)
        note_stiffness(self);
    return true;
}

static void interpolate(qd_stepper *stepper) {
    runge_kutta *self = (runge_kutta *)stepper;
    const qd_tableau *tableau = self->tableau;
    qd_dense *dense = &stepper->dense;
    dense->base = stepper->before;
    dense->factor = stepper->end - stepper->begin;
    dense->weights = self->weights;
    dense->count = tableau->stages;
    dense->degree = 3 + tableau->dense_rows;
    for (int stage = 0; stage < tableau->stages; stage++)
        dense->columns[stage] = self->rates[stage];
}

const qd_stepper_type qd_tsit5 = {
    sizeof(runge_kutta), &qd_tsit5_tableau, create, step, interpolate, NULL};
const qd_stepper_type qd_dopri5 = {
    sizeof(runge_kutta), &qd_dopri5_tableau, create, step, interpolate, NULL};
const qd_stepper_type qd_dop853 = {
    sizeof(runge_kutta), &qd_dop853_tableau, create, step, interpolate, NULL};
