#include "classic/trace.h"

#include "instance/publish.h"
#include "instance/state_events.h"
#include "math/polynomial.h"

#include <math.h>

enum {
    MAX_PIECES = 64
};

/* The part of the tolerance that a segment may stray from the dense output. */
static const double segment_tolerance = 0.25;

static void start_screening(qd_trace *trace) {
    const qd_ode *ode = trace->stepper->ode;
    qd_instance *instance = ode->instance;
    trace->screen = qd_state_events_screen(instance->state_events);
    if (!trace->screen)
        return;
    trace->deviations = qd_stepper_array(trace->stepper);
    trace->room = qd_stepper_array(trace->stepper);
    for (qd_slot state = 0; state < ode->size && !instance->arena.exhausted; state++)
        if (qd_state_events_may_screen(instance->state_events, state))
            trace->served[state] = QD_WATCHED | QD_WATCHED_CLOSELY;
}

void qd_trace_init(qd_trace *trace, const qd_stepper *stepper) {
    qd_arena *arena = &stepper->ode->instance->arena;
    uint32_t size = stepper->ode->size;
    *trace = (qd_trace){
        .stepper = stepper,
        .indices = QD_NEW(arena, uint32_t, size),
        .is_traced = QD_NEW(arena, bool, size),
        .served = QD_NEW(arena, uint8_t, size),
        .curves = QD_NEW(arena, qd_dense_output, size),
        .first_rates = qd_stepper_array(stepper),
    };
    if (stepper->ode->is_whole)
        start_screening(trace);
}

static void add(qd_trace *trace, uint32_t index) {
    if (!trace->is_traced[index])
        trace->indices[trace->count++] = index;
    trace->is_traced[index] = true;
}

/* Traces these beside the lasting ones, in place of any others. With a screen, a state is its own
 * index. */
static void trace_for_now(qd_trace *trace, qd_subset wanted) {
    while (trace->count > trace->lasting_count)
        trace->is_traced[trace->indices[--trace->count]] = false;
    for (uint32_t i = 0; i < wanted.count; i++)
        add(trace, wanted.states[i]);
}

/* The same test as below for a stepper of all states, as a vector loop. */
static bool has_new_audience(const qd_trace *trace) {
    const qd_ode *ode = trace->stepper->ode;
    const uint8_t *audiences = ode->instance->audiences;
    uint8_t unserved = 0;
    for (size_t i = 0; i < ode->size; i++)
        unserved |= audiences[i] & (uint8_t)~trace->served[i];
    return unserved != 0;
}

void qd_trace_add_audiences(qd_trace *trace) {
    const qd_ode *ode = trace->stepper->ode;
    trace_for_now(trace, (qd_subset){0});
    if (ode->is_whole && !has_new_audience(trace))
        return;
    for (uint32_t i = 0; i < ode->size && trace->count < ode->size; i++) {
        if (ode->instance->audiences[ode->states[i]] & ~trace->served[i]) {
            add(trace, i);
            trace->served[i] = UINT8_MAX;
        }
    }
    trace->lasting_count = trace->count;
}

static void screen_step(qd_trace *trace) {
    const qd_stepper *stepper = trace->stepper;
    qd_slot_range states = qd_crossing_screen_states(trace->screen);
    qd_dense_deviations(&stepper->dense, states.first, states.count, trace->deviations,
                        trace->room);
    qd_chords chords = {stepper->begin, stepper->end, stepper->before, stepper->after,
                        trace->deviations};
    trace_for_now(trace, qd_crossing_screen_step(trace->screen, &chords));
}

/* Puts the segments over a window that starts `now` into the instance. Returns the worst misfit
 * over its tolerance. */
static double fit_segments(const qd_trace *trace, double now, qd_window window) {
    const qd_stepper *stepper = trace->stepper;
    const qd_ode *ode = stepper->ode;
    double worst = 0;
    for (uint32_t i = 0; i < trace->count; i++) {
        uint32_t index = trace->indices[i];
        qd_taylor *segment = &ode->instance->segments[ode->states[index]];
        double misfit = qd_fit_segment(&trace->curves[i], trace->degree, &window, segment);
        segment->origin = now;
        segment->remainder = INFINITY;
        double size = qd_max(fabs(stepper->before[index]), fabs(stepper->after[index]));
        if (misfit > 0)
            worst = qd_max(misfit / qd_ode_tolerance(ode, index, size), worst);
    }
    return worst;
}

