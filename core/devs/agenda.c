#include "devs/agenda.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_SEATS = 4096,       /* beyond that, a calendar is faster */
    BATCH = 22,              /* buckets; so 32 seats are mostly enough */
    SPARE_BUCKETS = 1 << 16, /* so that a small calendar has long years too */
    EVENTS_PER_ATOMIC = 4,   /* in a year, at the least: they pay for laying it out */
    FEWEST_EVENTS = 64       /* to measure a rate by */
};

static uint32_t seated(const qd_agenda *agenda) {
    return agenda->tournament.size - agenda->tournament.vacancy_count;
}

static bool is_stale(const qd_agenda *agenda, uint32_t id) {
    return agenda->nodes[id].time <= agenda->now || agenda->nodes[id].time == INFINITY;
}

/* ---- The tournament ---- */

/* Starts it afresh with its first `count` occupants, and more seats than `least`. */
static void hold_tournament_of(qd_agenda *agenda, uint32_t count, uint32_t least) {
    qd_tournament *tournament = &agenda->tournament;
    qd_tournament_open(tournament, count, least, agenda->now);
    for (uint32_t seat = 0; seat < count; seat++) {
        qd_agenda_node *node = &agenda->nodes[tournament->occupants[seat]];
        node->place = QD_IN_TOURNAMENT;
        node->next = seat;
        qd_tournament_seat(tournament, seat, node->time);
    }
    qd_tournament_play(tournament);
    agenda->close_calls = 0;
}

static void hold_tournament(qd_agenda *agenda, uint32_t count) {
    hold_tournament_of(agenda, count, count);
}

/* Moves the occupants to the first seats, without the stale ones, and returns how many are left. */
static uint32_t close_ranks(qd_agenda *agenda) {
    uint32_t *occupants = agenda->tournament.occupants, count = 0;
    for (uint32_t seat = 0; seat < agenda->tournament.size; seat++) {
        if (is_stale(agenda, occupants[seat]))
            agenda->nodes[occupants[seat]].place = QD_OFF_AGENDA;
        else
            occupants[count++] = occupants[seat];
    }
    return count;
}

/* ---- The calendar ---- */

static uint32_t *word(const qd_agenda *agenda, uint32_t at) {
    return (uint32_t *)agenda->nodes + at;
}

static uint32_t most_buckets(uint32_t capacity, uint32_t usable) {
    return usable > MOST_SEATS / 2 ? capacity / 4 + SPARE_BUCKETS : 0;
}

static double bucket_of(const qd_agenda *agenda, double time) {
    return (time - agenda->origin) * agenda->scale;
}

static inline void put_in_bucket(qd_agenda *agenda, uint32_t id, double bucket) {
    double last = agenda->bucket_count + id % QD_AGENDA_LATE_BUCKETS;
    uint32_t head = agenda->first_head + (uint32_t)(bucket < last ? bucket : last);
    uint32_t next = *word(agenda, head);
    *word(agenda, head) = id;
    agenda->nodes[id].next = next;
    agenda->nodes[id].place = head;
    agenda->nodes[next].place = 4 * id + 2;
    agenda->calendar_count++;
}

static void take_from_bucket(qd_agenda *agenda, const qd_agenda_node *node) {
    uint32_t place = node->place, next = node->next;
    *word(agenda, place) = next;
    agenda->nodes[next].place = place;
    agenda->calendar_count--;
}

/* Empties the buckets up to `end` into the seats after the first `taken`, and returns how many are
 * then taken. The lists are walked abreast, which overlaps their cache misses and needs no branch.
 */
static uint32_t gather(qd_agenda *agenda, uint32_t taken, uint32_t end) {
    uint32_t *ids = agenda->tournament.occupants, *heads = word(agenda, agenda->first_head);
    uint32_t count = taken;
    for (uint32_t bucket = (uint32_t)agenda->cursor; bucket < end; bucket++) {
        uint32_t id = heads[bucket];
        heads[bucket] = 0;
        ids[count] = id;
        count += id != 0;
    }
    for (uint32_t walked = taken; walked < count; walked++) {
        uint32_t next = agenda->nodes[ids[walked]].next;
        ids[count] = next;
        count += next != 0;
    }
    agenda->cursor = end;
    agenda->calendar_count -= count - taken;
    return count;
}

