/* The atomic is always one step ahead of the clock. It hands out that step piece by piece, as
 * segments, and drops what is left of it when an event or an input makes it untrue. */
#include "classic/failure.h"
#include "classic/guard.h"
#include "classic/inputs.h"
#include "classic/local_time.h"
#include "classic/stall.h"
#include "classic/tolerances.h"
#include "classic/trace.h"
#include "instance/time_events.h"
#include "math/polynomial.h"

#include <math.h>
#include <stdio.h>

enum {
    MANY_TRACED = 16,
    CALMS_AHEAD = 6
};

/* Of the run: a step that is cut to this for a while costs less than a long search for a root. */
#define SHORT_SHARE 1e-5

typedef struct classic {
    qd_integrator integrator;
    qd_ode ode;
    qd_guard guard;
    qd_inputs inputs;
    qd_trace trace;
    qd_stall stall;
    qd_tolerances tolerances;
    qd_local_time local;
    qd_stepper *stepper;
    bool may_be_disturbed;

    bool interpolated; /* stepper->dense is that of this step */
    qd_dense_output curves[QD_MOST_CURVES];

    /* A step from a checkpoint, of which the stepper knows nothing, and after which it restarts. */
    bool is_restored;
    qd_dense restored;

    QD_SAVED({
        double stands_until; /* the end of the step, or sooner: then the stepper has to restart */
        double last_disturbance,
            calm;            /* when an event last cut a step, and the mean time between such */
        double longest_step; /* that the guard and the inputs are likely to let stand */
        bool restarts; /* the step has been dropped: the states stand still, in stepper->after */
    });
} classic;

static void sum_few_curves(classic *self, qd_dense *dense) {
    if (self->ode.size <= QD_MOST_CURVES && dense->count > 0)
        qd_dense_sum_curves(dense, self->ode.size, self->curves);
}

static void interpolate(classic *self) {
    qd_local_interpolate(&self->local, self->stepper);
    sum_few_curves(self, &self->stepper->dense);
    self->interpolated = true;
}

static qd_dense *dense_of(classic *self) {
    qd_integrator *integrator = &self->integrator;
    if (self->is_restored)
        return &self->restored;
    if (!self->interpolated) {
        self->ode.evaluations = &integrator->evaluations_to_read;
        interpolate(self);
        self->ode.evaluations = &integrator->evaluations;
    }
    return &self->stepper->dense;
}

/* Conditions must see the values on which their crossings were found. */
static bool is_watched(const classic *self, uint32_t index) {
    return self->trace.is_traced[index] &&
           (self->ode.instance->audiences[self->ode.states[index]] & QD_WATCHED);
}

/* All of y at a time within the step. */
static void read_all(classic *self, double t, double *y) {
    qd_dense_values(dense_of(self), qd_step_fraction(self->stepper, t),
                    (qd_stretch){0, self->ode.size}, y);
    for (uint32_t i = 0; i < self->trace.count; i++) {
        uint32_t index = self->trace.indices[i];
        if (is_watched(self, index))
            y[index] = qd_taylor_at(&self->ode.instance->segments[self->ode.states[index]], t);
    }
}

static bool lists_all(const classic *self, const qd_slot *states, uint32_t count) {
    uint32_t strays = 0;
    for (uint32_t i = 0; i < count; i++)
        strays |= states[i] ^ i;
    return self->ode.is_whole && count == self->ode.size && strays == 0;
}

__attribute__((noinline)) static void read_some(classic *self, double t, const qd_slot *states,
                                                uint32_t count, double *values) {
    const qd_dense *dense = dense_of(self);
    double s = qd_step_fraction(self->stepper, t), weights[QD_DENSE_COLUMNS];
    qd_combination y = qd_dense_at(dense, s, weights);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t index = qd_ode_index(&self->ode, states[i]);
        if (is_watched(self, index))
            values[states[i]] = qd_taylor_at(&self->ode.instance->segments[states[i]], t);
        else
            values[states[i]] = qd_combination_at(&y, index);
    }
}

QD_INLINE void read_curves(const classic *self, const qd_dense *dense, double t,
                           const qd_slot *states, uint32_t count, double *values) {
    double s = qd_step_fraction(self->stepper, t);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t index = qd_ode_index(&self->ode, states[i]);
        values[states[i]] = is_watched(self, index)
                                ? qd_taylor_at(&self->ode.instance->segments[states[i]], t)
                                : qd_summed_curve_at(dense, index, s);
    }
}

