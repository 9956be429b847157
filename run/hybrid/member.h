/* The atomic of a continuous component, and what the kernel has to tell those of a simulation. */
#ifndef QD_RUN_HYBRID_MEMBER_H
#define QD_RUN_HYBRID_MEMBER_H

#include "hybrid/gateway.h"

/* Its state. */
typedef struct qd_member {
    const qd_component *component;
    qd_gateway *gateway;
} qd_member;

/* But for its ports. */
extern const qd_atomic_type qd_member_type;

/* For a model whose `extension_data` is a qd_continuous_part. */
extern const qd_extension qd_continuous_extension;

/* For qd_kind.read_variable. */
bool qd_member_read(void *state, const char *name, double *value);

/* NULL unless the group is a system or a block. Those of an array follow the first. */
static inline const qd_component *qd_component_of(const qd_model *model, const qd_group *group) {
    bool is_member = model->kinds.items[group->kind].read_variable == qd_member_read;
    return is_member ? ((const qd_member *)group->state)->component : NULL;
}

/* That of a cluster in the simulation. */
qd_gateway *qd_gateway_of(const qd_simulation *simulation, const qd_cluster *cluster);

bool qd_systems_resume_exactly(const qd_simulation *simulation);

/* These two reach the systems in wrapped and spawned models too. The first adds their counts
 * to a summary. The second lets those of a simulation that was
 * saved with a shorter duration go on from `now`. */
void qd_count_systems(const qd_simulation *simulation, qd_summary *summary);
void qd_prolong_systems(qd_simulation *simulation, double duration, double now,
                        qd_archive *archive);

#endif
