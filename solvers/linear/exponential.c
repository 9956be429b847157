/* A step from x has the exact solution x + y, where
 *
 *     y' = A y + (A x + b + forcing(t)),  y(0) = 0.
 *
 * A kept propagator gives y at eight times. The segments are the quintics through the start and
 * five of them, and the step stands if they are within the tolerance at the other three. So a step
 * ends exactly, and only what is read within it has an error. Steps last a power of two, its
 * *level*, so that few propagators serve. */
#include "linear/exponential.h"

#include "instance/publish.h"
#include "instance/time_events.h"
#include "linear/forcing.h"
#include "linear/linear.h"
#include "linear/modes.h"

#include "base/vectorized.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    /* A check sees half of a transient that is over at once, and events take their states from the
     * segments, whose errors then add up. */
    SAFETY = 4,
    FORCING_SAFETY = 16, /* these errors stay in the states */
    CALMS_AHEAD = 3,     /* what a step tries to cover, in mean times between events */
    FIRST_CALMS = 1024,  /* in a run, for lack of a better guess */
    MOST_COEFFICIENTS = QD_MOST_PROPAGATED * QD_TAYLOR_TERMS
};

typedef struct exponential {
    qd_integrator integrator;
    /* By inner sample, the quintic that is 1 there and 0 at the other fitted times: its
     * coefficients from the linear one up, and then its values at the checks. */
    qd_samples *basis;
    qd_samples *fits; /* the same by state, with the errors at the checks */
    qd_modes modes;
    qd_forcing *forcings; /* by state */
    qd_taylor *unforced;  /* the segments that those are made from */

    QD_SAVED({
        double last_disturbance,
            calm;  /* when an event last cut a step, and the mean time between */
        int level; /* of the last step */
    });
} exponential;

/* The start of a step. */
typedef struct start {
    size_t size;
    double states[QD_MOST_PROPAGATED];
    double weights[QD_MOST_PROPAGATED];     /* one over their quanta */
    double coefficients[MOST_COEFFICIENTS]; /* as a propagator takes them */
    double span, longest;                   /* that the step should cover, and that it may */
} start;

/* The least level whose step is longer than a span. */
static int level_over(double span) {
    uint64_t bits = 0;
    memcpy(&bits, &span, sizeof bits);
    return (int)(bits >> 52) - 1022;
}

static double step_of(int level) {
    uint64_t bits = (uint64_t)(level + 1023) << 52;
    double step = 0;
    memcpy(&step, &bits, sizeof step);
    return step;
}

static double span_to_cover(const exponential *self, double now) {
    qd_instance *instance = self->integrator.instance;
    double span = qd_max(CALMS_AHEAD * self->calm, now - self->last_disturbance);
    double to_event = qd_instance_next_time_event(instance) - now;
    return qd_min(span, qd_max(to_event, self->calm / 2));
}

/* The constant that, added to a derivative for a whole span, would move some state by a small part
 * of its quantum. */
static double forcing_tolerance(exponential *self, const start *from, qd_slot forced, double span) {
    const qd_samples *table = qd_modes_propagator(&self->modes, level_over(span));
    if (!table)
        return 0;
    size_t count = qd_coefficient_count(&self->modes.form);
    double gain = 0;
    for (qd_slot state = 0; state < self->modes.form.size; state++) {
        double response = 0;
        for (int k = 0; k < QD_SAMPLES; k++)
            response += fabs(table[state * count + forced][k]) * (1.0 / QD_SAMPLES);
        gain += response * from->weights[state];
    }
    return isnan(gain) ? 0 : 1 / (FORCING_SAFETY * gain);
}

