/* Calling an atomic's transition functions. */
#ifndef QD_DEVS_TRANSITION_H
#define QD_DEVS_TRANSITION_H

#include "devs/bags.h"

QD_HOT double qd_time_of_next(qd_context *context, const qd_atomic_type *type) {
    if (type->time_advance)
        qd_hold(context, type->time_advance(context->atomic->state));
    context->atomic->last = context->now;
    return context->next;
}

/* Makes an atomic's transition, and returns its next time, or a negative one if that stays. It
 * touches nothing but the context and the atomic. */
QD_HOT double qd_transit(qd_context *context, uint32_t number, unsigned causes) {
    qd_enter(context, number);
    qd_atomic *atomic = context->atomic;
    const qd_atomic_type *type = qd_type_of(context->simulation, atomic);
    if (type->react) {
        double next = atomic->last;
        atomic->last = context->now;
        return next;
    }
    if (causes == QD_HAS_INPUT) {
        context->next = -1;
        /* Routes in the model may still lead to an atomic that has been removed. */
        if (type->external)
            type->external(atomic->state, context, context->now - atomic->last,
                           qd_open_full_bag(context));
        return qd_time_of_next(context, type);
    }
    context->next = INFINITY;
    if (causes != QD_IMMINENT && type->confluent) {
        type->confluent(atomic->state, context, qd_open_full_bag(context));
        return qd_time_of_next(context, type);
    }
    if (type->internal)
        type->internal(atomic->state, context);
    if (causes != QD_IMMINENT) {
        atomic->last = context->now;
        type->external(atomic->state, context, 0, qd_open_full_bag(context));
    }
    return qd_time_of_next(context, type);
}

void qd_start_atomic(qd_simulation *simulation, uint32_t number);

#endif
