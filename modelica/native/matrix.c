/* KLU (Davis and Palamadai Natarajan, ACM TOMS 37, 2010) takes compressed columns, so it is given
 * the transpose. */
#include "native/matrix.h"

#include "native/limit_solver.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <string.h>

enum {
    REFINEMENTS = 2 /* of a solution; one does unless the pivots were very poor */
};

/* Beside the entries. */
typedef enum vector_name {
    RIGHT_SIDE,
    DEFECT,
    TERM_SIZES,
    NONZEROS, /* words, with a bit for each entry in a row of the dense factors */
    VECTOR_COUNT
} vector_name;

static klu_common klu_settings(void) {
    klu_common settings;
    klu_defaults(&settings);
    settings.tol = 0.1; /* the default trades more digits for sparsity than we can spare */
    return settings;
}

static bool is_dense(const qd_sparsity *sparsity) {
    return sparsity->size <= QD_MAX_DENSE_SIZE;
}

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
static void order_columns(qd_sparsity *sparsity) {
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

bool qd_order_sparsity(qd_sparsity *sparsity) {
    if (sparsity->size == 1 || sparsity->may_be_singular)
        return true;
    if (is_dense(sparsity)) {
        order_columns(sparsity);
        return true;
    }
    klu_common settings = klu_settings();
    sparsity->ordering =
        klu_analyze(sparsity->size, sparsity->starts, sparsity->columns, &settings);
    return sparsity->ordering != NULL;
}

void qd_free_ordering(qd_sparsity *sparsity) {
    klu_common settings = klu_settings();
    klu_free_symbolic(&sparsity->ordering, &settings);
}

size_t qd_matrix_bytes(const qd_sparsity *sparsity) {
    size_t n = (size_t)sparsity->size, dense = is_dense(sparsity) ? n * n : 0;
    return sizeof(qd_matrix) +
           (qd_entry_count(sparsity) + VECTOR_COUNT * n + dense) * sizeof(double);
}

static double *vector_of(qd_matrix *matrix, vector_name name) {
    return matrix->entries + qd_entry_count(matrix->sparsity) +
           name * (size_t)matrix->sparsity->size;
}

/* Of L below the diagonal, and of U from there on. */
static double *dense_row(qd_matrix *matrix, int row) {
    return vector_of(matrix, VECTOR_COUNT) + (size_t)row * (size_t)matrix->sparsity->size;
}

static uint64_t nonzeros_of(qd_matrix *matrix, int row) {
    uint64_t bits = 0;
    memcpy(&bits, vector_of(matrix, NONZEROS) + row, sizeof bits);
    return bits;
}

void qd_matrix_release(qd_matrix *matrix) {
    matrix->is_factored = false;
    for (int k = 0; k < 2 && matrix->limits[0]; k++)
        qd_limit_free(matrix->limits[k]);
    matrix->limits[0] = matrix->limits[1] = NULL;
    if (!matrix->sparse)
        return;
    klu_common settings = klu_settings();
    klu_free_numeric(&matrix->sparse, &settings);
}

/* ---- Factors ---- */

/* The rows while they are eliminated. They stay in their places, and the pivots give their order.
 */
typedef struct elimination {
    double sizes[QD_MAX_DENSE_SIZE];
    uint64_t nonzeros[QD_MAX_DENSE_SIZE];
    uint64_t rows_with[QD_MAX_DENSE_SIZE]; /* by column */
    uint64_t waiting;                      /* the rows that have been no pivot */
} elimination;

static void unpack_rows(qd_matrix *matrix, elimination *rows) {
    const qd_sparsity *sparsity = matrix->sparsity;
    size_t n = (size_t)sparsity->size;
    memset(dense_row(matrix, 0), 0, n * n * sizeof(double));
    memset(rows->rows_with, 0, n * sizeof *rows->rows_with);
    rows->waiting = ~bits_above(sparsity->size - 1);
    for (int i = 0; i < sparsity->size; i++) {
        double *row = dense_row(matrix, i);
        rows->sizes[i] = 0;
        rows->nonzeros[i] = 0;
        for (int at = sparsity->starts[i]; at < sparsity->starts[i + 1]; at++) {
            int column = sparsity->places[sparsity->columns[at]];
            uint64_t is_there = matrix->entries[at] != 0;
            row[column] = matrix->entries[at];
            rows->sizes[i] += fabs(matrix->entries[at]);
            rows->nonzeros[i] |= is_there << column;
            rows->rows_with[column] |= is_there << i;
        }
    }
}

/* The row whose entry in column k is largest, measured against the row's own size; or -1. */
static int find_pivot(qd_matrix *matrix, const elimination *rows, int k) {
    int best = -1;
    EACH_BIT (i, rows->rows_with[k] & rows->waiting)
        if (best < 0 || fabs(dense_row(matrix, (int)i)[k]) * rows->sizes[best] >
                            fabs(dense_row(matrix, best)[k]) * rows->sizes[i])
            best = (int)i;
    return best;
}

/* P A Q = L U, by Gaussian elimination with scaled partial pivoting. */
static bool factor_dense(qd_matrix *matrix) {
    int n = matrix->sparsity->size;
    if (n == 1)
        return qd_entry_count(matrix->sparsity) == 1 &&
               isnormal(*dense_row(matrix, 0) = *matrix->entries);
    elimination rows;
    unpack_rows(matrix, &rows);
    for (int k = 0; k < n; k++) {
        int pivot = find_pivot(matrix, &rows, k);
        if (pivot < 0 || !isnormal(dense_row(matrix, pivot)[k]))
            return false;
        const double *top = dense_row(matrix, pivot);
        matrix->pivots[k] = (unsigned char)pivot;
        rows.waiting &= ~(UINT64_C(1) << pivot);
        uint64_t rest = rows.nonzeros[pivot] & bits_above(k),
                 below = rows.rows_with[k] & rows.waiting;
        EACH_BIT (i, below) {
            double *row = dense_row(matrix, (int)i), multiplier = row[k] /= top[k];
            EACH_BIT (j, rest)
                row[j] -= multiplier * top[j];
            rows.nonzeros[i] |= rest;
        }
        EACH_BIT (j, rest)
            rows.rows_with[j] |= below;
    }
    memcpy(vector_of(matrix, NONZEROS), rows.nonzeros, (size_t)n * sizeof *rows.nonzeros);
    return true;
}

static bool factor_sparse(qd_matrix *matrix) {
    const qd_sparsity *sparsity = matrix->sparsity;
    assert(sparsity->ordering);
    klu_common settings = klu_settings();
    matrix->sparse = klu_factor(sparsity->starts, sparsity->columns, matrix->entries,
                                sparsity->ordering, &settings);
    return matrix->sparse != NULL;
}

static qd_limit_factors *limit_factors_of(qd_matrix *matrix, bool is_transposed) {
    const qd_sparsity *sparsity = matrix->sparsity;
    qd_sparse_rows rows = {sparsity->size, sparsity->starts, sparsity->columns, matrix->entries};
    if (!matrix->limits[is_transposed])
        matrix->limits[is_transposed] = qd_limit_factor(rows, is_transposed);
    return matrix->limits[is_transposed];
}

static bool factor(qd_matrix *matrix) {
    if (matrix->sparsity->may_be_singular)
        return limit_factors_of(matrix, false) != NULL;
    return is_dense(matrix->sparsity) ? factor_dense(matrix) : factor_sparse(matrix);
}

bool qd_matrix_factor(qd_matrix *matrix, const qd_sparsity *sparsity, const double *entries) {
    assert(!matrix->sparsity || matrix->sparsity == sparsity);
    size_t count = qd_entry_count(sparsity);
    if (matrix->is_factored && qd_are_identical(matrix->entries, entries, count))
        return true;
    qd_matrix_release(matrix);
    matrix->sparsity = sparsity;
    bool is_finite = true;
    for (size_t at = 0; at < count; at++) {
        matrix->entries[at] = entries[at];
        is_finite &= isfinite(entries[at]) != 0;
    }
    matrix->is_factored = is_finite && factor(matrix);
    return matrix->is_factored;
}

/* A cycle of k elements takes k - 1 swaps. Those that have been visited are marked meanwhile. */
static bool is_odd(int *permutation, int size) {
    bool odd = false;
    for (int first = 0; first < size; first++) {
        for (int i = first, next = 0; (next = permutation[i]) >= 0; i = next) {
            permutation[i] = ~next;
            odd ^= next != first;
        }
    }
    for (int i = 0; i < size; i++)
        permutation[i] = ~permutation[i];
    return odd;
}

static double pivot_of(qd_matrix *matrix, int k) {
    return matrix->sparse ? ((const double *)matrix->sparse->Udiag)[k]
                          : dense_row(matrix, matrix->pivots[k])[k];
}

/* But for that of the order of the columns, which never changes. */
int qd_determinant_sign(qd_matrix *matrix) {
    assert(matrix->is_factored);
    int n = matrix->sparsity->may_be_singular ? 0 : matrix->sparsity->size;
    int order[QD_MAX_DENSE_SIZE];
    for (int k = 0; !matrix->sparse && k < n; k++)
        order[k] = matrix->pivots[k];
    bool is_negative = is_odd(matrix->sparse ? matrix->sparse->Pnum : order, n);
    for (int k = 0; k < n; k++)
        is_negative ^= pivot_of(matrix, k) < 0;
    return is_negative ? -1 : 1;
}

double qd_log_determinant(qd_matrix *matrix) {
    assert(matrix->is_factored && !matrix->sparsity->may_be_singular);
    const double *scales = matrix->sparse ? matrix->sparse->Rs : NULL;
    double product = 1, exponents = 0;
    for (int k = 0; k < matrix->sparsity->size; k++) {
        int exponent = 0;
        product = frexp(product * pivot_of(matrix, k) * (scales ? scales[k] : 1), &exponent);
        exponents += exponent;
    }
    return exponents + log2(fabs(product));
}

/* ---- Solutions ---- */

static void substitute_dense(qd_matrix *matrix, double *vector) {
    const qd_sparsity *sparsity = matrix->sparsity;
    double x[QD_MAX_DENSE_SIZE];
    for (int k = 0; k < sparsity->size; k++) {
        const double *row = dense_row(matrix, matrix->pivots[k]);
        double sum = vector[matrix->pivots[k]];
        EACH_BIT (j, nonzeros_of(matrix, matrix->pivots[k]) & bits_below(k))
            sum -= row[j] * x[j];
        x[k] = sum;
    }
    for (int k = sparsity->size; k-- > 0;) {
        const double *row = dense_row(matrix, matrix->pivots[k]);
        double sum = x[k];
        EACH_BIT (j, nonzeros_of(matrix, matrix->pivots[k]) & bits_above(k))
            sum -= row[j] * x[j];
        x[k] = sum / row[k];
    }
    for (int i = 0; i < sparsity->size; i++)
        vector[i] = x[sparsity->places[i]];
}

static void substitute_dense_transposed(qd_matrix *matrix, double *vector) {
    const qd_sparsity *sparsity = matrix->sparsity;
    double x[QD_MAX_DENSE_SIZE];
    for (int i = 0; i < sparsity->size; i++)
        x[sparsity->places[i]] = vector[i];
    for (int k = 0; k < sparsity->size; k++) {
        const double *row = dense_row(matrix, matrix->pivots[k]);
        x[k] /= row[k];
        EACH_BIT (j, nonzeros_of(matrix, matrix->pivots[k]) & bits_above(k))
            x[j] -= row[j] * x[k];
    }
    for (int k = sparsity->size; k-- > 0;) {
        const double *row = dense_row(matrix, matrix->pivots[k]);
        EACH_BIT (j, nonzeros_of(matrix, matrix->pivots[k]) & bits_below(k))
            x[j] -= row[j] * x[k];
        vector[matrix->pivots[k]] = x[k];
    }
}

static void substitute(qd_matrix *matrix, bool is_transposed, double *vector) {
    const qd_sparsity *sparsity = matrix->sparsity;
    if (is_dense(sparsity)) {
        (is_transposed ? substitute_dense_transposed : substitute_dense)(matrix, vector);
        return;
    }
    klu_common settings = klu_settings();
    (is_transposed ? klu_solve : klu_tsolve)(sparsity->ordering, matrix->sparse, sparsity->size, 1,
                                             vector, &settings);
}

/* Whether b - A x is more than sound pivots leave of terms of this size: a rounding for each entry
 * in a row of the factors, of which there are some dozens. Underflow leaves nothing to gain. */
static bool is_unsound(double defect, double size) {
    return fabs(defect) > 64 * DBL_EPSILON * size + DBL_MIN;
}

/* Finds b - A x, and returns whether any of it is unsound. */
static bool leaves_defect(qd_matrix *matrix, const double *x) {
    const qd_sparsity *sparsity = matrix->sparsity;
    const double *b = vector_of(matrix, RIGHT_SIDE);
    double *defect = vector_of(matrix, DEFECT);
    bool is_left = false;
    for (int i = 0; i < sparsity->size; i++) {
        double rest = b[i], size = 0;
        for (int at = sparsity->starts[i]; at < sparsity->starts[i + 1]; at++) {
            double term = matrix->entries[at] * x[sparsity->columns[at]];
            rest -= term;
            size += fabs(term);
        }
        defect[i] = rest;
        is_left |= is_unsound(rest, size);
    }
    return is_left;
}

static bool leaves_defect_transposed(qd_matrix *matrix, const double *x) {
    const qd_sparsity *sparsity = matrix->sparsity;
    double *defect = vector_of(matrix, DEFECT), *sizes = vector_of(matrix, TERM_SIZES);
    memcpy(defect, vector_of(matrix, RIGHT_SIDE), (size_t)sparsity->size * sizeof *defect);
    memset(sizes, 0, (size_t)sparsity->size * sizeof *sizes);
    for (int i = 0; i < sparsity->size; i++) {
        for (int at = sparsity->starts[i]; at < sparsity->starts[i + 1]; at++) {
            defect[sparsity->columns[at]] -= matrix->entries[at] * x[i];
            sizes[sparsity->columns[at]] += fabs(matrix->entries[at] * x[i]);
        }
    }
    for (int i = 0; i < sparsity->size; i++)
        if (is_unsound(defect[i], sizes[i]))
            return true;
    return false;
}

/* The choice of pivots depends on the units of the unknowns. Iterative refinement makes up for that
 * (Skeel, Math. Comp. 35, 1980). */
static void solve_and_refine(qd_matrix *matrix, bool is_transposed, double *vector) {
    int n = matrix->sparsity->size;
    double *defect = vector_of(matrix, DEFECT);
    memcpy(vector_of(matrix, RIGHT_SIDE), vector, (size_t)n * sizeof *vector);
    substitute(matrix, is_transposed, vector);
    for (int k = 0; k < REFINEMENTS; k++) {
        if (!(is_transposed ? leaves_defect_transposed : leaves_defect)(matrix, vector))
            return;
        substitute(matrix, is_transposed, defect);
        for (int i = 0; i < n; i++)
            vector[i] += defect[i];
    }
}

static void solve_finite(qd_matrix *matrix, bool is_transposed, double *vector) {
    qd_limit_factors *factors = limit_factors_of(matrix, is_transposed);
    if (factors)
        qd_limit_solve_finite(factors, vector);
    else
        vector[0] = NAN;
}

static void solve(qd_matrix *matrix, bool is_transposed, double *vector) {
    assert(matrix->is_factored);
    if (matrix->sparsity->may_be_singular)
        solve_finite(matrix, is_transposed, vector);
    else if (matrix->sparsity->size == 1)
        *vector /= *matrix->entries;
    else
        solve_and_refine(matrix, is_transposed, vector);
}

void qd_matrix_solve_roughly(qd_matrix *matrix, double *vector) {
    if (matrix->sparsity->may_be_singular || matrix->sparsity->size == 1)
        solve(matrix, false, vector);
    else
        substitute(matrix, false, vector);
}

void qd_matrix_solve(qd_matrix *matrix, double *vector) {
    solve(matrix, false, vector);
}

void qd_matrix_solve_transposed(qd_matrix *matrix, double *vector) {
    solve(matrix, true, vector);
}

bool qd_matrix_solve_in_limit(qd_matrix *matrix, double *vector, const double *noise) {
    assert(matrix->is_factored);
    if (matrix->sparsity->may_be_singular)
        return qd_limit_solve(matrix->limits[0], vector, noise);
    solve(matrix, false, vector);
    return true;
}
