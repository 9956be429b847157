/* With n = dz/dx and the derivatives x' = f(x, t), the model moves z at the rate
 *
 *     r = n f + dz/dt at fixed x.
 *
 * A solution leaves a closed set only where r points out of it (Nagumo's theorem). The computed x
 * is off by about a quantum q in each state. With g = n df/dx, the part of that error which moves z
 * can be taken out, by going back to the edge along
 *
 *     c = n q^2 / sum (n q)^2,
 *
 * which changes r by m = g c for each unit of z. What remains makes r uncertain by
 * sum |g - m n| q. */
#include "instance/hysteresis.h"

#include "instance/dependents.h"
#include "instance/surveyor.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In resolutions of z, or quanta of a state. */
enum {
    /* The error that a state is taken to have. Tolerances bound the error of one step only. */
    LIKELY_ERROR = 4,
    /* No error is taken to be larger. A norm over many states lets one of them exceed its own. */
    BAND = 32,
    /* A segment that takes z this far needs no closer look: its wiggles are steeper than they are
     * high, by up to 2 n^2 for degree n (Markov's inequality). */
    CLEAR_REACH = 200,
    /* The first excursion to be judged again is this much smaller, and each next GROWTH times the
     * last. So a crossing is hardly late for having started at a tangent. */
    FIRST_DIVISOR = 4096,
    GROWTH = 8,
    LIKE_GRADES = 4 /* of speed, so about a fifth */
};

/* Of a sum of a few terms, and of a short run of exact steps. */
#define ROUND_OFF (64 * DBL_EPSILON)

/* How closely the slope of a segment must match r for the tolerances to say nothing about its
 * error: in general, and where z has always been smaller than they are. */
#define EXACT_MATCH 1e-9
#define FAIR_MATCH 1e-2

/* The terms of z over its range, from which on the band is a fault of its own: 3 % of that range at
 * an rtol of 1e-6. */
#define CANCELLATION 1e3

/* Of what the tolerances allow in r: a defect that chance does not make so small. */
#define SMALL_DEFECT 1e-4

/* The crossing that is being judged. Signs are such that z rises through its edge. */
typedef struct excursion {
    qd_zero_crossing *crossing;
    double time, sign, edge;
    double begin, end; /* of the leaves' segments */
    double resolution, round_off;
    double excess, slope, curvature; /* of z over its edge */
} excursion;

typedef struct rate {
    double of_model, round_off;
} rate;

void qd_hysteresis_init(qd_hysteresis *hysteresis, qd_instance *instance) {
    qd_arena *arena = &instance->arena;
    qd_slot leaves = instance->system->leaves_end;
    *hysteresis =
        (qd_hysteresis){.instance = instance,
                        .leaves = QD_NEW(arena, qd_slot, leaves),
                        .normal = QD_NEW(arena, double, leaves),
                        .correction = QD_NEW(arena, double, leaves),
                        .gradient = QD_NEW(arena, double, instance->system->continuous_end),
                        .dependents = QD_NEW(arena, uint32_t, instance->system->node_count)};
}

static void list_leaves(qd_hysteresis *self, const qd_zero_crossing *crossing) {
    qd_closure closure = qd_closure_of(&self->instance->evaluator, crossing->node);
    self->leaf_count = closure.leaf_count;
    self->reads_aggregate = qd_facts_of(self->instance->system, crossing->node).reads_aggregate;
    memcpy(self->leaves, closure.leaves, closure.leaf_count * sizeof *closure.leaves);
}

static qd_range true_range(const qd_instance *instance, const qd_zero_crossing *crossing) {
    return qd_condition_range(
        qd_shape_of(instance->system, crossing->node)->role,
        instance->frame.values[instance->system->nodes[crossing->node].target]);
}

static double slope_at(const qd_taylor *segment, double t) {
    double c[QD_TAYLOR_TERMS];
    qd_polynomial_shift(segment->c, QD_TAYLOR_DEGREE, t - segment->origin, c);
    return c[1];
}

static qd_taylor expand(qd_instance *instance, const excursion *it, double t) {
    qd_taylor z = {0};
    /* Only the coefficients are wanted. Samples for them should stay well within the step. */
    double span = qd_min(it->end - it->begin, instance->frame.longest_sampled_span) / 4;
    qd_expand(&instance->evaluator, &instance->frame, instance->segments, QD_EXACT,
              it->crossing->node, t, qd_max(span, qd_shortest_span(instance, t)), &z);
    return z;
}

