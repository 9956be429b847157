/* Systems from FMUs. */
#ifndef QD_FMI_IMPORT_LOAD_H
#define QD_FMI_IMPORT_LOAD_H

#include <qdevs/modelica.h>

/* Goes by the ending of the name. */
bool qd_is_fmu_name(const char *path);

/* As their namesakes in <qdevs/modelica.h>. */
qd_system *qd_fmu_load(const char *path, const qd_modelica_options *options, qd_error *error);
bool qd_fmu_is_structural(const qd_system *system, const char *name);

#endif
