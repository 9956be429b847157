#include "base/journal.h"

#include <stdlib.h>
#include <string.h>

static _Thread_local qd_journal *present;

void qd_use_journal(qd_journal *journal) {
    present = journal;
}

bool qd_has_journal(void) {
    return present;
}

bool qd_is_replaying(void) {
    return present && present->is_replayed;
}

void qd_journal_add(uint64_t key, const void *bytes, size_t size) {
    if (!present || present->is_replayed)
        return;
    qd_journal_entry entry = {key, qd_arena_text(&present->arena, size > 0 ? bytes : "", size),
                              size};
    present->arena.exhausted |= !QD_PUSH(&present->entries, entry);
}

void qd_journal_add_source(const char *path) {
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
    qd_journal_entry entry = present->entries.items[present->next++];
    void *bytes = malloc(entry.size + 1);
    if (!bytes) {
        qd_out_of_memory(error);
        return NULL;
    }
    *size = entry.size;
    return memcpy(bytes, entry.bytes, entry.size);
}

void qd_journal_archive(qd_journal *journal, qd_archive *archive) {
    size_t count = journal->entries.count;
    QD_ARCHIVE(archive, count);
    journal->is_replayed = archive->is_restoring;
    for (size_t i = 0; i < count && !archive->has_failed; i++) {
        qd_journal_entry entry =
            archive->is_restoring ? (qd_journal_entry){0} : journal->entries.items[i];
        QD_ARCHIVE(archive, entry.key);
        QD_ARCHIVE(archive, entry.size);
        qd_archive_copy(archive, (void *)&entry.bytes, entry.size, &journal->arena);
        if (archive->is_restoring && !QD_PUSH(&journal->entries, entry))
            qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
    }
}

void qd_journal_free(qd_journal *journal) {
    free(journal->entries.items);
    free((void *)journal->sources.items);
    qd_arena_free(&journal->arena);
}