static uint32_t gather_all(qd_agenda *agenda) {
    uint32_t count = close_ranks(agenda);
    if (agenda->has_calendar)
        count = gather(agenda, count, agenda->bucket_count + QD_AGENDA_LATE_BUCKETS);
    return count;
}

static void restart_measuring(qd_agenda *agenda) {
    agenda->measured_at = agenda->now;
    agenda->events = 0;
}

/* Files the first `count` occupants, which must be all there are, in a new year. */
static void lay_out(qd_agenda *agenda, uint32_t count, double origin, double scale,
                    uint32_t bucket_count) {
    agenda->has_calendar = true;
    agenda->origin = origin;
    agenda->scale = scale;
    agenda->cursor = 0;
    agenda->bucket_count = bucket_count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t id = agenda->tournament.occupants[i];
        put_in_bucket(agenda, id, bucket_of(agenda, agenda->nodes[id].time));
    }
    hold_tournament(agenda, 0);
    restart_measuring(agenda);
}

/* A year without buckets, in which every time is late: the next search lays out a proper one. */
static void postpone_all(qd_agenda *agenda, uint32_t gathered) {
    lay_out(agenda, gathered, -INFINITY, 1, 0);
}

static uint32_t buckets_for(const qd_agenda *agenda, uint32_t count) {
    uint64_t wanted = (uint64_t)count * 4 * EVENTS_PER_ATOMIC;
    uint32_t most = most_buckets(agenda->capacity, agenda->usable);
    return (wanted < most ? (uint32_t)wanted : most) / BATCH * BATCH;
}

/* For one event a bucket, or more if the year would be too short. */
static double scale_for(const qd_agenda *agenda, uint32_t count, double rate) {
    double load = (double)count * EVENTS_PER_ATOMIC / buckets_for(agenda, count);
    return fmin(rate / fmax(load, 1), 0x1p1000);
}

/* Without a measurement: as if each had the geometric mean of the waits. */
static double guess_rate(const qd_agenda *agenda, uint32_t count) {
    int64_t exponents = 0;
    for (uint32_t i = 0; i < count; i++)
        exponents += ilogb(agenda->nodes[agenda->tournament.occupants[i]].time - agenda->now);
    return count * exp2(-(double)exponents / count - 1);
}

static void begin_year(qd_agenda *agenda) {
    uint32_t count = gather_all(agenda);
    if (count < MOST_SEATS / 2) {
        agenda->has_calendar = false;
        hold_tournament(agenda, count);
        return;
    }
    double origin = INFINITY;
    for (uint32_t i = 0; i < count; i++) {
        double time = agenda->nodes[agenda->tournament.occupants[i]].time;
        origin = time < origin ? time : origin;
    }
    double rate = agenda->events < FEWEST_EVENTS
                      ? guess_rate(agenda, count)
                      : (double)agenda->events / (origin - agenda->measured_at);
    lay_out(agenda, count, origin, scale_for(agenda, count, rate), buckets_for(agenda, count));
}

/* Buckets that are too narrow run out by themselves. Those that are too wide are given up, once
 * enough events have passed to pay for that. */
static void review_year(qd_agenda *agenda) {
    uint32_t count = agenda->calendar_count + seated(agenda);
    if (agenda->events < count / 2 + MOST_SEATS || agenda->now == agenda->measured_at)
        return;
    double rate = (double)agenda->events / (agenda->now - agenda->measured_at);
    if (count < MOST_SEATS / 2 || agenda->now < agenda->origin ||
        scale_for(agenda, count, rate) > 2 * agenda->scale)
        begin_year(agenda);
    else
        restart_measuring(agenda);
}

static void refill_tournament(qd_agenda *agenda) {
    while (agenda->has_calendar && seated(agenda) == 0) {
        if (agenda->cursor >= agenda->bucket_count || agenda->calendar_count == 0) {
            begin_year(agenda);
            continue;
        }
        agenda->arrivals = gather(agenda, 0, (uint32_t)agenda->cursor + BATCH);
        if (agenda->arrivals > 0)
            hold_tournament(agenda, agenda->arrivals);
    }
}

/* ---- Scheduling ---- */

