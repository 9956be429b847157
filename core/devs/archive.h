/* The state of a simulation as bytes. */
#ifndef QD_DEVS_ARCHIVE_H
#define QD_DEVS_ARCHIVE_H

#include "base/archive.h"

/* To restore, `simulation` has been allocated and not started. */
void qd_archive_simulation(qd_archive *archive, qd_simulation *simulation);

#endif
