/* The C of gauge kernels. A function can hide a pulse between two samples only where its argument
 * moves far by the function's own measure: by more than about 1 for exp or sin, and by a large
 * factor for those that are singular or have a kink at zero. */
#include "native/emit.h"

#include <stdlib.h>

enum {
    MOST_SMOOTH_FACTORS = 4 /* a product of more bounded functions can be a pulse */
};

typedef struct writer {
    qd_emitter *out;
    const qd_routine *routine;
    bool is_run;
    int *factors;    /* by term: QD_STEADY, or how many nonlinear functions it is a product of */
    bool *is_curved; /* by term: not known to be affine in the leaves and time */
    /* By term: it is a steady multiple of what cannot pass zero without an event. A low power of
     * that is monotonic up to the event, and hides nothing. */
    bool *keeps_sign;
    uint32_t readings;
    bool gauges_curve; /* by a factor */
} writer;

static void put_gauge(writer *w, const char *kind, const char *measure, uint32_t index) {
    const qd_term *term = &w->routine->pattern.terms[index];
    if (!measure)
        return;
    qd_put(w->out, "unrest |= qd_gauge_%s(&readings[%u%s], ", kind, w->readings++,
           w->is_run ? " * count + i" : "");
    qd_put_spelling(w->out, measure, index, term);
    qd_put(w->out, ")");
    if (term->op == QD_OP_POWER && w->keeps_sign[term->inputs[0]] &&
        w->factors[term->inputs[1]] == QD_STEADY)
        qd_put(w->out, " * ((v%u_0 <= 0) | (v%u_0 > %d))", term->inputs[1], term->inputs[1],
               MOST_SMOOTH_FACTORS);
    qd_put(w->out, ";\n");
}

static bool keeps_sign(const writer *w, const qd_term *term, const int *factors) {
    const uint32_t *in = term->inputs;
    switch (term->op) {
    case QD_OP_NONNEGATIVE: return true;
    case QD_OP_MAX: return w->routine->pattern.terms[in[0]].op == QD_OP_NONNEGATIVE;
    case QD_OP_SQRT: return w->keeps_sign[in[0]];
    case QD_OP_DIVIDE: return w->keeps_sign[in[0]] && factors[1] == QD_STEADY;
    case QD_OP_MULTIPLY:
        return (w->keeps_sign[in[0]] && factors[1] == QD_STEADY) ||
               (w->keeps_sign[in[1]] && factors[0] == QD_STEADY);
    default: return false;
    }
}

/* Returns the term's entry in `factors`. */
static int put_gauges(writer *w, uint32_t index) {
    const qd_term *term = &w->routine->pattern.terms[index];
    int in[3] = {QD_STEADY, QD_STEADY, QD_STEADY}, most = term->op == QD_OP_TIME ? 0 : QD_STEADY;
    for (unsigned k = 0; k < qd_arity(term->op); k++) {
        in[k] = w->factors[term->inputs[k]];
        most = in[k] > most ? in[k] : most;
        w->is_curved[index] |= w->is_curved[term->inputs[k]];
    }
    w->is_curved[index] |= term->op == QD_OP_MULTIPLY && in[0] != QD_STEADY && in[1] != QD_STEADY;
    w->keeps_sign[index] = keeps_sign(w, term, in);
    if (w->keeps_sign[index]) {
        w->is_curved[index] |= term->op == QD_OP_SQRT;
        return most;
    }
    if (term->op == QD_OP_MULTIPLY && in[0] > 0 && in[1] > 0) {
        if (in[0] + in[1] <= MOST_SMOOTH_FACTORS)
            return in[0] + in[1];
        put_gauge(w, "factor", "$y", index);
        w->gauges_curve = true;
        return MOST_SMOOTH_FACTORS;
    }
    if (most == QD_STEADY || (term->op == QD_OP_DIVIDE && in[1] == QD_STEADY))
        return most;
    const qd_operator_meaning *meaning = &qd_operators[term->op];
    uint32_t before = w->readings;
    bool is_angle = term->op == QD_OP_SIN || term->op == QD_OP_COS;
    put_gauge(w, is_angle ? "angle" : "shift", meaning->by_shift, index);
    put_gauge(w, "factor", meaning->by_factor[0], index);
    put_gauge(w, "factor", meaning->by_factor[1], index);
    w->gauges_curve |= w->is_curved[index] && meaning->by_factor[0];
    w->is_curved[index] |= w->readings > before;
    return w->readings > before && most == 0 ? 1 : most;
}

static void put_terms(writer *w) {
    const qd_routine *routine = w->routine;
    w->readings = 0;
    qd_put(w->out, "unsigned unrest = 0;\n");
    for (uint32_t i = 0; i < routine->pattern.term_count; i++) {
        const qd_term *term = &routine->pattern.terms[i];
        if (term->op == QD_OP_OPERAND) {
            uint32_t position = routine->positions[term->inputs[0]];
            qd_put(w->out,
                   w->is_run ? "double v%u_0 = x%u[i];\n"
                             : "double v%u_0 = values[operands[%u]];\n",
                   i, position);
            w->factors[i] = position < routine->shape.continuous_end ? 0 : QD_STEADY;
            w->is_curved[i] = position >= routine->shape.leaves_end && w->factors[i] != QD_STEADY;
        } else {
            qd_put_term(w->out, routine, i, term);
            w->is_curved[i] = false;
            w->factors[i] = put_gauges(w, i);
        }
    }
    if (routine->shape.role == QD_ALGEBRAIC)
        qd_put(w->out, "%s = v%u_0;\n", w->is_run ? "results[i]" : "*result",
               routine->pattern.term_count - 1);
}

static uint32_t emit_single(writer *w) {
    qd_begin_function(w->out, QD_GAUGE_FUNCTION, w->routine);
    put_terms(w);
    qd_put(w->out, "return unrest;\n");
    return qd_end_function(w->out);
}

static uint32_t emit_run(writer *w) {
    qd_emitter *out = w->out;
    w->is_run = true;
    qd_begin_function(out, QD_GAUGE_RUN_FUNCTION, w->routine);
    qd_put(out, "unsigned long count = run->count;\nunsigned all = 0, *each = run->unrest;\n"
                "double *readings = run->readings, *results = run->results;\n");
    for (uint32_t k = 0; k < w->routine->shape.operand_count; k++)
        qd_put(out, "const double *x%u = run->operands[%u];\n", k, k);
    qd_put(out, "#pragma GCC ivdep\nfor (unsigned long i = 0; i < count; i++) {\n");
    put_terms(w);
    qd_put(out, "all |= each[i] = unrest;\n}\nreturn all;\n");
    return qd_end_function(out);
}

qd_emitted_gauge qd_emit_gauge(qd_emitter *out, const qd_routine *routine) {
    size_t count = routine->pattern.term_count;
    writer w = {out, routine, .factors = calloc(count, sizeof *w.factors),
                .is_curved = calloc(count, sizeof *w.is_curved),
                .keeps_sign = calloc(count, sizeof *w.keeps_sign)};
    qd_emitted_gauge made = {QD_NONE, QD_NONE, 0, false};
    out->graph.exhausted |= !w.factors || !w.is_curved || !w.keeps_sign;
    if (!out->graph.exhausted) {
        made.single = emit_single(&w);
        made.reading_count = w.readings;
        made.gauges_curve = w.gauges_curve;
        if (qd_is_urgent(routine) && w.readings > 0)
            made.run = emit_run(&w);
    }
    free(w.factors);
    free(w.is_curved);
    free(w.keeps_sign);
    return made;
}