/* After an event, zero-crossing detectors tell a rebound from chatter by the slope with which a
 * segment starts. */
static void correct_first_slopes(qd_trace *trace) {
    const qd_stepper *stepper = trace->stepper;
    qd_ode_rates(stepper->ode, stepper->begin, stepper->before, trace->first_rates);
    for (uint32_t i = 0; i < trace->count; i++) {
        double *c = trace->curves[i].c;
        double slope =
            stepper->pace * (stepper->end - stepper->begin) * trace->first_rates[trace->indices[i]];
        c[2] += c[1] - slope;
        c[1] = slope;
    }
}

/* The misfit of a piece falls with the sixth power of its length. */
static unsigned pieces_for(const qd_stepper *stepper, double misfit) {
    double shortest = 16 * qd_shortest_span(stepper->ode->instance, stepper->end);
    unsigned pieces = 1;
    for (; pieces < MAX_PIECES && (pieces + 1) * shortest < stepper->end - stepper->begin;
         pieces++) {
        double cube = pieces * pieces * pieces;
        if (!(misfit > segment_tolerance * cube * cube))
            break;
    }
    return pieces;
}

void qd_trace_step(qd_trace *trace, bool is_first) {
    const qd_stepper *stepper = trace->stepper;
    trace->pieces = 1;
    if (trace->screen)
        screen_step(trace);
    if (trace->count == 0)
        return;
    trace->degree = stepper->dense.degree > 2 ? stepper->dense.degree : 2;
    for (uint32_t i = 0; i < trace->count; i++)
        qd_dense_curve(&stepper->dense, trace->indices[i], &trace->curves[i]);
    if (is_first && stepper->misses_first_slope)
        correct_first_slopes(trace);
    trace->pieces =
        pieces_for(stepper, fit_segments(trace, stepper->begin,
                                         qd_window_of(0, 1, stepper->end - stepper->begin)));
}

void qd_trace_sketch(const qd_trace *trace, const qd_slot *slots, uint32_t count) {
    const qd_stepper *stepper = trace->stepper;
    qd_window whole = qd_window_of(0, 1, stepper->end - stepper->begin);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t index = qd_ode_index(stepper->ode, slots[i]);
        if (index == QD_NONE || trace->is_traced[index])
            continue;
        qd_dense_output curve;
        qd_taylor *segment = &stepper->ode->instance->segments[slots[i]];
        qd_dense_curve(&stepper->dense, index, &curve);
        qd_fit_segment(&curve, stepper->dense.degree, &whole, segment);
        segment->origin = stepper->begin;
    }
}

static void publish(const qd_trace *trace, double now, double expiry) {
    const qd_ode *ode = trace->stepper->ode;
    for (uint32_t i = 0; i < trace->count; i++) {
        qd_slot state = ode->states[trace->indices[i]];
        ode->instance->expiries[state] = expiry;
        if (ode->instance->audiences[state])
            qd_instance_publish(ode->instance, state, now, true);
    }
}

double qd_trace_piece(qd_trace *trace, double now) {
    const qd_stepper *stepper = trace->stepper;
    double until = stepper->end;
    if (trace->pieces > 1) {
        double length = (stepper->end - stepper->begin) / trace->pieces;
        until = now + 1.5 * length > until ? until : now + length;
        fit_segments(trace, now,
                     qd_window_of(qd_step_fraction(stepper, now), qd_step_fraction(stepper, until),
                                  until - now));
    }
    publish(trace, now, until);
    return until;
}

void qd_trace_stand_still(qd_trace *trace, double now, double until) {
    const qd_ode *ode = trace->stepper->ode;
    if (trace->screen)
        trace_for_now(trace, qd_crossing_screen_lift(trace->screen));
    for (uint32_t i = 0; i < trace->count; i++)
        ode->instance->segments[ode->states[trace->indices[i]]] = (qd_taylor){
            .c = {trace->stepper->after[trace->indices[i]]}, .origin = now, .remainder = INFINITY};
    publish(trace, now, until);
}

void qd_trace_archive(qd_trace *trace, qd_archive *archive) {
    QD_ARCHIVE(archive, trace->count);
    QD_ARCHIVE_SAVED(archive, trace);
    QD_ARCHIVE_ITEMS(archive, trace->indices, trace->count);
    QD_ARCHIVE_ITEMS(archive, trace->curves, trace->count);
    QD_ARCHIVE_ITEMS(archive, trace->is_traced, trace->stepper->ode->size);
}
