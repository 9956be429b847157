/* The one event loop. It runs *populations*: arrays of atomics of one type, which it calls in
 * batches. A cycle takes all imminent atomics, lets them send, and then runs the transitions of
 * those that are imminent or have input. Times are counted from the start of the run. */
#ifndef QD_DEVS_COORDINATOR_H
#define QD_DEVS_COORDINATOR_H

#include "base/error.h"
#include "base/vector.h"
#include "devs/agenda.h"

#include <stddef.h>

typedef struct qd_coordinator qd_coordinator;
typedef struct qd_population qd_population;

/* The transitions of a cycle run stage by stage. A transition may give input to a later stage,
 * which saves the zero-time cycle that would otherwise carry that message. */
enum {
    QD_STAGES = 5
};

/* Why an atomic takes part in a cycle. Both together make the transition confluent. */
enum {
    QD_IMMINENT = 1,
    QD_HAS_INPUT = 2
};

typedef void qd_batch_function(qd_population *population, const uint32_t *members, uint32_t count,
                               double now);

typedef struct qd_population_type {
    unsigned stage;
    qd_batch_function *output; /* of the imminent members; may be NULL */
    /* Of the members with causes. An imminent one is off the agenda until it is scheduled again;
     * any other keeps its time unless it is. */
    qd_batch_function *transition;
    void (*describe)(const qd_population *population, uint32_t member, char *name, size_t capacity);
    void (*destroy)(qd_population *population); /* may be NULL */
} qd_population_type;

/* The first member of whatever holds the atomics' states. The coordinator fills it in. */
struct qd_population {
    const qd_population_type *type;
    qd_coordinator *coordinator;
    uint8_t *causes;  /* by member; cleared after the transition */
    uint32_t *active; /* the members with causes, in the order in which they got them */
    uint32_t active_count, size;
    uint32_t first_id;
    unsigned stage;
    qd_population *next_pending;
};

/* All zeros is a coordinator at time 0 with nothing to do. */
struct qd_coordinator {
    double now;
    qd_agenda agenda;
    qd_population *pending[QD_STAGES];
    QD_VECTOR(qd_population *) populations;
    QD_VECTOR(qd_population *) owners; /* by id */
    uint64_t cycles, cycles_now;       /* in all, and since time last advanced */
    bool halted;                       /* no further cycle runs */
    qd_error error;                    /* why, unless the halt is an orderly one */
};

/* Adds `size` passive atomics, between cycles. The coordinator destroys the population, at once if
 * this fails. */
qd_status qd_coordinator_add(qd_coordinator *coordinator, qd_population *population,
                             const qd_population_type *type, uint32_t size);
void qd_coordinator_free(qd_coordinator *coordinator);

/* Runs at most `limit` cycles, of those due up to and at `until`. Returns whether more are due by
 * then, which after a halt none are. `now` stays at the last cycle. */
bool qd_coordinator_run(qd_coordinator *coordinator, double until, uint64_t limit);

/* Halts the run. The first failure is the one that is kept. */
QD_PRINTF(3, 4)
void qd_coordinator_fail(qd_coordinator *coordinator, qd_status status, const char *format, ...);

static inline void qd_add_cause(qd_population *population, uint32_t member, uint8_t cause) {
    uint8_t causes = population->causes[member];
    population->causes[member] = causes | cause;
    if (population->active_count == 0) {
        qd_population **pending = &population->coordinator->pending[population->stage];
        population->next_pending = *pending;
        *pending = population;
    }
    population->active[population->active_count] = member;
    population->active_count += causes == 0;
}

/* Gives an atomic input in this cycle: from an output, or from a transition of an earlier stage. */
static inline void qd_activate(qd_population *population, uint32_t member) {
    qd_add_cause(population, member, QD_HAS_INPUT);
}

/* Sets when an atomic is next imminent: now or later, or never if `time` is infinite. */
static inline void qd_schedule(qd_population *population, uint32_t member, double time) {
    qd_agenda_set(&population->coordinator->agenda, population->first_id + member, time);
}

#endif
