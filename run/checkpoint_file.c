#include "checkpoint_file.h"

#include <stdlib.h>
#include <sys/stat.h>

qd_status qd_load_checkpoint(const qd_settings *settings, qd_bytes *bytes, qd_error *error) {
    struct stat file;
    size_t size = stat(settings->resume, &file) == 0 ? (size_t)file.st_size : 0;
    return qd_read_file(settings->resume, size, bytes, error);
}

qd_status qd_read_checkpoint(const qd_settings *settings, const qd_bytes *bytes,
                             qd_archive_function *read, void *context, qd_error *error) {
    const char *path = settings->resume;
    qd_bytes contents = {0};
    qd_status status = QD_OK;
    if (!bytes) {
        status = qd_load_checkpoint(settings, &contents, error);
        bytes = &contents;
    }
    if (status == QD_OK) {
        qd_archive archive =
            qd_archive_to_restore(QD_CHECKPOINT_FORMAT, bytes->items, bytes->count);
        read(context, &archive);
        if (archive.has_failed)
            status = qd_fail(error, archive.error.status, "cannot resume from %s: %s", path,
                             archive.error.message);
    }
    free(contents.items);
    return status;
}
