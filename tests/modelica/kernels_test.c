/* Generated kernels against the interpreter of patterns, on random expressions. */
#include "native/programs.h"

#include "math/polynomial.h"
#include "native/routine.h"
#include "symbolic/expression.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

/* Operands: two leaves, an algebraic variable and a parameter. */
enum {
    LEAVES = 2,
    CONTINUOUS = 3,
    OPERANDS = 4,
    SHAPES = 40,
    SAMPLES = 50,
};

static const qd_slot operands[OPERANDS] = {0, 1, 2, 3};

typedef struct bench {
    unsigned short seed[3];
    qd_graph graph;
    qd_formulas formulas;
    qd_formula formula[SHAPES];
    qd_term *terms[SHAPES];
    qd_shape shapes[SHAPES];
    qd_definition definitions[SHAPES];
    qd_system system;
    qd_programs *programs;
    const qd_program *program;
    double values[OPERANDS], work[4096];
    qd_taylor segments[CONTINUOUS];
    qd_frame frame;
    bool composes;
} bench;

static double uniform(bench *b, double low, double high) {
    return low + (high - low) * erand48(b->seed);
}

static qd_expr random_expression(bench *b, int depth) {
    qd_graph *graph = &b->graph;
    if (depth == 0) {
        uint32_t leaf = (uint32_t)uniform(b, 0, OPERANDS + 2);
        if (leaf == OPERANDS)
            return qd_leaf(graph, QD_OP_TIME, 0);
        return leaf < OPERANDS ? qd_operand(graph, leaf)
                               : qd_number(graph, floor(uniform(b, -4, 8)) / 2);
    }
    qd_op last = uniform(b, 0, 1) < 0.4 ? QD_OP_POWER : QD_OP_FLOOR + 1;
    qd_op op = (qd_op)uniform(b, QD_OP_NEGATE, last + 1);
    qd_expr in[3];
    for (int k = 0; k < 3; k++)
        in[k] = random_expression(b, k ? (int)uniform(b, 0, depth) : depth - 1);
    if (op <= QD_OP_FLOOR)
        return qd_apply(graph, op, in);
    qd_expr less = qd_binary(graph, QD_OP_LESS, in[0], in[1]);
    qd_expr other = qd_unary(graph, QD_OP_NOT, qd_binary(graph, QD_OP_LESS_EQUAL, in[2], in[1]));
    return qd_if(graph, qd_binary(graph, in[0] % 2 ? QD_OP_AND : QD_OP_OR, less, other), in[2],
                 in[0]);
}

static void add_shape(bench *b, qd_expr root) {
    uint32_t s = b->system.shape_count++;
    b->formula[s] = qd_intern(&b->graph, &b->formulas, root);
    qd_pattern pattern = *qd_pattern_of(&b->formulas, b->formula[s]);
    qd_term *terms = b->terms[s] = calloc(pattern.term_count, sizeof *terms);
    for (uint32_t i = 0; i < pattern.term_count; i++) {
        terms[i] = pattern.terms[i];
        if (terms[i].op == QD_OP_OPERAND)
            terms[i].inputs[0] =
                qd_formula_operands(&b->formulas, b->formula[s])[terms[i].inputs[0]];
    }
    b->definitions[s].pattern = (qd_pattern){terms, pattern.term_count, OPERANDS, 0};
    b->shapes[s] = (qd_shape){.role = s % 2 ? QD_ALGEBRAIC : QD_DERIVATIVE,
                              .leaves_end = LEAVES,
                              .continuous_end = CONTINUOUS,
                              .discrete_end = CONTINUOUS,
                              .operand_count = OPERANDS,
                              .results = 1};
    cr_assert(qd_classify(&b->shapes[s], &b->definitions[s]));
}

static void compile(bench *b, int leaf_degree, int degree) {
    b->system.shapes = b->shapes;
    b->programs = qd_programs_new(&b->system, b->definitions);
    qd_error error;
    qd_request request = {leaf_degree, degree, 0, false, false};
    cr_assert_eq(qd_programs_get(b->programs, request, &b->program, &error), QD_OK, "%s",
                 error.message);
    b->frame = (qd_frame){.values = b->values,
                          .segments = b->segments,
                          .scratch = calloc(1, b->program->scratch_bytes)};
}

