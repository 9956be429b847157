#include "native/loop.h"

#include "functions/code.h"
#include "native/linearity.h"

#include <stdlib.h>

/* Residuals share a routine if they share their terms and agree on which operands vary. */
typedef struct variant {
    const qd_term *terms;
    const uint32_t *order; /* of each operand of the pattern among the routine's */
    uint32_t operand_count, partial_count, routine;
} variant;

typedef struct builder {
    qd_loop *loop;
    qd_routines *routines;
    QD_VECTOR(variant) variants;
    qd_hash_index index;
} builder;

static bool is_same_variant(const void *items, uint32_t item, const void *key) {
    const variant *a = (const variant *)items + item, *b = key;
    return a->terms == b->terms && a->partial_count == b->partial_count &&
           memcmp(a->order, b->order, a->operand_count * sizeof *a->order) == 0;
}

static bool add_routine(qd_routines *routines, const qd_pattern *pattern, const variant *of) {
    qd_shape shape = {.role = QD_ALGEBRAIC,
                      .continuous_end = of->partial_count,
                      .discrete_end = of->partial_count,
                      .operand_count = of->operand_count,
                      .results = 1};
    qd_routine routine;
    return qd_make_routine(&routine, &shape, pattern, of->order, &routines->graph,
                           &routines->arena) &&
           QD_PUSH(&routines->list, routine);
}

/* UINT32_MAX if memory is out. */
static uint32_t routine_for(builder *b, const qd_pattern *pattern, variant wanted) {
    uint64_t hash = qd_hash_mix(wanted.partial_count, (uintptr_t)wanted.terms);
    for (uint32_t k = 0; k < wanted.operand_count; k++)
        hash = qd_hash_mix(hash, wanted.order[k]);
    uint32_t fresh = (uint32_t)b->variants.count;
    if (!QD_RESERVE(&b->variants, (size_t)fresh + 1) || !b->variants.items)
        return UINT32_MAX;
    uint32_t found =
        qd_hash_enter(&b->index, hash, fresh, is_same_variant, b->variants.items, &wanted);
    wanted.routine = (uint32_t)b->routines->list.count;
    if (found == fresh &&
        !(QD_PUSH(&b->variants, wanted) && add_routine(b->routines, pattern, &wanted)))
        return UINT32_MAX;
    return found == UINT32_MAX ? found : b->variants.items[found].routine;
}

static bool varies(const qd_loop *loop, uint32_t position) {
    return position < loop->shape.continuous_end || position >= loop->first_unknown;
}

static bool needs_run(const qd_pattern *pattern) {
    for (const qd_term *it = pattern->terms; it < pattern->terms + pattern->term_count; it++)
        if (it->op == QD_OP_RANDOM ||
            (it->op == QD_OP_CALLEE && (!it->callee->function || it->callee->function->needs_run)))
            return true;
    return false;
}

static bool make_row(builder *b, qd_loop_row *row, const qd_residual *residual) {
    uint32_t count = residual->pattern.operand_count;
    uint32_t *order = QD_NEW(&b->routines->arena, uint32_t, count);
    qd_slot *operands = QD_NEW(&b->routines->arena, qd_slot, count);
    if (!order || !operands)
        return false;
    uint32_t steady = count;
    for (uint32_t k = 0; k < count; k++) {
        order[k] = varies(b->loop, residual->positions[k]) ? row->partial_count++ : --steady;
        operands[order[k]] = residual->positions[k];
    }
    row->operands = operands;
    row->routine = routine_for(b, &residual->pattern,
                               (variant){residual->pattern.terms, order, count, steady, 0});
    b->loop->partial_count += row->partial_count;
    b->loop->has_calls |= qd_pattern_calls(&residual->pattern);
    b->loop->needs_run |= needs_run(&residual->pattern);
    if (b->loop->most_terms < residual->pattern.term_count)
        b->loop->most_terms = residual->pattern.term_count;
    return row->routine != UINT32_MAX;
}

static bool find_linearity(qd_loop *loop, qd_arena *arena) {
    qd_linearity found;
    bool *is_in_matrix = QD_NEW(arena, bool, loop->first_unknown);
    loop->matrix_operands = QD_NEW(arena, uint32_t, loop->first_unknown);
    if (arena->exhausted || !qd_find_linearity(&loop->shape, loop->residuals, &found, is_in_matrix))
        return false;
    loop->is_linear = found.is_linear;
    loop->has_steady_matrix = found.has_steady_matrix;
    for (uint32_t k = 0; found.has_steady_matrix && k < loop->first_unknown; k++)
        if (is_in_matrix[k])
            loop->matrix_operands[loop->matrix_operand_count++] = k;
    return true;
}

/* The entry in the last row so far, which is added if it is not there. */
static int entry_of(const qd_sparsity *sparsity, int row, int column) {
    int at = sparsity->starts[row];
    while (at < sparsity->starts[row + 1] && sparsity->columns[at] != column)
        at++;
    sparsity->columns[at] = column;
    sparsity->starts[row + 1] += at == sparsity->starts[row + 1];
    return at;
}

static bool find_sparsity(qd_loop *loop, qd_arena *arena) {
    qd_sparsity *sparsity = &loop->sparsity;
    sparsity->size = (int)loop->shape.results;
    sparsity->may_be_singular = loop->shape.may_be_singular && loop->is_linear;
    sparsity->is_steady = loop->has_steady_matrix;
    sparsity->starts = QD_NEW(arena, int, (size_t)loop->shape.results + 1);
    sparsity->columns = QD_NEW(arena, int, loop->partial_count);
    loop->entries = QD_NEW(arena, int, loop->partial_count);
    loop->starts = QD_NEW(arena, unsigned, (size_t)loop->shape.results + 1);
    loop->positions = QD_NEW(arena, unsigned, loop->partial_count);
    if (arena->exhausted)
        return false;
    unsigned at = 0;
    for (int i = 0; i < sparsity->size; i++) {
        sparsity->starts[i + 1] = sparsity->starts[i];
        for (uint32_t k = 0; k < loop->rows[i].partial_count; k++, at++) {
            int column = (int)loop->rows[i].operands[k] - (int)loop->first_unknown;
            loop->positions[at] = loop->rows[i].operands[k];
            loop->entries[at] = column < 0 ? -1 : entry_of(sparsity, i, column);
        }
        loop->starts[i + 1] = at;
    }
    return qd_order_sparsity(sparsity);
}

bool qd_make_loop(qd_loop *loop, const qd_shape *shape, const qd_residual *residuals,
                  size_t node_count, qd_routines *routines) {
    *loop = (qd_loop){.shape = *shape,
                      .first_unknown = shape->operand_count - shape->results,
                      .residuals = residuals,
                      .rows = QD_NEW(&routines->arena, qd_loop_row, shape->results)};
    builder b = {.loop = loop, .routines = routines};
    bool made = loop->rows != NULL;
    for (uint32_t i = 0; made && i < shape->results; i++)
        made = make_row(&b, &loop->rows[i], &residuals[i]);
    for (uint32_t i = 0; made && i < shape->results; i++)
        routines->list.items[loop->rows[i].routine].use_count += node_count;
    free(b.variants.items);
    free(b.index.cells);
    return made && find_linearity(loop, &routines->arena) && find_sparsity(loop, &routines->arena);
}
