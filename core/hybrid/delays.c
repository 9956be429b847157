#include "hybrid/delays.h"

#include "hybrid/history.h"
#include "math/polynomial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Under a fixed lag, the pieces wait to be replayed, already moved to their later time. */
typedef struct line {
    qd_history history;
    double fixed_lag; /* 0 if it is not fixed, or is zero: then it is traced */
    qd_piece lag;
} line;

typedef struct delays {
    qd_population population;
    qd_plant *plant;
    line *lines;
} delays;

static void keep(delays *self, qd_history *history, const qd_piece *piece) {
    if (!qd_history_add(history, piece))
        qd_coordinator_fail(self->plant->coordinator, QD_NO_MEMORY, "out of memory");
}

/* Also past the end of the run, which a resumed one may move. */
static void postpone(delays *self, uint32_t member, qd_piece piece) {
    line *waiting = &self->lines[member];
    piece.path.origin += waiting->fixed_lag;
    piece.until += waiting->fixed_lag;
    if (waiting->history.first == waiting->history.pieces.count)
        qd_schedule(&self->population, member, piece.path.origin);
    keep(self, &waiting->history, &piece);
}

/* The tracers of all sources come before those of the lags. */
static void store(void *context, uint32_t index, const qd_piece *piece) {
    delays *self = context;
    uint32_t member = index % self->population.size;
    line *it = &self->lines[member];
    if (isnan(piece->path.c[0])) {
        const qd_system *system = self->plant->system;
        qd_plant_stop(self->plant, piece->path.origin, QD_NONE,
                      "an argument of the delay at %s has no value",
                      system->places[system->delays[member].place]);
        return;
    }
    if (it->fixed_lag > 0) {
        if (index == member)
            postpone(self, member, *piece);
        return;
    }
    if (index == member) {
        keep(self, &it->history, piece);
        qd_history_thin(&it->history, self->plant, self->plant->system->delays[member].delayed);
    } else {
        it->lag = (qd_piece){.path = piece->path, .jumps = it->lag.jumps || piece->jumps};
    }
    qd_schedule(&self->population, member, piece->path.origin);
}

/* The lag may depend on what the delay gives. So a new piece of it is passed on only once it makes
 * a difference, or the two would renew each other without end. */
static void follow(delays *self, uint32_t member, double now) {
    qd_plant *plant = self->plant;
    const qd_delay *delay = &plant->system->delays[member];
    line *it = &self->lines[member];
    qd_piece piece = qd_history_read(&it->history, &it->lag.path, plant, delay->delayed, now);
    qd_history_forget_before(&it->history, now - plant->frame.values[delay->longest]);
    bool jumps = piece.jumps || it->lag.jumps;
    it->lag.jumps = false;
    double span = qd_span_of_agreement(&piece.path, plant->paths[delay->delayed],
                                       qd_plant_quantum(plant, delay->delayed, piece.path.c[0]),
                                       qd_min(piece.until, plant->expiries[delay->delayed]) - now);
    if (!jumps && now + span > now) {
        qd_schedule(&self->population, member, now + span);
        return;
    }
    qd_plant_drive(plant, delay->delayed, &piece.path, piece.until, jumps);
    qd_schedule(&self->population, member, piece.until);
}

static void replay(delays *self, uint32_t member, double now) {
    qd_history *waiting = &self->lines[member].history;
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
    delays *self = (delays *)population;
    for (uint32_t i = 0; i < count; i++)
        (self->lines[members[i]].fixed_lag > 0 ? replay : follow)(self, members[i], now);
}

static void archive_state(qd_population *population, qd_archive *archive) {
    line *lines = ((delays *)population)->lines;
    for (line *it = lines; it < lines + population->size; it++) {
        qd_history *waiting = &it->history;
        QD_ARCHIVE(archive, it->lag);
        QD_ARCHIVE(archive, waiting->first);
        QD_ARCHIVE(archive, waiting->current);
        if (archive->is_restoring) {
            free(waiting->pieces.items);
            waiting->pieces.items = NULL;
        }
        QD_ARCHIVE_VECTOR(archive, &waiting->pieces);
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
        free(self->lines[member].history.pieces.items);
}

/* Before the start, the source is taken to have held its first value. */
static qd_status start_line(delays *self, uint32_t member) {
    qd_plant *plant = self->plant;
    const qd_delay *delay = &plant->system->delays[member];
    const double *values = plant->frame.values;
    line *it = &self->lines[member];
    it->fixed_lag = delay->lag >= plant->system->discrete_end ? values[delay->lag] : 0;
    plant->expiries[delay->delayed] = it->fixed_lag > 0 ? it->fixed_lag : INFINITY;
    if (!(it->fixed_lag >= 0))
        return qd_fail(&plant->coordinator->error, QD_REFUSED,
                       "%s: the time of delay() cannot be %g", plant->system->places[delay->place],
                       it->fixed_lag);
    qd_piece before = {.path = {.c = {values[delay->delayed]}}};
    return it->fixed_lag > 0 || qd_history_add(&it->history, &before)
               ? QD_OK
               : qd_out_of_memory(&plant->coordinator->error);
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
    qd_slot *traced = QD_NEW(&plant->arena, qd_slot, (size_t)2 * system->delay_count);
    QD_TRY(qd_plant_check_memory(plant));
    *self = (delays){.plant = plant, .lines = lines};
    QD_TRY(qd_plant_populate(plant, &self->population, &type, system->delay_count));
    uint32_t traced_count = system->delay_count;
    for (uint32_t i = 0; i < system->delay_count; i++) {
        QD_TRY(start_line(self, i));
        traced[i] = system->delays[i].source;
        traced[system->delay_count + i] = system->delays[i].lag;
        if (lines[i].fixed_lag == 0)
            traced_count = system->delay_count + i + 1;
    }
    return qd_tracers_start(plant, traced, traced_count, store, self);
}
