#include "equations/split.h"

#include "base/packing.h"
#include "instance/table.h"
#include "system/finish.h"
#include "system/subsystems.h"

#include <assert.h>
#include <stdlib.h>

typedef struct qd_subsystem {
    qd_system system;
    qd_split *split;
    const qd_program *program;
    qd_packed values, nominals; /* after initialization; their code is in the split's arena */
} subsystem;

/* ---- First values ---- */

/* Those of a subsystem's first `count` slots. */
static qd_packed pack_share(const qd_system *system, const double *of_whole, uint32_t count,
                            qd_arena *arena) {
    double *own = malloc((count + (size_t)1) * sizeof *own);
    const qd_slot_range *range = system->origins;
    for (uint32_t slot = 0; own && slot < count; range++)
        for (uint32_t k = 0; k < range->count && slot < count; k++)
            own[slot++] = of_whole[range->first + k];
    qd_packed packed = {0};
    arena->exhausted |= !own || !qd_pack((const char *)own, count * sizeof *own, &packed);
    free(own);
    char *code = packed.code;
    packed.code = code ? qd_arena_copy(arena, code, packed.code_size, 1) : NULL;
    free(code);
    return packed;
}

static qd_status share_out(qd_split *split, const double *values, const double *nominals,
                           qd_error *error) {
    split->first_values = qd_hash_bytes(values, split->whole->slot_count * sizeof *values);
    for (subsystem *it = split->subsystems; it < split->subsystems + split->count; it++) {
        it->values = pack_share(&it->system, values, it->system.slot_count, split->arena);
        it->nominals = pack_share(&it->system, nominals, it->system.leaves_end, split->arena);
    }
    split->is_initialized = !split->arena->exhausted;
    return split->is_initialized ? QD_OK : qd_out_of_memory(error);
}

/* Leaves the values and the nominals in `scratch`. */
static qd_status find_first_values(qd_split *split, qd_frame frame, qd_arena *scratch,
                                   qd_error *error) {
    const qd_system *whole = split->whole;
    double *nominals = QD_NEW(scratch, double, whole->leaves_end);
    frame.values = QD_NEW(scratch, double, whole->slot_count);
    if (scratch->exhausted)
        return qd_out_of_memory(error);
    split->values = frame.values;
    split->nominals = nominals;
    QD_TRY(qd_give_inputs(whole, split->settings, frame.values, error));
    return whole->maker->initialize(whole, split->program, split->settings, &frame, nominals,
                                    error);
}

/* `frame` is that of the first subsystem, whose scratch so gets the external objects. */
static qd_status initialize_whole(qd_split *split, qd_frame frame, qd_error *error) {
    qd_arena scratch = {0};
    qd_status status = find_first_values(
        split, (qd_frame){.start = frame.start, .scratch = frame.scratch, .seed = frame.seed},
        &scratch, error);
    if (status == QD_OK && !split->is_initialized)
        status = share_out(split, split->values, split->nominals, error);
    qd_arena_free(&scratch);
    return status;
}

/* For the times of the delays. */
static qd_status initialize_early(qd_split *split, qd_arena *scratch, qd_error *error) {
    QD_TRY(split->whole->maker->program(split->whole, split->request, &split->program, error));
    qd_frame frame = {.start = split->settings->start,
                      .scratch = qd_new_scratch(split->program, scratch),
                      .seed = split->settings->seed};
    qd_status status = find_first_values(split, frame, scratch, error);
    if (frame.scratch && split->program->release)
        split->program->release(split->program, &frame);
    return status;
}

static qd_status initialize(const qd_system *system, const qd_program *program,
                            const qd_settings *settings, const qd_frame *frame, double *nominals,
                            qd_error *error) {
    (void)program, (void)settings;
    const subsystem *self = (const subsystem *)system;
    if (!self->split->is_initialized || system->has_side_effects) {
        assert(self == self->split->subsystems || !self->split->whole->has_side_effects);
        QD_TRY(initialize_whole(self->split, *frame, error));
    }
    qd_unpack(&self->values, (char *)frame->values);
    qd_unpack(&self->nominals, (char *)nominals);
    return QD_OK;
}

/* ---- Programs ---- */

static qd_status give_program(const qd_system *system, qd_request request,
                              const qd_program **program, qd_error *error) {
    (void)request, (void)error;
    /* A partition without delays or inputs may ask for segments of a lower degree. */
    assert(request.rate_degree == ((const subsystem *)system)->split->request.rate_degree &&
           request.segment_degree <= ((const subsystem *)system)->split->request.segment_degree);
    *program = ((const subsystem *)system)->program;
    return QD_OK;
}

static bool have_same_rates(const qd_system *a, const qd_system *b) {
    return a->nodes == b->nodes && a->operands == b->operands && a->state_count == b->state_count &&
           a->first_action == b->first_action;
}

static bool is_like_previous(const qd_split *split, uint32_t i) {
    return i > 0 && have_same_rates(&split->subsystems[i].system, &split->subsystems[i - 1].system);
}

