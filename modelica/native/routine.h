/* A shape's expression, rewritten for the machine: all that its kernels are made from. */
#ifndef QD_MODELICA_NATIVE_ROUTINE_H
#define QD_MODELICA_NATIVE_ROUTINE_H

#include "native/prelude.h"
#include "symbolic/expression.h"
#include "system/sampling.h"

enum {
    QD_MAX_SPELLED_POWER = 16, /* literal exponents up to this become products */
};

/* In a routine, `time` is the sum of two terms, which QD_OP_TIME tells apart by inputs[0]. */
enum {
    QD_ELAPSED,
    QD_START,
};

/* What reads a routine, directly or not, or is that routine. */
enum {
    QD_STEERS = 1,  /* a derivative */
    QD_WATCHED = 2, /* a condition */
};

typedef struct qd_routine {
    qd_shape shape;
    qd_pattern pattern;
    size_t use_count;          /* by nodes, or by the rows of a loop */
    unsigned readers;          /* QD_STEERS and QD_WATCHED */
    bool is_inlinable;         /* its value needs nothing of the library, and so no kernel */
    const uint32_t *positions; /* among the node's operands, of each of the pattern's */
} qd_routine;

/* Whether it serves so many nodes that it is likely to repay a long compilation. */
static inline bool qd_is_popular(const qd_routine *routine) {
    return routine->use_count >= 8;
}

/* Whether it is sure to. The components of a circuit or a drive train stay below this. */
static inline bool qd_is_urgent(const qd_routine *routine) {
    return routine->use_count >= 64;
}

/* `positions` is as in qd_routine for the row of a loop, and else NULL. The routine's arrays are
 * put in `arena`. False if memory is out. */
bool qd_make_routine(qd_routine *routine, const qd_shape *shape, const qd_pattern *pattern,
                     const uint32_t *positions, qd_graph *graph, qd_arena *arena);

/* A term's grade is its qd_form, or this if it does not vary between events. */
enum {
    QD_STEADY = -1
};

/* From the `grades` of the pattern's earlier terms. */
int qd_grade_of_operation(const qd_pattern *pattern, const qd_term *term, const int *grades);

/* Sets is_inlinable and the form of the routine's shape. False if memory is out. */
bool qd_classify_routine(qd_routine *routine);

/* The place of a callee's term in the routine's pattern, by which generated code knows it. */
uint32_t qd_find_callee(const qd_routine *routine, const qd_callee *callee);

/* Clears the graph and builds the routine's expression, whose operands are positions. */
qd_expr qd_expand_routine(qd_graph *graph, const qd_routine *routine);

extern const qd_runtime qd_series_runtime;

/* The context of a routine's kernel under one request. */
typedef struct qd_routine_use {
    const qd_runtime *runtime;
    const qd_routine *routine;
    qd_request request;
    size_t externals_at; /* as qd_externals_in() gives it, in bytes from the start of the scratch */
} qd_routine_use;

/* Series kernels for any routine that is inlinable, which call the library for every term. */
qd_series_function qd_compose_quantized, qd_compose_exact;

/* Likewise, as in qd_kernel. */
qd_value_function qd_compose_term_size;

/* What its kernel needs at the start of frame->scratch: a range and then a segment for each term,
 * or else a sampler's room. */
static inline size_t qd_routine_scratch(const qd_routine *routine) {
    return routine->pattern.term_count * (sizeof(qd_interval) + sizeof(qd_taylor)) +
           qd_sampler_work_bytes(&routine->shape);
}

#endif
