#include "native/programs.h"

#include "functions/external_run.h"
#include "native/loop_kernels.h"
#include "native/rates_subset.h"
#include "native/tiers.h"

#include <pthread.h>
#include <stdlib.h>

/* The program of one request. */
typedef struct compiled {
    qd_program program;
    qd_request request;
    qd_arena arena;
    qd_kernel *kernels; /* by routine, as are the next two */
    qd_routine_use *uses;
    qd_sampler *samplers;
    qd_loop_solver *solvers;
    size_t solver_count;
    qd_rates rates;
    qd_tiers *tiers;
    size_t externals_at; /* in the scratch */
    struct compiled *older;
} compiled;

struct qd_programs {
    const qd_system *system;
    qd_routines routines; /* that of a loop has no terms */
    QD_VECTOR(qd_loop) loops;
    pthread_mutex_t lock;
    bool optimizes_all;
    _Atomic(compiled *) newest;
};

static bool is_loop(const qd_routine *routine) {
    return routine->pattern.term_count == 0;
}

static void pass_on_uses(qd_programs *programs, uint32_t node, uint8_t uses, uint8_t *by_slot) {
    const qd_system *system = programs->system;
    qd_routine *routine = &programs->routines.list.items[system->nodes[node].shape];
    routine->readers |= uses;
    const qd_shape *shape = qd_shape_of(system, node);
    for (uint32_t k = shape->leaves_end; k < shape->continuous_end; k++)
        by_slot[qd_operands_of(system, node)[k] - system->leaves_end] |= uses;
}

static bool find_uses(qd_programs *programs) {
    const qd_system *system = programs->system;
    uint8_t *by_slot = calloc(system->continuous_end - system->leaves_end + 1, 1);
    if (!by_slot)
        return false;
    for (uint32_t node = 0; node < system->state_count; node++)
        pass_on_uses(programs, node, QD_STEERS, by_slot);
    for (uint32_t node = system->node_count; node-- > system->state_count;) {
        const qd_shape *shape = qd_shape_of(system, node);
        uint8_t uses = qd_is_condition(shape->role) ? QD_WATCHED : 0;
        for (uint32_t k = 0; shape->role == QD_ALGEBRAIC && k < shape->results; k++)
            uses |= by_slot[system->nodes[node].target + k - system->leaves_end];
        pass_on_uses(programs, node, uses, by_slot);
    }
    free(by_slot);
    return true;
}

static bool make_routines(qd_programs *programs, const qd_definition *definitions) {
    const qd_system *system = programs->system;
    qd_routines *routines = &programs->routines;
    for (uint32_t s = 0; s < system->shape_count; s++) {
        qd_routine routine = {0};
        if (!definitions[s].residuals &&
            !qd_make_routine(&routine, &system->shapes[s], &definitions[s].pattern, NULL,
                             &routines->graph, &routines->arena))
            return false;
        if (!QD_PUSH(&routines->list, routine))
            return false;
    }
    for (uint32_t node = 0; routines->list.items && node < system->node_count; node++)
        routines->list.items[system->nodes[node].shape].use_count++;
    for (uint32_t s = 0; s < system->shape_count; s++)
        if (definitions[s].residuals &&
            !(QD_PUSH(&programs->loops, (qd_loop){0}) &&
              qd_make_loop(&programs->loops.items[programs->loops.count - 1], &system->shapes[s],
                           definitions[s].residuals, routines->list.items[s].use_count, routines)))
            return false;
    for (size_t r = system->shape_count; r < routines->list.count; r++)
        routines->list.items[r].readers = QD_STEERS; /* the rows of loops */
    return !routines->list.items || find_uses(programs);
}

