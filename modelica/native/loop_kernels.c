/* Solving an algebraic loop: values by Newton's method, slopes by the implicit function theorem,
 * and series one coefficient at a time with the same factors. */
#include "math/polynomial.h"
#include "native/loop.h"

#include <math.h>

enum {
    MAX_ITERATIONS = 200,
    MAX_HALVINGS = 40,
    MAX_JOLTS = 8,
    SIGN_PATTERNS = 4,
    VECTORS = 4,
};

/* The head of a loop's part of the scratch. Its arrays follow. */
typedef struct memory {
    qd_factors factors;
    bool is_factored; /* the factors are those of the entries in `factored` */
} memory;

typedef struct work {
    const qd_loop *loop;
    const qd_kernel *kernels;
    size_t size;
    double t;
    memory *kept;
    qd_frame frame; /* by position */
    qd_path *paths, *defects;
    double *unknowns; /* the end of frame.values */
    double *slopes, *entries, *factored;
    double *step, *correction, *anchor, *bounds;
    qd_guess *guesses;
} work;

size_t qd_loop_work_bytes(const qd_loop *loop) {
    size_t size = loop->shape.results, positions = loop->shape.operand_count;
    return sizeof(memory) + (positions + size) * sizeof(qd_path) +
           (positions + 3 * loop->slope_count + VECTORS * size) * sizeof(double);
}

static memory *memory_of(const qd_loop_solver *solver, const qd_frame *frame) {
    return (memory *)((char *)frame->scratch + solver->work_at);
}

void qd_release_loop(const qd_loop_solver *solver, const qd_frame *frame) {
    qd_free_factors(&memory_of(solver, frame)->factors);
    memory_of(solver, frame)->is_factored = false;
}

/* Lays out the scratch and copies in the values of the operands. */
static void begin(work *w, const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                  double t) {
    const qd_loop_solver *solver = kernel->context;
    const qd_loop *loop = w->loop = solver->loop;
    w->kernels = solver->kernels;
    w->size = loop->shape.results;
    w->t = t;
    w->kept = memory_of(solver, frame);
    w->frame = *frame;
    w->frame.paths = w->paths = (qd_path *)(w->kept + 1);
    w->defects = w->paths + loop->shape.operand_count;
    w->frame.values = (double *)(w->defects + w->size);
    w->unknowns = w->frame.values + loop->first_unknown;
    w->slopes = w->unknowns + w->size;
    w->entries = w->slopes + loop->slope_count;
    w->factored = w->entries + loop->slope_count;
    w->step = w->factored + loop->slope_count;
    w->correction = w->step + w->size;
    w->anchor = w->correction + w->size;
    w->bounds = w->anchor + w->size;
    w->guesses =
        (qd_guess *)((char *)frame->scratch + solver->guesses_at) + operands[loop->first_unknown];
    for (uint32_t k = 0; k < loop->shape.operand_count; k++)
        w->frame.values[k] = frame->values[operands[k]];
}

static void find_residuals(const work *w, double *residuals) {
    for (size_t i = 0; i < w->size; i++) {
        const qd_kernel *kernel = &w->kernels[w->loop->rows[i].routine];
        kernel->value(kernel, &w->frame, w->loop->rows[i].operands, w->t, &residuals[i]);
    }
}

/* Finds the slopes and factors the Jacobian, unless it is as before. False if it is singular. */
static bool linearize(const work *w) {
    const qd_loop *loop = w->loop;
    double *slopes = w->slopes;
    for (const qd_loop_row *row = loop->rows; row < loop->rows + w->size; row++) {
        const qd_kernel *kernel = &w->kernels[row->routine];
        kernel->gradient(kernel, &w->frame, row->operands, w->t, slopes);
        slopes += row->slope_count;
    }
    size_t bytes = (size_t)loop->sparsity.starts[w->size] * sizeof(double);
    memset(w->entries, 0, bytes);
    for (size_t k = 0; k < loop->slope_count; k++)
        if (loop->entries[k] >= 0)
            w->entries[loop->entries[k]] += w->slopes[k];
    if (!w->kept->is_factored || memcmp(w->entries, w->factored, bytes) != 0) {
        memcpy(w->factored, w->entries, bytes);
        w->kept->is_factored = qd_factor(&w->kept->factors, &loop->sparsity, w->entries);
    }
    return w->kept->is_factored;
}

