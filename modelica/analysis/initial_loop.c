/* The implicit equations of an initialization, as a problem for native/newton.h. */
#include "analysis/initial_loop.h"

#include "flatten/flat.h"
#include "native/newton.h"
#include "symbolic/round_off.h"
#include "system/sampling.h"

#include <math.h>

/* A spare equation holds to this many times its round-off, which is about ten digits. */
static const double spare_margin = 2e5;

typedef struct solver {
    qd_newton newton;
    const qd_workspace *work;
    const qd_step *
        *rows; /* each is followed by its partial derivatives, and names the cell of one unknown */
} solver;

bool qd_step_holds(const qd_workspace *work, const qd_step *step) {
    double residual = qd_step_value(work, step);
    double noise = qd_round_off(qd_pattern_of(work->formulas, step->formula), work->terms, false);
    return isfinite(residual) && fabs(residual) <= spare_margin * noise;
}

static void store_unknowns(const solver *s) {
    for (size_t i = 0; i < s->newton.size; i++)
        s->work->cells[s->rows[i]->target] = s->newton.unknowns[i];
}

static void find_residuals(const qd_newton *newton, double *residuals) {
    const solver *s = (const solver *)newton;
    store_unknowns(s);
    for (size_t i = 0; i < newton->size; i++)
        residuals[i] = qd_step_value(s->work, s->rows[i]);
}

typedef struct partial {
    const qd_workspace *work;
    const qd_step *row;
    double *cell;
} partial;

static double residual_along(void *context, double x) {
    const partial *along = context;
    *along->cell = x;
    return qd_step_value(along->work, along->row);
}

/* The formula of a partial derivative differences compiled code, over a step that may be too
 * coarse. */
static double partial_of(const solver *s, const qd_step *row, const qd_step *derivative) {
    const qd_workspace *work = s->work;
    double *cell = &work->cells[s->rows[derivative->target]->target], x = *cell, fine = NAN;
    if (qd_pattern_calls(qd_pattern_of(work->formulas, derivative->formula)))
        fine = qd_fine_slope(residual_along, &(partial){work, row, cell}, x);
    *cell = x;
    return isnan(fine) ? qd_step_value(work, derivative) : fine;
}

static void find_jacobian(const qd_newton *newton, double *entries) {
    const solver *s = (const solver *)newton;
    const int *starts = newton->sparsity->starts;
    store_unknowns(s);
    for (size_t i = 0; i < newton->size; i++)
        for (int at = starts[i]; at < starts[i + 1]; at++)
            entries[at] = partial_of(s, s->rows[i], s->rows[i] + 1 + (at - starts[i]));
}

static double find_round_off(const qd_newton *newton, size_t row, bool has_exact_leaves) {
    const solver *s = (const solver *)newton;
    const qd_sparsity *sparsity = newton->sparsity;
    for (int at = sparsity->starts[row]; at < sparsity->starts[row + 1]; at++)
        s->work->cells[s->rows[sparsity->columns[at]]->target] =
            newton->unknowns[sparsity->columns[at]];
    qd_step_value(s->work, s->rows[row]);
    return qd_round_off(qd_pattern_of(s->work->formulas, s->rows[row]->formula), s->work->terms,
                        has_exact_leaves);
}

static void set_magnitude(qd_unknown_range *range, qd_magnitude_kind kind, double value) {
    *(kind == QD_NOMINAL ? &range->nominal
      : kind == QD_LEAST ? &range->least
                         : &range->most) = value;
}

static void list_rows(const qd_workspace *work, const qd_step *loop, const qd_step **rows,
                      qd_sparsity *sparsity, qd_unknown_range *ranges) {
    int count = 0;
    for (const qd_step *step = loop + 1; step <= loop + loop->target; step++) {
        if (step->kind == QD_STEP_RESIDUAL) {
            ranges[sparsity->size] = (qd_unknown_range){-INFINITY, INFINITY, 1};
            rows[sparsity->size++] = step;
        } else if (step->kind == QD_STEP_PARTIAL) {
            sparsity->columns[count++] = (int)step->target;
        } else {
            set_magnitude(&ranges[sparsity->size - 1], step->target, qd_step_value(work, step));
        }
        sparsity->starts[sparsity->size] = count;
    }
}

static bool has_switches(const qd_workspace *work, const solver *s, size_t size) {
    for (size_t i = 0; i < size; i++) {
        const qd_pattern *pattern = qd_pattern_of(work->formulas, s->rows[i]->formula);
        for (const qd_term *it = pattern->terms; it < pattern->terms + pattern->term_count; it++)
            if (it->op == QD_OP_IF)
                return true;
    }
    return false;
}

/* Without a solution the cells are left with their guesses. */
static bool solve(const solver *s, double *guesses) {
    const qd_newton *newton = &s->newton;
    for (size_t i = 0; i < newton->size; i++) {
        double guess = s->work->cells[s->rows[i]->target];
        newton->unknowns[i] = guesses[i] = isfinite(guess) ? guess : 0;
    }
    bool solved = newton->sparsity->may_be_singular
                      ? qd_solve_linear(newton, qd_newton_linearize(newton))
                      : qd_newton_solve(newton);
    if (!solved)
        memcpy(newton->unknowns, guesses, newton->size * sizeof *guesses);
    store_unknowns(s);
    qd_matrix_release(newton->jacobian);
    return solved;
}

qd_status qd_solve_loop(const qd_workspace *work, const qd_step *loop) {
    static const qd_newton_problem equations = {find_residuals, find_jacobian, find_round_off};
    qd_arena arena = {0};
    qd_sparsity sparsity = {.starts = QD_NEW(&arena, int, (size_t)loop->target + 1),
                            .columns = QD_NEW(&arena, int, loop->target),
                            .may_be_singular = qd_step_value(work, loop) != 0};
    solver s = {.work = work, .rows = QD_NEW(&arena, const qd_step *, loop->target)};
    qd_unknown_range *ranges = QD_NEW(&arena, qd_unknown_range, loop->target);
    qd_status status = QD_NO_MEMORY;
    if (!arena.exhausted) {
        list_rows(work, loop, s.rows, &sparsity, ranges);
        size_t size = (size_t)sparsity.size;
        double *guesses = QD_NEW(&arena, double, size);
        s.newton = (qd_newton){&equations,
                               &sparsity,
                               size,
                               QD_NEW(&arena, double, size),
                               qd_arena_array(&arena, 1, qd_matrix_bytes(&sparsity)),
                               qd_arena_array(&arena, 1, qd_newton_bytes(&sparsity)),
                               ranges,
                               has_switches(work, &s, size)};
        if (!arena.exhausted && qd_order_sparsity(&sparsity))
            status = solve(&s, guesses) ? QD_OK : QD_REFUSED;
    }
    qd_free_ordering(&sparsity);
    qd_arena_free(&arena);
    return status;
}
