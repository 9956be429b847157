#ifndef QD_FMI_EXPORT_BINARIES_H
#define QD_FMI_EXPORT_BINARIES_H

#include "export/exporter.h"

/* Adds the runtime, and the shared libraries that it and the model's code need. */
qd_status qd_add_fmu_binaries(qd_exporter *self);

#endif
