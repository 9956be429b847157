/* The damping is that of Deuflhard, Newton Methods for Nonlinear Problems, 3.3. A root is accepted
 * by its componentwise backward error (Oettli and Prager): each residual against the size of its
 * own terms. */
#include "native/newton.h"

#include "math/polynomial.h"
#include "native/least_norm.h"
#include "symbolic/round_off.h"
#include "system/kernel.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    /* At a root of multiplicity m an iteration gains a factor of only 1 - 1 / m: this many cover 24
     * decades for m = 5. */
    MAX_ITERATIONS = 300,
    HALVINGS = 10,   /* of a step, after which it is cut by 16 at a time */
    MAX_CUTS = 50,   /* in all: to 1e-51, for a cubic that starts 24 decades short of its root */
    HASTY_CUTS = 60, /* of all steps together */
    ZERO_PERIOD = 8, /* iterations between two tries of zero as the root */
    /* From a predicted root. If more are needed, round-off may be what holds up the iteration. */
    USUAL_ITERATIONS = 3,
    NOISE_MARGIN = 4, /* over a bound on round-off, which is of first order only */
};

typedef enum vector_name {
    STUCK_AT,   /* where the first iteration failed */
    STRAY_ROOT, /* the first that was found outside the ranges */
    GUESS,      /* where the present one began */
    ORIGIN,     /* where the present step begins */
    RESIDUALS,  /* there */
    STEP,       /* J^-1 of those */
    TRIAL,      /* the residuals where the damped step ends */
    CORRECTION, /* J^-1 of those */
    WEIGHTS,
    ENTRIES /* of J, before they are factored */
} vector_name;

size_t qd_newton_bytes(const qd_sparsity *sparsity) {
    return (ENTRIES * (size_t)sparsity->size + qd_entry_count(sparsity)) * sizeof(double);
}

static double *vector_of(const qd_newton *newton, vector_name name) {
    return newton->work + name * newton->size;
}

static void copy(const qd_newton *newton, double *to, const double *from) {
    for (size_t i = 0; i < newton->size; i++)
        to[i] = from[i];
}

/* Infinite if an element is NaN. */
static double largest(const double *vector, size_t count) {
    double size = 0;
    for (size_t i = 0; i < count; i++)
        size = isnan(vector[i]) ? INFINITY : qd_max(fabs(vector[i]), size);
    return size;
}

bool qd_newton_linearize(const qd_newton *newton) {
    newton->equations->jacobian(newton, vector_of(newton, ENTRIES));
    return qd_matrix_factor(newton->jacobian, newton->sparsity, vector_of(newton, ENTRIES));
}

/* ---- Linear equations ---- */

/* Whether equations contradict each other may be a matter of their round-off, which is dear to
 * find, and so is found only when they seem to. */
static bool solve_in_limit(const qd_newton *newton, double *step) {
    double *noise = vector_of(newton, TRIAL);
    if (qd_matrix_solve_in_limit(newton->jacobian, step, NULL) &&
        !qd_is_infinite(largest(step, newton->size)))
        return true;
    newton->equations->residuals(newton, step);
    for (size_t i = 0; i < newton->size; i++)
        noise[i] = newton->equations->round_off(newton, i, false);
    return qd_matrix_solve_in_limit(newton->jacobian, step, noise);
}

/* y = -J^-1 F(0). */
bool qd_solve_linear(const qd_newton *newton, bool is_regular) {
    double *step = vector_of(newton, STEP);
    memset(newton->unknowns, 0, newton->size * sizeof(double));
    newton->equations->residuals(newton, step);
    bool is_solved = true;
    if (is_regular && newton->sparsity->may_be_singular)
        is_solved = solve_in_limit(newton, step);
    else if (is_regular)
        qd_matrix_solve(newton->jacobian, step);
    for (size_t i = 0; i < newton->size; i++) {
        newton->unknowns[i] -= step[i];
        is_solved &= is_regular ? isfinite(step[i]) != 0 : step[i] == 0;
    }
    return is_solved;
}