static void divide_by_jacobian(const work *w, double *vector) {
    qd_solve_factored(&w->kept->factors, &w->loop->sparsity, vector);
}

/* Infinite if an element is NaN. */
static double largest(const work *w, const double *vector) {
    double size = 0;
    for (size_t i = 0; i < w->size; i++)
        size = isnan(vector[i]) ? INFINITY : qd_max(fabs(vector[i]), size);
    return size;
}

/* The length of a step relative to the anchor, in which no unknown counts as quite zero. */
static double relative_length(const work *w, const double *step) {
    double least = 1e-6 * largest(w, w->anchor) + 1e-12, sum = 0;
    for (size_t i = 0; i < w->size; i++) {
        double ratio = step[i] / (fabs(w->anchor[i]) + least);
        sum += ratio * ratio;
    }
    return sqrt(sum);
}

static void move(const work *w, const double *from, double fraction, const double *step) {
    for (size_t i = 0; i < w->size; i++)
        w->unknowns[i] = from[i] - fraction * step[i];
}

typedef enum progress {
    SOLVED,
    NEARER,
    STUCK,
} progress;

/* A step is halved until the correction that the same Jacobian gives after it is shorter than the
 * step. Unlike a test on the residuals, this does not depend on how the equations are scaled. */
static progress take_damped_step(const work *w) {
    double length = relative_length(w, w->step), fraction = 1;
    move(w, w->anchor, 1, w->step);
    if (length <= 1e-11)
        return SOLVED;
    for (int halvings = 0; halvings < MAX_HALVINGS; halvings++) {
        find_residuals(w, w->correction);
        divide_by_jacobian(w, w->correction);
        double left = relative_length(w, w->correction);
        if (halvings == 0 && left <= 1e-9 && left * left <= 1e-15 * length) {
            move(w, w->unknowns, 1, w->correction);
            return SOLVED;
        }
        if (left < (1 - fraction / 4) * length)
            return NEARER;
        if (largest(w, w->step) <= 1e-9 * largest(w, w->anchor) + 1e-14) {
            move(w, w->anchor, 0, w->step);
            return isfinite(left) ? SOLVED : STUCK; /* only round-off is left */
        }
        fraction /= 2;
        move(w, w->anchor, fraction, w->step);
    }
    return STUCK;
}

/* Leaves a point at which the Jacobian is singular or misleads, as at a kink or a domain's edge. */
static void jolt(const work *w, int count) {
    double size = pow(10, 1.5 * floor((count - 1) / 2.0) - 4) * (count % 2 ? 1 : -1);
    for (size_t i = 0; i < w->size; i++)
        w->unknowns[i] =
            w->anchor[i] + size * (1 + fabs(w->anchor[i])) * (1 + 0.1 * (double)(i % 7));
}

static bool iterate(const work *w) {
    for (int iteration = 0, jolts = 0; iteration < MAX_ITERATIONS; iteration++) {
        memcpy(w->anchor, w->unknowns, w->size * sizeof(double));
        find_residuals(w, w->step);
        double residual = largest(w, w->step);
        if (residual == 0)
            return true;
        progress made = STUCK;
        if (isfinite(residual) && linearize(w)) {
            divide_by_jacobian(w, w->step);
            made = take_damped_step(w);
        }
        if (made == SOLVED)
            return true;
        if (made == STUCK && ++jolts > MAX_JOLTS)
            return false;
        if (made == STUCK)
            jolt(w, jolts);
    }
    return false;
}

/* Starts from zero, so that not even the round-off depends on earlier calls. */
static bool solve_affine(const work *w) {
    memset(w->unknowns, 0, w->size * sizeof(double));
    if (!linearize(w))
        return false;
    find_residuals(w, w->step);
    divide_by_jacobian(w, w->step);
    move(w, w->unknowns, 1, w->step);
    return true;
}

