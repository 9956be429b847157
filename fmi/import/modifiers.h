/* What is set in an FMU as it is loaded, in the terms of qd_modelica_options. */
#ifndef QD_FMI_IMPORT_MODIFIERS_H
#define QD_FMI_IMPORT_MODIFIERS_H

#include "import/run.h"

#include <qdevs/modelica.h>

/* Once the system has its variables, gives the FMU its texts, and puts the elements of arrays and
 * the literals of enumerations before its assignments. */
qd_status qd_read_fmu_modifiers(qd_fmu *fmu, const qd_modelica_options *options, qd_error *error);

#endif
