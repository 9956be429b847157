/* The Taylor series method, on code that is generated for a small model (Jorba and Zou 2005).
 *
 * The series tells how long the step may be, so hardly any is rejected. It is the dense output too,
 * a restart costs nothing, and a step can end just where abs(), min() or max() has its kink. Where
 * the solution has no series, or a poor one, dop853 stands in for some steps. */
#include "math/polynomial.h"
#include "steppers/kinks.h"
#include "steppers/stiffness.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    DEGREE = QD_SOLUTION_DEGREE,
    MOST_GROWTH = 8,  /* of a step beyond the longest so far, where the series sets no bound */
    MOST_TRIES = 4,   /* of lengths, on one series */
    MOST_STUNTED = 4, /* steps in a row */
    LONGEST_SPELL = 256,
};

_Static_assert(QD_DENSE_TERMS == DEGREE + 1, "a series is a curve of the dense output");

/* The share of the tolerance that the last terms may have. It makes the errors about those of the
 * Runge-Kutta steppers, whose estimates are of a lower order than their steps. */
static const double last_terms_share = 0.1;
/* The series of exp(-x) stays within 1 up to here. */
static const double stable_length = 5.82;
/* A step that falls short of this share of what accuracy allows is stunted. */
static const double stunted_share = 1.0 / 64;

typedef struct taylor {
    qd_stepper stepper;
    const qd_solution_code *code; /* NULL if there is none */
    qd_dense_output *series;      /* of the states, and then of the kinks */
    double *rates, *nearby, *nearby_rates;
    qd_stepper *stand_in; /* made when it is first needed */
    bool has_stood_in;    /* for the last step */

    double longest; /* step so far */
    unsigned steps, stunted;
    unsigned spell, rest_of_spell; /* the stand-in's steps */
} taylor;

static qd_status create(qd_stepper *stepper) {
    taylor *self = (taylor *)stepper;
    const qd_ode *ode = stepper->ode;
    qd_instance *instance = ode->instance;
    stepper->experience = &self->longest;
    stepper->experience_size = sizeof *self - offsetof(taylor, longest);
    if (!qd_has_solution_code(instance, ode->size))
        return QD_OK;
    self->code = &instance->program->solution;
    self->series = QD_NEW(&instance->arena, qd_dense_output, ode->size + self->code->kink_count);
    self->rates = qd_stepper_array(stepper);
    self->nearby = qd_stepper_array(stepper);
    self->nearby_rates = qd_stepper_array(stepper);
    return qd_instance_check_memory(instance);
}

/* ---- Steps by the series ---- */

/* x^(-1 / n) to within 3 %, since the bits of a double are nearly its logarithm. The next step
 * waits for this. */
