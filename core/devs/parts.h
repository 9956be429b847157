/* Splits a model into parts between which no message can pass, so that each can run on its own, in
 * cache and on any thread. A part is a sealed model whose atomics are renumbered in their order,
 * and which shows them under the numbers, names and random streams that they have in the whole. */
#ifndef QD_DEVS_PARTS_H
#define QD_DEVS_PARTS_H

#include "devs/model.h"

typedef struct qd_parts {
    const qd_model *models;
    uint32_t count;
    uint32_t *part_of, *number_in_part; /* by number; only if there are several */
} qd_parts;

/* For a run that has no inputs and no observers. The one part is the model itself, unless all its
 * atomics are self-contained and fall into many. Check arena->exhausted afterwards. */
qd_parts qd_split_model(const qd_model *model, qd_arena *arena);

#endif
