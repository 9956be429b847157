#include "devs/inbox.h"

#include <stdlib.h>

enum {
    DIGITS = 1 << QD_INBOX_DIGIT,
    CHUNK_BYTES = 1000 /* some hundred are in use and nearly empty, and should stay in cache */
};

typedef struct qd_inbox_chunk {
    struct qd_inbox_chunk *next;
    size_t size;
    char messages[];
} chunk;

typedef struct qd_inbox_bucket {
    chunk *first, *last;
    double earliest;
} bucket;

static size_t size_of(const qd_envelope *message) {
    return sizeof *message + qd_padded_size(message->size);
}

static size_t chunk_capacity(const qd_inbox *inbox) {
    size_t largest = sizeof(qd_envelope) + qd_padded_size(inbox->largest_value);
    return largest > CHUNK_BYTES ? largest : CHUNK_BYTES;
}

/* They have the order of the times, none of which is negative. */
static uint64_t bits_of(double time) {
    uint64_t bits = 0;
    memcpy(&bits, &time, sizeof bits);
    return bits;
}

/* ---- Taking messages in ---- */

static inline chunk *take_chunk(qd_inbox *inbox) {
    chunk *fresh = inbox->spare;
    if (fresh)
        inbox->spare = fresh->next;
    else if (!(fresh = qd_arena_array(&inbox->arena, 1, sizeof(chunk) + chunk_capacity(inbox))))
        return NULL;
    fresh->next = NULL;
    fresh->size = 0;
    return fresh;
}

static inline void *add(qd_inbox *inbox, const qd_envelope *envelope) {
    uint64_t bits = bits_of(envelope->time);
    unsigned level =
        (unsigned)(63 - __builtin_clzll((bits ^ bits_of(inbox->now)) | 1)) / QD_INBOX_DIGIT;
    unsigned digit = (bits >> level * QD_INBOX_DIGIT) % DIGITS;
    bucket *into = &inbox->buckets[level * DIGITS + digit];
    size_t size = size_of(envelope);
    chunk *last = into->last;
    if (!last || last->size + size > chunk_capacity(inbox)) {
        chunk *fresh = take_chunk(inbox);
        if (!fresh)
            return NULL;
        *(last ? &last->next : &into->first) = fresh;
        into->earliest = last ? into->earliest : INFINITY;
        into->last = last = fresh;
        inbox->used_digits[level] |= UINT64_C(1) << digit;
        inbox->used_levels |= 1U << level;
    }
    into->earliest = envelope->time < into->earliest ? envelope->time : into->earliest;
    char *place = last->messages + last->size;
    last->size += size;
    memcpy(place, envelope, sizeof *envelope);
    return place + sizeof *envelope;
}

void *qd_inbox_add(qd_inbox *inbox, const qd_envelope *envelope) {
    assert(envelope->size <= inbox->largest_value && envelope->time >= inbox->now);
    if (!inbox->buckets &&
        !(inbox->buckets = QD_NEW(&inbox->arena, bucket, (size_t)QD_INBOX_LEVELS * DIGITS)))
        return NULL;
    return add(inbox, envelope);
}

/* ---- Handing them out ---- */

static unsigned first_bucket(const qd_inbox *inbox) {
    unsigned level = (unsigned)__builtin_ctz(inbox->used_levels);
    return level * DIGITS + (unsigned)__builtin_ctzll(inbox->used_digits[level]);
}

double qd_inbox_next_time(const qd_inbox *inbox) {
    if (inbox->delivered < inbox->order.count)
        return inbox->now;
    return inbox->used_levels ? inbox->buckets[first_bucket(inbox)].earliest : INFINITY;
}

static inline void *add_to_due(qd_inbox *inbox, const qd_envelope *message) {
    size_t at = inbox->due.count;
    if (!QD_RESERVE(&inbox->due, at + size_of(message)) ||
        !QD_PUSH(&inbox->order, (qd_due_message){at, message->cycle, message->address}))
        return NULL;
    inbox->due.count += size_of(message);
    memcpy(inbox->due.items + at, message, sizeof *message);
    return inbox->due.items + at + sizeof *message;
}

static void foresee(qd_inbox *inbox, const bucket *taken, unsigned level) {
    uint32_t count = inbox->soon_count = 0;
    if (level < inbox->foreseen_level)
        return;
    inbox->foreseen_level = 0;
    for (const chunk *it = taken->first; it; it = it->next) {
        for (size_t at = 0; at < it->size; count++) {
            const qd_envelope *message = (const void *)(it->messages + at);
            if (count == QD_INBOX_FORESIGHT)
                return;
            inbox->soon[count] = message->address;
            at += size_of(message);
        }
    }
    inbox->foreseen_level = level;
    inbox->soon_count = count;
}