/* Returns false if one has no segment. */
static bool add_forcings(exponential *self, double now, start *from) {
    qd_instance *instance = self->integrator.instance;
    const qd_linear_form *form = &self->modes.form;
    for (size_t f = 0; f < form->forced_count; f++) {
        qd_slot state = form->forced[f];
        qd_forcing *it = &self->forcings[state];
        if (it->span == 0)
            it->span = qd_max(from->span, qd_shortest_span(instance, now));
        if (it->expiry - now <= qd_min(from->span, it->span / 4) &&
            !qd_renew_forcing(it, instance, self->unforced, state,
                              forcing_tolerance(self, from, state, it->span), now))
            return false;
        double c[QD_TAYLOR_TERMS];
        qd_polynomial_shift(it->segment.c, QD_TAYLOR_DEGREE, now - it->segment.origin, c);
        from->coefficients[state] += c[0];
        memcpy(&from->coefficients[form->size + f * QD_TAYLOR_DEGREE], c + 1,
               QD_TAYLOR_DEGREE * sizeof *c);
        from->longest = qd_min(it->expiry - now, from->longest);
    }
    return true;
}

/* Returns false if the derivatives have no finite values. The states are read even so. */
QD_INLINE bool begin_step(exponential *self, double now, start *from) {
    size_t size = from->size = self->modes.form.size;
    const qd_instance *instance = self->integrator.instance;
    for (size_t i = 0; i < size; i++)
        from->states[i] = qd_taylor_at(&instance->segments[i], now);
    for (qd_slot state = 0; state < size; state++)
        from->weights[state] =
            1 / (qd_instance_quantum(instance, state, from->states[state]) + DBL_MIN);
    if (!qd_modes_enter(&self->modes, now))
        return false;
    const double *row = self->modes.dynamics->matrix;
    for (size_t i = 0; i < size; i++, row += size) {
        double rate = self->modes.constants[i];
        for (size_t j = 0; j < size; j++)
            rate += row[j] * from->states[j];
        from->coefficients[i] = rate;
    }
    from->span = span_to_cover(self, now);
    from->longest = INFINITY;
    return add_forcings(self, now, from);
}

/* Whether each error of the fits is within its tolerance or its round-off. That of A x starts a
 * transient in each step, which no shorter step would be rid of. Its size is taken at the earliest
 * sample, before an unstable mode has made it grow. */
static bool is_round_off(const exponential *self, const start *from, const qd_samples *table) {
    const int earliest = QD_FITTED_SAMPLES;
    size_t size = from->size, count = qd_coefficient_count(&self->modes.form);
    const double *matrix = self->modes.dynamics->matrix;
    double plausible = 0; /* which spares most errors the sum below */
    for (size_t i = 0; i < size; i++)
        plausible = qd_max(0x1p-36 * fabs(from->states[i]), plausible);
    for (size_t i = 0; i < size; i++) {
        const qd_samples fit = self->fits[i];
        double error = fabs(fit[5]) + fabs(fit[6]) + fabs(fit[7]), terms = 0;
        if (SAFETY * error * from->weights[i] <= 1)
            continue;
        for (size_t j = 0; j < size && error < plausible; j++)
            for (size_t k = 0; k < size; k++)
                terms +=
                    fabs(table[i * count + j][earliest] * matrix[j * size + k] * from->states[k]);
        if (!(error < QD_COMPUTED_ERROR * terms))
            return false;
    }
    return true;
}

/* Writes self->fits, and returns the sum of their squared errors, in tolerances, or NaN. Fitting
 * only what is left beside the chord keeps round-off out of a state that moves evenly. */
