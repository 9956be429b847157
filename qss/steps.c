/* The steps of quantized states: where nearly all of a QSS run's time goes. */
#include "steps.h"

#include "edges.h"
#include "guards.h"
#include "instance/features.h"
#include "instance/state_events.h"
#include "pace.h"
#include "pairs.h"
#include "rest.h"
#include "restart.h"
#include "sensitivity.h"
#include "signals.h"

#include <assert.h>

enum {
    FEW_READERS = 8, /* beyond these, prefetching costs more than it hides */
    FAR_BEHIND =
        4,     /* bands by which an event takes x from q, before its next step was due anyway */
    BATCH = 8, /* renewals in flight: about what a processor overlaps */
    MEMBERS_IN_CACHE = 2048, /* at 250 bytes each, in a second-level cache */
    LEAPFROG_TIME_CONSTANTS =
        8 /* a settled q that ends sooner is being chased by another state's */
};

QD_INLINE void expand(qd_states *states, qd_slot state, double now, double span, qd_taylor *rate) {
    if (states->members[state].flags & QD_IS_INDIRECT)
        qd_states_expand(states, state, now, span, rate);
    else
        qd_expand_alone(&states->evaluator, &states->frame, QD_QUANTIZED, state, now, span, rate);
}

/* A state comes due when p leaves its band or its derivative's polynomial runs out, but also when
 * news has since made p smaller. Then the old q may serve for a good while yet, unless x has so
 * outgrown its band that round-off hides p. */
QD_INLINE bool may_keep(const qd_states *states, int n, const double *x, const double *q,
                        double band, double age) {
    double ahead = states->patience * age;
    double later = qd_polynomial_at(x, n + 1, ahead) - qd_polynomial_at(q, n - 1, ahead);
    return qd_max(fabs(x[0] - q[0]), fabs(later)) + 0x1p-50 * fabs(x[0]) <
           (1 - states->clearance) * band;
}

/* A very stiff state is paired at once, since its first leaps can set off false events. */
QD_INLINE bool finds_partner(qd_states *states, qd_slot state, double a, double age, double now) {
    uint16_t flags = states->members[state].flags;
    bool is_settled = flags & QD_IS_SETTLED;
    if ((flags & QD_MAY_NEED_PARTNER) || (is_settled && -a * age < LEAPFROG_TIME_CONSTANTS))
        return qd_pair_enter(states, state, QD_ANY_PARTNER, now);
    const qd_instance *instance = states->integrator.instance;
    if (is_settled || !qd_is_very_stiff(instance, a))
        return false;
    bool is_compared = qd_state_events_compare(instance->state_events, state);
    return qd_pair_enter(states, state, is_compared ? QD_ANY_PARTNER : QD_VERY_STIFF_PARTNER, now);
}

/* Requantizes unless the old q will do, and tells whether it did. Leaves the time up to which the
 * transition is to look ahead as the state's expiry. */
QD_INLINE bool step(qd_states *states, int n, qd_slot state, double now) {
    assert(qd_is_single(states, state));
    qd_instance *instance = states->integrator.instance;
    qd_member *member = &states->members[state];
    qd_taylor *quantized = &states->quantized[state], *segment = &instance->segments[state];
    double x[QD_TAYLOR_TERMS], q[QD_TAYLOR_TERMS], age = now - quantized->origin;
    qd_polynomial_shift(segment->c, n + 1, now - segment->origin, x);
    qd_polynomial_shift(quantized->c, n - 1, age, q);
    if (!(member->flags & QD_IS_FIRM) && may_keep(states, n, x, q, quantized->remainder, age)) {
        instance->expiries[state] = now + 2 * age;
        return false;
    }

    if (member->correction != 0) {
        segment->c[0] += member->correction;
        x[0] += member->correction;
        member->correction = 0;
    }
    double quantum = qd_instance_quantum(instance, state, x[0]);
    double a = qd_states_diagonal(states, state, now);
    if ((member->flags & QD_MAY_BE_PAIRED) && a < 0 && finds_partner(states, state, a, age, now))
        return true;
    double discontinuity_rate = member->had_discontinuity ? states->wariness / age : 0;
    member->had_discontinuity = false;
    qd_step_plan plan =
        qd_quantize(&states->quantizer, n, x, a, quantum, age, discontinuity_rate, q);

    QD_UNROLL
    for (int k = 0; k < n; k++)
        quantized->c[k] = q[k];
    quantized->origin = now;
    qd_states_set_band(states, state, qd_max(quantum, plan.offset));
    instance->expiries[state] = now + plan.span;
    qd_set_flag(member, QD_IS_FIRM, plan.is_firm);
    qd_set_flag(member, QD_IS_SETTLED, plan.is_settled);
    qd_states_count_step(states, state, a, age, now);
    if (plan.is_settled && (member->flags & QD_MAY_BE_QUASI_STEADY) &&
        qd_is_very_stiff(instance, a))
        qd_quasi_steady_enter(states, state, a, now);
    if (n > 1 && plan.is_settled &&
        (member->flags & (QD_MAY_REST | QD_IS_QUASI_STEADY)) == QD_MAY_REST)
        qd_rest_try(states, state, a, now);
    return true;
}