static void add_to_present(qd_agenda *agenda, uint32_t id) {
    agenda->nodes[id].place = QD_IN_PRESENT;
    agenda->nodes[id].next = agenda->present_count;
    agenda->present[agenda->present_count++] = id;
}

static void remove_from_present(qd_agenda *agenda, uint32_t position) {
    uint32_t last = agenda->present[--agenda->present_count];
    agenda->present[position] = last;
    agenda->nodes[last].next = position;
}

static inline void take_off(qd_agenda *agenda, uint32_t id) {
    qd_agenda_node *node = &agenda->nodes[id];
    if (node->place >= QD_IN_CALENDAR) {
        take_from_bucket(agenda, node);
    } else if (node->place == QD_IN_TOURNAMENT) {
        agenda->events += node->time <= agenda->now;
        qd_tournament_leave(&agenda->tournament, node->next);
    } else if (node->place == QD_IN_PRESENT) {
        remove_from_present(agenda, node->next);
    }
    node->place = QD_OFF_AGENDA;
}

__attribute__((noinline)) static void add_to_full_tournament(qd_agenda *agenda, uint32_t id) {
    uint32_t size = agenda->tournament.size, count = close_ranks(agenda);
    agenda->tournament.occupants[count++] = id;
    if (size >= MOST_SEATS && !agenda->has_calendar)
        postpone_all(agenda, count);
    else
        hold_tournament_of(agenda, count, size);
}

static void add_to_tournament(qd_agenda *agenda, uint32_t id, double time) {
    if (agenda->tournament.vacancy_count == 0) {
        add_to_full_tournament(agenda, id);
    } else {
        agenda->nodes[id].place = QD_IN_TOURNAMENT;
        agenda->nodes[id].next = qd_tournament_enter(&agenda->tournament, id, time);
    }
    if (agenda->has_calendar)
        review_year(agenda);
}

void qd_agenda_transfer(qd_agenda *agenda, uint32_t id, double time) {
    take_off(agenda, id);
    if (time <= agenda->now) {
        add_to_present(agenda, id);
    } else if (time < INFINITY) {
        agenda->nodes[id].time = time;
        double bucket = bucket_of(agenda, time);
        if (agenda->has_calendar && bucket >= agenda->cursor)
            put_in_bucket(agenda, id, bucket);
        else
            add_to_tournament(agenda, id, time);
    }
}

/* ---- Taking ---- */

/* Keeps the earliest of the contenders in `due`, and drops the stale ones from the agenda. Returns
 * their time, which is infinite if all were stale. */
static double decide_close_call(qd_agenda *agenda) {
    uint32_t *due = agenda->due, count = 0;
    uint32_t contenders = qd_tournament_contenders(&agenda->tournament, due);
    double earliest = INFINITY;
    for (uint32_t i = 0; i < contenders; i++) {
        double time = agenda->nodes[due[i]].time;
        if (is_stale(agenda, due[i])) {
            take_off(agenda, due[i]);
        } else if (time <= earliest) {
            count = time < earliest ? 0 : count;
            earliest = time;
            due[count++] = due[i];
        }
    }
    agenda->due_count = count;
    agenda->close_calls += contenders - count;
    return earliest;
}

static double search_tournament(qd_agenda *agenda) {
    uint32_t id = qd_tournament_winner(&agenda->tournament);
    if (id == 0)
        return decide_close_call(agenda);
    agenda->due[0] = id;
    agenda->due_count = 1;
    if (!is_stale(agenda, id))
        return agenda->nodes[id].time;
    take_off(agenda, id);
    return INFINITY;
}

/* Whether starting the tournament afresh would pay. */
static bool is_worn_out(const qd_agenda *agenda) {
    uint32_t size = agenda->tournament.size;
    return agenda->close_calls > size + FEWEST_EVENTS ||
           (size > FEWEST_EVENTS && seated(agenda) < size / 16);
}

double qd_agenda_search(qd_agenda *agenda) {
    agenda->arrivals = 0;
    if (agenda->present_count > 0)
        return agenda->now;
    if (agenda->has_calendar)
        review_year(agenda);
    for (;;) {
        refill_tournament(agenda);
        if (seated(agenda) == 0)
            return INFINITY;
        if (is_worn_out(agenda))
            hold_tournament(agenda, close_ranks(agenda));
        double time = seated(agenda) > 0 ? search_tournament(agenda) : INFINITY;
        if (time < INFINITY)
            return time;
    }
}

