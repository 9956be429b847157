#include "import/program.h"

#include "import/cosimulation.h"
#include "import/exchange.h"
#include "import/functions.h"
#include "system/sampling.h"

#include <math.h>
#include <string.h>

#define NEVER 1e300

/* ---- Actions ---- */

double qd_fmu_next_time(const qd_fmu_run *run) {
    return fmin(run->next, NEVER);
}

static double update(qd_fmu_run *run, const qd_frame *frame, double t) {
    const qd_fmu *fmu = run->fmu;
    bool succeeds =
        run->functions ? qd_exchange_update(run, frame, t) : qd_cosimulation_update(run, frame, t);
    qd_slot first = fmu->system.continuous_end;
    memcpy(run->known + first, frame->values + first,
           (fmu->layout.epoch - first) * sizeof *run->known);
    if (run->instance.warning[0] && !*run->warning)
        *run->warning = run->instance.warning;
    return succeeds ? run->epoch : NAN;
}

/* The frame's start may have been moved, with `t` to match. */
static double time_past_due(const qd_fmu_run *run, const qd_frame *frame, double t) {
    return frame->start - run->settings.start + t - frame->values[run->fmu->layout.next_time];
}

static double act(const qd_fmu_node *node, const qd_frame *frame, double t) {
    qd_fmu_run *run = *qd_fmu_run_in(frame);
    switch (node->task) {
    case QD_FMU_DUE: return time_past_due(run, frame, t);
    case QD_FMU_UPDATE: return update(run, frame, t);
    case QD_FMU_DISCRETE:
        return run->known[run->fmu->layout.groups[QD_FMU_DISCRETES].first + node->row];
    case QD_FMU_NEXT_TIME: return qd_fmu_next_time(run);
    case QD_FMU_HAS_JUMPED: return run->has_jumped;
    case QD_FMU_NEW_STATE: return run->known[node->row];
    default: return run->has_ended;
    }
}

static void action_value(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                         double t, double *result) {
    (void)operands;
    *result = act(kernel->context, frame, t);
}

static void due_series(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                       double t, double span, qd_taylor *result) {
    (void)operands, (void)span;
    *result = (qd_taylor){.c = {act(kernel->context, frame, t), 1}, .origin = t};
}

/* ---- The run in a frame ---- */

void qd_fmu_release(const qd_program *program, const qd_frame *frame) {
    (void)program;
    qd_fmu_run *run = *qd_fmu_run_in(frame);
    if (!run)
        return;
    qd_fmu_free(&run->instance);
    atomic_fetch_sub(run->fmu->instance_count, 1);
    qd_arena arena = run->arena;
    qd_arena_free(&arena);
    *qd_fmu_run_in(frame) = NULL;
}

static const char *report_failure(const qd_program *program, const qd_frame *frame, double t) {
    (void)program, (void)t;
    const qd_fmu_run *run = *qd_fmu_run_in(frame);
    return run && run->instance.failure[0] ? run->instance.failure : NULL;
}

static void archive_run(const qd_program *program, const qd_frame *frame, qd_archive *archive) {
    (void)program;
    qd_fmu_run *run = *qd_fmu_run_in(frame);
    QD_ARCHIVE_SAVED(archive, run);
    QD_ARCHIVE_ITEMS(archive, run->known, run->fmu->system.discrete_end);
    qd_fmu_archive(&run->instance, archive);
    if (archive->is_restoring && run->functions)
        qd_fmu_forget_all(run);
}

qd_listed_program *qd_make_fmu_program(const qd_system *system, qd_request request,
                                       qd_arena *arena) {
    const qd_fmu *fmu = (const qd_fmu *)system;
    qd_listed_program *made = QD_NEW(arena, qd_listed_program, 1);
    qd_kernel *kernels = QD_NEW(arena, qd_kernel, system->node_count);
    qd_sampler *samplers = QD_NEW(arena, qd_sampler, system->node_count);
    if (arena->exhausted)
        return NULL;
    size_t samplers_at = sizeof(qd_fmu_run *);
    for (uint32_t i = 0; i < system->node_count; i++) {
        const qd_fmu_node *node = &fmu->layout.nodes[i];
        qd_kernel inner = node->task < QD_FMU_FUNCTIONS
                              ? qd_fmu_function_kernel(node)
                              : (qd_kernel){.value = action_value, .context = node};
        samplers[i] = (qd_sampler){inner, node->shape, request, samplers_at};
        kernels[i] = node->task < QD_FMU_FUNCTIONS ? qd_sampling_kernel(&samplers[i]) : inner;
        if (node->task == QD_FMU_DUE)
            kernels[i].exact = due_series;
    }
    made->program = (qd_program){.kernels = kernels,
                                 .rates = qd_fmu_rates,
                                 .scratch_bytes = samplers_at + system->leaves_end * sizeof(double),
                                 .release = qd_fmu_release,
                                 .external_error = report_failure,
                                 .archive = archive_run};
    return made;
}