QD_INLINE double try_level(exponential *self, const start *from, int level) {
    const qd_samples *table = qd_modes_propagator(&self->modes, level), *basis = self->basis;
    if (!table)
        return NAN;
    size_t count = qd_coefficient_count(&self->modes.form);
    size_t size = self->modes.form.size;
    qd_samples *fits = self->fits, excesses = {0};
    for (size_t i = 0; i < size; i++) {
        qd_samples y = {0};
        for (size_t j = 0; j < count; j++)
            y += table[i * count + j] * from->coefficients[j];
        fits[i] = y;
    }
    for (size_t i = 0; i < size; i++) {
        double end = fits[i][0];
        qd_samples bend = fits[i] - QD_SAMPLE_TIMES * end;
        fits[i] = ((basis[0] * bend[1] + basis[1] * bend[2]) +
                   (basis[2] * bend[3] + basis[3] * bend[4])) +
                  ((qd_samples){1} * end - (qd_samples){0, 0, 0, 0, 0, 1, 1, 1} * bend);
        qd_samples shares = fits[i] * from->weights[i];
        excesses += shares * shares;
    }
    self->integrator.evaluations++;
    double excess = SAFETY * SAFETY * qd_max(qd_max(excesses[5], excesses[6]), excesses[7]);
    return excess > 1 && is_round_off(self, from, table) ? 1 : excess;
}

/* The error does not grow with the step once that is far longer than a transient. So the longest
 * step of any use is tried first, and then twice that which last stood in the same situation.
 * Returns false if even the shortest has no finite values. */
QD_INLINE bool choose_level(exponential *self, const start *from, double now) {
    /* The fifth power of a step must not underflow. */
    int least = level_over(qd_max(qd_shortest_span(self->integrator.instance, now), 1e-60));
    bool is_opening = now == self->last_disturbance;
    int level = level_over(qd_min(from->span, from->longest));
    int last = is_opening ? self->modes.dynamics->opening : self->level;
    for (int tries = 0;; tries++) {
        self->level = level = level > least ? level : least;
        double excess = try_level(self, from, level);
        if (excess <= 1 || level == least) {
            if (is_opening && tries > 0)
                self->modes.dynamics->opening = level;
            return excess < INFINITY;
        }
        level = tries == 0 && last < level - 1 ? last + 1 : level - 1 - tries / 2;
    }
}

QD_INLINE void write_segments(exponential *self, const start *from, double now) {
    double rate = step_of(-self->level), square = rate * rate;
    qd_samples powers = {rate, square, square * rate, square * square, square * square * rate};
    for (size_t i = 0; i < self->modes.form.size; i++) {
        qd_samples c = self->fits[i] * powers;
        self->integrator.instance->segments[i] =
            (qd_taylor){{from->states[i], c[0], c[1], c[2], c[3], c[4]}, now, INFINITY};
    }
}

QD_VECTORIZED static void step(qd_population *population, const uint32_t *members, uint32_t count,
                               double now) {
    (void)members, (void)count;
    exponential *self = (exponential *)population;
    qd_instance *instance = self->integrator.instance;
    uint32_t size = self->modes.form.size;
    start from;
    double span = qd_shortest_span(instance, now);
    if (begin_step(self, now, &from) && choose_level(self, &from, now)) {
        write_segments(self, &from, now);
        span = qd_max(qd_min(step_of(self->level), from.longest), span);
    } else {
        qd_linear_give_up(instance, self->integrator.subset, from.states, now);
    }
    qd_schedule(population, 0, now + span);
    for (qd_slot state = 0; state < size; state++)
        instance->expiries[state] = now + span;
    for (qd_slot state = 0; state < size; state++)
        if (instance->audiences[state])
            qd_instance_publish(instance, state, now, true);
    self->integrator.steps++;
    qd_integrator_report(&self->integrator);
}

static void disturb(qd_integrator *integrator, double now, const qd_disturbance *disturbance) {
    exponential *self = (exponential *)integrator;
    for (uint32_t i = 0; i < disturbance->jumped_count; i++)
        if (disturbance->jumped[i] < integrator->subset.count)
            qd_instance_hold(integrator->instance, disturbance->jumped[i], now);
    for (uint32_t i = 0; i < disturbance->discontinuous_count; i++) {
        self->modes.outdated |= UINT32_C(1) << disturbance->discontinuous[i];
        self->forcings[disturbance->discontinuous[i]].expiry = now;
    }
    if (now > self->last_disturbance)
        self->calm += (now - self->last_disturbance - self->calm) / 8;
    self->last_disturbance = now;
    qd_activate(&integrator->population, 0);
}

