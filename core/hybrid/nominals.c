#include "hybrid/nominals.h"

#include "base/error.h"
#include "base/vector.h"
#include "hybrid/broods.h"
#include "hybrid/settings.h"
#include "math/polynomial.h"

#include <math.h>

#define USUAL_SIZE 1e-3
#define LEAST_NOMINAL 1e-100

/* A smaller change over the run may be the round-off of a balance. */
#define LEAST_CHANGE 1e-13

/* For a state that may fall by many decades and come back. */
#define PROPORTIONAL_NOMINAL 1e-25

/* A derivative that reads algebraic variables may read all the states, so few such are tried. */
enum {
    MOST_INDIRECT_RATES = 64,
    MANY_LEAVES = 64
};

/* Shares of the run that no round period divides. */
static const double probe_times[] = {0, 0.1372, 0.6180, 0.9927};

static bool may_probe(const qd_system *system, qd_slot state, uint32_t tried) {
    const qd_shape *shape = qd_shape_of(system, state);
    return shape->leaves_end == shape->continuous_end || tried < MOST_INDIRECT_RATES;
}

/* Loops and foreign code may remember what they were last given. */
static bool is_forgetful(const qd_system *system) {
    for (uint32_t i = 0; i < system->shape_count; i++)
        if (system->shapes[i].is_loop)
            return false;
    return !qd_has_opaque_equation(system);
}

static double change_of(qd_evaluator *evaluator, const qd_frame *frame, qd_slot state,
                        double duration) {
    bool varies = qd_reads_time(evaluator, state) && is_forgetful(evaluator->system);
    double change = 0;
    for (size_t i = 0; i < (varies ? QD_COUNT(probe_times) : 1); i++)
        change =
            qd_max(fabs(qd_evaluate(evaluator, frame, state, probe_times[i] * duration)) * duration,
                   change);
    return change > LEAST_CHANGE ? change : 0;
}

static double size_of(qd_evaluator *evaluator, const qd_frame *frame, uint32_t variable,
                      double duration) {
    const qd_system *system = evaluator->system;
    double size = 0;
    for (uint32_t element = 0; element < system->variables[variable].size && size < USUAL_SIZE;
         element++) {
        qd_slot state = system->bindings[variable][element].slot;
        if (state >= system->state_count)
            continue;
        size = qd_max(fabs(frame->values[state]), size);
        if (may_probe(system, state, element))
            size = qd_max(change_of(evaluator, frame, state, duration), size);
    }
    return size;
}

static void scale_small_variable(qd_evaluator *evaluator, const qd_frame *frame, uint32_t variable,
                                 double duration, double *nominals) {
    const qd_system *system = evaluator->system;
    double size = size_of(evaluator, frame, variable, duration);
    for (uint32_t element = 0;
         size > 0 && size < USUAL_SIZE && element < system->variables[variable].size; element++) {
        qd_slot state = system->bindings[variable][element].slot;
        if (state < system->state_count && nominals[state] == 1)
            nominals[state] = qd_max(size / USUAL_SIZE, LEAST_NOMINAL);
    }
}

/* What the probes so far have shown of a state's derivative. */
enum {
    OTHER,
    ZERO,
    PROPORTIONAL
};

/* Whether the derivative adds the state to something larger, as in f(r + x) - f(r). Its round-off
 * then swamps a small x, and its values no longer follow its slope. */
static bool is_swamped(qd_evaluator *evaluator, const qd_frame *frame, qd_slot state, double t,
                       double rate) {
    const double nudge = 1e-7, most_mismatch = 1e-5;
    double value = frame->values[state];
    double expected = nudge * value * qd_slope_in(evaluator, frame, state, state, t);
    frame->values[state] = value * (1 + nudge);
    double change = qd_evaluate(evaluator, frame, state, t) - rate;
    frame->values[state] = value;
    return fabs(change - expected) > most_mismatch * qd_max(fabs(expected), nudge * fabs(rate));
}

/* A population that starts empty is taken to be seeded with one. */
static double or_one(double start) {
    return start != 0 ? start : 1;
}

static uint8_t probe(qd_evaluator *evaluator, const qd_frame *frame, qd_slot state, double t,
                     uint8_t finding) {
    const double tiny = 1e-60;
    double value = frame->values[state];
    frame->values[state] = or_one(value);
    double rate = fabs(qd_evaluate(evaluator, frame, state, t));
    frame->values[state] *= tiny;
    double tiny_rate = qd_evaluate(evaluator, frame, state, t);
    bool scales =
        fabs(tiny_rate) <= 1e10 * tiny * rate && !is_swamped(evaluator, frame, state, t, tiny_rate);
    frame->values[state] = value;
    if (!scales)
        return OTHER;
    return rate > 0 ? PROPORTIONAL : finding;
}

/* What actions do with a state. */
enum {
    WATCHED = 1,
    RESET = 2
};

