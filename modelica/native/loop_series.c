#include "native/loop_series.h"

#include "functions/branches.h"
#include "math/polynomial.h"
#include "native/loop_solver.h"

#include <math.h>

typedef struct expansion {
    bool is_exact; /* as opposed to quantized */
    int leaf_degree;
    qd_horizon over;
    bool must_isolate; /* the root from all others, or else give no bound */
} expansion;

/* The series of the residuals along the unknowns' polynomials so far. */
static void find_defects(const qd_loop_call *call, const expansion *how) {
    for (size_t i = 0; i < call->newton.size; i++) {
        const qd_kernel *kernel = &call->kernels[call->loop->rows[i].routine];
        (how->is_exact ? kernel->exact : kernel->quantized)(kernel, &call->frame,
                                                            call->loop->rows[i].operands, call->t,
                                                            how->over.span, &call->defects[i]);
    }
}

/* Coefficient k of F(y(t), x(t)) is J y_k plus terms in lower coefficients of y. So with y_k still
 * zero it gives y_k = -J^-1 F_k (Griewank and Walther, Evaluating Derivatives, chapter 13). */
static void find_coefficients(const qd_loop_call *call, const expansion *how, qd_taylor *unknowns) {
    /* Only the last defects need remainders, which are dear in a call. */
    expansion early = *how;
    if (call->loop->has_calls && !call->loop->has_steady_matrix &&
        call->loop->shape.form != QD_OPAQUE && how->over.degree > 0)
        early.over.span = QD_INSTANT;
    find_defects(call, &early);
    for (int k = 1; k <= how->over.degree; k++) {
        for (size_t i = 0; i < call->newton.size; i++)
            call->step[i] = call->defects[i].c[k];
        qd_matrix_solve_in_limit(call->newton.jacobian, call->step, NULL);
        for (size_t i = 0; i < call->newton.size; i++)
            unknowns[i].c[k] = -call->step[i];
        if (!call->loop->has_steady_matrix)
            find_defects(call, k < how->over.degree ? &early : how);
    }
}

/* Raises the bounds to what the defects' remainders can cause under the present Jacobian. */
static void carry_remainders(const qd_loop_call *call) {
    double *remainders = call->sizes;
    for (size_t i = 0; i < call->newton.size; i++)
        remainders[i] = call->defects[i].remainder;
    qd_matrix_bound_response(call->newton.jacobian, remainders, call->response);
    for (size_t i = 0; i < call->newton.size; i++)
        call->bounds[i] =
            isnan(call->response[i]) ? INFINITY : qd_max(call->response[i], call->bounds[i]);
}

static void go_to_end(qd_loop_call *call, qd_horizon over) {
    const qd_loop *loop = call->loop;
    for (uint32_t k = 0; k < loop->shape.operand_count; k++)
        if (k < loop->shape.continuous_end || k >= loop->first_unknown)
            call->frame.values[k] = qd_polynomial_at(call->segments[k].c, over.degree, over.span);
    call->t += over.span;
}

static void give_no_bound(const qd_loop_call *call) {
    for (size_t i = 0; i < call->newton.size; i++)
        call->bounds[i] = INFINITY;
}

/* Whether no residual of the first root strays much further within the span than it has at the end.
 */
static bool is_worst_at_end(const qd_loop_call *call, qd_horizon over) {
    const double margin = 4; /* for the excess of an enclosure; a square root turns it into 2 */
    call->newton.equations->residuals(&call->newton, call->step);
    for (size_t i = 0; i < call->newton.size; i++) {
        qd_taylor *defect = &call->defects[i];
        double change = fabs(call->step[i] - defect->c[0]);
        defect->c[0] = 0;
        double widest = qd_interval_abs(qd_series_range(defect, over)).high;
        if (!(widest <=
              margin * (change + call->newton.equations->round_off(&call->newton, i, false))))
            return false;
    }
    return true;
}

/* For where the Jacobian is singular, as for flows at rest: how far the root has moved at the end
 * of the span, if it cannot have been further in between. */