/* Leaves the solution, or NaN, in the unknowns. They hold the first guess if there is no other. */
static bool solve(const work *w) {
    bool solved = false;
    if (w->loop->shape.form == QD_AFFINE) {
        solved = solve_affine(w);
    } else {
        for (size_t i = 0; i < w->size; i++) {
            if (!w->guesses[i].is_known)
                w->guesses[i] = (qd_guess){isfinite(w->unknowns[i]) ? w->unknowns[i] : 0, true};
            w->unknowns[i] = w->guesses[i].value;
        }
        solved = iterate(w);
        for (size_t i = 0; solved && i < w->size; i++)
            w->guesses[i].value = w->unknowns[i];
    }
    for (size_t i = 0; !solved && i < w->size; i++)
        w->unknowns[i] = NAN;
    return solved;
}

static void value(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands, double t,
                  double *results) {
    work w;
    begin(&w, kernel, frame, operands, t);
    solve(&w);
    memcpy(results, w.unknowns, w.size * sizeof(double));
}

static void gradient(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                     double t, double *results) {
    work w;
    begin(&w, kernel, frame, operands, t);
    size_t count = w.loop->shape.continuous_end;
    memset(results, 0, w.size * count * sizeof(double));
    if (!linearize(&w))
        return;
    const double *slope = w.slopes;
    for (size_t i = 0; i < w.size; i++)
        for (uint32_t k = 0; k < w.loop->rows[i].slope_count; k++, slope++)
            if (w.loop->rows[i].operands[k] < count)
                results[i * count + w.loop->rows[i].operands[k]] -= *slope;
    for (size_t k = 0; k < count; k++) {
        for (size_t i = 0; i < w.size; i++)
            w.step[i] = results[i * count + k];
        divide_by_jacobian(&w, w.step);
        for (size_t i = 0; i < w.size; i++)
            results[i * count + k] = w.step[i];
    }
}

typedef struct expansion {
    bool is_exact; /* as opposed to quantized */
    int leaf_degree;
    qd_horizon over;
} expansion;

/* The series of the residuals along the unknowns' polynomials so far. */
static void find_defects(const work *w, const expansion *how) {
    for (size_t i = 0; i < w->size; i++) {
        const qd_kernel *kernel = &w->kernels[w->loop->rows[i].routine];
        (how->is_exact ? kernel->exact : kernel->quantized)(
            kernel, &w->frame, w->loop->rows[i].operands, w->t, how->over.span, &w->defects[i]);
    }
}

static void find_coefficients(const work *w, const expansion *how, qd_path *unknowns) {
    bool is_affine = w->loop->shape.form == QD_AFFINE;
    find_defects(w, how);
    for (int k = 1; k <= how->over.degree; k++) {
        for (size_t i = 0; i < w->size; i++)
            w->step[i] = w->defects[i].c[k];
        divide_by_jacobian(w, w->step);
        for (size_t i = 0; i < w->size; i++)
            unknowns[i].c[k] = -w->step[i];
        if (!is_affine)
            find_defects(w, how);
    }
}

/* Raises the bounds to what the defects' spreads can cause under the present Jacobian. For a large
 * loop that is estimated, from a few choices of their signs. */
static void carry_spreads(const work *w) {
    bool is_small = w->size <= QD_MAX_DENSE_SIZE;
    memset(w->correction, 0, w->size * sizeof(double));
    for (size_t trial = 0; trial < (is_small ? w->size : SIGN_PATTERNS); trial++) {
        for (size_t i = 0; i < w->size; i++) {
            double spread = w->defects[i].spread;
            if (is_small)
                w->step[i] = i == trial ? spread : 0;
            else
                w->step[i] = trial && qd_hash_mix(trial << 32, i) >> 20 & 1 ? -spread : spread;
        }
        divide_by_jacobian(w, w->step);
        for (size_t i = 0; i < w->size; i++)
            w->correction[i] += fabs(w->step[i]);
    }
    for (size_t i = 0; i < w->size; i++)
        w->bounds[i] = isnan(w->correction[i]) ? INFINITY : qd_max(w->correction[i], w->bounds[i]);
}