static void launch(qd_integrator *integrator, double now) {
    exponential *self = (exponential *)integrator;
    self->modes.outdated = UINT32_MAX;
    memset(self->forcings, 0, integrator->subset.count * sizeof *self->forcings);
    self->last_disturbance = now;
    qd_schedule(&integrator->population, 0, now);
}

/* The modes are not kept, and are found again as they come. */
static void archive_state(qd_population *population, qd_archive *archive) {
    exponential *self = (exponential *)population;
    qd_integrator_archive(&self->integrator, archive);
    QD_ARCHIVE_SAVED(archive, self);
    QD_ARCHIVE_ITEMS(archive, self->forcings, self->integrator.subset.count);
    if (archive->is_restoring)
        qd_modes_free(&self->modes);
}

static void describe(const qd_population *population, uint32_t member, char *name,
                     size_t capacity) {
    (void)member;
    (void)snprintf(
        name, capacity, "the linear system of %s",
        qd_slot_name(((const exponential *)population)->integrator.instance->system, 0).text);
}

static void destroy(qd_population *population) {
    qd_modes_free(&((exponential *)population)->modes);
}

/* ---- Making ---- */

/* Lagrange's: s times the product of (s - time) over the other fitted times, scaled. */
static void find_basis(int one, qd_samples *basis) {
    const qd_samples times = QD_SAMPLE_TIMES;
    double c[QD_TAYLOR_TERMS] = {0, 1 / times[one]};
    for (int other = 0; other < QD_FITTED_SAMPLES; other++)
        for (int k = QD_TAYLOR_DEGREE; k > 0 && other != one; k--)
            c[k] = (c[k - 1] - times[other] * c[k]) / (times[one] - times[other]);
    for (int i = 0; i < QD_SAMPLES; i++)
        (*basis)[i] =
            i < QD_FITTED_SAMPLES ? c[i + 1] : qd_polynomial_at(c, QD_TAYLOR_DEGREE, times[i]);
}

bool qd_exponential_applies(qd_instance *instance) {
    const qd_system *system = instance->system;
    if (system->state_count > QD_MOST_PROPAGATED)
        return false;
    for (qd_slot state = 0; state < system->state_count; state++) {
        qd_facts facts = qd_facts_of(system, state);
        if (!facts.is_linear || facts.form == QD_OPAQUE || qd_reads_input(instance, state))
            return false;
    }
    return true;
}

qd_status qd_exponential_make(qd_instance *instance, qd_subset all, qd_integrator **integrator) {
    assert(all.count == instance->system->state_count && instance->supervisor);
    assert(qd_exponential_applies(instance));
    static const qd_population_type population_type = {.stage = QD_INTEGRATOR_STAGE,
                                                       .transition = step,
                                                       .describe = describe,
                                                       .archive = archive_state,
                                                       .destroy = destroy};
    static const qd_integrator_type type = {
        .read = qd_linear_read, .disturb = disturb, .launch = launch};
    qd_arena *arena = &instance->arena;
    exponential *self = QD_NEW(arena, exponential, 1);
    QD_TRY(qd_instance_check_memory(instance));
    *self = (exponential){.basis = QD_NEW(arena, qd_samples, QD_FITTED_SAMPLES - 1),
                          .fits = QD_NEW(arena, qd_samples, all.count),
                          .forcings = QD_NEW(arena, qd_forcing, all.count),
                          .unforced = QD_NEW(arena, qd_taylor, instance->system->continuous_end),
                          .calm = instance->duration / FIRST_CALMS};
    qd_modes_init(&self->modes, instance);
    QD_TRY(qd_instance_populate(instance, &self->integrator.population, &population_type, 1));
    for (int i = 1; i < QD_FITTED_SAMPLES; i++)
        find_basis(i, &self->basis[i - 1]);
    qd_instance_enlist(instance, &self->integrator, &type, all);
    *integrator = &self->integrator;
    return QD_OK;
}
