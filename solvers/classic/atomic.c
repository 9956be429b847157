/* The atomic is always one step ahead of the clock. It hands out that step piece by piece, as
 * paths, and drops what is left of it when an event or an input makes it untrue. */
#include "classic/guard.h"
#include "classic/stepper.h"
#include "math/polynomial.h"

#include <math.h>
#include <stdio.h>

enum {
    MAX_PIECES = 64,
    MAX_TINY_CUTS = 20000
};

/* The part of the tolerance that a path may stray from the dense output. */
static const double path_tolerance = 0.25;

typedef struct classic {
    qd_integrator integrator;
    qd_ode ode;
    qd_guard guard;
    qd_stepper *stepper;
    bool may_be_disturbed;

    double stands_until; /* the end of the step, or sooner: then the stepper has to restart */
    double piece_length;
    bool restarts;     /* the step has been dropped: the states stand still, in stepper->after */
    bool interpolated; /* stepper->dense is that of this step */
    double longest_step_for_inputs;
    uint32_t tiny_cuts; /* of steps by the guard, since one of a fair length */

    /* The states that need paths, by their indices, and their curves over this step. */
    uint32_t *traced, traced_count;
    qd_curve *curves;
    int degree;
    bool *is_traced;
    double *first_rates, *other_rates;
} classic;

static const qd_dense *dense_of(classic *self) {
    if (!self->interpolated)
        self->stepper->type->interpolate(self->stepper);
    self->interpolated = true;
    return &self->stepper->dense;
}

static double fraction_at(const qd_stepper *stepper, double t) {
    return (t - stepper->begin) / (stepper->end - stepper->begin);
}

/* Conditions must see the values on which their crossings were found. */
static bool is_watched(const classic *self, qd_slot state) {
    return self->ode.plant->audiences[state] & QD_WATCHED;
}

