/* Which random stream is whose. A stream is known by a hash of its atomic's path, plus the atomic's
 * place in its array, so nothing else in the model has a bearing on it. */
#ifndef QD_DEVS_STREAMS_H
#define QD_DEVS_STREAMS_H

#include "devs/state.h"

/* By group of a whole model: what a member's number is added to, to give its stream. `root` is the
 * stream of the atomic that wraps the model, or 0. NULL if memory is out. */
const uint64_t *qd_derive_streams(const qd_model *model, uint64_t root, qd_arena *arena);

/* Looks up the stream of the context's atomic, and keeps its range for the next time. The atomics
 * that are spawned from a prototype count as an array. */
uint64_t qd_find_stream(qd_context *context);

static inline uint64_t qd_stream_of(qd_context *context) {
    const qd_model *model = context->simulation->model;
    if (context->number < model->component_count) {
        uint32_t number = qd_number_in_whole(model, context->number);
        if (number - context->streams.first < context->streams.count)
            return context->streams.offset + number;
    }
    return qd_find_stream(context);
}

#endif
