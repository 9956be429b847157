/* Clocked equations (Modelica 3.6, chapter 16). Each operator leaves a note and a scalar for its
 * result. Once all equations are known, the scalars that they join form partitions, each of which
 * gets a clock and a Boolean that is true in one pass of each tick's event. */
#ifndef QD_MODELICA_FLATTEN_CLOCKS_H
#define QD_MODELICA_FLATTEN_CLOCKS_H

#include "flatten/flattener.h"

typedef enum qd_clock_role {
    QD_TIMED_CLOCK, /* the source is its interval */
    QD_EVENT_CLOCK, /* the source is its condition */
    QD_SAME_CLOCK,  /* the source and the result have one clock; the result has no equation */
    QD_CONVERSION,  /* the result is the source, on a clock that `ratio` and `shift` may give */
    QD_SAMPLING,
    QD_HOLDING,
    QD_INTERVAL,
    QD_FIRST_TICK,
} qd_clock_role;

/* How der() is replaced in a clocked partition. */
typedef enum qd_discretization {
    QD_UNSAID,
    QD_EXPLICIT_EULER,
    QD_IMPLICIT_EULER,
    QD_IMPLICIT_TRAPEZOID,
    QD_OTHER_METHOD,
} qd_discretization;

typedef struct qd_clock_note {
    qd_clock_role role;
    uint32_t source, result; /* scalars */
    /* The result's interval and the delay of its first tick, in intervals of the source. The ratio
     * is 0 if it is left to be inferred. */
    double ratio, shift;
    uint32_t first_interval; /* a scalar, for an event clock */
    qd_discretization method;
    qd_place place;
} qd_clock_note;

/* clock_builtins.c */

extern const qd_builtin qd_clock_builtins[];
bool qd_is_clock(qd_flattener *f, const qd_syntax *syntax);
/* sample(value, clock), of which the clock may be NULL. */
qd_value qd_sample_on_clock(qd_flattener *f, qd_value value, const qd_value *clock);
void qd_run_clocked_when(qd_flattener *f, const qd_clause *clause);
/* For an equation that is written in such a when. */
void qd_note_clocked_equation(qd_flattener *f, qd_formula formula);

/* clock_inference.c */

/* A partition's clock ticks at the ticks number shift + k ratio, from 0, of its base clock. */
typedef struct qd_clocked_partition {
    const qd_clock_note *base; /* NULL for a partition without a clock */
    double ratio, shift;
    qd_discretization method;
    uint32_t tick, has_ticked, last_time; /* scalars; 0 until they are made */
} qd_clocked_partition;

typedef struct qd_clocking {
    uint32_t *sets;                   /* by scalar, for qd_set_of() */
    qd_clocked_partition *partitions; /* by set */
    uint32_t scalar_count;
} qd_clocking;

qd_clocking qd_infer_clocks(qd_flattener *f);
/* NULL for a scalar that has no clock. */
qd_clocked_partition *qd_partition_of(const qd_clocking *clocking, uint32_t scalar);

/* clock_ticks.c: sets flat->clocked, and gives the operators their equations */
void qd_resolve_clocks(qd_flattener *f);

#endif
