#include "classic/guard.h"

#include "math/polynomial.h"

#include <math.h>

/* A derivative that is a polynomial over each such part of a step holds no pulse that the solver's
 * samples miss. */
static const double finest_part = 1.0 / 8;
/* The widest pulse that falls between the samples, as a part of a step. */
static const double widest_gap = 0.2;

void qd_guard_init(qd_guard *guard, const qd_ode *ode) {
    *guard = (qd_guard){.ode = ode, .longest_step = INFINITY};
    if (ode->form < QD_GENERAL)
        return;
    qd_plant *plant = ode->plant;
    guard->nodes = QD_NEW(&plant->arena, uint32_t, ode->size);
    guard->suspects = QD_NEW(&plant->arena, uint32_t, ode->size);
    if (plant->arena.exhausted)
        return;
    for (uint32_t i = 0; i < ode->size; i++)
        if (qd_form_of(&plant->evaluator, ode->states[i]) == QD_GENERAL)
            guard->nodes[guard->count++] = ode->states[i];
    guard->closure = qd_keep_closure(plant, guard->nodes, guard->count);
}

/* The spread of a derivative whose algebraic operands have been expanded. */
static double spread_of(const qd_guard *guard, uint32_t node, double t, double span) {
    qd_plant *plant = guard->ode->plant;
    const qd_shape *shape = qd_shape_of(plant->system, node);
    if (shape->form != QD_AFFINE) {
        qd_path path;
        qd_expand_alone(&plant->evaluator, &plant->frame, QD_EXACT, node, t, span, &path);
        return isnan(path.c[0] + path.spread) ? INFINITY : path.spread;
    }
    const qd_kernel *kernel = &plant->program->kernels[plant->system->nodes[node].shape];
    const qd_slot *operands = qd_operands_of(plant->system, node);
    double *slopes = plant->evaluator.slopes, spread = 0;
    kernel->gradient(kernel, &plant->frame, operands, t, slopes);
    for (uint32_t k = shape->leaves_end; k < shape->continuous_end; k++)
        spread += slopes[k] == 0 ? 0 : fabs(slopes[k]) * plant->paths[operands[k]].spread;
    return isnan(spread) ? INFINITY : spread;
}

static double spread_alone(const qd_guard *guard, uint32_t node, double t, double span) {
    qd_plant *plant = guard->ode->plant;
    qd_closure closure = qd_closure_of(&plant->evaluator, node);
    qd_expand_closure(&plant->evaluator, &plant->frame, plant->paths, QD_EXACT, &closure, t, span);
    return spread_of(guard, node, t, span);
}

/* The height of a pulse that would leave its state within the tolerance. */
static double allowance_of(const qd_guard *guard, uint32_t node, double step) {
    const qd_ode *ode = guard->ode;
    double value = ode->plant->paths[node].c[0];
    return qd_ode_tolerance(ode, qd_ode_index(ode, node), value) / (widest_gap * step);
}

/* How fast a state forgets a push: a stiff one is moved by a pulse's height, not by its area. */
static double damping_of(const qd_guard *guard, uint32_t node, double t) {
    qd_plant *plant = guard->ode->plant;
    qd_closure closure = qd_closure_of(&plant->evaluator, node);
    uint32_t self = QD_NONE;
    for (uint32_t i = 0; i < closure.leaf_count; i++) {
        qd_slot leaf = closure.leaves[i];
        plant->frame.values[leaf] = qd_path_at(&plant->paths[leaf], t);
        self = leaf == node ? i : self;
    }
    if (self == QD_NONE)
        return 0;
    const double *slopes = qd_leaf_slopes(&plant->evaluator, &plant->frame, node, t);
    return isfinite(slopes[self]) ? qd_max(-slopes[self], 0) : 0;
}

/* Where no enclosure exists, however short, the solver's own error test is all there is. */
static bool is_boundless(const qd_guard *guard, uint32_t node, double t, double span) {
    double shortest = qd_max(0x1p-30 * span, 1024 * qd_shortest_span(guard->ode->plant, t));
    return span <= shortest || (isinf(spread_alone(guard, node, t, shortest)) &&
                                isinf(spread_alone(guard, node, t + span / 2, shortest)));
}

static void shorten(qd_guard *guard, uint32_t node, double step) {
    if (step < guard->longest_step) {
        guard->longest_step = step;
        guard->culprit = node;
    }
}

/* Goes over a derivative in ever shorter spans. Returns how far it stands. */
static double examine(qd_guard *guard, uint32_t node, double from, double to, double step) {
    double allowance = allowance_of(guard, node, step);
    allowance *= 1 + widest_gap * step * damping_of(guard, node, from);
    double t = from, span = (to - from) / 2;
    while (to - t > 1e-9 * step) {
        if (spread_alone(guard, node, t, qd_min(span, to - t)) <= allowance) {
            t = qd_min(t + span, to);
            if (t == t + span)
                break;
        } else if (span > finest_part * step * 1.01) {
            span /= 2;
        } else if (is_boundless(guard, node, t, span)) {
            return to;
        } else {
            shorten(guard, node, 2 * finest_part * step);
            return t;
        }
    }
    if (span < to - from)
        shorten(guard, node, qd_max(0.8 * span / finest_part, 0.8 * step));
    return to;
}

double qd_guard_check(qd_guard *guard, double from, double to, double step) {
    qd_plant *plant = guard->ode->plant;
    qd_expand_closure(&plant->evaluator, &plant->frame, plant->paths, QD_EXACT, &guard->closure,
                      from, to - from);
    uint32_t suspect_count = 0;
    for (uint32_t i = 0; i < guard->count; i++) {
        uint32_t node = guard->nodes[i];
        if (spread_of(guard, node, from, to - from) > allowance_of(guard, node, step))
            guard->suspects[suspect_count++] = node;
    }
    double stands = to;
    for (uint32_t i = 0; i < suspect_count && stands > from; i++)
        stands = examine(guard, guard->suspects[i], from, stands, step);
    return stands;
}