const uint32_t *qd_agenda_take_all(qd_agenda *agenda, double time, uint32_t *count) {
    agenda->now = time;
    if (agenda->present_count == 0) {
        *count = agenda->due_count;
        return agenda->due;
    }
    *count = agenda->present_count;
    agenda->present_count = 0;
    for (uint32_t i = 0; i < *count; i++)
        agenda->nodes[agenda->present[i]].place = QD_OFF_AGENDA;
    return agenda->present;
}

/* ---- Memory ---- */

static bool resize_ids(qd_recycler *recycler, uint32_t **ids, uint32_t capacity) {
    uint32_t *larger = qd_recycler_resize(recycler, *ids, capacity, sizeof *larger);
    *ids = larger ? larger : *ids;
    return larger != NULL;
}

/* The buckets' heads follow the nodes. */
static size_t nodes_for(uint32_t capacity, uint32_t usable) {
    return (size_t)capacity + (most_buckets(capacity, usable) + QD_AGENDA_LATE_BUCKETS) / 4 + 1;
}

bool qd_agenda_reserve(qd_agenda *agenda, uint32_t capacity, uint32_t more) {
    uint32_t usable = agenda->usable + more;
    capacity = capacity > agenda->capacity ? capacity : agenda->capacity;
    if (capacity > QD_AGENDA_MAX_IDS ||
        !qd_tournament_reserve(&agenda->tournament, agenda->recycler, usable))
        return false;
    if (nodes_for(capacity, usable) == nodes_for(agenda->capacity, agenda->usable)) {
        agenda->usable = usable;
        return true;
    }
    if (!resize_ids(agenda->recycler, &agenda->present, capacity) ||
        !resize_ids(agenda->recycler, &agenda->due, capacity))
        return false;
    qd_agenda_node *nodes =
        qd_recycler_new(agenda->recycler, nodes_for(capacity, usable), sizeof *nodes);
    if (!nodes)
        return false;
    uint32_t count = gather_all(agenda);
    if (agenda->nodes)
        memcpy(nodes, agenda->nodes, agenda->capacity * sizeof *nodes);
    qd_recycle(agenda->recycler, agenda->nodes);
    agenda->nodes = nodes;
    agenda->capacity = capacity;
    agenda->usable = usable;
    agenda->first_head = 4 * capacity;
    if (agenda->has_calendar)
        postpone_all(agenda, count);
    else
        hold_tournament(agenda, count);
    return true;
}

void qd_agenda_free(qd_agenda *agenda) {
    qd_tournament_free(&agenda->tournament, agenda->recycler);
    qd_recycle(agenda->recycler, agenda->nodes);
    qd_recycle(agenda->recycler, agenda->present);
    qd_recycle(agenda->recycler, agenda->due);
    *agenda = (qd_agenda){.recycler = agenda->recycler};
}

void qd_agenda_archive(qd_agenda *agenda, qd_archive *archive) {
    qd_tournament *tournament = &agenda->tournament;
    uint32_t capacity = agenda->capacity, usable = agenda->usable;
    QD_ARCHIVE(archive, capacity);
    QD_ARCHIVE(archive, usable);
    if (archive->is_restoring) {
        qd_agenda_free(agenda);
        if (!qd_agenda_reserve(agenda, capacity, usable))
            qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
    }
    if (archive->has_failed)
        return;
    QD_ARCHIVE_SAVED(archive, agenda);
    QD_ARCHIVE_ITEMS(archive, agenda->nodes, nodes_for(capacity, usable));
    QD_ARCHIVE_ITEMS(archive, agenda->present, agenda->present_count);
    QD_ARCHIVE(archive, tournament->time_bits);
    QD_ARCHIVE_SAVED(archive, tournament);
    if (archive->has_failed)
        return;
    QD_ARCHIVE_ITEMS(archive, tournament->matches + tournament->size, tournament->size);
    if (archive->is_restoring)
        qd_tournament_play(tournament);
    QD_ARCHIVE_ITEMS(archive, tournament->occupants, tournament->size);
    QD_ARCHIVE_ITEMS(archive, tournament->vacancies, tournament->vacancy_count);
}