/* Puts the leaves of z where they are at `t`, or would be if z were greater by `shift`. */
static void place_leaves(const qd_hysteresis *self, double t, double shift) {
    for (uint32_t i = 0; i < self->leaf_count; i++)
        self->instance->frame.values[self->leaves[i]] =
            qd_taylor_at(&self->instance->segments[self->leaves[i]], t) +
            (shift != 0 ? shift * self->correction[i] : 0);
}

static void read_leaves_of(qd_instance *instance, uint32_t node, double t) {
    qd_closure closure = qd_closure_of(&instance->evaluator, node);
    qd_instance_read(instance, t, closure.leaves, closure.leaf_count);
}

/* The closure of a state's derivative. It ends at the aggregates if the state's integrator keeps
 * them, so that a crossing does not cost a pass over all their terms. The evaluator stays cut
 * until its caller is done. */
static qd_closure cut_closure(const qd_hysteresis *self, qd_slot state) {
    qd_instance *instance = self->instance;
    bool is_cut = !self->reads_aggregate && qd_facts_of(instance->system, state).reads_aggregate &&
                  instance->owners[state]->type->aggregate;
    instance->evaluator.cuts = is_cut ? instance->system->graph->is_aggregate : NULL;
    return qd_closure_of(&instance->evaluator, state);
}

static qd_taylor aggregate_for(const qd_instance *instance, qd_slot state, qd_slot aggregate) {
    return instance->owners[state]->type->aggregate(instance->owners[state], aggregate);
}

static void read_operands(const qd_hysteresis *self, qd_slot state, double t) {
    qd_instance *instance = self->instance;
    qd_closure closure = cut_closure(self, state);
    for (uint32_t first = 0, end = 0; first < closure.leaf_count; first = ++end) {
        while (end < closure.leaf_count && closure.leaves[end] < instance->system->leaves_end)
            end++;
        qd_instance_read(instance, t, closure.leaves + first, end - first);
        if (end < closure.leaf_count) {
            qd_taylor series = aggregate_for(instance, state, closure.leaves[end]);
            instance->frame.values[closure.leaves[end]] = qd_taylor_at(&series, t);
        }
    }
    instance->evaluator.cuts = NULL;
}

static bool is_state_of_z(const qd_hysteresis *self, uint32_t i) {
    return self->leaves[i] < self->instance->system->state_count && self->normal[i] != 0;
}

/* Finds n and c at `t`. Returns false if no state moves z. Inputs count as exact. */
static bool linearize(qd_hysteresis *self, const excursion *it, double t) {
    qd_instance *instance = self->instance;
    place_leaves(self, t, 0);
    const double *partials =
        qd_leaf_partials(&instance->evaluator, &instance->frame, it->crossing->node, t);
    double norm = 0;
    for (uint32_t i = 0; i < self->leaf_count; i++) {
        qd_slot leaf = self->leaves[i];
        self->normal[i] = it->sign * partials[i];
        double quantum = qd_instance_quantum(instance, leaf, instance->frame.values[leaf]);
        /* In resolutions, since the square of a quantum may underflow. */
        double share = is_state_of_z(self, i) ? self->normal[i] * quantum / it->resolution : 0;
        self->correction[i] = share * quantum / it->resolution;
        norm += share * share;
    }
    for (uint32_t i = 0; i < self->leaf_count; i++)
        self->correction[i] /= norm;
    return norm > 0 && isfinite(norm);
}

/* r at `t`, where z has the slope `of_segment`, were z greater by `shift`. */
static rate rate_at(const qd_hysteresis *self, const excursion *it, double t, double of_segment,
                    double shift) {
    qd_instance *instance = self->instance;
    for (uint32_t i = 0; i < self->leaf_count; i++)
        if (is_state_of_z(self, i))
            read_operands(self, self->leaves[i], t);
    place_leaves(self, t, shift);
    /* The terms of f are not known, but a rate that would never move z counts for nothing. */
    rate r = {of_segment, it->round_off / instance->duration};
    for (uint32_t i = 0; i < self->leaf_count; i++) {
        if (!is_state_of_z(self, i))
            continue;
        cut_closure(self, self->leaves[i]);
        double f = qd_evaluate(&instance->evaluator, &instance->frame, self->leaves[i], t);
        double slope = slope_at(&instance->segments[self->leaves[i]], t);
        r.of_model += self->normal[i] * (f - slope);
        r.round_off += ROUND_OFF * fabs(self->normal[i]) * (fabs(f) + fabs(slope));
    }
    instance->evaluator.cuts = NULL;
    return r;
}