QD_INLINE void take_rate(qd_taylor *x, int n, const qd_taylor *rate) {
    x->c[0] = qd_polynomial_at(x->c, n + 1, rate->origin - x->origin);
    qd_polynomial_integrate(rate->c, n, x->c);
    x->origin = rate->origin;
}

QD_INLINE bool is_ordinary(uint16_t flags) {
    return (flags & (QD_IS_STATE | QD_IS_PRESET | QD_IS_QUASI_STEADY | QD_IS_PAIRED)) ==
           QD_IS_STATE;
}

QD_INLINE void send_all(qd_population *population, int n, const uint32_t *members, uint32_t count,
                        double now) {
    qd_states *states = (qd_states *)population;
    for (uint32_t i = 0; i < count; i++) {
        qd_slot member = members[i];
        uint16_t *flags = &states->members[member].flags;
        bool is_new = true;
        if (is_ordinary(*flags))
            is_new = step(states, n, member, now);
        else if (*flags & QD_IS_PRESET)
            *flags &= (uint16_t)~QD_IS_PRESET;
        else if (*flags & QD_IS_QUASI_STEADY)
            qd_quasi_steady_step(states, member, now);
        else if (*flags & QD_IS_PAIRED)
            is_new = qd_pair_step(states, member, now);
        else
            is_new = qd_signal_step(states, member, now);
        if (is_new)
            qd_states_announce(states, member);
        if (states->feedback)
            qd_signals_note_reader(states, member, now);
    }
}

/* A state's transition renews x from its derivative, and brings its due time forward if need be. It
 * is one long chain of dependent operations. So it runs in three phases, each for several states in
 * turn, which the processor can overlap. */
typedef struct renewal {
    qd_taylor rate;
    double span, wait;
    qd_slot state;
} renewal;

QD_INLINE void begin_renewal(qd_states *states, qd_slot state, double now, renewal *it) {
    it->state = state;
    it->wait = it->span = qd_states_span(states->integrator.instance, state, now);
    if (states->members[state].flags & QD_IS_SAMPLED)
        it->wait = qd_states_sample(states, state, now, it->span, &it->rate);
    else
        expand(states, state, now, it->span, &it->rate);
}

QD_INLINE void find_exit(const qd_states *states, int n, double now, renewal *it) {
    const qd_instance *instance = states->integrator.instance;
    const qd_taylor *quantized = &states->quantized[it->state],
                    *segment = &instance->segments[it->state];
    double x[QD_TAYLOR_TERMS], p[QD_TAYLOR_TERMS] = {0};
    x[0] = qd_polynomial_at(segment->c, n + 1, now - segment->origin);
    qd_polynomial_shift(quantized->c, n - 1, now - quantized->origin, p);
    qd_polynomial_integrate(it->rate.c, n, x);
    QD_UNROLL
    for (int k = 0; k <= n + 1; k++)
        p[k] = x[k] - p[k];
    it->wait =
        qd_band_exit(p, n + 1, quantized->remainder, it->wait, qd_shortest_span(instance, now));
}

QD_INLINE void end_renewal(qd_states *states, int n, double now, const renewal *it) {
    qd_slot state = it->state;
    const qd_member *member = &states->members[state];
    qd_taylor *segment = &states->integrator.instance->segments[state];
    double wait = it->wait;
    if (member->flags & QD_IS_PRESET) /* by the rescue of another */
        return;
    if (wait == 0) {
        if (!isfinite(qd_taylor_at(segment, now) + qd_polynomial_at(it->rate.c, n, 1))) {
            if (!qd_states_stop_at_pole(states, state, now))
                qd_states_rescue(states, state, now);
            return;
        }
        if (qd_states_outrun_clock(states, state, &it->rate))
            return;
    }
    if (!(member->flags & (QD_IS_POLYNOMIAL | QD_IS_SAMPLED)) && member->may_have_feature &&
        qd_may_dip(&it->rate, n, it->span, fabs(states->quantized[state].c[1])))
        wait = qd_states_approach_feature(states, state, wait, now);
    if (!(it->rate.remainder * wait <= states->quantized[state].remainder)) {
        wait = qd_states_trust(states, state, &it->rate, it->span, wait);
        if (wait < 0)
            return;
    }
    if (!(member->flags & QD_IS_POLYNOMIAL) && (wait < QD_TINY_STEP * now || member->suspicion > 0))
        qd_states_check_chatter(states, state, &it->rate, wait);
    if (wait == it->span && (member->flags & (QD_IS_SETTLED | QD_IS_AFFINE)) == QD_IS_SETTLED)
        wait = qd_rest_limit(states, state, wait, now);
    take_rate(segment, n, &it->rate);
    qd_states_commit(states, state, now, it->span, wait,
                     states->integrator.population.causes[state] & QD_IMMINENT);
}

