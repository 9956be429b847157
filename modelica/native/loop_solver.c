#include "native/loop_solver.h"

#include "math/polynomial.h"
#include "symbolic/round_off.h"

#include <assert.h>
#include <math.h>

enum {
    VECTORS = 4 /* of scratch in a call */
};

static size_t work_bytes(const qd_loop *loop) {
    size_t size = loop->shape.results, positions = loop->shape.operand_count;
    return (positions + size) * sizeof(qd_taylor) +
           (positions + loop->partial_count + (size_t)2 * loop->most_terms + VECTORS * size) *
               sizeof(double);
}

void qd_reserve_loop_scratch(qd_loop_solver *solver, size_t *scratch_bytes) {
    solver->memory_at = *scratch_bytes;
    solver->newton_at = solver->memory_at + qd_loop_memory_bytes(solver->loop);
    solver->work_at = solver->newton_at + qd_newton_bytes(&solver->loop->sparsity);
    *scratch_bytes = solver->work_at + work_bytes(solver->loop);
}

static void *scratch_at(const qd_frame *frame, size_t offset) {
    return (char *)frame->scratch + offset;
}

void qd_release_loop(const qd_loop_solver *solver, const qd_frame *frame) {
    qd_loop_memory_release(scratch_at(frame, solver->memory_at), solver->loop);
}

/* ---- The equations ---- */

static void find_residuals(const qd_newton *newton, double *residuals) {
    const qd_loop_call *call = (const qd_loop_call *)newton;
    const qd_loop_row *rows = call->loop->rows;
    for (size_t i = 0; i < newton->size; i++) {
        const qd_kernel *kernel = &call->kernels[rows[i].routine];
        kernel->value(kernel, &call->frame, rows[i].operands, call->t, &residuals[i]);
    }
}

static void find_partials(const qd_loop_call *call) {
    const qd_loop *loop = call->loop;
    for (size_t i = 0; i < call->newton.size; i++) {
        const qd_kernel *kernel = &call->kernels[loop->rows[i].routine];
        kernel->gradient(kernel, &call->frame, loop->rows[i].operands, call->t,
                         call->partials + loop->starts[i]);
    }
}

static void find_jacobian(const qd_newton *newton, double *entries) {
    const qd_loop_call *call = (const qd_loop_call *)newton;
    const qd_loop *loop = call->loop;
    find_partials(call);
    memset(entries, 0, qd_entry_count(&loop->sparsity) * sizeof *entries);
    for (size_t k = 0; k < loop->partial_count; k++)
        if (loop->entries[k] >= 0)
            entries[loop->entries[k]] += call->partials[k];
}

static double find_round_off(const qd_newton *newton, size_t row, bool has_exact_leaves) {
    const qd_loop_call *call = (const qd_loop_call *)newton;
    const qd_residual *residual = &call->loop->residuals[row];
    qd_pattern_value(&residual->pattern, residual->positions, call->frame.values,
                     call->frame.start + call->t, call->frame.seed, *call->externals, call->terms);
    return qd_round_off(&residual->pattern, call->terms, has_exact_leaves);
}

static void lay_out(qd_loop_call *call, qd_taylor *work) {
    const qd_loop *loop = call->loop;
    size_t size = loop->shape.results;
    call->frame.segments = call->segments = work;
    call->defects = call->segments + loop->shape.operand_count;
    call->frame.values = (double *)(call->defects + size);
    call->partials = call->frame.values + loop->shape.operand_count;
    call->terms = call->partials + loop->partial_count;
    call->step = call->terms + (size_t)2 * loop->most_terms;
    call->response = call->step + size;
    call->bounds = call->response + size;
    call->sizes = call->bounds + size;
}

