#include "hybrid/batch.h"

#include "join/join.h"

#include <stdio.h>
#include <stdlib.h>

/* In slots of variables. They weigh the same costs as the sizes of a system's partitions do, in
 * equations/run.c, but must suit every method, since a model is sealed before its runs. They were
 * timed on 10,000 houses. */
enum {
    EVENTFUL_SIZE = 112,  /* a classic solver restarts all of a batch at each event */
    CONNECTED_SIZE = 512, /* all of these stay awake, so the memory of their instances counts */
    CALM_SIZE = 2048
};

uint32_t qd_batch_size(const qd_system *system, bool shares_neighbour) {
    bool is_eventful = qd_count_conditions(system) + system->clock_count + system->delay_count > 0;
    uint32_t slots = shares_neighbour ? CONNECTED_SIZE : is_eventful ? EVENTFUL_SIZE : CALM_SIZE;
    uint32_t size = slots / (system->discrete_end + 1);
    return size > 1 ? size : 1;
}

/* A member's path is its place. */
qd_batch *qd_batch_make(const qd_template *template, uint32_t size, qd_arena *arena,
                        qd_error *error) {
    qd_batch *batch = QD_NEW(arena, qd_batch, 1);
    const char **paths = QD_NEW(arena, const char *, size);
    qd_join_member *members = QD_NEW(arena, qd_join_member, size);
    for (uint32_t i = 0; i < size && !arena->exhausted; i++) {
        char place[sizeof "4294967295"];
        (void)snprintf(place, sizeof place, "%u", i);
        members[i] = (qd_join_member){template, .path = paths[i] = qd_arena_string(arena, place)};
    }
    if (arena->exhausted) {
        qd_out_of_memory(error);
        return NULL;
    }
    *batch =
        (qd_batch){qd_join(&(qd_join_plan){members, .member_count = size}, error), paths, size};
    return batch->system ? batch : NULL;
}

/* ---- The system of one batch ---- */

typedef struct renamed {
    qd_system system;
    const qd_system *shared;
    const char *const *paths;
} renamed;

static qd_status get_program(const qd_system *system, qd_request request,
                             const qd_program **program, qd_error *error) {
    const qd_system *shared = ((const renamed *)system)->shared;
    return shared->maker->program(shared, request, program, error);
}

static qd_status initialize(const qd_system *system, const qd_program *program,
                            const qd_settings *settings, const qd_frame *frame, double *nominals,
                            qd_error *error) {
    const qd_system *shared = ((const renamed *)system)->shared;
    return shared->maker->initialize(shared, program, settings, frame, nominals, error);
}

static qd_name name_slot(const qd_system *system, qd_slot slot) {
    const renamed *self = (const renamed *)system;
    qd_name shared = qd_slot_name(self->shared, slot), own;
    char *rest = NULL;
    unsigned long place = strtoul(shared.text, &rest, 10);
    if (rest == shared.text)
        return shared;
    (void)snprintf(own.text, sizeof own.text, "%s%s", self->paths[place], rest);
    return own;
}

const qd_system *qd_batch_system(const qd_batch *batch, const char *const *paths, qd_arena *arena) {
    static const qd_system_maker maker = {
        .program = get_program, .initialize = initialize, .name_slot = name_slot};
    renamed *self = QD_NEW(arena, renamed, 1);
    if (!self)
        return NULL;
    *self = (renamed){*batch->system, batch->system, paths};
    self->system.maker = &maker;
    self->system.arena = (qd_arena){0};
    self->system.name = paths[0];
    return &self->system;
}
