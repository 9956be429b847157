/* Members that are quantized but not integrated. Their q is a copy of their leading terms.
 *
 * For a state, a band on p = x - q bounds the error however stiff the model is, since x integrates
 * all that q misses. For a signal s it does not. The error e of the states obeys e' = J e - B p,
 * with p = s - q and B the partial derivatives in s, and so tends to J^-1 B p. That is without
 * bound in a loop of gain near 1: states that follow q take s along, and p never leaves its band.
 *
 * So a signal in a feedback loop also keeps the integral D of p, and steps when B D comes to a
 * quantum of one of its readers. Each new q has an offset that works D off, as in a sigma-delta
 * modulator. Then z = e + B D obeys z' = J (z - B D): the error equation of quantized states, with
 * B D for their p. At worst the signal steps with each of its operands, as if it were not there.
 *
 * That bound needs no band on p. So an aggregate, each of whose steps costs a transition of all its
 * readers, may stray beyond its band while B D is a small part of a quantum for every one of them.
 * Their equations are not linear, though, and the term in p^2 does not cancel. That keeps |p / s|
 * below the square root of rtol. */
#include "signals.h"

#include "band.h"
#include "sensitivity.h"

#include <float.h>

enum {
    STEPS_IN_MEAN = 8,           /* a running one, since events make single steps erratic */
    STEPS_BETWEEN_MEASURES = 32, /* of the sensitivity, each of which costs several steps */
    MOST_QUANTA_KEPT = 4,        /* of B D */
    SPAN_DIVISOR = 4,            /* a remainder falls at least with the square of the span */
    ROUND_OFF_UNITS = 8,         /* of a signal, below which no band is any use */
};

/* Beyond its band, the share of a quantum that B D may come to. With an offset it may stay there,
 * and sensitivities are known within a factor of two. */
static const double straying_quanta = 0.25;

/* Of the square root of rtol. The term in p^2 then is a thirtieth of the band at most. */
static const double straying_share = 0.25;

static bool is_algebraic(const qd_states *states, qd_slot slot) {
    return slot >= states->evaluator.system->leaves_end;
}

static bool is_sampled(const qd_states *states, qd_slot slot) {
    return is_algebraic(states, slot) &&
           qd_facts_of(states->evaluator.system, qd_member_node(states, slot)).form == QD_OPAQUE;
}

/* The signal around the present, which lowers `*until` if it holds no longer. For a leaf, the
 * owner's next segment comes before this one fails. */
static qd_taylor segment_of(qd_states *states, qd_slot slot, double now, double span,
                            double *until) {
    if (is_algebraic(states, slot))
        return qd_shared_expand(states->shared, slot, now, span, until);
    qd_taylor segment = states->integrator.instance->segments[slot];
    segment.remainder = 0;
    qd_taylor_advance(&segment, QD_TAYLOR_DEGREE, now);
    return segment;
}

/* Samples that are too close together give no derivatives. */
static qd_taylor leading_terms_of(qd_states *states, qd_slot slot, double now) {
    double span = qd_max(qd_signal_at(states, slot)->sampled_span,
                         qd_shortest_span(states->integrator.instance, now));
    return segment_of(states, slot, now, span, &(double){INFINITY});
}

/* A relay has no tolerance of its own but the relative one. */
static double quantum_beneath(void *context, qd_slot slot, double value) {
    const qd_states *states = context;
    const qd_instance *instance = states->integrator.instance;
    if (!is_algebraic(states, slot))
        return qd_instance_quantum(instance, slot, value);
    if (!(states->members[slot].flags & QD_IS_SIGNAL))
        return instance->rtol * fabs(value);
    return value == 0 ? qd_signal_at(states, slot)->finest : qd_signal_at(states, slot)->band;
}

void qd_signals_share(qd_states *states, qd_instance *instance) {
    qd_shared_basis basis = {.frame = &states->frame,
                             .segments = states->quantized,
                             .kind = QD_QUANTIZED,
                             .degree = states->order,
                             .duration = &instance->duration,
                             .quantum = quantum_beneath,
                             .context = states,
                             .evaluations = &states->integrator.evaluations};
    states->shared =
        qd_shared_make(instance->system, instance->program->kernels, basis, &instance->arena);
    states->discontinuous = QD_NEW(&instance->arena, qd_slot, instance->system->state_count);
}

/* An algebraic signal has the relative tolerance, but is no coarser than its operands' quanta make
 * it, as a constant term would have it, and no finer than any one of their absolute tolerances. */
