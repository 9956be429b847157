#include "auto/auto.h"

#include "auto/groups.h"
#include "auto/prices.h"
#include "base/summary.h"
#include "classic/classic.h"
#include "instance/zero_crossing.h"
#include "linear/exponential.h"
#include "linear/linear.h"

#include <assert.h>
#include <stdio.h>

enum {
    BDF_TIGHTENING = 8, /* makes its errors about those of the other contenders */
    /* Where the overheads of a step no longer outweigh its states, and where restarts of all states
     * begin to outweigh a quantizer's dearer steps. They choose only who runs first. */
    FEW_STATES = 16,
    MANY_CONDITIONS = 16,
    TINY_SYSTEM = 4,      /* states */
    IDLE_TO_ACTIVE = 100, /* states, for a system to count as mostly at rest */
    EVENTS_DOMINATE = 30, /* a classic solver, if it takes fewer steps than this between them */
    EVENT_PRICE = 150,    /* of the event iteration itself, under any method */
    LEAST_WINDOW = 20000, /* in the units of prices.h */
    WINDOWS_SO_FAR = 16,  /* a window costs this share of all before it */
    TRIALS_SO_FAR = 64,   /* a trial, this share */
    SPECULATION = 12,     /* and all trials of rivals that did not look better, this share */
    HOPELESS = 4,         /* how much worse a rival may look and still get one */
    CLASSIC_WINDOW = 12,  /* steps that tell something, and that it takes to get going */
    BDF_WINDOW = 40,      /* the same for one that starts from order 1 */
    MOST_MATRIX_ENTRIES = 20000000, /* with their indices and factors, about a gigabyte */
    DEAR_SERIES = 1000,             /* in those units: a loop of some eight unknowns */
    FIRST_EVENTS = 32,              /* which show most of the modes that a circuit has */
};

typedef enum contender_kind {
    QUANTIZED,
    EXPLICIT,
    IMPLICIT,
    ONE_STEP, /* implicit too */
    MIXED,
    LINEAR, /* only ever the first */
    EXPONENTIAL,
    CONTENDERS
} contender_kind;

typedef struct explicit_method {
    const char *name;
    const qd_stepper_type *type;
    double stages; /* with those of the dense output */
} explicit_method;

typedef struct engine {
    qd_integrator *integrator;
    qd_price price;
} engine;

typedef struct contender {
    char name[32];
    engine engines[2];

    QD_SAVED({
        bool is_ruled_out;
        double rate;       /* the cost of a unit of time when it last ran; 0 if it has not */
        double spent_then; /* what the whole run had cost by then */
        double time, cost; /* of all that it has covered */
        double expense;    /* the instance's for each of its evaluations, when it last ran */
    });
} contender;

/* The counters at the start of a window. */
typedef struct marks {
    double time, cost, expense, steps, evaluations, stiff_steps, time_constants, events;
} marks;

typedef struct supervisor {
    qd_population population;
    qd_listener listener;
    qd_instance *instance;
    qd_subset all;
    qd_traits traits;
    const explicit_method *explicit; /* decided once, as crowding refines rtol */
    contender contenders[CONTENDERS];
    contender_kind made[CONTENDERS]; /* in that order */
    unsigned made_count;
    double *values; /* of the states at the start of the window, under a classic solver */

    QD_SAVED({
        contender_kind running, champion; /* they differ during a trial */
        bool is_warming_up;
        marks window;
        double time_at_launch, spent_at_launch;
        double spent, speculated;
        double activity;     /* the share of the states that a quantizer last had to step */
        double step_expense; /* the instance's in a classic step, for conditions and guards */
        double factoring_cost, solving_cost; /* 0 until an implicit contender has been made */
    });
} supervisor;

/* What the window that has just ended was like. */
typedef struct findings {
    double rate, step_rate, event_rate;
    double decay_rate; /* of the mean state under a quantizer: the fastest is no less */
    bool is_stiff;
} findings;

static bool is_implicit(contender_kind kind) {
    return kind == IMPLICIT || kind == ONE_STEP;
}

static bool is_classic(contender_kind kind) {
    return kind == EXPLICIT || is_implicit(kind);
}