static void compile_random(bench *b, int leaf_degree, int degree) {
    b->seed[1] = (unsigned short)(8 * leaf_degree + degree);
    while (b->system.shape_count < SHAPES)
        add_shape(b, random_expression(b, 1 + (int)b->system.shape_count % 4));
    compile(b, leaf_degree, degree);
    b->frame.start = 0.25;
}

static void finish(bench *b) {
    free(b->frame.scratch);
    qd_programs_free(b->programs);
    qd_formulas_free(&b->formulas);
    qd_graph_free(&b->graph);
    for (uint32_t s = 0; s < b->system.shape_count; s++)
        free(b->terms[s]);
}

static double interpret(bench *b, uint32_t s, const double *values, double t) {
    return qd_formula_value(&b->formulas, b->formula[s], values, b->frame.start + t, 0, NULL,
                            b->work);
}

/* Whether every term of the last interpretation was a number of modest size. */
static bool was_tame(const bench *b, uint32_t s) {
    for (uint32_t i = 0; i < b->definitions[s].pattern.term_count; i++)
        if (!(fabs(b->work[i]) < 1e4))
            return false;
    return true;
}

static double interpret_moved(bench *b, uint32_t s, int operand, double by) {
    double values[OPERANDS];
    memcpy(values, b->values, sizeof values);
    values[operand] += by;
    return interpret(b, s, values, 1);
}

Test(kernels, values_and_partials_match_the_interpreter) {
    bench b = {0};
    compile_random(&b, -1, -1);
    int checked = 0;
    for (uint32_t trial = 0; trial < 50 * SHAPES; trial++) {
        uint32_t s = trial % SHAPES;
        const qd_kernel *kernel = &b.program->kernels[s];
        for (int k = 0; k < OPERANDS; k++)
            b.values[k] = uniform(&b, -1, 2);
        double value = 0, partials[CONTINUOUS], expected = interpret(&b, s, b.values, 1);
        kernel->value(kernel, &b.frame, operands, 1, &value);
        kernel->gradient(kernel, &b.frame, operands, 1, partials);
        if (!was_tame(&b, s))
            continue;
        cr_assert_float_eq(value, expected, 1e-9 * (1 + fabs(expected)), "shape %u", s);
        for (int k = 0; k < CONTINUOUS; k++) {
            double ahead = (interpret_moved(&b, s, k, 1e-7) - expected) / 1e-7;
            double behind = (expected - interpret_moved(&b, s, k, -1e-7)) / 1e-7;
            if (isfinite(ahead - behind))
                cr_assert_float_eq(partials[k], ahead,
                                   1e-4 * (1 + fabs(ahead)) + fabs(ahead - behind), "shape %u", s);
        }
        checked++;
    }
    cr_assert_gt(checked, 20 * SHAPES);
    finish(&b);
}

static void expect_same_bits(const double *a, const double *b, size_t count, uint32_t s) {
    for (size_t i = 0; i < count; i++)
        if (isnan(a[i]) ? !isnan(b[i]) : a[i] != b[i] || !signbit(a[i]) != !signbit(b[i]))
            cr_assert_fail("shape %u, result %zu: %a and %a", s, i, a[i], b[i]);
}

static double ordinary_or_special(bench *b) {
    static const double special[] = {0, -0.0, 1, -1, 1e-310, 1e300, INFINITY, -INFINITY, NAN};
    size_t choice = (size_t)uniform(b, 0, 100);
    return choice < QD_COUNT(special) ? special[choice] : uniform(b, -1, 2);
}

Test(kernels, optimizing_changes_no_bit) {
    bench b = {0};
    setenv("QDEVS_OPTIMIZE", "never", 1);
    compile_random(&b, 2, 3);
    qd_programs *others = qd_programs_new(&b.system, b.definitions);
    qd_programs_optimize(others);
    const qd_program *programs[2] = {b.program};
    cr_assert_eq(qd_programs_get(others, (qd_request){2, 3, 0, false, false}, &programs[1], NULL),
                 QD_OK);
    for (uint32_t trial = 0; trial < 500 * SHAPES; trial++) {
        uint32_t s = trial % SHAPES;
        for (int k = 0; k < OPERANDS; k++)
            b.values[k] = ordinary_or_special(&b);
        for (int k = 0; k < CONTINUOUS; k++)
            b.segments[k] = (qd_taylor){{b.values[k], ordinary_or_special(&b), uniform(&b, -1, 1)},
                                        .origin = k < LEAVES ? uniform(&b, 0.8, 1) : 1};
        double span = pow(10, uniform(&b, -2, 1)), results[2][1 + CONTINUOUS];
        qd_taylor series[2] = {0};
        for (int tier = 0; tier < 2; tier++) {
            const qd_kernel *kernel = &programs[tier]->kernels[s];
            kernel->value(kernel, &b.frame, operands, 1, results[tier]);
            kernel->gradient(kernel, &b.frame, operands, 1, results[tier] + 1);
            kernel->quantized(kernel, &b.frame, operands, 1, span, &series[tier]);
        }
        expect_same_bits(results[0], results[1], 1 + CONTINUOUS, s);
        expect_same_bits(series[0].c, series[1].c, QD_TAYLOR_TERMS, s);
        expect_same_bits(&series[0].remainder, &series[1].remainder, 1, s);
    }
    qd_programs_free(others);
    finish(&b);
}

