/* What keeps a quantized state right where its band alone would not: a derivative that departs from
 * its Taylor polynomial, has a narrow feature, or is too fast for the clock. */
#include "guards.h"

#include "edges.h"
#include "instance/features.h"
#include "pace.h"
#include "restart.h"

enum {
    /* A jump whose size is like the rate of what it reads comes to as many quanta as that moves by,
     * so the second is well above the first. */
    BANDS_TO_BARRIER = 100,
    QUANTA_OF_BARRIER = 3000,

    /* Suspicion grows if more than one step in five is in doubt, and takes at least 12,500 of them
     * to convict: far more than any one jump costs. */
    SUSPICION_A_DOUBT = 4,
    MOST_SUSPICION = 50000
};

static void expand(void *states, uint32_t node, double t, double span, qd_taylor *rate) {
    qd_states_expand(states, node, t, span, rate);
}

static qd_derivative derivative_of(qd_states *states, qd_slot state) {
    return (qd_derivative){states->integrator.instance, state, &states->quantized[state], expand,
                           states};
}

bool qd_states_stop_at_pole(qd_states *states, qd_slot state, double now) {
    qd_derivative derivative = derivative_of(states, state);
    if (states->pace == 1 || !qd_has_pole_at(&derivative, now))
        return false;
    qd_states_stop_singular(states, state, now);
    return true;
}

/* The shortest span may pass over a jump, but not over a pole or far over an edge. */
static void look_for_pole(qd_states *states, qd_slot state, double now, double wait) {
    qd_instance *instance = states->integrator.instance;
    double shortest = qd_shortest_span(instance, now);
    qd_derivative derivative = derivative_of(states, state);
    if (qd_stop_at_final_pole(&derivative, now + wait) || wait > shortest)
        return;
    qd_taylor rate;
    qd_states_expand(states, state, now, shortest, &rate);
    if (rate.remainder * shortest <= states->quantized[state].remainder ||
        (isinf(rate.remainder) && qd_states_stop_at_pole(states, state, now)))
        return;
    if (qd_has_pole_at(&derivative, now) ||
        qd_states_overshoot_edge(states, state, now + shortest) ||
        qd_is_stuck(&states->progress, QD_UNRESOLVED_STEP, states->integrator.subset.count, now))
        qd_states_slow_down(states, state, now);
}

/* A derivative may change by a great many quanta within `span`. If a state that it reads moves by
 * only a few bands meanwhile, as a particle does at a thin barrier, that state's q would pass over
 * the barrier before its x could answer. Refines those, and tells whether there were any. */
static bool refine_leaves(qd_states *states, qd_slot state, double now, double span) {
    qd_instance *instance = states->integrator.instance;
    if (states->pace < 1 || (states->members[state].flags & QD_IS_PAIRED))
        return false;
    qd_closure closure = qd_closure_of(&instance->evaluator, state);
    bool has_any = false;
    for (uint32_t i = 0; i < closure.leaf_count; i++) {
        qd_slot leaf = closure.leaves[i];
        qd_taylor q = states->quantized[leaf];
        qd_taylor_advance(&q, QD_MAX_ORDER - 1, now);
        if (leaf != state && qd_is_single(states, leaf) && q.c[1] != 0 &&
            fabs(q.c[1]) * span < BANDS_TO_BARRIER * q.remainder &&
            qd_note_feature(instance, leaf, &q, span, q.remainder) &&
            4 * qd_instance_quantum(instance, leaf, qd_taylor_at(&instance->segments[leaf], now)) <
                q.remainder) {
            qd_states_restart(states, leaf, now);
            has_any = true;
        }
    }
    if (has_any)
        qd_states_resend(states, state, now);
    return has_any;
}

double qd_states_trust(qd_states *states, qd_slot state, const qd_taylor *rate, double span,
                       double wanted) {
    const qd_instance *instance = states->integrator.instance;
    double now = rate->origin, shortest = qd_shortest_span(instance, now);
    double band = states->quantized[state].remainder, remainder = rate->remainder;
    bool is_polynomial = states->members[state].flags & QD_IS_POLYNOMIAL;
    for (double last_excess = 0; wanted > shortest;) {
        for (int k = 0; k <= states->order && is_polynomial; k++)
            remainder *= wanted / span;
        double excess = remainder * wanted / band;
        if (excess <= 1) {
            if (!is_polynomial && last_excess > QUANTA_OF_BARRIER && last_excess < INFINITY &&
                refine_leaves(states, state, now, wanted))
                return -1;
            break;
        }
        last_excess = excess;
        if (isinf(excess) && !is_polynomial && qd_states_meet_edge(states, state, now, wanted))
            return -1;
        if (wanted > span / 2) {
            /* A polynomial's remainder is known to fall with the order, and needs no second look.
             */
            double cut = qd_span_cut(excess, states->order + 2);
            wanted *= cut;
            if (is_polynomial && cut > 1.0 / QD_SPAN_FACTOR)
                break;
        }
        qd_taylor shorter;
        qd_states_expand(states, state, now, span = wanted, &shorter);
        remainder = shorter.remainder;
    }
    if (!is_polynomial)
        look_for_pole(states, state, now, wanted);
    return wanted;
}