/* In a small system each step has overheads beside its stages, which favours fewer steps. Many
 * conditions cut steps short whatever their order. The tolerances are rough marks, which affect
 * only the time. */
static const explicit_method *choose_explicit(const qd_instance *instance) {
    static const explicit_method tsit5 = {"tsit5", &qd_tsit5, 6},
                                 dop853 = {"dop853", &qd_dop853, 15},
                                 taylor = {"taylor", &qd_taylor_series, QD_SOLUTION_DEGREE + 1};
    uint32_t states = instance->system->state_count;
    if (qd_auto_starts_quantized(instance->system))
        return &tsit5;
    if (qd_has_solution_code(instance, states))
        return &taylor;
    return instance->rtol < (states <= FEW_STATES ? 3e-4 : 3e-6) ? &dop853 : &tsit5;
}

/* A classic solver pays for all states at each event. */
bool qd_auto_starts_quantized(const qd_system *system) {
    return system->state_count >= MANY_CONDITIONS && qd_count_conditions(system) >= MANY_CONDITIONS;
}

static bool is_mostly_at_rest(qd_instance *instance, const qd_traits *traits) {
    uint32_t count = instance->system->state_count, active = 0;
    if (traits->leaves > IDLE_TO_ACTIVE)
        return false;
    for (qd_slot state = 0; state < count && active < count / IDLE_TO_ACTIVE; state++)
        active += fabs(qd_evaluate(&instance->evaluator, &instance->frame, state,
                                   instance->coordinator->now)) *
                      instance->duration >
                  qd_instance_quantum(instance, state, instance->frame.values[state]);
    return active < count / IDLE_TO_ACTIVE;
}

/* Such as a circuit with ideal switches. An explicit solver would only ring, and cause false
 * events. */
static bool is_switched_and_very_stiff(qd_instance *instance, const qd_traits *traits) {
    if (traits->conditions == 0 || traits->leaves > FEW_STATES)
        return false;
    for (qd_slot state = 0; state < instance->system->state_count; state++)
        if (qd_is_very_stiff(instance, qd_partial_in(&instance->evaluator, &instance->frame, state,
                                                     state, instance->coordinator->now)))
            return true;
    return false;
}

/* Each quantized step of any state then expands a loop, which a classic step does once for all. */
static bool has_dear_series(const qd_traits *traits) {
    return traits->beneath > DEAR_SERIES;
}

/* Whether a condition picks the branch of an equation by a difference of states that is within some
 * dozens of their quanta. */
static bool is_fine_contact(qd_instance *instance, uint32_t node) {
    const double quanta = 32;
    const qd_system *system = instance->system;
    const qd_rows *readers = &system->graph->readers;
    bool picks_branch = false;
    QD_EACH (reader, readers, system->nodes[node].target)
        picks_branch |= *reader < system->first_action;
    qd_closure closure = qd_closure_of(&instance->evaluator, node);
    if (!picks_branch || closure.leaf_count < 2 || closure.leaf_count > FEW_STATES ||
        qd_shape_of(system, node)->is_mixed)
        return false;
    double now = instance->coordinator->now;
    double z = qd_evaluate(&instance->evaluator, &instance->frame, node, now);
    return fabs(z) <
           quanta * qd_zero_crossing_measure(instance, &(qd_zero_crossing){.node = node}, now);
}

/* Forces that follow such differences, as between stiff bodies, would see little but the noise of
 * a quantizer. The states are taken from the frame. */
static bool has_fine_contacts(qd_instance *instance) {
    const qd_dependencies *graph = instance->system->graph;
    uint32_t count = 0;
    for (uint32_t i = 0; i < graph->crossing_count && count < MANY_CONDITIONS; i++)
        count += is_fine_contact(instance, graph->crossings[i]);
    return count == MANY_CONDITIONS;
}

