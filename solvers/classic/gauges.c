#include "classic/gauges.h"

#include <stdlib.h>
#include <string.h>

enum {
    SHORTEST_RUN = 8,  /* a vector's worth */
    LONGEST_RUN = 256, /* its repeated operands stay in the first-level cache */
};

/* A node that is gauged, or only evaluated for one above it; or else a run from that node on. */
typedef struct qd_gauge_task {
    uint32_t node;
    uint32_t repeated_end; /* its own follow those of the task before */
    qd_gauge_run run;
} task;

typedef struct qd_repeated {
    qd_slot slot;
    double *copies; /* LONGEST_RUN of them, which all runs share */
} repeated;

typedef struct planner {
    qd_gauges *gauges;
    const qd_system *system;
    const uint8_t *unrest;
    uint32_t *nodes, count;
    QD_VECTOR(repeated) repeated;
    double **copies; /* by slot */
} planner;

static const qd_kernel *kernel_of(const qd_instance *instance, uint32_t node) {
    return &instance->program->kernels[instance->system->nodes[node].shape];
}

/* ---- Planning ---- */

/* Lists those with readings and those beneath them: the algebraic ones first, each kind in the
 * system's order, in which a node follows those that it reads. */
static void list_nodes(planner *p, const uint32_t *derivatives, uint32_t count,
                       qd_closure algebraic, bool *is_needed) {
    qd_instance *instance = p->gauges->instance;
    for (uint32_t i = 0; i < count + algebraic.node_count; i++) {
        uint32_t node = i < count ? derivatives[i] : algebraic.nodes[i - count];
        if (kernel_of(instance, node)->reading_count > 0 &&
            !p->unrest[p->system->nodes[node].target])
            is_needed[p->nodes[p->count++] = node] = true;
    }
    qd_closure beneath = qd_closure_of_nodes(&instance->evaluator, p->nodes, p->count);
    for (uint32_t i = 0; i < beneath.node_count; i++)
        is_needed[beneath.nodes[i]] = true;
    qd_slot least = QD_NONE, end = 0;
    for (const qd_slot *leaf = beneath.leaves; leaf < beneath.leaves + beneath.leaf_count; leaf++) {
        least = *leaf < least ? *leaf : least;
        end = *leaf >= end ? *leaf + 1 : end;
    }
    p->gauges->leaves = end > 0 ? (qd_slot_range){least, end - least} : (qd_slot_range){0};
    p->count = 0;
    for (uint32_t i = 0; i < p->system->first_action; i++) {
        uint32_t node = (i + p->system->state_count) % p->system->first_action;
        if (is_needed[node])
            p->nodes[p->count++] = node;
    }
}

/* Whether the node `distance` after the first of a run goes on as the second does. */
static bool continues(const qd_system *system, const uint32_t *run, uint32_t distance) {
    const qd_node *first = &system->nodes[run[0]], *next = &system->nodes[run[distance]];
    const qd_shape *shape = qd_shape_of(system, run[0]);
    if (next->shape != first->shape || next->target != first->target + distance)
        return false;
    for (uint32_t k = 0; k < shape->operand_count; k++) {
        qd_slot start = qd_operands_of(system, run[0])[k],
                slot = qd_operands_of(system, run[distance])[k];
        uint32_t stride = qd_operands_of(system, run[1])[k] - start;
        bool is_result =
            shape->role == QD_ALGEBRAIC && slot >= first->target && slot < next->target;
        if (stride > 1 || slot != start + stride * distance || is_result)
            return false;
    }
    return true;
}

static uint32_t length_of_run(const planner *p, uint32_t first) {
    if (!kernel_of(p->gauges->instance, p->nodes[first])->gauge_run)
        return 1;
    uint32_t length = 1;
    while (length < LONGEST_RUN && first + length < p->count &&
           continues(p->system, p->nodes + first, length))
        length++;
    return length >= SHORTEST_RUN ? length : 1;
}

static const double *repeat(planner *p, qd_slot slot) {
    qd_arena *arena = &p->gauges->instance->arena;
    if (!p->copies[slot])
        p->copies[slot] = QD_NEW(arena, double, LONGEST_RUN);
    arena->exhausted |= !QD_PUSH(&p->repeated, ((repeated){slot, p->copies[slot]}));
    return p->copies[slot];
}