static qd_taylor series_of(bench *b, uint32_t s, double t, double span) {
    qd_taylor result = {0};
    const qd_kernel *kernel = &b->program->kernels[s];
    (b->composes ? qd_compose_quantized : kernel->quantized)(kernel, &b->frame, operands, t, span,
                                                             &result);
    cr_assert(result.origin == t && result.remainder >= 0, "shape %u", s);
    return result;
}

/* The largest distance from the series over the span; NaN if the expression is not tame there. */
static double sampled_error(bench *b, uint32_t s, const qd_taylor *series, double span) {
    double worst = 0;
    for (int i = 0; i <= SAMPLES; i++) {
        double t = series->origin + span * i / SAMPLES, values[OPERANDS];
        values[CONTINUOUS] = b->values[CONTINUOUS];
        for (int k = 0; k < CONTINUOUS; k++)
            values[k] = qd_taylor_at(&b->segments[k], t) +
                        (i ? uniform(b, -1, 1) * b->segments[k].remainder : 0);
        double truth = interpret(b, s, values, t), guess = qd_taylor_at(series, t);
        if (!was_tame(b, s))
            return NAN;
        cr_assert(!isnan(guess), "shape %u", s);
        worst = fmax(worst, fabs(truth - guess) - 1e-10 * (1 + fabs(guess)));
    }
    return worst;
}

static void check_enclosures(int leaf_degree, int degree, bool composed) {
    bench b = {.composes = composed};
    compile_random(&b, leaf_degree, degree);
    int short_spans = 0, tight = 0;
    for (uint32_t trial = 0; trial < 150 * SHAPES; trial++) {
        uint32_t s = trial % SHAPES;
        b.values[CONTINUOUS] = uniform(&b, -2, 2);
        for (int k = 0; k < CONTINUOUS; k++) {
            b.segments[k] = (qd_taylor){.origin = k < LEAVES ? uniform(&b, 0.8, 1) : 1};
            for (int j = 0; j <= (k < LEAVES ? leaf_degree : degree); j++)
                b.segments[k].c[j] = uniform(&b, -1, 2);
        }
        double span = pow(10, uniform(&b, -2, 1));
        b.segments[LEAVES].remainder = uniform(&b, 0, 1) < 0.5 ? 0 : pow(span / 2, degree + 1);
        qd_taylor series = series_of(&b, s, 1, span);
        double error = sampled_error(&b, s, &series, span);
        cr_assert(!(error > series.remainder * (1 + 1e-9)), "shape %u, span %g: %g exceeds %g", s,
                  span, error, series.remainder);
        short_spans += span < 0.1 && !isnan(error);
        tight += span < 0.1 && series.remainder <= 4 * error + 1e-9;
    }
    cr_assert_gt(short_spans, 20 * SHAPES);
    cr_assert_gt(tight, 0.75 * short_spans, "%d of %d", tight, short_spans);
    finish(&b);
}

Test(kernels, enclose_at_order_1) {
    check_enclosures(0, 0, false);
    check_enclosures(0, 0, true);
}

Test(kernels, enclose_at_order_2) {
    check_enclosures(1, 1, false);
    check_enclosures(1, 1, true);
}

Test(kernels, enclose_at_order_3_with_an_extra_term) {
    check_enclosures(2, 3, false);
    check_enclosures(2, 3, true);
}

Test(kernels, enclose_at_the_highest_degree) {
    check_enclosures(5, 5, false);
    check_enclosures(5, 5, true);
}