static qd_price price_of(const supervisor *self, contender_kind kind, uint32_t states) {
    bool is_swept = qd_instance_sweeps(self->instance, states);
    if (is_classic(kind))
        return qd_classic_price(&self->traits, states, is_swept,
                                kind == IMPLICIT   ? QD_BDF
                                : kind == ONE_STEP ? QD_ROSENBROCK
                                                   : QD_RUNGE_KUTTA);
    if (kind == EXPONENTIAL)
        return qd_exponential_price(&self->traits, states);
    return (kind == LINEAR ? qd_linear_price : qd_quantized_price)(&self->traits, states);
}

static qd_status make_engine(supervisor *self, contender_kind kind, qd_subset subset,
                             engine *made) {
    qd_instance *instance = self->instance;
    made->price = price_of(self, kind, subset.count);
    if (kind == LINEAR)
        return qd_linear_make(instance, subset, &made->integrator);
    if (kind == EXPONENTIAL)
        return qd_exponential_make(instance, subset, &made->integrator);
    if (kind == QUANTIZED)
        return qd_qss_make(instance, (qd_qss_method){QD_LEGENDRE, instance->request.rate_degree},
                           subset, &made->integrator);
    if (kind != IMPLICIT)
        return qd_classic_make(instance, kind == EXPLICIT ? self->explicit->type : &qd_rodas5p,
                               subset, 1, &made->integrator);
    /* At one tolerance BDF is the least accurate of the contenders, so it is given a finer one. */
    return qd_classic_make(instance, &qd_cvode_bdf, subset, 1.0 / BDF_TIGHTENING,
                           &made->integrator);
}

/* Only the mixed contender divides the states. */
static bool make_engines(supervisor *self, contender_kind kind, qd_subset rest, qd_subset stiff) {
    engine *engines = self->contenders[kind].engines;
    bool is_made = kind == MIXED ? make_engine(self, QUANTIZED, rest, &engines[0]) == QD_OK &&
                                       make_engine(self, IMPLICIT, stiff, &engines[1]) == QD_OK
                                 : make_engine(self, kind, self->all, engines) == QD_OK;
    if (!is_made || !engines->integrator)
        return false;
    self->made[self->made_count++] = kind;
    if (is_implicit(kind))
        qd_classic_matrix_costs(engines->integrator, &self->factoring_cost, &self->solving_cost);
    return true;
}

/* Returns false if the contender turns out not to apply, or the run has failed. */
static bool make_contender(supervisor *self, contender_kind kind) {
    qd_subset stiff = {0}, rest = {0};
    if (self->contenders[kind].engines[0].integrator)
        return true;
    return (kind != MIXED || qd_find_stiff_states(self->instance, self->all, &stiff, &rest)) &&
           make_engines(self, kind, rest, stiff);
}

static marks read_marks(const supervisor *self) {
    marks now = {.time = self->instance->coordinator->now,
                 .cost = self->instance->expense,
                 .expense = self->instance->expense,
                 .events = (double)self->instance->events};
    const engine *engines = self->contenders[self->running].engines;
    for (const engine *e = engines; e < engines + 2 && e->integrator; e++) {
        now.cost += (double)e->integrator->steps * e->price.step +
                    (double)e->integrator->evaluations * e->price.evaluation;
        now.steps += (double)e->integrator->steps;
        now.evaluations += (double)e->integrator->evaluations;
        now.stiff_steps += (double)e->integrator->stiff_steps;
        now.time_constants += e->integrator->time_constants;
    }
    now.cost += now.events * (EVENT_PRICE + engines[0].price.event);
    return now;
}

/* Evaluations a step: BDF's Newton iterations, or the stages with those of the dense output. */
static double stages_of(const supervisor *self, contender_kind kind) {
    return kind == IMPLICIT ? 2 : kind == ONE_STEP ? 11 : self->explicit->stages;
}

/* BDF keeps its factors for some six steps, and Rosenbrock solves for each stage and a defect. */
static double matrix_expense(const supervisor *self, contender_kind kind) {
    if (kind == IMPLICIT)
        return self->factoring_cost / 6 + 1.5 * self->solving_cost;
    return kind == ONE_STEP ? self->factoring_cost + 9 * self->solving_cost : 0;
}

