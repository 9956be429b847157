#include "base/recording.h"

#include <stdlib.h>
#include <string.h>

static _Thread_local qd_recording *present;

void qd_use_recording(qd_recording *recording) {
    present = recording;
}

bool qd_has_recording(void) {
    return present;
}

bool qd_is_replaying(void) {
    return present && present->is_replayed;
}

void qd_record(uint64_t key, const void *bytes, size_t size) {
    if (!present || present->is_replayed)
        return;
    qd_recorded entry = {key, qd_arena_text(&present->arena, size > 0 ? bytes : "", size), size};
    present->arena.exhausted |= !QD_PUSH(&present->entries, entry);
}

void qd_record_source(const char *path) {
    if (!present || present->is_replayed)
        return;
    const char *kept = qd_arena_text(&present->arena, path, strlen(path));
    present->arena.exhausted |= !QD_PUSH(&present->sources, kept);
}

void *qd_replay(uint64_t key, size_t *size, qd_error *error) {
    if (present->next == present->entries.count ||
        present->entries.items[present->next].key != key) {
        qd_fail(error, QD_REFUSED, "the model is not as it was when it was exported");
        return NULL;
    }
    qd_recorded entry = present->entries.items[present->next++];
    void *bytes = malloc(entry.size + 1);
    if (!bytes) {
        qd_out_of_memory(error);
        return NULL;
    }
    *size = entry.size;
    return memcpy(bytes, entry.bytes, entry.size);
}

void qd_recording_archive(qd_recording *recording, qd_archive *archive) {
    size_t count = recording->entries.count;
    QD_ARCHIVE(archive, count);
    recording->is_replayed = archive->is_restoring;
    for (size_t i = 0; i < count && !archive->has_failed; i++) {
        qd_recorded entry = archive->is_restoring ? (qd_recorded){0} : recording->entries.items[i];
        QD_ARCHIVE(archive, entry.key);
        QD_ARCHIVE(archive, entry.size);
        qd_archive_copy(archive, (void *)&entry.bytes, entry.size, &recording->arena);
        if (archive->is_restoring && !QD_PUSH(&recording->entries, entry))
            qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
    }
}

void qd_recording_free(qd_recording *recording) {
    free(recording->entries.items);
    free((void *)recording->sources.items);
    qd_arena_free(&recording->arena);
}
