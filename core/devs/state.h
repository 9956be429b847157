/* The data of one run of a DEVS model. Its atomics are one population of the coordinator, in stage
 * 0, and a member's number is that of the component. */
#ifndef QD_DEVS_STATE_H
#define QD_DEVS_STATE_H

#include "devs/coordinator.h"
#include "devs/inbox.h"
#include "devs/model.h"

#include <qdevs/hybrid.h>
#include <qdevs/simulation.h>

#define QD_HOT __attribute__((always_inline)) static inline

/* ---- What the modules of these names keep: boundary, opening, reactions, links, retention ---- */

typedef struct qd_injection {
    double time;
    uint64_t serial;
    uint32_t port;
    void *value; /* from malloc() */
} qd_injection;

typedef struct qd_inlet {
    QD_VECTOR(qd_injection) heap;
    uint64_t serial;

    /* What other threads touch. */
    pthread_mutex_t lock;
    pthread_cond_t has_news;
    QD_VECTOR(qd_injection) posted;
    bool is_interrupted;
} qd_inlet;

typedef struct qd_opening {
    qd_population caller;     /* one atomic, which calls the rounds */
    uint32_t called;          /* of the model's latecomers */
    QD_VECTOR(qd_id) newborn; /* spawned models, which have rounds left from `first_newborn` on */
    uint32_t first_newborn;
    uint32_t ordered; /* so many of them are in the order of their couplings */
} qd_opening;

/* The ranks that wait in this cycle: a bit for each, and a bit for each word of those. */
typedef struct qd_reactions {
    uint64_t *ranks, *words;
} qd_reactions;

#define QD_REWIRED 0x80000000U

typedef struct qd_coupling_link {
    uint32_t row;
    qd_route route;
    struct {
        uint32_t next, previous;
    } lists[2];
} qd_coupling_link;

typedef struct qd_life {
    uint32_t removals;   /* of atomics with this number */
    uint32_t group;      /* the prototype of one that was spawned */
    uint64_t individual; /* which spawn of that prototype it is; a prototype keeps their count */
    uint32_t incoming;   /* its first link; once it is removed, the next vacant number */
    uint32_t unused;     /* in the place of padding, which would be saved */
} qd_life;

/* All zeros until the first change. Link 0 stands for none. */
typedef struct qd_changes {
    qd_life *lives;           /* by number */
    uint32_t *vacancies;      /* by prototype's group: a number that can be used again, or 0 */
    QD_VECTOR(uint32_t) rows; /* of the rewired atomics: the first link of each output */
    QD_VECTOR(qd_coupling_link) links;
    uint32_t vacant_link;
    QD_VECTOR(qd_id) waiting; /* for their restructure function */
    bool is_open;             /* one of them is running */
} qd_changes;

/* What an output has sent last: a trajectory, or the bytes of a number. */
typedef struct qd_retained {
    qd_trajectory value;
    uint32_t sender; /* as a message gives it */
    uint32_t is_set;
} qd_retained;

/* A coupling that has been made or cut, and whose receiver has yet to hear of it. */
typedef struct qd_handover {
    qd_id from, to;
    uint32_t output, input;
    qd_retained last; /* set if it has been cut */
} qd_handover;

typedef struct qd_retention {
    QD_VECTOR(qd_retained *) by_number; /* NULL, or one for each of the atomic's outputs */
    QD_VECTOR(qd_handover) handovers;
} qd_retention;

/* ---- The simulation ---- */

/* What the kernel keeps of an atomic: half a cache line. */
typedef struct qd_atomic {
    double
        last; /* the time of its last transition; of its next, from reacting until the cycle ends */
    void *state;
    uint32_t bag;  /* its latest delivery in this cycle, or 0 */
    uint32_t rows; /* that of its first output: in the model, or with QD_REWIRED in the structure */
    uint32_t draws;
    uint16_t draws_carry; /* together, how far its random stream has come */
    uint16_t kind;
} qd_atomic;

/* A message on its way. Those for one receiver form a list, from the latest back, which other
 * receivers may share. */
typedef struct qd_delivery {
    uint32_t earlier, port, sender;
    uint32_t value; /* the first of its cells */
} qd_delivery;

typedef struct qd_value_cell {
    _Alignas(16) char bytes[16];
} qd_value_cell;

/* The values sent in this cycle, in the order of sending. Each is copied once, whatever the number
 * of its receivers, and wrapped models share the store of the outermost. */
typedef struct qd_value_store {
    qd_value_cell *cells;
    uint32_t count, capacity;
    qd_arena arena; /* holds the outgrown blocks too, so that a value never moves */
} qd_value_store;

typedef enum qd_phase {
    QD_IDLE, /* no atomic is running */
    QD_SENDING = 1,
    QD_CHANGING = 2
} qd_phase;

/* The random stream of each of these numbers in the whole model is `offset` plus that number. */
typedef struct qd_stream_range {
    uint32_t first, count;
    uint64_t offset;
} qd_stream_range;