/* The cost of one step of all states. */
static double sweep_cost(const supervisor *self, contender_kind kind) {
    qd_price price = price_of(self, kind, self->all.count);
    if (is_classic(kind))
        return price.step + price.evaluation * self->all.count * stages_of(self, kind) +
               self->step_expense + matrix_expense(self, kind);
    if (kind == EXPONENTIAL)
        return price.step + 2 * price.evaluation + self->step_expense;
    return (price.step + self->traits.beneath + price.evaluation * (1 + self->traits.entries)) *
           self->all.count;
}

static double window_cost(const supervisor *self, contender_kind kind, double share) {
    double sweeps = kind == IMPLICIT   ? BDF_WINDOW
                    : is_classic(kind) ? CLASSIC_WINDOW
                                       : self->activity;
    return qd_max(qd_max(LEAST_WINDOW, sweeps * sweep_cost(self, kind)), self->spent / share);
}

/* What it takes to get a contender under way. */
static double entry_cost(const supervisor *self, contender_kind kind) {
    return price_of(self, kind, self->all.count).launch +
           (is_implicit(kind) ? 2 * self->factoring_cost : 0) + window_cost(self, kind, INFINITY);
}

static void open_window(supervisor *self, double cost) {
    self->window = read_marks(self);
    const engine *engines = self->contenders[self->running].engines;
    for (const engine *e = engines; e < engines + 2 && e->integrator; e++) {
        qd_integrator *it = e->integrator;
        double steps_each = it->evaluations ? (double)it->steps / (double)it->evaluations : 0;
        double each = e->price.evaluation + e->price.step * steps_each +
                      self->contenders[self->running].expense;
        if (it->evaluations == 0 && is_classic(self->running))
            each = sweep_cost(self, self->running) /
                   (self->all.count * stages_of(self, self->running));
        it->review_at = it->evaluations + (uint64_t)(cost / each) + 1;
    }
}

/* The share of the states that have moved by more than their tolerance since the last call. */
static double measure_activity(supervisor *self) {
    qd_instance *instance = self->instance;
    const double *values = instance->frame.values;
    qd_instance_read(instance, instance->coordinator->now, self->all.states, self->all.count);
    uint32_t active = 0;
    for (qd_slot state = 0; state < self->all.count; state++) {
        active += fabs(values[state] - self->values[state]) >
                  qd_instance_quantum(instance, state, values[state]);
        self->values[state] = values[state];
    }
    return (double)active / self->all.count;
}

/* The share of the states among which a quantizer's steps would be spread, were they even. */
static double measure_participation(const supervisor *self, double step_rate) {
    const qd_instance *instance = self->instance;
    double sum = 0, squares = 0;
    for (qd_slot state = 0; state < self->all.count; state++) {
        double rate =
            qd_min(1 / (instance->expiries[state] - instance->segments[state].origin), step_rate);
        sum += rate;
        squares += rate * rate;
    }
    return qd_max(sum * sum / squares, 1) / self->all.count;
}

/* BDF takes some three steps for one of Rosenbrock's, and starts from order 1 at each event. */
static double implicit_steps(const supervisor *self, contender_kind rival, double sweeps,
                             double events) {
    const double in_one_step = 3, in_restart = 20;
    double smooth = self->running == ONE_STEP   ? in_one_step * sweeps
                    : self->running == IMPLICIT ? qd_max(sweeps - in_restart * events, sweeps / 10)
                                                : sweeps / 10;
    return rival == IMPLICIT ? smooth + in_restart * events : smooth / in_one_step + 2 * events;
}

/* A guess at a rival's rate, from what the running contender has seen. The factors are rough ratios
 * of the methods' step lengths; they only decide who gets a trial. */
