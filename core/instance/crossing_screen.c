/* With z = offset + sum g x, and each x within d of its chord, z is within sum |g| d of its own
 * chord. Motion that the states have in common cancels in that chord, as where bodies fall side by
 * side.
 *
 * The candidates of a `for` loop read neighbouring states. They make a *run*, whose sums are vector
 * loops over plain arrays. */
#include "instance/crossing_screen.h"

#include "base/vectorized.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_TERMS = 6,         /* a distance along a line in space */
    GROUP = 16,             /* of candidates that are passed over together */
    FEWEST_CANDIDATES = 16, /* with fewer, the loops' overheads outweigh the detectors' work */
};

/* Of the terms of z: far above the round-off of either way to add them up. */
static const double round_off = 0x1p-44;

typedef struct candidate {
    uint32_t shape, member, term_count;
    qd_slot states[MOST_TERMS];
    bool is_linearized; /* its gains and its offset are those of the present discrete values */
} candidate;

struct qd_crossing_screen {
    qd_instance *instance;
    qd_zero_crossing *detectors;
    uint32_t *places; /* by detector: among the candidates, or QD_NONE */
    candidate *candidates;
    uint32_t count, run_count;
    uint32_t *run_starts;
    qd_slot_range states;
    qd_slot *wanted;
    bool is_outdated;

    /* By candidate. The range is empty unless it was screened in the last step. */
    double *gains[MOST_TERMS], *offsets, *lows, *highs;
    double *farthest;   /* as the detector's scale */
    double *clearances; /* filled up to whole groups with positive ones */
};

/* ---- A step ---- */

/* Just after a crossing, in a hysteresis and between rebounds, the detector has more to watch. */
static bool is_at_ease(const qd_zero_crossing *detector) {
    return detector->forecast.time == INFINITY && detector->has_been_inside &&
           !detector->is_stale && !detector->is_in_hysteresis && detector->crossings.rebounds == 0;
}

static void linearize(qd_crossing_screen *screen, uint32_t place, double now) {
    qd_instance *instance = screen->instance;
    candidate *it = &screen->candidates[place];
    uint32_t node = screen->detectors[it->member].node;
    for (uint32_t k = 0; k < it->term_count; k++)
        instance->frame.values[it->states[k]] = 0;
    screen->offsets[place] = qd_evaluate(&instance->evaluator, &instance->frame, node, now);
    const double *partials = qd_leaf_partials(&instance->evaluator, &instance->frame, node, now);
    for (uint32_t k = 0; k < it->term_count; k++)
        screen->gains[k][place] = partials[k];
    it->is_linearized = true;
}

/* How far `count` candidates of one run stay inside their ranges, as far as detectors look: by
 * `overhang` of the step beyond its end. Not positive if anything is NaN. `terms` is a constant,
 * and those of them that the candidates lack have no gain. */
QD_INLINE void measure_with(const qd_crossing_screen *screen, const qd_chords *chords,
                            double overhang, size_t first, size_t count, int terms) {
    /* Markov's inequality: the slope of a deviation of degree n is at most 2 n^2 times its size. */
    const double steepest = 2 * 12 * 12;
    const qd_crossing_screen own = *screen; /* which the stores cannot change */
    const qd_chords step = *chords;
    const candidate leader = own.candidates[first];
    QD_INDEPENDENT
    for (size_t i = 0, place = first; i < count; i++, place++) {
        double start = own.offsets[place], end = start, deviation = round_off * fabs(start);
        QD_UNROLL
        for (int k = 0; k < terms; k++) {
            size_t state = leader.states[k] + i;
            double gain = own.gains[k][place];
            start += gain * step.before[state];
            end += gain * step.after[state];
            deviation +=
                fabs(gain) * (step.deviations[state] + round_off * fabs(step.after[state]));
        }
        double at_start = qd_min(start - own.lows[place], own.highs[place] - start);
        double at_end = qd_min(end - own.lows[place], own.highs[place] - end);
        double beyond = overhang * (fabs(end - start) + steepest * deviation);
        own.clearances[place] = qd_min(at_start, at_end) - deviation - beyond;
        own.farthest[place] = qd_max(at_start, own.farthest[place]);
    }
}