static void read_states(qd_integrator *integrator, double t, const qd_slot *states, uint32_t count,
                        double *values) {
    classic *self = (classic *)integrator;
    const qd_stepper *stepper = self->stepper;
    if (self->restarts || t >= stepper->end) {
        for (uint32_t i = 0; i < count; i++)
            values[states[i]] = stepper->after[qd_ode_index(&self->ode, states[i])];
        return;
    }
    const qd_dense *dense = dense_of(self);
    if (dense->curves)
        read_curves(self, dense, t, states, count, values);
    else if (lists_all(self, states, count))
        read_all(self, t, values);
    else
        read_some(self, t, states, count, values);
}

/* Gives up the step from `now` on. */
static void drop_step(classic *self, double now) {
    if (!self->restarts && now < self->stepper->end)
        read_all(self, now, self->stepper->after);
    self->restarts = true;
}

static bool is_affected(const classic *self, const qd_disturbance *disturbance) {
    const qd_ode *ode = &self->ode;
    for (uint32_t i = 0; i < disturbance->discontinuous_count; i++)
        if (qd_ode_index(ode, disturbance->discontinuous[i]) != QD_NONE)
            return true;
    for (uint32_t i = 0; i < disturbance->jumped_count; i++)
        if (qd_ode_index(ode, disturbance->jumped[i]) != QD_NONE ||
            qd_find_slot(ode->inputs, ode->input_count, disturbance->jumped[i]) != QD_NONE)
            return true;
    return false;
}

/* Each condition that would change within a step has its crossing found, though the first ends it.
 */
static void expect_disturbance(classic *self, double now) {
    if (self->trace.count < MANY_TRACED || now == self->last_disturbance)
        return;
    self->calm += (now - self->last_disturbance - self->calm) / 4;
    self->last_disturbance = now;
    self->longest_step = qd_min(self->longest_step, CALMS_AHEAD * self->calm);
}

static void disturb(qd_integrator *integrator, double now, const qd_disturbance *disturbance) {
    classic *self = (classic *)integrator;
    if (!is_affected(self, disturbance))
        return;
    drop_step(self, now);
    expect_disturbance(self, now);
    for (uint32_t i = 0; i < disturbance->jumped_count; i++) {
        uint32_t index = qd_ode_index(&self->ode, disturbance->jumped[i]);
        if (index != QD_NONE)
            self->stepper->after[index] =
                integrator->instance->frame.values[disturbance->jumped[i]];
    }
    qd_activate(&integrator->population, 0);
}

static void follow(qd_integrator *integrator, double now, qd_slot leaf) {
    classic *self = (classic *)integrator;
    if (self->restarts || now >= self->stands_until ||
        !qd_inputs_spoil_step(&self->inputs, leaf, now))
        return;
    double lasted = now - self->stepper->begin, length = self->stepper->end - self->stepper->begin;
    self->longest_step = qd_max(lasted, length / 4);
    self->stands_until = now;
    qd_schedule(&integrator->population, 0, now);
}

static double limit_of_step(classic *self, double now) {
    qd_instance *instance = self->ode.instance;
    double event = qd_instance_next_time_event(instance);
    double limit =
        qd_min(event > now ? event : instance->duration, qd_inputs_take(&self->inputs, now));
    double longest = qd_max(self->longest_step, 256 * qd_shortest_span(instance, now));
    if (self->ode.form == QD_OPAQUE)
        longest = qd_min(longest, instance->frame.longest_sampled_span);
    return now + 1.1 * longest < limit ? now + longest : limit;
}

static void take_back_step(classic *self) {
    qd_swap_arrays(&self->stepper->before, &self->stepper->after);
    self->restarts = true;
}

/* Returns the step's end if it stands, an earlier end to try, or `now` if there is no way on. */
static double try_step(classic *self, double now, double limit, double longest) {
    qd_stepper *stepper = self->stepper;
    qd_tolerances_adapt(&self->tolerances, now, self->integrator.steps);
    qd_swap_arrays(&stepper->before, &stepper->after);
    self->restarts |= self->is_restored;
    self->is_restored = false;
    bool was_unguarded = stepper->is_free_of_pulses;
    qd_instance *instance = self->ode.instance;
    instance->frame.patient_until = now + SHORT_SHARE * instance->duration;
    bool has_step = qd_local_step(&self->local, stepper, now, limit, longest, &self->restarts);
    instance->frame.patient_until = 0;
    if (!has_step)
        return now;
    qd_stall_test(&self->stall, stepper, ++self->integrator.steps);
    self->interpolated = false;
    /* Dense output may evaluate derivatives, which an event changes before we hear of it. */
    if (self->may_be_disturbed || self->trace.count > 0 || self->guard.screen.count > 0)
        interpolate(self);
    bool is_first = self->restarts;
    self->restarts = false;
    qd_trace_step(&self->trace, is_first);
    if (self->guard.screen.count == 0 || stepper->is_free_of_pulses) {
        self->guard.has_steep_root = false;
        return stepper->end;
    }
    qd_inputs_lend_forecasts(&self->inputs);
    double stands = qd_guard_check(&self->guard, is_first || was_unguarded);
    qd_inputs_return_forecasts(&self->inputs);
    return stands;
}

