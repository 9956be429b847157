#include "native/rates.h"

#include <stdlib.h>

enum {
    MAX_STRAIGHT_TERMS = 1000,
    MIN_VECTOR_NODES = 16,
    MAX_VECTOR_FUNCTIONS = 48, /* each takes long to compile */
};

/* A node to evaluate. It reads only nodes of lower levels. */
typedef struct task {
    uint32_t level, shape, target, node;
} task;

typedef struct planner {
    qd_emitter *out;
    qd_rates *rates;
    const qd_system *system;
    const qd_routine *routines;
    const qd_kernel *kernels;
    uint32_t *table_functions; /* by shape: 1 + its number, once it is written */
    size_t vector_functions;
    task *tasks;
    size_t task_count;
} planner;

static void mark_operands(const qd_system *system, uint32_t node, bool *needed) {
    const qd_shape *shape = qd_shape_of(system, node);
    for (uint32_t k = shape->leaves_end; k < shape->continuous_end; k++)
        needed[qd_operands_of(system, node)[k]] = true;
}

static void add_task(planner *p, uint32_t node, uint32_t level) {
    const qd_node *entry = &p->system->nodes[node];
    p->tasks[p->task_count++] = (task){level, entry->shape, entry->target, node};
}

/* The derivatives and the algebraic nodes beneath them, from the last to be evaluated to the first.
 */
static void find_tasks(planner *p, bool *needed) {
    const qd_system *system = p->system;
    for (uint32_t node = system->state_count; node--;) {
        add_task(p, node, UINT32_MAX);
        mark_operands(system, node, needed);
    }
    for (uint32_t node = system->first_action; node-- > system->state_count;) {
        if (memchr(needed + system->nodes[node].target, true, qd_shape_of(system, node)->results)) {
            add_task(p, node, 0);
            mark_operands(system, node, needed);
        }
    }
}

static void find_levels(const planner *p, uint32_t *levels) {
    for (size_t i = p->task_count; i-- > p->system->state_count;) {
        task *next = &p->tasks[i];
        const qd_shape *shape = qd_shape_of(p->system, next->node);
        const qd_slot *operands = qd_operands_of(p->system, next->node);
        for (uint32_t k = shape->leaves_end; k < shape->continuous_end; k++)
            if (next->level < levels[operands[k]])
                next->level = levels[operands[k]];
        for (uint32_t k = 0; k < shape->results; k++)
            levels[next->target + k] = next->level + 1;
    }
}

static int by_level_and_shape(const void *first, const void *second) {
    const task *a = first, *b = second;
    if (a->level != b->level)
        return a->level < b->level ? -1 : 1;
    if (a->shape != b->shape)
        return a->shape < b->shape ? -1 : 1;
    return (a->target > b->target) - (a->target < b->target);
}

static bool schedule(planner *p) {
    size_t slots = (size_t)p->system->continuous_end + 1;
    bool *needed = calloc(slots, sizeof *needed);
    uint32_t *levels = calloc(slots, sizeof *levels);
    bool has_memory = needed && levels;
    if (has_memory) {
        find_tasks(p, needed);
        find_levels(p, levels);
        qsort(p->tasks, p->task_count, sizeof *p->tasks, by_level_and_shape);
    }
    free(needed);
    free(levels);
    return has_memory;
}

static const char *destination(const planner *p, const task *of) {
    return of->node < p->system->state_count ? "rates" : "values";
}

static bool fits_straight(const planner *p) {
    size_t terms = 0;
    for (size_t i = 0; i < p->task_count && terms <= MAX_STRAIGHT_TERMS; i++) {
        const qd_routine *routine = &p->routines[p->tasks[i].shape];
        terms += routine->is_inlinable ? routine->pattern.term_count : MAX_STRAIGHT_TERMS + 1;
    }
    return terms <= MAX_STRAIGHT_TERMS;
}

/* A node, and for a vector loop the next one too. */
typedef struct sample {
    const qd_system *system;
    const qd_shape *shape;
    const qd_slot *operands, *next;
} sample;

static sample sample_of(const planner *p, const task *first, const task *next) {
    return (sample){p->system, qd_shape_of(p->system, first->node),
                    qd_operands_of(p->system, first->node), qd_operands_of(p->system, next->node)};
}