typedef struct sampling {
    qd_states *states;
    qd_slot state;
    double now;
    qd_taylor *rate;
} sampling;

/* A derivative without a value is left to the caller. */
static double excess_of_samples(void *context, double span) {
    const sampling *it = context;
    qd_states_expand(it->states, it->state, it->now, span, it->rate);
    if (!isfinite(it->rate->c[0]))
        return 0;
    return it->rate->remainder * span / it->states->quantized[it->state].remainder;
}

double qd_states_sample(qd_states *states, qd_slot state, double now, double span,
                        qd_taylor *rate) {
    sampling it = {states, state, now, rate};
    /* Only a derivative whose arguments rest has a remainder beyond the longest sampled span. */
    double longest = states->frame.longest_sampled_span;
    if (span > longest && excess_of_samples(&it, span) <= 1)
        return span;
    return qd_fit_span(excess_of_samples, &it, qd_min(span, longest),
                       qd_shortest_span(states->integrator.instance, now), states->order + 2);
}

double qd_states_approach_feature(qd_states *states, qd_slot state, double wait, double now) {
    if (states->pace < 1)
        return wait;
    qd_derivative derivative = derivative_of(states, state);
    const qd_taylor *q = derivative.segment;
    double found = qd_find_feature(&derivative, now, now + wait, q->remainder);
    if (found >= now + wait)
        return wait;
    /* The state steps while a tenth of the way is left, unless x may then be beyond the feature. */
    states->members[state].flags |= QD_IS_FIRM;
    bool is_far =
        fabs(qd_taylor_at(q, found) - qd_taylor_at(q, now)) > 10 * QD_STRAY * q->remainder;
    return is_far ? 0.9 * (found - now) : 0;
}

bool qd_states_outrun_clock(qd_states *states, qd_slot state, const qd_taylor *rate) {
    qd_instance *instance = states->integrator.instance;
    qd_taylor *x = &instance->segments[state];
    const qd_taylor *q = &states->quantized[state];
    double now = rate->origin, shortest = qd_shortest_span(instance, now);
    qd_taylor next = {.c = {qd_taylor_at(x, now)}, .origin = now, .remainder = x->remainder},
              later = *q;
    qd_polynomial_integrate(rate->c, states->order, next.c);
    qd_taylor_advance(&later, QD_MAX_ORDER - 1, now);
    double gap = qd_polynomial_at(next.c, QD_TAYLOR_DEGREE, shortest) -
                 qd_polynomial_at(later.c, QD_MAX_ORDER - 1, shortest);
    if (fabs(gap) <= QD_STRAY * q->remainder)
        return false;
    if (!(states->members[state].flags & QD_IS_POLYNOMIAL) &&
        qd_states_meet_edge(states, state, now, shortest))
        return true;
    if (q->origin == now) {
        *x = (qd_taylor){.c = {next.c[0]}, .origin = now, .remainder = x->remainder};
        qd_states_slow_down(states, state, now);
    } else {
        *x = next;
        states->members[state].flags |= QD_IS_FIRM;
        qd_schedule(&states->integrator.population, state, now);
    }
    return true;
}

void qd_states_check_chatter(qd_states *states, qd_slot state, const qd_taylor *rate, double wait) {
    qd_instance *instance = states->integrator.instance;
    uint16_t *suspicion = &states->members[state].suspicion;
    qd_taylor old = instance->segments[state];
    qd_taylor_advance(&old, QD_TAYLOR_DEGREE, rate->origin);
    double remainder = isinf(rate->remainder) ? 0 : rate->remainder; /* that is an edge or a pole */
    if (wait < QD_TINY_STEP * rate->origin &&
        remainder + fabs(rate->c[0] - old.c[1]) > fabs(rate->c[0]) / 2)
        *suspicion += SUSPICION_A_DOUBT;
    else if (*suspicion > 0)
        --*suspicion;
    if (*suspicion <= MOST_SUSPICION)
        return;
    /* A very stiff derivative jumps at each step of a neighbour, however smooth it is. */
    if (qd_is_very_stiff(instance, qd_states_diagonal(states, state, rate->origin)))
        *suspicion = 0;
    else
        qd_instance_stop_chatter(instance, rate->origin, state);
}