static double forecast(const supervisor *self, contender_kind rival, const findings *seen,
                       double activity) {
    bool is_quantized = !is_classic(self->running);
    double sweeps = is_quantized ? seen->step_rate / (activity * self->all.count) : seen->step_rate;
    if (self->running == EXPONENTIAL)
        sweeps = seen->step_rate;
    double sweep = sweep_cost(self, rival);
    /* A series has seen each kink, so no stiffness hides there. And a quantizer takes several steps
     * of each state for one of those, which so few states cannot make up for by resting. */
    if (self->running == EXPLICIT && !seen->is_stiff &&
        qd_classic_is_smooth(self->contenders[EXPLICIT].engines[0].integrator) &&
        (is_implicit(rival) || self->all.count <= TINY_SYSTEM))
        return INFINITY;
    switch (rival) {
    case QUANTIZED:
        if (self->running == MIXED || (self->running == LINEAR && !seen->is_stiff))
            return INFINITY;
        /* Events and stiffness shorten a classic solver's steps, but not a quantizer's. */
        if (self->running != EXPONENTIAL && (seen->is_stiff || 4 * seen->event_rate > sweeps))
            activity /= 10;
        return 2 * sweeps * activity * sweep;
    case EXPLICIT:
        if (is_implicit(self->running))
            return sweep * (sweeps / 2 + seen->event_rate) * 4;
        return sweep * (qd_max(seen->is_stiff ? sweeps : sweeps / 3, seen->decay_rate / 6) +
                        seen->event_rate);
    case IMPLICIT:
    case ONE_STEP:
        /* Stiffness at a kink escapes the explicit solver's test, so there is always a chance. */
        return qd_max(sweep * implicit_steps(self, rival, sweeps, seen->event_rate),
                      seen->is_stiff ? 0 : 3 * seen->rate);
    case LINEAR: return INFINITY;
    case EXPONENTIAL:
        return seen->event_rate > 0
                   ? sweep * (2 * seen->event_rate + (seen->is_stiff ? sweeps / 10 : sweeps))
                   : INFINITY;
    default:
        return seen->is_stiff && self->running != LINEAR &&
                       (is_quantized || EVENTS_DOMINATE * seen->event_rate > sweeps)
                   ? seen->rate / 4
                   : INFINITY;
    }
}

/* A last window may have fallen in a transient, in which any method is slow. */
static double known_rate(const contender *it) {
    return it->rate > 0 ? qd_min(it->rate, it->cost / it->time) : 0;
}

/* A measured rate tempers a guess, the less the more the run has cost since. But the steps of a
 * contender that crawls say nothing of a rival that did far better, so that returns in time. */
static double expect(const supervisor *self, contender_kind rival, const findings *seen,
                     double activity) {
    const contender *known = &self->contenders[rival];
    double guess = forecast(self, rival, seen, activity);
    bool is_overdue = known_rate(known) < seen->rate && self->spent > 2 * known->spent_then;
    if (known->rate > 0 && (guess == INFINITY || (is_overdue && known_rate(known) < guess)))
        return known_rate(known);
    return qd_max(guess, known_rate(known) * known->spent_then / self->spent);
}

/* A rival waits until the run has cost a quarter more than when it last ran, and up to twice as
 * much if it was that much dearer than the running contender is now. It does not wait if it was a
 * quarter cheaper. */
static bool must_wait(const supervisor *self, const contender *rival, double rate) {
    const double margin = 1.25;
    double ratio = known_rate(rival) / rate;
    bool was_better = ratio > 0 && margin * ratio < 1;
    return self->spent < (was_better ? 1 : qd_min(qd_max(ratio, margin), 2)) * rival->spent_then;
}

static contender_kind best_rival(const supervisor *self, const findings *seen, double activity) {
    double rest_of_run = seen->rate * (self->instance->duration - self->instance->coordinator->now);
    contender_kind best = self->running;
    double lowest = HOPELESS * seen->rate;
    for (contender_kind kind = 0; kind < CONTENDERS; kind++) {
        const contender *rival = &self->contenders[kind];
        if (kind == self->running || rival->is_ruled_out || must_wait(self, rival, seen->rate))
            continue;
        double expected = expect(self, kind, seen, activity);
        double trial = entry_cost(self, kind) + window_cost(self, kind, TRIALS_SO_FAR);
        double wager = trial + entry_cost(self, self->running);
        /* A promising trial must leave most of the run in which to pay for itself. */
        bool is_affordable = expected < seen->rate
                                 ? trial < 4 * self->spent && trial < rest_of_run / 4
                                 : (self->speculated + wager) * SPECULATION < self->spent &&
                                       wager * SPECULATION < rest_of_run;
        if (is_affordable && expected < lowest) {
            best = kind;
            lowest = expected;
        }
    }
    return best;
}