QD_INLINE double inverse_root(double x, uint64_t n) {
    const uint64_t one = UINT64_C(0x3FEF500000000000); /* less the mean error of that logarithm */
    uint64_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    bits = one + one / n - bits / n;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* The s at which the last two terms reach their share of the tolerances, or 0 if there is no
 * series. Two, since an odd or even function lacks every other. A state counts with the size that
 * its slope gives it by s = `ahead`, since it may start from zero. */
QD_INLINE double accurate_reach(const taylor *self, double ahead) {
    const qd_ode *ode = self->stepper.ode;
    double last = DBL_MIN, before_last = DBL_MIN, zero = 0;
    for (uint32_t i = 0; i < ode->size; i++) {
        const double *c = self->series[i].c;
        double size = qd_max(fabs(c[0]), ahead * fabs(c[1]));
        double weight = (1 / last_terms_share) / qd_ode_tolerance(ode, i, size);
        last = qd_max(weight * fabs(c[DEGREE]), last);
        before_last = qd_max(weight * fabs(c[DEGREE - 1]), before_last);
        zero += 0 * c[DEGREE];
    }
    return zero == 0 ? qd_min(inverse_root(last, DEGREE), inverse_root(before_last, DEGREE - 1))
                     : 0;
}

#define SUM_OF(lanes) (((lanes)[0] + (lanes)[2]) + ((lanes)[1] + (lanes)[3]))

/* From the first to that of the last term. */
typedef struct powers {
    qd_lanes of[DEGREE / QD_LANES];
} powers;

QD_INLINE powers powers_of(double s) {
    _Static_assert(3 * QD_LANES == DEGREE, "there is a power for each term");
    double square = s * s, fourth = square * square;
    qd_lanes low = {s, square, square * s, fourth};
    return (powers){{low, low * fourth, low * (fourth * fourth)}};
}

/* Puts share * s for s. */
QD_INLINE void rescale(qd_dense_output *series, uint32_t count, double share) {
    powers p = powers_of(share);
    for (uint32_t i = 0; i < count; i++) {
        QD_UNROLL
        for (size_t k = 0; k < QD_COUNT(p.of); k++)
            ((qd_lanes *)(series[i].c + 1))[k] *= p.of[k];
    }
}

/* Gives the step a length, where the series is one over `span`. Returns the length that the clock
 * makes of it. */
QD_INLINE double cut_step(taylor *self, double span, double end) {
    qd_stepper *stepper = &self->stepper;
    stepper->end = end;
    rescale(self->series, stepper->ode->size + self->code->kink_count,
            (end - stepper->begin) * (1 / span));
    return end - stepper->begin;
}

/* The share of the step up to just beyond its first kink, by so little that no tolerance sees the
 * wrong branch. If round-off leaves the next step short of that kink still, it is a tiny one. */
static double share_to_kink(const taylor *self) {
    const double beyond = 0x1p-36, least = 0x1p-26;
    const qd_dense_output *kinks = self->series + self->stepper.ode->size;
    double share = 1;
    for (uint32_t i = 0; i < self->code->kink_count; i++)
        share = qd_min(qd_first_kink(kinks[i].c) + beyond, share);
    return qd_max(share, least);
}

/* Sums the series at s into y, and tells whether it is accurate there. The last terms miss what is
 * flat at the start, such as time^20. But an error that grows as s^(DEGREE + 1) shows in the
 * defect: at the end it is (f(y) - y') h / (DEGREE + 1). */
QD_INLINE bool is_accurate_at(taylor *self, double s, double *y, double *rates) {
    static const qd_lanes exponents[] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}};
    const qd_stepper *stepper = &self->stepper;
    const qd_ode *ode = stepper->ode;
    double length = stepper->end - stepper->begin;
    powers p = powers_of(s);
    for (uint32_t i = 0; i < ode->size; i++) {
        const qd_lanes *c = (const qd_lanes *)(self->series[i].c + 1);
        qd_lanes changes = p.of[2] * c[2] + p.of[1] * c[1] + p.of[0] * c[0];
        y[i] = stepper->before[i] + SUM_OF(changes);
    }
    qd_ode_rates(ode, stepper->end - (1 - s) * length, y, rates);
    bool is_accurate = true;
    for (uint32_t i = 0; i < ode->size; i++) {
        const qd_lanes *c = (const qd_lanes *)(self->series[i].c + 1);
        qd_lanes slopes = exponents[2] * p.of[2] * c[2] + exponents[1] * p.of[1] * c[1] +
                          exponents[0] * p.of[0] * c[0];
        double size = qd_max(fabs(stepper->before[i]), fabs(y[i]));
        is_accurate &= fabs(length * rates[i] - SUM_OF(slopes) * (1 / s)) <
                       (DEGREE + 1) * qd_ode_tolerance(ode, i, size);
    }
    return is_accurate;
}

/* Where the model sets the end, by a kink or a time event, a pulse may end just there and leave no
 * defect. So such a step is tested within too. */
QD_INLINE bool finish_step(taylor *self, bool is_cut) {
    const double within = M_LN2; /* where no model has a root by design */
    return (!is_cut || is_accurate_at(self, within, self->nearby, self->nearby_rates)) &&
           is_accurate_at(self, 1, self->stepper.after, self->rates);
}

/* Whether a state's last term limits the step and is about as large as its first. So x' = -x^2
 * stops decaying once it is below its tolerance, and holds the steps at the radius of convergence.
 */
static bool is_held_by_divergence(const taylor *self) {
    const qd_stepper *stepper = &self->stepper;
    for (uint32_t i = 0; i < stepper->ode->size; i++) {
        const double *c = self->series[i].c;
        double last = 4 * fabs(c[DEGREE]);
        if (last > fabs(c[1]) + fabs(c[2]) &&
            last > last_terms_share * qd_ode_tolerance(stepper->ode, i, c[0]))
            return true;
    }
    return false;
}

/* The last terms lie mostly along the fastest mode. With the Jacobian J, c12 = h J c11 / 12, so J
 * c12 shows the square of its rate. One product would not do for an oscillator, whose states differ
 * in their units. */
static void note_stiffness(taylor *self) {
    qd_stepper *stepper = &self->stepper;
    const qd_ode *ode = stepper->ode;
    for (uint32_t i = 0; i < ode->size; i++)
        self->nearby[i] = stepper->after[i] - self->series[i].c[DEGREE];
    qd_ode_rates(ode, stepper->end, self->nearby, self->nearby_rates);
    double rise = 0, run = 0, length = stepper->end - stepper->begin;
    for (uint32_t i = 0; i < ode->size; i++) {
        const double *c = self->series[i].c;
        double weight = 1 / qd_ode_tolerance(ode, i, stepper->after[i]);
        double response = weight * (self->rates[i] - self->nearby_rates[i]);
        rise += response * response;
        run += (weight * c[DEGREE - 1]) * (weight * c[DEGREE - 1]);
    }
    qd_note_stiffness(stepper, stable_length, DEGREE * sqrt(rise) / length, sqrt(run));
}

/* Expands the solution over the proposal, which keeps the terms within the range of doubles, and
 * replaces that by the length that they allow. False if they allow none. */
