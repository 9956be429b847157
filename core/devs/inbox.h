/* Messages that wait for their time, in a radix heap (Ahuja, Mehlhorn, Orlin and Tarjan, JACM 37,
 * 1990) on the bits of those times. A message's *level* is that of the first digit in which its
 * time differs from the one last taken, and its bucket there is that digit. So it is copied a few
 * times on its way down, always in the order of memory, and those of one time keep their order. */
#ifndef QD_DEVS_INBOX_H
#define QD_DEVS_INBOX_H

#include "base/archive.h"
#include "base/channels.h"

/* For a message's cycle: the one after that of the last message to its address at its time. */
#define QD_NEXT_IN_TURN UINT32_MAX

enum {
    QD_INBOX_DIGIT = 6, /* bits, so that one word tells which buckets of a level are in use */
    QD_INBOX_LEVELS = 11,
    QD_INBOX_FORESIGHT = 256 /* messages: what they lead to stays in cache until they are due */
};

typedef struct qd_due_message {
    size_t offset;
    uint32_t cycle, address;
} qd_due_message;

/* All zeros but for `largest_value` is an empty one. */
typedef struct qd_inbox {
    size_t largest_value;
    struct qd_inbox_bucket *buckets; /* by level, and then by digit */
    uint64_t used_digits[QD_INBOX_LEVELS];
    uint32_t used_levels;
    struct qd_inbox_chunk *spare;
    qd_arena arena;

    /* The addresses of messages that are due soon, as opening has found them, for prefetching. */
    uint32_t soon[QD_INBOX_FORESIGHT], soon_count;
    unsigned foreseen_level; /* those below it have been listed */

    /* Those of the time last taken, and the order of their delivery. */
    qd_bytes due;
    QD_VECTOR(qd_due_message) order;

    QD_SAVED({
        double now;       /* that time */
        size_t delivered; /* of those */
        uint32_t cycle;
    });
} qd_inbox;

/* Returns where its value is to go, or NULL if memory is out. Its time must be later than the one
 * last taken, if any has been. */
void *qd_inbox_add(qd_inbox *inbox, const qd_envelope *envelope);

/* Of the next cycle that it has to take part in; infinite if it is empty. */
double qd_inbox_next_time(const qd_inbox *inbox);

/* Begins that cycle. False if memory is out. */
bool qd_inbox_open(qd_inbox *inbox);

/* The next message of this cycle, or NULL. They come in the order of their adding. */
static inline const qd_envelope *qd_inbox_take(qd_inbox *inbox) {
    if (inbox->delivered == inbox->order.count ||
        inbox->order.items[inbox->delivered].cycle != inbox->cycle)
        return NULL;
    return (const void *)(inbox->due.items + inbox->order.items[inbox->delivered++].offset);
}

/* To restore, it must be empty. */
void qd_inbox_archive(qd_inbox *inbox, qd_archive *archive);
void qd_inbox_free(qd_inbox *inbox);

#endif
