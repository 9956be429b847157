/* The state of a simulation as bytes. One function walks it both to save and to restore. */
#ifndef QD_DEVS_ARCHIVE_H
#define QD_DEVS_ARCHIVE_H

#include "base/vector.h"

#include <qdevs/atomic.h>

struct qd_archive {
    qd_context *context; /* of the atomic in hand */
    bool is_restoring, has_failed;
    QD_VECTOR(char) written;
    const char *unread, *end;
    qd_error error;
};

#define QD_ARCHIVE(archive, variable) qd_archive_bytes(archive, &(variable), sizeof(variable))

/* Keeps the first failure. From then on, restoring reads zeros. */
void qd_archive_fail(qd_archive *archive, qd_status status, const char *why);

/* To restore, `simulation` has been allocated and not started. */
void qd_archive_simulation(qd_archive *archive, qd_simulation *simulation);

#endif
