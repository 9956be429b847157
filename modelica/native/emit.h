/* Writing a file of C. Nothing but numbers passes from the model into it. Functions with equal text
 * are written once, and the file exports one table of them all. */
#ifndef QD_MODELICA_NATIVE_EMIT_H
#define QD_MODELICA_NATIVE_EMIT_H

#include "base/error.h"
#include "native/routine.h"

#include <qdevs/module.h>

typedef struct qd_text_span {
    size_t start, length;
} qd_text_span;

/* All zeros is empty. Once memory has run out, which graph.exhausted tells, all calls are idle. */
typedef struct qd_emitter {
    qd_graph graph;
    QD_VECTOR(char) text;
    QD_VECTOR(qd_text_span) functions; /* from the parameters on */
    qd_hash_index index;
    size_t head, body; /* where the function being written starts, and its parameters */
} qd_emitter;

void qd_emitter_free(qd_emitter *out);

QD_PRINTF(2, 3) void qd_put(qd_emitter *out, const char *format, ...); /* a line or two */
void qd_put_text(qd_emitter *out, const char *text);

/* A function has the parameters `frame` and `t`, and its body sees `values` and `start` of the
 * frame. The end returns its number in the table. */
void qd_begin_function(qd_emitter *out, const char *type, const char *parameters);
/* The same for one that is seldom called, and so is not optimised in a long file. */
void qd_begin_cold_function(qd_emitter *out, const char *type, const char *parameters);
uint32_t qd_end_function(qd_emitter *out);

/* Compiles and loads the file. The table is valid until the module is freed. */
qd_status qd_load_emitted(qd_emitter *out, qd_module **module, qd_any_function *const **table,
                          qd_error *error);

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

#define QD_KERNEL_PARAMETERS                                                                       \
    "const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands, double t"

/* Each writes the member of qd_kernel of its name, and returns the function's number. */
uint32_t qd_emit_value(qd_emitter *out, const qd_routine *routine);
uint32_t qd_emit_gradient(qd_emitter *out, const qd_routine *routine);
uint32_t qd_emit_gauge(qd_emitter *out, const qd_routine *routine, uint32_t *reading_count);
uint32_t qd_emit_diagonal(qd_emitter *out, const qd_routine *routine, int leaf_degree);
uint32_t qd_emit_series(qd_emitter *out, const qd_routine *routine, int leaf_degree, int degree);

#endif
