/* The C of gauge kernels. A function can hide a pulse between two samples only where its argument
 * moves far by the function's own measure: by more than about 1 for exp or sin, and by a large
 * factor for those that are singular or have a kink at zero. */
#include "native/emit.h"

#include <stdlib.h>

enum {
    STEADY = -1,
    MOST_SMOOTH_FACTORS = 4 /* a product of more bounded functions can be a pulse */
};

typedef struct writer {
    qd_emitter *out;
    const qd_routine *routine;
    int *factors;    /* by term: STEADY, or how many nonlinear functions it is a product of */
    bool *is_curved; /* by term: not known to be affine in the leaves and time */
    uint32_t readings;
    bool gauges_curve; /* by a factor */
} writer;

static void put_gauge(writer *w, const char *kind, const char *measure, uint32_t index) {
    if (!measure)
        return;
    qd_put(w->out, "unrest |= qd_gauge_%s(&readings[%u], ", kind, w->readings++);
    qd_put_spelling(w->out, measure, index, &w->routine->pattern.terms[index]);
    qd_put(w->out, ");\n");
}

/* Returns the term's entry in `factors`. */
static int put_gauges(writer *w, uint32_t index) {
    const qd_term *term = &w->routine->pattern.terms[index];
    int in[3] = {STEADY, STEADY, STEADY}, most = term->op == QD_OP_TIME ? 0 : STEADY;
    for (unsigned k = 0; k < qd_arity(term->op); k++) {
        in[k] = w->factors[term->inputs[k]];
        most = in[k] > most ? in[k] : most;
        w->is_curved[index] |= w->is_curved[term->inputs[k]];
    }
    w->is_curved[index] |= term->op == QD_OP_MULTIPLY && in[0] != STEADY && in[1] != STEADY;
    if (term->op == QD_OP_MULTIPLY && in[0] > 0 && in[1] > 0) {
        if (in[0] + in[1] <= MOST_SMOOTH_FACTORS)
            return in[0] + in[1];
        put_gauge(w, "factor", "$y", index);
        w->gauges_curve = true;
        return MOST_SMOOTH_FACTORS;
    }
    if (most == STEADY || (term->op == QD_OP_DIVIDE && in[1] == STEADY))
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

uint32_t qd_emit_gauge(qd_emitter *out, const qd_routine *routine, uint32_t *reading_count) {
    const qd_pattern *pattern = &routine->pattern;
    writer w = {out, routine, calloc(pattern->term_count, sizeof *w.factors),
                .is_curved = calloc(pattern->term_count, sizeof *w.is_curved)};
    out->graph.exhausted |= !w.factors || !w.is_curved;
    qd_begin_function(out, QD_GAUGE_FUNCTION, routine);
    qd_put(out, "unsigned unrest = 0;\n");
    for (uint32_t i = 0; w.factors && w.is_curved && i < pattern->term_count; i++) {
        const qd_term *term = &pattern->terms[i];
        if (term->op == QD_OP_OPERAND) {
            uint32_t position = routine->positions[term->inputs[0]];
            qd_put(out, "double v%u_0 = values[operands[%u]];\n", i, position);
            w.factors[i] = position < routine->shape.continuous_end ? 0 : STEADY;
            w.is_curved[i] = position >= routine->shape.leaves_end && w.factors[i] != STEADY;
        } else {
            qd_put_term(out, routine, i, term);
            w.factors[i] = put_gauges(&w, i);
        }
    }
    if (routine->shape.role == QD_ALGEBRAIC)
        qd_put(out, "*result = v%u_0;\n", pattern->term_count - 1);
    qd_put(out, w.gauges_curve ? "return unrest | QD_CURVED;\n" : "return unrest;\n");
    free(w.factors);
    free(w.is_curved);
    *reading_count = w.readings;
    return qd_end_function(out);
}