/* ---- Norms ---- */

/* Over a step d from y, equation i has terms of the size s_i = sum_j |J_ij| (|y_j| + |d_j|).
 * Unknown j gets the weight sum_i |J_ij| / s_i: one over the size at which it matters somewhere,
 * which is finite even if the unknown is zero. */
static void find_weights(const qd_newton *newton, const double *y, const double *d) {
    const qd_sparsity *sparsity = newton->sparsity;
    const double *entries = newton->jacobian->entries;
    double *weights = vector_of(newton, WEIGHTS);
    memset(weights, 0, newton->size * sizeof *weights);
    for (size_t i = 0; i < newton->size; i++) {
        double size = qd_row_size(newton->jacobian, i, y) + qd_row_size(newton->jacobian, i, d) +
                      QD_UNDERFLOW;
        for (int at = sparsity->starts[i]; at < sparsity->starts[i + 1]; at++)
            weights[sparsity->columns[at]] += fabs(entries[at]) / size;
    }
}

static double length_of(const qd_newton *newton, const double *step) {
    const double *weights = vector_of(newton, WEIGHTS);
    double sum = 0;
    for (size_t i = 0; i < newton->size; i++)
        sum += step[i] * weights[i] * (step[i] * weights[i]);
    return sqrt(sum);
}

/* Moves the unknowns to the origin less a fraction of the step, and finds the residuals and the
 * correction there. Returns the correction's length. */
static double try_fraction(const qd_newton *newton, double fraction) {
    const double *origin = vector_of(newton, ORIGIN), *step = vector_of(newton, STEP);
    double *trial = vector_of(newton, TRIAL), *correction = vector_of(newton, CORRECTION);
    for (size_t i = 0; i < newton->size; i++)
        newton->unknowns[i] = origin[i] - fraction * step[i];
    newton->equations->residuals(newton, trial);
    copy(newton, correction, trial);
    qd_matrix_solve(newton->jacobian, correction);
    return length_of(newton, correction);
}

/* The length of J^-1 (F(y + d) - J d), where the unknowns are y + d. Rows that are round-off count
 * as zero: they would outweigh all else in an unknown that has all but vanished. */
static double miss_beyond_round_off(const qd_newton *newton, const double *d) {
    const qd_sparsity *sparsity = newton->sparsity;
    double *miss = vector_of(newton, CORRECTION);
    copy(newton, miss, vector_of(newton, TRIAL));
    for (size_t i = 0; i < newton->size; i++) {
        for (int at = sparsity->starts[i]; at < sparsity->starts[i + 1]; at++)
            miss[i] -= newton->jacobian->entries[at] * d[sparsity->columns[at]];
        double noise = newton->equations->round_off(newton, i, false);
        if (isfinite(noise) && fabs(miss[i]) <= NOISE_MARGIN * noise)
            miss[i] = 0;
    }
    qd_matrix_solve(newton->jacobian, miss);
    return length_of(newton, miss);
}

bool qd_newton_contracts(const qd_newton *newton, const double *offset) {
    /* An offset below this share of the root is lost in the round-off of the test. */
    const double least_length = 1e-12;
    double *origin = vector_of(newton, ORIGIN), *miss = vector_of(newton, CORRECTION);
    copy(newton, origin, newton->unknowns);
    copy(newton, vector_of(newton, STEP), offset);
    find_weights(newton, origin, offset);
    double length = length_of(newton, offset);
    if (length <= least_length)
        return true;
    try_fraction(newton, -1);
    for (size_t i = 0; i < newton->size; i++)
        miss[i] -= offset[i];
    bool contracts = length_of(newton, miss) <= length / 2 ||
                     miss_beyond_round_off(newton, offset) <= length / 2;
    copy(newton, newton->unknowns, origin);
    return contracts;
}