/* Moves on to the earliest time, which takes the others of its bucket to lower levels. */
static bool empty_first_bucket(qd_inbox *inbox) {
    unsigned index = first_bucket(inbox), level = index / DIGITS;
    bucket taken = inbox->buckets[index];
    inbox->buckets[index].last = NULL;
    if ((inbox->used_digits[level] &= inbox->used_digits[level] - 1) == 0)
        inbox->used_levels &= inbox->used_levels - 1;
    inbox->now = taken.earliest;
    foresee(inbox, &taken, level);
    for (chunk *it = taken.first, *next = NULL; it; it = next) {
        for (size_t at = 0; at < it->size;) {
            const qd_envelope *message = (const void *)(it->messages + at);
            void *value =
                message->time == taken.earliest ? add_to_due(inbox, message) : add(inbox, message);
            if (!value)
                return false;
            qd_copy_words(value, message + 1, message->size);
            at += size_of(message);
        }
        next = it->next;
        it->next = inbox->spare;
        inbox->spare = it;
    }
    return true;
}

static int by_offset(const qd_due_message *a, const qd_due_message *b) {
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static int by_address(const void *left, const void *right) {
    const qd_due_message *a = left, *b = right;
    return a->address != b->address ? a->address < b->address ? -1 : 1 : by_offset(a, b);
}

static int by_cycle(const void *left, const void *right) {
    const qd_due_message *a = left, *b = right;
    return a->cycle != b->cycle ? a->cycle < b->cycle ? -1 : 1 : by_offset(a, b);
}

static void sort_into_cycles(qd_due_message *due, size_t count) {
    qsort(due, count, sizeof *due, by_address);
    for (size_t i = 0; i < count; i++)
        if (due[i].cycle == QD_NEXT_IN_TURN)
            due[i].cycle = i > 0 && due[i - 1].address == due[i].address ? due[i - 1].cycle + 1 : 0;
    qsort(due, count, sizeof *due, by_cycle);
}

/* All messages for one time are there before its first cycle. */
bool qd_inbox_open(qd_inbox *inbox) {
    if (inbox->delivered < inbox->order.count) {
        inbox->cycle++;
        inbox->soon_count = 0;
        return true;
    }
    inbox->due.count = inbox->order.count = inbox->delivered = inbox->cycle = 0;
    if (!empty_first_bucket(inbox))
        return false;
    uint32_t later_cycles = 0;
    for (size_t i = 0; i < inbox->order.count; i++)
        later_cycles |= inbox->order.items[i].cycle;
    if (later_cycles)
        sort_into_cycles(inbox->order.items, inbox->order.count);
    return true;
}

/* ---- Saving ---- */

/* Each chunk is its size and its bytes, and an empty one ends them. */
static void save_chunks(const qd_inbox *inbox, qd_archive *archive) {
    for (unsigned index = 0; inbox->buckets && index < QD_INBOX_LEVELS * DIGITS; index++) {
        const bucket *from = &inbox->buckets[index];
        for (const chunk *it = from->last ? from->first : NULL; it; it = it->next) {
            qd_archive_put(archive, &it->size, sizeof it->size);
            qd_archive_put(archive, it->messages, it->size);
        }
    }
    QD_ARCHIVE(archive, (size_t){0});
}

static void restore_chunks(qd_inbox *inbox, qd_archive *archive) {
    size_t left = 0;
    for (QD_ARCHIVE(archive, left); left > 0 && !archive->has_failed;) {
        qd_envelope message;
        QD_ARCHIVE(archive, message);
        void *value = archive->has_failed ? NULL : qd_inbox_add(inbox, &message);
        if (value)
            qd_archive_bytes(archive, value, qd_padded_size(message.size));
        else
            qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
        if ((left -= size_of(&message)) == 0)
            QD_ARCHIVE(archive, left);
    }
}

void qd_inbox_archive(qd_inbox *inbox, qd_archive *archive) {
    QD_ARCHIVE_SAVED(archive, inbox);
    QD_ARCHIVE_VECTOR(archive, &inbox->due);
    QD_ARCHIVE_VECTOR(archive, &inbox->order);
    if (archive->is_restoring)
        restore_chunks(inbox, archive);
    else
        save_chunks(inbox, archive);
}

void qd_inbox_free(qd_inbox *inbox) {
    free(inbox->due.items);
    free(inbox->order.items);
    qd_arena_free(&inbox->arena);
}