static const char *source(const sample *of, uint32_t position) {
    return of->operands[position] < of->system->state_count ? "states" : "values";
}

static void write_fixed(qd_emitter *out, const void *context, uint32_t position) {
    const sample *of = context;
    qd_put(out, "%s[%u]", source(of, position), of->operands[position]);
}

static uint32_t emit_straight(const planner *p) {
    qd_begin_function(p->out, QD_RATES_FUNCTION, NULL);
    qd_put(p->out, "#define sin qd_quick_sin\n#define cos qd_quick_cos\n");
    for (const task *next = p->tasks; next < p->tasks + p->task_count; next++) {
        sample of = sample_of(p, next, next);
        qd_put(p->out, "{\n");
        uint32_t root = qd_put_routine(p->out, &p->routines[next->shape], write_fixed, &of);
        qd_put(p->out, "%s[%u] = v%u_0;\n}\n", destination(p, next), next->target, root);
    }
    qd_put(p->out, "#undef sin\n#undef cos\n");
    return qd_end_function(p->out);
}

static void begin_batch_function(qd_emitter *out, const qd_routine *routine) {
    qd_begin_function(out, QD_BATCH_FUNCTION, routine);
    qd_put(out, "const qd_slot *slots = batch->slots;\nunsigned long count = batch->count;\n");
}

static void write_strided(qd_emitter *out, const void *context, uint32_t position) {
    const sample *of = context;
    qd_put(out, "x%u%s", position, of->next[position] == of->operands[position] ? "" : "[i]");
}

static uint32_t emit_vector_loop(planner *p, const task *first) {
    qd_emitter *out = p->out;
    sample of = sample_of(p, first, first + 1);
    size_t known = out->functions.count;
    begin_batch_function(out, &p->routines[first->shape]);
    qd_put(out, "double *y = %s + slots[0];\n", destination(p, first));
    for (uint32_t k = 0; k < of.shape->operand_count; k++)
        if (of.next[k] == of.operands[k])
            qd_put(out, "double x%u = %s[slots[%u]];\n", k, source(&of, k), k + 1);
        else
            qd_put(out, "const double *x%u = %s + slots[%u];\n", k, source(&of, k), k + 1);
    qd_put(out, "#pragma GCC ivdep\nfor (unsigned long i = 0; i < count; i++) {\n");
    uint32_t root = qd_put_routine(out, &p->routines[first->shape], write_strided, &of);
    qd_put(out, "y[i] = v%u_0;\n}\n", root);
    uint32_t function = qd_end_function(out);
    p->vector_functions += out->functions.count - known;
    return function;
}

static void write_tabled(qd_emitter *out, const void *context, uint32_t position) {
    const sample *of = context;
    if (position >= of->shape->leaves_end)
        qd_put(out, "values");
    else if (of->system->leaves_end == of->system->state_count)
        qd_put(out, "states");
    else
        qd_put(out, "(slots[%u] < batch->state_count ? states : values)", position + 1);
    qd_put(out, "[slots[%u]]", position + 1);
}

static uint32_t emit_table_loop(const planner *p, const task *first) {
    const qd_routine *routine = &p->routines[first->shape];
    uint32_t *known = &p->table_functions[first->shape];
    /* For a few nodes, the kernel's own function is nearly as fast, and is there already. */
    if (*known || !routine->is_inlinable || !qd_is_popular(routine))
        return *known - 1;
    sample of = sample_of(p, first, first);
    begin_batch_function(p->out, routine);
    qd_put(p->out, "for (; count; count--, slots += %u) {\n", of.shape->operand_count + 1);
    uint32_t root = qd_put_routine(p->out, routine, write_tabled, &of);
    qd_put(p->out, "%s[slots[0]] = v%u_0;\n}\n", destination(p, first), root);
    *known = qd_end_function(p->out) + 1;
    return *known - 1;
}

static void run_through_kernel(const qd_batch *batch, const qd_frame *frame, double t,
                               const double *states, double *rates) {
    const qd_shape *shape = batch->shape;
    double *results = shape->role == QD_DERIVATIVE ? rates : frame->values;
    for (size_t i = 0; i < batch->count; i++) {
        const qd_slot *target = batch->slots + i * (shape->operand_count + 1);
        const qd_slot *operands = target + 1;
        for (uint32_t k = 0; k < shape->leaves_end; k++)
            if (operands[k] < batch->state_count)
                frame->values[operands[k]] = states[operands[k]];
        batch->kernel->value(batch->kernel, frame, operands, t, results + *target);
    }
}