static bool lists_all(const classic *self, const qd_slot *states, uint32_t count) {
    uint32_t strays = 0;
    for (uint32_t i = 0; i < count; i++)
        strays |= states[i] ^ i;
    return self->ode.is_whole && count == self->ode.size && strays == 0;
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
    double weights[QD_DENSE_COLUMNS];
    qd_combination y = qd_dense_at(dense_of(self), fraction_at(stepper, t), weights);
    if (self->traced_count == 0 && lists_all(self, states, count)) {
        qd_combine(&y, count, values);
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        values[states[i]] = is_watched(self, states[i])
                                ? qd_path_at(&self->ode.plant->paths[states[i]], t)
                                : qd_combination_at(&y, qd_ode_index(&self->ode, states[i]));
}

/* Gives up the step from `now` on. */
static void drop_step(classic *self, double now) {
    qd_stepper *stepper = self->stepper;
    if (!self->restarts && now < stepper->end) {
        double weights[QD_DENSE_COLUMNS];
        qd_combination y = qd_dense_at(dense_of(self), fraction_at(stepper, now), weights);
        qd_combine(&y, self->ode.size, stepper->after);
        for (uint32_t i = 0; i < self->traced_count; i++) {
            qd_slot state = self->ode.states[self->traced[i]];
            if (is_watched(self, state))
                stepper->after[self->traced[i]] = qd_path_at(&self->ode.plant->paths[state], now);
        }
    }
    self->restarts = true;
}

static bool is_affected(const classic *self, const qd_disturbance *disturbance) {
    const qd_ode *ode = &self->ode;
    for (uint32_t i = 0; i < disturbance->bent_count; i++)
        if (qd_ode_index(ode, disturbance->bent[i]) != QD_NONE)
            return true;
    for (uint32_t i = 0; i < disturbance->jumped_count; i++)
        if (qd_ode_index(ode, disturbance->jumped[i]) != QD_NONE ||
            qd_find_slot(ode->inputs, ode->input_count, disturbance->jumped[i]) != QD_NONE)
            return true;
    return false;
}

static void disturb(qd_integrator *integrator, double now, const qd_disturbance *disturbance) {
    classic *self = (classic *)integrator;
    if (!is_affected(self, disturbance))
        return;
    drop_step(self, now);
    for (uint32_t i = 0; i < disturbance->jumped_count; i++) {
        uint32_t index = qd_ode_index(&self->ode, disturbance->jumped[i]);
        if (index != QD_NONE)
            self->stepper->after[index] = integrator->plant->frame.values[disturbance->jumped[i]];
    }
    qd_activate(&integrator->population, 0);
}

/* Whether an input's new path leaves the one that the step used, in what is left of both. */
static bool has_strayed(const classic *self, uint32_t input, double now) {
    const qd_plant *plant = self->ode.plant;
    qd_slot leaf = self->ode.inputs[input];
    const qd_path *path = &plant->paths[leaf], *used = &self->ode.input_paths[input];
    double span = qd_min(self->stands_until, plant->expiries[leaf]) - now;
    double allowed = qd_plant_quantum(plant, leaf, path->c[0]);
    if (isfinite(path->spread))
        allowed = 4 * qd_max(path->spread, allowed);
    for (int quarters = 0; quarters <= 4; quarters++) {
        double t = now + span * quarters / 4;
        if (fabs(qd_path_at(path, t) - qd_path_at(used, t)) > allowed)
            return true;
    }
    return false;
}

static bool rates_differ(classic *self, uint32_t input, double t) {
    qd_ode *ode = &self->ode;
    const qd_stepper *stepper = self->stepper;
    qd_path used = ode->input_paths[input];
    qd_ode_rates(ode, t, stepper->after, self->first_rates);
    ode->input_paths[input] = ode->plant->paths[ode->inputs[input]];
    qd_ode_rates(ode, t, stepper->after, self->other_rates);
    ode->input_paths[input] = used;
    for (uint32_t i = 0; i < ode->size; i++)
        if (!(fabs(self->other_rates[i] - self->first_rates[i]) * (stepper->end - stepper->begin) <=
              0.1 * qd_ode_tolerance(ode, i, stepper->after[i])))
            return true;
    return false;
}

/* Whether the states would notice before the step ends. The short steps with which a multistep
 * method restarts do not, or two systems in a loop would keep each other at order one. Only an
 * input from outside is put to this test: it comes before the frame holds an event's values. */
static bool would_notice(classic *self, uint32_t input, double now) {
    double end = self->stepper->end;
    return self->ode.inputs[input] < self->ode.plant->system->state_count ||
           rates_differ(self, input, end) || rates_differ(self, input, (now + end) / 2);
}

static void follow(qd_integrator *integrator, double now, qd_slot leaf) {
    classic *self = (classic *)integrator;
    uint32_t input = qd_find_slot(self->ode.inputs, self->ode.input_count, leaf);
    if (self->restarts || now >= self->stands_until || !has_strayed(self, input, now) ||
        !would_notice(self, input, now))
        return;
    double lasted = now - self->stepper->begin, length = self->stepper->end - self->stepper->begin;
    self->longest_step_for_inputs = qd_max(lasted, length / 4);
    self->stands_until = now;
    qd_schedule(&integrator->population, 0, now);
}

/* Takes the inputs' paths for the next step, and returns how far that may go. A quantizer's next
 * path stays close to its last for a while, so its expiry is no sharp limit. */
static double take_inputs(classic *self, double now) {
    const qd_plant *plant = self->ode.plant;
    double limit = now + (self->longest_step_for_inputs *= 1.5);
    for (uint32_t i = 0; i < self->ode.input_count; i++) {
        const qd_path *path = &plant->paths[self->ode.inputs[i]];
        double expiry = plant->expiries[self->ode.inputs[i]];
        self->ode.input_paths[i] = *path;
        if (isfinite(path->spread))
            expiry += (expiry - path->origin) / 4;
        if (expiry > now)
            limit = qd_min(limit, expiry);
    }
    return limit;
}

static double limit_of_step(classic *self, double now) {
    qd_plant *plant = self->ode.plant;
    double event = qd_plant_next_time_event(plant);
    double limit = qd_min(event > now ? event : plant->duration, take_inputs(self, now));
    double guarded = qd_max(self->guard.longest_step, 1024 * qd_shortest_span(plant, now));
    if (self->ode.form == QD_OPAQUE)
        guarded = qd_min(guarded, plant->frame.longest_sampled_span);
    return now + 1.1 * guarded < limit ? now + guarded : limit;
}

static void trace(classic *self, qd_slot slot) {
    uint32_t index = qd_ode_index(&self->ode, slot);
    if (index != QD_NONE && !self->is_traced[index]) {
        self->is_traced[index] = true;
        self->traced[self->traced_count++] = index;
    }
}

static void trace_audiences(classic *self) {
    for (uint32_t i = 0; i < self->ode.size; i++)
        if (self->ode.plant->audiences[self->ode.states[i]])
            trace(self, self->ode.states[i]);
}

static void publish(classic *self, double now, double expiry) {
    qd_plant *plant = self->ode.plant;
    for (uint32_t i = 0; i < self->traced_count; i++) {
        qd_slot state = self->ode.states[self->traced[i]];
        plant->expiries[state] = expiry;
        qd_plant_publish(plant, state, now, true);
    }
}

/* Lets a stretch pass that is too short for a step, or the run's last instant. */
static void stand_still(classic *self, double now, double until) {
    self->restarts = true;
    for (uint32_t i = 0; i < self->traced_count; i++)
        self->ode.plant->paths[self->ode.states[self->traced[i]]] = (qd_path){
            .c = {self->stepper->after[self->traced[i]]}, .origin = now, .spread = INFINITY};
    publish(self, now, until);
    qd_schedule(&self->integrator.population, 0, until > now ? until : INFINITY);
}

/* Puts the paths over [now, until] into the plant. Returns the worst misfit over its tolerance. */
static double fit_paths(classic *self, double now, double until) {
    const qd_stepper *stepper = self->stepper;
    double from = fraction_at(stepper, now), to = fraction_at(stepper, until), worst = 0;
    for (uint32_t i = 0; i < self->traced_count; i++) {
        uint32_t index = self->traced[i];
        qd_path *path = &self->ode.plant->paths[self->ode.states[index]];
        double misfit = qd_fit_path(&self->curves[i], self->degree, from, to, until - now, path);
        path->origin = now;
        path->spread = INFINITY;
        double size = qd_max(fabs(stepper->before[index]), fabs(stepper->after[index]));
        if (misfit > 0)
            worst = qd_max(misfit / qd_ode_tolerance(&self->ode, index, size), worst);
    }
    return worst / path_tolerance;
}

/* After an event, watchers tell a rebound from chatter by the slope with which a path starts. */
static void correct_first_slopes(classic *self) {
    const qd_stepper *stepper = self->stepper;
    qd_ode_rates(&self->ode, stepper->begin, stepper->before, self->first_rates);
    for (uint32_t i = 0; i < self->traced_count; i++) {
        double *c = self->curves[i].c;
        double slope = (stepper->end - stepper->begin) * self->first_rates[self->traced[i]];
        c[2] += c[1] - slope;
        c[1] = slope;
    }
}

static void trace_step(classic *self, bool is_first) {
    if (self->traced_count == 0)
        return;
    const qd_dense *dense = dense_of(self);
    self->degree = dense->degree > 2 ? dense->degree : 2;
    for (uint32_t i = 0; i < self->traced_count; i++)
        qd_dense_curve(dense, self->traced[i], &self->curves[i]);
    if (is_first && self->stepper->misses_first_slope)
        correct_first_slopes(self);
}

/* Fits the first piece of a step, and settles how long its pieces are. Returns where it ends. */
static double first_piece(classic *self) {
    const qd_stepper *stepper = self->stepper;
    double misfit = fit_paths(self, stepper->begin, stepper->end), pieces = 1;
    double length = stepper->end - stepper->begin;
    double most =
        qd_min(MAX_PIECES, length / (16 * qd_shortest_span(self->ode.plant, stepper->end)));
    while (pieces + 1 <= most && misfit > (pieces * pieces * pieces) * (pieces * pieces * pieces))
        pieces++;
    self->piece_length = length / pieces;
    if (pieces == 1)
        return stepper->end;
    fit_paths(self, stepper->begin, stepper->begin + self->piece_length);
    return stepper->begin + self->piece_length;
}

static double next_piece(classic *self, double now) {
    bool is_last = now + 1.5 * self->piece_length > self->stepper->end;
    double until = is_last ? self->stepper->end : now + self->piece_length;
    fit_paths(self, now, until);
    return until;
}

/* A derivative that keeps jumping without an event would keep the steps tiny for ever. */
static bool chatters(classic *self, double now) {
    qd_plant *plant = self->ode.plant;
    if (self->guard.longest_step > 1e-6 * plant->duration)
        self->tiny_cuts = 0;
    if (self->tiny_cuts < MAX_TINY_CUTS)
        return false;
    qd_plant_stop_chatter(plant, now, self->guard.culprit);
    return true;
}

/* Returns false if there is no step, in which case all else has been seen to. */
static bool take_step(classic *self, double now) {
    qd_stepper *stepper = self->stepper;
    double limit = limit_of_step(self, now);
    if (self->restarts)
        trace_audiences(self);
    if (limit - now <= 128 * qd_shortest_span(self->ode.plant, now)) {
        stand_still(self, now, limit);
        return false;
    }
    qd_swap_arrays(&stepper->before, &stepper->after);
    stepper->begin = now;
    if (chatters(self, now) || !stepper->type->step(stepper, limit, self->restarts)) {
        qd_ode_give_up(&self->ode, now, stepper->before, stepper->after);
        qd_swap_arrays(&stepper->before, &stepper->after);
        self->restarts = true;
        return false;
    }
    self->integrator.steps++;
    self->stands_until = stepper->end;
    self->interpolated = false;
    trace_step(self, self->restarts);
    self->restarts = false;
    self->guard.longest_step *= 2;
    /* Dense output may evaluate derivatives, which an event changes before we hear of it. */
    if (self->may_be_disturbed)
        dense_of(self);
    return true;
}

static void advance(qd_population *population, const uint32_t *members, uint32_t count,
                    double now) {
    (void)members, (void)count;
    classic *self = (classic *)population;
    const qd_stepper *stepper = self->stepper;
    double until = now;
    while (until == now) {
        if (now >= self->stands_until && now < stepper->end)
            drop_step(self, now);
        bool steps = self->restarts || now >= stepper->end;
        if (steps && !take_step(self, now))
            return;
        until = steps ? first_piece(self) : next_piece(self, now);
        double stands = self->guard.count == 0 ? until
                                               : qd_guard_check(&self->guard, now, until,
                                                                stepper->end - stepper->begin);
        if (stands < until) {
            until = self->stands_until = stands;
            self->tiny_cuts++;
        }
    }
    qd_schedule(population, 0, until);
    publish(self, now, until);
    qd_integrator_report(&self->integrator);
}

static void launch(qd_integrator *integrator, double now) {
    classic *self = (classic *)integrator;
    for (uint32_t i = 0; i < self->ode.size; i++)
        self->stepper->after[i] = integrator->plant->frame.values[self->ode.states[i]];
    self->restarts = true;
    qd_schedule(&integrator->population, 0, now);
}

static void describe(const qd_population *population, uint32_t member, char *name,
                     size_t capacity) {
    (void)member;
    const qd_ode *ode = &((const classic *)population)->ode;
    (void)snprintf(name, capacity, "the solver of %s",
                   qd_slot_name(ode->plant->system, ode->states[0]).text);
}

static void destroy(qd_population *population) {
    qd_stepper *stepper = ((classic *)population)->stepper;
    if (stepper->type->destroy)
        stepper->type->destroy(stepper);
}

static classic *make_classic(qd_plant *plant, const qd_stepper_type *type, qd_part part) {
    qd_arena *arena = &plant->arena;
    classic *self = QD_NEW(arena, classic, 1);
    qd_stepper *stepper = qd_arena_array(arena, 1, type->size);
    if (arena->exhausted)
        return NULL;
    *self = (classic){
        .stepper = stepper,
        .restarts = true,
        .longest_step_for_inputs = INFINITY,
        .traced = QD_NEW(arena, uint32_t, part.count),
        .is_traced = QD_NEW(arena, bool, part.count),
        .curves = QD_NEW(arena, qd_curve, part.count),
    };
    qd_ode_init(&self->ode, plant, part, &self->integrator.evaluations);
    qd_guard_init(&self->guard, &self->ode);
    *stepper = (qd_stepper){.type = type, .ode = &self->ode};
    stepper->before = qd_stepper_array(stepper);
    stepper->after = qd_stepper_array(stepper);
    self->first_rates = qd_stepper_array(stepper);
    self->other_rates = qd_stepper_array(stepper);
    return arena->exhausted ? NULL : self;
}

qd_status qd_classic_make(qd_plant *plant, const qd_stepper_type *type, qd_part part,
                          qd_integrator **integrator) {
    static const qd_population_type population_type = {.stage = QD_INTEGRATOR_STAGE,
                                                       .transition = advance,
                                                       .describe = describe,
                                                       .destroy = destroy};
    static const qd_integrator_type integrator_type = {read_states, disturb, follow, launch};
    classic *self = make_classic(plant, type, part);
    if (!self)
        return qd_plant_check_memory(plant);
    for (uint32_t i = 0; i < self->guard.closure.leaf_count; i++)
        trace(self, self->guard.closure.leaves[i]);
    for (uint32_t i = 0; i < self->guard.count; i++)
        trace(self, self->guard.nodes[i]);
    const qd_system *system = plant->system;
    self->may_be_disturbed =
        system->discrete_end > system->continuous_end || system->leaves_end > part.count;

    QD_TRY(qd_plant_populate(plant, &self->integrator.population, &population_type, 1));
    QD_TRY(type->create(self->stepper));
    qd_plant_enlist(plant, &self->integrator, &integrator_type, part);
    for (uint32_t i = 0; i < self->ode.input_count; i++)
        QD_TRY(qd_plant_follow(plant, &self->integrator, self->ode.inputs[i]));
    *integrator = &self->integrator;
    return QD_OK;
}

double qd_classic_stiffness(const qd_integrator *integrator) {
    return ((const classic *)integrator)->stepper->stiffness;
}
