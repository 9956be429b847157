/* The one event loop. It runs *populations*: arrays of atomics of one type, which it calls in
 * batches. A cycle takes all imminent atomics, lets them send, and then runs the transitions of
 * those that are imminent or have input. Times are counted from the start of the run. */
#ifndef QD_DEVS_COORDINATOR_H
#define QD_DEVS_COORDINATOR_H

#include "base/error.h"
#include "base/vector.h"
#include "devs/agenda.h"

#include <assert.h>
#include <stddef.h>

struct qd_context;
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
    /* May be NULL. In a large model it is told of members that will probably be imminent soon, so
     * that it can prefetch their memory together. `now` is that of the last cycle. */
    qd_batch_function *prefetch;
    /* Saves what it keeps between cycles, or restores that onto a population that has just been
     * made in the same way. The agenda is not its business. Each of an instance's must have it. */
    void (*archive)(qd_population *population, qd_archive *archive);
    /* Between cycles, if its atomics look no further than the end of the run, which has moved. */
    void (*prolong)(qd_population *population, double now);
} qd_population_type;

/* The first member of whatever holds the atomics' states. The coordinator fills it in. */
struct qd_population {
    const qd_population_type *type;
    qd_coordinator *coordinator;
    uint8_t *causes;  /* by member; cleared after the transition */
    uint32_t *active; /* the members with causes, in the order in which they got them */
    uint32_t active_count, size;
    uint32_t first_id; /* on the agenda */
    unsigned stage;
    qd_population *next_pending;
};

/* All zeros is a coordinator at time 0 with nothing to do. */
struct qd_coordinator {
    qd_population *pending[QD_STAGES];
    unsigned pending_stages; /* a bit each */
    QD_VECTOR(qd_population *) populations;
    QD_VECTOR(qd_population *) owners; /* by page of ids */
    qd_error error;                    /* why, unless the halt is an orderly one */
    qd_agenda agenda;
    /* Unless NULL, it is told of `context` for as long as cycles run, as qd_settings says. */
    const struct qd_context *(*announce)(const struct qd_context *context);
    const struct qd_context *context;

    QD_SAVED({
        double now;
        uint64_t cycles;
        uint64_t cycles_now, imminents_now; /* at the time `counted_at` */
        double counted_at;
        bool halted; /* no further cycle runs */
    });
};

static inline qd_recycler *qd_recycler_of(const qd_coordinator *coordinator) {
    return coordinator->agenda.recycler;
}

/* Adds `size` passive atomics, between cycles. The coordinator destroys the population, at once if
 * this fails. */
qd_status qd_coordinator_add(qd_coordinator *coordinator, qd_population *population,
                             const qd_population_type *type, uint32_t size);

/* Gives a population more passive members. Its `causes` and `active` move, so in a cycle only its
 * own transition may call this. Nothing changes if memory is out. */
bool qd_population_grow(qd_population *population, uint32_t size);

/* Destroys a population that takes no part in this cycle. Its ids are not used again. */
void qd_coordinator_remove(qd_population *population);

void qd_coordinator_free(qd_coordinator *coordinator);

/* The clock and the agenda, between cycles. Before it restores them, each population must be there
 * with the size and the first id that it had. */
void qd_coordinator_archive(qd_coordinator *coordinator, qd_archive *archive);

/* Runs at most `limit` cycles, of those due up to and at `until`. Returns whether more are due by
 * then, which after a halt none are. `now` stays at the last cycle. */
bool qd_coordinator_run(qd_coordinator *coordinator, double until, uint64_t limit);

/* When the next cycle is due, which may be never. Call it between cycles. */
double qd_coordinator_next(qd_coordinator *coordinator);

/* The two halves of a cycle, for a coordinator inside an atomic. `now` is not after the next cycle
 * that is due, and the caller may give inputs between the two. */
void qd_coordinator_send(qd_coordinator *coordinator, double now);
void qd_coordinator_transit(qd_coordinator *coordinator);

/* Inside a cycle: how many there have been before it at its time. */
static inline uint32_t qd_cycle_of_instant(const qd_coordinator *coordinator) {
    return coordinator->counted_at == coordinator->now ? (uint32_t)coordinator->cycles_now - 1 : 0;
}

/* Halts the run. The first failure is the one that is kept. */
QD_PRINTF(3, 4)
void qd_coordinator_fail(qd_coordinator *coordinator, qd_status status, const char *format, ...);

static inline void qd_add_cause(qd_population *population, uint32_t member, uint8_t cause) {
    assert(member < population->size);
    uint32_t count = population->active_count;
    if (count == 0) {
        qd_coordinator *coordinator = population->coordinator;
        population->next_pending = coordinator->pending[population->stage];
        coordinator->pending[population->stage] = population;
        coordinator->pending_stages |= 1U << population->stage;
    }
    uint8_t *causes = &population->causes[member];
    population->active[count] = member;
    population->active_count = count + (*causes == 0);
    *causes |= cause;
}

/* Gives an atomic input in this cycle: from an output, or from a transition of an earlier stage. */
static inline void qd_activate(qd_population *population, uint32_t member) {
    qd_add_cause(population, member, QD_HAS_INPUT);
}

/* Sets when an atomic is next imminent: now or later, or never if `time` is infinite. */
__attribute__((always_inline)) static inline void qd_schedule(qd_population *population,
                                                              uint32_t member, double time) {
    assert(member < population->size);
    qd_agenda_set(&population->coordinator->agenda, population->first_id + member, time);
}

/* That time; infinite for one that is passive, or imminent in this cycle. */
static inline double qd_scheduled_time(const qd_population *population, uint32_t member) {
    return qd_agenda_time(&population->coordinator->agenda, population->first_id + member);
}

#endif
