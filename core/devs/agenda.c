#include "devs/agenda.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ARITY = 4
};

bool qd_agenda_reserve(qd_agenda *agenda, uint32_t capacity) {
    if (capacity <= agenda->capacity)
        return true;
    double *times = reallocarray(agenda->times, capacity, sizeof *times);
    agenda->times = times ? times : agenda->times;
    uint32_t *ids = reallocarray(agenda->ids, capacity, sizeof *ids);
    agenda->ids = ids ? ids : agenda->ids;
    uint32_t *positions = reallocarray(agenda->positions, capacity, sizeof *positions);
    agenda->positions = positions ? positions : agenda->positions;
    if (!times || !ids || !positions)
        return false;
    memset(positions + agenda->capacity, 0, (capacity - agenda->capacity) * sizeof *positions);
    agenda->capacity = capacity;
    return true;
}

void qd_agenda_free(qd_agenda *agenda) {
    free(agenda->times);
    free(agenda->ids);
    free(agenda->positions);
}

static void place(qd_agenda *agenda, uint32_t at, uint32_t id, double time) {
    agenda->times[at] = time;
    agenda->ids[at] = id;
    agenda->positions[id] = at + 1;
}

static void settle(qd_agenda *agenda, uint32_t at, uint32_t id, double time) {
    while (at > 0 && time < agenda->times[(at - 1) / ARITY]) {
        uint32_t parent = (at - 1) / ARITY;
        place(agenda, at, agenda->ids[parent], agenda->times[parent]);
        at = parent;
    }
    for (uint32_t first; (first = at * ARITY + 1) < agenda->count;) {
        uint32_t least = first;
        for (uint32_t child = first + 1; child < first + ARITY && child < agenda->count; child++)
            least = agenda->times[child] < agenda->times[least] ? child : least;
        if (agenda->times[least] >= time)
            break;
        place(agenda, at, agenda->ids[least], agenda->times[least]);
        at = least;
    }
    place(agenda, at, id, time);
}

void qd_agenda_set(qd_agenda *agenda, uint32_t id, double time) {
    uint32_t position = agenda->positions[id];
    if (time < INFINITY) {
        settle(agenda, position ? position - 1 : agenda->count++, id, time);
    } else if (position) {
        uint32_t last = --agenda->count;
        agenda->positions[id] = 0;
        if (position - 1 != last)
            settle(agenda, position - 1, agenda->ids[last], agenda->times[last]);
    }
}

double qd_agenda_earliest(const qd_agenda *agenda) {
    return agenda->count ? agenda->times[0] : INFINITY;
}

uint32_t qd_agenda_pop(qd_agenda *agenda) {
    uint32_t id = agenda->ids[0];
    qd_agenda_set(agenda, id, INFINITY);
    return id;
}
