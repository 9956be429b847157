/* KLU takes compressed columns, so it is given the transpose. */
#include "steppers/iteration_matrix.h"

#include "system/cost.h"

#include <assert.h>
#include <string.h>

/* In the units of cost.h. */
static const double cost_of_flop = 0.5, cost_of_entry = 1.5;

static int *starts_of(const qd_iteration_matrix *matrix) {
    return (int *)matrix->jacobian.starts;
}

static int *columns_of(const qd_iteration_matrix *matrix) {
    return (int *)matrix->jacobian.columns;
}

qd_status qd_iteration_matrix_init(qd_iteration_matrix *matrix, qd_ode *ode) {
    const qd_jacobian *jacobian = &matrix->jacobian;
    qd_arena *arena = &ode->instance->arena;
    QD_TRY(qd_jacobian_init(&matrix->jacobian, ode, true));
    matrix->entries = QD_NEW(arena, double, jacobian->starts[jacobian->size]);
    matrix->bordered = QD_NEW(arena, double, jacobian->size);
    klu_defaults(&matrix->settings);
    matrix->ordering =
        klu_analyze((int)jacobian->size, starts_of(matrix), columns_of(matrix), &matrix->settings);
    arena->exhausted |= !matrix->ordering;
    if (matrix->ordering) {
        ode->solving_cost = cost_of_entry * (matrix->ordering->lnz + matrix->ordering->unz);
        ode->factoring_cost = cost_of_flop * matrix->ordering->est_flops + 4 * ode->solving_cost;
    }
    return qd_instance_check_memory(ode->instance);
}

void qd_iteration_matrix_free(qd_iteration_matrix *matrix) {
    klu_free_numeric(&matrix->factors, &matrix->settings);
    klu_free_symbolic(&matrix->ordering, &matrix->settings);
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
bool qd_iteration_matrix_factor(qd_iteration_matrix *matrix, double gamma) {
    const double most_loss = 1e-3;
    const qd_ode *ode = matrix->jacobian.ode;
    qd_count_expense(&ode->instance->frame, ode->factoring_cost);
    fill(matrix, gamma);
    if (matrix->factors &&
        klu_refactor(starts_of(matrix), columns_of(matrix), matrix->entries, matrix->ordering,
                     matrix->factors, &matrix->settings) &&
        measure_soundness(matrix) > most_loss * matrix->soundness)
        return true;
    klu_free_numeric(&matrix->factors, &matrix->settings);
    matrix->factors = klu_factor(starts_of(matrix), columns_of(matrix), matrix->entries,
                                 matrix->ordering, &matrix->settings);
    matrix->soundness = matrix->factors ? measure_soundness(matrix) : 0;
    return matrix->factors != NULL;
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
    klu_tsolve(matrix->ordering, matrix->factors, (int)size, 1, all, &matrix->settings);
    if (all != vector)
        memcpy(vector, all, states * sizeof *all);
}