static double band_of(qd_states *states, qd_slot slot, double value, double now) {
    const qd_instance *instance = states->integrator.instance;
    if (!is_algebraic(states, slot))
        return qd_instance_quantum(instance, slot, value);
    qd_resolution resolution = qd_shared_resolution(states->shared, slot, now);
    double finest = resolution.finest > 0 ? resolution.finest : instance->atol;
    qd_signal_at(states, slot)->finest = finest;
    double band = qd_max(qd_min(instance->rtol * fabs(value), resolution.total), finest);
    return qd_max(band, qd_max(ROUND_OFF_UNITS * DBL_EPSILON * fabs(value), DBL_MIN));
}

static void copy_leading_terms(qd_states *states, qd_slot slot, const qd_taylor *segment,
                               double now) {
    qd_taylor *q = &states->quantized[slot];
    *q = (qd_taylor){.origin = now};
    memcpy(q->c, segment->c, (size_t)states->order * sizeof *q->c);
    qd_signal_at(states, slot)->band = band_of(states, slot, segment->c[0], now);
    qd_signal_at(states, slot)->stepped_at = now;
}

/* Brings D up to the present. A new p must follow before time moves on. */
static void integrate_difference(qd_signal *signal, double now) {
    double h = now - signal->difference.origin, mean = 0;
    for (int k = QD_TAYLOR_DEGREE; k >= 0; k--)
        mean = mean * h + signal->difference.c[k] / (k + 1);
    signal->integral += isfinite(mean) ? mean * h : 0;
    signal->difference.origin = now;
}

static bool may_stray(const qd_signal *signal) {
    return signal->sensitivity.overall > 0 &&
           signal->sensitivity.overall * fabs(signal->integral) <= 2 * straying_quanta;
}

static double widest_band(const qd_states *states, const qd_signal *signal) {
    double rtol = states->integrator.instance->rtol;
    return signal->band * (rtol > 0 ? qd_max(straying_share / sqrt(rtol), 1) : 1);
}

/* The offset of a new q, which takes at most half of the band, or of how far the last q strayed. */
static double correction_of(qd_signal *signal, double strayed) {
    double quanta = fabs(signal->sensitivity.in_loop * signal->integral), room = signal->band;
    if (may_stray(signal)) {
        quanta = fabs(signal->sensitivity.overall * signal->integral) / straying_quanta;
        room = qd_max(strayed, room);
    } else if (quanta == 0) {
        signal->integral = 0; /* the band has bounded its effect */
    } else if (quanta > MOST_QUANTA_KEPT) {
        /* It was gathered while the readers were far less sensitive, and did them no such harm. */
        signal->integral *= MOST_QUANTA_KEPT / quanta;
    }
    double offset = qd_min(fabs(signal->integral) / (QD_STEPS_TO_CORRECT * signal->mean_step),
                           qd_min(quanta, 1) * room / 2);
    return quanta > 0 ? copysign(offset, signal->integral) : 0;
}

/* A sensitivity in a loop that has just forced a step may be out of date. */
static bool is_due_for_measure(qd_signal *signal) {
    const double nearly_a_quantum = 0.9;
    bool is_due = signal->sensitivity.overall > 0 && ++signal->steps % STEPS_BETWEEN_MEASURES == 0;
    return is_due || fabs(signal->sensitivity.in_loop * signal->integral) > nearly_a_quantum;
}

qd_taylor qd_signal_series(const qd_integrator *integrator, qd_slot slot) {
    const qd_states *states = (const qd_states *)integrator;
    const qd_signal *signal = qd_signal_at(states, slot);
    qd_taylor series = states->quantized[slot];
    qd_taylor_advance(&series, QD_TAYLOR_DEGREE, signal->difference.origin);
    for (int k = 0; k < QD_TAYLOR_TERMS; k++)
        series.c[k] += signal->difference.c[k];
    series.remainder = signal->band;
    return series;
}

void qd_signal_reset(qd_states *states, qd_slot slot, double now) {
    if (is_algebraic(states, slot))
        qd_shared_forget(states->shared, qd_shared_node_of(states->evaluator.system, slot));
    qd_taylor segment = leading_terms_of(states, slot, now);
    copy_leading_terms(states, slot, &segment, now);
    qd_signal_at(states, slot)->difference = (qd_taylor){.origin = now};
    qd_signal_at(states, slot)->integral = 0;
}

