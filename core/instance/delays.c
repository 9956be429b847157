#include "instance/delays.h"

#include "instance/delay_channels.h"
#include "instance/history.h"
#include "instance/publish.h"
#include "instance/segment_fit.h"
#include "system/cost.h"
#include "system/crossing.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* In the units of cost.h: reading a piece for a forecast, and fitting one polynomial across it. */
enum {
    READING_COST = 40,
    FITTING_COST = 80
};

typedef struct line {
    qd_history history;
    qd_piece lag;

    QD_SAVED({
        bool may_echo; /* a new piece of some delay may at once make one of its source or its lag */
        double largest, steepest; /* value and slope of the source so far */
        uint32_t repeats; /* readings since the piece that it published at the present time */
    });
} line;

typedef struct qd_delays {
    qd_population population;
    qd_instance *instance;
    line *lines;
    uint32_t *member_of;       /* by input; QD_NONE for one that is no delay */
    QD_VECTOR(qd_piece) ahead; /* scratch, for a forecast */
    qd_poller *poller;         /* NULL unless some are received */
} delays;

static void fail_memory(delays *self) {
    qd_coordinator_fail(self->instance->coordinator, QD_NO_MEMORY, "out of memory");
}

static const qd_piece *newest_of(const line *it) {
    return &it->history.pieces.items[it->history.pieces.count - 1];
}

/* ---- Taking pieces in. The tracers of all sources come before those of the lags. ---- */

/* An error d in the lag is one of d times the slope in the signal. Until that has shown how steep
 * it can be, the lag is given the signal's relative tolerance. */
static double margin_of(void *context, uint32_t index, double value) {
    const delays *self = context;
    const qd_instance *instance = self->instance;
    const qd_delay *delay = &instance->system->delays[index % self->population.size];
    if (index < self->population.size)
        return QD_PIECE_ERROR * qd_instance_quantum(instance, delay->delayed, value);
    const line *it = &self->lines[index - self->population.size];
    double relative = qd_instance_quantum(instance, delay->delayed, DBL_MAX) / DBL_MAX;
    double margin = qd_instance_quantum(instance, delay->delayed, it->largest) / it->steepest;
    double longest = instance->frame.values[delay->longest];
    return qd_max(QD_PIECE_ERROR * qd_min(margin, relative > 0 ? relative * longest : longest),
                  DBL_EPSILON * (instance->coordinator->now + longest));
}

static void store(void *context, uint32_t index, const qd_piece *piece) {
    delays *self = context;
    uint32_t member = index % self->population.size;
    line *it = &self->lines[member];
    double due = piece->segment.origin;
    if (isnan(piece->segment.c[0])) {
        const qd_system *system = self->instance->system;
        qd_instance_stop(self->instance, due, QD_NONE,
                         "an argument of the delay at %s has no value",
                         system->places[system->delays[member].place]);
        return;
    }
    if (index == member) {
        if (!qd_history_add(&it->history, piece))
            fail_memory(self);
        if (!self->instance->system->delays[member].is_received)
            qd_post_piece(self->instance, member, &(qd_posted_piece){*piece, it->may_echo});
        it->largest = qd_max(it->largest, fabs(piece->segment.c[0]));
        it->steepest = qd_max(it->steepest, fabs(piece->segment.c[1]));
        due += qd_is_constant(&it->lag.segment) ? qd_max(it->lag.segment.c[0], 0) : 0;
    } else {
        it->lag = (qd_piece){piece->segment, piece->until, it->lag.jumps || piece->jumps};
    }
    if (due < qd_scheduled_time(&self->population, member))
        qd_schedule(&self->population, member, due);
}

static void store_received(void *context, uint32_t member, const qd_posted_piece *posted) {
    ((delays *)context)->lines[member].may_echo = posted->may_echo;
    store(context, member, &posted->piece);
}

void qd_delays_receive(qd_instance *instance, const qd_bytes *messages) {
    qd_poller_receive(instance->delays->poller, messages);
}

/* ---- Handing them out ---- */

