#include "hybrid/delays.h"

#include "hybrid/tracers.h"
#include "math/polynomial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The pieces that wait to be replayed, from `first` on, already moved to their later time. */
typedef struct line {
    QD_VECTOR(qd_piece) pieces;
    size_t first;
    double lag;
} line;

typedef struct delays {
    qd_population population;
    qd_plant *plant;
    line *lines;
} delays;

static void drop_replayed(line *waiting) {
    if (waiting->first == 0 || 2 * waiting->first < waiting->pieces.count)
        return;
    waiting->pieces.count -= waiting->first;
    memmove(waiting->pieces.items, waiting->pieces.items + waiting->first,
            waiting->pieces.count * sizeof(qd_piece));
    waiting->first = 0;
}

static void store(void *context, uint32_t member, const qd_piece *piece) {
    delays *self = context;
    line *waiting = &self->lines[member];
    qd_piece later = *piece;
    later.path.origin += waiting->lag;
    later.until += waiting->lag;
    drop_replayed(waiting);
    if (waiting->first == waiting->pieces.count)
        qd_schedule(&self->population, member, later.path.origin);
    if (!QD_PUSH(&waiting->pieces, later))
        qd_coordinator_fail(self->plant->coordinator, QD_NO_MEMORY, "out of memory");
}

static void replay(delays *self, uint32_t member, double now) {
    line *waiting = &self->lines[member];
    const qd_piece *pieces = waiting->pieces.items;
    bool jumps = false;
    double next = now;
    while (next <= now && waiting->first < waiting->pieces.count) {
        jumps |= pieces[waiting->first++].jumps;
        next =
            waiting->first < waiting->pieces.count ? pieces[waiting->first].path.origin : INFINITY;
    }
    const qd_piece *piece = &pieces[waiting->first - 1];
    qd_plant_drive(self->plant, self->plant->system->delays[member].delayed, &piece->path,
                   qd_min(next, piece->until), jumps);
    qd_schedule(&self->population, member, next);
}

static void replay_all(qd_population *population, const uint32_t *members, uint32_t count,
                       double now) {
    for (uint32_t i = 0; i < count; i++)
        replay((delays *)population, members[i], now);
}

static void archive_state(qd_population *population, qd_archive *archive) {
    line *lines = ((delays *)population)->lines;
    for (line *waiting = lines; waiting < lines + population->size; waiting++) {
        QD_ARCHIVE(archive, waiting->first);
        qd_archive_array(archive, &waiting->pieces.items, &waiting->pieces.count, sizeof(qd_piece));
        if (archive->is_restoring)
            waiting->pieces.capacity = waiting->pieces.count;
    }
}

static void describe(const qd_population *population, uint32_t member, char *name,
                     size_t capacity) {
    const qd_system *system = ((const delays *)population)->plant->system;
    (void)snprintf(name, capacity, "the delay at %s", system->places[system->delays[member].place]);
}

static void destroy(qd_population *population) {
    delays *self = (delays *)population;
    for (uint32_t member = 0; member < population->size; member++)
        free(self->lines[member].pieces.items);
}

qd_status qd_delays_start(qd_plant *plant) {
    static const qd_population_type type = {.stage = QD_SOURCE_STAGE,
                                            .transition = replay_all,
                                            .describe = describe,
                                            .archive = archive_state,
                                            .destroy = destroy};
    const qd_system *system = plant->system;
    if (system->delay_count == 0)
        return QD_OK;
    delays *self = QD_NEW(&plant->arena, delays, 1);
    line *lines = QD_NEW(&plant->arena, line, system->delay_count);
    qd_slot *sources = QD_NEW(&plant->arena, qd_slot, system->delay_count);
    QD_TRY(qd_plant_check_memory(plant));
    *self = (delays){.plant = plant, .lines = lines};
    for (uint32_t i = 0; i < system->delay_count; i++) {
        const qd_delay *delay = &system->delays[i];
        lines[i].lag = plant->expiries[delay->delayed] = plant->frame.values[delay->lag];
        sources[i] = delay->source;
        if (!(lines[i].lag > 0))
            return qd_fail(&plant->coordinator->error, QD_REFUSED,
                           "%s: the time of delay() must be positive, not %g",
                           system->places[delay->place], lines[i].lag);
    }
    QD_TRY(qd_plant_populate(plant, &self->population, &type, system->delay_count));
    return qd_tracers_start(plant, sources, system->delay_count, store, self);
}
