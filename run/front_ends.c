/* The one way in for a model that has a path, whichever front end reads it. */
#include "base/error.h"
#include "import/load.h"
#include "load.h"

qd_system *qd_modelica_load(const char *path, const qd_modelica_options *options, qd_error *error) {
    if (!path) {
        qd_fail(error, QD_REFUSED, "qd_modelica_load needs a path");
        return NULL;
    }
    return qd_is_fmu_name(path) ? qd_fmu_load(path, options, error)
                                : qd_load_source(path, NULL, options, error);
}

bool qd_modelica_is_structural(const qd_system *system, const char *name) {
    return qd_is_structural_in_source(system, name) || qd_fmu_is_structural(system, name);
}