qd_programs *qd_programs_new(const qd_system *system, const qd_definition *definitions) {
    qd_programs *programs = calloc(1, sizeof *programs);
    if (!programs)
        return NULL;
    *programs = (qd_programs){.system = system, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (make_routines(programs, definitions))
        return programs;
    qd_programs_free(programs);
    return NULL;
}

static void free_compiled(compiled *code) {
    qd_tiers_free(code->tiers);
    qd_rates_free(&code->rates);
    qd_arena_free(&code->arena);
    free(code);
}

void qd_programs_free(qd_programs *programs) {
    if (!programs)
        return;
    for (compiled *code = programs->newest, *older = NULL; code; code = older) {
        older = code->older;
        free_compiled(code);
    }
    for (size_t i = 0; i < programs->loops.count; i++)
        qd_free_ordering(&programs->loops.items[i].sparsity);
    free(programs->loops.items);
    free(programs->routines.list.items);
    qd_graph_free(&programs->routines.graph);
    qd_arena_free(&programs->routines.arena);
    pthread_mutex_destroy(&programs->lock);
    free(programs);
}

#define COMPOSED (QD_NONE - 1)

/* The numbers of a kernel's functions; QD_NONE for those that it lacks. */
typedef struct members {
    uint32_t quantized, diagonal, exact, value, gradient;
    qd_emitted_gauge gauge;
} members;

static bool has_series(const qd_shape *shape) {
    return shape->role <= QD_FLOOR;
}

/* What may still be spent on generating series kernels, in coefficients: a thousand take 5 ms to
 * write and compile unoptimised. Those beyond it are composed. Steps and conditions have the larger
 * share, and popular routines have an allowance of their own. */
typedef struct allowances {
    size_t quantized, exact;
} allowances;

static uint32_t emit_series(qd_emitter *out, qd_function_kind kind, const qd_routine *routine,
                            int leaf_degree, int degree, size_t *allowance) {
    size_t cost = routine->pattern.term_count * ((size_t)degree + 1);
    if (cost > *allowance && routine->is_inlinable)
        return COMPOSED;
    *allowance -= cost < *allowance ? cost : *allowance;
    return qd_emit_series(out, kind, routine, leaf_degree, degree);
}

static members emit_values(qd_emitter *out, const qd_routine *routine, qd_request request) {
    members made = {QD_NONE, QD_NONE, QD_NONE, QD_NONE, QD_NONE, {QD_NONE, QD_NONE, 0, false}};
    if (is_loop(routine))
        return made;
    const qd_shape *shape = &routine->shape;
    made.value = qd_emit_value(out, routine);
    if (!has_series(shape) || shape->form == QD_OPAQUE)
        return made;
    made.gradient = qd_emit_gradient(out, routine);
    if (request.rates && routine->readers & QD_STEERS && routine->is_inlinable &&
        shape->form > QD_POLYNOMIAL)
        made.gauge = qd_emit_gauge(out, routine);
    if (request.rate_degree >= 0 && shape->role == QD_DERIVATIVE && shape->reads_self &&
        shape->leaves_end == shape->continuous_end)
        made.diagonal = qd_emit_diagonal(out, routine, request.quantized_degree);
    return made;
}

/* Emits either the series that steps and conditions need, or the others. */
static void emit_some_series(qd_emitter *out, const qd_routine *routine, qd_request request,
                             bool needed, allowances *left, members *made) {
    const qd_shape *shape = &routine->shape;
    bool steers = routine->readers & QD_STEERS, is_watched = routine->readers & QD_WATCHED;
    if (request.rate_degree >= 0 && !qd_is_condition(shape->role) && steers == needed)
        made->quantized = emit_series(out, QD_QUANTIZED_FUNCTION, routine, request.quantized_degree,
                                      request.rate_degree, &left->quantized);
    bool has_exact = shape->role != QD_DERIVATIVE || (request.rates && shape->form != QD_AFFINE);
    if (!has_exact || (is_watched || (request.rates && steers)) != needed)
        return;
    bool takes_larger = is_watched && left->quantized > left->exact;
    made->exact =
        emit_series(out, QD_EXACT_FUNCTION, routine, request.segment_degree, request.segment_degree,
                    takes_larger ? &left->quantized : &left->exact);
}

static void emit_kernels(qd_emitter *out, const qd_programs *programs, qd_request request,
                         members *made) {
    const qd_routine *routines = programs->routines.list.items;
    size_t count = programs->routines.list.count;
    for (size_t r = 0; r < count; r++)
        made[r] = emit_values(out, &routines[r], request);
    allowances left[2] = {{20000, 10000}, {20000, 10000}};
    for (int needed = 1; needed >= 0; needed--)
        for (size_t r = 0; r < count; r++)
            if (made[r].gradient != QD_NONE)
                emit_some_series(out, &routines[r], request, needed,
                                 &left[qd_is_popular(&routines[r])], &made[r]);
}

static qd_any_function *function_at(qd_any_function *const *table, uint32_t number) {
    return number == QD_NONE ? NULL : table[number];
}

static qd_series_function *series_at(qd_any_function *const *table, uint32_t number,
                                     qd_series_function *composed) {
    return number == COMPOSED ? composed : (qd_series_function *)function_at(table, number);
}

static qd_kernel link_kernel(const members *made, const qd_routine_use *use,
                             qd_any_function *const *table) {
    return (qd_kernel){
        .quantized = series_at(table, made->quantized, qd_compose_quantized),
        .diagonal = (qd_diagonal_function *)function_at(table, made->diagonal),
        .exact = series_at(table, made->exact, qd_compose_exact),
        .value = (qd_value_function *)function_at(table, made->value),
        .gauge = (qd_gauge_function *)function_at(table, made->gauge.single),
        .gauge_run = (qd_gauge_run_function *)function_at(table, made->gauge.run),
        .term_size =
            made->gradient != QD_NONE && use->routine->is_inlinable ? qd_compose_term_size : NULL,
        .reading_count = made->gauge.reading_count,
        .gauges_curve = made->gauge.gauges_curve,
        .gradient = (qd_value_function *)function_at(table, made->gradient),
        .context = use,
    };
}

static size_t reserve_scratch(compiled *code, size_t bytes) {
    size_t at = code->program.scratch_bytes;
    code->program.scratch_bytes += bytes;
    return at;
}

static void link_loops(const qd_programs *programs, compiled *code) {
    const qd_system *system = programs->system;
    for (uint32_t s = 0; s < system->shape_count; s++) {
        if (!is_loop(&programs->routines.list.items[s]))
            continue;
        const qd_loop *loop = &programs->loops.items[code->solver_count];
        qd_loop_solver *solver = &code->solvers[code->solver_count++];
        *solver = (qd_loop_solver){.loop = loop,
                                   .kernels = code->kernels,
                                   .request = code->request,
                                   .externals_at = code->externals_at};
        qd_reserve_loop_scratch(solver, &code->program.scratch_bytes);
        code->kernels[s] = qd_loop_kernel(solver);
    }
}

static void run_batches(const qd_program *program, const qd_frame *frame, double t,
                        const double *states, double *rates) {
    const qd_rates *plan = &((const compiled *)program)->rates;
    for (size_t i = 0; i < plan->batches.count; i++)
        plan->batches.items[i].run(&plan->batches.items[i], frame, t, states, rates);
}

static void narrow(const qd_system *whole, const qd_system *const *subsystems,
                   const qd_program **programs, uint32_t count, qd_arena *arena) {
    const compiled *code = (const compiled *)programs[0];
    qd_arena scratch = {0};
    const qd_batch_place *places = qd_place_in_batches(&code->rates, whole, &scratch);
    arena->exhausted |= scratch.exhausted;
    for (uint32_t i = 0; i < count && !arena->exhausted; i++) {
        compiled copy = *code;
        copy.rates = qd_narrow_rates(&code->rates, places, subsystems[i], arena);
        copy.program.is_narrowed = true;
        programs[i] = qd_arena_copy(arena, &copy, 1, sizeof copy);
    }
    qd_arena_free(&scratch);
}

static void confine(const qd_program *program, const qd_system *system, const qd_rows *nodes,
                    const qd_program **copies, qd_arena *arena) {
    const compiled *code = (const compiled *)program;
    qd_arena scratch = {0};
    const qd_batch_place *places = qd_place_in_batches(&code->rates, system, &scratch);
    arena->exhausted |= scratch.exhausted;
    for (uint32_t i = 0; i < nodes->count && !arena->exhausted; i++) {
        compiled copy = *code;
        copy.rates = qd_confine_rates(&code->rates, places, system, nodes->items + nodes->starts[i],
                                      qd_row_length(nodes, i), arena);
        copies[i] = qd_arena_copy(arena, &copy, 1, sizeof copy);
    }
    qd_arena_free(&scratch);
}

qd_external_run **qd_externals_in(const qd_program *program, const qd_frame *frame) {
    return (qd_external_run **)((char *)frame->scratch + ((const compiled *)program)->externals_at);
}

static void release(const qd_program *program, const qd_frame *frame) {
    const compiled *code = (const compiled *)program;
    for (size_t i = 0; i < code->solver_count; i++)
        qd_release_loop(&code->solvers[i], frame);
}

static void release_with_externals(const qd_program *program, const qd_frame *frame) {
    release(program, frame);
    qd_external_run_free(*qd_externals_in(program, frame));
}

static const char *external_error(const qd_program *program, const qd_frame *frame, double t) {
    return qd_external_error(*qd_externals_in(program, frame), t);
}

static void archive_externals(const qd_program *program, const qd_frame *frame,
                              qd_archive *archive) {
    if (*qd_externals_in(program, frame)) /* or else another partition has them */
        qd_external_run_archive(*qd_externals_in(program, frame), archive);
}

static void link_externals(const qd_programs *programs, compiled *code) {
    code->externals_at = reserve_scratch(code, sizeof(qd_external_run *));
    for (size_t r = 0; r < programs->routines.list.count; r++)
        code->uses[r].externals_at = code->externals_at;
    code->program.release = release_with_externals;
    code->program.external_error = external_error;
    code->program.archive = programs->system->has_side_effects ? archive_externals : NULL;
}

static void link_program(const qd_programs *programs, compiled *code, const members *made,
                         qd_any_function *const *table) {
    qd_program *program = &code->program;
    *program = (qd_program){.kernels = code->kernels, .release = release};
    for (size_t r = 0; r < programs->routines.list.count; r++) {
        const qd_routine *routine = &programs->routines.list.items[r];
        code->uses[r] = (qd_routine_use){&qd_series_runtime, routine, code->request, 0};
        code->kernels[r] = link_kernel(&made[r], &code->uses[r], table);
        if (routine->shape.form == QD_OPAQUE && has_series(&routine->shape)) {
            code->samplers[r] = (qd_sampler){code->kernels[r], &routine->shape, code->request, 0};
            code->kernels[r] = qd_sampling_kernel(&code->samplers[r]);
        }
        if (program->scratch_bytes < qd_routine_scratch(routine))
            program->scratch_bytes = qd_routine_scratch(routine);
    }
    link_externals(programs, code);
    if (programs->loops.count)
        link_loops(programs, code);
    if (code->request.rates) {
        qd_link_rates(&code->rates, table);
        qd_rates_function *straight = (qd_rates_function *)function_at(table, code->rates.straight);
        program->rates = straight ? straight : run_batches;
        program->narrow = straight ? NULL : narrow;
        program->confine = straight ? NULL : confine;
    }
}

static qd_status compile(const qd_programs *programs, compiled *code, qd_error *error) {
    size_t count = programs->routines.list.count;
    members *made = QD_NEW(&code->arena, members, count);
    code->kernels = QD_NEW(&code->arena, qd_kernel, count);
    code->uses = QD_NEW(&code->arena, qd_routine_use, count);
    code->samplers = QD_NEW(&code->arena, qd_sampler, count);
    code->solvers = QD_NEW(&code->arena, qd_loop_solver, programs->loops.count);
    if (code->arena.exhausted)
        return qd_out_of_memory(error);
    qd_emitter out = {0};
    if (code->request.rates)
        qd_emit_rates(&out, &code->rates, programs->system, programs->routines.list.items,
                      code->kernels);
    emit_kernels(&out, programs, code->request, made);
    qd_solution_code solution = {0};
    uint32_t expansion =
        code->request.solution
            ? qd_emit_solution(&out, programs->system, programs->routines.list.items, &solution)
            : QD_NONE;
    QD_TRY(qd_load_tiers(&out, programs->optimizes_all, &code->tiers, error));
    link_program(programs, code, made, qd_tiers_table(code->tiers));
    solution.expand = (qd_solution_function *)function_at(qd_tiers_table(code->tiers), expansion);
    code->program.solution = solution;
    return QD_OK;
}

static compiled *find(qd_programs *programs, qd_request request) {
    compiled *code = programs->newest;
    while (code && !qd_is_same_request(code->request, request))
        code = code->older;
    return code;
}

static qd_status find_or_compile(qd_programs *programs, qd_request request,
                                 const qd_program **program, qd_error *error) {
    compiled *code = find(programs, request);
    if (!code) {
        code = calloc(1, sizeof *code);
        if (!code)
            return qd_out_of_memory(error);
        *code = (compiled){.request = request, .older = programs->newest};
        qd_status status = compile(programs, code, error);
        if (status != QD_OK) {
            free_compiled(code);
            return status;
        }
        programs->newest = code;
    }
    *program = &code->program;
    return QD_OK;
}

void qd_programs_optimize(qd_programs *programs) {
    pthread_mutex_lock(&programs->lock);
    programs->optimizes_all = true;
    for (const compiled *code = programs->newest; code; code = code->older)
        qd_optimize_tiers(code->tiers);
    pthread_mutex_unlock(&programs->lock);
}

qd_status qd_programs_get(qd_programs *programs, qd_request request, const qd_program **program,
                          qd_error *error) {
    const compiled *code = find(programs, request);
    if (code) {
        *program = &code->program;
        return QD_OK;
    }
    pthread_mutex_lock(&programs->lock);
    qd_status status = find_or_compile(programs, request, program, error);
    pthread_mutex_unlock(&programs->lock);
    return status;
}
