/* An FMU's ZIP archive, unpacked into a folder of its own. */
#ifndef QD_FMI_IMPORT_ARCHIVE_H
#define QD_FMI_IMPORT_ARCHIVE_H

#include "base/cache.h"
#include "base/error.h"

#include <stdint.h>

typedef struct qd_unpacked {
    qd_file_name folder; /* absolute; empty if there is none */
    uint64_t hash;       /* of the files' names and contents */
} qd_unpacked;

/* Makes the folder in $TMPDIR. Remove it after a failure too. */
qd_status qd_unpack_fmu(const char *path, qd_unpacked *unpacked, qd_error *error);
void qd_remove_unpacked(const qd_unpacked *unpacked);

#endif
