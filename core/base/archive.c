#include "base/archive.h"

#include <assert.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

void qd_archive_fail(qd_archive *archive, qd_status status, const char *why) {
    if (!archive->has_failed)
        qd_fail(&archive->error, status, "%s", why);
    archive->has_failed = true;
}

bool qd_is_restoring(const qd_archive *archive) {
    return archive->is_restoring;
}

static bool has_unread(qd_archive *archive, size_t count, size_t size) {
    if (size > 0 && count > (size_t)(archive->end - archive->unread) / size)
        qd_archive_fail(archive, QD_REFUSED, "it reads more than was saved");
    return !archive->has_failed;
}

void qd_archive_put(qd_archive *archive, const void *bytes, size_t size) {
    assert(!archive->is_restoring);
    if (size == 0 || !bytes)
        return;
    if (QD_RESERVE(&archive->written, archive->written.count + size)) {
        memcpy(archive->written.items + archive->written.count, bytes, size);
        archive->written.count += size;
    } else {
        qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
    }
}

void qd_archive_bytes(qd_archive *archive, void *bytes, size_t size) {
    if (size == 0)
        return;
    if (archive->is_restoring && has_unread(archive, size, 1)) {
        memcpy(bytes, archive->unread, size);
        archive->unread += size;
    } else if (archive->is_restoring) {
        memset(bytes, 0, size);
    } else {
        qd_archive_put(archive, bytes, size);
    }
}

const void *qd_archive_take(qd_archive *archive, size_t size) {
    assert(archive->is_restoring);
    if (!has_unread(archive, size, 1))
        return NULL;
    archive->unread += size;
    return archive->unread - size;
}

void qd_archive_array(qd_archive *archive, void *items, size_t *count, size_t size) {
    void *block = NULL;
    QD_ARCHIVE(archive, *count);
    if (archive->is_restoring) {
        if (has_unread(archive, *count, size) && *count > 0 && !(block = malloc(*count * size + 1)))
            qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
        *count = block ? *count : 0;
        memcpy(items, &block, sizeof block);
    }
    memcpy(&block, items, sizeof block);
    if (block)
        qd_archive_bytes(archive, block, *count * size);
}

void qd_archive_copy(qd_archive *archive, void *items, size_t size, qd_arena *arena) {
    void *block = NULL;
    if (archive->is_restoring) {
        if (has_unread(archive, size, 1) && !(block = qd_arena_array(arena, 1, size)))
            qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
        memcpy(items, &block, sizeof block);
    }
    memcpy(&block, items, sizeof block);
    if (block)
        qd_archive_bytes(archive, block, size);
}

void qd_archive_text(qd_archive *archive, const char **text, qd_arena *arena) {
    size_t size = *text ? strlen(*text) + 1 : 0;
    QD_ARCHIVE(archive, size);
    if (size > 0)
        qd_archive_copy(archive, text, size, arena);
    else
        *text = NULL;
}

uint64_t qd_hash_bytes(const void *bytes, size_t size) {
    return XXH3_64bits(bytes, size);
}

void qd_archive_expect(qd_archive *archive, const void *bytes, size_t size, const char *complaint) {
    uint64_t present = qd_hash_bytes(bytes, size), saved = present;
    QD_ARCHIVE(archive, saved);
    if (saved != present)
        qd_archive_fail(archive, QD_REFUSED, complaint);
}

/* Stops at the loaded segment that holds this very function. */
static int hash_own_code(struct dl_phdr_info *object, size_t size, void *hash) {
    (void)size;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (uintptr_t)hash_own_code - start < segment->p_filesz) {
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers */
            *(uint64_t *)hash = qd_hash_bytes((const void *)start, segment->p_filesz);
            return 1;
        }
    }
    return 0;
}

static void expect_build(qd_archive *archive) {
    uint64_t code = 0;
    (void)dl_iterate_phdr(hash_own_code, &code);
    qd_archive_expect(archive, &code, sizeof code, "it was saved by another build of qdevs");
}

qd_archive qd_archive_to_save(const char *format) {
    qd_archive archive = {0};
    qd_archive_copy(&archive, &format, strlen(format), NULL);
    expect_build(&archive);
    return archive;
}

qd_archive qd_archive_to_restore(const char *format, const char *bytes, size_t size) {
    qd_archive archive = {.is_restoring = true};
    size_t length = strlen(format);
    uint64_t hash = 0;
    if (!bytes || size < length + sizeof hash || memcmp(bytes, format, length) != 0) {
        qd_fail(&archive.error, QD_REFUSED, "it is not a %s", format);
        archive.has_failed = true;
        return archive;
    }
    archive.unread = bytes + length;
    archive.end = bytes + size - sizeof hash;
    memcpy(&hash, archive.end, sizeof hash);
    if (hash != qd_hash_bytes(bytes, size - sizeof hash))
        qd_archive_fail(&archive, QD_REFUSED, "it is damaged or cut short");
    expect_build(&archive);
    return archive;
}

bool qd_archive_end(qd_archive *archive) {
    if (!archive->is_restoring) {
        uint64_t hash = qd_hash_bytes(archive->written.items, archive->written.count);
        QD_ARCHIVE(archive, hash);
    } else if (archive->unread != archive->end) {
        qd_archive_fail(archive, QD_REFUSED, "its archive functions read less than they saved");
    }
    return !archive->has_failed;
}
