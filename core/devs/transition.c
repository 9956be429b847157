#include "devs/transition.h"

#include "devs/context.h"

void qd_start_atomic(qd_simulation *simulation, uint32_t number) {
    qd_context *context = &simulation->context;
    qd_enter(context, number);
    const qd_atomic_type *type = qd_type_of(simulation, context->atomic);
    context->now = context->atomic->last = simulation->coordinator.now;
    context->phase = QD_CHANGING;
    context->next = INFINITY;
    if (type->start)
        type->start(context->atomic->state, context);
    qd_schedule(&simulation->population, number, qd_time_of_next(context, type));
    qd_conclude(context);
}
