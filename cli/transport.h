/* The messages of one run across ranks, through MPI. */
#ifndef QD_CLI_TRANSPORT_H
#define QD_CLI_TRANSPORT_H

#include "ranks.h"

#include <qdevs/ranks.h>

/* For settings.ranks; NULL if there is one rank. If memory is out it ends them all. */
qd_ranks *open_transport(const ranks *all);
void close_transport(qd_ranks *opened);

#endif
