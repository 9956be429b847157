/* Handing a model over as an FMU. To run one, give its path to qd_modelica_load(). */
#ifndef QDEVS_FMU_H
#define QDEVS_FMU_H

#include <qdevs/load.h>

/* Writes a model in Modelica as a co-simulation FMU of FMI `version` 2 or 3. It takes the method,
 * tolerances, start, stop, interval and seed from `choices`, which may be NULL. The FMU holds the
 * model's text. `path` ends with .fmu, and is replaced only by a whole archive. */
QD_API qd_status qd_export_fmu(const qd_model_source *source, const qd_choices *choices,
                               int version, const char *path, qd_error *error);

#endif
