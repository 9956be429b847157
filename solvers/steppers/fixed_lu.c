/* A = L U D, where L and U have ones on their diagonals. So a solution needs no division, and each
 * of its steps is x[i] -= factor * x[k]. */
#include "steppers/fixed_lu.h"

#include "classic/vectors.h"

#include <math.h>
#include <string.h>

/* How many times larger the entries beneath a pivot may grow beside it: three digits. */
static const double most_growth = 1e3;

/* to[target] -= values[factor] * to[source] */
typedef struct update {
    uint32_t target, factor, source;
} update;

typedef struct update_list {
    update *items;
    uint32_t count;
} update_list;

typedef struct column {
    uint32_t first, diagonal, end; /* among the values. One of the dense part has only `first`. */
    uint32_t updates_end;
} column;

struct qd_fixed_lu {
    uint32_t size, sparse;  /* of the columns, so many come before the dense part */
    uint32_t dense, height; /* its order, and that in whole lanes */
    uint32_t entry_count, value_count, dense_at;
    const int *pivot_rows, *pivot_columns;
    uint32_t *places; /* of the matrix's entries, among the values */
    column *columns;
    update_list elimination, forward, backward;
    double *values;         /* by column. They end with the dense part, which becomes its U. */
    double *lower;          /* its L */
    double *inverses;       /* of D */
    double *limits, *sizes; /* of the largest in each column of L */
    double *x;
};

/* ---- The lists ---- */

/* How many columns to keep sparse, for the fewest cycles in a solution. Each dense column waits for
 * the one before it. `hooks` starts as zeros, and counts the entries in each pivot's row and
 * column. */
static uint32_t count_sparse(const qd_rows *factors, uint32_t *hooks) {
    const double entry = 1.5, dense_entry = 0.25, dense_column = 15;
    for (uint32_t j = 0; j < factors->count; j++)
        QD_EACH (i, factors, j)
            hooks[*i < j ? *i : j]++;
    uint32_t best = factors->count;
    double entries = 0, most_saved = 0;
    for (uint32_t k = factors->count; k--;) {
        double order = factors->count - k;
        entries += hooks[k];
        double saved = entry * entries - order * (dense_entry * order + dense_column);
        if (saved > most_saved) {
            most_saved = saved;
            best = k;
        }
    }
    return best;
}

/* Notes where each row of column j is among the values. */
static void locate(const qd_fixed_lu *lu, const qd_rows *factors, uint32_t j, uint32_t *by_row) {
    QD_EACH (i, factors, j)
        by_row[*i] =
            *i >= lu->sparse && j >= lu->sparse
                ? lu->dense_at + (j - lu->sparse) * lu->height + *i - lu->sparse
                : lu->columns[j].first + (uint32_t)(i - factors->items) - factors->starts[j];
}

/* Returns how many updates the elimination takes. */
static size_t lay_out_columns(qd_fixed_lu *lu, const qd_rows *factors) {
    size_t updates = 0;
    for (uint32_t j = 0; j < lu->size; j++) {
        column *own = &lu->columns[j];
        own->first = own->diagonal = lu->dense_at;
        QD_EACH (k, factors, j) {
            if (*k < j && *k < lu->sparse) {
                updates += lu->columns[*k].end - lu->columns[*k].diagonal - 1;
                own->diagonal++;
            }
        }
        own->end = j < lu->sparse ? own->first + qd_row_length(factors, j) : own->diagonal;
        lu->dense_at = own->end;
    }
    lu->dense_at += -lu->dense_at % QD_LANES;
    return updates;
}

static uint32_t row_at(const qd_fixed_lu *lu, const qd_rows *factors, uint32_t j, uint32_t place) {
    return factors->items[factors->starts[j] + place - lu->columns[j].first];
}

static void add(update_list *list, update next) {
    list->items[list->count++] = next;
}

static void list_elimination(qd_fixed_lu *lu, const qd_rows *factors, uint32_t *by_row) {
    for (uint32_t j = 0; j < lu->size; j++) {
        column *own = &lu->columns[j];
        locate(lu, factors, j, by_row);
        for (uint32_t above = own->first; above < own->diagonal; above++) {
            uint32_t k = row_at(lu, factors, j, above);
            for (uint32_t at = lu->columns[k].diagonal + 1; at < lu->columns[k].end; at++)
                add(&lu->elimination, (update){by_row[row_at(lu, factors, k, at)], at, above});
        }
        own->updates_end = lu->elimination.count;
    }
}

