/* An FMU as a system.
 *
 * What the FMU keeps to itself shows in one discrete slot, the *epoch*, which counts its events and
 * steps. Every function of the FMU reads it. The actions are, in their order:
 *
 *     a condition for each event indicator, and one for the next time event
 *     the update, which gives the epoch: the FMU's own event iteration, or its step
 *     what follows from that: discrete variables, new states, the next time event, the end
 *
 * A co-simulation FMU has no states or indicators, and all that it computes is discrete. */
#ifndef QD_FMI_IMPORT_LAYOUT_H
#define QD_FMI_IMPORT_LAYOUT_H

#include "import/calls.h"

/* The groups of variables, in the order of their slots. */
typedef enum qd_fmu_group_id {
    QD_FMU_STATES,
    QD_FMU_INPUTS,
    QD_FMU_OUTPUTS,
    QD_FMU_LOCALS,
    QD_FMU_DISCRETE_INPUTS,
    QD_FMU_DISCRETES,
    QD_FMU_PARAMETERS,
    QD_FMU_GROUPS
} qd_fmu_group_id;

typedef struct qd_fmu_group {
    qd_slot first;
    uint32_t size, batch_count;
    qd_fmu_batch batches[QD_FMI_NUMERIC_TYPES]; /* none for the states */
} qd_fmu_group;

/* What a variable and its aliases stand for. */
typedef struct qd_fmu_signal {
    const qd_fmi_variable *variable; /* the first */
    qd_fmu_group_id group;
    qd_slot first;
    uint32_t size;
    bool is_input, has_start;
} qd_fmu_signal;

/* What a node computes. The first are the vector functions of time and the leaves. */
typedef enum qd_fmu_task {
    QD_FMU_DERIVATIVE,
    QD_FMU_INDICATOR,
    QD_FMU_OUTPUT,
    QD_FMU_LOCAL,
    QD_FMU_FUNCTIONS,
    QD_FMU_DUE = QD_FMU_FUNCTIONS,
    QD_FMU_UPDATE,
    QD_FMU_DISCRETE,
    QD_FMU_NEXT_TIME,
    QD_FMU_HAS_JUMPED,
    QD_FMU_NEW_STATE,
    QD_FMU_HAS_ENDED,
} qd_fmu_task;

/* Each node has a shape of its own, with the same number. */
typedef struct qd_fmu_node {
    qd_fmu_task task;
    uint32_t row;
    const qd_shape *shape;
} qd_fmu_node;

typedef struct qd_fmu_layout {
    qd_fmu_group groups[QD_FMU_GROUPS];
    const qd_fmu_signal *const *signals; /* by variable of the system */
    const qd_fmu_node *nodes;
    uint32_t sizes[QD_FMU_FUNCTIONS];
    /* The discrete slots that are no variables. The first are one for each indicator. */
    qd_slot conditions, due, request, epoch, next_time, has_jumped;
    bool is_sparse; /* a derivative is declared not to depend on some leaf */
} qd_fmu_layout;

/* Gives a system its variables, slots, nodes and graph. Assignments to structural parameters decide
 * the sizes of arrays. */
qd_status qd_lay_out_fmu(qd_fmu_source source, const qd_assignment *assignments, size_t count,
                         qd_system *system, qd_fmu_layout *layout, qd_error *error);

#endif