QD_INLINE bool propose(taylor *self) {
    const double likely_reach = 0.25;
    qd_stepper *stepper = &self->stepper;
    const qd_ode *ode = stepper->ode;
    *ode->evaluations += (uint64_t)DEGREE * ode->size;
    self->code->expand(&ode->instance->frame, stepper->begin + ode->epoch, stepper->proposal,
                       stepper->before, self->series->c);
    double reach = accurate_reach(self, likely_reach);
    if (reach < likely_reach)
        reach = accurate_reach(self, qd_min(reach, accurate_reach(self, 0)));
    double length = qd_min(MOST_GROWTH * self->longest, reach * stepper->proposal);
    if (!(length >= 16 * qd_ode_shortest_step(ode, stepper->begin)))
        return false;
    stepper->proposal = length;
    return true;
}

QD_VECTORIZED static bool step_by_series(taylor *self, double limit) {
    qd_stepper *stepper = &self->stepper;
    double span = stepper->proposal, begin = stepper->begin;
    if (!propose(self))
        return false;
    qd_stepper_aim(stepper, limit);
    double length = cut_step(self, span, stepper->end), allowed = length;
    double share = self->code->kink_count > 0 ? share_to_kink(self) : 1;
    for (int tries = 0; tries < MOST_TRIES; tries++, share = 0.5) {
        if (share < 1) {
            double shortest = 16 * qd_ode_shortest_step(stepper->ode, begin);
            length =
                cut_step(self, length, qd_min(begin + share * length + shortest, stepper->end));
        }
        if (finish_step(self, share < 1 || stepper->end == limit)) {
            self->stunted = tries > 0 || length < stunted_share * allowed ? self->stunted + 1 : 0;
            self->longest = qd_max(length, self->longest);
            return true;
        }
    }
    return false;
}

/* ---- Steps by the stand-in ---- */

static bool make_stand_in(taylor *self) {
    qd_ode *ode = self->stepper.ode;
    qd_stepper *made = qd_arena_array(&ode->instance->arena, 1, qd_dop853.size);
    if (qd_instance_check_memory(ode->instance) != QD_OK)
        return false;
    *made = (qd_stepper){.type = &qd_dop853, .ode = ode, .pace = 1};
    self->stand_in = qd_dop853.create(made) == QD_OK ? made : NULL;
    return self->stand_in;
}

static bool step_by_stand_in(taylor *self, double limit, bool restarts) {
    qd_stepper *stepper = &self->stepper;
    if (!self->stand_in && !make_stand_in(self))
        return false;
    qd_stepper *other = self->stand_in;
    other->before = stepper->before;
    other->after = stepper->after;
    other->begin = stepper->begin;
    other->proposal = stepper->proposal;
    other->stiffness = stepper->stiffness;
    bool has_step = other->type->step(other, limit, restarts || !self->has_stood_in);
    stepper->end = other->end;
    stepper->proposal = other->proposal;
    stepper->stiffness = other->stiffness;
    stepper->is_free_of_pulses = false;
    self->has_stood_in = true;
    return has_step;
}

/* Each spell of the stand-in is twice as long as the last, less the steps by the series since. */
static bool step(qd_stepper *stepper, double limit, bool restarts) {
    taylor *self = (taylor *)stepper;
    if (!self->code)
        return step_by_stand_in(self, limit, restarts);
    if (self->longest == 0)
        self->longest = 1e-3 * stepper->ode->instance->duration;
    bool is_first = stepper->proposal == 0;
    if (is_first)
        stepper->proposal = self->longest;
    if (self->rest_of_spell == 0 && self->stunted < MOST_STUNTED && step_by_series(self, limit)) {
        if (++self->steps % QD_STIFFNESS_PERIOD == 0) {
            note_stiffness(self);
            self->rest_of_spell = is_held_by_divergence(self) ? LONGEST_SPELL : 0;
        }
        self->spell -= self->spell > 0 && self->stunted == 0;
        self->has_stood_in = false;
        stepper->is_free_of_pulses = self->code->form < QD_GENERAL;
        return true;
    }
    if (self->rest_of_spell == 0)
        self->rest_of_spell = self->spell =
            self->spell < LONGEST_SPELL ? 2 * self->spell + 1 : self->spell;
    self->rest_of_spell--;
    self->stunted = 0;
    if (is_first)
        stepper->proposal = 0;
    return step_by_stand_in(self, limit, restarts);
}

static void interpolate(qd_stepper *stepper) {
    taylor *self = (taylor *)stepper;
    if (self->has_stood_in) {
        self->stand_in->type->interpolate(self->stand_in);
        stepper->dense = self->stand_in->dense;
        return;
    }
    stepper->dense.curves = self->series;
    stepper->dense.count = 0;
    stepper->dense.degree = DEGREE;
}

const qd_stepper_type qd_taylor_series = {sizeof(taylor), NULL, create, step, interpolate, NULL};