/* Adds up g, from the leaves as rate_at() has left them. Returns the round-off of r. */
static double gather_gradient(const qd_hysteresis *self, double t) {
    qd_instance *instance = self->instance;
    double size = 0;
    for (uint32_t i = 0; i < self->leaf_count; i++) {
        if (!is_state_of_z(self, i))
            continue;
        qd_closure closure = cut_closure(self, self->leaves[i]);
        const double *partials =
            qd_leaf_partials(&instance->evaluator, &instance->frame, self->leaves[i], t);
        for (uint32_t k = 0; k < closure.leaf_count; k++) {
            self->gradient[closure.leaves[k]] += self->normal[i] * partials[k];
            size += fabs(self->normal[i] * partials[k] * instance->frame.values[closure.leaves[k]]);
        }
    }
    instance->evaluator.cuts = NULL;
    return ROUND_OFF * size;
}

/* Clears the gradient in these leaves, and returns what their errors do to r. Any aggregates among
 * them are those that `state` reads. */
static double take_errors(const qd_hysteresis *self, qd_closure closure, qd_slot state) {
    const qd_instance *instance = self->instance;
    double error = 0;
    for (const qd_slot *leaf = closure.leaves; leaf < closure.leaves + closure.leaf_count; leaf++) {
        if (*leaf < instance->system->state_count)
            error += fabs(self->gradient[*leaf]) *
                     qd_instance_quantum(instance, *leaf, instance->frame.values[*leaf]);
        else if (*leaf >= instance->system->leaves_end)
            error += fabs(self->gradient[*leaf]) * aggregate_for(instance, state, *leaf).remainder;
        self->gradient[*leaf] = 0;
    }
    return error;
}

/* The same for all that gather_gradient() has touched. */
static double take_all_errors(const qd_hysteresis *self) {
    double error = take_errors(
        self, (qd_closure){.leaves = self->leaves, .leaf_count = self->leaf_count}, QD_NONE);
    for (uint32_t i = 0; i < self->leaf_count; i++)
        if (is_state_of_z(self, i))
            error += take_errors(self, cut_closure(self, self->leaves[i]), self->leaves[i]);
    self->instance->evaluator.cuts = NULL;
    return error;
}

/* How uncertain the r is that rate_at() has just found. */
static double error_of_rate(const qd_hysteresis *self, double t) {
    double round_off = gather_gradient(self, t), m = 0;
    for (uint32_t i = 0; i < self->leaf_count; i++)
        m += self->gradient[self->leaves[i]] * self->correction[i];
    for (uint32_t i = 0; i < self->leaf_count; i++)
        self->gradient[self->leaves[i]] -= m * self->normal[i];
    return LIKELY_ERROR * take_all_errors(self) + round_off;
}

/* r at the root, less the slope of the segment. */
static double defect_at_root(qd_hysteresis *self, const excursion *it) {
    linearize(self, it, it->time);
    return fabs(rate_at(self, it, it->time, it->slope, 0).of_model - it->slope);
}

/* Whether the segments solve the model far better than the tolerances promise, as they do a
 * parabola. That is tried at the root and within the step, since at its ends a slope is right by
 * design. */
static bool matches_model(qd_hysteresis *self, const excursion *it, double match) {
    /* The golden section, which is no node of any method. */
    double within = it->begin + 0.382 * (it->end - it->begin);
    double slope = it->sign * expand(self->instance, it, within).c[1];
    if (!linearize(self, it, within))
        return false;
    rate r = rate_at(self, it, within, slope, 0);
    if (!(fabs(r.of_model - slope) <= match * fabs(slope) && fabs(slope) > r.round_off))
        return false;
    /* From a tangent, only the step as a whole tells which way z goes. */
    if (slope < 0 && fabs(it->slope) <= -match * slope)
        return false;
    return defect_at_root(self, it) <= match * qd_max(fabs(slope), fabs(it->slope));
}

/* How far past its edge z is going to get from this slope, by its parabola. */
static double depth_of(const excursion *it, double slope) {
    if (slope < 0)
        return it->excess;
    return it->curvature < 0 ? it->excess - slope * slope / (2 * it->curvature) : INFINITY;
}