/* For how much of `span` from the origin of `segment` the other one stays within `margin` of it. */
static double span_of_agreement(const qd_taylor *segment, qd_taylor other, double margin,
                                double span) {
    qd_taylor_advance(&other, QD_TAYLOR_DEGREE, segment->origin);
    for (int k = 0; k < QD_TAYLOR_TERMS; k++)
        other.c[k] -= segment->c[k];
    if (!(fabs(other.c[0]) < margin / 2 && span > 0))
        return 0;
    return qd_min(qd_first_exit(&other, (qd_range){-margin, margin}, span).after, span);
}

/* When the piece that has just been read will have been replaced. */
static double expiry_of(const line *it, const qd_piece *piece, double now) {
    double next =
        isfinite(piece->until) ? piece->until : newest_of(it)->until + it->lag.segment.c[0];
    return next > now && !it->may_echo ? next : INFINITY;
}

/* In quanta. A lag that reads its own delay may flip for ever between two pieces that do not quite
 * meet, so the margin widens as it goes on, up to the gap that a solver's pieces may have. */
static double echo_margin(const line *it) {
    return qd_min(QD_PIECE_ERROR * exp2(it->repeats / 4.0), 4);
}

/* Where pieces may echo, as in y = x + delay(y, lag) / 2, each would go round for ever. There one
 * is passed on only once it makes a difference. */
static void replay(delays *self, uint32_t member, double now) {
    qd_instance *instance = self->instance;
    const qd_delay *delay = &instance->system->delays[member];
    line *it = &self->lines[member];
    qd_piece piece = qd_history_read(&it->history, &it->lag.segment, instance, delay->delayed, now);
    qd_history_forget_before(&it->history, now - instance->frame.values[delay->longest]);
    bool jumps = piece.jumps || it->lag.jumps;
    it->lag.jumps = false;
    if (it->may_echo) {
        const qd_taylor *last = &instance->segments[delay->delayed];
        it->repeats = last->origin == now ? it->repeats + 1 : 0;
        double margin =
            echo_margin(it) * qd_instance_quantum(instance, delay->delayed, piece.segment.c[0]);
        jumps &= !(fabs(piece.segment.c[0] - qd_taylor_at(last, now)) < margin / 2);
        double span = span_of_agreement(&piece.segment, *last, margin,
                                        qd_min(piece.until - now, instance->duration));
        if (now + span > now) {
            qd_schedule(&self->population, member, qd_min(now + span, piece.until));
            qd_instance_tell_followers(instance, delay->delayed,
                                       now); /* they may go by a forecast */
            return;
        }
    }
    qd_instance_drive(instance, delay->delayed, &piece.segment, expiry_of(it, &piece, now), jumps);
    qd_schedule(&self->population, member, piece.until);
}

static void replay_all(qd_population *population, const uint32_t *members, uint32_t count,
                       double now) {
    for (uint32_t i = 0; i < count; i++)
        replay((delays *)population, members[i], now);
}

bool qd_is_delayed(const qd_instance *instance, qd_slot leaf) {
    return instance->delays && leaf >= instance->system->state_count &&
           instance->delays->member_of[leaf - instance->system->state_count] != QD_NONE;
}

qd_delay_forecast qd_forecast_delay(const qd_instance *instance, qd_slot leaf, double now,
                                    double end) {
    delays *self = instance->delays;
    const line *it = &self->lines[self->member_of[leaf - instance->system->state_count]];
    qd_history history = it->history;
    qd_piece piece = qd_history_read(&history, &it->lag.segment, instance, leaf, now);
    double known_until =
        qd_min(it->lag.until, newest_of(it)->until + qd_taylor_at(&it->lag.segment, now));
    qd_count_expense(&instance->frame, READING_COST);
    if (piece.until >= end)
        return (qd_delay_forecast){piece.segment, piece.until, known_until};
    self->ahead.count = 0;
    do {
        if (!QD_PUSH(&self->ahead, piece)) {
            fail_memory(self);
            return (qd_delay_forecast){piece.segment, piece.until, known_until};
        }
        if (piece.until >= end)
            break;
        piece = qd_history_read(&history, &it->lag.segment, instance, leaf, piece.until);
    } while (!piece.jumps);
    end = qd_min(end, self->ahead.items[self->ahead.count - 1].until);
    qd_count_expense(&instance->frame, (READING_COST + FITTING_COST) * (float)self->ahead.count);
    piece = qd_fit_pieces(self->ahead.items, end, known_until, instance, leaf);
    return (qd_delay_forecast){piece.segment, piece.until, known_until};
}