/* What an implicit solver's factors cost shows only once it has ordered its matrix. */
static contender_kind pick_rival(supervisor *self, const findings *seen) {
    double activity = is_classic(self->running) ? measure_activity(self)
                                                : measure_participation(self, seen->step_rate);
    self->activity = qd_max(activity, 1.0 / IDLE_TO_ACTIVE);
    /* Quantizers then wait as if they had just been tried. */
    if (is_classic(self->running) && has_fine_contacts(self->instance))
        for (contender_kind kind = 0; kind < CONTENDERS; kind++)
            if (kind == QUANTIZED || kind == MIXED)
                self->contenders[kind].spent_then =
                    qd_max(self->contenders[kind].spent_then, self->spent);
    contender_kind best = best_rival(self, seen, activity);
    if (is_implicit(best) && self->factoring_cost == 0 && make_contender(self, best))
        return best_rival(self, seen, activity);
    return best;
}

static void explain(supervisor *self) {
    static const char *const reasons[] = {
        [QUANTIZED] =
            ("activity is local, or events are frequent or switch in stiffness, so quantized "
             "steps cost least"),
        [EXPLICIT] = "the states move together and are not stiff",
        [IMPLICIT] = "the states are stiff together",
        [ONE_STEP] = "the states are stiff, and events or conditions favour few steps",
        [MIXED] = ("a group of states is stiff together and goes to an implicit solver, while the "
                   "rest stay quantized"),
        [LINEAR] = "the states fall into small blocks that are linear between events",
        [EXPONENTIAL] = "the system is small, and linear between events",
    };
    /* Nothing runs at the end, so this assumes that the run ends without another review. */
    contender_kind longest = self->running;
    double most = self->contenders[longest].time + self->instance->duration -
                  self->instance->coordinator->now;
    for (contender_kind kind = 0; kind < CONTENDERS; kind++) {
        if (self->contenders[kind].time > most) {
            longest = kind;
            most = self->contenders[kind].time;
        }
    }
    self->instance->method = self->contenders[longest].name;
    self->instance->reason = reasons[longest];
}

static void launch(supervisor *self, contender_kind kind) {
    assert(self->contenders[kind].engines[0].integrator && "it has been made");
    qd_instance_pause(self->instance);
    engine *engines = self->contenders[kind].engines;
    for (engine *e = engines; e < engines + 2 && e->integrator; e++) {
        qd_instance_assign(e->integrator);
        self->spent += e->price.launch;
    }
    for (qd_slot state = 0; state < self->all.count; state++)
        self->values[state] = self->instance->segments[state].c[0];
    self->running = kind;
    self->is_warming_up = true;
    self->time_at_launch = self->instance->coordinator->now;
    self->spent_at_launch = self->spent;
    open_window(self, window_cost(self, kind, INFINITY));
    explain(self);
}

static findings close_window(supervisor *self) {
    marks now = read_marks(self), then = self->window;
    contender *running = &self->contenders[self->running];
    double time = qd_max(now.time - then.time, 1e-100), cost = now.cost - then.cost;
    double steps = now.steps - then.steps;
    self->spent += cost;
    self->speculated += self->running != self->champion ? cost : 0;
    running->time += time;
    running->cost += cost;
    running->rate = cost / time;
    running->spent_then = self->spent;
    running->expense = (now.expense - then.expense) / qd_max(now.evaluations - then.evaluations, 1);
    if (is_classic(self->running) && steps > 0)
        self->step_expense =
            qd_max((now.expense - then.expense) / steps - matrix_expense(self, self->running), 0);
    /* Stiff if about a third or a quarter of the steps say so. */
    bool is_stiff =
        self->running == EXPLICIT
            ? qd_classic_stiffness(running->engines[0].integrator) > 0.3
            : is_implicit(self->running) || now.stiff_steps - then.stiff_steps > steps / 4;
    return (findings){running->rate, steps / time, (now.events - then.events) / time,
                      (now.time_constants - then.time_constants) / (time * self->all.count),
                      is_stiff};
}

