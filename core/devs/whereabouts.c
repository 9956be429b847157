#include "devs/whereabouts.h"

qd_visit qd_begin_visit(qd_simulation *simulation, double now) {
    qd_context *context = &simulation->context;
    qd_visit visit = {qd_announce(simulation, context), context->number, context->phase};
    context->now = now;
    context->phase = QD_CHANGING;
    return visit;
}

void qd_end_visit(qd_simulation *simulation, qd_visit visit) {
    qd_enter(&simulation->context, visit.number);
    simulation->context.phase = visit.phase;
    qd_announce(simulation, visit.announced);
}

/* That of the wrapped model's atomic, if one of those is running. */
static const qd_context *innermost(const qd_context *context) {
    const qd_simulation *simulation = context->simulation;
    const void *state = simulation->atomics[context->number].state;
    if (!state || !qd_wrapped_model(simulation->model, qd_origin_of(simulation, context->number)))
        return context;
    const qd_simulation *inner = qd_wrapped_simulation(state);
    return inner && inner->context.phase != QD_IDLE ? innermost(&inner->context) : context;
}

size_t qd_whereabouts(const qd_context *context, char *text, size_t capacity) {
    const qd_simulation *simulation = context->simulation;
    double start = simulation->settings.start;
    if (context->phase == QD_IDLE || context->number == 0)
        return (size_t)snprintf(text, capacity, "at t = %.12g",
                                start + simulation->coordinator.now);
    const qd_context *running = innermost(context);
    return (size_t)snprintf(text, capacity, "at t = %.12g, %s", start + context->now,
                            qd_name_of(running->simulation, running->number).text);
}