QD_VECTORIZED static void measure(const qd_crossing_screen *screen, const qd_chords *chords,
                                  double overhang, size_t first, size_t count) {
    uint32_t terms = screen->candidates[first].term_count;
    if (terms == 1)
        measure_with(screen, chords, overhang, first, count, 1);
    else if (terms == 2)
        measure_with(screen, chords, overhang, first, count, 2);
    else
        measure_with(screen, chords, overhang, first, count, MOST_TERMS);
}

static bool is_screened(const qd_crossing_screen *screen, uint32_t place) {
    return screen->lows[place] < screen->highs[place];
}

/* Screens a candidate that was not, if it is clear of its edges. */
static bool admit(qd_crossing_screen *screen, uint32_t place, const qd_chords *chords,
                  double overhang) {
    qd_zero_crossing *detector = &screen->detectors[screen->candidates[place].member];
    if (!is_at_ease(detector))
        return false;
    if (!screen->candidates[place].is_linearized)
        linearize(screen, place, chords->begin);
    screen->lows[place] = detector->range.low;
    screen->highs[place] = detector->range.high;
    screen->farthest[place] = detector->scale;
    measure(screen, chords, overhang, place, 1);
    detector->is_screened = true;
    detector->is_calm = false;
    return screen->clearances[place] > 0;
}

/* Leaves a candidate to its detector. */
static void release(qd_crossing_screen *screen, uint32_t place) {
    qd_zero_crossing *detector = &screen->detectors[screen->candidates[place].member];
    if (is_screened(screen, place))
        detector->scale = qd_max(screen->farthest[place], detector->scale);
    detector->is_screened = false;
    screen->lows[place] = screen->highs[place] = 0;
}

static void want_states(const qd_crossing_screen *screen, uint32_t place, qd_subset *wanted) {
    const candidate *it = &screen->candidates[place];
    for (uint32_t k = 0; k < it->term_count; k++)
        screen->wanted[wanted->count++] = it->states[k];
}

/* Up to the first group from `place` on that has a candidate without clearance. */
QD_VECTORIZED static uint32_t pass_clear_groups(const qd_crossing_screen *screen, uint32_t place) {
    for (; place < screen->count; place += GROUP) {
        const double *clearances = screen->clearances + place;
        int64_t clear = 0;
#pragma GCC unroll 1
        for (size_t i = 0; i < GROUP; i++)
            clear += clearances[i] > 0;
        if (clear < GROUP)
            break;
    }
    return place;
}

qd_subset qd_crossing_screen_step(qd_crossing_screen *screen, const qd_chords *chords) {
    double overhang =
        qd_watched_span(chords->begin, chords->end) / (chords->end - chords->begin) - 1;
    for (const uint32_t *start = screen->run_starts; start < screen->run_starts + screen->run_count;
         start++)
        measure(screen, chords, overhang, start[0], start[1] - start[0]);
    qd_subset wanted = {screen->wanted, 0};
    for (uint32_t place = 0; (place = pass_clear_groups(screen, place)) < screen->count;) {
        for (uint32_t end = place + GROUP; place < end; place++) {
            if (screen->clearances[place] > 0 ||
                (!is_screened(screen, place) && admit(screen, place, chords, overhang)))
                continue;
            release(screen, place);
            want_states(screen, place, &wanted);
        }
    }
    screen->is_outdated = false;
    return wanted;
}

qd_subset qd_crossing_screen_lift(qd_crossing_screen *screen) {
    qd_subset wanted = {screen->wanted, 0};
    for (uint32_t place = 0; place < screen->count; place++) {
        release(screen, place);
        want_states(screen, place, &wanted);
    }
    screen->is_outdated = false;
    return wanted;
}

void qd_crossing_screen_forget(qd_crossing_screen *screen, uint32_t member) {
    uint32_t place = screen->places[member];
    if (place == QD_NONE)
        return;
    candidate *it = &screen->candidates[place];
    it->is_linearized = false;
    if (!screen->detectors[member].is_screened)
        return;
    release(screen, place);
    screen->is_outdated = true;
    qd_activate(&screen->instance->owners[it->states[0]]->population, 0);
}

bool qd_crossing_screen_is_outdated(const qd_crossing_screen *screen) {
    return screen->is_outdated;
}

qd_slot_range qd_crossing_screen_states(const qd_crossing_screen *screen) {
    return screen->states;
}

/* ---- Making ---- */