static void list_substitutions(qd_fixed_lu *lu, const qd_rows *factors) {
    for (uint32_t j = 0; j < lu->sparse; j++)
        for (uint32_t at = lu->columns[j].diagonal + 1; at < lu->columns[j].end; at++)
            add(&lu->forward, (update){row_at(lu, factors, j, at), at, j});
    for (uint32_t j = lu->size; j--;)
        for (uint32_t at = lu->columns[j].first; at < lu->columns[j].diagonal; at++)
            add(&lu->backward, (update){row_at(lu, factors, j, at), at, j});
}

static void place_entries(qd_fixed_lu *lu, const qd_lu_pattern *pattern, uint32_t *by_row,
                          qd_arena *scratch) {
    uint32_t *pivot_of = QD_NEW(scratch, uint32_t, lu->entry_count); /* that of an entry's row */
    qd_rows entries;                                                 /* by column of the matrix */
    for (qd_rows_begin(&entries, lu->size, scratch); qd_rows_pass(&entries, scratch);)
        for (uint32_t entry = 0; entry < lu->entry_count; entry++)
            qd_rows_add(&entries, pattern->columns[entry], entry);
    if (scratch->exhausted)
        return;
    for (uint32_t k = 0; k < lu->size; k++) {
        const uint32_t *start = pattern->starts + lu->pivot_rows[k];
        for (uint32_t entry = start[0]; entry < start[1]; entry++)
            pivot_of[entry] = k;
    }
    for (uint32_t j = 0; j < lu->size; j++) {
        locate(lu, &pattern->factors, j, by_row);
        QD_EACH (entry, &entries, lu->pivot_columns[j])
            lu->places[*entry] = by_row[pivot_of[*entry]];
    }
}

static double *new_lanes(qd_arena *arena, size_t count) {
    return qd_arena_array(arena, count / QD_LANES + 1, sizeof(qd_lanes));
}

static void allocate(qd_fixed_lu *lu, const qd_lu_pattern *pattern, size_t updates,
                     qd_arena *arena) {
    lu->pivot_rows = qd_arena_copy(arena, pattern->pivot_rows, lu->size, sizeof(int));
    lu->pivot_columns = qd_arena_copy(arena, pattern->pivot_columns, lu->size, sizeof(int));
    lu->places = QD_NEW(arena, uint32_t, lu->entry_count);
    lu->elimination.items = QD_NEW(arena, update, updates);
    lu->forward.items = QD_NEW(arena, update, lu->dense_at);
    lu->backward.items = QD_NEW(arena, update, lu->dense_at);
    lu->value_count = lu->dense_at + lu->dense * lu->height;
    lu->values = new_lanes(arena, lu->value_count);
    lu->lower = new_lanes(arena, (size_t)lu->dense * lu->height);
    lu->inverses = QD_NEW(arena, double, lu->size);
    lu->limits = QD_NEW(arena, double, lu->size);
    lu->sizes = QD_NEW(arena, double, lu->size);
    double *x = new_lanes(arena, (size_t)lu->size + 2 * (size_t)QD_LANES);
    lu->x = x ? x + -lu->sparse % QD_LANES : NULL; /* so that its dense part starts a register */
}

static bool plan(qd_fixed_lu *lu, const qd_lu_pattern *pattern, qd_arena *arena,
                 qd_arena *scratch) {
    uint32_t *by_row = QD_NEW(scratch, uint32_t, lu->size);
    lu->columns = QD_NEW(arena, column, lu->size);
    if (!by_row || !lu->columns)
        return false;
    lu->sparse = count_sparse(&pattern->factors, by_row);
    lu->dense = lu->size - lu->sparse;
    lu->height = lu->dense + -lu->dense % QD_LANES;
    size_t updates = lay_out_columns(lu, &pattern->factors);
    if (updates > QD_MOST_LU_UPDATES)
        return false;
    allocate(lu, pattern, updates, arena);
    if (arena->exhausted)
        return false;
    list_elimination(lu, &pattern->factors, by_row);
    list_substitutions(lu, &pattern->factors);
    place_entries(lu, pattern, by_row, scratch);
    return !scratch->exhausted;
}

qd_fixed_lu *qd_fixed_lu_new(const qd_lu_pattern *pattern, qd_arena *arena) {
    qd_fixed_lu *lu = QD_NEW(arena, qd_fixed_lu, 1);
    if (!lu)
        return NULL;
    *lu = (qd_fixed_lu){.size = pattern->size, .entry_count = pattern->starts[pattern->size]};
    qd_arena scratch = {0};
    bool is_planned = plan(lu, pattern, arena, &scratch);
    qd_arena_free(&scratch);
    return is_planned ? lu : NULL;
}

