/* A tournament tree that finds the earliest of its entries, and changes one without a branch that
 * depends on the times.
 *
 * An entry's key is its time with the lowest bits replaced by its seat. Each match is played twice
 * in one vector instruction, with the seat as it is and inverted. Where the two winners agree the
 * earliest is known; otherwise several times are too close to call, and the caller compares them.
 */
#ifndef QD_DEVS_TOURNAMENT_H
#define QD_DEVS_TOURNAMENT_H

#include "base/archive.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef double qd_keys __attribute__((vector_size(16), may_alias));
typedef uint64_t qd_key_bits __attribute__((vector_size(16), may_alias));

typedef struct qd_tournament {
    qd_key_bits time_bits; /* the mask of what is left of a time */
    qd_keys *matches;      /* the final is 1, and the seats start at `size` */
    uint32_t *occupants;   /* by seat: an id, or 0 */
    uint32_t *vacancies;   /* a stack of seats */
    uint32_t room;         /* in seats */

    QD_SAVED({
        uint32_t size, vacancy_count;
        double base; /* keys count from here, so that few times are too close to call */
    });
} qd_tournament;

bool qd_tournament_reserve(qd_tournament *tournament, qd_recycler *recycler, uint32_t entries);
void qd_tournament_free(qd_tournament *tournament, qd_recycler *recycler);

/* Starting afresh takes three steps: open with the first `count` occupants and more than `least`
 * seats, seat each occupant, and play. No time is before `base`. */
void qd_tournament_open(qd_tournament *tournament, uint32_t count, uint32_t least, double base);
void qd_tournament_play(qd_tournament *tournament);

/* Lists the occupants that may be the earliest, by ascending seat, and returns how many. */
uint32_t qd_tournament_contenders(const qd_tournament *tournament, uint32_t *ids);

static inline qd_keys qd_earlier_keys(qd_keys a, qd_keys b) {
#ifdef __SSE2__
    return _mm_min_pd(a, b);
#else
    return (qd_keys){fmin(a[0], b[0]), fmin(a[1], b[1])};
#endif
}

static inline qd_keys qd_keys_of(const qd_tournament *tournament, uint32_t seat, double time) {
    qd_keys since = {time - tournament->base, time - tournament->base};
    qd_key_bits seats = {seat, seat ^ (tournament->size - 1)};
    return (qd_keys)(((qd_key_bits)since & tournament->time_bits) | seats);
}

static inline void qd_tournament_seat(qd_tournament *tournament, uint32_t seat, double time) {
    tournament->matches[tournament->size + seat] = qd_keys_of(tournament, seat, time);
}

/* Works on byte offsets, which saves a shift in each round. */
static inline void qd_tournament_replay(qd_tournament *tournament, uint32_t seat, qd_keys keys) {
    char *matches = (char *)tournament->matches;
    const size_t step = sizeof keys;
    size_t at = ((size_t)tournament->size + seat) * step;
    do {
        *(qd_keys *)(matches + at) = keys;
        keys = qd_earlier_keys(keys, *(qd_keys *)(matches + (at ^ step)));
        at = at / 2 & -step;
    } while (at > step);
    *(qd_keys *)(matches + step) = keys;
}

static inline void qd_tournament_move(qd_tournament *tournament, uint32_t seat, double time) {
    qd_tournament_replay(tournament, seat, qd_keys_of(tournament, seat, time));
}

/* Returns the seat. There must be a vacancy. */
static inline uint32_t qd_tournament_enter(qd_tournament *tournament, uint32_t id, double time) {
    uint32_t seat = tournament->vacancies[--tournament->vacancy_count];
    tournament->occupants[seat] = id;
    qd_tournament_move(tournament, seat, time);
    return seat;
}

static inline void qd_tournament_leave(qd_tournament *tournament, uint32_t seat) {
    tournament->vacancies[tournament->vacancy_count++] = seat;
    tournament->occupants[seat] = 0;
    qd_tournament_replay(tournament, seat, (qd_keys){INFINITY, INFINITY});
}

/* The earliest, or 0 if there is none or it is too close to call. */
static inline uint32_t qd_tournament_winner(const qd_tournament *tournament) {
    qd_key_bits keys = (qd_key_bits)tournament->matches[1];
    uint64_t seat_bits = tournament->size - 1;
    return (keys[0] ^ keys[1]) == seat_bits ? tournament->occupants[keys[0] & seat_bits] : 0;
}

#endif
