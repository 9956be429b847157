#include "native/dense_lu.h"

#include <math.h>
#include <string.h>

static uint64_t bits_below(int position) {
    return (UINT64_C(1) << position) - 1;
}

static uint64_t bits_above(int position) {
    return ~bits_below(position) << 1;
}

/* A loop in which `column` visits the positions of some bits. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `column` */
#define EACH_BIT(column, bits)                                                                     \
    for (uint64_t column##_left = (bits), column = 0;                                              \
         column##_left && (column = (uint64_t)__builtin_ctzll(column##_left), true);               \
         column##_left &= column##_left - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The columns that the rows with an entry in this one have between them. */
static uint64_t reach_of(const uint64_t *rows, int count, uint64_t column) {
    uint64_t reach = 0;
    for (int i = 0; i < count; i++)
        reach |= rows[i] >> column & 1 ? rows[i] : 0;
    return reach;
}

/* By minimum degree, with the fill that any choice of pivots may cause (George and Ng, 1987). */
void qd_order_dense_columns(qd_sparsity *sparsity) {
    uint64_t rows[QD_MAX_DENSE_SIZE] = {0}, waiting = ~bits_above(sparsity->size - 1);
    for (int i = 0; i < sparsity->size; i++)
        for (int at = sparsity->starts[i]; at < sparsity->starts[i + 1]; at++)
            rows[i] |= UINT64_C(1) << sparsity->columns[at];
    for (int place = 0; place < sparsity->size; place++) {
        uint64_t best = 0;
        int least = QD_MAX_DENSE_SIZE + 1;
        EACH_BIT (column, waiting) {
            int degree = __builtin_popcountll(reach_of(rows, sparsity->size, column) & waiting);
            best = degree < least ? column : best;
            least = degree < least ? degree : least;
        }
        uint64_t reach = reach_of(rows, sparsity->size, best);
        for (int i = 0; i < sparsity->size; i++)
            rows[i] = rows[i] >> best & 1 ? reach : rows[i];
        sparsity->places[best] = (unsigned char)place;
        waiting &= ~(UINT64_C(1) << best);
    }
}

static double *row_of(qd_dense_lu lu, const qd_sparsity *sparsity, int row) {
    return lu.rows + (size_t)row * (size_t)sparsity->size;
}

typedef struct elimination {
    double sizes[QD_MAX_DENSE_SIZE];
    uint64_t rows_with[QD_MAX_DENSE_SIZE]; /* by column */
    uint64_t waiting;                      /* the rows that have been no pivot */
} elimination;

static void unpack_rows(qd_dense_lu lu, const qd_sparsity *sparsity, const double *entries,
                        elimination *rows) {
    size_t n = (size_t)sparsity->size;
    memset(row_of(lu, sparsity, 0), 0, n * n * sizeof(double));
    memset(rows->rows_with, 0, n * sizeof *rows->rows_with);
    rows->waiting = ~bits_above(sparsity->size - 1);
    for (int i = 0; i < sparsity->size; i++) {
        double *row = row_of(lu, sparsity, i);
        rows->sizes[i] = 0;
        lu.nonzeros[i] = 0;
        for (int at = sparsity->starts[i]; at < sparsity->starts[i + 1]; at++) {
            int column = sparsity->places[sparsity->columns[at]];
            uint64_t is_there = entries[at] != 0;
            row[column] = entries[at];
            rows->sizes[i] += fabs(entries[at]);
            lu.nonzeros[i] |= is_there << column;
            rows->rows_with[column] |= is_there << i;
        }
    }
}

/* The row whose entry in column k is largest, measured against the row's own size; or -1. */
static int find_pivot(qd_dense_lu lu, const qd_sparsity *sparsity, const elimination *rows, int k) {
    int best = -1;
    EACH_BIT (i, rows->rows_with[k] & rows->waiting)
        if (best < 0 || fabs(row_of(lu, sparsity, (int)i)[k]) * rows->sizes[best] >
                            fabs(row_of(lu, sparsity, best)[k]) * rows->sizes[i])
            best = (int)i;
    return best;
}

/* P A Q = L U, by Gaussian elimination with scaled partial pivoting. */
bool qd_factor_dense(qd_dense_lu lu, const qd_sparsity *sparsity, const double *entries) {
    int n = sparsity->size;
    elimination rows;
    unpack_rows(lu, sparsity, entries, &rows);
    for (int k = 0; k < n; k++) {
        int pivot = find_pivot(lu, sparsity, &rows, k);
        if (pivot < 0 || !isnormal(row_of(lu, sparsity, pivot)[k]))
            return false;
        const double *top = row_of(lu, sparsity, pivot);
        lu.pivots[k] = (unsigned char)pivot;
        rows.waiting &= ~(UINT64_C(1) << pivot);
        uint64_t rest = lu.nonzeros[pivot] & bits_above(k),
                 below = rows.rows_with[k] & rows.waiting;
        EACH_BIT (i, below) {
            double *row = row_of(lu, sparsity, (int)i), multiplier = row[k] /= top[k];
            EACH_BIT (j, rest)
                row[j] -= multiplier * top[j];
            lu.nonzeros[i] |= rest;
        }
        EACH_BIT (j, rest)
            rows.rows_with[j] |= below;
    }
    return true;
}

void qd_substitute_dense(qd_dense_lu lu, const qd_sparsity *sparsity, double *vector) {
    double x[QD_MAX_DENSE_SIZE];
    for (int k = 0; k < sparsity->size; k++) {
        const double *row = row_of(lu, sparsity, lu.pivots[k]);
        double sum = vector[lu.pivots[k]];
        EACH_BIT (j, lu.nonzeros[lu.pivots[k]] & bits_below(k))
            sum -= row[j] * x[j];
        x[k] = sum;
    }
    for (int k = sparsity->size; k-- > 0;) {
        const double *row = row_of(lu, sparsity, lu.pivots[k]);
        double sum = x[k];
        EACH_BIT (j, lu.nonzeros[lu.pivots[k]] & bits_above(k))
            sum -= row[j] * x[j];
        x[k] = sum / row[k];
    }
    for (int i = 0; i < sparsity->size; i++)
        vector[i] = x[sparsity->places[i]];
}

void qd_substitute_dense_transposed(qd_dense_lu lu, const qd_sparsity *sparsity, double *vector) {
    double x[QD_MAX_DENSE_SIZE];
    for (int i = 0; i < sparsity->size; i++)
        x[sparsity->places[i]] = vector[i];
    for (int k = 0; k < sparsity->size; k++) {
        const double *row = row_of(lu, sparsity, lu.pivots[k]);
        x[k] /= row[k];
        EACH_BIT (j, lu.nonzeros[lu.pivots[k]] & bits_above(k))
            x[j] -= row[j] * x[k];
    }
    for (int k = sparsity->size; k-- > 0;) {
        const double *row = row_of(lu, sparsity, lu.pivots[k]);
        EACH_BIT (j, lu.nonzeros[lu.pivots[k]] & bits_below(k))
            x[j] -= row[j] * x[k];
        vector[lu.pivots[k]] = x[k];
    }
}
