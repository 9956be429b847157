/* A system whose kernels call C functions. */
#ifndef QD_CALLBACKS_CALLBACK_SYSTEM_H
#define QD_CALLBACKS_CALLBACK_SYSTEM_H

#include "callbacks/builder.h"
#include "system/program_list.h"

/* What the nodes of one shape do. */
typedef struct qd_callback {
    qd_shape shape;
    qd_recipe recipe;
    void *data;
    const uint32_t *positions; /* of each argument among the operands; QD_NONE for time */
    uint32_t argument_count;
} qd_callback;

/* A frame's scratch starts with the arguments of the function being called. */
typedef struct qd_callback_system {
    qd_system system;
    qd_builder *builder;
    QD_VECTOR(qd_callback) callbacks; /* by shape */
    qd_program_list *programs;
    size_t samplers_at, scratch_bytes;
} qd_callback_system;

extern const qd_system_maker qd_callback_maker;

#endif
