#include "functions/branches.h"

#include "math/polynomial.h"

#include <math.h>

static double distance(const qd_taylor *a, const qd_taylor *b, qd_horizon over) {
    qd_taylor gap;
    qd_series_add(&gap, a, -1, b, over);
    return qd_polynomial_bound(gap.c, over.degree, over.span);
}

/* A test that is made again, as within a loop, must come out as it did. */
static const qd_fork *same_fork(const qd_branches *path, const qd_fork *fork) {
    for (const qd_fork *old = path->forks; old < path->forks + path->passed; old++)
        if (old->at->op == fork->at->op && old->argument.remainder == fork->argument.remainder &&
            (old->at == fork->at || fork->argument.remainder == 0) &&
            distance(&old->argument, &fork->argument, path->over) == 0)
            return old;
    return NULL;
}

/* The residual of an iteration falls to zero, but the bound on its remainder does not, so its test
 * would stay open for ever. It has converged once a round moves the polynomial by next to nothing
 * beside that bound. In a search each round moves it by a share of its size, and leaves the
 * remainder as it is or scales it along. */
static bool has_converged(const qd_branches *path, const qd_fork *fork) {
    const qd_fork *old = path->forks + path->passed;
    while (old > path->forks && old[-1].at != fork->at)
        old--;
    if (old == path->forks || old[-1].taken == 0)
        return false;
    const qd_taylor *before = &old[-1].argument, *now = &fork->argument;
    const double share = 1e-6; /* finer than the spacing of any table */
    double negligible = share * now->remainder;
    return before->remainder != now->remainder && isfinite(negligible) &&
           before->remainder - now->remainder <= negligible &&
           distance(before, now, path->over) <= negligible;
}

/* `first` is the outcome just after the origin, and the others are the whole numbers in `range`. */
static double take_fork(qd_branches *path, qd_fork fork, double first, qd_interval range) {
    const qd_fork *same = same_fork(path, &fork);
    if (same)
        return same->outcome;
    if (has_converged(path, &fork))
        return first;
    double count = range.high - range.low + 1;
    if (path->passed == QD_MOST_FORKS || !(count <= QD_MOST_FORKS)) {
        path->is_incomplete = true;
        return first;
    }
    fork.count = (uint32_t)count;
    fork.taken = path->passed < path->count ? path->forks[path->passed].taken : 0;
    fork.outcome = range.low + fmod(first - range.low + fork.taken, count);
    path->forks[path->passed++] = fork;
    return fork.outcome;
}

/* Either the Taylor model or the plain range may show that there is one outcome only. */
static double outcome_of(qd_branches *path, const qd_instruction *it, const qd_taylor *const *in,
                         const qd_enclosure *y) {
    double first = y->model.c[0];
    if (y->model.remainder < 1 || isnan(first) || y->range.low == y->range.high)
        return first;
    qd_fork fork = {.at = it, .argument = *in[0]};
    qd_interval range = {0, 1};
    if (it->op == QD_OP_FLOOR) {
        range = qd_interval_floor(qd_series_range(in[0], path->over));
        range = (qd_interval){fmin(first, fmax(range.low, y->range.low)),
                              fmax(first, fmin(range.high, y->range.high))};
    } else {
        qd_series_add(&fork.argument, in[0], -1, in[1], path->over);
    }
    return take_fork(path, fork, first, range);
}

static bool is_zero(const qd_taylor *x, qd_horizon over) {
    return x->remainder == 0 && qd_polynomial_bound(x->c, over.degree, 1) == 0;
}

void qd_expand_instruction(qd_branches *path, const qd_instruction *it, qd_enclosure *registers) {
    qd_enclosure *y = &registers[it->y];
    const qd_enclosure *a = &registers[it->a], *b = &registers[it->b], *c = &registers[it->c];
    if (it->op == QD_DO_MASK) {
        const qd_enclosure unknown = {{.origin = 1, .remainder = INFINITY}, {-INFINITY, INFINITY}};
        if (isfinite(a->model.c[0]) || b->model.c[0] != 0)
            *y = *a;
        else
            *y = is_zero(&b->model, path->over) ? qd_steady_enclosure(0) : unknown;
        return;
    }
    const qd_taylor *models[] = {&a->model, &b->model, &c->model};
    if (path->over.span == QD_INSTANT) {
        qd_compute_mixed_series(it->op, &y->model, models, path->over);
        y->range = (qd_interval){y->model.c[0], y->model.c[0]};
        if (qd_has_trait(it->op, QD_STEPPING))
            *y = qd_steady_enclosure(y->model.c[0]);
        return;
    }
    qd_interval ranges[] = {a->range, b->range, c->range};
    if (it->op == QD_OP_MULTIPLY && a == b)
        ranges[0] = ranges[1] = qd_interval_abs(a->range);
    qd_compute_mixed_series(it->op, &y->model, models, path->over);
    y->range = qd_compute_range(it->op, ranges);
    if (qd_has_trait(it->op, QD_STEPPING))
        *y = qd_steady_enclosure(outcome_of(path, it, models, y));
    else if (!isnan(y->model.c[0]) && qd_series_is_loose(&y->model, path->over))
        qd_series_confine(&y->model, y->range, path->over);
}

bool qd_next_path(qd_branches *path) {
    path->count = path->passed;
    path->passed = 0;
    for (; path->count > 0; path->count--) {
        qd_fork *last = &path->forks[path->count - 1];
        if (++last->taken < last->count)
            return true;
    }
    return false;
}