/* One thread's view of a simulation, and of the atomic that it is running. */
struct qd_context {
    qd_simulation *simulation;
    qd_atomic *atomic;
    uint32_t number;
    qd_phase phase;
    double now;
    double next; /* what the atomic has asked for; negative to keep its time */
    qd_message lone_message;
    QD_VECTOR(qd_message) bag;
    qd_bag gathered; /* what that holds: in this cycle, the list from `gathered_from` */
    uint32_t gathered_from;
    qd_stream_range streams; /* of the group that drew last */

    /* Of the failures in a cycle that of the lowest number counts, whatever the threads. */
    bool is_ending;
    uint32_t culprit;
    qd_error error;
};

/* Classic DEVS: an imminent atomic, and the child that holds it in the model that is choosing. */
typedef struct qd_contender {
    uint32_t child, atomic;
} qd_contender;

struct qd_simulation {
    qd_population population;
    const qd_model *model;
    const qd_kind *kinds;
    qd_atomic *atomics;
    const uint64_t *streams; /* by group of the whole model */
    qd_value_store *values;
    QD_VECTOR(qd_delivery) deliveries; /* the first stands for none */
    qd_counts counts;
    qd_reactions reactions; /* all zeros unless an atomic reacts */

    /* A wrapped model's numbers count from that of its wrapper in the outermost model. */
    uint32_t base;
    bool is_plain;  /* no atomic is observed or restructures */
    bool is_inside; /* of a cycle, so that it cannot be advanced */
    bool retains;   /* its couplings may change, and some ports hold their values */
    bool posts;     /* it has an inbox: some messages take time, or are of another process */
    qd_context context;
    qd_population courier; /* one atomic, which is imminent when messages of the inbox are due */
    qd_coordinator coordinator;

    const qd_simulation *outer;
    uint32_t wrapper;                     /* its number in the whole model of `outer` */
    double born;                          /* the time at which it started */
    QD_VECTOR(qd_assignment) assignments; /* that it was spawned with; the names are in its arena */
    qd_settings settings;
    struct qd_survey *survey; /* to which its systems report, or NULL */
    double horizon;           /* how far it can run */
    void *extension_data;
    qd_arena arena;
    qd_value_store own_values;
    qd_inbox inbox;
    qd_inlet inlet;
    qd_opening opening;
    qd_changes structure;
    qd_retention retention;
    QD_VECTOR(qd_contender) contenders;
    QD_VECTOR(qd_id) children;
    QD_VECTOR(qd_observer) observers;
    bool is_watched;                    /* an observer wants to hear of each atomic */
    struct qd_thread_pool *thread_pool; /* NULL unless transitions may run on threads */
    uint32_t started;                   /* the atomics below this number are to be destroyed */
};

/* The state of an atomic that is a model. */
typedef struct qd_wrapper_state {
    const qd_model *model;
    qd_simulation *inner;
    /* For its start: those of the outer model, and then those of the spawn. */
    qd_assignment_list assignments[2];
} qd_wrapper_state;

static inline qd_simulation *qd_wrapped_simulation(const void *wrapper_state) {
    return ((const qd_wrapper_state *)wrapper_state)->inner;
}

static inline const qd_kind *qd_kind_of(const qd_simulation *simulation, uint32_t number) {
    return &simulation->kinds[simulation->atomics[number].kind];
}

static inline const qd_extension *qd_extension_of(const qd_simulation *simulation) {
    return qd_whole_of(simulation->model)->extension;
}

/* The number of the context's atomic in the outermost, whole model. */
static inline uint32_t qd_global_number(const qd_context *context) {
    return context->simulation->base +
           qd_number_in_whole(context->simulation->model, context->number);
}

static inline void qd_enter(qd_context *context, uint32_t number) {
    context->number = number;
    context->atomic = &context->simulation->atomics[number];
}

static inline const qd_atomic_type *qd_type_of(const qd_simulation *simulation,
                                               const qd_atomic *atomic) {
    return &simulation->kinds[atomic->kind].type;
}

qd_id qd_id_of(const qd_simulation *simulation, uint32_t number);

/* Whether it is an atomic that takes part in the run. The boundary is none. */
bool qd_is_alive(const qd_simulation *simulation, qd_id id);

/* Whether a coupling can end at it: it is such an atomic, or the boundary. */
bool qd_is_end(const qd_simulation *simulation, qd_id id);

/* The group of a component, or the prototype of one that was spawned. */
const qd_group *qd_origin_of(const qd_simulation *simulation, uint32_t number);

static inline bool qd_is_spawned(const qd_simulation *simulation, uint32_t number) {
    return number >= simulation->model->component_count;
}

/* NULL unless the atomic is a model, and in the run. */
qd_simulation *qd_simulation_within(const qd_simulation *simulation, uint32_t number);

qd_path_text qd_name_of(const qd_simulation *simulation, uint32_t number);

/* The run's failure, if any, copied to `error`. */
qd_status qd_simulation_status(const qd_simulation *simulation, qd_error *error);

/* Refuses a NULL simulation, one that has failed, and a call from inside a cycle. */
qd_status qd_check_between_cycles(const qd_simulation *simulation, const char *call,
                                  qd_error *error);

/* For qsort(), of numbers or of structures that start with one. */
int qd_compare_numbers(const void *a, const void *b);

#endif
