#include "resting.h"

#include <stdlib.h>

bool qd_resumes_exactly(const qd_instance *instance) {
    for (const qd_integrator *it = instance->integrators; it; it = it->next)
        if (it->is_active && !it->type->resumes_exactly)
            return false;
    return true;
}

static bool conclude(const qd_archive *archive, qd_coordinator *coordinator) {
    if (archive->has_failed)
        qd_coordinator_fail(coordinator, archive->error.status, "%s", archive->error.message);
    return !archive->has_failed;
}

bool qd_pack_archive(qd_archive_function *body, void *context, qd_packed *saved,
                     qd_coordinator *coordinator) {
    qd_archive archive = {0};
    body(context, &archive);
    if (!archive.has_failed && !qd_pack(archive.written.items, archive.written.count, saved))
        qd_archive_fail(&archive, QD_NO_MEMORY, "out of memory");
    free(archive.written.items);
    return conclude(&archive, coordinator);
}

bool qd_unpack_archive(qd_archive_function *body, void *context, qd_packed *saved,
                       qd_coordinator *coordinator) {
    char *bytes = malloc(saved->size);
    qd_archive archive = {.is_restoring = true};
    if (bytes) {
        qd_unpack(saved, bytes);
        archive.unread = bytes;
        archive.end = bytes + saved->size;
        qd_forget_archive(saved);
        body(context, &archive);
    } else {
        qd_archive_fail(&archive, QD_NO_MEMORY, "out of memory");
    }
    free(bytes);
    return conclude(&archive, coordinator);
}

void qd_forget_archive(qd_packed *saved) {
    free(saved->code);
    *saved = (qd_packed){0};
}