/* Switches and sliding surfaces look at their segments during events. */
bool qd_may_be_screened(qd_instance *instance, uint32_t node) {
    const qd_system *system = instance->system;
    qd_facts facts = qd_facts_of(system, node);
    const qd_shape *shape = qd_shape_of(system, node);
    if (facts.form != QD_AFFINE || facts.reads_time || facts.reads_aggregate || facts.reads_relay ||
        shape->is_mixed || shape->is_surface)
        return false;
    qd_closure closure = qd_closure_of(&instance->evaluator, node);
    bool may = closure.leaf_count > 0 && closure.leaf_count <= MOST_TERMS;
    for (uint32_t k = 0; k < closure.leaf_count && may; k++)
        may = closure.leaves[k] < system->state_count;
    return may;
}

uint32_t qd_count_screenable(qd_instance *instance) {
    const qd_dependencies *graph = instance->system->graph;
    uint32_t count = 0;
    for (uint32_t member = 0; member < graph->crossing_count; member++)
        count += qd_may_be_screened(instance, graph->crossings[member]);
    return count >= FEWEST_CANDIDATES ? count : 0;
}

static int compare_candidates(const void *a, const void *b) {
    const candidate *left = a, *right = b;
    if (left->shape != right->shape)
        return left->shape < right->shape ? -1 : 1;
    return (left->member > right->member) - (left->member < right->member);
}

static void list_candidates(qd_crossing_screen *screen) {
    qd_instance *instance = screen->instance;
    candidate *next = screen->candidates;
    qd_slot least = QD_NONE, most = 0;
    for (uint32_t member = 0; member < instance->system->graph->crossing_count; member++) {
        uint32_t node = screen->detectors[member].node;
        screen->places[member] = QD_NONE;
        if (!qd_may_be_screened(instance, node))
            continue;
        qd_closure closure = qd_closure_of(&instance->evaluator, node);
        *next = (candidate){.shape = instance->system->nodes[node].shape,
                            .member = member,
                            .term_count = closure.leaf_count};
        for (uint32_t k = 0; k < MOST_TERMS; k++) {
            qd_slot state = next->states[k] = closure.leaves[k < closure.leaf_count ? k : 0];
            least = state < least ? state : least;
            most = state > most ? state : most;
        }
        next++;
    }
    screen->states = (qd_slot_range){least, most - least + 1};
    qsort(screen->candidates, screen->count, sizeof *next, compare_candidates);
}

static bool continues_run(const candidate *last, const candidate *next) {
    bool continues = next->term_count == last->term_count;
    for (uint32_t k = 0; k < next->term_count && continues; k++)
        continues = next->states[k] == last->states[k] + 1;
    return continues;
}

static void find_runs(qd_crossing_screen *screen) {
    for (uint32_t place = 0; place < screen->count; place++) {
        const candidate *it = &screen->candidates[place];
        screen->places[it->member] = place;
        if (place == 0 || !continues_run(it - 1, it))
            screen->run_starts[screen->run_count++] = place;
    }
    screen->run_starts[screen->run_count] = screen->count;
}

qd_crossing_screen *qd_crossing_screen_make(qd_instance *instance, qd_zero_crossing *detectors) {
    qd_arena *arena = &instance->arena;
    uint32_t count = qd_count_screenable(instance),
             detector_count = instance->system->graph->crossing_count;
    qd_crossing_screen *screen = count > 0 ? QD_NEW(arena, qd_crossing_screen, 1) : NULL;
    if (!screen)
        return NULL;
    *screen = (qd_crossing_screen){.instance = instance,
                                   .detectors = detectors,
                                   .places = QD_NEW(arena, uint32_t, detector_count),
                                   .candidates = QD_NEW(arena, candidate, count),
                                   .count = count,
                                   .run_starts = QD_NEW(arena, uint32_t, count + 1),
                                   .wanted = QD_NEW(arena, qd_slot, (size_t)MOST_TERMS * count),
                                   .offsets = QD_NEW(arena, double, count),
                                   .lows = QD_NEW(arena, double, count),
                                   .highs = QD_NEW(arena, double, count),
                                   .farthest = QD_NEW(arena, double, count),
                                   .clearances = QD_NEW(arena, double, count + GROUP)};
    for (int k = 0; k < MOST_TERMS; k++)
        screen->gains[k] = QD_NEW(arena, double, count);
    if (arena->exhausted)
        return NULL;
    for (size_t i = count; i < count + GROUP; i++)
        screen->clearances[i] = 1;
    list_candidates(screen);
    find_runs(screen);
    return screen;
}
