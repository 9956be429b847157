/* Sparse LU factors whose pivots and pattern are fixed, so that factoring and solving are lists of
 * multiplications worked out in advance (Gustavson, Liniger and Willoughby, J. ACM 17, 1970). The
 * last columns, which fill in, are kept as a dense matrix for vector instructions. */
#ifndef QD_SOLVERS_FIXED_LU_H
#define QD_SOLVERS_FIXED_LU_H

#include "base/rows.h"

enum {
    QD_MOST_LU_UPDATES = 1 << 20 /* 12 MB of list, which takes as long to read as it saves */
};

typedef struct qd_fixed_lu qd_fixed_lu;

typedef struct qd_lu_pattern {
    uint32_t size;
    const uint32_t *starts, *columns;      /* of the matrix, in compressed rows */
    const int *pivot_rows, *pivot_columns; /* in the order of elimination */
    /* The rows in each column of L + U, ascending and with the diagonal, numbered as the pivots. */
    qd_rows factors;
} qd_lu_pattern;

/* It lives in the arena, and refers to nothing else. NULL if the lists would be too long to gain,
 * or memory is out. */
qd_fixed_lu *qd_fixed_lu_new(const qd_lu_pattern *pattern, qd_arena *arena);

/* False if a pivot is zero, or unless they `are_chosen` for these very entries, if one has shrunk
 * too far beside the rest of its column since they were. */
bool qd_fixed_lu_factor(qd_fixed_lu *lu, const double *entries, bool are_chosen);

/* Replaces b by the solution of A x = b. */
void qd_fixed_lu_solve(qd_fixed_lu *lu, double *vector);

#endif
