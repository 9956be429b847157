/* KLU takes compressed columns, so it is given the transpose. */
#include "steppers/iteration_matrix.h"

#include "system/cost.h"

#include <assert.h>
#include <string.h>

/* In the units of cost.h. */
static const double cost_of_flop = 0.5, cost_of_entry = 1.5, share_if_fixed = 1.0 / 3;

/* Entries of factors. Beyond them a second copy costs more memory than its speed is worth. */
static const double most_fixed_entries = 1 << 21;

static int *starts_of(const qd_iteration_matrix *matrix) {
    return (int *)matrix->jacobian.starts;
}

static int *columns_of(const qd_iteration_matrix *matrix) {
    return (int *)matrix->jacobian.columns;
}

/* Parting a few small blocks from a large one saves less than fixed factors do. The pivots of a
 * border's loops change too often for those, with each switch. */
static void order(qd_iteration_matrix *matrix) {
    int size = (int)matrix->jacobian.size;
    bool has_border = matrix->jacobian.size > matrix->jacobian.ode->size;
    klu_defaults(&matrix->settings);
    klu_symbolic *found =
        klu_analyze(size, starts_of(matrix), columns_of(matrix), &matrix->settings);
    matrix->may_fix = found && !has_border && 2 * found->maxblock > size &&
                      found->lnz + found->unz < most_fixed_entries;
    if (matrix->may_fix && found->nblocks > 1) {
        klu_free_symbolic(&found, &matrix->settings);
        matrix->settings.btf = false;
        found = klu_analyze(size, starts_of(matrix), columns_of(matrix), &matrix->settings);
    }
    matrix->ordering = found;
}

qd_status qd_iteration_matrix_init(qd_iteration_matrix *matrix, qd_ode *ode) {
    const qd_jacobian *jacobian = &matrix->jacobian;
    qd_arena *arena = &ode->instance->arena;
    QD_TRY(qd_jacobian_init(&matrix->jacobian, ode, true));
    matrix->entries = QD_NEW(arena, double, jacobian->starts[jacobian->size]);
    matrix->bordered = QD_NEW(arena, double, jacobian->size);
    order(matrix);
    arena->exhausted |= !matrix->ordering;
    if (matrix->ordering) {
        bool is_sure = matrix->may_fix && matrix->ordering->est_flops / 2 < QD_MOST_LU_UPDATES;
        double share = is_sure ? share_if_fixed : 1;
        ode->solving_cost = share * cost_of_entry * (matrix->ordering->lnz + matrix->ordering->unz);
        ode->factoring_cost =
            share * cost_of_flop * matrix->ordering->est_flops + 4 * ode->solving_cost;
    }
    return qd_instance_check_memory(ode->instance);
}

static void drop_fixed(qd_iteration_matrix *matrix) {
    qd_arena_free(&matrix->arena);
    matrix->fixed = NULL;
}

void qd_iteration_matrix_free(qd_iteration_matrix *matrix) {
    drop_fixed(matrix);
    klu_free_numeric(&matrix->factors, &matrix->settings);
    klu_free_symbolic(&matrix->ordering, &matrix->settings);
}

/* One of KLU's factors, in compressed columns. */
typedef struct triangle {
    int *starts, *rows;
    double *values;
} triangle;

static triangle new_triangle(qd_arena *arena, uint32_t size, int entries) {
    return (triangle){QD_NEW(arena, int, size + 1), QD_NEW(arena, int, (size_t)entries),
                      QD_NEW(arena, double, (size_t)entries)};
}

/* Those of the transpose of KLU's matrix, which is ours. Check the arena afterwards. */
static qd_rows pattern_of_factors(qd_iteration_matrix *matrix, qd_arena *arena) {
    uint32_t size = matrix->jacobian.size;
    triangle l = new_triangle(arena, size, matrix->factors->lnz),
             u = new_triangle(arena, size, matrix->factors->unz);
    qd_rows pattern = {0};
    if (arena->exhausted)
        return pattern;
    klu_extract(matrix->factors, matrix->ordering, l.starts, l.rows, l.values, u.starts, u.rows,
                u.values, NULL, NULL, NULL, NULL, NULL, NULL, NULL, &matrix->settings);
    for (qd_rows_begin(&pattern, size, arena); qd_rows_pass(&pattern, arena);) {
        for (uint32_t j = 0; j < size; j++) {
            for (int at = u.starts[j]; at < u.starts[j + 1]; at++)
                qd_rows_add(&pattern, (uint32_t)u.rows[at], j);
            for (int at = l.starts[j]; at < l.starts[j + 1]; at++)
                if ((uint32_t)l.rows[at] != j)
                    qd_rows_add(&pattern, (uint32_t)l.rows[at], j);
        }
    }
    return pattern;
}

