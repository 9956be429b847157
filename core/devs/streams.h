/* Which random stream is whose. A stream is known by a hash of its atomic's path, plus the atomic's
 * place in its array, so nothing else in the model has a bearing on it. */
#ifndef QD_DEVS_STREAMS_H
#define QD_DEVS_STREAMS_H

#include "devs/state.h"

/* By group of a whole model: what a member's number is added to, to give its stream. `root` is the
 * stream of the atomic that wraps the model, or 0. NULL if memory is out. */
const uint64_t *qd_derive_streams(const qd_model *model, uint64_t root, qd_arena *arena);

/* The atomics that are spawned from a prototype count as an array. */
static inline uint64_t qd_stream_of(const qd_simulation *simulation, uint32_t number) {
    uint64_t place = 0;
    if (number >= simulation->model->component_count) {
        place = simulation->structure.lives[number].place;
        number = qd_origin_of(simulation, number)->first;
    }
    const qd_model *whole = qd_whole_of(simulation->model);
    number = qd_number_in_whole(simulation->model, number);
    return simulation->streams[qd_group_of(whole, number) - whole->groups.items] + number + place;
}

#endif
