/* The batches of a system's rates, narrowed to its subsystems. That needs no new code: a subsystem
 * keeps its slots in their order, so nodes that follow each other in a vector loop still do. */
#ifndef QD_MODELICA_NATIVE_RATES_SUBSET_H
#define QD_MODELICA_NATIVE_RATES_SUBSET_H

#include "native/rates.h"

/* Where the node that gives a slot its value, or its derivative, stands among the batches. */
typedef struct qd_batch_place {
    uint32_t batch; /* counted from 1; 0 if the rates do not need it */
    uint32_t member;
} qd_batch_place;

/* By continuous slot of the whole, whose rates are linked. NULL if memory is out. */
qd_batch_place *qd_place_in_batches(const qd_rates *rates, const qd_system *whole, qd_arena *arena);

/* The result has only batches, which live in the arena. Check arena->exhausted afterwards. */
qd_rates qd_narrow_rates(const qd_rates *rates, const qd_batch_place *places,
                         const qd_system *subsystem, qd_arena *arena);

/* The same for some of the nodes that the rates of `system` need. */
qd_rates qd_confine_rates(const qd_rates *rates, const qd_batch_place *places,
                          const qd_system *system, const uint32_t *nodes, uint32_t count,
                          qd_arena *arena);

#endif
