/* A state as bytes. One function walks it both to save and to restore. */
#ifndef QD_BASE_ARCHIVE_H
#define QD_BASE_ARCHIVE_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <qdevs/atomic.h>
#include <stddef.h>

/* All zeros is one to save to; free written.items. */
struct qd_archive {
    qd_context *context; /* of the atomic in hand, if any */
    bool is_restoring, has_failed;
    QD_VECTOR(char) written;
    const char *unread, *end;
    qd_error error;
};

/* Assigning a structure leaves stray bytes of the stack between its members, which no file should
 * get. Only GCC can tell where they are. */
#if __has_builtin(__builtin_clear_padding)
#define QD_CLEAR_PADDING(items, count)                                                             \
    for (size_t cleared_ = 0; cleared_ < (size_t)(count); cleared_++)                              \
    __builtin_clear_padding((items) + cleared_)
#else
#define QD_CLEAR_PADDING(items, count) (void)0
#endif

#define QD_ARCHIVE(archive, variable) qd_archive_bytes(archive, &(variable), sizeof(variable))
#define QD_ARCHIVE_ITEMS(archive, items, count)                                                    \
    do {                                                                                           \
        QD_CLEAR_PADDING(items, (archive)->is_restoring ? 0 : (count));                            \
        qd_archive_bytes(archive, items, (count) * sizeof *(items));                               \
    } while (0)

/* To be restored, a QD_VECTOR must own no memory. */
#define QD_ARCHIVE_VECTOR(archive, vector)                                                         \
    do {                                                                                           \
        QD_CLEAR_PADDING((vector)->items, (archive)->is_restoring ? 0 : (vector)->count);          \
        qd_archive_array(archive, &(vector)->items, &(vector)->count, sizeof *(vector)->items);    \
        if ((archive)->is_restoring)                                                               \
            (vector)->capacity = (vector)->count;                                                  \
    } while (0)

/* Declares the plain members of a structure that belong in its archive. They are used like any
 * others, and none may be a pointer:
 *
 *     struct thing {
 *         double *table;
 *
 *         QD_SAVED({
 *             double time;
 *         });
 *     };
 *
 * What stands above the group is made anew by the start of a run, is scratch, or is archived by
 * name. Nothing may follow the group, so a new member cannot be left out by oversight: it goes into
 * the group or above it. The alignment leaves no padding in which one could hide. */
#define QD_SAVED(...)                                                                              \
    union {                                                                                        \
        struct __VA_ARGS__;                                                                        \
        _Alignas(max_align_t) struct __VA_ARGS__ saved;                                            \
    }

#define QD_ARCHIVE_SAVED(archive, owner)                                                           \
    do {                                                                                           \
        _Static_assert(sizeof *(owner)-offsetof(__typeof__(*(owner)), saved) <                     \
                           sizeof((owner)->saved) + _Alignof(max_align_t),                         \
                       "a member follows QD_SAVED: move it into the group, or above it");          \
        QD_CLEAR_PADDING(&(owner)->saved, !(archive)->is_restoring);                               \
        QD_ARCHIVE(archive, (owner)->saved);                                                       \
    } while (0)

/* To save: as qd_archive_bytes(), from constant ones. They may be NULL after a failure. */
void qd_archive_put(qd_archive *archive, const void *bytes, size_t size);

/* To restore: the next bytes, where they lie; NULL after a failure. */
const void *qd_archive_take(qd_archive *archive, size_t size);

/* Keeps the first failure. From then on, restoring reads zeros. */
void qd_archive_fail(qd_archive *archive, qd_status status, const char *why);

/* `items` is the address of a pointer to `size` bytes. Restoring points it to a copy in `arena`. */
void qd_archive_copy(qd_archive *archive, void *items, size_t size, qd_arena *arena);

/* The same for a text, which may be NULL. */
void qd_archive_text(qd_archive *archive, const char **text, qd_arena *arena);

/* Restoring fails with `complaint` unless these bytes are the same as when saving. */
void qd_archive_expect(qd_archive *archive, const void *bytes, size_t size, const char *complaint);

uint64_t qd_hash_bytes(const void *bytes, size_t size);

/* Saved bytes start with the name of their format and the build that wrote them, since they hold
 * its structures as they are, and end with a hash. Each of these two fails the archive if need be.
 */
qd_archive qd_archive_to_save(const char *format);
qd_archive qd_archive_to_restore(const char *format, const char *bytes, size_t size);

/* Ends either, and tells whether all went well. */
bool qd_archive_end(qd_archive *archive);

#endif