/* The same within a span of time. */
static double reach_of(const excursion *it, double span) {
    return qd_min(it->slope * span, depth_of(it, it->slope));
}

/* What an implicit step of length h leaves of the resolution, if an error in each state dies at the
 * rate g / n: the sum of |n| q / (1 + h |g / n|). The leaves are as rate_at() has left them. */
static double damped_resolution(const qd_hysteresis *self, const excursion *it) {
    double resolution = it->round_off;
    gather_gradient(self, it->time);
    for (uint32_t i = 0; i < self->leaf_count; i++) {
        if (!is_state_of_z(self, i))
            continue;
        qd_slot state = self->leaves[i];
        double x = self->instance->frame.values[state], n = fabs(self->normal[i]);
        double damping = 1 + (it->end - it->begin) * fabs(self->gradient[state]) / n;
        resolution +=
            n * (qd_instance_quantum(self->instance, state, x) / damping + DBL_EPSILON * fabs(x));
    }
    take_all_errors(self);
    return resolution;
}

/* A small difference of stiff states may have a resolution as wide as its whole range, and yet be
 * known well, since their errors die at once. Its defect shows that, against the `error` of r. It
 * still follows the errors of slow states, and must get clear of those in as long as it has been on
 * this side. */
static bool is_damped_crossing(qd_hysteresis *self, const excursion *it, double error) {
    return it->resolution > CANCELLATION * self->instance->rtol * it->crossing->scale &&
           defect_at_root(self, it) < SMALL_DEFECT * error &&
           reach_of(it, it->time - it->crossing->crossings.last) >
               BAND * damped_resolution(self, it);
}

/* Whether z has kept within a resolution of its edge since it last crossed it, by a parabola that
 * ends at this slope. It is then no graze from afar that could have missed the edge, as where a
 * body leaves a stiff stop. */
static bool has_kept_close(const excursion *it, double slope) {
    const qd_crossings *crossings = &it->crossing->crossings;
    return crossings->has_crossed && slope * (it->time - crossings->last) / 4 < it->resolution;
}

/* The least excursion that is judged. */
static double least_excess(const excursion *it) {
    return qd_max(it->resolution / FIRST_DIVISOR, it->round_off);
}

/* Whether z gets to its edge in a finite time and stays there, as the level of a tank does under
 * h' = -sqrt(h): then r falls more slowly than the distance. */
static bool arrives(const qd_hysteresis *self, const excursion *it) {
    double near = qd_max(it->resolution / BAND, it->round_off), far = near * BAND * BAND;
    double far_rate = rate_at(self, it, it->time, it->slope, -it->excess - far).of_model;
    rate r = rate_at(self, it, it->time, it->slope, -it->excess - near);
    double least = r.of_model - r.round_off - error_of_rate(self, it->time);
    return far_rate > 0 && least / near > 2 * far_rate / far;
}

/* Whether z stands on its edge while its leaves move, as min(x, 1) does. */
static bool is_clamped(const qd_hysteresis *self, const excursion *it) {
    bool has_motion = false;
    for (uint32_t i = 0; i < self->leaf_count; i++)
        has_motion |= slope_at(&self->instance->segments[self->leaves[i]], it->time) != 0;
    return has_motion && it->excess == 0 && it->slope == 0 && it->curvature == 0;
}

/* The sign, the exponent and four more bits: neighbouring grades differ by 3 to 6 %. */
static uint16_t grade_of(double speed) {
    uint64_t bits = 0;
    memcpy(&bits, &speed, sizeof bits);
    return (uint16_t)(bits >> 48);
}

/* Whether z has got past its edge by a jump, as at a pole, so that its partial derivatives do not
 * lead back. */
static bool has_jumped(const qd_hysteresis *self, const excursion *it) {
    qd_instance *instance = self->instance;
    place_leaves(self, it->time, -it->excess);
    double z = qd_evaluate(&instance->evaluator, &instance->frame, it->crossing->node, it->time);
    /* A Newton step on a smooth function would leave far less than a quarter. */
    return it->sign * (z - it->edge) > it->excess / 4 + it->round_off;
}

static void note_proof(const excursion *it) {
    it->crossing->proven_speeds[it->sign > 0] = grade_of(it->crossing->speed);
}