bool qd_signal_step(qd_states *states, qd_slot slot, double now) {
    qd_signal *signal = qd_signal_at(states, slot);
    qd_taylor segment = leading_terms_of(states, slot, now);
    double strayed = fabs(segment.c[0] - qd_taylor_at(&states->quantized[slot], now));
    bool is_firm = states->members[slot].flags & QD_IS_FIRM;
    if (!is_firm && (strayed < signal->band / 2 || may_stray(signal)))
        return false;
    integrate_difference(signal, now);
    signal->mean_step += (now - signal->stepped_at - signal->mean_step) / STEPS_IN_MEAN;
    copy_leading_terms(states, slot, &segment, now);
    if (is_due_for_measure(signal))
        signal->sensitivity = qd_measure_sensitivity(states, slot, now);
    states->quantized[slot].c[0] +=
        correction_of(signal, qd_min(strayed, widest_band(states, signal)));
    return true;
}

/* When |D| passes a limit, up to `span`. If it is beyond already, it must not grow. */
static double integral_exit(const qd_signal *signal, double limit, double span, double shortest) {
    double d[QD_TAYLOR_TERMS] = {signal->integral};
    qd_polynomial_integrate(signal->difference.c, QD_TAYLOR_DEGREE - 1, d);
    if (fabs(d[0]) >= limit && d[0] * d[1] > 0)
        return 0;
    return qd_band_exit(d, QD_TAYLOR_DEGREE, qd_max(limit, fabs(d[0])), span, shortest);
}

static double band_exit(const qd_signal *signal, double band, double span, double shortest) {
    const double *p = signal->difference.c;
    return fabs(p[0]) > band ? 0 : qd_band_exit(p, QD_TAYLOR_DEGREE, band, span, shortest);
}

/* When the signal has to step, up to `span`. */
static double find_exit(const qd_states *states, const qd_signal *signal, double span,
                        double shortest) {
    double exit = band_exit(signal, signal->band, span, shortest);
    if (exit < span && may_stray(signal)) {
        double limit = straying_quanta / signal->sensitivity.overall;
        double far = band_exit(signal, widest_band(states, signal), span, shortest);
        exit = qd_max(far > 0 ? integral_exit(signal, limit, far, shortest) : 0, exit);
    }
    if (signal->sensitivity.in_loop > 0 && exit > 0)
        exit = integral_exit(signal, 1 / signal->sensitivity.in_loop, exit, shortest);
    return exit;
}

/* Whether a series stands for the signal over a span, in its band and in B D. */
static bool is_close_enough(const qd_signal *signal, const qd_taylor *series, double span) {
    return series->remainder <= signal->band &&
           series->remainder * span * signal->sensitivity.in_loop <= 1;
}

/* The signal's series, and in `*span` how far ahead to follow it. Samples hold for their own span
 * only, so they are taken anew until they are close enough. */
static qd_taylor look_ahead(qd_states *states, qd_slot slot, double now, double *span) {
    qd_signal *signal = qd_signal_at(states, slot);
    double shortest = qd_shortest_span(states->integrator.instance, now), until = INFINITY;
    if (is_algebraic(states, slot))
        qd_shared_allow(states->shared, slot, signal->band, 1 / signal->sensitivity.in_loop);
    qd_taylor series = segment_of(states, slot, now, *span, &until);
    *span = qd_min(until - now, *span);
    if (!is_sampled(states, slot))
        return series;
    while (!is_close_enough(signal, &series, *span) && *span > shortest)
        series = segment_of(states, slot, now, *span /= SPAN_DIVISOR, &until);
    signal->sampled_span = *span;
    return series;
}

void qd_signal_schedule(qd_states *states, qd_slot slot, double now) {
    const qd_instance *instance = states->integrator.instance;
    qd_signal *signal = qd_signal_at(states, slot);
    double end = instance->duration, shortest = qd_shortest_span(instance, now);
    if (!is_algebraic(states, slot))
        end = qd_min(end, instance->expiries[slot]);
    double whole = qd_max(end - now, shortest), span = whole;
    qd_taylor p = look_ahead(states, slot, now, &span), q = states->quantized[slot];
    qd_taylor_advance(&q, QD_TAYLOR_DEGREE, now);
    for (int k = 0; k < QD_TAYLOR_TERMS; k++)
        p.c[k] -= q.c[k];
    integrate_difference(signal, now);
    signal->difference = p;

    double reach = span, exit = find_exit(states, signal, span, shortest), wait = exit;
    bool is_out = exit == 0 && fabs(p.c[0]) > signal->band;
    while (!is_close_enough(signal, &p, wait) && wait > shortest) {
        wait = span = qd_min(wait, span / SPAN_DIVISOR);
        p = segment_of(states, slot, now, span, &(double){INFINITY});
    }
    qd_set_flag(&states->members[slot], QD_IS_FIRM, wait == exit && exit < reach);
    double due = is_out ? now : now + qd_max(wait, shortest);
    qd_schedule(&states->integrator.population, slot, wait < whole ? due : INFINITY);
}