QD_INLINE void finish_renewals(qd_states *states, int n, double now, renewal *batch,
                               const renewal *end) {
    for (renewal *it = batch; it < end; it++)
        find_exit(states, n, now, it);
    for (const renewal *it = batch; it < end; it++)
        end_renewal(states, n, now, it);
}

/* A diode that opens leaves the slope as it was, and only makes the state stiff. */
QD_INLINE bool leaves_q_behind(const qd_states *states, int n, const renewal *it) {
    const qd_taylor *x = &states->integrator.instance->segments[it->state];
    double old[QD_TAYLOR_TERMS];
    qd_polynomial_shift(x->c, n + 1, it->rate.origin - x->origin, old);
    double drift = fabs(it->rate.c[0] - old[1]) + fabs(it->rate.c[1] / 2 - old[2]) * it->span;
    return drift * it->span > FAR_BEHIND * states->quantized[it->state].remainder;
}

/* A step may pair a state with another, so no renewal is left unfinished across one. */
QD_INLINE void renew_all_discontinuous(qd_states *states, int n, const qd_slot *discontinuous,
                                       uint32_t count, double now) {
    states->integrator.evaluations += count;
    for (const qd_slot *next = discontinuous; next < discontinuous + count;) {
        renewal batch[BATCH], *end = batch;
        bool steps = false;
        for (; next < discontinuous + count && end < batch + BATCH && !steps; next++) {
            if (!qd_is_single(states, *next))
                continue;
            bool was_settled = states->members[*next].flags & QD_IS_SETTLED;
            qd_states_release(states, *next);
            begin_renewal(states, *next, now, end);
            steps = leaves_q_behind(states, n, end) ||
                    (was_settled && qd_states_diagonal(states, *next, now) > 0);
            steps = steps && isfinite(qd_polynomial_at(end->rate.c, n, 1));
            end += !steps;
        }
        finish_renewals(states, n, now, batch, end);
        if (steps && !(states->members[end->state].flags & QD_IS_PRESET)) {
            take_rate(&states->integrator.instance->segments[end->state], n, &end->rate);
            qd_states_step_at_once(states, end->state, now);
        }
    }
}

/* The transition of a quasi-steady state. Returns false, having released it, if its equilibrium has
 * jumped and it has a transient to go through. */
QD_INLINE bool update_quasi_steady(qd_states *states, int n, qd_slot state, double now,
                                   bool is_imminent) {
    qd_instance *instance = states->integrator.instance;
    double span = qd_states_span(instance, state, now);
    qd_taylor rate;
    expand(states, state, now, span, &rate);
    double wait =
        qd_quasi_steady_renew(&states->quasi_steady[state], n, &states->quantized[state], &rate,
                              span, qd_shortest_span(instance, now), &instance->segments[state]);
    if (wait < 0) {
        states->members[state].flags |= QD_MAY_NEED_PARTNER;
        qd_states_release(states, state);
        return false;
    }
    qd_states_commit(states, state, now, span, wait, is_imminent);
    return true;
}

/* Returns false if the member turns out to be an ordinary state, whose transition is yet to run. */
QD_INLINE bool update_special(qd_states *states, int n, qd_slot member, double now) {
    uint16_t flags = states->members[member].flags;
    if (flags & QD_IS_PRESET)
        return true;
    if (flags & QD_IS_QUASI_STEADY)
        return update_quasi_steady(states, n, member, now,
                                   states->integrator.population.causes[member] & QD_IMMINENT);
    if (flags & QD_IS_PAIRED)
        qd_pair_update(states, member, now);
    else
        qd_signal_schedule(states, member, now);
    return true;
}

QD_INLINE void prefetch_member(const qd_states *states, qd_slot member) {
    const qd_instance *instance = states->integrator.instance;
    __builtin_prefetch(&states->quantized[member]);
    __builtin_prefetch(&states->members[member]);
    __builtin_prefetch(&instance->segments[member]);
    __builtin_prefetch(&instance->expiries[member]);
    __builtin_prefetch(&instance->audiences[member]);
    __builtin_prefetch(&instance->system->nodes[member]);
    __builtin_prefetch(&states->integrator.population.causes[member]);
}

