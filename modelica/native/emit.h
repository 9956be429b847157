/* Writing functions in C. Nothing but numbers passes from the model into them. Functions with equal
 * text are written once. */
#ifndef QD_MODELICA_NATIVE_EMIT_H
#define QD_MODELICA_NATIVE_EMIT_H

#include "native/routine.h"

/* qd_program.rates, a qd_batch_function, qd_solution_code.expand, or the member of qd_kernel of
 * that name. */
typedef enum qd_function_kind {
    QD_RATES_FUNCTION,
    QD_BATCH_FUNCTION,
    QD_VALUE_FUNCTION,
    QD_GRADIENT_FUNCTION,
    QD_GAUGE_FUNCTION,
    QD_GAUGE_RUN_FUNCTION,
    QD_DIAGONAL_FUNCTION,
    QD_QUANTIZED_FUNCTION,
    QD_EXACT_FUNCTION,
    QD_SOLUTION_FUNCTION,
} qd_function_kind;

typedef struct qd_emitted_function {
    uint32_t number;
    qd_function_kind kind;
    size_t start, length; /* of its body in the text */
    unsigned readers;     /* QD_STEERS and QD_WATCHED */
    bool is_urgent;       /* it is sure to repay optimising */
} qd_emitted_function;

/* All zeros is empty. Once memory has run out, which graph.exhausted tells, all calls are idle. */
typedef struct qd_emitter {
    qd_graph graph;
    QD_VECTOR(char) text;
    QD_VECTOR(qd_emitted_function) functions;
    qd_hash_index index;
    qd_emitted_function current;
} qd_emitter;

void qd_emitter_free(qd_emitter *out);

QD_PRINTF(2, 3) void qd_put(qd_emitter *out, const char *format, ...); /* a line or two */
void qd_put_text(qd_emitter *out, const char *text);
void qd_put_bytes(qd_emitter *out, const char *bytes, size_t count);

/* A body sees the parameters of its kind, and `values` and `start` of the frame. `routine` is what
 * it computes, or NULL for several. The end returns the function's number. */
void qd_begin_function(qd_emitter *out, qd_function_kind kind, const qd_routine *routine);
uint32_t qd_end_function(qd_emitter *out);

/* In generated code, coefficient k of the quantity numbered n is the variable `vn_k`. */

/* Defines v<name>_0 as a term other than an operand, whose inputs are such names. */
void qd_put_term(qd_emitter *out, const qd_routine *routine, uint32_t name, const qd_term *term);

/* Writes C in which $0, $1 and $2 stand for the inputs of such a term, and $y for the term. */
void qd_put_spelling(qd_emitter *out, const char *spelling, uint32_t name, const qd_term *term);

/* Writes the C expression of the operand at a position. */
typedef void qd_operand_writer(qd_emitter *out, const void *context, uint32_t position);

/* Defines the values of the routine's terms and returns the name of its root. */
uint32_t qd_put_routine(qd_emitter *out, const qd_routine *routine, qd_operand_writer *write,
                        const void *context);

/* Each writes the member of qd_kernel of its name, and returns the function's number. */
uint32_t qd_emit_value(qd_emitter *out, const qd_routine *routine);
uint32_t qd_emit_gradient(qd_emitter *out, const qd_routine *routine);
uint32_t qd_emit_diagonal(qd_emitter *out, const qd_routine *routine, int leaf_degree);
uint32_t qd_emit_series(qd_emitter *out, qd_function_kind kind, const qd_routine *routine,
                        int leaf_degree, int degree);

/* The numbers of `gauge` and `gauge_run`, or QD_NONE, and the other members that go with them. */
typedef struct qd_emitted_gauge {
    uint32_t single, run, reading_count;
    bool gauges_curve;
} qd_emitted_gauge;

qd_emitted_gauge qd_emit_gauge(qd_emitter *out, const qd_routine *routine);

/* Writes code->expand, fills in the other members and returns the function's number; or QD_NONE if
 * the system can have none. `routines` go by shape. */
uint32_t qd_emit_solution(qd_emitter *out, const qd_system *system, const qd_routine *routines,
                          qd_solution_code *code);

#endif