static void find_uses(const qd_system *system, uint8_t *uses) {
    for (uint32_t node = system->first_action; node < system->node_count; node++) {
        const qd_shape *shape = qd_shape_of(system, node);
        if (shape->role == QD_REINIT)
            uses[system->nodes[node].target] |= RESET;
        for (uint32_t k = 0; qd_is_condition(shape->role) && k < shape->leaves_end; k++)
            if (qd_operands_of(system, node)[k] < system->state_count)
                uses[qd_operands_of(system, node)[k]] |= WATCHED;
    }
}

/* Those that start or may be set off zero, and whose depth matters: their decay can turn, or a
 * condition reads them. Returns how many. */
static uint32_t find_candidates(qd_evaluator *evaluator, const qd_frame *frame, uint8_t *findings) {
    const qd_system *system = evaluator->system;
    uint32_t count = 0, indirect = 0;
    find_uses(system, findings);
    for (qd_slot state = 0; state < system->state_count; state++) {
        uint8_t uses = findings[state];
        findings[state] = OTHER;
        if ((frame->values[state] == 0 && !(uses & RESET)) || !may_probe(system, state, indirect))
            continue;
        uint32_t leaves = qd_closure_of(evaluator, state).leaf_count;
        indirect += leaves > MANY_LEAVES;
        if ((uses & WATCHED) || leaves > 1 || qd_reads_time(evaluator, state) ||
            qd_reads_discrete(evaluator, state))
            findings[state] = probe(evaluator, frame, state, 0, ZERO);
        count += findings[state] != OTHER;
    }
    return count;
}

static void shake(const qd_system *system, double *values, size_t round) {
    for (qd_slot leaf = 0; leaf < system->leaves_end; leaf++)
        values[leaf] += 0.37 * (fabs(values[leaf]) + (leaf % 7 + 1) / 7.0);
    for (qd_slot slot = system->continuous_end; slot < system->discrete_end; slot++)
        values[slot] = round == 1 ? values[slot] == 0 : values[slot] + 1;
}

static double proportional_nominal(double start) {
    return qd_max(PROPORTIONAL_NOMINAL * qd_min(fabs(or_one(start)), 1), LEAST_NOMINAL);
}

/* Probes can miss a source that sets in later. That costs steps, until the nominal is given up. */
static void scale_proportional_states(qd_evaluator *evaluator, const qd_frame *frame,
                                      double duration, double *nominals, qd_arena *scratch) {
    const qd_system *system = evaluator->system;
    uint8_t *findings = QD_NEW(scratch, uint8_t, system->state_count);
    if (!findings || (find_candidates(evaluator, frame, findings) == 0 &&
                      system->state_count > QD_MOST_BROOD_STATES))
        return;
    uint32_t brood = qd_find_brood(evaluator, frame, frame->values, 0, duration);
    qd_frame shaken = *frame;
    shaken.values = qd_arena_copy(scratch, frame->values, system->slot_count, sizeof(double));
    if (!shaken.values)
        return;
    for (size_t round = 1; round < QD_COUNT(probe_times); round++) {
        shake(system, shaken.values, round);
        brood |= qd_find_brood(evaluator, &shaken, frame->values, probe_times[round] * duration,
                               duration);
        for (qd_slot state = 0; state < system->state_count; state++)
            if (findings[state] != OTHER)
                findings[state] = probe(evaluator, &shaken, state, probe_times[round] * duration,
                                        findings[state]);
    }
    for (; brood; brood &= brood - 1)
        findings[__builtin_ctz(brood)] = PROPORTIONAL;
    for (qd_slot state = 0; state < system->state_count; state++)
        if (findings[state] == PROPORTIONAL && nominals[state] == 1)
            nominals[state] = proportional_nominal(frame->values[state]);
}

qd_status qd_infer_nominals(qd_evaluator *evaluator, const qd_frame *frame,
                            const qd_settings *settings, double *nominals, qd_error *error) {
    const qd_system *system = evaluator->system;
    if (settings->atol != qd_default_atol(settings->rtol))
        return QD_OK;
    double duration = settings->stop - settings->start;
    qd_arena scratch = {0};
    if (is_forgetful(system))
        scale_proportional_states(evaluator, frame, duration, nominals, &scratch);
    qd_status status = scratch.exhausted ? qd_out_of_memory(error) : QD_OK;
    qd_arena_free(&scratch);
    for (uint32_t v = 0; v < system->variable_count; v++)
        if (system->variables[v].variability == QD_CONTINUOUS)
            scale_small_variable(evaluator, frame, v, duration, nominals);
    return status;
}

const double *qd_fallback_nominals(const qd_system *system, const double *values,
                                   const double *nominals, qd_arena *arena) {
    double *fallbacks = NULL;
    for (qd_slot state = 0; state < system->state_count; state++) {
        if (nominals[state] != proportional_nominal(values[state]))
            continue;
        if (!fallbacks && !(fallbacks = QD_NEW(arena, double, system->state_count)))
            return NULL;
        fallbacks[state] = qd_min(fabs(or_one(values[state])) / USUAL_SIZE, 1);
    }
    return fallbacks;
}
