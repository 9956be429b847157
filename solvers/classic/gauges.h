/* Reads the gauges (kernel.h) of some derivatives and of the algebraic nodes beneath them. Nodes of
 * one shape on neighbouring slots make *runs*, which are read in vector loops. */
#ifndef QD_SOLVERS_GAUGES_H
#define QD_SOLVERS_GAUGES_H

#include "instance/instance.h"

typedef struct qd_gauges {
    qd_instance *instance;
    struct qd_gauge_task *tasks; /* in the order of evaluation */
    uint32_t task_count;
    struct qd_repeated *repeated; /* operands that all nodes of a run have in common */
    unsigned *scratch;
    qd_slot_range leaves; /* in which lie all that the gauges depend on */
} qd_gauges;

/* `algebraic` is the closure of the derivatives. Nodes that have `unrest` already, by slot, are
 * left out. Everything lives in the instance's arena: check that afterwards. */
void qd_gauges_init(qd_gauges *gauges, qd_instance *instance, const uint32_t *derivatives,
                    uint32_t count, qd_closure algebraic, const uint8_t *unrest);

/* Takes a sample from the leaves in the instance's frame, and adds how far each node has moved
 * since the last one to `unrest`, at its first result. */
void qd_gauges_read(const qd_gauges *gauges, double t, uint8_t *unrest);

#endif
