/* What iteration_setup.c prepares and passes.c runs on. */
#ifndef QD_INSTANCE_ITERATION_STATE_H
#define QD_INSTANCE_ITERATION_STATE_H

#include "base/ordered_set.h"
#include "instance/instance.h"
#include "instance/zeno.h"
#include "system/message.h"

#include <assert.h>

/* What this event has done with a slot. */
enum {
    FETCHED = 1,
    CHANGED = 2,
    IS_REMEMBERED = 4, /* it has a memory, and has not changed in this pass */
    SUBMITTED = 8,
    TICKING = 16,
    RESTARTS = 32,
    PLACED = 64, /* a leaf whose value the model has set, so that it has no round-off */
    /* For good: a condition that only `when`s read, none of which fires as it takes this value. */
    IDLE_IF_FALSE = 128,
    IDLE_IF_TRUE = 256,
    HAS_OWN_PULSE = 512,      /* the one reader of such a condition, which marks just its edge */
    HAS_SILENT_MEMORY = 1024, /* for good: nothing needs to hear that its memory has caught up */
    /* For good: what reads it, directly or through plain assignments. */
    READ_BY_PARTIAL_FUNCTION = 2048,
    READ_BY_ASSERTION = 4096,
    READ_BY_OTHERS = 8192,
    HAS_YET_TO_FIRE = 16384 /* the pulse of a `when` that has been true at the start */
};

/* The same for a node. */
enum {
    STALE = 1,
    LISTED = 2,
    IS_TIME_CONDITION = 4, /* for good */
    IS_DEPENDENT = 8
};

/* Each list holds a slot or node at most once, so its room is known in advance. */
typedef struct list {
    uint32_t *items, *end;
} list;

/* What running an action needs of its shape, in one place. */
typedef struct recipe {
    _Alignas(32) qd_value_function *value;
    const qd_kernel *kernel;
    qd_role role;
    uint32_t guard; /* its place among the operands, or QD_NONE */
    bool reads_continuous, is_mixed;
} recipe;

struct qd_iteration {
    qd_population population;
    qd_instance *instance;
    const qd_system *system;
    double *values;
    double now;

    uint64_t passes_left; /* in this event */

    recipe *recipes;        /* by shape */
    uint32_t *mixed_starts; /* by action of a mixed system: the first of its row of such actions */
    qd_rows readers;        /* these two are the graph's, kept at hand */
    const qd_slot *previous;
    list snapshots; /* the memories of algebraic variables */
    uint16_t *slot_marks, *node_marks;
    double *submissions; /* by slot: the value that it is about to take */

    list projections; /* the actions that wait for the event to settle */
    list submitted, ticks, pulses, fetched, changed_in_pass;
    list spared; /* conditions that have lately changed without an event */
    double spared_at;
    qd_ordered_set agenda; /* of actions: those that a pass has gone by are left to the next */
    list stale, discontinuous, jumped, unvisited;
    qd_change *changes, *changes_end;
    uint32_t undone_count;
    bool has_begun, has_acted, has_reset, has_committed, must_project;
    double quotes[QD_MAX_FIELDS];
};

static inline uint32_t length_of(const list *of) {
    return (uint32_t)(of->end - of->items);
}

static inline bool is_empty(const list *it) {
    return it->end == it->items;
}

static inline uint32_t take_last(list *from) {
    assert(from->end > from->items);
    return *--from->end;
}

static inline void append(list *to, uint32_t item) {
    *to->end++ = item;
}

/* Sets a mark and tells whether it is new. */
static inline bool mark(uint16_t *marks, uint16_t bit) {
    bool is_new = !(*marks & bit);
    *marks |= bit;
    return is_new;
}

static inline void unmark(uint16_t *marks, uint16_t bit) {
    *marks &= (uint16_t)~bit;
}

static inline uint32_t own_pulse_of(const qd_iteration *iteration, qd_slot condition) {
    return iteration->readers.items[iteration->readers.starts[condition]];
}

static inline uint16_t idle_mark(double value) {
    return value != 0 ? IDLE_IF_TRUE : IDLE_IF_FALSE;
}

static inline bool is_ignored(const qd_iteration *iteration, qd_slot slot, double value) {
    return iteration->slot_marks[slot] & idle_mark(value);
}

static inline void forget_old_spared(qd_iteration *iteration, double now) {
    if (now - iteration->spared_at > qd_time_blur(now))
        iteration->spared.end = iteration->spared.items;
}

static inline void submit(qd_iteration *iteration, qd_slot slot, double value) {
    iteration->submissions[slot] = value;
    if (mark(&iteration->slot_marks[slot], SUBMITTED))
        append(&iteration->submitted, slot);
}

#endif