/* A checked run tries finer tolerances instead. */
static void warn_of_doubt(qd_instance *instance, const excursion *it, const char *outcome) {
    if (instance->is_checked || instance->doubt)
        return;
    qd_error text;
    qd_fail(&text, QD_OK,
            "at t = %.6g, %s (%s) %s by too little to tell from an error. Name no tolerance, to "
            "have that checked, or else smaller ones",
            instance->frame.start + it->time,
            qd_instance_node_name(instance, it->crossing->node).text,
            qd_place_of(instance->system, it->crossing->node), outcome);
    instance->doubt = qd_arena_text(&instance->arena, text.message, strlen(text.message));
}

/* An excursion that is not found real may yet be so. Only finer tolerances can tell: a checked run
 * tries those, and any other says so once z is further out than errors usually take it. */
static void note_doubt(const qd_hysteresis *self, const excursion *it, bool is_driven) {
    if (is_driven || it->excess >= least_excess(it) / 2)
        qd_surveyor_note_graze(self->instance, self->leaves[0]);
    if (it->excess >= it->resolution / 2)
        warn_of_doubt(self->instance, it, "has kept its value, since it was passed");
}

/* A switch that has just been thrown often leaves its edge with no slope but for round-off. */
static bool is_tangent_switch(const qd_instance *instance, const excursion *it) {
    return qd_shape_of(instance->system, it->crossing->node)->is_mixed && it->curvature < 0 &&
           depth_of(it, it->slope) <= DBL_EPSILON * it->resolution;
}

static bool is_real(qd_hysteresis *self, const excursion *it) {
    if (is_tangent_switch(self->instance, it))
        return false;
    if (!linearize(self, it, it->time) || (it->crossing->forecast.is_late && has_jumped(self, it)))
        return true;
    /* Just past the edge, where an equilibrium on it pulls back by more than round-off. */
    rate r = rate_at(self, it, it->time, it->slope, least_excess(it) - it->excess);
    double error = error_of_rate(self, it->time) + r.round_off;
    /* Where the model is singular there is nothing to go by but the segment. */
    if (!isfinite(r.of_model + error))
        return true;
    /* A graze that is missed is a wrong result, but an assertion loses nothing by patience. */
    double least_depth = (it->crossing->is_asserted ? BAND : 1) * it->resolution;
    if (r.of_model > error && depth_of(it, r.of_model) > least_depth) {
        if (fabs(r.of_model - it->slope) < it->slope / 2)
            note_proof(it);
        return true;
    }
    qd_role role = qd_shape_of(self->instance->system, it->crossing->node)->role;
    bool changes_on_edge = (role == QD_POSITIVE) == (it->sign < 0);
    if (changes_on_edge && (is_clamped(self, it) || arrives(self, it)))
        return true;
    double match = it->crossing->scale < BAND * it->resolution ? FAIR_MATCH : EXACT_MATCH;
    if (matches_model(self, it, match))
        return depth_of(it, it->slope) > it->round_off + ROUND_OFF * it->crossing->scale;
    if (!it->crossing->is_asserted && is_damped_crossing(self, it, error))
        return true;
    if (r.of_model > error && has_kept_close(it, r.of_model)) {
        warn_of_doubt(self->instance, it, "changes back, having been passed");
        return true;
    }
    /* Where the model does not move z at all, as along a limit, the excursion is all error. */
    if (fabs(r.of_model) > r.round_off)
        note_doubt(self, it, r.of_model > error);
    return false;
}

/* Whether all that depends on the condition would have a value with z this far past its edge. */
static bool stays_defined(const qd_hysteresis *self, const excursion *it, double excess) {
    qd_instance *instance = self->instance;
    const qd_system *system = instance->system;
    uint32_t count = qd_list_dependents(instance->iteration,
                                        system->nodes[it->crossing->node].target, self->dependents);
    for (const uint32_t *node = self->dependents; node < self->dependents + count; node++) {
        const qd_shape *shape = qd_shape_of(system, *node);
        if (shape->role > QD_FLOOR || !(shape->is_partial || shape->form == QD_OPAQUE))
            continue;
        read_leaves_of(instance, *node, it->time);
        place_leaves(self, it->time, excess - it->excess);
        qd_slot target = system->nodes[*node].target;
        if (shape->role == QD_ALGEBRAIC) {
            qd_closure closure = qd_closure_of_slots(&instance->evaluator, &target, 1);
            qd_evaluate_closure(&instance->evaluator, &instance->frame, &closure, it->time);
        }
        if (!isfinite(shape->role == QD_ALGEBRAIC
                          ? instance->frame.values[target]
                          : qd_evaluate(&instance->evaluator, &instance->frame, *node, it->time)))
            return false;
    }
    return true;
}

