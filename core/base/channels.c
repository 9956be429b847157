#include "base/channels.h"

#include <stdlib.h>

static size_t channel_count(const qd_network *network) {
    return (size_t)network->count * network->count;
}

qd_network qd_network_make(uint32_t first, uint32_t count, qd_arena *arena) {
    qd_channel *channels = QD_NEW(arena, qd_channel, (size_t)count * count);
    return (qd_network){first, channels ? count : 0, channels};
}

void qd_network_free(const qd_network *network) {
    for (size_t i = 0; i < channel_count(network); i++) {
        free(network->channels[i].sent.items);
        free(network->channels[i].arriving.items);
    }
}
