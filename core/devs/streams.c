#include "devs/streams.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static bool is_hash_of(const void *hashes, uint32_t group, const void *hash) {
    return ((const uint64_t *)hashes)[group] == *(const uint64_t *)hash;
}

/* Siblings may share a name but not a stream, so all but the first also hash how many came before.
 * A parent precedes its children. */
static bool hash_paths(const qd_model *model, uint64_t *hashes) {
    qd_hash_index firsts = {0};
    uint32_t *namesakes = calloc(model->groups.count, sizeof *namesakes);
    bool has_memory = namesakes != NULL;
    for (uint32_t i = 1; has_memory && i < model->groups.count; i++) {
        const qd_group *group = &model->groups.items[i];
        uint64_t hash =
            XXH3_64bits_withSeed(group->name, strlen(group->name), hashes[group->parent]);
        uint32_t first = qd_hash_enter(&firsts, hash, i, is_hash_of, hashes, &hash);
        has_memory = first != UINT32_MAX;
        hashes[i] = has_memory && first != i ? qd_hash_mix(hash, ++namesakes[first]) : hash;
    }
    free(namesakes);
    free(firsts.cells);
    return has_memory;
}

const uint64_t *qd_derive_streams(const qd_model *model, uint64_t root, qd_arena *arena) {
    uint64_t *streams = QD_NEW(arena, uint64_t, model->groups.count);
    if (!streams)
        return NULL;
    streams[0] = root;
    if (!hash_paths(model, streams))
        return NULL;
    for (size_t i = 0; i < model->groups.count; i++)
        streams[i] -= model->groups.items[i].first;
    return streams;
}

uint64_t qd_find_stream(qd_context *context) {
    const qd_simulation *simulation = context->simulation;
    uint32_t number = context->number;
    uint64_t place = 0;
    if (number >= simulation->model->component_count) {
        place = simulation->structure.lives[number].individual - 1;
        number = qd_origin_of(simulation, number)->first;
    }
    const qd_model *whole = qd_whole_of(simulation->model);
    number = qd_number_in_whole(simulation->model, number);
    const qd_group *group = qd_group_of(whole, number);
    context->streams = (qd_stream_range){group->first, group->count,
                                         simulation->streams[group - whole->groups.items]};
    return context->streams.offset + number + place;
}
