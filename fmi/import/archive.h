/* An FMU's ZIP archive, unpacked into a folder of its own. */
#ifndef QD_FMI_IMPORT_ARCHIVE_H
#define QD_FMI_IMPORT_ARCHIVE_H

#include "import/temp_folder.h"

#include <stdint.h>

typedef struct qd_unpacked {
    qd_temp_folder folder;
    uint64_t hash; /* of the files' names and contents */
} qd_unpacked;

/* Makes the folder in $TMPDIR. Remove it after a failure too. */
qd_status qd_unpack_fmu(const char *path, qd_unpacked *unpacked, qd_error *error);

#endif
