/* How messages pass between *logical processes*: partitions that are coupled, and yet have each its
 * own coordinator. What one sends in a window, another takes in at the start of the next. */
#ifndef QD_BASE_CHANNELS_H
#define QD_BASE_CHANNELS_H

#include "base/arena.h"
#include "base/file.h"

#include <assert.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

/* What precedes a message's value. All but the time and the size is for the receiver to read. */
typedef struct qd_envelope {
    double time; /* of its arrival */
    uint32_t size;
    uint32_t address, sender;
    uint32_t cycle; /* among those at that time, from 0 */
} qd_envelope;

/* It shares no cache line with another, whose sender may be on another core. */
typedef struct qd_channel {
    _Alignas(64) qd_bytes sent; /* in this window */
    double earliest;            /* of their times, if there are any */
    double lookahead;           /* no message arrives sooner than this after its sending */
    bool is_open;
    _Alignas(64) qd_bytes arriving; /* what was sent in the window before */
} qd_channel;

/* Where a message leaves its process, and where it goes in the other. */
typedef struct qd_channel_exit {
    qd_channel *channel;
    uint32_t address;
} qd_channel_exit;

/* The logical processes are the partitions from `first` on. All zeros is none. */
typedef struct qd_network {
    uint32_t first, count;
    qd_channel *channels; /* by sender, and then by receiver */
} qd_network;

/* No channel is open yet. Check arena->exhausted afterwards. */
qd_network qd_network_make(uint32_t first, uint32_t count, qd_arena *arena);
void qd_network_free(const qd_network *network);

/* The channel from one partition to another. */
static inline qd_channel *qd_channel_between(const qd_network *network, uint32_t from,
                                             uint32_t to) {
    assert(from - network->first < network->count && to - network->first < network->count);
    return &network->channels[(from - network->first) * network->count + (to - network->first)];
}

/* Opens it, or shortens its lookahead. */
static inline void qd_channel_open(qd_channel *channel, double lookahead) {
    assert(lookahead >= 0);
    if (!channel->is_open || lookahead < channel->lookahead)
        channel->lookahead = lookahead;
    channel->is_open = true;
}

/* Of what is sent at `time`. With any lookahead that is later, be it by one bit. */
static inline double qd_earliest_arrival(const qd_channel *channel, double time) {
    double arrival = time + channel->lookahead;
    return arrival == time && channel->lookahead > 0 ? nextafter(time, INFINITY) : arrival;
}

/* What a value takes, so that what follows it is aligned. */
static inline size_t qd_padded_size(size_t size) {
    return (size + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
}

/* Copies a value that is padded. Most are a word or none, which is quicker without a call. */
static inline void qd_copy_words(void *to, const void *from, size_t size) {
    if (size > sizeof(uint64_t))
        memcpy(to, from, qd_padded_size(size));
    else if (size > 0)
        memcpy(to, from, sizeof(uint64_t));
}

/* Copies one that is not, and pads it with zeros. */
static inline void qd_copy_padded(void *to, const void *from, size_t size) {
    if (size == 0)
        return;
    memset((char *)to + qd_padded_size(size) - sizeof(uint64_t), 0, sizeof(uint64_t));
    memcpy(to, from, size);
}

/* False if memory is out. */
static inline bool qd_channel_post(qd_channel *channel, const qd_envelope *envelope,
                                   const void *value) {
    assert(channel->is_open);
    size_t at = channel->sent.count, end = at + sizeof *envelope + qd_padded_size(envelope->size);
    if (!QD_RESERVE(&channel->sent, end))
        return false;
    memcpy(channel->sent.items + at, envelope, sizeof *envelope);
    qd_copy_padded(channel->sent.items + at + sizeof *envelope, value, envelope->size);
    channel->sent.count = end;
    if (at == 0 || envelope->time < channel->earliest)
        channel->earliest = envelope->time;
    return true;
}

/* The message at `*at` in `bytes`, whose value follows it, or NULL past the last. Moves on. */
static inline const qd_envelope *qd_next_message(const qd_bytes *bytes, size_t *at) {
    if (*at >= bytes->count)
        return NULL;
    const qd_envelope *message = (const void *)(bytes->items + *at);
    *at += sizeof *message + qd_padded_size(message->size);
    return message;
}

#endif
