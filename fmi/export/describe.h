#ifndef QD_FMI_EXPORT_DESCRIBE_H
#define QD_FMI_EXPORT_DESCRIBE_H

#include "export/exporter.h"

/* Adds modelDescription.xml. */
qd_status qd_add_fmu_description(qd_exporter *self);

#endif