static void bound_by_solving(qd_loop_call *call, const expansion *how, const qd_taylor *unknowns) {
    find_defects(call, how);
    go_to_end(call, how->over);
    bool solved = is_worst_at_end(call, how->over) && qd_loop_find_root(call);
    for (size_t i = 0; i < call->newton.size; i++)
        call->bounds[i] = solved ? 2 * fabs(call->newton.unknowns[i] - unknowns[i].c[0]) : INFINITY;
}

/* Whether the root in the unknowns is the only one within a few bounds of itself. */
static bool is_isolated(const qd_loop_call *call) {
    const double margin = 2; /* as the bounds are of first order only */
    for (int side = -1; side <= 1; side += 2) {
        for (size_t i = 0; i < call->newton.size; i++)
            call->step[i] = side * margin * qd_uneven_factor(i) * call->bounds[i];
        if (!qd_newton_contracts(&call->newton, call->step))
            return false;
    }
    return true;
}

/* Whether the last term of some polynomial outweighs all before it. */
static bool diverges(const qd_loop_call *call, qd_horizon over, const qd_taylor *unknowns) {
    double power = pow(over.span, over.degree);
    for (size_t i = 0; i < call->newton.size && over.degree > 0; i++)
        if (!(fabs(unknowns[i].c[over.degree]) * power <=
              qd_polynomial_bound(unknowns[i].c, over.degree - 1, over.span)))
            return true;
    return false;
}

/* Whether J is much the same wherever round-off may have left the root. If not, the root is as good
 * as singular, and the coefficients that J gives are noise. */
static bool is_resolved(const qd_loop_call *call) {
    for (size_t i = 0; i < call->newton.size; i++)
        call->sizes[i] = call->newton.equations->round_off(&call->newton, i, false);
    qd_matrix_bound_response(call->newton.jacobian, call->sizes, call->response);
    return qd_newton_contracts(&call->newton, call->response);
}

/* Returns false, and leaves the unknowns constant, where the root has no series. */
static bool find_series(qd_loop_call *call, const expansion *how, qd_taylor *unknowns) {
    if (!qd_loop_linearize(call))
        return false;
    find_coefficients(call, how, unknowns);
    if (call->loop->is_linear || !diverges(call, how->over, unknowns) || is_resolved(call))
        return true;
    for (size_t i = 0; i < call->newton.size; i++)
        unknowns[i] = (qd_taylor){.c = {unknowns[i].c[0]}, .origin = call->t};
    return false;
}

/* Whether each defect is no more than a change of `share` times `sizes` in the unknowns would
 * cause, or is round-off, which grows up to a thousandfold in the root's higher coefficients. */
static bool are_defects_within(const qd_loop_call *call, double share, const double *sizes) {
    const double growth = 1e3;
    for (size_t i = 0; i < call->newton.size; i++) {
        double excess =
            call->defects[i].remainder - share * qd_row_size(call->newton.jacobian, i, sizes);
        if (!(excess <= 0) &&
            !(excess <= growth * call->newton.equations->round_off(&call->newton, i, false)))
            return false;
    }
    return true;
}

/* J at the ends tells nothing of a fold within the span, as of a comparator with feedback that is
 * saturated at both. But the defects cover the jump there, so they must be small beside the root's
 * motion: over this span, or over the run so far. */
static bool is_accurate(const qd_loop_call *call, const qd_taylor *unknowns) {
    const double share = 2e-3; /* with the margin in the defects, the default accuracy of a run */
    for (size_t i = 0; i < call->newton.size; i++)
        call->step[i] = qd_max(fabs(call->newton.unknowns[i] - unknowns[i].c[0]),
                               call->guesses ? call->guesses[i].most - call->guesses[i].least : 0);
    return are_defects_within(call, share, call->step);
}

/* Whether the defects, which now bound the residuals over the whole span, are all zero. */
static bool bound_defects(const qd_loop_call *call, qd_horizon over) {
    bool are_zero = true;
    for (size_t i = 0; i < call->newton.size; i++) {
        qd_taylor *defect = &call->defects[i];
        defect->c[0] = 0;
        if (!call->loop->has_steady_matrix)
            defect->remainder = 2 * qd_interval_abs(qd_series_range(defect, over)).high;
        are_zero &= defect->remainder == 0;
    }
    return are_zero;
}

