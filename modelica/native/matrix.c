/* KLU (Davis and Palamadai Natarajan, ACM TOMS 37, 2010) takes compressed columns, so it is given
 * the transpose. */
#include "native/matrix.h"

#include "base/hash.h"
#include "base/vectorized.h"
#include "native/dense_lu.h"
#include "native/limit_solver.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <string.h>

enum {
    REFINEMENTS = 2, /* of a solution; one does unless the pivots were very poor */
    LANES = 8        /* rows of an inverse that are multiplied together */
};

/* Beside the entries. */
typedef enum vector_name {
    RIGHT_SIDE,
    DEFECT,
    TERM_SIZES,
    NONZEROS, /* of the dense factors */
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

bool qd_order_sparsity(qd_sparsity *sparsity) {
    if (sparsity->size == 1 || sparsity->may_be_singular)
        return true;
    if (is_dense(sparsity)) {
        qd_order_dense_columns(sparsity);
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

static bool has_inverse(const qd_sparsity *sparsity) {
    return sparsity->is_steady && is_dense(sparsity) && sparsity->size > 1 &&
           !sparsity->may_be_singular;
}

static size_t padded_size(const qd_sparsity *sparsity) {
    return ((size_t)sparsity->size + LANES - 1) / LANES * LANES;
}

size_t qd_matrix_bytes(const qd_sparsity *sparsity) {
    size_t n = (size_t)sparsity->size, dense = is_dense(sparsity) ? n * n : 0;
    size_t inverse = has_inverse(sparsity) ? n * padded_size(sparsity) : 0;
    return sizeof(qd_matrix) +
           (qd_entry_count(sparsity) + VECTOR_COUNT * n + dense + inverse) * sizeof(double);
}

static double *vector_of(qd_matrix *matrix, vector_name name) {
    return matrix->entries + qd_entry_count(matrix->sparsity) +
           name * (size_t)matrix->sparsity->size;
}

static qd_dense_lu dense_lu_of(qd_matrix *matrix) {
    return (qd_dense_lu){matrix->pivots, (uint64_t *)(void *)vector_of(matrix, NONZEROS),
                         vector_of(matrix, VECTOR_COUNT)};
}

void qd_matrix_release(qd_matrix *matrix) {
    matrix->known_columns = 0;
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
    if (matrix->sparsity->size == 1)
        return qd_entry_count(matrix->sparsity) == 1 && isnormal(*matrix->entries);
    return is_dense(matrix->sparsity)
               ? qd_factor_dense(dense_lu_of(matrix), matrix->sparsity, matrix->entries)
               : factor_sparse(matrix);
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
    int n = matrix->sparsity->size;
    if (matrix->sparse)
        return ((const double *)matrix->sparse->Udiag)[k];
    return n == 1 ? *matrix->entries : dense_lu_of(matrix).rows[matrix->pivots[k] * n + k];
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

static void substitute(qd_matrix *matrix, bool is_transposed, double *vector) {
    const qd_sparsity *sparsity = matrix->sparsity;
    if (is_dense(sparsity)) {
        (is_transposed ? qd_substitute_dense_transposed : qd_substitute_dense)(dense_lu_of(matrix),
                                                                               sparsity, vector);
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

/* ---- The inverse ---- */

/* Adds A^-1 (e_j - A x) to x, with the defect in extended precision. That makes x right to its last
 * digits, and not just a solution for entries that are a little off (Moler, J. ACM 14, 1967). */
static void correct_column(qd_matrix *matrix, int j, double *x) {
    const qd_sparsity *sparsity = matrix->sparsity;
    double *defect = vector_of(matrix, DEFECT);
    for (int i = 0; i < sparsity->size; i++) {
        long double rest = i == j;
        for (int at = sparsity->starts[i]; at < sparsity->starts[i + 1]; at++)
            rest -= (long double)matrix->entries[at] * x[sparsity->columns[at]];
        defect[i] = (double)rest;
    }
    substitute(matrix, false, defect);
    for (int i = 0; i < sparsity->size; i++)
        x[i] += defect[i];
}

/* With such columns, A^-1 v is off by a few roundings of |A^-1| |v|, as it is by those of v. */
static const double *inverse_column(qd_matrix *matrix, int j) {
    size_t n = (size_t)matrix->sparsity->size, height = padded_size(matrix->sparsity);
    double *column = dense_lu_of(matrix).rows + n * n + (size_t)j * height;
    if (!(matrix->known_columns >> j & 1)) {
        memset(column, 0, height * sizeof *column);
        for (int k = 0; k <= REFINEMENTS; k++)
            correct_column(matrix, j, column);
        matrix->known_columns |= UINT64_C(1) << j;
    }
    return column;
}

/* Replaces v by A^-1 v, or by |A^-1| v. */
QD_VECTORIZED static void multiply_by_inverse(qd_matrix *matrix, bool takes_magnitudes,
                                              double *vector) {
    int n = matrix->sparsity->size, count = 0;
    const double *columns[QD_MAX_DENSE_SIZE];
    double weights[QD_MAX_DENSE_SIZE], product[QD_MAX_DENSE_SIZE];
    for (int j = 0; j < n; j++) {
        if (vector[j] != 0) {
            weights[count] = vector[j];
            columns[count++] = inverse_column(matrix, j);
        }
    }
    for (int first = 0; first < n; first += LANES) {
        double sums[LANES] = {0};
        for (int k = 0; k < count && !takes_magnitudes; k++)
            for (int i = 0; i < LANES; i++)
                sums[i] += weights[k] * columns[k][first + i];
        for (int k = 0; k < count && takes_magnitudes; k++)
            for (int i = 0; i < LANES; i++)
                sums[i] += weights[k] * fabs(columns[k][first + i]);
        memcpy(product + first, sums, sizeof sums);
    }
    memcpy(vector, product, (size_t)n * sizeof *vector);
}

/* ---- By whichever means the matrix has ---- */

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
    else if (has_inverse(matrix->sparsity) && !is_transposed)
        multiply_by_inverse(matrix, false, vector);
    else
        solve_and_refine(matrix, is_transposed, vector);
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

static double sign_in_pattern(int pattern, int row) {
    const unsigned well_mixed_bit = 20;
    return pattern > 0 && qd_hash_mix((uint64_t)pattern << 32, (uint64_t)row) >> well_mixed_bit & 1
               ? -1
               : 1;
}

void qd_matrix_bound_response(qd_matrix *matrix, const double *sizes, double *response) {
    enum {
        /* All positive, which is exact where A^-1 has one sign, as in a network; and random ones.
         */
        SIGN_PATTERNS = 4,
        FEW_UNKNOWNS = 12 /* for which each gets a solution of its own instead */
    };
    const qd_sparsity *sparsity = matrix->sparsity;
    int n = sparsity->size;
    if (has_inverse(sparsity)) {
        multiply_by_inverse(matrix, true, memcpy(response, sizes, (size_t)n * sizeof *sizes));
        return;
    }
    bool is_small = n <= FEW_UNKNOWNS;
    double *x = vector_of(matrix, DEFECT);
    memset(response, 0, (size_t)n * sizeof *response);
    for (int trial = 0; trial < (is_small ? n : SIGN_PATTERNS); trial++) {
        if (is_small && sizes[trial] == 0)
            continue;
        for (int i = 0; i < n; i++)
            x[i] = !is_small ? sign_in_pattern(trial, i) * sizes[i] : i == trial ? sizes[i] : 0;
        (sparsity->may_be_singular || n == 1 ? solve : substitute)(matrix, false, x);
        for (int i = 0; i < n; i++)
            response[i] += fabs(x[i]);
    }
}