/* Lets a stretch pass that is too short for a step, or the run's last instant. */
static void stand_still(classic *self, double now, double until) {
    self->restarts = true;
    qd_trace_stand_still(&self->trace, now, until);
    qd_schedule(&self->integrator.population, 0, until > now ? until : INFINITY);
}

/* Returns false if there is no step, in which case all else has been seen to. */
static bool take_step(classic *self, double now) {
    if (self->restarts)
        qd_trace_add_audiences(&self->trace);
    const qd_stepper *stepper = self->stepper;
    for (double longest = INFINITY; !self->ode.instance->coordinator->halted;
         take_back_step(self)) {
        double limit = limit_of_step(self, now);
        if (limit - now <= 128 * qd_shortest_span(self->ode.instance, now)) {
            stand_still(self, now, limit);
            return false;
        }
        self->stands_until = try_step(self, now, limit, longest);
        if (self->stands_until > now && self->stands_until == stepper->end) {
            self->longest_step *= 2;
            return true;
        }
        if (self->stands_until > now)
            self->longest_step = self->stands_until - now;
        else if (stepper->end > now &&
                 !qd_is_stuck(&self->stall.progress, QD_MISSING_VALUE, 1,
                              now)) /* it met a pole, which a shorter one may keep clear of */
            longest = stepper->pace * (stepper->end - now) / 64;
        else
            qd_give_up(&self->ode, now, stepper->before, stepper->after);
    }
    return false;
}

static void advance(qd_population *population, const uint32_t *members, uint32_t count,
                    double now) {
    (void)members, (void)count;
    classic *self = (classic *)population;
    bool is_outdated = qd_trace_is_outdated(&self->trace);
    if ((now >= self->stands_until || (is_outdated && self->is_restored)) &&
        now < self->stepper->end)
        drop_step(self, now);
    if (self->restarts || now >= self->stepper->end) {
        if (!take_step(self, now))
            return;
    } else if (is_outdated) {
        qd_trace_step(&self->trace, false);
    }
    double until = qd_trace_piece(&self->trace, now);
    qd_schedule(population, 0, until);
    qd_integrator_report(&self->integrator);
}

static void launch(qd_integrator *integrator, double now) {
    classic *self = (classic *)integrator;
    for (uint32_t i = 0; i < self->ode.size; i++)
        self->stepper->after[i] = integrator->instance->frame.values[self->ode.states[i]];
    self->restarts = true;
    qd_schedule(&integrator->population, 0, now);
}

static void pause(qd_integrator *integrator) {
    classic *self = (classic *)integrator;
    if (self->trace.screen)
        qd_crossing_screen_lift(self->trace.screen);
}

static void archive_step(classic *self, qd_archive *archive) {
    self->is_restored |= archive->is_restoring;
    qd_dense *dense = dense_of(self);
    qd_arena *arena = &self->ode.instance->arena;
    size_t size = self->ode.size * sizeof(double);
    QD_ARCHIVE(archive, dense->factor);
    QD_ARCHIVE_SAVED(archive, dense);
    if (dense->count == 0) {
        qd_archive_copy(archive, &dense->curves, self->ode.size * sizeof *dense->curves, arena);
        return;
    }
    qd_archive_copy(archive, &dense->base, size, arena);
    qd_archive_copy(archive, &dense->weights, (size_t)dense->count * sizeof(qd_dense_output),
                    arena);
    for (int j = 0; j < dense->count; j++)
        qd_archive_copy(archive, &dense->columns[j], size, arena);
    if (archive->is_restoring && !archive->has_failed)
        sum_few_curves(self, dense);
}

