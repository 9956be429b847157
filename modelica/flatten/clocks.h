/* Clocked equations (Modelica 3.6, chapter 16). Each operator leaves a note and a scalar for its
 * result. Once all equations are known, the scalars that they join form partitions, each of which
 * gets a clock and a guard that is true in one pass of each tick's event. */
#ifndef QD_MODELICA_FLATTEN_CLOCKS_H
#define QD_MODELICA_FLATTEN_CLOCKS_H

#include "flatten/clock_fractions.h"
#include "flatten/flattener.h"

typedef enum qd_clock_role {
    QD_TIMED_CLOCK, /* the source, divided by the setting, is its interval */
    QD_EVENT_CLOCK, /* the source is its condition, and the setting its first interval */

    /* The result is the source, on another clock. */
    QD_CONVERSION, /* which `ratio` and `shift` give */
    QD_SLOWER,     /* by a whole factor that is inferred */
    QD_FASTER,
    QD_ANY_CLOCK,

    QD_SAMPLING,
    QD_HOLDING,
    QD_INTERVAL,
    QD_FIRST_TICK,

    /* These give their result no equation. */
    QD_SAME_CLOCK, /* the source and the result have a clock, and the same one */
    QD_TOGETHER,   /* they have the same one, if any */
} qd_clock_role;

static inline bool qd_converts(qd_clock_role role) {
    return role >= QD_CONVERSION && role <= QD_ANY_CLOCK;
}

/* How der() is replaced in a clocked partition. */
typedef enum qd_discretization {
    QD_UNSAID,
    QD_EXPLICIT_EULER,
    QD_EXPLICIT_MIDPOINT,
    QD_RUNGE_KUTTA,
    QD_IMPLICIT_EULER,
    QD_IMPLICIT_TRAPEZOID,
    QD_EXTERNAL_METHOD,
    QD_AMBIGUOUS_METHOD,
} qd_discretization;

typedef struct qd_clock_note {
    qd_clock_role role;
    uint32_t source, result, setting; /* scalars */
    /* The result's interval and the delay of its first tick, in intervals of the source. */
    qd_fraction ratio, shift;
    qd_discretization method;
    bool is_smooth; /* the source is a Real that is not discrete */
    qd_place place;

    /* Of a base clock: the longest step, in its intervals, by which its partitions can count; and
     * the guard of those steps, if it is not periodic. The second is 0 until it is made. */
    qd_fraction grid;
    uint32_t step;
} qd_clock_note;

/* clock_builtins.c */

extern const qd_builtin qd_clock_builtins[];
bool qd_is_clock(qd_flattener *f, const qd_syntax *syntax);
/* sample(value) and sample(value, clock) */
qd_value qd_sample_on_clock(qd_flattener *f, const qd_syntax *call);
void qd_run_clocked_when(qd_flattener *f, const qd_clause *clause);
/* For an equation that is written in such a when. */
void qd_note_clocked_equation(qd_flattener *f, qd_formula formula);
/* For an algorithm that is about to be finished, all of which has one clock or none. */
void qd_note_algorithm(qd_flattener *f);

/* clock_inference.c */

/* A partition's clock ticks at the ticks number shift + k ratio, from 0, of its base clock. */
typedef struct qd_clocked_partition {
    qd_clock_note *base; /* NULL for a partition without a clock */
    qd_fraction ratio, shift;
    qd_discretization method;
    bool has_own_method, has_states, has_initial_problem;
    uint32_t tick, has_ticked, last_time; /* scalars; 0 until they are made */
} qd_clocked_partition;

/* The arrays are by scalar. */
typedef struct qd_clocking {
    uint32_t *sets; /* for qd_set_of() */
    /* Of a spilled function of time alone: its formula; else NULL. Equal ones share a scalar, which
     * therefore is in no partition, like time itself. */
    const qd_formula **timed;
    qd_clocked_partition *partitions; /* of the scalar that stands for a set */
    uint32_t scalar_count;
} qd_clocking;

qd_clocking qd_infer_clocks(qd_flattener *f);
/* NULL for a scalar that has no clock, and for QD_NONE. */
qd_clocked_partition *qd_partition_of(const qd_clocking *clocking, uint32_t scalar);
/* That of the first operand which has one. */
qd_clocked_partition *qd_partition_in(const qd_flattener *f, const qd_clocking *clocking,
                                      qd_formula formula);
bool qd_is_periodic(const qd_flattener *f, const qd_clock_note *base);

/* clock_index.c */

/* Returns whether the equations have changed, which outdates the clocking. */
bool qd_reduce_clocked_index(qd_flattener *f, const qd_clocking *clocking);

/* clock_ticks.c */

/* Sets partition->tick, which the others need. */
void qd_make_tick(qd_flattener *f, qd_clocked_partition *partition);
qd_value qd_is_first_tick(qd_flattener *f, qd_clocked_partition *partition);
qd_value qd_tick_interval(qd_flattener *f, qd_clocked_partition *partition);
void qd_put_on_clock(qd_flattener *f, uint32_t scalar, const qd_clocked_partition *partition);

/* clock_methods.c */

qd_discretization qd_method_named(qd_flattener *f, const char *name);
/* Replaces der() in the first `count` equations, and in the initial ones. */
void qd_discretize(qd_flattener *f, const qd_clocking *clocking, size_t count);

/* clocks.c: sets flat->clocked, and gives the operators their equations */
void qd_resolve_clocks(qd_flattener *f);

#endif
