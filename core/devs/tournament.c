#include "devs/tournament.h"

#include <assert.h>

static uint32_t seats_for(uint32_t count) {
    return 2U << (31 - __builtin_clz(count | 1));
}

/* Room for the worst case is only address space: pages that are never used cost no memory. */
bool qd_tournament_reserve(qd_tournament *tournament, qd_recycler *recycler, uint32_t entries) {
    uint32_t seats = seats_for(entries);
    if (seats <= tournament->room)
        return true;
    qd_keys *matches =
        qd_recycler_resize(recycler, tournament->matches, (size_t)2 * seats, sizeof *matches);
    tournament->matches = matches ? matches : tournament->matches;
    uint32_t *occupants =
        qd_recycler_resize(recycler, tournament->occupants, seats, sizeof *occupants);
    tournament->occupants = occupants ? occupants : tournament->occupants;
    uint32_t *vacancies =
        qd_recycler_resize(recycler, tournament->vacancies, seats, sizeof *vacancies);
    tournament->vacancies = vacancies ? vacancies : tournament->vacancies;
    if (matches && occupants && vacancies)
        tournament->room = seats;
    return tournament->room == seats;
}

void qd_tournament_free(qd_tournament *tournament, qd_recycler *recycler) {
    qd_recycle(recycler, tournament->matches);
    qd_recycle(recycler, tournament->occupants);
    qd_recycle(recycler, tournament->vacancies);
}

void qd_tournament_open(qd_tournament *tournament, uint32_t count, uint32_t least, double base) {
    uint32_t size = seats_for(least);
    assert(size <= tournament->room);
    tournament->size = size;
    tournament->time_bits = (qd_key_bits){-(uint64_t)size, -(uint64_t)size};
    tournament->base = base;
    tournament->vacancy_count = size - count;
    for (uint32_t seat = count; seat < size; seat++) {
        tournament->vacancies[size - 1 - seat] = seat;
        tournament->occupants[seat] = 0;
        tournament->matches[size + seat] = (qd_keys){INFINITY, INFINITY};
    }
}

void qd_tournament_play(qd_tournament *tournament) {
    qd_keys *matches = tournament->matches;
    for (size_t at = tournament->size - 1; at > 0; at--)
        matches[at] = qd_earlier_keys(matches[2 * at], matches[2 * at + 1]);
}

uint32_t qd_tournament_contenders(const qd_tournament *tournament, uint32_t *ids) {
    const qd_key_bits *matches = (const qd_key_bits *)tournament->matches;
    uint64_t latest = matches[1][0] | (tournament->size - 1);
    uint32_t count = 0;
    for (uint32_t at = 1; at > 0;) {
        bool contends = matches[at][0] <= latest;
        if (contends && at < tournament->size) {
            at *= 2;
            continue;
        }
        if (contends)
            ids[count++] = tournament->occupants[at - tournament->size];
        /* On to the next subtree to the right, if there is one. */
        at = (at + 1) >> __builtin_ctz(at + 1);
        at = at == 1 ? 0 : at;
    }
    return count;
}