/* Whether `next` goes on from the task before it as the second of a run does from `first`. */
static bool continues(const planner *p, const task *first, const task *next) {
    if (next->level != first->level || next->shape != first->shape ||
        next->target != next[-1].target + 1)
        return false;
    sample start = sample_of(p, first, first + 1), step = sample_of(p, next - 1, next);
    for (uint32_t k = 0; k < start.shape->operand_count; k++) {
        uint32_t stride = step.next[k] - step.operands[k];
        if (stride > 1 || stride != start.next[k] - start.operands[k] ||
            (stride && step.next[k] == p->system->state_count))
            return false;
    }
    return true;
}

/* How many tasks from `first` on a vector loop takes; 0 if too few. */
static uint32_t vector_length(const planner *p, const task *first) {
    if (!p->routines[first->shape].is_inlinable || p->vector_functions == MAX_VECTOR_FUNCTIONS)
        return 0;
    uint32_t count = 1;
    while (first + count < p->tasks + p->task_count && continues(p, first, first + count))
        count++;
    return count >= MIN_VECTOR_NODES ? count : 0;
}

static bool add_slots(const planner *p, const task *of) {
    bool added = QD_PUSH(&p->rates->slots, of->target);
    for (uint32_t k = 0; k < p->system->shapes[of->shape].operand_count; k++)
        added = added && QD_PUSH(&p->rates->slots, qd_operands_of(p->system, of->node)[k]);
    return added;
}

static bool add_batch(const planner *p, const task *first, uint32_t count, uint32_t function) {
    qd_batch batch = {.run = run_through_kernel,
                      .is_strided = count > 1,
                      .count = count,
                      .state_count = p->system->state_count,
                      .kernel = &p->kernels[first->shape],
                      .shape = &p->system->shapes[first->shape]};
    qd_batch_code code = {function, p->rates->slots.count};
    return QD_PUSH(&p->rates->batches, batch) && QD_PUSH(&p->rates->codes, code);
}

static bool emit_batches(planner *p) {
    uint32_t tabled_shape = QD_NONE; /* of the last batch, if that has a table */
    for (const task *next = p->tasks; next < p->tasks + p->task_count;) {
        uint32_t length = vector_length(p, next);
        if (!length && next->shape == tabled_shape)
            p->rates->batches.items[p->rates->batches.count - 1].count++;
        else if (length ? !add_batch(p, next, length, emit_vector_loop(p, next))
                        : !add_batch(p, next, 1, emit_table_loop(p, next)))
            return false;
        if (!add_slots(p, next))
            return false;
        tabled_shape = length ? QD_NONE : next->shape;
        next += length ? length : 1;
    }
    return true;
}

void qd_emit_rates(qd_emitter *out, qd_rates *rates, const qd_system *system,
                   const qd_routine *routines, const qd_kernel *kernels) {
    planner p = {
        .out = out, .rates = rates, .system = system, .routines = routines, .kernels = kernels};
    p.tasks = calloc((size_t)system->first_action + 1, sizeof *p.tasks);
    p.table_functions = calloc((size_t)system->shape_count + 1, sizeof *p.table_functions);
    rates->straight = QD_NONE;
    bool has_memory = p.tasks && p.table_functions && schedule(&p);
    if (has_memory && fits_straight(&p))
        rates->straight = emit_straight(&p);
    else if (!has_memory || !emit_batches(&p))
        out->graph.exhausted = true;
    free(p.tasks);
    free(p.table_functions);
}

void qd_link_rates(qd_rates *rates, qd_any_function *const *table) {
    for (size_t i = 0; i < rates->batches.count; i++) {
        qd_batch_code code = rates->codes.items[i];
        rates->batches.items[i].slots = rates->slots.items + code.first_slot;
        if (code.function != QD_NONE)
            rates->batches.items[i].run = (qd_batch_function *)table[code.function];
    }
}

void qd_rates_free(qd_rates *rates) {
    free(rates->batches.items);
    free(rates->codes.items);
    free(rates->slots.items);
}
