#include "native/least_norm.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_STEPS = 30,
    MOST_HALVINGS = 12,
    /* Of conjugate gradients, for each unknown. One would do but for round-off. */
    ROUNDS_PER_UNKNOWN = 8,
    MOST_ROUNDS = 400,
    VECTORS = 8
};

/* A = R J C, where C has the sizes of the unknowns, and R makes the rows of A sum to 1. */
typedef struct problem {
    const qd_newton *newton;
    double *a, *rows, *columns, *origin;
    double *x, *miss, *gradient, *direction, *image;
} problem;

static double square_of(const double *vector, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += vector[i] * vector[i];
    return sum;
}

static void multiply(const problem *p, bool is_transposed, const double *in, double *out) {
    const qd_sparsity *sparsity = p->newton->sparsity;
    memset(out, 0, p->newton->size * sizeof *out);
    for (int i = 0; i < sparsity->size; i++)
        for (int at = sparsity->starts[i]; at < sparsity->starts[i + 1]; at++) {
            int j = sparsity->columns[at];
            out[is_transposed ? j : i] += p->a[at] * in[is_transposed ? i : j];
        }
}

static void scale(const problem *p) {
    const qd_newton *newton = p->newton;
    const qd_sparsity *sparsity = newton->sparsity;
    for (size_t j = 0; j < newton->size; j++)
        p->columns[j] =
            fmax(fabs(newton->unknowns[j]), newton->ranges ? newton->ranges[j].nominal : 1);
    for (size_t i = 0; i < newton->size; i++) {
        double sum = 0;
        for (int at = sparsity->starts[i]; at < sparsity->starts[i + 1]; at++)
            sum += fabs(p->a[at] *= p->columns[sparsity->columns[at]]);
        p->rows[i] = sum > 0 ? 1 / sum : 1;
        for (int at = sparsity->starts[i]; at < sparsity->starts[i + 1]; at++)
            p->a[at] *= p->rows[i];
    }
}

/* The shortest x that minimizes |A x - miss|, by CGLS (Bjorck, Numerical Methods for Least Squares
 * Problems, 7.4). */
static void solve(const problem *p) {
    const double converged = 1e-28; /* of the gradient's square */
    size_t n = p->newton->size;
    memset(p->x, 0, n * sizeof *p->x);
    multiply(p, true, p->miss, p->direction);
    double square = square_of(p->direction, n), least = converged * square;
    for (size_t k = 0; k < ROUNDS_PER_UNKNOWN * n && k < MOST_ROUNDS && square > least; k++) {
        multiply(p, false, p->direction, p->image);
        double length = square / square_of(p->image, n), before = square;
        for (size_t i = 0; i < n; i++) {
            p->x[i] += length * p->direction[i];
            p->miss[i] -= length * p->image[i];
        }
        multiply(p, true, p->miss, p->gradient);
        square = square_of(p->gradient, n);
        for (size_t i = 0; i < n; i++)
            p->direction[i] = p->gradient[i] + square / before * p->direction[i];
    }
}

/* Returns the square of the scaled residuals, which it leaves in `miss`. */
static double measure(const problem *p, double *residuals) {
    p->newton->equations->residuals(p->newton, residuals);
    for (size_t i = 0; i < p->newton->size; i++)
        p->miss[i] = p->rows[i] * residuals[i];
    return square_of(p->miss, p->newton->size);
}

static bool take_step(const problem *p, double *residuals) {
    const qd_newton *newton = p->newton;
    newton->equations->jacobian(newton, p->a);
    scale(p);
    double before = measure(p, residuals);
    solve(p);
    memcpy(p->origin, newton->unknowns, newton->size * sizeof *p->origin);
    for (int cuts = 0; cuts < MOST_HALVINGS && before > 0; cuts++) {
        for (size_t j = 0; j < newton->size; j++)
            newton->unknowns[j] = p->origin[j] - ldexp(p->columns[j] * p->x[j], -cuts);
        if (measure(p, residuals) < before)
            return true;
    }
    memcpy(newton->unknowns, p->origin, newton->size * sizeof *p->origin);
    measure(p, residuals);
    return false;
}

bool qd_minimize_residuals(const qd_newton *newton, double *residuals, double *entries) {
    size_t n = newton->size;
    double *v = calloc(n, VECTORS * sizeof *v);
    if (!v)
        return false;
    problem p = {newton,    NULL,      v,         v + n,     v + 2 * n,
                 v + 3 * n, v + 4 * n, v + 5 * n, v + 6 * n, v + 7 * n};
    p.a = entries;
    for (int steps = 0; steps < MOST_STEPS && take_step(&p, residuals);)
        steps++;
    free(v);
    return true;
}