static excursion excursion_of(qd_instance *instance, qd_zero_crossing *crossing, double resolution,
                              double now) {
    excursion it = {.crossing = crossing,
                    .time = now,
                    .sign = crossing->forecast.direction,
                    .end = instance->duration,
                    .resolution = resolution};
    qd_closure closure = qd_closure_of(&instance->evaluator, crossing->node);
    for (uint32_t i = 0; i < closure.leaf_count; i++) {
        it.begin = qd_max(it.begin, instance->segments[closure.leaves[i]].origin);
        it.end = qd_min(it.end, instance->expiries[closure.leaves[i]]);
    }
    it.end = qd_max(it.end, now);
    qd_range range = true_range(instance, crossing);
    it.edge = it.sign > 0 ? range.high : range.low;
    qd_taylor z = expand(instance, &it, now);
    it.excess = it.sign * (z.c[0] - it.edge);
    it.slope = it.sign * z.c[1];
    it.curvature = 2 * it.sign * z.c[2];
    it.round_off = ROUND_OFF * (fabs(crossing->offset) + fabs(it.edge));
    return it;
}

__attribute__((noinline)) static bool examine(qd_hysteresis *self, qd_zero_crossing *crossing,
                                              double resolution, double now) {
    excursion it = excursion_of(self->instance, crossing, resolution, now);
    if (reach_of(&it, it.end - it.begin) >= CLEAR_REACH * resolution) {
        note_proof(&it);
        return false;
    }
    list_leaves(self, crossing);
    double widened = it.sign > 0 ? crossing->range.high : crossing->range.low;
    double reached = qd_max(it.excess, fabs(widened - it.edge));
    double band = qd_max(BAND * it.resolution, it.round_off);
    if (!(reached < band) || is_real(self, &it))
        return false;
    double next = qd_min(qd_max(GROWTH * reached, least_excess(&it)), 2 * band);
    if (!linearize(self, &it, it.time) || !stays_defined(self, &it, next))
        return false;
    qd_hysteresis_widen(self->instance, crossing, next);
    return true;
}

void qd_hysteresis_widen(const qd_instance *instance, qd_zero_crossing *crossing, double excess) {
    assert(crossing->forecast.direction != 0 && excess >= 0);
    qd_range range = true_range(instance, crossing);
    if (crossing->forecast.direction > 0)
        crossing->range.high = range.high + excess;
    else
        crossing->range.low = range.low - excess;
    crossing->is_in_hysteresis = true;
    crossing->proven_speeds[0] = crossing->proven_speeds[1] = 0;
    crossing->forecast = (qd_forecast){.time = INFINITY};
}

bool qd_follows_model_exactly(qd_hysteresis *hysteresis, qd_zero_crossing *crossing, double now) {
    qd_instance *instance = hysteresis->instance;
    excursion it =
        excursion_of(instance, crossing, qd_zero_crossing_resolution(instance, crossing, now), now);
    list_leaves(hysteresis, crossing);
    return matches_model(hysteresis, &it, EXACT_MATCH);
}

bool qd_hysteresis_holds(qd_hysteresis *hysteresis, qd_zero_crossing *crossing, double resolution,
                         double now) {
    /* A cycle repeats its crossings, and one examination serves for all that are alike. */
    int proven = crossing->proven_speeds[crossing->forecast.direction > 0];
    if (proven > 0 && abs(grade_of(crossing->speed) - proven) <= LIKE_GRADES)
        return false;
    return resolution > 0 && isfinite(resolution) && examine(hysteresis, crossing, resolution, now);
}

bool qd_hysteresis_contains(const qd_instance *instance, const qd_zero_crossing *crossing,
                            double z) {
    return qd_distance_outside(true_range(instance, crossing), z) > 0 &&
           qd_distance_outside(crossing->range, z) <= 0;
}

void qd_hysteresis_review(qd_instance *instance, qd_zero_crossing *crossing, double now) {
    assert(crossing->is_in_hysteresis);
    qd_range range = true_range(instance, crossing);
    if (qd_distance_outside(range, qd_zero_crossing_value(instance, crossing, now)) >= 0)
        return;
    crossing->range = range;
    crossing->is_in_hysteresis = false;
}