static void plan_fixed(qd_iteration_matrix *matrix) {
    const qd_jacobian *jacobian = &matrix->jacobian;
    const int *pivots = matrix->factors->Pnum;
    if (matrix->fixed && memcmp(matrix->fixed_pivots, pivots, jacobian->size * sizeof *pivots) == 0)
        return;
    drop_fixed(matrix);
    qd_arena scratch = {0};
    qd_lu_pattern pattern = {
        jacobian->size,      jacobian->starts, jacobian->columns,
        matrix->ordering->Q, pivots,           pattern_of_factors(matrix, &scratch)};
    matrix->fixed_pivots = qd_arena_copy(&matrix->arena, pivots, jacobian->size, sizeof *pivots);
    if (matrix->fixed_pivots && !scratch.exhausted)
        matrix->fixed = qd_fixed_lu_new(&pattern, &matrix->arena);
    matrix->may_fix = matrix->fixed != NULL;
    qd_arena_free(&scratch);
}

/* Writes I - gamma f' in the rows of the states, and -g' in those of the border. Its Schur
 * complement is I - gamma J. */
static void fill(qd_iteration_matrix *matrix, double gamma) {
    const qd_jacobian *jacobian = &matrix->jacobian;
    size_t border = jacobian->starts[jacobian->ode->size];
    for (size_t i = 0, count = jacobian->starts[jacobian->size]; i < count; i++)
        matrix->entries[i] = -(i < border ? gamma : 1) * jacobian->entries[i];
    for (uint32_t row = 0; row < jacobian->ode->size; row++)
        matrix->entries[jacobian->starts[row]] += 1;
}

static double measure_soundness(qd_iteration_matrix *matrix) {
    klu_rgrowth(starts_of(matrix), columns_of(matrix), matrix->entries, matrix->ordering,
                matrix->factors, &matrix->settings);
    return matrix->settings.rgrowth;
}

/* The last pivots are kept until they cost three more digits than they did, as when a switch opens.
 */
static bool refactor(qd_iteration_matrix *matrix) {
    const double most_loss = 1e-3;
    if (matrix->fixed)
        return qd_fixed_lu_factor(matrix->fixed, matrix->entries, false);
    return klu_refactor(starts_of(matrix), columns_of(matrix), matrix->entries, matrix->ordering,
                        matrix->factors, &matrix->settings) &&
           measure_soundness(matrix) > most_loss * matrix->soundness;
}

bool qd_iteration_matrix_factor(qd_iteration_matrix *matrix, double gamma) {
    const qd_ode *ode = matrix->jacobian.ode;
    qd_count_expense(&ode->instance->frame, ode->factoring_cost);
    fill(matrix, gamma);
    if (matrix->factors && refactor(matrix))
        return true;
    klu_free_numeric(&matrix->factors, &matrix->settings);
    matrix->factors = klu_factor(starts_of(matrix), columns_of(matrix), matrix->entries,
                                 matrix->ordering, &matrix->settings);
    if (!matrix->factors)
        return false;
    matrix->soundness = measure_soundness(matrix);
    if (matrix->may_fix)
        plan_fixed(matrix);
    if (!matrix->fixed || !qd_fixed_lu_factor(matrix->fixed, matrix->entries, true))
        drop_fixed(matrix);
    return true;
}

void qd_iteration_matrix_solve(qd_iteration_matrix *matrix, double *vector) {
    assert(matrix->factors);
    const qd_ode *ode = matrix->jacobian.ode;
    qd_count_expense(&ode->instance->frame, ode->solving_cost);
    size_t states = ode->size, size = matrix->jacobian.size;
    double *all = size > states ? matrix->bordered : vector;
    if (all != vector) {
        memcpy(all, vector, states * sizeof *all);
        memset(all + states, 0, (size - states) * sizeof *all);
    }
    if (matrix->fixed)
        qd_fixed_lu_solve(matrix->fixed, all);
    else
        klu_tsolve(matrix->ordering, matrix->factors, (int)size, 1, all, &matrix->settings);
    if (all != vector)
        memcpy(vector, all, states * sizeof *all);
}
