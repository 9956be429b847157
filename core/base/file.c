#include "base/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static qd_status cannot_read(const char *path, qd_error *error) {
    if (errno == ENOMEM)
        return qd_out_of_memory(error);
    return qd_fail(error, QD_REFUSED, "cannot read %s: %s", path, strerror(errno));
}

qd_status qd_read_file(const char *path, size_t limit, qd_bytes *bytes, qd_error *error) {
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return cannot_read(path, error);
    qd_status status = QD_OK;
    while (status == QD_OK && !feof(stream) && bytes->count <= limit) {
        if (QD_RESERVE(bytes, bytes->count + BUFSIZ))
            bytes->count += fread(bytes->items + bytes->count, 1, BUFSIZ, stream);
        else
            status = qd_out_of_memory(error);
        if (ferror(stream))
            status = cannot_read(path, error);
    }
    (void)fclose(stream);
    return status;
}