/* ---- When to stop ---- */

/* Whether the correction after a full step leaves only round-off. It shrinks the residuals by about
 * `contraction`, the ratio of its length to the step's. That ratio may hide a slow unknown, so the
 * residuals must be small even without it. */
static bool has_converged(const qd_newton *newton, double contraction) {
    const double *trial = vector_of(newton, TRIAL);
    const double most_credit = 1e5; /* so a hidden unknown still has eleven digits */
    double allowed = DBL_EPSILON * qd_max(NOISE_MARGIN, qd_min(1 / contraction, most_credit));
    for (size_t i = 0; i < newton->size; i++)
        if (!(fabs(trial[i]) <= allowed * qd_row_size(newton->jacobian, i, newton->unknowns)))
            return false;
    return contraction < 1;
}

/* Whether a residual is the round-off of evaluating it at the unknowns, so that no step can help.
 * Equations between unknowns that should be zero are left with the round-off of the others'
 * round-off, which is `dust` in each unknown. */
static bool is_noise(const qd_newton *newton, size_t row, double residual, double dust) {
    const qd_sparsity *sparsity = newton->sparsity;
    double noise = DBL_EPSILON * qd_row_size(newton->jacobian, row, newton->unknowns);
    for (int at = sparsity->starts[row]; at < sparsity->starts[row + 1]; at++)
        noise += fabs(newton->jacobian->entries[at]) * dust;
    if (!(fabs(residual) <= NOISE_MARGIN * noise))
        noise += newton->equations->round_off(newton, row, true);
    return isfinite(noise) && fabs(residual) <= NOISE_MARGIN * noise;
}

static bool is_round_off(const qd_newton *newton, const double *residuals, double dust) {
    for (size_t i = 0; i < newton->size; i++)
        if (!is_noise(newton, i, residuals[i], dust))
            return false;
    return true;
}

/* Where the iteration is stuck: whether the rounding of the operands may be all that keeps the
 * unknowns from being a root, as on a fold. */
static bool is_nearly_root(const qd_newton *newton, const double *residuals) {
    for (size_t i = 0; i < newton->size; i++) {
        double noise = newton->equations->round_off(newton, i, false);
        if (!(isfinite(noise) && fabs(residuals[i]) <= NOISE_MARGIN * noise))
            return false;
    }
    return true;
}

/* A multiple root at zero, as of y |y|, is approached for ever: tries it for the unknowns that
 * have shrunk from the guess and still do so by a good share of themselves. At multiplicity m that
 * share is 1 / m, so a tenth allows for up to ten, and ZERO_PERIOD steps of m = 5 leave a sixth. */
static bool has_root_at_zero(const qd_newton *newton) {
    const double *guess = vector_of(newton, GUESS), *step = vector_of(newton, STEP);
    double *y = newton->unknowns, *kept = vector_of(newton, ORIGIN);
    copy(newton, kept, y);
    for (size_t i = 0; i < newton->size; i++)
        if (fabs(y[i]) < fabs(guess[i]) / 4 && fabs(step[i]) > fabs(y[i]) / 10)
            y[i] = 0;
    newton->equations->residuals(newton, vector_of(newton, TRIAL));
    if (is_round_off(newton, vector_of(newton, TRIAL), 0))
        return true;
    copy(newton, y, kept);
    return false;
}

/* ---- The iteration ---- */

typedef enum progress {
    SOLVED,
    NEARER,
    STUCK,
} progress;

/* Whether each residual has shrunk or is round-off, and one that was more has shrunk. This lets
 * unknowns converge that the length of a step cannot see beside the round-off of the others. The
 * round-off of the step reaches even those that should be zero, as across the plane of a motion. */