/* ---- Factors and solutions ---- */

static void apply(const update *next, const update *end, const double *values, double *to) {
    for (; next < end; next++)
        to[next->target] -= values[next->factor] * to[next->source];
}

/* Over the lanes that hold the rows from `first` to before `end`. */
QD_INLINE void subtract(double *to, const double *vector, double factor, size_t first, size_t end) {
    for (size_t i = first - first % QD_LANES; i < end; i += QD_LANES)
        *(qd_lanes *)(to + i) -= factor * *(const qd_lanes *)(vector + i);
}

/* Returns the largest magnitude among the results. */
QD_INLINE double scale(const double *from, double factor, size_t count, double *to) {
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = qd_max(fabs(to[i] = factor * from[i]), largest);
    return largest;
}

/* Each of L and U has zeros in the other's place and on the diagonal, so lanes may overrun. */
QD_VECTORIZED static void factor_dense(qd_fixed_lu *lu) {
    size_t order = lu->dense, height = lu->height;
    double *upper = lu->values + lu->dense_at;
    for (size_t k = 0; k < order; k++) {
        double *own = upper + k * height, *lower = lu->lower + k * height;
        double inverse = lu->inverses[lu->sparse + k] = 1 / own[k];
        lu->sizes[lu->sparse + k] = scale(own + k + 1, inverse, order - k - 1, lower + k + 1);
        scale(own, inverse, k, own);
        memset(own + k, 0, (order - k) * sizeof *own);
        for (double *later = own + height; later < upper + order * height; later += height)
            if (later[k] != 0)
                subtract(later, lower, later[k], k + 1, order);
    }
}

QD_VECTORIZED static void solve_dense(const qd_fixed_lu *lu) {
    size_t order = lu->dense, height = lu->height;
    const double *lower = lu->lower, *upper = lu->values + lu->dense_at;
    double *x = lu->x + lu->sparse;
    for (size_t k = 0; k < order; k++)
        subtract(x, lower + k * height, x[k], k + 1, order);
    for (size_t k = order; k--;)
        subtract(x, upper + k * height, x[k], 0, k);
}

static void factor_sparse(qd_fixed_lu *lu) {
    double *values = lu->values;
    const update *updates = lu->elimination.items, *next = updates;
    for (uint32_t j = 0; j < lu->sparse; j++) {
        const column *own = &lu->columns[j];
        apply(next, updates + own->updates_end, values, values);
        next = updates + own->updates_end;
        double *below = values + own->diagonal + 1;
        lu->inverses[j] = 1 / values[own->diagonal];
        lu->sizes[j] = scale(below, lu->inverses[j], own->end - own->diagonal - 1, below);
    }
    apply(next, updates + lu->elimination.count, values, values);
}

bool qd_fixed_lu_factor(qd_fixed_lu *lu, const double *entries, bool are_chosen) {
    memset(lu->values, 0, lu->value_count * sizeof *lu->values);
    for (uint32_t i = 0; i < lu->entry_count; i++)
        lu->values[lu->places[i]] = entries[i];
    factor_sparse(lu);
    factor_dense(lu);
    for (const update *it = lu->backward.items; it < lu->backward.items + lu->backward.count; it++)
        lu->values[it->factor] *= lu->inverses[it->source];
    bool is_sound = qd_all_finite(lu->inverses, lu->size);
    for (uint32_t j = 0; j < lu->size; j++) {
        if (are_chosen)
            lu->limits[j] = most_growth * qd_max(lu->sizes[j], 1);
        is_sound &= lu->sizes[j] <= lu->limits[j];
    }
    return is_sound;
}

void qd_fixed_lu_solve(qd_fixed_lu *lu, double *vector) {
    for (uint32_t k = 0; k < lu->size; k++)
        lu->x[k] = vector[lu->pivot_rows[k]];
    memset(lu->x + lu->size, 0, QD_LANES * sizeof *lu->x); /* an infinity may have spoilt them */
    apply(lu->forward.items, lu->forward.items + lu->forward.count, lu->values, lu->x);
    solve_dense(lu);
    apply(lu->backward.items, lu->backward.items + lu->backward.count, lu->values, lu->x);
    for (uint32_t k = 0; k < lu->size; k++)
        vector[lu->pivot_columns[k]] = lu->x[k] * lu->inverses[k];
}