/* A method's own errors can pass for chatter: an explicit solver rings at its limit of stability,
 * and a quantizer between states that are stiff together. Returns whether another has taken over.
 */
static bool flee_crowd(supervisor *self) {
    self->instance->is_crowded = false;
    contender_kind refuge = self->running == QUANTIZED ? IMPLICIT : QUANTIZED;
    if (has_dear_series(&self->traits))
        refuge = self->running == ONE_STEP ? IMPLICIT : ONE_STEP;
    if (self->running == EXPLICIT && !self->contenders[EXPONENTIAL].is_ruled_out &&
        self->contenders[EXPONENTIAL].rate == 0)
        refuge = EXPONENTIAL;
    if (self->contenders[refuge].is_ruled_out || !make_contender(self, refuge))
        return false;
    /* It is not tried again before the run has cost ten times as much. */
    self->contenders[self->running].spent_then = 8 * self->spent;
    launch(self, self->champion = refuge);
    return true;
}

static void hear_event(qd_listener *listener, const qd_event *event) {
    supervisor *self = (supervisor *)(void *)((char *)listener - offsetof(supervisor, listener));
    qd_instance *instance = self->instance;
    if (self->running != EXPLICIT || instance->events > FIRST_EVENTS || event->change_count == 0)
        return;
    qd_instance_read(instance, event->time, self->all.states, self->all.count);
    if (is_switched_and_very_stiff(instance, &self->traits)) {
        instance->is_crowded = true;
        qd_activate(&self->population, 0);
    }
}

static void review(qd_population *population, const uint32_t *members, uint32_t count, double now) {
    (void)members, (void)count;
    supervisor *self = (supervisor *)population;
    if (population->coordinator->halted)
        return;
    findings seen = close_window(self);
    bool is_trial = self->running != self->champion;
    if (self->instance->is_crowded && flee_crowd(self))
        return;
    if (self->is_warming_up) {
        self->is_warming_up = now == self->window.time; /* a launch may fill a window by itself */
        open_window(self,
                    window_cost(self, self->running, is_trial ? TRIALS_SO_FAR : WINDOWS_SO_FAR));
        return;
    }
    /* The last window may have fallen in a transient, after one that got far. */
    double since_launch = (self->spent - self->spent_at_launch) / (now - self->time_at_launch);
    if (is_trial && qd_min(since_launch, seen.rate) > self->contenders[self->champion].rate) {
        launch(self, self->champion);
        return;
    }
    self->champion = self->running;
    explain(self);
    contender_kind rival = pick_rival(self, &seen);
    if (rival != self->running && make_contender(self, rival)) {
        launch(self, rival);
        return;
    }
    /* One that does not apply now is not asked again before the run has cost five times as much. */
    if (rival != self->running)
        self->contenders[rival].spent_then = 4 * self->spent;
    open_window(self, window_cost(self, self->running, WINDOWS_SO_FAR));
}

static void archive_making(supervisor *self, unsigned index, qd_archive *archive) {
    contender_kind kind = self->made[index];
    QD_ARCHIVE(archive, kind);
    qd_subset parts[2] = {0};
    for (int i = 0; kind == MIXED && i < 2; i++) {
        if (!archive->is_restoring)
            parts[i] = self->contenders[MIXED].engines[i].integrator->subset;
        QD_ARCHIVE(archive, parts[i].count);
        qd_archive_copy(archive, &parts[i].states, parts[i].count * sizeof(qd_slot),
                        &self->instance->arena);
    }
    const qd_error *error = &self->instance->coordinator->error;
    if (archive->is_restoring && !archive->has_failed &&
        !make_engines(self, kind, parts[0], parts[1]))
        qd_archive_fail(archive, error->status, error->message);
}

