#include "native/linearity.h"
#include "native/routine.h"

#include <math.h>
#include <stdlib.h>

static int wilder(int a, int b) {
    return a > b ? a : b;
}

static bool is_spelled_out(const qd_term *exponent) {
    return exponent->op == QD_OP_NUMBER && exponent->number == floor(exponent->number) &&
           exponent->number >= 0 && exponent->number <= QD_MAX_SPELLED_POWER;
}

/* That of an operation whose inputs do not all stand still, were none wilder than itself. */
static int least_form(const qd_pattern *pattern, const qd_term *term, const int *grades) {
    int in[3] = {QD_STEADY, QD_STEADY, QD_STEADY};
    for (unsigned k = 0; k < qd_arity(term->op); k++)
        in[k] = grades[term->inputs[k]];
    int least = QD_GENERAL;
    switch (term->op) {
    case QD_OP_EQUATION:
    case QD_OP_NO_EVENT:
    case QD_OP_NEGATE:
    case QD_OP_REMAINDER:
    case QD_OP_NONNEGATIVE:
    case QD_OP_ADD:
    case QD_OP_SUBTRACT: least = QD_AFFINE; break;
    case QD_OP_MULTIPLY:
        least = in[0] == QD_STEADY || in[1] == QD_STEADY ? QD_AFFINE : QD_POLYNOMIAL;
        if (in[0] == QD_HARMONIC && in[1] == QD_HARMONIC)
            least = QD_GENERAL; /* a high power of a sine is a train of pulses */
        break;
    case QD_OP_SIN:
    case QD_OP_COS: least = in[0] == QD_AFFINE ? QD_HARMONIC : QD_GENERAL; break;
    case QD_OP_DIVIDE: least = in[1] == QD_STEADY ? QD_AFFINE : QD_GENERAL; break;
    case QD_OP_IF: least = in[0] == QD_STEADY ? QD_AFFINE : QD_GENERAL; break;
    case QD_OP_POWER:
        least = is_spelled_out(&pattern->terms[term->inputs[1]]) && in[0] != QD_HARMONIC
                    ? QD_POLYNOMIAL
                    : QD_GENERAL;
        break;
    case QD_OP_CALL:
        least = qd_is_opaque(qd_callee_of(pattern->terms, term->inputs[0], &(uint32_t){0}))
                    ? QD_OPAQUE
                    : QD_GENERAL;
        break;
    default: break;
    }
    return least;
}

static int wildest_input(const qd_term *term, const int *grades) {
    int wildest = QD_STEADY;
    for (unsigned k = 0; k < qd_arity(term->op); k++)
        wildest = wilder(wildest, grades[term->inputs[k]]);
    return wildest;
}

int qd_grade_of_operation(const qd_pattern *pattern, const qd_term *term, const int *grades) {
    int wildest = wildest_input(term, grades);
    return wildest == QD_STEADY ? QD_STEADY : wilder(wildest, least_form(pattern, term, grades));
}

static bool is_partial(const qd_pattern *pattern, const qd_term *term, const int *grades) {
    switch (term->op) {
    case QD_OP_DIVIDE: return grades[term->inputs[1]] != QD_STEADY;
    case QD_OP_POWER: return !is_spelled_out(&pattern->terms[term->inputs[1]]);
    default: return qd_has_trait(term->op, QD_RESTRICTED);
    }
}

/* Makes the shape at least as wild as one of its patterns. */
static bool account_for(qd_shape *shape, const qd_pattern *pattern, const uint32_t *positions,
                        uint32_t first_unknown, int time_grade) {
    int *grades = calloc(pattern->term_count, 2 * sizeof *grades), grade = QD_STEADY;
    if (!grades)
        return false;
    int *in_operands = grades + pattern->term_count; /* QD_STEADY for a term that reads none */
    for (uint32_t i = 0; i < pattern->term_count; i++) {
        const qd_term *term = &pattern->terms[i];
        if (term->op == QD_OP_OPERAND) {
            uint32_t at = positions ? positions[term->inputs[0]] : term->inputs[0];
            grade = at < shape->continuous_end || at >= first_unknown ? QD_AFFINE : QD_STEADY;
            in_operands[i] = grade;
        } else if (term->op == QD_OP_TIME) {
            shape->reads_time = true;
            grade = time_grade;
            in_operands[i] = QD_STEADY;
        } else {
            grade = qd_grade_of_operation(pattern, term, grades);
            in_operands[i] = wildest_input(term, in_operands);
            shape->is_linear &=
                in_operands[i] == QD_STEADY || least_form(pattern, term, grades) == QD_AFFINE;
            shape->is_partial |= grade != QD_STEADY && is_partial(pattern, term, grades);
        }
        shape->calls_out |= term->op == QD_OP_CALL;
        grades[i] = grade;
    }
    free(grades);
    shape->form = (qd_form)wilder((int)shape->form, grade);
    return true;
}

/* The numbers here and below were fitted to profiles of the Standard Library's examples. */
static qd_cost extra_cost_of_formula(const qd_pattern *pattern) {
    const float short_formula = 24, value_a_term = 0.3F, series_a_term = 5;
    float more = fmaxf((float)pattern->term_count - short_formula, 0);
    return (qd_cost){value_a_term * more, series_a_term * more};
}

static qd_cost extra_cost_of_loop(const qd_shape *shape, const qd_residual *residuals,
                                  qd_linearity linearity) {
    float terms = 0, size = (float)shape->results;
    for (uint32_t i = 0; i < shape->results; i++)
        terms += (float)residuals[i].pattern.term_count;
    if (linearity.has_steady_matrix)
        return (qd_cost){60 + 0.4F * terms + 5 * size, 200 + 5 * terms + 35 * size};
    const float iterations = linearity.is_linear ? 1 : 4;
    float value = iterations * (100 + 1.5F * terms + 40 * size);
    return (qd_cost){value, 2 * value + 25 * terms + 250 * size};
}

bool qd_classify(qd_shape *shape, const qd_definition *definition) {
    shape->form = QD_AFFINE;
    shape->is_linear = true;
    shape->reads_time = shape->is_partial = shape->calls_out = false;
    qd_shape in_self = {.continuous_end = 1};
    if (shape->reads_self && !account_for(&in_self, &definition->pattern, NULL, QD_NONE, QD_STEADY))
        return false;
    shape->curves_in_self = in_self.form > QD_POLYNOMIAL;
    shape->extra_cost = extra_cost_of_formula(&definition->pattern);
    if (!definition->residuals)
        return account_for(shape, &definition->pattern, NULL, QD_NONE, QD_AFFINE);
    for (uint32_t i = 0; i < shape->results; i++)
        if (!account_for(shape, &definition->residuals[i].pattern,
                         definition->residuals[i].positions, shape->operand_count - shape->results,
                         QD_AFFINE))
            return false;
    qd_linearity linearity;
    if (!qd_find_linearity(shape, definition->residuals, &linearity, NULL))
        return false;
    shape->extra_cost = extra_cost_of_loop(shape, definition->residuals, linearity);
    shape->is_linear &= linearity.has_steady_matrix;
    if (!linearity.has_steady_matrix && shape->form < QD_GENERAL)
        shape->form = QD_GENERAL; /* the root of a polynomial is none */
    return true;
}

bool qd_classify_routine(qd_routine *routine) {
    routine->is_inlinable = !qd_pattern_calls(&routine->pattern);
    routine->shape.form = QD_AFFINE;
    return account_for(&routine->shape, &routine->pattern, routine->positions, QD_NONE, QD_AFFINE);
}