static void go_to_end(work *w, qd_horizon over) {
    const qd_loop *loop = w->loop;
    for (uint32_t k = 0; k < loop->shape.operand_count; k++)
        if (k < loop->shape.continuous_end || k >= loop->first_unknown)
            w->frame.values[k] = qd_polynomial_at(w->paths[k].c, over.degree, over.span);
    w->t += over.span;
}

/* For where the Jacobian is singular: how far the solution has moved at the end of the span. */
static void bound_by_solving(work *w, qd_horizon over, const qd_path *unknowns) {
    go_to_end(w, over);
    bool solved = iterate(w);
    for (size_t i = 0; i < w->size; i++)
        w->bounds[i] = solved ? 2 * fabs(w->unknowns[i] - unknowns[i].c[0]) : INFINITY;
}

/* The defects hold over the whole span; the Jacobian is taken at both its ends, with a margin. */
static void bound_by_defects(work *w, qd_horizon over) {
    bool is_affine = w->loop->shape.form == QD_AFFINE, is_perfect = true;
    for (size_t i = 0; i < w->size; i++) {
        qd_path *defect = &w->defects[i];
        defect->c[0] = 0;
        if (!is_affine)
            defect->spread = 2 * qd_interval_abs(qd_series_range(defect, over)).high;
        is_perfect &= defect->spread == 0;
    }
    if (is_perfect)
        return;
    carry_spreads(w);
    if (is_affine)
        return;
    go_to_end(w, over);
    if (linearize(w))
        carry_spreads(w);
    else
        for (size_t i = 0; i < w->size; i++)
            w->bounds[i] = INFINITY;
}

static void expand(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                   double t, const expansion *how, qd_path *results) {
    work w;
    begin(&w, kernel, frame, operands, t);
    for (uint32_t k = 0; k < w.loop->shape.continuous_end; k++) {
        w.paths[k] = frame->paths[operands[k]];
        if (k < w.loop->shape.leaves_end)
            qd_series_from_path(&w.paths[k], &w.paths[k], how->leaf_degree, t, how->over);
        w.paths[k].origin = t;
        w.frame.values[k] = w.paths[k].c[0];
    }
    qd_path *unknowns = w.paths + w.loop->first_unknown;
    bool solved = solve(&w);
    for (size_t i = 0; i < w.size; i++) {
        unknowns[i] = (qd_path){.c = {w.unknowns[i]}, .origin = t};
        w.bounds[i] = solved ? 0 : INFINITY;
    }
    if (solved && (w.loop->shape.form == QD_AFFINE || linearize(&w))) {
        find_coefficients(&w, how, unknowns);
        bound_by_defects(&w, how->over);
    } else if (solved) {
        bound_by_solving(&w, how->over, unknowns);
    }
    for (size_t i = 0; i < w.size; i++) {
        qd_series_scale(&results[i], &unknowns[i], 1, 0, how->over);
        results[i].origin = t;
        results[i].spread = w.bounds[i];
    }
}

static void quantized(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                      double t, double span, qd_path *results) {
    const qd_request *request = &((const qd_loop_solver *)kernel->context)->request;
    expansion how = {false, request->quantized_degree, {request->rate_degree, span}};
    expand(kernel, frame, operands, t, &how, results);
}

static void exact(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands, double t,
                  double span, qd_path *results) {
    const qd_request *request = &((const qd_loop_solver *)kernel->context)->request;
    expansion how = {true, request->path_degree, {request->path_degree, span}};
    expand(kernel, frame, operands, t, &how, results);
}

qd_kernel qd_loop_kernel(const qd_loop_solver *solver) {
    return (qd_kernel){.quantized = solver->request.rate_degree >= 0 ? quantized : NULL,
                       .exact = exact,
                       .value = value,
                       .gradient = gradient,
                       .context = solver};
}