/* The first contender is made with the supervisor. */
static void archive_state(qd_population *population, qd_archive *archive) {
    supervisor *self = (supervisor *)population;
    unsigned made_count = self->made_count;
    QD_ARCHIVE(archive, made_count);
    for (unsigned i = 1; i < made_count; i++)
        archive_making(self, i, archive);
    for (contender *each = self->contenders; each < self->contenders + CONTENDERS; each++)
        QD_ARCHIVE_SAVED(archive, each);
    QD_ARCHIVE_SAVED(archive, self);
    QD_ARCHIVE_ITEMS(archive, self->values, self->all.count);
}

static void describe(const qd_population *population, uint32_t member, char *name,
                     size_t capacity) {
    (void)population, (void)member;
    (void)snprintf(name, capacity, "the choice of a method");
}

static void name_contenders(supervisor *self) {
    contender *all = self->contenders;
    int order = self->instance->request.rate_degree;
    (void)snprintf(all[QUANTIZED].name, sizeof all->name, "legqss%d", order);
    qd_copy_text(all[EXPLICIT].name, sizeof all->name, self->explicit->name);
    qd_copy_text(all[IMPLICIT].name, sizeof all->name, "cvode-bdf");
    qd_copy_text(all[ONE_STEP].name, sizeof all->name, "rodas5p");
    qd_copy_text(all[LINEAR].name, sizeof all->name, "linear");
    qd_copy_text(all[EXPONENTIAL].name, sizeof all->name, "exponential");
    (void)snprintf(all[MIXED].name, sizeof all->name, "legqss%d+cvode-bdf", order);
}

static contender_kind first_contender(supervisor *self) {
    qd_instance *instance = self->instance;
    bool is_dear = has_dear_series(&self->traits);
    if (qd_auto_starts_quantized(instance->system) && make_contender(self, LINEAR))
        return LINEAR;
    if (is_mostly_at_rest(instance, &self->traits)) {
        self->activity = 1.0 / IDLE_TO_ACTIVE;
        return QUANTIZED;
    }
    if (is_switched_and_very_stiff(instance, &self->traits)) {
        if (!self->contenders[EXPONENTIAL].is_ruled_out)
            return EXPONENTIAL;
        return is_dear && !self->contenders[ONE_STEP].is_ruled_out ? ONE_STEP : QUANTIZED;
    }
    return qd_auto_starts_quantized(instance->system) && !is_dear && !has_fine_contacts(instance)
               ? QUANTIZED
               : EXPLICIT;
}

qd_status qd_auto_start(qd_instance *instance, qd_subset all) {
    static const qd_population_type type = {.stage = QD_ZERO_CROSSING_STAGE,
                                            .transition = review,
                                            .describe = describe,
                                            .archive = archive_state};
    supervisor *self = QD_NEW(&instance->arena, supervisor, 1);
    double *values = QD_NEW(&instance->arena, double, all.count);
    QD_TRY(qd_instance_check_memory(instance));
    *self = (supervisor){.listener = {.event = hear_event},
                         .instance = instance,
                         .all = all,
                         .traits = qd_traits_of(instance, all),
                         .explicit = choose_explicit(instance),
                         .values = values,
                         .activity = 1};
    QD_TRY(qd_instance_populate(instance, &self->population, &type, 1));
    instance->supervisor = &self->population;
    qd_instance_listen(instance, &self->listener);
    name_contenders(self);
    self->contenders[QUANTIZED].expense = self->contenders[MIXED].expense =
        self->traits.beneath / (1 + self->traits.entries);
    self->contenders[IMPLICIT].is_ruled_out = self->contenders[ONE_STEP].is_ruled_out =
        self->contenders[MIXED].is_ruled_out =
            self->traits.entries * all.count > MOST_MATRIX_ENTRIES;
    /* Then nothing is local, which is all that a quantizer gains by. */
    self->contenders[QUANTIZED].is_ruled_out =
        has_dear_series(&self->traits) && 8 * self->traits.leaves > all.count;
    self->contenders[MIXED].is_ruled_out |= self->contenders[QUANTIZED].is_ruled_out;
    self->contenders[EXPONENTIAL].is_ruled_out = !qd_exponential_applies(instance);
    self->champion = first_contender(self);
    if (!make_contender(self, self->champion))
        return instance->coordinator->error.status;
    launch(self, self->champion);
    return QD_OK;
}