static const double *const *operands_of_run(planner *p, const uint32_t *run) {
    qd_instance *instance = p->gauges->instance;
    uint32_t count = qd_shape_of(p->system, run[0])->operand_count;
    const qd_slot *first = qd_operands_of(p->system, run[0]),
                  *second = qd_operands_of(p->system, run[1]);
    const double **arrays = QD_NEW(&instance->arena, const double *, count);
    for (uint32_t k = 0; arrays && k < count; k++)
        arrays[k] = first[k] == second[k] ? repeat(p, first[k]) : instance->frame.values + first[k];
    return arrays;
}

static void make_tasks(planner *p) {
    qd_gauges *gauges = p->gauges;
    qd_instance *instance = gauges->instance;
    size_t readings = 0;
    for (uint32_t i = 0; i < p->count; i += length_of_run(p, i))
        gauges->task_count++;
    for (uint32_t i = 0; i < p->count; i++)
        readings += kernel_of(instance, p->nodes[i])->reading_count;
    double *next = QD_NEW(&instance->arena, double, readings);
    task *it = gauges->tasks = QD_NEW(&instance->arena, task, gauges->task_count);
    for (uint32_t i = 0; i < p->count && !instance->arena.exhausted; it++) {
        uint32_t node = it->node = p->nodes[i], length = length_of_run(p, i);
        it->run =
            (qd_gauge_run){length, length > 1 ? operands_of_run(p, p->nodes + i) : NULL, next,
                           instance->frame.values + p->system->nodes[node].target, gauges->scratch};
        it->repeated_end = (uint32_t)p->repeated.count;
        next += (size_t)length * kernel_of(instance, node)->reading_count;
        i += length;
    }
}

void qd_gauges_init(qd_gauges *gauges, qd_instance *instance, const uint32_t *derivatives,
                    uint32_t count, qd_closure algebraic, const uint8_t *unrest) {
    const qd_system *system = instance->system;
    qd_arena *arena = &instance->arena, scratch = {0};
    *gauges = (qd_gauges){instance, .scratch = QD_NEW(arena, unsigned, LONGEST_RUN)};
    planner p = {gauges, system, unrest,
                 QD_NEW(&scratch, uint32_t, (size_t)count + algebraic.node_count),
                 .copies = QD_NEW(&scratch, double *, system->slot_count)};
    bool *is_needed = QD_NEW(&scratch, bool, system->first_action);
    arena->exhausted |= scratch.exhausted;
    if (!arena->exhausted) {
        list_nodes(&p, derivatives, count, algebraic, is_needed);
        make_tasks(&p);
    }
    gauges->repeated = qd_arena_copy(arena, p.repeated.items, p.repeated.count, sizeof(repeated));
    free(p.repeated.items);
    qd_arena_free(&scratch);
}

/* ---- Reading ---- */

static void refresh(const repeated *it, const double *values) {
    double value = values[it->slot];
    if (it->copies[0] != value)
        for (size_t i = 0; i < LONGEST_RUN; i++)
            it->copies[i] = value;
}

void qd_gauges_read(const qd_gauges *gauges, double t, uint8_t *unrest) {
    const qd_instance *instance = gauges->instance;
    const qd_frame *frame = &instance->frame;
    uint32_t refreshed = 0;
    for (const task *it = gauges->tasks; it < gauges->tasks + gauges->task_count; it++) {
        const qd_kernel *kernel = kernel_of(instance, it->node);
        const qd_slot *operands = qd_operands_of(instance->system, it->node);
        const qd_gauge_run *run = &it->run;
        uint8_t *own = unrest + instance->system->nodes[it->node].target;
        while (refreshed < it->repeated_end)
            refresh(&gauges->repeated[refreshed++], frame->values);
        if (kernel->reading_count == 0)
            kernel->value(kernel, frame, operands, t, run->results);
        else if (run->count == 1)
            *own |= (uint8_t)kernel->gauge(kernel, frame, operands, t, run->readings, run->results);
        else if (kernel->gauge_run(frame, t, run))
            for (size_t i = 0, count = run->count; i < count; i++)
                own[i] |= (uint8_t)run->unrest[i];
    }
}