/* ---- The atomics ---- */

static void archive_state(qd_population *population, qd_archive *archive) {
    line *lines = ((delays *)population)->lines;
    for (line *it = lines; it < lines + population->size; it++) {
        qd_history *waiting = &it->history;
        QD_ARCHIVE_ITEMS(archive, &it->lag, 1);
        QD_ARCHIVE_SAVED(archive, it);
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
    const qd_system *system = ((const delays *)population)->instance->system;
    (void)snprintf(name, capacity, "the delay at %s", system->places[system->delays[member].place]);
}

static void destroy(qd_population *population) {
    delays *self = (delays *)population;
    for (uint32_t member = 0; member < population->size; member++)
        free(self->lines[member].history.pieces.items);
    free(self->ahead.items);
}

static bool reads_delay(qd_instance *instance, qd_slot slot) {
    qd_closure closure = qd_closure_of_slots(&instance->evaluator, &slot, 1);
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        if (qd_is_delayed(instance, closure.leaves[i]))
            return true;
    return false;
}

/* Before the start, the source is taken to have held its first value. */
static qd_status start_line(delays *self, uint32_t member) {
    qd_instance *instance = self->instance;
    const qd_system *system = instance->system;
    const qd_delay *delay = &system->delays[member];
    const double *values = instance->frame.values;
    bool is_fixed = delay->lag >= system->discrete_end;
    if (is_fixed && !(values[delay->lag] >= 0))
        return qd_fail(&instance->coordinator->error, QD_REFUSED,
                       "%s: the time of delay() cannot be %g", system->places[delay->place],
                       values[delay->lag]);
    line *it = &self->lines[member];
    it->lag = (qd_piece){.segment = {.c = {values[delay->lag]}},
                         .until = is_fixed ? INFINITY : instance->coordinator->now};
    it->may_echo = reads_delay(instance, delay->lag) ||
                   (delay->source >= system->leaves_end && reads_delay(instance, delay->source));
    qd_piece before = {.segment = {.c = {values[delay->delayed]}}};
    return qd_history_add(&it->history, &before) ? QD_OK
                                                 : qd_out_of_memory(&instance->coordinator->error);
}

static qd_status start_tracers(delays *self) {
    const qd_delay *all = self->instance->system->delays;
    uint32_t count = self->population.size;
    qd_tracers *tracers = NULL;
    QD_TRY(qd_tracers_make(self->instance, 2 * count, store, margin_of, self, &tracers));
    for (uint32_t i = 0; i < count; i++)
        if (!all[i].is_received)
            qd_tracers_follow(tracers, i, all[i].source);
    for (uint32_t i = 0; i < count; i++)
        qd_tracers_follow(tracers, count + i, all[i].lag);
    return qd_tracers_index(tracers);
}

qd_status qd_delays_start(qd_instance *instance) {
    static const qd_population_type type = {.stage = QD_SOURCE_STAGE,
                                            .transition = replay_all,
                                            .describe = describe,
                                            .archive = archive_state,
                                            .destroy = destroy};
    const qd_system *system = instance->system;
    if (system->delay_count == 0)
        return QD_OK;
    uint32_t count = system->delay_count, input_count = system->leaves_end - system->state_count;
    delays *self = QD_NEW(&instance->arena, delays, 1);
    line *lines = QD_NEW(&instance->arena, line, count);
    uint32_t *member_of = QD_NEW(&instance->arena, uint32_t, input_count);
    QD_TRY(qd_instance_check_memory(instance));
    *self = (delays){.instance = instance, .lines = lines, .member_of = member_of};
    instance->delays = self;
    QD_TRY(qd_instance_populate(instance, &self->population, &type, count));
    for (uint32_t i = 0; i < input_count; i++)
        member_of[i] = QD_NONE;
    for (uint32_t i = 0; i < count; i++)
        member_of[system->delays[i].delayed - system->state_count] = i;
    for (uint32_t i = 0; i < count; i++)
        QD_TRY(start_line(self, i));
    QD_TRY(start_tracers(self));
    return qd_poller_start(instance, store_received, self, &self->poller);
}
