/* Series kernels that cost nothing to compile. They serve the bulk of a model with very many long
 * equations, whose generated kernels would take longer to write than a short run takes. */
#include "native/routine.h"

#include "symbolic/round_off.h"

#include <float.h>
#include <math.h>

static void make_steady(qd_taylor *y, double value) {
    *y = (qd_taylor){.c = {value}};
}

static void take_leaf(qd_taylor *y, const qd_series_call *call, const qd_routine *routine,
                      const qd_term *term) {
    const qd_frame *frame = call->frame;
    if (term->op == QD_OP_OPERAND) {
        uint32_t position = routine->positions[term->inputs[0]];
        qd_slot slot = call->operands[position];
        if (position < routine->shape.leaves_end)
            qd_series_from_segment(y, &frame->segments[slot], call->leaf_degree, call->t,
                                   call->over);
        else if (position < routine->shape.continuous_end)
            *y = frame->segments[slot];
        else
            make_steady(y, frame->values[slot]);
        y->origin = position < routine->shape.continuous_end;
    } else if (term->op == QD_OP_TIME && term->inputs[0] == QD_ELAPSED) {
        *y = (qd_taylor){
            {call->t, 1}, .origin = 1, .remainder = call->over.degree ? 0 : call->over.span};
    } else {
        make_steady(y, term->op == QD_OP_TIME ? frame->start : term->number);
    }
}

static void operate(qd_series_call *call, qd_taylor *segments, uint32_t index,
                    const qd_term *term) {
    const qd_taylor *inputs[] = {&segments[term->inputs[0]], &segments[term->inputs[1]],
                                 &segments[term->inputs[2]]};
    qd_taylor *y = &segments[index];
    qd_compute_mixed_series(term->op, y, inputs, call->over);
    /* As in generated code, which writes these out. */
    bool is_tight = qd_is_additive(term->op) || term->op == QD_OP_MULTIPLY ||
                    term->op == QD_OP_REMAINDER || term->op == QD_OP_SIN || term->op == QD_OP_COS;
    if (!is_tight && qd_series_is_loose(y, call->over))
        qd_series_runtime.confine(call, index, y);
}

static void compose(qd_series_call *call, qd_taylor *result) {
    const qd_routine *routine = ((const qd_routine_use *)call->kernel->context)->routine;
    uint32_t count = routine->pattern.term_count;
    qd_taylor *segments = (qd_taylor *)((qd_interval *)call->frame->scratch + count);
    for (uint32_t i = 0; i < count; i++) {
        const qd_term *term = &routine->pattern.terms[i];
        const uint32_t *in = term->inputs;
        bool is_steady = true;
        for (unsigned k = 0; k < qd_arity(term->op); k++)
            is_steady &= !qd_varies(&segments[in[k]]);
        if (qd_arity(term->op) == 0) {
            take_leaf(&segments[i], call, routine, term);
        } else if (is_steady) {
            make_steady(&segments[i], qd_compute(term->op, segments[in[0]].c[0],
                                                 segments[in[1]].c[0], segments[in[2]].c[0]));
        } else {
            operate(call, segments, i, term);
        }
    }
    qd_series_scale(result, &segments[count - 1], 1, 0, call->over);
    result->origin = call->t;
    result->remainder = isnan(result->remainder) ? INFINITY : result->remainder;
}

void qd_compose_quantized(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                          double t, double span, qd_taylor *results) {
    qd_request request = ((const qd_routine_use *)kernel->context)->request;
    qd_horizon over = {request.rate_degree, span};
    compose(&(qd_series_call){kernel, frame, operands, t, over, request.quantized_degree, 0},
            results);
}

void qd_compose_exact(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                      double t, double span, qd_taylor *results) {
    qd_horizon over = {((const qd_routine_use *)kernel->context)->request.segment_degree, span};
    compose(&(qd_series_call){kernel, frame, operands, t, over, over.degree, 0}, results);
}

void qd_compose_term_size(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                          double t, double *results) {
    const qd_routine *routine = ((const qd_routine_use *)kernel->context)->routine;
    const qd_pattern *pattern = &routine->pattern;
    double *work = frame->scratch;
    for (uint32_t i = 0; i < pattern->term_count; i++) {
        const qd_term *term = &pattern->terms[i];
        const uint32_t *in = term->inputs;
        if (term->op == QD_OP_OPERAND)
            work[i] = frame->values[operands[routine->positions[in[0]]]];
        else if (term->op == QD_OP_TIME)
            work[i] = in[0] == QD_ELAPSED ? t : frame->start;
        else
            work[i] = qd_arity(term->op)
                          ? qd_compute(term->op, work[in[0]], work[in[1]], work[in[2]])
                          : term->number;
    }
    *results = (qd_round_off(pattern, work, true) - QD_UNDERFLOW) / DBL_EPSILON;
}
