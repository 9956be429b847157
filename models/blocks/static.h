/* The skeleton of the static blocks, whose output is a formula of their inputs and the time. */
#ifndef QD_MODELS_STATIC_H
#define QD_MODELS_STATIC_H

#include "blocks/block.h"

typedef struct qd_static {
    qd_path output;
    bool lacks_value;
    uint32_t count; /* of the inputs that take trajectories */
    /* The formula's own parameters and memory come first, and the inputs after them. */
    size_t own_size;
    double own[];
} qd_static;

/* Writes the output around `now`, and returns the time up to which it holds if no input changes. */
typedef double qd_formula_function(void *own, const qd_path *inputs, uint32_t count, double now,
                                   qd_path *output);

static inline qd_path *qd_static_inputs(qd_static *self) {
    return (qd_path *)(void *)((char *)self->own + self->own_size);
}

void qd_static_lack_value(qd_static *self, qd_context *context, qd_bag bag);

/* The body of react(). */
QD_INLINE void qd_static_react(qd_static *self, qd_context *context, qd_bag bag,
                               qd_formula_function *formula) {
    double now = qd_now(context);
    qd_path *inputs = qd_static_inputs(self), output = {.origin = now};
    qd_receive_all(inputs, self->count, bag, now);
    double until = formula(self->own, inputs, self->count, now, &output);
    if (!isfinite(qd_polynomial_at(output.c, QD_PATH_DEGREE, 1))) {
        qd_static_lack_value(self, context, bag);
        return;
    }
    if (until < INFINITY)
        qd_hold_until(context, qd_max(until, now + qd_shortest_wait(now)));
    bool is_same_constant = output.c[0] == self->output.c[0] && now > 0 &&
                            qd_degree_of(&output) == 0 && qd_degree_of(&self->output) == 0;
    self->lacks_value = false;
    self->output = output;
    if (!is_same_constant)
        qd_send_path(context, 0, &output);
}

typedef struct qd_static_design {
    void (*react)(void *state, qd_context *context, qd_bag bag);
    void (*start)(void *state, qd_context *context); /* may be NULL; must hold for no time */
    uint32_t count;
    bool has_control; /* a last input, which takes only doubles */
    const void *own;
    size_t own_size; /* a multiple of 8 */
} qd_static_design;

qd_id qd_add_static(qd_model *model, qd_id parent, const char *name, qd_static_design design);

#endif
