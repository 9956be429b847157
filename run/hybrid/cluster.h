/* The continuous components of a model fall into *clusters*, each of which is integrated as one
 * system. What joins them is a *wire*: a coupling that carries a continuous signal, or a level from
 * block to block, to an input that nothing else feeds. A wire is an equation and carries no
 * messages. Any other coupling does, even within a cluster. */
#ifndef QD_RUN_HYBRID_CLUSTER_H
#define QD_RUN_HYBRID_CLUSTER_H

#include "devs/model.h"
#include "hybrid/batch.h"

/* An input or an output of a cluster. */
typedef struct qd_pin {
    const qd_component *component;
    const qd_terminal *terminal;
} qd_pin;

/* Its variables, inputs and outputs are those of its members, one after the other. */
typedef struct qd_cluster {
    const qd_system *system;
    const qd_templates *templates; /* NULL if it is one system alone */
    qd_component **members;        /* by ascending number */
    const char **paths;            /* of the members, unless it is one system alone */
    qd_pin *inputs, *outputs;
    uint32_t *sources; /* by input: the output that is wired to it, or QD_NONE */
    uint32_t member_count, variable_count, input_count, output_count;
    const char *method;             /* that its blocks ask for, or NULL */
    const qd_component *last_comer; /* a member with a `last_round`, or NULL */
    bool has_only_blocks;
    qd_system *joined;     /* `system`, unless that is a member's own or a batch's */
    const qd_batch *batch; /* or NULL */
} qd_cluster;

/* What a model keeps of its continuous components. All zeros is empty. */
typedef struct qd_continuous_part {
    qd_templates templates;
    QD_VECTOR(const qd_interface *) interfaces; /* by template, for those of blocks */
    QD_VECTOR(qd_component *) components;       /* by ascending number */
    QD_VECTOR(qd_batch *) batches;
    qd_cluster *clusters;
    uint32_t cluster_count;
} qd_continuous_part;

/* While a model is sealed, once it has its routes. A failure becomes the model's. */
qd_status qd_form_clusters(qd_model *model, qd_continuous_part *part);

/* But for what is in the model's arena. */
void qd_continuous_part_free(qd_continuous_part *part);

/* How a cluster stands in a run. */
typedef struct qd_wiring {
    const uint32_t *sources;
    const bool *is_removed;                /* by member; NULL if none is */
    const double *present;                 /* as in qd_join_plan */
    const qd_assignment_list *assignments; /* by member; NULL for those of the components */
} qd_wiring;

/* Whether an instance of it remembers more than its variables' values, so that no other can take
 * its place. */
bool qd_has_hidden_memory(const qd_template *template);

/* The system of a cluster that is not one system alone. NULL on failure. */
qd_system *qd_join_cluster(const qd_cluster *cluster, qd_wiring wiring, qd_error *error);

#endif
