#include "base/arena.h"
#include "native/matrix.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

enum {
    LARGEST = 2 * QD_MAX_DENSE_SIZE,
    PER_ROW = 3
};

/* Each row has a dominant entry off the diagonal, so that pivots must move. Then rows and columns
 * get units that differ by up to twelve decades. */
static void fill(qd_sparsity *sparsity, double *entries, double units[2][LARGEST],
                 unsigned short *seed) {
    int n = sparsity->size, at = 0;
    for (int i = 0; i < 2 * n; i++)
        units[i % 2][i / 2] = pow(10, 12 * erand48(seed) - 6);
    for (int i = 0; i < n; i++) {
        for (int k = 0; k < PER_ROW && k < n; k++, at++) {
            int j = sparsity->columns[at] = (i + 1 + k) % n;
            entries[at] = (k == 0 ? 3 : 2 * erand48(seed) - 1) / (units[0][i] * units[1][j]);
        }
        sparsity->starts[i + 1] = at;
    }
}

Test(matrix, both_solutions_are_accurate_in_any_units) {
    unsigned short seed[3] = {7};
    for (int trial = 0; trial < 10 * LARGEST; trial++) {
        int n = 1 + trial % LARGEST, starts[LARGEST + 1] = {0}, columns[PER_ROW * LARGEST];
        double entries[PER_ROW * LARGEST], units[2][LARGEST], sides[2][LARGEST] = {0};
        qd_sparsity sparsity = {
            .size = n, .starts = starts, .columns = columns, .is_steady = trial / LARGEST % 2};
        fill(&sparsity, entries, units, seed);
        for (int i = 0; i < n; i++) {
            for (int at = starts[i]; at < starts[i + 1]; at++) {
                sides[1][i] += entries[at] * units[1][columns[at]];
                sides[0][columns[at]] += entries[at] * units[0][i];
            }
        }
        qd_arena arena = {0};
        qd_matrix *matrix = qd_arena_array(&arena, 1, qd_matrix_bytes(&sparsity));
        cr_assert(qd_order_sparsity(&sparsity) && qd_matrix_factor(matrix, &sparsity, entries));
        qd_matrix_solve_transposed(matrix, sides[0]);
        qd_matrix_solve(matrix, sides[1]);
        for (int i = 0; i < 2 * n; i++)
            cr_assert_float_eq(sides[i % 2][i / 2] / units[i % 2][i / 2], 1, 1e-12, "trial %d",
                               trial);
        qd_matrix_release(matrix);
        qd_free_ordering(&sparsity);
        qd_arena_free(&arena);
    }
}
