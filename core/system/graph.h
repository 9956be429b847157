/* What depends on what in a system. It is worked out once, by qd_system_finish(), serves all runs,
 * and takes memory in proportion to the system.
 *
 * The *closure* of a node is the algebraic nodes that it reads, directly or not, and the leaves
 * beneath those. Most algebraic nodes are *private*: each reader evaluates them for itself. Where
 * that would repeat too much work (sharing.c), a node is *shared*: it is evaluated once for all its
 * readers (shared.h), and their closures are *cut* there, as if its results were leaves. */
#ifndef QD_SYSTEM_GRAPH_H
#define QD_SYSTEM_GRAPH_H

#include "base/rows.h"
#include "system/system.h"

#include <assert.h>

/* What holds of a node together with its whole closure. */
typedef struct qd_facts {
    uint8_t form : 3;                  /* the wildest qd_form */
    uint8_t form_above_aggregates : 3; /* the same, were those leaves */
    bool reads_time : 1;
    bool reads_discrete : 1;
    bool reads_leaf : 1;
    bool is_linear : 1; /* in the leaves, as in qd_shape */
    bool reads_aggregate : 1;
    bool reads_relay : 1; /* other than through an aggregate */
} qd_facts;

/* A shared node is one of two kinds. An *aggregate* has one result, to which so many leaves
 * contribute that its readers should not hear of each: a mean field. A *relay* is merely costly,
 * and passes each change on: a loop, or the end of a long chain.
 *
 * An aggregate that is affine in its operands is a *sum*. It takes in the partial sums beneath it,
 * and has a *term* for each slot that those read. Any other shared node is a single term. */
typedef struct qd_shared_node {
    uint32_t node;
    uint32_t first_term, term_count;
    bool is_aggregate, is_sum;
} qd_shared_node;

typedef struct qd_dependencies {
    const qd_facts *facts;     /* by node */
    const uint32_t *producers; /* by algebraic slot, from leaves_end on: its node */
    /* By continuous slot: its feedback loop, which is its strongly connected component in what the
     * derivatives, algebraic nodes and delays read. */
    const uint32_t *feedback;

    /* By slot up to discrete_end. */
    const qd_slot *previous; /* a discrete variable's memory, or 0 */
    qd_rows readers;         /* the nodes that a change of it in an event concerns directly */

    /* By continuous slot, as an evaluator takes its cuts. */
    const bool *is_shared, *is_aggregate, *is_sum;
    const bool
        *is_term; /* false for a partial sum: private, affine, and free of discrete operands */

    const qd_shared_node *shared; /* each after those that it reads */
    const uint32_t *shared_of;    /* by algebraic slot, from leaves_end on: its place there */
    const uint32_t *term_owners;  /* by term: the same */
    const qd_slot *term_slots;    /* by term of a sum */
    uint32_t shared_count, term_count;

    const uint32_t *crossings; /* the conditions, but for those on time alone; ascending */
    uint32_t crossing_count;

    /* By continuous slot: what has it in its cut closure, in ascending order. */
    qd_rows derivative_readers; /* states other than itself */
    qd_rows crossing_readers;   /* places in `crossings` */
    qd_rows term_readers;       /* terms; also for private slots. Empty if nothing is shared. */
} qd_dependencies;

static inline qd_facts qd_facts_of(const qd_system *system, uint32_t node) {
    return system->graph->facts[node];
}

/* The node that gives an algebraic slot. */
static inline uint32_t qd_producer_of(const qd_system *system, qd_slot slot) {
    assert(slot >= system->leaves_end && slot < system->continuous_end);
    return system->graph->producers[slot - system->leaves_end];
}

static inline const qd_shared_node *qd_shared_node_of(const qd_system *system, qd_slot slot) {
    assert(system->graph->is_shared[slot]);
    return &system->graph->shared[system->graph->shared_of[slot - system->leaves_end]];
}

/* Whether a node is a condition that is affine in time and reads no leaf, so that the time of its
 * next change is known without following any segment. A switch of a mixed system needs more care.
 */
static inline bool qd_is_on_time_alone(const qd_system *system, uint32_t node) {
    qd_facts facts = qd_facts_of(system, node);
    const qd_shape *shape = qd_shape_of(system, node);
    return qd_is_condition(shape->role) && !shape->is_mixed && !facts.reads_leaf &&
           facts.form == QD_AFFINE;
}

#endif
