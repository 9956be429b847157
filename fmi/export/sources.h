#ifndef QD_FMI_EXPORT_SOURCES_H
#define QD_FMI_EXPORT_SOURCES_H

#include "export/exporter.h"

/* Adds the files of Modelica that were read, and has the paths of the bundle lead to them. */
qd_status qd_add_fmu_sources(qd_exporter *self);

#endif
