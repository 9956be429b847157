/* When each atomic is next due. Only finite times take room. */
#ifndef QD_DEVS_AGENDA_H
#define QD_DEVS_AGENDA_H

#include <stdbool.h>
#include <stdint.h>

typedef struct qd_agenda {
    double *times;       /* a 4-ary heap */
    uint32_t *ids;       /* beside the times */
    uint32_t *positions; /* by id: 1 + its place in the heap, or 0 */
    uint32_t count, capacity;
} qd_agenda;

/* Makes room for the ids below `capacity`. All zeros is an empty agenda. */
bool qd_agenda_reserve(qd_agenda *agenda, uint32_t capacity);
void qd_agenda_free(qd_agenda *agenda);

/* An infinite time takes the atomic off the agenda. */
void qd_agenda_set(qd_agenda *agenda, uint32_t id, double time);
double qd_agenda_earliest(const qd_agenda *agenda);
uint32_t qd_agenda_pop(qd_agenda *agenda);

#endif