void qd_loop_begin(qd_loop_call *call, const qd_kernel *kernel, const qd_frame *frame,
                   const qd_slot *operands, double t) {
    static const qd_newton_problem equations = {find_residuals, find_jacobian, find_round_off};
    const qd_loop_solver *solver = kernel->context;
    const qd_loop *loop = call->loop = solver->loop;
    qd_slot target = operands[loop->first_unknown];
    call->kernels = solver->kernels;
    call->t = t;
    call->frame = *frame;
    lay_out(call, scratch_at(frame, solver->work_at));
    call->externals = scratch_at(frame, solver->externals_at);
    call->guesses = frame->guesses ? frame->guesses + target : NULL;
    assert(loop->shape.results > 0 &&
           operands[loop->shape.operand_count - 1] == target + loop->shape.results - 1);
    call->memory = scratch_at(frame, solver->memory_at);
    call->record = qd_loop_record_of(call->memory, loop, target);
    call->newton =
        (qd_newton){.equations = &equations,
                    .sparsity = &loop->sparsity,
                    .size = loop->shape.results,
                    .unknowns = call->frame.values + loop->first_unknown,
                    .jacobian = qd_matrix_of(loop, call->record->settings),
                    .work = scratch_at(frame, solver->newton_at),
                    .has_switches = loop->shape.discrete_end > loop->shape.continuous_end};
    for (uint32_t k = 0; k < loop->shape.operand_count; k++)
        call->frame.values[k] = frame->values[operands[k]];
}

/* ---- The Jacobian ---- */

bool qd_loop_linearize(qd_loop_call *call) {
    if (!call->loop->has_steady_matrix)
        return qd_newton_linearize(&call->newton);
    qd_loop_setting *setting =
        qd_loop_setting_for(call->memory, call->loop, call->record, call->frame.values);
    call->newton.jacobian = qd_matrix_of(call->loop, setting);
    if (!setting->is_known)
        setting->is_known = qd_newton_linearize(&call->newton);
    return setting->is_known;
}

bool qd_loop_differentiate(qd_loop_call *call) {
    if (call->loop->has_steady_matrix)
        find_partials(call);
    return qd_loop_linearize(call);
}

/* ---- The root ---- */

static bool is_hasty(const qd_loop_call *call) {
    return call->frame.patient_until > 0 && call->t > call->frame.patient_until;
}

bool qd_loop_find_root(qd_loop_call *call) {
    if (!call->loop->is_linear)
        return (is_hasty(call) ? qd_newton_solve_hastily : qd_newton_solve)(&call->newton);
    memset(call->newton.unknowns, 0, call->newton.size * sizeof(double));
    return qd_solve_linear(&call->newton, qd_loop_linearize(call));
}

static void take_guess(const qd_loop_call *call) {
    double *unknowns = call->newton.unknowns;
    for (size_t i = 0; i < call->newton.size; i++) {
        if (call->guesses && !call->loop->is_linear)
            unknowns[i] =
                qd_taylor_at(&call->guesses[i].segment, qd_min(call->t, call->guesses[i].until));
        if (call->loop->is_linear || !isfinite(unknowns[i]))
            unknowns[i] = 0;
    }
}

static bool is_last_point(const qd_loop_call *call) {
    const qd_loop_record *last = call->record;
    const qd_shape *shape = &call->loop->shape;
    return last->is_known &&
           (!shape->reads_time || (last->t == call->t && last->start == call->frame.start)) &&
           qd_are_identical(last->numbers, call->frame.values, shape->operand_count);
}

bool qd_loop_solve(qd_loop_call *call) {
    qd_loop_record *last = call->record;
    size_t size = call->newton.size, positions = call->loop->shape.operand_count;
    double *unknowns = call->newton.unknowns, *root = last->numbers + positions;
    take_guess(call);
    if (is_last_point(call)) {
        memcpy(unknowns, root, size * sizeof *root);
        return !isnan(*root);
    }
    memcpy(last->numbers, call->frame.values, positions * sizeof(double));
    bool is_solved = qd_loop_find_root(call);
    for (size_t i = 0; i < size; i++)
        root[i] = unknowns[i] = is_solved ? unknowns[i] : NAN;
    last->is_known = !call->loop->needs_run && (is_solved || !is_hasty(call));
    last->start = call->frame.start;
    last->t = call->t;
    return is_solved;
}
