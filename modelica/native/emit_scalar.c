/* The C of plain values: terms, and the kernels that give values and partial derivatives. */
#include "native/emit.h"
#include "symbolic/differentiate.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Exact, and with no decimal point for a locale to change. */
static void put_number(qd_emitter *out, double number) {
    int exponent = 0;
    double digits = ldexp(frexp(fabs(number), &exponent), DBL_MANT_DIG);
    qd_put(out, "%s", number < 0 ? "-" : "");
    if (isfinite(number))
        qd_put(out, "0x%llxp%d", (unsigned long long)digits, exponent - DBL_MANT_DIG);
    else
        qd_put(out, "%s", isnan(number) ? "__builtin_nan(\"\")" : "__builtin_inf()");
}

void qd_put_spelling(qd_emitter *out, const char *spelling, uint32_t name, const qd_term *term) {
    for (const char *rest = spelling; *rest;) {
        int length = (int)strcspn(rest, "$");
        qd_put(out, "%.*s", length, rest);
        rest += length;
        if (*rest) {
            qd_put(out, "v%u_0", rest[1] == 'y' ? name : term->inputs[rest[1] - '0']);
            rest += 2;
        }
    }
}

void qd_put_term(qd_emitter *out, const qd_routine *routine, uint32_t name, const qd_term *term) {
    bool is_list = term->op == QD_OP_CALLEE || term->op == QD_OP_ARGUMENT;
    qd_put(out, "%s v%u_0 = ", is_list ? "qd_argument_list" : "double", name);
    if (term->op == QD_OP_CALLEE)
        qd_put(out, "{0, %u}", qd_find_callee(routine, term->callee));
    else if (term->op == QD_OP_NUMBER)
        put_number(out, term->number);
    else if (term->op == QD_OP_TIME)
        qd_put(out, "%s", term->inputs[0] == QD_START ? "start" : "t");
    else
        qd_put_spelling(out, qd_operators[term->op].spelling, name, term);
    qd_put(out, ";\n");
}

static uint32_t name_of(const qd_emitter *out, qd_expr walked) {
    return out->graph.exhausted ? 0 : out->graph.ranks.items[walked];
}

static void put_expressions(qd_emitter *out, const qd_routine *routine, const qd_expr *roots,
                            size_t root_count, qd_operand_writer *write, const void *context) {
    size_t count = qd_walk(&out->graph, roots, root_count);
    for (uint32_t name = 1; name <= count; name++) {
        qd_term term = qd_term_of(&out->graph, out->graph.order.items[name - 1]);
        for (unsigned k = 0; k < qd_arity(term.op); k++)
            term.inputs[k] = name_of(out, term.inputs[k]);
        if (term.op == QD_OP_OPERAND) {
            qd_put(out, "double v%u_0 = ", name);
            write(out, context, term.inputs[0]);
            qd_put(out, ";\n");
        } else {
            qd_put_term(out, routine, name, &term);
        }
    }
}

uint32_t qd_put_routine(qd_emitter *out, const qd_routine *routine, qd_operand_writer *write,
                        const void *context) {
    qd_expr root = qd_expand_routine(&out->graph, routine);
    put_expressions(out, routine, &root, 1, write, context);
    return name_of(out, root);
}

static void write_value(qd_emitter *out, const void *context, uint32_t position) {
    (void)context;
    qd_put(out, "values[operands[%u]]", position);
}

uint32_t qd_emit_value(qd_emitter *out, const qd_routine *routine) {
    qd_begin_function(out, QD_VALUE_FUNCTION, routine);
    qd_put(out, "*results = v%u_0;\n", qd_put_routine(out, routine, write_value, NULL));
    return qd_end_function(out);
}

/* A slope that does not exist, as that of sqrt at zero, is of more use to a solver as zero. */
static void put_slope(qd_emitter *out, const qd_routine *routine, qd_expr slope) {
    uint32_t name = name_of(out, slope);
    if (routine->shape.form >= QD_GENERAL)
        qd_put(out, "!__builtin_isfinite(v%u_0) ? 0 : ", name);
    qd_put(out, "v%u_0;\n", name);
}

uint32_t qd_emit_gradient(qd_emitter *out, const qd_routine *routine) {
    uint32_t count = routine->shape.continuous_end;
    qd_expr *partials = calloc((size_t)count + 1, sizeof *partials);
    if (!partials) {
        out->graph.exhausted = true;
        return 0;
    }
    qd_expr root = qd_expand_routine(&out->graph, routine);
    for (uint32_t k = 0; k < count; k++)
        partials[k] = qd_differentiate(&out->graph, root, qd_operand(&out->graph, k));
    qd_begin_function(out, QD_GRADIENT_FUNCTION, routine);
    put_expressions(out, routine, partials, count, write_value, NULL);
    for (uint32_t k = 0; k < count; k++) {
        qd_put(out, "results[%u] = ", k);
        put_slope(out, routine, partials[k]);
    }
    free(partials);
    return qd_end_function(out);
}

typedef struct segment_reader {
    uint32_t leaves_end;
    int degree;
} segment_reader;

static void write_segment_value(qd_emitter *out, const void *context, uint32_t position) {
    const segment_reader *reader = context;
    if (position >= reader->leaves_end) {
        write_value(out, NULL, position);
        return;
    }
    for (int k = 0; k <= reader->degree; k++) {
        if (k > 0)
            qd_put(out, " + (t - frame->segments[operands[%u]].origin) * (", position);
        qd_put(out, "frame->segments[operands[%u]].c[%d]", position, k);
    }
    qd_put(out, "%.*s", reader->degree, ")))))");
}

uint32_t qd_emit_diagonal(qd_emitter *out, const qd_routine *routine, int leaf_degree) {
    qd_expr root = qd_expand_routine(&out->graph, routine);
    qd_expr slope = qd_differentiate(&out->graph, root, qd_operand(&out->graph, 0));
    segment_reader reader = {routine->shape.leaves_end, leaf_degree};
    qd_begin_function(out, QD_DIAGONAL_FUNCTION, routine);
    put_expressions(out, routine, &slope, 1, write_segment_value, &reader);
    qd_put(out, "return ");
    put_slope(out, routine, slope);
    return qd_end_function(out);
}