QD_INLINE void update_all(qd_population *population, int n, const uint32_t *members, uint32_t count,
                          double now) {
    qd_states *states = (qd_states *)population;
    states->integrator.evaluations += count;
    if (population->size > MEMBERS_IN_CACHE && count > FEW_READERS)
        for (uint32_t i = 0; i < count; i++)
            prefetch_member(states, members[i]);
    for (const uint32_t *next = members; next < members + count;) {
        renewal batch[BATCH], *end = batch;
        for (; next < members + count && end < batch + BATCH; next++)
            if (is_ordinary(states->members[*next].flags) || !update_special(states, n, *next, now))
                begin_renewal(states, *next, now, end++);
        finish_renewals(states, n, now, batch, end);
    }
    qd_integrator_report(&states->integrator);
}

QD_INLINE void prefetch_operands(const qd_states *states, qd_slot member) {
    const qd_system *system = states->integrator.instance->system;
    if (member >= system->state_count || qd_shape_of(system, member)->leaves_end > FEW_READERS)
        return;
    for (uint32_t k = 0; k < qd_shape_of(system, member)->leaves_end; k++)
        __builtin_prefetch(&states->quantized[qd_operands_of(system, member)[k]]);
}

/* In rounds, so that the misses of a round overlap and give the next one its addresses. */
static void prefetch(qd_population *population, const uint32_t *members, uint32_t count,
                     double now) {
    (void)now;
    const qd_states *states = (const qd_states *)population;
    const qd_instance *instance = states->integrator.instance;
    for (uint32_t i = 0; i < count; i++) {
        prefetch_member(states, members[i]);
        __builtin_prefetch(&states->readers.starts[members[i]]);
        __builtin_prefetch(&instance->tolerances[members[i]]);
    }
    for (uint32_t i = 0; i < count; i++) {
        __builtin_prefetch(&states->readers.items[states->readers.starts[members[i]]]);
        if (members[i] < instance->system->state_count)
            __builtin_prefetch(qd_operands_of(instance->system, members[i]));
    }
    for (uint32_t i = 0; i < count; i++)
        if (qd_row_length(&states->readers, members[i]) <= FEW_READERS)
            QD_EACH (reader, &states->readers, members[i])
                prefetch_member(states, *reader);
    for (uint32_t i = 0; i < count; i++)
        if (qd_row_length(&states->readers, members[i]) <= FEW_READERS)
            QD_EACH (reader, &states->readers, members[i])
                prefetch_operands(states, *reader);
}

/* The functions above with their loops unrolled for one order and one kind of processor. */
/* NOLINTBEGIN(bugprone-macro-parentheses): an attribute cannot take them */
#define SPECIALIZE(name, n, processor)                                                             \
    processor static void name##_send(qd_population *population, const uint32_t *members,          \
                                      uint32_t count, double now) {                                \
        send_all(population, n, members, count, now);                                              \
    }                                                                                              \
    processor static void name##_update(qd_population *population, const uint32_t *members,        \
                                        uint32_t count, double now) {                              \
        update_all(population, n, members, count, now);                                            \
    }                                                                                              \
    processor static void name##_step(qd_states *states, qd_slot state, double now) {              \
        step(states, n, state, now);                                                               \
    }                                                                                              \
    processor static void name##_renew(qd_states *states, const qd_slot *discontinuous,            \
                                       uint32_t count, double now) {                               \
        renew_all_discontinuous(states, n, discontinuous, count, now);                             \
    }                                                                                              \
    static const qd_stepping name = {{.stage = QD_INTEGRATOR_STAGE,                                \
                                      .output = name##_send,                                       \
                                      .transition = name##_update,                                 \
                                      .describe = qd_states_describe,                              \
                                      .archive = qd_states_archive,                                \
                                      .destroy = qd_states_destroy,                                \
                                      .prefetch = prefetch},                                       \
                                     name##_step,                                                  \
                                     name##_renew}

/* NOLINTEND(bugprone-macro-parentheses) */

#ifdef __x86_64__
#define WITH_FMA __attribute__((target("avx2,fma,bmi")))
SPECIALIZE(fused1, 1, WITH_FMA);
SPECIALIZE(fused2, 2, WITH_FMA);
SPECIALIZE(fused3, 3, WITH_FMA);
SPECIALIZE(fused4, 4, WITH_FMA);
#endif
SPECIALIZE(plain1, 1, );
SPECIALIZE(plain2, 2, );
SPECIALIZE(plain3, 3, );
SPECIALIZE(plain4, 4, );

const qd_stepping *qd_stepping_for(int order) {
#ifdef __x86_64__
    static const qd_stepping *const fused[] = {&fused1, &fused2, &fused3, &fused4};
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi"))
        return fused[order - 1];
#endif
    static const qd_stepping *const plain[] = {&plain1, &plain2, &plain3, &plain4};
    return plain[order - 1];
}
