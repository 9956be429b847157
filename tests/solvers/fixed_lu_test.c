#include "steppers/fixed_lu.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

enum {
    MOST = 60
};

/* A matrix whose pivots are on the diagonal once its rows are reversed. */
typedef struct matrix {
    uint32_t size, starts[MOST + 1], columns[MOST * MOST];
    double entries[MOST * MOST];
    int pivot_rows[MOST], pivot_columns[MOST];
    bool is_filled[MOST][MOST]; /* by pivots */
} matrix;

static void draw(matrix *a, uint32_t size, double density, unsigned short *seed) {
    *a = (matrix){.size = size};
    uint32_t count = 0;
    for (uint32_t row = 0; row < size; row++) {
        uint32_t pivot = size - 1 - row;
        a->pivot_rows[pivot] = (int)row;
        a->pivot_columns[pivot] = (int)pivot;
        for (uint32_t j = 0; j < size; j++) {
            if (j != pivot && erand48(seed) > density)
                continue;
            a->is_filled[pivot][j] = true;
            a->columns[count] = j;
            a->entries[count++] = j == pivot ? size + erand48(seed) : 2 * erand48(seed) - 1;
        }
        a->starts[row + 1] = count;
    }
}

static qd_fixed_lu *plan(matrix *a, qd_arena *arena) {
    for (uint32_t k = 0; k < a->size; k++)
        for (uint32_t i = k + 1; i < a->size; i++)
            for (uint32_t j = k + 1; j < a->size; j++)
                a->is_filled[i][j] |= a->is_filled[i][k] && a->is_filled[k][j];
    qd_lu_pattern pattern = {a->size, a->starts, a->columns, a->pivot_rows, a->pivot_columns, {0}};
    for (qd_rows_begin(&pattern.factors, a->size, arena); qd_rows_pass(&pattern.factors, arena);)
        for (uint32_t i = 0; i < a->size; i++)
            for (uint32_t j = 0; j < a->size; j++)
                if (a->is_filled[i][j])
                    qd_rows_add(&pattern.factors, j, i);
    return qd_fixed_lu_new(&pattern, arena);
}

static void expect_solution(const matrix *a, qd_fixed_lu *lu) {
    double vector[MOST] = {0};
    for (uint32_t row = 0; row < a->size; row++)
        for (uint32_t at = a->starts[row]; at < a->starts[row + 1]; at++)
            vector[row] += a->entries[at] * sin(a->columns[at]);
    qd_fixed_lu_solve(lu, vector);
    for (uint32_t i = 0; i < a->size; i++)
        cr_assert_leq(fabs(vector[i] - sin(i)), 1e-13, "%u of %u", i, a->size);
}

Test(fixed_lu, random_matrices_are_solved_again_with_new_entries) {
    unsigned short seed[3] = {1, 2, 3};
    matrix a;
    for (uint32_t trial = 0; trial < 4 * MOST; trial++) {
        qd_arena arena = {0};
        draw(&a, 1 + trial % MOST, pow(erand48(seed), 3), seed);
        qd_fixed_lu *lu = plan(&a, &arena);
        cr_assert(lu && qd_fixed_lu_factor(lu, a.entries, true));
        expect_solution(&a, lu);
        for (uint32_t at = 0; at < a.starts[a.size]; at++)
            a.entries[at] *= 1 + erand48(seed);
        cr_assert(qd_fixed_lu_factor(lu, a.entries, false));
        expect_solution(&a, lu);
        qd_arena_free(&arena);
    }
}

Test(fixed_lu, a_pivot_that_has_shrunk_is_refused) {
    const uint32_t sizes[] = {3, MOST}; /* sparse and dense */
    unsigned short seed[3] = {4, 5, 6};
    matrix a;
    for (size_t i = 0; i < 2; i++) {
        qd_arena arena = {0};
        draw(&a, sizes[i], 1, seed);
        qd_fixed_lu *lu = plan(&a, &arena);
        cr_assert(lu && qd_fixed_lu_factor(lu, a.entries, true));
        double *first_pivot = &a.entries[a.starts[a.size - 1]];
        *first_pivot = 1e-9;
        cr_expect_not(qd_fixed_lu_factor(lu, a.entries, false));
        *first_pivot = 0;
        cr_expect_not(qd_fixed_lu_factor(lu, a.entries, true));
        qd_arena_free(&arena);
    }
}