static void share_program(const qd_split *split, qd_arena *scratch) {
    const qd_system **systems = QD_NEW(scratch, const qd_system *, split->count);
    const qd_program **programs = QD_NEW(scratch, const qd_program *, split->count);
    if (scratch->exhausted)
        return;
    uint32_t count = 0;
    for (uint32_t i = 0; i < split->count; i++) {
        if (!is_like_previous(split, i)) {
            systems[count] = &split->subsystems[i].system;
            programs[count++] = split->program;
        }
    }
    if (split->program->narrow)
        split->program->narrow(split->whole, systems, programs, count, split->arena);
    for (uint32_t i = 0, kept = 0; i < split->count; i++) {
        kept += !is_like_previous(split, i);
        split->subsystems[i].program = programs[kept - 1];
    }
}

/* ---- Splitting ---- */

static void cut_subsystems(qd_split *split, qd_cutter *cutter) {
    static const qd_system_maker maker = {.program = give_program, .initialize = initialize};
    for (uint32_t i = 0; i < split->count && !split->arena->exhausted; i++) {
        subsystem *it = &split->subsystems[i];
        qd_cut_subsystem(cutter, i, &it->system);
        it->system.maker = &maker;
        it->system.has_side_effects = i == 0 && split->whole->has_side_effects;
        it->split = split;
        if (!split->arena->exhausted)
            qd_system_finish_like(&it->system, i > 0 ? &it[-1].system : NULL, split->arena);
    }
}

/* Opens a channel from each delay's source to each copy of that delay. */
static void connect_delays(qd_split *split, const qd_system_partitioning *plan) {
    uint32_t first = split->count - plan->cut.process_count, count = 0;
    split->network = qd_network_make(first, plan->cut.process_count, split->arena);
    for (uint32_t i = first; i < split->count; i++)
        count += split->subsystems[i].system.delay_count;
    qd_delay_exits *all = QD_NEW(split->arena, qd_delay_exits, 1);
    if (!all || !(all->exits = QD_NEW(split->arena, qd_channel_exit, count)))
        return;
    for (qd_rows_begin(&all->by_delay, split->whole->delay_count, split->arena);
         qd_rows_pass(&all->by_delay, split->arena);) {
        for (uint32_t to = first, next = 0; to < split->count; to++) {
            qd_system *system = &split->subsystems[to].system;
            system->delay_exits = all;
            for (uint32_t own = 0; own < system->delay_count; own++) {
                if (!system->delays[own].is_received)
                    continue;
                uint32_t delay = system->delay_origins[own];
                qd_channel *channel =
                    qd_channel_between(&split->network, plan->delay_homes[delay], to);
                qd_channel_open(
                    channel, qd_lookahead_of_lag(split->values[split->whole->delays[delay].lag]));
                all->exits[next] = (qd_channel_exit){channel, own};
                qd_rows_add(&all->by_delay, delay, next++);
            }
        }
    }
}

qd_status qd_plan_split(qd_split *split, qd_arena *scratch, qd_system_partitioning *plan,
                        qd_error *error) {
    if (qd_may_cut_at_delays(split->whole, split->terms))
        QD_TRY(initialize_early(split, scratch, error));
    *plan =
        qd_partition_system(split->whole, split->capacities, split->terms, split->values, scratch);
    return scratch->exhausted ? qd_out_of_memory(error) : QD_OK;
}

qd_status qd_split_system(qd_split *split, qd_arena *scratch, qd_error *error) {
    const qd_system *whole = split->whole;
    qd_system_partitioning partitioning;
    QD_TRY(qd_plan_split(split, scratch, &partitioning, error));
    split->count = partitioning.count;
    if (split->count == 1)
        return QD_OK;
    qd_feeds feeds = {0};
    if (split->settings->inputs)
        QD_TRY(qd_connect_table(whole, split->settings->inputs, scratch, &feeds, error));
    QD_TRY(whole->maker->program(whole, split->request, &split->program, error));
    split->partition_of = partitioning.partition_of;
    split->slot_in_partition = QD_NEW(scratch, qd_slot, whole->slot_count);
    split->subsystems = QD_NEW(split->arena, subsystem, split->count);
    qd_cutter *cutter =
        qd_cutter_new(whole, &partitioning, feeds, split->slot_in_partition, split->arena, scratch);
    if (!cutter)
        return qd_out_of_memory(error);
    cut_subsystems(split, cutter);
    qd_cutter_free(cutter);
    if (!split->arena->exhausted)
        share_program(split, scratch);
    if (!split->arena->exhausted && partitioning.cut.process_count > 0)
        connect_delays(split, &partitioning);
    if (split->arena->exhausted || scratch->exhausted)
        return qd_out_of_memory(error);
    return split->values ? share_out(split, split->values, split->nominals, error) : QD_OK;
}

const qd_system *qd_subsystem_of(const qd_split *split, uint32_t partition) {
    assert(partition < split->count);
    return split->count > 1 ? &split->subsystems[partition].system : split->whole;
}