/* The bound is |J^-1| times the defects, with J taken at both ends of the span and a margin.
 *
 * Along a branch of roots det J keeps its sign. Polynomials along which it changes have gone over
 * to another branch where the two come close, as those of y^2 = t^2 + 1e-9 do, unless the branches
 * truly cross. The root itself turns back, by as much as it has come. */
static void bound_by_defects(qd_loop_call *call, const expansion *how, const qd_taylor *unknowns) {
    if (bound_defects(call, how->over))
        return;
    carry_remainders(call);
    if (call->loop->has_steady_matrix)
        return;
    const double true_crossing = 1e-12; /* of the root: defects this small are its round-off */
    int sign = qd_determinant_sign(call->newton.jacobian);
    bool holds = !how->must_isolate || is_isolated(call);
    go_to_end(call, how->over);
    if (!holds || !qd_loop_linearize(call)) {
        give_no_bound(call);
        return;
    }
    carry_remainders(call);
    bool strays = !call->loop->is_linear && qd_determinant_sign(call->newton.jacobian) != sign &&
                  !are_defects_within(call, true_crossing, call->newton.unknowns);
    for (size_t i = 0; strays && i < call->newton.size; i++)
        call->bounds[i] += 2 * fabs(call->newton.unknowns[i] - unknowns[i].c[0]);
    if (how->must_isolate && (strays || !is_accurate(call, unknowns) || !is_isolated(call)))
        give_no_bound(call);
}

static void expand(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                   double t, const expansion *how, qd_taylor *results) {
    qd_loop_call call;
    qd_loop_begin(&call, kernel, frame, operands, t);
    for (uint32_t k = 0; k < call.loop->shape.continuous_end; k++) {
        call.segments[k] = frame->segments[operands[k]];
        if (k < call.loop->shape.leaves_end)
            qd_series_from_segment(&call.segments[k], &call.segments[k], how->leaf_degree, t,
                                   how->over);
        call.segments[k].origin = t;
        call.frame.values[k] = call.segments[k].c[0];
    }
    qd_taylor *unknowns = call.segments + call.loop->first_unknown;
    bool solved = qd_loop_solve(&call);
    for (size_t i = 0; i < call.newton.size; i++) {
        unknowns[i] = (qd_taylor){.c = {call.newton.unknowns[i]}, .origin = t};
        call.bounds[i] = solved ? 0 : INFINITY;
    }
    if (solved && find_series(&call, how, unknowns)) {
        bound_by_defects(&call, how, unknowns);
    } else if (solved) {
        bound_by_solving(&call, how, unknowns);
        for (size_t i = 0; i < call.newton.size && how->must_isolate; i++)
            call.bounds[i] = call.bounds[i] > 0 ? INFINITY : 0;
    }
    for (size_t i = 0; i < call.newton.size; i++) {
        qd_series_scale(&results[i], &unknowns[i], 1, 0, how->over);
        results[i].origin = t;
        results[i].remainder = call.bounds[i];
    }
}

void qd_loop_quantized(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                       double t, double span, qd_taylor *results) {
    const qd_request *request = &((const qd_loop_solver *)kernel->context)->request;
    expansion how = {false, request->quantized_degree, {request->rate_degree, span}, false};
    expand(kernel, frame, operands, t, &how, results);
}

void qd_loop_exact(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                   double t, double span, qd_taylor *results) {
    const qd_request *request = &((const qd_loop_solver *)kernel->context)->request;
    expansion how = {true, request->segment_degree, {request->segment_degree, span}, false};
    expand(kernel, frame, operands, t, &how, results);
}

void qd_loop_predict(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                     double t, double span, qd_taylor *results) {
    const qd_request *request = &((const qd_loop_solver *)kernel->context)->request;
    expansion how = {true, request->segment_degree, {request->segment_degree, span}, true};
    expand(kernel, frame, operands, t, &how, results);
}