static bool has_each_shrunk(const qd_newton *newton, double factor) {
    const double *before = vector_of(newton, RESIDUALS), *after = vector_of(newton, TRIAL);
    double dust = DBL_EPSILON * largest(vector_of(newton, STEP), newton->size);
    bool has_one_shrunk = false;
    for (size_t i = 0; i < newton->size; i++) {
        if (fabs(after[i]) < factor * fabs(before[i]))
            has_one_shrunk = has_one_shrunk || !is_noise(newton, i, before[i], 0);
        else if (!is_noise(newton, i, after[i], dust))
            return false;
    }
    return has_one_shrunk;
}

/* The round-off of the step, as far as that step is itself the round-off of the largest unknown,
 * magnified by a condition number of up to `condition`. */
static double dust_of(const qd_newton *newton) {
    const double condition = 1e3;
    return DBL_EPSILON *
           qd_min(largest(vector_of(newton, STEP), newton->size),
                  condition * DBL_EPSILON * largest(vector_of(newton, ORIGIN), newton->size));
}

/* The fraction f of a step is cut until the correction that the same J gives after it is shorter
 * than 1 - f / 4 steps. If none is, the unknowns are left at the origin. */
static progress take_damped_step(const qd_newton *newton, int *cuts_left) {
    const double *origin = vector_of(newton, ORIGIN), *step = vector_of(newton, STEP);
    find_weights(newton, origin, step);
    const double settled = 64 * DBL_EPSILON; /* a step that changes only the last few bits */
    double length = length_of(newton, step), fraction = 1;
    for (int cuts = 0; cuts<MAX_CUTS && * cuts_left> 0 && isfinite(length); cuts++, --*cuts_left) {
        double left = try_fraction(newton, fraction), factor = 1 - fraction / 4;
        if (cuts == 0 && has_converged(newton, left / length)) {
            for (size_t i = 0; i < newton->size; i++)
                newton->unknowns[i] -= vector_of(newton, CORRECTION)[i];
            return SOLVED;
        }
        if (left < factor * length || has_each_shrunk(newton, factor))
            return NEARER;
        if (cuts == 0) {
            copy(newton, newton->unknowns, origin);
            if (length <= settled ||
                is_round_off(newton, vector_of(newton, RESIDUALS), dust_of(newton)))
                return SOLVED;
        } else if (memcmp(newton->unknowns, origin, newton->size * sizeof *origin) == 0) {
            break;
        }
        fraction /= cuts < HALVINGS ? 2 : 16;
    }
    copy(newton, newton->unknowns, origin);
    /* Code that we cannot see into may be noisier than we know. Half the digits will do then. */
    return length <= sqrt(DBL_EPSILON) / 16 ? SOLVED : STUCK;
}

static bool iterate(const qd_newton *newton, int cuts_left) {
    double *residuals = vector_of(newton, RESIDUALS), *step = vector_of(newton, STEP);
    copy(newton, vector_of(newton, GUESS), newton->unknowns);
    newton->equations->residuals(newton, residuals);
    for (int iteration = 1; iteration <= MAX_ITERATIONS; iteration++) {
        double worst = largest(residuals, newton->size);
        if (worst <= QD_UNDERFLOW || isinf(worst))
            return isfinite(worst);
        if (!qd_newton_linearize(newton))
            return is_nearly_root(newton, residuals);
        copy(newton, vector_of(newton, ORIGIN), newton->unknowns);
        copy(newton, step, residuals);
        qd_matrix_solve(newton->jacobian, step);
        progress made = take_damped_step(newton, &cuts_left);
        if (made != NEARER)
            return made == SOLVED || is_nearly_root(newton, residuals);
        copy(newton, residuals, vector_of(newton, TRIAL));
        if (iteration >= USUAL_ITERATIONS && is_round_off(newton, residuals, 0))
            return true;
        if (iteration % ZERO_PERIOD == 0 && has_root_at_zero(newton))
            return true;
    }
    /* What is left to go has vanished beside the way that it has come. */
    for (size_t i = 0; i < newton->size; i++)
        if (!(fabs(step[i]) <= DBL_EPSILON * (fabs(newton->unknowns[i]) +
                                              DBL_EPSILON * fabs(vector_of(newton, GUESS)[i]))))
            return false;
    return true;
}