static void archive_state(qd_population *population, qd_archive *archive) {
    classic *self = (classic *)population;
    qd_stepper *stepper = self->stepper;
    qd_integrator_archive(&self->integrator, archive);
    QD_ARCHIVE_SAVED(archive, self);
    QD_ARCHIVE_SAVED(archive, &self->stall);
    QD_ARCHIVE_SAVED(archive, &self->ode);
    qd_tolerances_archive(&self->tolerances, archive);
    qd_inputs_archive(&self->inputs, archive);
    QD_ARCHIVE_SAVED(archive, stepper);
    QD_ARCHIVE_ITEMS(archive, stepper->before, self->ode.size);
    QD_ARCHIVE_ITEMS(archive, stepper->after, self->ode.size);
    QD_ARCHIVE_ITEMS(archive, self->ode.atols, self->ode.size);
    QD_ARCHIVE_ITEMS(archive, self->ode.rtols, self->ode.size);
    qd_archive_bytes(archive, stepper->experience, stepper->experience_size);
    QD_ARCHIVE(archive, self->guard.screen.samples);
    QD_ARCHIVE(archive, self->guard.has_steep_root);
    qd_trace_archive(&self->trace, archive);
    if (self->integrator.is_active && !self->restarts)
        archive_step(self, archive);
}

static void describe(const qd_population *population, uint32_t member, char *name,
                     size_t capacity) {
    (void)member;
    const qd_ode *ode = &((const classic *)population)->ode;
    (void)snprintf(name, capacity, "the solver of %s",
                   qd_slot_name(ode->instance->system, ode->states[0]).text);
}

static void destroy(qd_population *population) {
    qd_stepper *stepper = ((classic *)population)->stepper;
    if (stepper->type->destroy)
        stepper->type->destroy(stepper);
}

static classic *make_classic(qd_instance *instance, const qd_stepper_type *type, qd_subset subset,
                             double scale) {
    qd_arena *arena = &instance->arena;
    classic *self = QD_NEW(arena, classic, 1);
    qd_stepper *stepper = qd_arena_array(arena, 1, type->size);
    if (arena->exhausted)
        return NULL;
    *self = (classic){.stepper = stepper, .restarts = true, .longest_step = INFINITY};
    qd_ode_init(&self->ode, instance, subset, scale, &self->integrator.evaluations);

    *stepper = (qd_stepper){.type = type, .ode = &self->ode, .pace = 1};
    stepper->before = qd_stepper_array(stepper);
    stepper->after = qd_stepper_array(stepper);
    qd_stall_init(&self->stall, stepper);
    qd_tolerances_init(&self->tolerances, stepper);
    qd_inputs_init(&self->inputs, stepper);
    qd_trace_init(&self->trace, stepper);
    qd_guard_init(&self->guard, &self->trace);
    return arena->exhausted ? NULL : self;
}

qd_status qd_classic_make(qd_instance *instance, const qd_stepper_type *type, qd_subset subset,
                          double scale, qd_integrator **integrator) {
    static const qd_population_type population_type = {.stage = QD_INTEGRATOR_STAGE,
                                                       .transition = advance,
                                                       .describe = describe,
                                                       .archive = archive_state,
                                                       .destroy = destroy};
    static const qd_integrator_type integrator_type = {
        read_states, disturb, follow, launch, pause, .resumes_exactly = false};
    classic *self = make_classic(instance, type, subset, scale);
    if (!self)
        return qd_instance_check_memory(instance);

    const qd_system *system = instance->system;
    self->may_be_disturbed =
        system->discrete_end > system->continuous_end || system->leaves_end > subset.count;

    QD_TRY(qd_instance_populate(instance, &self->integrator.population, &population_type, 1));
    QD_TRY(type->create(self->stepper));
    qd_instance_enlist(instance, &self->integrator, &integrator_type, subset);
    for (uint32_t i = 0; i < self->ode.input_count; i++)
        QD_TRY(qd_instance_follow(instance, &self->integrator, self->ode.inputs[i]));
    *integrator = &self->integrator;
    return QD_OK;
}

double qd_classic_stiffness(const qd_integrator *integrator) {
    const classic *self = (const classic *)integrator;
    /* A stepper's own test does not see the stiffness at a kink. */
    return self->guard.has_steep_root ? 1 : self->stepper->stiffness;
}

bool qd_classic_is_smooth(const qd_integrator *integrator) {
    return ((const classic *)integrator)->stepper->is_free_of_pulses;
}

void qd_classic_matrix_costs(const qd_integrator *integrator, double *factoring, double *solving) {
    const qd_ode *ode = &((const classic *)integrator)->ode;
    *factoring = ode->factoring_cost;
    *solving = ode->solving_cost;
}
