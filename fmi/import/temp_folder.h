/* A folder in $TMPDIR that is removed however the process ends.
 *
 * A library may not catch signals, and nothing can catch SIGKILL. So a shell waits for the end of a
 * socket, which comes when we shut it or are gone, and then removes the folder. */
#ifndef QD_FMI_IMPORT_TEMP_FOLDER_H
#define QD_FMI_IMPORT_TEMP_FOLDER_H

#include "base/cache.h"
#include "base/error.h"

#include <sys/types.h>

/* All zeros if there is none. */
typedef struct qd_temp_folder {
    qd_file_name name; /* absolute */
    pid_t owner, remover;
    int socket;
} qd_temp_folder;

/* `pattern` is as for mkdtemp(). */
qd_status qd_make_temp_folder(qd_temp_folder *folder, const char *pattern, qd_error *error);

/* Waits until it is gone. A fork of its owner leaves it there. */
void qd_remove_temp_folder(const qd_temp_folder *folder);

#endif
