#ifndef QD_RUN_HYBRID_RUN_H
#define QD_RUN_HYBRID_RUN_H

#include "devs/partitioning.h"

/* How a run with these complete settings divides the model. Check scratch->exhausted afterwards. */
qd_cut qd_cut_model(const qd_model *model, const qd_settings *settings, qd_arena *scratch);

#endif