bool qd_newton_solve_hastily(const qd_newton *newton) {
    return iterate(newton, HASTY_CUTS);
}

static bool is_within_ranges(const qd_newton *newton) {
    for (size_t i = 0; newton->ranges && i < newton->size; i++)
        if (newton->unknowns[i] < newton->ranges[i].least ||
            newton->unknowns[i] > newton->ranges[i].most)
            return false;
    return true;
}

static bool iterate_within_ranges(const qd_newton *newton, bool *has_strayed) {
    if (!iterate(newton, MAX_ITERATIONS * MAX_CUTS))
        return false;
    if (is_within_ranges(newton))
        return true;
    if (!*has_strayed)
        copy(newton, vector_of(newton, STRAY_ROOT), newton->unknowns);
    *has_strayed = true;
    return false;
}

/* A start beyond a bound is mirrored in it, since the bound itself is often a singular point. */
static double brought_within(qd_unknown_range range, double start) {
    double mirrored = start < range.least  ? 2 * range.least - start
                      : start > range.most ? 2 * range.most - start
                                           : start;
    return mirrored >= range.least && mirrored <= range.most ? mirrored
                                                             : (range.least + range.most) / 2;
}

/* Whether the equations are singular at `start` only because switches leave an unknown open, and
 * have a root. Rows that only set a flow to zero are left with the dust of the others. */
static bool has_open_root(const qd_newton *newton, const double *start) {
    double *residuals = vector_of(newton, RESIDUALS);
    copy(newton, newton->unknowns, start);
    if (!newton->has_switches || qd_newton_linearize(newton) ||
        !qd_minimize_residuals(newton, residuals, vector_of(newton, ENTRIES)))
        return false;
    double dust = DBL_EPSILON * largest(newton->unknowns, newton->size);
    return !qd_newton_linearize(newton) && is_round_off(newton, residuals, dust);
}

/* Where the iteration is stuck, J is singular or misleads, as at a kink, a domain's edge or a guess
 * of zero. It starts again ever further from there, on both sides: by a share of each unknown, and
 * then by a share of its nominal value, or of 1. The three sizes of each leave a kink, cross zero,
 * and reach a larger root. Last it starts from smaller unknowns, which an event may call for. */
bool qd_newton_solve(const qd_newton *newton) {
    static const struct {
        double scale, relative, absolute;
    } shifts[] = {{1, 1e-4, 0}, {1, 0, 1e-3}, {1, 3, 0},    {1, 0, 1},   {1, 100, 0},
                  {1, 0, 100},  {0, 0.1, 0},  {0, 1e-3, 0}, {0, 1e-6, 0}};
    bool has_strayed = false;
    if (iterate_within_ranges(newton, &has_strayed))
        return true;
    double *y = newton->unknowns, *stuck = vector_of(newton, STUCK_AT);
    copy(newton, stuck, y);
    for (size_t k = 0; k < 2 * (sizeof shifts / sizeof *shifts); k++) {
        for (size_t i = 0; i < newton->size; i++) {
            qd_unknown_range range =
                newton->ranges ? newton->ranges[i] : (qd_unknown_range){-INFINITY, INFINITY, 1};
            double shift =
                shifts[k / 2].relative * fabs(stuck[i]) + shifts[k / 2].absolute * range.nominal;
            /* Unevenly, as differences between unknowns may vanish too. */
            y[i] = brought_within(range, shifts[k / 2].scale * stuck[i] +
                                             (k % 2 ? -1 : 1) * qd_uneven_factor(i) * shift);
        }
        if (iterate_within_ranges(newton, &has_strayed))
            return true;
    }
    if (has_strayed)
        copy(newton, y, vector_of(newton, STRAY_ROOT));
    return has_strayed || has_open_root(newton, stuck);
}
