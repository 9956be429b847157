/* Values, and derivatives by the implicit function theorem: dy/dx = -J^-1 dF/dx. */
#include "native/loop_kernels.h"

#include "native/loop_series.h"

#include <math.h>

enum {
    DETERMINANT_READINGS = 2 /* its sign and its logarithm */
};

static void value(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands, double t,
                  double *results) {
    qd_loop_call call;
    qd_loop_begin(&call, kernel, frame, operands, t);
    qd_loop_solve(&call);
    memcpy(results, call.newton.unknowns, call.newton.size * sizeof *results);
}

static bool evaluate(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                     double t, double *partials) {
    qd_loop_call call;
    qd_loop_begin(&call, kernel, frame, operands, t);
    bool is_regular = qd_loop_differentiate(&call);
    memcpy(partials, call.partials, call.loop->partial_count * sizeof *partials);
    return is_regular;
}

/* w^T dy/dx = -(J^-T w)^T dF/dx, which takes one solution however many the operands are. */
static void pull_back(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                      double t, const double *weights, double *partials) {
    qd_loop_call call;
    qd_loop_begin(&call, kernel, frame, operands, t);
    const qd_loop *loop = call.loop;
    memcpy(call.step, weights, call.newton.size * sizeof *weights);
    memset(partials, 0, loop->shape.continuous_end * sizeof *partials);
    if (!qd_loop_differentiate(&call))
        return;
    qd_matrix_solve_transposed(call.newton.jacobian, call.step);
    for (size_t i = 0; i < call.newton.size; i++)
        for (unsigned at = loop->starts[i]; at < loop->starts[i + 1]; at++)
            if (loop->entries[at] < 0)
                partials[loop->positions[at]] -= call.step[i] * call.partials[at];
}

static void propagate(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                      double t, const double *sizes, double share, double *results) {
    qd_loop_call call;
    qd_loop_begin(&call, kernel, frame, operands, t);
    const qd_loop *loop = call.loop;
    memset(results, 0, call.newton.size * sizeof *results);
    if (!qd_loop_differentiate(&call))
        return;
    for (size_t i = 0; i < call.newton.size; i++) {
        call.sizes[i] = 0;
        for (unsigned at = loop->starts[i]; at < loop->starts[i + 1]; at++) {
            unsigned k = loop->positions[at];
            double move = loop->entries[at] < 0 ? sizes[k] : share * fabs(call.frame.values[k]);
            call.sizes[i] += fabs(call.partials[at]) * move;
        }
    }
    qd_matrix_bound_response(call.newton.jacobian, call.sizes, results);
}

/* The root has a pole or a fold only where det J vanishes. That of a loop that may be singular is
 * taken in the limit, and has none. */
static bool has_determinant(const qd_loop *loop) {
    return !loop->has_steady_matrix && !loop->sparsity.may_be_singular;
}

static unsigned gauge_determinant(qd_loop_call *call, double *readings) {
    if (!has_determinant(call->loop))
        return 0;
    if (!qd_loop_linearize(call))
        return QD_UNEASY | QD_WILD;
    double last = 1, size = qd_log_determinant(call->newton.jacobian);
    double sign = qd_determinant_sign(call->newton.jacobian);
    double ratio = sign * readings[0] * exp2(size - readings[1]);
    readings[0] = sign;
    readings[1] = size;
    return qd_gauge_factor(&last, ratio);
}

static unsigned gauge(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                      double t, double *readings, double *results) {
    qd_loop_call call;
    qd_loop_begin(&call, kernel, frame, operands, t);
    unsigned unrest =
        qd_loop_solve(&call) ? gauge_determinant(&call, readings) : QD_UNEASY | QD_WILD;
    memcpy(results, call.newton.unknowns, call.newton.size * sizeof *results);
    readings += DETERMINANT_READINGS;
    for (const qd_loop_row *row = call.loop->rows; row < call.loop->rows + call.newton.size;
         row++) {
        const qd_kernel *of_row = &call.kernels[row->routine];
        if (of_row->gauge)
            unrest |= of_row->gauge(of_row, &call.frame, row->operands, t, readings, &(double){0});
        readings += of_row->reading_count;
    }
    return unrest;
}

/* 0 if it has no gauge. */
static unsigned count_readings(const qd_loop_solver *solver) {
    const qd_loop *loop = solver->loop;
    if (!solver->request.rates || loop->has_calls || loop->shape.form <= QD_POLYNOMIAL)
        return 0;
    unsigned count = DETERMINANT_READINGS;
    for (uint32_t i = 0; i < loop->shape.results; i++)
        count += solver->kernels[loop->rows[i].routine].reading_count;
    return count;
}

static bool gauges_curve(const qd_loop_solver *solver) {
    bool does = has_determinant(solver->loop);
    for (uint32_t i = 0; i < solver->loop->shape.results; i++)
        does |= solver->kernels[solver->loop->rows[i].routine].gauges_curve;
    return does && count_readings(solver) > 0;
}

qd_kernel qd_loop_kernel(qd_loop_solver *solver) {
    const qd_loop *loop = solver->loop;
    solver->partials =
        (qd_loop_partials){loop->starts, loop->positions, evaluate, pull_back, propagate};
    return (qd_kernel){.quantized = solver->request.rate_degree >= 0 ? qd_loop_quantized : NULL,
                       .exact = qd_loop_exact,
                       .predict = loop->is_linear ? NULL : qd_loop_predict,
                       .value = value,
                       .gauge = count_readings(solver) ? gauge : NULL,
                       .reading_count = count_readings(solver),
                       .gauges_curve = gauges_curve(solver),
                       .loop = &solver->partials,
                       .context = solver};
}
