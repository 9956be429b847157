/* When each atomic is next due. An atomic with a finite time is in one of three places:
 * - the *present*, a plain list of those due at the time last taken;
 * - a *tournament*, which holds all others while there are few;
 * - a *calendar*, which keeps the tournament small when there are many. Its unsorted buckets of
 *   equal width make up a *year*, and a few more hold all that is later. Buckets enter the
 *   tournament several at a time. Each year is laid out afresh, from the rate of events.
 *
 * So an event costs a constant on average, and a logarithm at worst. The order among equal times
 * depends on nothing but the calls made. */
#ifndef QD_DEVS_AGENDA_H
#define QD_DEVS_AGENDA_H

#include "base/archive.h"
#include "devs/tournament.h"

#include <assert.h>
#include <float.h>

enum {
    QD_AGENDA_MAX_IDS = 1 << 29, /* a link names one of a node's four words in 32 bits */
    QD_AGENDA_LATE_BUCKETS = 16, /* several, so that insertions need not wait for each other */
    QD_AGENDA_FEW_IDS = 512      /* for which empty seats cost less than leaving and returning */
};

enum {
    QD_OFF_AGENDA,
    QD_IN_PRESENT,
    QD_IN_TOURNAMENT,
    QD_IN_CALENDAR /* and up */
};

/* Nodes and the buckets' heads share one block, so that a link can name either by its word. Node 0
 * ends the lists, and takes the writes that would otherwise need a branch. */
typedef struct qd_agenda_node {
    double time;
    uint32_t next;  /* in its bucket; otherwise its seat, or its position in the present */
    uint32_t place; /* in the calendar, the word that points to this node */
} qd_agenda_node;

typedef struct qd_agenda {
    /* An atomic keeps its seat when it is taken, since it is usually about to be scheduled again.
     * So a time that is not after `now` is stale, unless it is in the present. Where ids are few, a
     * passive atomic keeps its seat too. */
    qd_tournament tournament;
    qd_agenda_node *nodes;
    uint32_t *present;
    uint32_t *due;         /* what qd_agenda_search() found */
    qd_recycler *recycler; /* of its memory and its coordinator's, or NULL */

    QD_SAVED({
        double now;
        uint32_t present_count, due_count;
        uint32_t arrivals;         /* how many of the first seats it has filled from the calendar */
        uint32_t capacity, usable; /* of ids, and how many of those atomics have */

        /* A time falls in bucket (time - origin) * scale. Those before the cursor are empty. */
        bool has_calendar;
        double origin, scale, cursor;
        uint32_t first_head, bucket_count, calendar_count;

        /* The events since `measured_at` give their rate. */
        double measured_at;
        uint64_t events;
        uint64_t close_calls; /* since the tournament was last started afresh */
    });
} qd_agenda;

/* Makes room for the ids from 1 to below `capacity`, and for `more` of them to be used than so far.
 * All zeros is an agenda at time 0, which needs this call before any other. */
bool qd_agenda_reserve(qd_agenda *agenda, uint32_t capacity, uint32_t more);
void qd_agenda_free(qd_agenda *agenda);

/* Keeps the order among equal times too. After a failure the agenda is only fit to be freed. */
void qd_agenda_archive(qd_agenda *agenda, qd_archive *archive);

/* qd_agenda_set() in all cases. */
void qd_agenda_transfer(qd_agenda *agenda, uint32_t id, double time);

/* Returns the earliest time, which may be infinite, and prepares to take what is due then. */
double qd_agenda_search(qd_agenda *agenda);

/* Takes all that the search found. The list is valid until the agenda next changes. */
const uint32_t *qd_agenda_take_all(qd_agenda *agenda, double time, uint32_t *count);

/* A shortcut for the two: if this is not 0, it alone is due at the earliest time, that of its node.
 * To take it, make that time `now`. */
static inline uint32_t qd_agenda_sole_earliest(const qd_agenda *agenda) {
    if (agenda->present_count > 0)
        return 0;
    uint32_t id = qd_tournament_winner(&agenda->tournament);
    return agenda->nodes[id].time > agenda->now ? id : 0;
}

/* `time` is not before the last one taken. An infinite time takes the atomic off the agenda. */
__attribute__((always_inline)) static inline void qd_agenda_set(qd_agenda *agenda, uint32_t id,
                                                                double time) {
    assert(id > 0 && id < agenda->capacity && !(time < agenda->now));
    qd_agenda_node *node = &agenda->nodes[id];
    if (node->place == QD_IN_TOURNAMENT && !agenda->has_calendar && time > agenda->now &&
        (time < INFINITY || agenda->capacity <= QD_AGENDA_FEW_IDS)) {
        node->time = time;
        qd_tournament_move(&agenda->tournament, node->next, time < DBL_MAX ? time : DBL_MAX);
    } else if (node->place != QD_OFF_AGENDA || time < INFINITY) {
        qd_agenda_transfer(agenda, id, time);
    }
}

static inline double qd_agenda_time(const qd_agenda *agenda, uint32_t id) {
    const qd_agenda_node *node = &agenda->nodes[id];
    if (node->place == QD_IN_PRESENT)
        return agenda->now;
    return node->place != QD_OFF_AGENDA && node->time > agenda->now ? node->time : INFINITY;
}

#endif
