/* Cuts the model of each partition out of the whole. */
#ifndef QD_DEVS_SUBMODELS_H
#define QD_DEVS_SUBMODELS_H

#include "devs/partitioning.h"

typedef struct qd_submodels {
    const qd_model *models;        /* by partition; those of other ranks have only their groups */
    uint32_t *number_in_partition; /* by number, in `scratch`; only if there are several */
} qd_submodels;

/* If there is one partition, it is the model itself. Opens the channels of `network`, which has the
 * cut's processes. Check arena->exhausted afterwards. */
qd_submodels qd_cut_submodels(const qd_model *model, const qd_partitioning *partitioning,
                              const qd_network *network, qd_standing standing, qd_arena *arena,
                              qd_arena *scratch);

#endif
